//! Checking on the device, at the speed of its memory: only wrong words come to the host.
//!
//! Each cycle fills the memory and sweeps it four times. Two of the sweeps invert each word as they pass it, one upward
//! and one downward, so a write that disturbs a word on either side of it shows.
//!
//! Three things keep that sound. In the first sweep the checker must report a bit that the host has flipped in each
//! buffer. Every sweep returns a tally of the grains that it covered. And the host checks two blocks itself.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use super::corruption::{Corruption, Corruptions, KEPT};
use super::field::Field;
use super::words::{BLOCK_BYTES, Words, scramble};
use super::{GRAIN, Keys, SOURCE};
use crate::attempt::{Attempt, Fault, Log, Round};
use crate::device::{Api, Argument, Compute, Device, Launch, Program, Source};
use crate::language::mma::UNIT;
use crate::op::Operation;
use crate::results::{Unit, UnitKind};
use crate::tensor::mix;
use crate::workload::Sources;

const MARCH: &str = include_str!("../../../../kernels/soak/march.cl");
pub const GROUP: usize = 256;
const RECORD_WORDS: usize = 5;

#[derive(Clone, Copy)]
struct Sweep {
    descends: bool,
    inverts: bool,
}

const SWEEPS: [Sweep; 4] = [
    Sweep { descends: false, inverts: false },
    Sweep { descends: false, inverts: true },
    Sweep { descends: true, inverts: true },
    Sweep { descends: true, inverts: false },
];

pub struct March<'a> {
    keys: &'a Keys,
    field: &'a Field<'a>,
    compute: &'a dyn Compute,
    program: Arc<dyn Program>,
    log: Log<'a>,
    /// What a sweep of every grain adds up to.
    tally: u32,
    kind: UnitKind,
}

fn source(keys: &Keys, api: &Api) -> Source {
    let text = format!("#define PATTERN {}\n{UNIT}{}{SOURCE}{MARCH}", keys.pattern as u32, Log::SOURCE);
    Sources::portable(text).for_api(api, Vec::new())
}

impl<'a> March<'a> {
    pub fn new(keys: &'a Keys, field: &'a Field, device: &'a dyn Device, attempt: &Attempt) -> Result<Self, Fault> {
        attempt.refuse_observer()?;
        let compute = device.compute()?;
        Ok(Self {
            keys,
            field,
            compute,
            program: compute.build(&source(keys, attempt.api))?,
            log: Log::new(device.memory()?, attempt, KEPT + field.parts().len(), RECORD_WORDS)?,
            tally: (1..=(field.size() / GRAIN) as u32).map(scramble).fold(0, u32::wrapping_add),
            kind: UnitKind::ordinary(attempt.device),
        })
    }

    pub fn run(&self, attempt: &mut Attempt) -> Result<(), Fault> {
        let start = Instant::now();
        let length = self.keys.host_time(false);
        let first_seed = self.keys.seed.wrapping_add(attempt.seed);
        // The tests of a soak have neighbouring seeds, so later cycles keep far from those.
        let mut cycles = (0..).take_while(|cycle| *cycle == 0 || start.elapsed() < length);
        cycles.try_for_each(|cycle: usize| self.cycle(attempt, cycle, first_seed.wrapping_add((cycle as u64) << 41)))
    }

    fn cycle(&self, attempt: &mut Attempt, number: usize, seed: u64) -> Result<(), Fault> {
        let field = self.field;
        let mut words = Words { pattern: self.keys.pattern, seed, inversion: 0 };
        field.fill(&words)?;
        self.keys.drill(field)?;
        let mut canaries = self.plant_canaries(seed)?;
        for sweep in SWEEPS {
            let started = Instant::now();
            let mut found = self.sweep(&words, sweep)?;
            if !sweep.inverts {
                attempt.record_time(Round::new(number, self.keys.seconds.is_some()), started.elapsed());
            }
            self.withdraw(std::mem::take(&mut canaries), &mut found)?;
            super::count_verified(attempt, field.size(), 0);
            if found.count > 0 {
                return Err(found.report(field, &words, attempt));
            }
            words.inversion ^= if sweep.inverts { u32::MAX } else { 0 };
        }
        let (found, bytes) = field.audit(&words, attempt)?;
        super::count_verified(attempt, 0, bytes);
        if found.count > 0 {
            return Err(found.report(field, &words, attempt).noting("the host found this, and the device did not"));
        }
        Ok(())
    }

    /// Flips a bit in each buffer, and gives each word's offset with its bit.
    fn plant_canaries(&self, seed: u64) -> Result<BTreeMap<u64, u8>, Fault> {
        let plant = |(start, _, length): (u64, _, usize)| {
            let random = mix(seed, start);
            let offset = start + random % (length as u64 / 4) * 4;
            let bit = (random >> 59) as u8;
            self.field.flip(offset, bit).map(|()| (offset, bit))
        };
        self.field.parts().map(plant).collect()
    }

    /// Restores the flipped bits, and takes them out of what was found.
    fn withdraw(&self, canaries: BTreeMap<u64, u8>, found: &mut Corruptions) -> Result<(), Fault> {
        let mut missed = None;
        for (offset, bit) in canaries {
            self.field.flip(offset, bit)?;
            missed = missed.or((!found.withdraw(offset, 1 << bit)).then_some(offset));
        }
        // Real faults may have left no room in the log.
        missed.filter(|_| found.count == 0).map_or(Ok(()), |offset| {
            Err(Fault::misbehaviour(format!("the checker did not report the fault planted at offset {offset:#x}")))
        })
    }

    fn sweep(&self, words: &Words, Sweep { descends, inverts }: Sweep) -> Result<Corruptions, Fault> {
        let mut parts: Vec<_> = self.field.parts().collect();
        if descends {
            parts.reverse();
        }
        for (start, buffer, length) in parts {
            let [low, high] = words.seed_halves();
            let first_block = (start / BLOCK_BYTES as u64) as u32;
            let capacity = self.log.capacity as u32;
            let values = [first_block, low, high, words.inversion, capacity, descends.into(), inverts.into()];
            let values = values.map(u32::to_le_bytes);
            let mut arguments = vec![Argument::Buffer(buffer), Argument::Buffer(self.log.buffer())];
            arguments.extend(values.iter().map(|value| Argument::Value(value)));
            let global = &[length / GRAIN as usize * GROUP];
            let launch = Launch { entry: "march", global, local: Some(&[GROUP]), offset: None, arguments: &arguments };
            self.compute.launch(&*self.program, &launch)?;
        }
        let logged = self.log.take()?;
        if logged.tally != self.tally {
            return Err(Fault::misbehaviour("the checker's tally is wrong, so it did not read all of the memory"));
        }
        let corruption = |record: &Vec<u32>| Corruption {
            offset: (u64::from(record[0]) * BLOCK_BYTES as u64 + u64::from(record[1]) * 4) % self.field.size(),
            expected: record[2],
            actual: record[3],
            reader: Some(Unit(record[4]).name(self.kind)),
        };
        Ok(Corruptions::among(logged.count.into(), logged.records.iter().map(corruption).collect()))
    }
}

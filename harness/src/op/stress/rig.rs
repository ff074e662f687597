//! The kernel and its buffers, and the two launches that each batch gets.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::zip;
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use super::batch::{Batch, VARIANTS};
use super::corruption::{Corruption, Record};
use super::work::Work;
use crate::attempt::{Attempt, Fault, Guarded, Location, Log, Output, Round};
use crate::device::{Argument, Compute, Device, DeviceInfo, Launch, Program};
use crate::results::{Unit, UnitKind, Units};
use crate::tensor::ElementType;
use crate::text::some_of;

/// How often a batch that went wrong is launched again.
const REPEATS: usize = 3;

/// A bit that the kernel flips in a work-item's first result.
#[derive(Clone, Copy)]
pub enum Plant {
    None,
    /// In every group: in this work-item of the first, the next of the second, and so on.
    Proof {
        item: usize,
        bit: u8,
    },
    /// In one work-item on this unit.
    Drill {
        unit: Unit,
        bit: u8,
    },
}

/// What a rig does in one launch.
pub struct Turn<'a> {
    pub batch: &'a Batch,
    pub passes: u32,
    pub plant: Plant,
}

pub struct Rig<'a> {
    pub work: Work,
    compute: &'a dyn Compute,
    program: Arc<dyn Program>,
    items: usize,
    group: usize,
    receipts: Output<'a, Guarded<'a>>,
    units: Guarded<'a>,
    log: Log<'a>,
    inputs: Guarded<'a>,
    digests: Guarded<'a>,
    kind: UnitKind,
    /// How many results each unit has got right.
    verified: BTreeMap<Unit, u64>,
    /// The units that have given a wrong result.
    pub faulty: BTreeSet<Unit>,
}

impl<'a> Rig<'a> {
    /// `sharers` is the number of rigs that share each SM equally.
    pub fn new(device: &'a dyn Device, attempt: &Attempt, work: Work, sharers: usize) -> Result<Self, Fault> {
        let memory = device.memory()?;
        let compute = device.compute()?;
        let shape = work.shape();
        let groups = attempt.device.limits.compute_units.max(1) * (shape.groups_in_sm / sharers);
        let items = groups * shape.group;
        let buffer = |name, size| Guarded::new(memory, attempt, name, size);
        Ok(Self {
            work,
            compute,
            program: compute.build(&work.source(attempt.api))?,
            items,
            group: shape.group,
            receipts: Output::new(buffer("receipts", 4 * items)?, ElementType::U32, &[items]),
            units: buffer("units", 4 * items)?,
            // There is room for the faults of the proof, and as many real ones.
            log: Log::new(memory, attempt, 2 * groups.max(32), Record::HEADER_WORDS + work.words())?,
            inputs: buffer("inputs", work.input_bytes())?,
            digests: buffer("digests", 4 * VARIANTS * shape.team)?,
            kind: if let Work::Tensor(_) = work { UnitKind::TensorCore } else { UnitKind::ordinary(attempt.device) },
            verified: BTreeMap::new(),
            faulty: BTreeSet::new(),
        })
    }

    pub fn results_in_a_pass(&self) -> usize {
        self.items * VARIANTS * self.work.shape().results()
    }

    /// What it has verified so far, in results.
    pub fn total(&self) -> u64 {
        self.verified.values().sum()
    }

    /// `None` where the device does not tell where a kernel runs.
    pub fn units(&self, device: &DeviceInfo) -> Option<Units> {
        let sms = device.limits.compute_units;
        (self.kind != UnitKind::Group).then(|| Units::new(self.kind, sms, &self.verified, self.faulty.clone()))
    }

    /// Makes ready for the main launch. Gives what has gone wrong on the way.
    fn load<'b>(&mut self, round: Round, batch: &'b Batch) -> Result<Corruption<'b>, Fault> {
        self.inputs.write(&batch.inputs())?;
        self.digests.write(bytemuck::cast_slice(&batch.digests))?;
        let found = self.prove_checker(batch)?;
        self.receipts.prepare(round).map(|()| found)
    }

    /// Adds what the main launch got wrong to `found`, and gives how many results each unit computed.
    fn collect(
        &mut self,
        attempt: &mut Attempt,
        round: Round,
        turn: &Turn,
        found: &mut Corruption,
    ) -> Result<BTreeMap<Unit, u64>, Fault> {
        found.add_logged(&self.log.take()?);
        let units: Vec<_> = self.units.words(0..self.items)?.into_iter().map(Unit).collect();
        let receipts = turn.batch.receipts(turn.passes);
        self.receipts.check(attempt, round, |_, bytes| {
            found.check_receipts(&receipts, &bytemuck::pod_collect_to_vec(bytes), &units);
            Ok(())
        })?;
        let mut results = BTreeMap::new();
        let of_one_item = u64::from(turn.passes) * (self.results_in_a_pass() / self.items) as u64;
        units.chunk_by(Unit::eq).for_each(|run| *results.entry(run[0]).or_default() += run.len() as u64 * of_one_item);
        Ok(results)
    }

    /// For a launch in which nothing was found.
    fn credit(&mut self, turn: &Turn, results: BTreeMap<Unit, u64>) -> Result<(), Fault> {
        if let Plant::Drill { unit, .. } = turn.plant {
            return Err(Fault::Error(format!("no bit could be planted: no work ran on {}", unit.name(self.kind))));
        }
        self.units.check_guards_of_first(4 * self.items)?;
        self.inputs.check_unchanged(&turn.batch.inputs())?;
        results.into_iter().for_each(|(unit, results)| *self.verified.entry(unit).or_default() += results);
        Ok(())
    }

    /// Has the checker report a planted fault in every group. Those reports carry all of a work-item's results, so
    /// the host sees a sample of them too. Gives what is wrong beyond the planted bits.
    fn prove_checker<'b>(&self, batch: &'b Batch) -> Result<Corruption<'b>, Fault> {
        let group = self.group;
        let item = batch.seed as usize % group;
        let bit = (batch.seed >> 59) as u8;
        launch(slice::from_ref(self), &[Turn { batch, passes: 1, plant: Plant::Proof { item, bit } }])?;
        let mut logged = self.log.take()?;
        let mut missed: BTreeSet<_> = (0..self.items / group).collect();
        logged.records.retain_mut(|words| {
            let record = Record::read(words);
            let number = record.item / group;
            let is_planted = record.item % group == (item + number) % group && record.variant == VARIANTS - 1;
            if !is_planted || !missed.remove(&number) {
                return true;
            }
            words[Record::HEADER_WORDS] ^= 1 << bit;
            let is_wrong = !Record::read(words).is_right(batch);
            logged.count -= u32::from(!is_wrong);
            is_wrong
        });
        let mut found = Corruption::new(batch);
        found.add_logged(&logged);
        if found.is_empty() && !missed.is_empty() {
            let groups = some_of(missed, 8);
            return Err(Fault::misbehaviour(format!("the checker did not report the fault planted in group {groups}")));
        }
        Ok(found)
    }

    /// The kernel's arguments that are no buffers.
    fn values(&self, Turn { passes, plant, .. }: &Turn) -> [[u8; 4]; 6] {
        let (proof, drill, flip) = match *plant {
            Plant::None => (u32::MAX, u32::MAX, 0),
            Plant::Proof { item, bit } => (item as u32, u32::MAX, 1 << bit),
            Plant::Drill { unit, bit } => (u32::MAX, unit.0, 1 << bit),
        };
        let variants = VARIANTS as u32;
        [self.log.capacity as u32, passes * variants, variants, proof, drill, flip].map(u32::to_le_bytes)
    }

    fn arguments<'b>(&'b self, values: &'b [[u8; 4]]) -> Vec<Argument<'b>> {
        let buffers = [
            self.receipts.location.buffer(),
            self.units.buffer(),
            self.log.buffer(),
            self.inputs.buffer(),
            self.digests.buffer(),
        ];
        let mut arguments = Vec::from(buffers.map(Argument::Buffer));
        arguments.extend(values.iter().map(|value| Argument::Value(value)));
        arguments.extend(matches!(self.work, Work::Tensor(_)).then(|| Argument::Local(self.work.input_bytes())));
        arguments
    }

    fn launch<'b>(&'b self, arguments: &'b [Argument]) -> (&'b dyn Program, Launch<'b>) {
        let global = slice::from_ref(&self.items);
        let local = Some(slice::from_ref(&self.group));
        (&*self.program, Launch { entry: "stress", global, local, offset: None, arguments })
    }
}

/// Gives each rig its turn, all at once, and checks them. Gives the times of their main launches.
pub fn try_turns(
    rigs: &mut [Rig],
    turns: &[Turn],
    attempt: &mut Attempt,
    round: Round,
) -> Result<Vec<Duration>, Fault> {
    let loaded = zip(&mut *rigs, turns).map(|(rig, turn)| rig.load(round, turn.batch));
    let loaded = loaded.collect::<Result<Vec<_>, _>>()?;
    let times = launch(rigs, turns)?;
    for (number, (turn, mut found)) in zip(turns, loaded).enumerate() {
        let results = rigs[number].collect(attempt, round, turn, &mut found)?;
        if found.is_empty() {
            rigs[number].credit(turn, results)?;
            continue;
        }
        rigs[number].faulty = found.units();
        let rig = &rigs[number];
        // With the same company, since a fault may need the load.
        let repeat = |_| launch(rigs, turns).and_then(|_| rig.log.take());
        let repeats: Result<Vec<_>, _> = (0..if attempt.brief { 0 } else { REPEATS }).map(repeat).collect();
        let total = turn.passes as usize * rig.results_in_a_pass();
        let wrong = found.report(attempt, rig.kind, total, results.len(), repeats.as_deref().unwrap_or_default());
        let later = repeats.and_then(|_| rig.inputs.check_unchanged(&turn.batch.inputs())).err();
        return Err(later.into_iter().fold(wrong, Fault::and));
    }
    Ok(times)
}

fn launch(rigs: &[Rig], turns: &[Turn]) -> Result<Vec<Duration>, Fault> {
    let values: Vec<_> = zip(rigs, turns).map(|(rig, turn)| rig.values(turn)).collect();
    let arguments: Vec<_> = zip(rigs, &values).map(|(rig, values)| rig.arguments(values)).collect();
    let launches: Vec<_> = zip(rigs, &arguments).map(|(rig, arguments)| rig.launch(arguments)).collect();
    let compute = rigs[0].compute;
    Ok(match &launches[..] {
        [(program, launch)] => vec![compute.launch(*program, launch)?],
        _ => compute.launch_together(&launches)?,
    })
}

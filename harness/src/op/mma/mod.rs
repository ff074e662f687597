//! `mma`: single matrix instructions on every tensor core, against a model of their bits.

mod data;
mod judge;
#[cfg(test)]
mod tests;

use serde::Deserialize;

use self::data::{Data, Tiles};
use self::judge::Judge;
use super::{Operation, OperationKeys};
use crate::attempt::{Attempt, Fault, Guarded, Location, Output};
use crate::device::{Api, Argument, Device, DeviceInfo, Launch, Needs};
use crate::keys::{Files, Mistakes};
use crate::language::mma::{self, Registers, WARP};
use crate::math::mma::{Form, Instruction};

/// The threads of a block, which give each of an SM's tensor cores one warp.
const BLOCK: usize = 128;
/// The blocks of a device that does not tell how many SMs it has.
const USUAL_BLOCKS: usize = 256;
/// The results in a test's tiles, unless the case says how many tiles there are.
const USUAL_RESULTS: usize = 1 << 15;
const MOST_RESULTS: usize = 1 << 24;

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct Keys {
    /// The instruction, its shape and its types, such as `mma_m16n8k16_f16_f32`, `wgmma_m64n8k32_e4m3_e5m2_f32` or
    /// `coop_m16n16k16_f16_f32`.
    #[cfg_attr(feature = "cli", schemars(with = "String"))]
    form: Form,
    /// `ordinary` by default.
    #[serde(default)]
    data: Data,
    /// `in_place` by default.
    #[serde(default)]
    registers: Registers,
    /// How many different sets of operands to try; by default enough for 32,768 results.
    tiles: Option<usize>,
    /// For the data.
    #[serde(default)]
    seed: u64,
}

impl OperationKeys for Keys {
    fn check(self, _: &Files) -> Result<Box<dyn Operation>, Mistakes> {
        let mut mistakes = Mistakes::default();
        let most = MOST_RESULTS / (self.form.m * self.form.n);
        if !(1..=most).contains(&self.tiles()) {
            mistakes.add("tiles", format!("this form takes 1 to {most} tiles"));
        }
        if !self.registers.suit(self.form.instruction) {
            let choices = match self.form.instruction {
                Instruction::Cooperative => "the driver chooses the registers of a cooperative matrix",
                _ => "wgmma takes `in_place` or `with_a`, and mma takes all but `with_a`",
            };
            mistakes.add("registers", choices);
        }
        if !self.data.suits(&self.form) {
            mistakes.add("data", "integers have no such values");
        }
        mistakes.finish().map(|()| Box::new(self) as _)
    }
}

impl Keys {
    fn tiles(&self) -> usize {
        self.tiles.unwrap_or(USUAL_RESULTS / (self.form.m * self.form.n))
    }
}

impl Operation for Keys {
    fn needs(&self, api: &Api) -> Option<Needs> {
        mma::needs(&self.form, api, None)
    }

    fn needs_on(&self, api: &Api, device: &DeviceInfo) -> Option<Needs> {
        mma::needs(&self.form, api, Some(device))
    }

    fn run(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault> {
        let form = &self.form;
        let memory = device.memory()?;
        let compute = device.compute()?;
        let program = compute.build(&mma::tiles_source(form, self.registers))?;
        let mut tiles = Tiles::new(form, self.data, self.tiles(), self.seed.wrapping_add(attempt.seed));
        if self.registers == Registers::OneForAll {
            tiles.level_c();
        }
        // Every SM takes part, and every tile is computed at least three times, so that a faulty unit is outvoted.
        let sms = attempt.device.limits.compute_units;
        let threads = BLOCK * if sms == 0 { USUAL_BLOCKS } else { sms };
        let teams = threads / mma::team(form);
        let turns = (3 * tiles.count).div_ceil(teams).max(2);
        let shape = [teams * turns, form.m, form.n];

        let operands = [("a", &tiles.a), ("b", &tiles.b), ("c", &tiles.c)];
        let [a, b, c] = operands.map(|(name, tensor)| Guarded::holding(memory, attempt, name, &tensor.bytes));
        let inputs = [a?, b?, c?];
        let units = Guarded::holding(memory, attempt, "units", &vec![0; 4 * threads / WARP])?;
        let d = Guarded::new(memory, attempt, "d", shape.iter().product::<usize>() * form.sum.size())?;
        let mut d = Output::new(d, form.sum, &shape);
        let counts = [tiles.count, turns].map(|count| (count as u32).to_le_bytes());

        let judge = Judge::new(form, &tiles, shape[0], turns, attempt);
        for round in attempt.rounds() {
            d.prepare(round)?;
            let buffers = [&d.location, &units].into_iter().chain(&inputs).map(|it| Argument::Buffer(it.buffer()));
            let arguments = &Vec::from_iter(buffers.chain(counts.iter().map(|count| Argument::Value(count))));
            let launch =
                Launch { entry: "multiply", global: &[threads], local: Some(&[BLOCK]), offset: None, arguments };
            attempt.record_time(round, compute.launch(&*program, &launch)?);
            let units = units.words(0..threads / WARP)?;
            d.check(attempt, round, |attempt, bytes| judge.judge(attempt, bytes, &units))?;
        }
        let unchanged = inputs.iter().zip(operands).map(|(input, (_, tensor))| input.check_unchanged(&tensor.bytes));
        Fault::gather(unchanged)
    }
}

//! `stress`: work that keeps a device's units busy, checked on the device against digests from the host.
//!
//! Every launch has fresh data, and three things keep its check sound. A short launch comes first, with a fault planted
//! in every group, and the checker must report each. The host compares the results that those reports carry with its
//! own. And every work-item returns the sum of its digests, which the host checks too, so work left undone cannot pass.

mod batch;
mod corruption;
mod pace;
mod rig;
mod work;

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use serde::Deserialize;

use self::batch::Batch;
use self::pace::Pace;
use self::rig::{Plant, Rig};
use self::work::Work;
use super::{Operation, OperationKeys};
use crate::attempt::{Attempt, Fault};
use crate::device::{Api, Device, DeviceInfo, Needs};
use crate::keys::{Files, Mistakes, Seconds};
use crate::results::{Unit, UnitKind, Units};
use crate::tensor::mix;

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct Keys {
    /// `f32`, `f64`, `integer`, `local`, or a matrix instruction's form, as for `mma`.
    #[cfg_attr(feature = "cli", schemars(with = "String"))]
    work: Work,
    /// How long to go on. Without it, the test makes two short launches.
    seconds: Option<Seconds>,
    /// Steps that share the time equally: how many percent of each the device is kept busy. `[100]` by default.
    load: Option<Vec<u8>>,
    /// For the data.
    #[serde(default)]
    seed: u64,
    /// A drill: flips one bit of one result in each launch, so the test must fail.
    plant: Option<Drill>,
}

#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
struct Drill {
    /// The number of an SM. On a device that does not name its units, that of a group.
    unit: u16,
    /// Which of the SM's tensor cores, 0 to 3; 0 by default.
    #[serde(default)]
    core: u8,
    /// 0 to 31.
    bit: u8,
}

impl OperationKeys for Keys {
    fn check(self, _: &Files) -> Result<Box<dyn Operation>, Mistakes> {
        let mut mistakes = Mistakes::default();
        if let Some(load) = &self.load {
            if load.iter().any(|percent| *percent > 100) || load.iter().all(|percent| *percent == 0) {
                mistakes.add("load", "each step is 0 to 100 percent, and at least one is above 0");
            } else if self.seconds.is_none() {
                mistakes.add("load", "the steps share `seconds`, which is missing");
            }
        }
        if self.plant.is_some_and(|drill| u32::from(drill.core) >= Unit::PER_SM) {
            mistakes.add("plant.core", "an SM has tensor cores 0 to 3");
        }
        if self.plant.is_some_and(|drill| drill.bit > 31) {
            mistakes.add("plant.bit", "a word has bits 0 to 31");
        }
        mistakes.finish().map(|()| Box::new(self) as _)
    }
}

impl Operation for Keys {
    fn needs(&self, api: &Api) -> Option<Needs> {
        Some(Needs { exclusive: self.seconds.is_some(), ..self.work.needs(api, None)? })
    }

    fn needs_on(&self, api: &Api, device: &DeviceInfo) -> Option<Needs> {
        Some(Needs { exclusive: self.seconds.is_some(), ..self.work.needs(api, Some(device))? })
    }

    fn host_time(&self, _: bool) -> Duration {
        self.seconds.map_or(Duration::ZERO, |seconds| seconds.0)
    }

    fn run(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault> {
        attempt.refuse_observer()?;
        let mut rig = Rig::new(device, attempt, self.work)?;
        let mut verified = BTreeMap::new();
        let outcome = self.repeat(&mut rig, attempt, &mut verified);
        let results: u64 = verified.values().sum();
        let sweep = attempt.evidence.sweep.get_or_insert_default();
        sweep.inputs = results;
        sweep.bytes = results.saturating_mul(self.work.types()[2].size() as u64);
        if rig.kind != UnitKind::Group {
            let sms = attempt.device.limits.compute_units;
            attempt.evidence.units = Some(Units::new(rig.kind, sms, &verified, rig.faulty).into());
        }
        outcome
    }
}

impl Keys {
    fn repeat(&self, rig: &mut Rig, attempt: &mut Attempt, verified: &mut BTreeMap<Unit, u64>) -> Result<(), Fault> {
        let work = self.work;
        let rule = work.rule(attempt);
        let seed = self.seed.wrapping_add(attempt.seed);
        let make = |number: usize| Batch::new(work, rule, mix(seed, number as u64));
        let drill = self.plant.map_or(Plant::None, |Drill { unit, core, bit }| Plant::Drill {
            unit: Unit(u32::from(unit) * Unit::PER_SM + u32::from(core)),
            bit,
        });
        let results = rig.results_in_a_pass() as f64;
        match work.operations() {
            Some(operations) => attempt.work.flops = Some(operations * results),
            None => attempt.work.bytes = Some(size_of::<u32>() as f64 * results),
        }

        let mut batch = make(0);
        let mut pace = Pace::new(self.host_time(false), self.load.as_deref().unwrap_or(&[100]));
        while let Some(round) = pace.next_round() {
            let started = Instant::now();
            let passes = pace.passes();
            // The next data is made meanwhile, or the device would wait for it.
            let (tried, next) = thread::scope(|scope| {
                let next = scope.spawn(|| make(round.number + 1));
                (rig.try_batch(attempt, round, &batch, passes, drill), next.join())
            });
            let (time, units) = tried?;
            units.into_iter().for_each(|(unit, results)| *verified.entry(unit).or_default() += results);
            batch = next.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            // By the wall clock, so the rate is that of verified work.
            attempt.record_time(round, started.elapsed() / passes);
            pace.rest_after(time);
        }
        Ok(())
    }
}

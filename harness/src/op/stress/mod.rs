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

use std::iter::zip;
use std::thread;
use std::time::{Duration, Instant};

use serde::Deserialize;

use self::batch::Batch;
use self::pace::Pace;
use self::rig::{Plant, Rig, Turn};
use self::work::Work;
use super::{Operation, OperationKeys};
use crate::attempt::{Attempt, Fault};
use crate::device::{Api, Device, DeviceInfo, Needs};
use crate::keys::{Files, Mistakes, Seconds};
use crate::results::Unit;
use crate::tensor::mix;

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct Keys {
    /// `f32`, `f64`, `integer`, `local`, or a matrix instruction's form, as for `mma`.
    #[cfg_attr(feature = "cli", schemars(with = "String"))]
    work: Work,
    /// Work for the other half of each SM, to raise the power: the first of these that the device can do, if any.
    #[serde(default)]
    #[cfg_attr(feature = "cli", schemars(with = "Vec<String>"))]
    beside: Vec<Work>,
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
        if !self.beside.is_empty() && !self.beside.iter().chain([&self.work]).all(|work| work.can_share()) {
            mistakes.add("beside", "`wgmma` fills an SM, and leaves no room for other work");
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
        let works = Vec::from_iter([self.work].into_iter().chain(self.company(attempt)));
        let rigs = works.iter().map(|work| Rig::new(device, attempt, *work, works.len()));
        let mut rigs = rigs.collect::<Result<Vec<_>, _>>()?;
        attempt.work = self.work.amount(rigs[0].results_in_a_pass());
        let outcome = self.repeat(&mut rigs, attempt);

        let sweep = attempt.evidence.sweep.get_or_insert_default();
        sweep.inputs = rigs.iter().map(Rig::total).sum();
        let bytes = rigs.iter().map(|rig| rig.total().saturating_mul(rig.work.types()[2].size() as u64));
        sweep.bytes = bytes.fold(0, u64::saturating_add);
        let shown = rigs.iter().find(|rig| !rig.faulty.is_empty()).unwrap_or(&rigs[0]);
        attempt.evidence.units = shown.units(attempt.device).map(Box::new);
        outcome
    }
}

impl Keys {
    /// The first of `beside` that the device can do.
    fn company(&self, attempt: &mut Attempt) -> Option<Work> {
        let Attempt { api, device, .. } = *attempt;
        let is_possible =
            |work: &Work| work.needs(api, Some(device)).is_some_and(|needs| needs.unmet(device).is_none());
        let company = self.beside.iter().copied().find(is_possible);
        if !self.beside.is_empty() {
            attempt.evidence.path = Some(company.map_or("alone".into(), |work| format!("beside {work}")));
        }
        company
    }

    fn repeat(&self, rigs: &mut [Rig], attempt: &mut Attempt) -> Result<(), Fault> {
        let rules: Vec<_> = rigs.iter().map(|rig| (rig.work, rig.work.rule(attempt))).collect();
        let seed = self.seed.wrapping_add(attempt.seed);
        let make = |number: usize| -> Vec<_> {
            rules.iter().map(|(work, rule)| Batch::new(*work, *rule, mix(seed, number as u64))).collect()
        };
        let drill = self.plant.map_or(Plant::None, |Drill { unit, core, bit }| Plant::Drill {
            unit: Unit(u32::from(unit) * Unit::PER_SM + u32::from(core)),
            bit,
        });

        let mut batches = make(0);
        let mut pace = Pace::new(self.host_time(false), self.load.as_deref().unwrap_or(&[100]), rigs.len());
        while let Some(round) = pace.next_round() {
            let started = Instant::now();
            let turns = zip(&batches, pace.passes()).zip([drill, Plant::None]);
            let turns: Vec<_> = turns.map(|((batch, &passes), plant)| Turn { batch, passes, plant }).collect();
            // The next data is made meanwhile, or the device would wait for it.
            let (times, next) = thread::scope(|scope| {
                let next = scope.spawn(|| make(round.number + 1));
                (rig::try_turns(rigs, &turns, attempt, round), next.join())
            });
            let times = times?;
            // By the wall clock, so the rate is that of verified work.
            attempt.record_time(round, started.elapsed() / turns[0].passes);
            batches = next.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            pace.rest_after(&times);
        }
        Ok(())
    }
}

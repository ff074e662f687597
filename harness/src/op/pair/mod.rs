//! `pair`: bytes that pass between two devices, or between two processes, with both ends checked in full.

mod lane;

use std::time::Instant;

use lane::Lane;
use serde::Deserialize;

use super::{Operation, OperationKeys, Traffic};
use crate::attempt::{Attempt, Fault};
use crate::device::pair::{Crossing, Means, Route};
use crate::device::{Api, Argument, Device, DeviceInfo, Error, Launch, Nature, Needs, Service};
use crate::keys::{Files, Mistakes};
use crate::workload::Sources;

const SOURCE: &str = include_str!("../../../../kernels/pair/carry.cl");
/// The host keeps three images of each direction.
const MAX_BYTES: usize = 2 << 30;
/// What a kernel moves at a time.
const WORD: usize = 4;

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct Keys {
    /// What moves the bytes; a `copy` by default.
    #[serde(default)]
    by: Carrier,
    /// Bytes to move, in each direction.
    size: usize,
    /// Where they start in both buffers; 0 by default.
    #[serde(default)]
    offset: usize,
    /// Also moves as many bytes back, at the same time.
    #[serde(default)]
    both_ways: bool,
    /// With `by = "copy"`: `false` keeps the cards from each other's memory. Only CUDA devices get such a test.
    peer_access: Option<bool>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
enum Carrier {
    /// The driver's copy from one device's buffer to the other's.
    #[default]
    Copy,
    /// A kernel on one device, which writes the other's buffer.
    Kernel,
    /// OpenCL's migration of a buffer to the other device.
    Migration,
    /// A second process on the same device, which copies between the buffers of the first.
    Process,
}

impl Carrier {
    fn name(self) -> &'static str {
        match self {
            Self::Copy => "copy",
            Self::Kernel => "kernel",
            Self::Migration => "migration",
            Self::Process => "process",
        }
    }
}

impl OperationKeys for Keys {
    fn check(self, _: &Files) -> Result<Box<dyn Operation>, Mistakes> {
        let mut mistakes = Mistakes::default();
        for (key, bytes, least) in [("size", self.size, 1), ("offset", self.offset, 0)] {
            if !(least..=MAX_BYTES).contains(&bytes) {
                mistakes.add(key, format!("this must be from {least} to {MAX_BYTES}, not {bytes}"));
            } else if self.by == Carrier::Kernel && bytes % WORD != 0 {
                mistakes.add(key, format!("a kernel moves words, so this must be a multiple of {WORD}"));
            }
        }
        if self.peer_access.is_some() && self.by != Carrier::Copy {
            mistakes.add("peer_access", "only a copy can do with or without peer access");
        }
        if self.both_ways && self.by == Carrier::Process {
            mistakes
                .add("both_ways", "the second process reads one buffer and writes another, which is both ways already");
        }
        mistakes.finish().map(|()| Box::new(self) as _)
    }
}

impl Operation for Keys {
    fn needs(&self, api: &Api) -> Option<Needs> {
        let has_own_buffers = api.offers(Service::PeerAccess);
        let has_pairs = has_own_buffers || api.offers(Service::Migration);
        let mut needs = match self.by {
            Carrier::Copy if self.peer_access == Some(false) => has_own_buffers.then(Needs::default)?,
            Carrier::Copy => has_pairs.then(Needs::default)?,
            Carrier::Kernel => Needs::compiler(api.language().filter(|_| has_pairs)?),
            Carrier::Migration => api.offers(Service::Migration).then(Needs::default)?,
            Carrier::Process => api.offers(Service::SharedBuffers).then(|| Needs::capability("ipc"))?,
        };
        if self.by == Carrier::Kernel && has_own_buffers {
            needs.add_capability("peer_access");
        }
        (0..2).for_each(|_| needs.add_buffer(Lane::bytes_in_a_buffer(self)));
        Some(needs)
    }

    fn needs_on(&self, api: &Api, device: &DeviceInfo) -> Option<Needs> {
        let takes_another_context = api.offers(Service::Migration) && device.exclusive_process;
        let why = "in exclusive-process mode, a card cannot have a second context to share with its peer";
        Some(Needs { impossible: takes_another_context.then(|| why.into()), ..self.needs(api)? })
    }

    fn traffic(&self) -> Option<Traffic> {
        (self.by != Carrier::Process).then_some(if self.both_ways { Traffic::BothWays } else { Traffic::OneWay })
    }

    fn run(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault> {
        attempt.work.bytes = Some((self.size * (1 + usize::from(self.both_ways))) as f64);
        attempt.work.implementation = Some(self.by.name().into());
        if self.traffic().is_some() {
            self.between_devices(device, attempt)
        } else {
            self.between_processes(device, attempt)
        }
    }
}

impl Keys {
    fn between_devices(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault> {
        let link = device.link()?;
        let route = link.connect(self.peer_access != Some(false))?;
        if self.by == Carrier::Kernel && route == Route::ThroughHost {
            return Err(Fault::Skip("the device cannot reach this peer's memory".into()));
        }
        attempt.evidence.path = Some(route.name().into());
        let here = device.memory()?;
        let there = device.peer_memory()?;
        let mut lanes = vec![Lane::new(self, [here, there], false, attempt)?];
        if self.both_ways {
            lanes.push(Lane::new(self, [there, here], true, attempt)?);
        }
        match self.by {
            Carrier::Kernel => self.launch(device, &mut lanes, attempt),
            Carrier::Migration => rounds(&mut lanes, attempt, |crossings| link.carry(Means::Migration, crossings)),
            _ => rounds(&mut lanes, attempt, |crossings| link.carry(Means::Copy, crossings)),
        }
    }

    fn launch(&self, device: &dyn Device, lanes: &mut [Lane], attempt: &mut Attempt) -> Result<(), Fault> {
        let compute = device.compute()?;
        let program = compute.build(&Sources::portable(SOURCE).for_api(attempt.api, Vec::new()))?;
        let entry = if self.both_ways { "both_ways" } else { "one_way" };
        let first = ((self.offset / WORD) as u32).to_le_bytes();
        rounds(lanes, attempt, |crossings| {
            let buffers = crossings.iter().flat_map(|crossing| [crossing.to, crossing.from]).map(Argument::Buffer);
            let arguments: Vec<_> = [Argument::Value(&first)].into_iter().chain(buffers).collect();
            let launch = Launch { entry, global: &[self.size / WORD], arguments: &arguments, ..Launch::default() };
            compute.launch(&*program, &launch).map(drop)
        })
    }

    fn between_processes(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault> {
        let invite = attempt.invitation.ok_or_else(|| Fault::Error("the test takes a second process".into()))?;
        let sharing = device.sharing()?;
        let mut lanes = [Lane::new(self, [device.memory()?; 2], false, attempt)?];
        let from = sharing.export(lanes[0].crossing().from)?;
        let to = sharing.export(lanes[0].crossing().to)?;
        // Declared after the buffers, so that it is gone before they are freed.
        let mut guest = invite()?;
        attempt.evidence.path = Some("ipc".into());
        rounds(&mut lanes, attempt, |_| guest.copy(&from, &to, self.offset, self.size))?;
        Ok(guest.leave()?)
    }
}

fn rounds(
    lanes: &mut [Lane],
    attempt: &mut Attempt,
    mut carry: impl FnMut(&[Crossing]) -> Result<(), Error>,
) -> Result<(), Fault> {
    let copied_by_host = attempt.device.nature != Nature::Hardware;
    for round in attempt.rounds() {
        lanes.iter_mut().try_for_each(|lane| lane.prepare(round, attempt.seed))?;
        let crossings: Vec<_> = lanes.iter().map(Lane::crossing).collect();
        let started = Instant::now();
        carry(&crossings)?;
        attempt.record_time(round, started.elapsed());
        attempt.evidence.timing.iter_mut().for_each(|timing| timing.copied_by_host = copied_by_host);
        Fault::gather(lanes.iter_mut().map(|lane| lane.check(attempt, round)))?;
    }
    Ok(())
}

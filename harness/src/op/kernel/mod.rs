//! `kernel`: any kernel, with its inputs and the outputs that it should give.

mod check;
mod keys;
mod parameters;
mod signature;
mod sizes;
mod step;

use std::time::Duration;

pub use keys::Keys;

use super::Operation;
use crate::attempt::{Attempt, Fault};
use crate::device::{Api, Device, DeviceInfo, Needs};
use crate::tensor::Digests;
use crate::workload::{CaseProgram, Expectation, Workload};

struct Kernel {
    program: CaseProgram,
    work: Workload,
    sizes: sizes::DeviceSizes,
    flops: Option<f64>,
    bytes: Option<f64>,
}

impl Kernel {
    fn needs_of(&self, work: &Workload, api: &Api) -> Option<Needs> {
        let mut needs = work.needs(api);
        needs.capabilities.splice(..0, self.program.capabilities(api)?);
        Some(needs)
    }
}

impl Operation for Kernel {
    fn needs(&self, api: &Api) -> Option<Needs> {
        self.needs_of(&self.work, api)
    }

    fn needs_on(&self, api: &Api, device: &DeviceInfo) -> Option<Needs> {
        // A size that has no value on this device is reported by the test.
        self.needs_of(self.sizes.apply(&self.work, &device.limits).as_deref().unwrap_or(&self.work), api)
    }

    fn uses_golden(&self) -> bool {
        self.work.outputs().any(|(_, output)| output.uses_golden())
    }

    fn reference_digests(&self) -> Option<Result<Digests, Fault>> {
        Expectation::reference_digests(self.work.outputs())
    }

    fn golden_values(&self) -> Vec<&str> {
        self.work.outputs().filter_map(|(name, output)| output.golden_values().map(|_| name.as_str())).collect()
    }

    fn host_time(&self, is_blessing: bool) -> Duration {
        self.work.host_time(is_blessing)
    }

    fn leeway_key(&self) -> Option<&'static str> {
        Some("recorded")
    }

    fn run(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault> {
        let work = self.sizes.apply(&self.work, &attempt.device.limits).map_err(Fault::Error)?;
        let entries = work.steps.iter().map(|step| &step.entry);
        let source = self.program.source_with_entries(attempt.api, attempt.device, entries);
        attempt.evidence.path = Some(source.language.path().into());
        attempt.work.flops = self.flops;
        attempt.work.bytes = self.bytes;
        let program = device.compute()?.build(&source)?;
        signature::check(&work, &*program, attempt.api)?;
        work.run_afresh(device, &*program, &source, attempt)
    }
}

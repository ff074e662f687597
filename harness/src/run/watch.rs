//! A worker that watches the hardware's health for the length of a run.

use std::time::Duration;

use super::process::Process;
use super::protocol::Request;
use crate::backend::Environment;
use crate::device::{Health, Nature};
use crate::results::Device;

pub struct Watch {
    process: Process,
    limit: Duration,
}

impl Watch {
    /// `None` if there is no hardware to watch.
    pub fn start(devices: &[Device], limit: Duration) -> Option<Self> {
        devices.iter().find(|device| device.info.nature == Nature::Hardware)?;
        Some(Self { process: Process::start(&Environment::new()).ok()?, limit })
    }

    /// Each device's health, where it can be read.
    pub fn read(&mut self, devices: &[Device]) -> Result<Vec<Option<Health>>, String> {
        let request = Request::Health(devices.iter().map(|device| device.info.clone()).collect());
        self.process
            .ask(&request, self.limit)
            .map_err(|silence| self.process.with_output(format!("while the devices' health was read, {silence}")))
    }
}

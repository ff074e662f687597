//! A worker that watches the hardware's health for the length of a run.

use std::time::Duration;

use super::process::Process;
use super::protocol::Request;
use crate::backend::Environment;
use crate::device::Health;
use crate::results::Device;

pub struct Watch {
    /// A failure to start is kept for the first reading, which makes it a problem of the run.
    process: std::io::Result<Process>,
    limit: Duration,
}

impl Watch {
    /// `None` if there is no hardware to watch.
    pub fn start(devices: &[Device], limit: Duration) -> Option<Self> {
        devices.iter().find(|device| device.info.is_card())?;
        Some(Self { process: Process::start(&Environment::new()), limit })
    }

    /// Each device's health, where it can be read. An error is a problem of the run.
    pub fn read(&mut self, devices: &[Device]) -> Result<Vec<Option<Health>>, String> {
        let request = Request::Health(devices.iter().map(|device| device.info.clone()).collect());
        let process = self.process.as_mut().map_err(|error| format!("cannot start the health watch: {error}"))?;
        let reply = process.ask(&request, self.limit);
        reply.map_err(|why| process.with_output(format!("while the devices' health was read, {why}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_watch_that_cannot_start_says_so() {
        let mut watch = Watch { process: Process::start(&[("\0".into(), "".into())].into()), limit: Duration::ZERO };
        assert!(watch.read(&[]).unwrap_err().starts_with("cannot start the health watch: "));
    }
}

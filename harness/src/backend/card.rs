//! What is known of a card whatever its API: from NVML for NVIDIA's, and from sysfs for other vendors'.

use std::time::{Duration, Instant};

use super::nvml;
use super::sysfs::PciDevice;
use crate::device::{Device, DeviceInfo, Health, Result};

/// How long a link may take to wake.
const WAKING: Duration = Duration::from_millis(500);
const LOAD_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pcie {
    pub generation: u32,
    pub width: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PcieState {
    pub now: Pcie,
    /// What the card could reach.
    pub best: Pcie,
}

impl PcieState {
    fn is_at_its_best(&self) -> bool {
        self.now.generation >= self.best.generation && self.now.width >= self.best.width
    }
}

/// Adds the card's firmware, links and limits to what its API says of it.
pub fn describe(device: &dyn Device, info: &mut DeviceInfo) {
    let pcie = if info.family == nvml::FAMILY {
        nvml::describe(info);
        under_load(device, info, || nvml::pcie(info))
    } else if let Some(card) = PciDevice::of(info) {
        card.describe(info);
        under_load(device, info, || card.pcie())
    } else {
        return;
    };
    info.resources.insert("pcie_generation".into(), pcie.map(|link| link.generation.into()));
    info.resources.insert("pcie_width".into(), pcie.map(|link| link.width.into()));
}

/// An idle link slows down to save power. So one that is below its best is read while data goes over it.
fn under_load(device: &dyn Device, info: &DeviceInfo, read: impl Fn() -> Option<PcieState>) -> Option<Pcie> {
    let mut state = read()?;
    if state.is_at_its_best() {
        return Some(state.now);
    }
    let mut load = || -> Result<()> {
        let memory = device.memory()?;
        let buffer = memory.allocate(LOAD_BYTES)?;
        let bytes = vec![0; LOAD_BYTES];
        let start = Instant::now();
        while !state.is_at_its_best() && start.elapsed() < WAKING {
            memory.write(&*buffer, 0, &bytes)?;
            state = read().unwrap_or(state);
        }
        Ok(())
    };
    (info.unavailable.is_none() && load().is_ok()).then_some(state.now)
}

/// Reads a card's health, from the moment it starts until the process ends.
pub enum Watch {
    Nvml(nvml::Watch),
    Sysfs(PciDevice),
}

impl Watch {
    /// `None` if nothing tells of the device's health.
    pub fn start(info: &DeviceInfo) -> Option<Self> {
        if info.family == nvml::FAMILY {
            nvml::Watch::start(info).map(Self::Nvml)
        } else {
            PciDevice::of(info).map(Self::Sysfs)
        }
    }

    pub fn health(&mut self) -> Health {
        match self {
            Self::Nvml(watch) => watch.health(),
            Self::Sysfs(card) => card.health(),
        }
    }
}

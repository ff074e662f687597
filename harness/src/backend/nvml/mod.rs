//! NVIDIA's management library: firmware versions, clocks and health. It changes no setting.

mod watch;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use nvml_wrapper::enum_wrappers::device::{Clock, InfoRom};
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};
pub use watch::Watch;

use crate::device::DeviceInfo;

const FAMILY: &str = "nvidia";

type Reading = fn(&Device) -> Result<String, NvmlError>;

const STACK: [(&str, Reading); 10] = [
    ("kernel_driver", |card| card.nvml().sys_driver_version()),
    ("nvml", |card| card.nvml().sys_nvml_version()),
    ("vbios", |card| card.vbios_version()),
    ("inforom", |card| card.info_rom_image_version()),
    ("inforom_oem", |card| card.info_rom_version(InfoRom::OEM)),
    ("inforom_ecc", |card| card.info_rom_version(InfoRom::ECC)),
    ("gsp", |card| card.gsp_firmware_version()),
    ("board", |card| card.board_part_number()),
    ("ecc", |card| card.is_ecc_enabled().map(|mode| on_or_off(mode.currently_enabled))),
    ("mig", |card| card.mig_mode().map(|mode| on_or_off(mode.current != 0))),
];

fn on_or_off(on: bool) -> String {
    if on { "on" } else { "off" }.into()
}

/// The card behind a device. A MIG instance's UUID names no card, so its PCI address finds the parent.
fn card(device: &DeviceInfo) -> Option<Device<'static>> {
    static NVML: OnceLock<Option<Nvml>> = OnceLock::new();
    if device.family != FAMILY {
        return None;
    }
    let nvml = NVML.get_or_init(|| Nvml::init().ok()).as_ref()?;
    let by_uuid = device.identity.get("uuid").and_then(|uuid| nvml.device_by_uuid(nvml_uuid(uuid)?).ok());
    by_uuid.or_else(|| nvml.device_by_pci_bus_id(device.identity.get("pci")?.as_str()).ok())
}

fn nvml_uuid(uuid: &str) -> Option<String> {
    let hex: String = uuid.to_lowercase().chars().filter(char::is_ascii_hexdigit).collect();
    (hex.len() == 32)
        .then(|| format!("GPU-{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]))
}

/// Adds what NVML knows of a device of any API, found by its `uuid` or `pci`.
pub fn describe(device: &mut DeviceInfo) {
    if device.family != FAMILY {
        return;
    }
    let card = card(device);
    let read = |reading: Reading| reading(card.as_ref()?).ok().filter(|value| !value.is_empty() && value != "N/A");
    for (name, reading) in STACK {
        let known = device.stack.entry(name.into()).or_default();
        *known = read(reading).or(known.take());
    }
    let identity: [(&str, Reading); 2] = [("uuid", |card| card.uuid()), ("serial", |card| card.serial())];
    for (name, reading) in identity {
        if let Some(value) = read(reading) {
            device.identity.entry(name.into()).or_insert(value);
        }
    }
}

pub struct Clocks;

impl crate::device::Monitor for Clocks {
    fn clocks(&self, device: &DeviceInfo) -> BTreeMap<String, u32> {
        let Some(card) = card(device) else { return BTreeMap::new() };
        [("sm", Clock::SM), ("memory", Clock::Memory)]
            .into_iter()
            .filter_map(|(name, clock)| Some((name.into(), card.clock_info(clock).ok()?)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_uuid_becomes_nvmls() {
        let spelt = "GPU-0123abcd-0123-abcd-0123-0123456789ab";
        for uuid in [spelt, &spelt[4..], "0123ABCD0123ABCD01230123456789AB"] {
            assert_eq!(nvml_uuid(uuid).as_deref(), Some(spelt));
        }
        assert_eq!(nvml_uuid("0123"), None);
    }

    #[test]
    fn firmware_that_cannot_be_read_is_unknown() {
        let mut device = DeviceInfo { family: FAMILY.into(), ..DeviceInfo::default() };
        describe(&mut device);
        assert_eq!(device.stack["vbios"], None);
    }
}

//! NVIDIA's management library: firmware versions, clocks and health. It changes no setting.

mod abi;
mod links;
mod trace;
mod watch;

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};
use std::sync::LazyLock;

use abi::{Nvml, check};
pub use links::pcie;
pub use trace::trace;
pub use watch::Watch;

use super::library::{Library, Opaque, call};
use crate::device::{DeviceInfo, Error, Result};

pub const FAMILY: &str = "nvidia";
const EXCLUSIVE_PROCESS: u32 = 3;
const STACK: [&str; 10] =
    ["kernel_driver", "nvml", "vbios", "inforom", "inforom_oem", "inforom_ecc", "gsp", "board", "ecc", "mig"];
const IDENTITY: [&str; 2] = ["uuid", "serial"];

/// The library, and its handle for a card. Both stay valid until the process ends.
type Card = (&'static Nvml, Opaque);

fn nvml() -> Result<&'static Nvml> {
    static NVML: LazyLock<Result<Nvml>> = LazyLock::new(|| {
        let nvml = Nvml::find(Library::open(&["libnvidia-ml.so.1"], "it comes with NVIDIA's driver")?)?;
        // SAFETY: the call takes nothing.
        unsafe { call!(nvml, nvmlInit_v2()) }.map(|()| nvml)
    });
    NVML.as_ref().map_err(Error::clone)
}

/// The card behind a device. `Unsupported` means that there is no NVML, or that it does not list the device.
fn card(device: &DeviceInfo) -> Result<Card> {
    let mut error = Error::Unsupported("NVML does not list the device".into());
    if device.family != FAMILY {
        return Err(error);
    }
    let nvml = nvml()?;
    // A MIG instance's UUID names no card, so its PCI address finds the parent.
    let searches = [
        (device.identity.get("uuid").and_then(|uuid| nvml_uuid(uuid)), &nvml.nvmlDeviceGetHandleByUUID),
        (device.identity.get("pci").cloned(), &nvml.nvmlDeviceGetHandleByPciBusId_v2),
    ];
    for (key, search) in searches {
        let (Some(Ok(key)), Ok(search)) = (key.map(CString::new), search) else { continue };
        // SAFETY: the key outlives the call, which writes one handle.
        match read(|card| check("nvmlDeviceGetHandle", unsafe { search(key.as_ptr(), card) })) {
            Ok(card) => return Ok((nvml, card)),
            Err(Error::Unsupported(_)) => {}
            Err(failure) => error = failure,
        }
    }
    Err(error)
}

/// The number of the device's GPU instance, if it is a part of a card in MIG mode.
fn mig_instance(device: &DeviceInfo) -> Option<u32> {
    let nvml = nvml().ok()?;
    let uuid = CString::new(nvml_uuid(device.identity.get("uuid")?)?.replace("GPU", "MIG")).ok()?;
    // SAFETY: the key outlives the first call, and each writes one value.
    unsafe {
        let instance = read(|to| call!(nvml, nvmlDeviceGetHandleByUUID?(uuid.as_ptr(), to))).ok()?;
        read(|to| call!(nvml, nvmlDeviceGetGpuInstanceId?(instance, to))).ok()
    }
}

/// For each card of the machine, in the order of the bus: why it is lost, if it is.
pub fn losses() -> Vec<Option<String>> {
    let Ok(nvml) = nvml() else { return Vec::new() };
    // SAFETY: the call writes one integer.
    let count = read(|to| unsafe { call!(nvml, nvmlDeviceGetCount_v2?(to)) }).unwrap_or(0);
    // SAFETY: the call writes one handle.
    let loss = |index| match read(|to| unsafe { call!(nvml, nvmlDeviceGetHandleByIndex_v2?(index, to)) }) {
        Err(Error::Poisoned(why)) => Some(why),
        _ => None,
    };
    (0..count).map(loss).collect()
}

/// Gives `query` a value to fill in.
fn read<T: Default>(query: impl FnOnce(&mut T) -> Result<()>) -> Result<T> {
    let mut value = T::default();
    query(&mut value).map(|()| value)
}

/// Gives `query` a buffer of 96 bytes, enough for any of NVML's texts.
fn text(query: impl FnOnce(*mut c_char) -> Result<()>) -> Option<String> {
    let mut bytes = [0u8; 96];
    query(bytes.as_mut_ptr().cast()).ok()?;
    let text = CStr::from_bytes_until_nul(&bytes).ok()?.to_str().ok()?;
    (!text.is_empty() && text != "N/A").then(|| text.into())
}

/// Gives `query` places for the current mode and the pending one.
fn mode(query: impl FnOnce(&mut u32, &mut u32) -> Result<()>) -> Option<String> {
    Some(if read(|current| query(current, &mut 0)).ok()? == 0 { "off" } else { "on" }.into())
}

/// What NVML says of a card, by the names in `STACK` and `IDENTITY`.
fn reading((nvml, card): Card, name: &str) -> Option<String> {
    // SAFETY: each length is the one in NVML's header, and fits the buffer, as do the 64 bytes of the GSP's version.
    unsafe {
        match name {
            "kernel_driver" => text(|to| call!(nvml, nvmlSystemGetDriverVersion?(to, 80))),
            "nvml" => text(|to| call!(nvml, nvmlSystemGetNVMLVersion?(to, 80))),
            "vbios" => text(|to| call!(nvml, nvmlDeviceGetVbiosVersion?(card, to, 32))),
            "inforom" => text(|to| call!(nvml, nvmlDeviceGetInforomImageVersion?(card, to, 16))),
            "inforom_oem" => text(|to| call!(nvml, nvmlDeviceGetInforomVersion?(card, 0, to, 16))),
            "inforom_ecc" => text(|to| call!(nvml, nvmlDeviceGetInforomVersion?(card, 1, to, 16))),
            "gsp" => text(|to| call!(nvml, nvmlDeviceGetGspFirmwareVersion?(card, to))),
            "board" => text(|to| call!(nvml, nvmlDeviceGetBoardPartNumber?(card, to, 80))),
            "ecc" => mode(|current, pending| call!(nvml, nvmlDeviceGetEccMode?(card, current, pending))),
            "mig" => mode(|current, pending| call!(nvml, nvmlDeviceGetMigMode?(card, current, pending))),
            "uuid" => text(|to| call!(nvml, nvmlDeviceGetUUID?(card, to, 96))),
            "serial" => text(|to| call!(nvml, nvmlDeviceGetSerial?(card, to, 30))),
            _ => unreachable!("NVML has no reading `{name}`"),
        }
    }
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
    let card = card(device).ok();
    let read = |name| reading(card?, name);
    for name in STACK {
        let known = device.stack.entry(name.into()).or_default();
        *known = read(name).or(known.take());
    }
    for name in IDENTITY {
        if let Some(value) = read(name) {
            device.identity.entry(name.into()).or_insert(value);
        }
    }
    if let Some(card) = card {
        device.exclusive_process |= is_exclusive_process(card);
        links::describe(card, device);
    }
}

fn is_exclusive_process((nvml, card): Card) -> bool {
    // SAFETY: the call writes one integer.
    read(|to| unsafe { call!(nvml, nvmlDeviceGetComputeMode?(card, to)) }).is_ok_and(|mode| mode == EXCLUSIVE_PROCESS)
}

pub struct Clocks;

impl crate::device::Monitor for Clocks {
    fn clocks(&self, device: &DeviceInfo) -> BTreeMap<String, u32> {
        crate::backend::relay::float_mode::as_driver(|| {
            let Ok((nvml, card)) = card(device) else { return BTreeMap::new() };
            // SAFETY: the call writes one integer. The kinds are those of `nvmlClockType_t`.
            let clock = |kind| read(|to| unsafe { call!(nvml, nvmlDeviceGetClockInfo?(card, kind, to)) }).ok();
            [("sm", 1), ("memory", 2)]
                .into_iter()
                .filter_map(|(name, kind)| Some((name.into(), clock(kind)?)))
                .collect()
        })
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

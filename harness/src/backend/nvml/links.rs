//! A card's links, and the limits that it runs under.

use std::process::{Command, Stdio};
use std::sync::LazyLock;

use super::abi::{Fabric, check};
use super::{Card, card, read};
use crate::backend::card::{Pcie, PcieState};
use crate::backend::library::call;
use crate::device::DeviceInfo;

/// Above `NVML_NVLINK_MAX_LINKS`, which grows with new cards. A link that a card lacks is refused.
const MOST_NVLINKS: u32 = 64;
/// By `nvmlNvlinkVersion_t`, from 1.
const NVLINK_VERSIONS: [&str; 7] = ["1.0", "2.0", "2.2", "3.0", "3.1", "4.0", "5.0"];
const FABRIC_READY: &str = "ready";

pub fn pcie(device: &DeviceInfo) -> Option<PcieState> {
    let (nvml, card) = card(device).ok()?;
    // SAFETY: each call writes one integer.
    unsafe {
        let now = Pcie {
            generation: read(|to| call!(nvml, nvmlDeviceGetCurrPcieLinkGeneration?(card, to))).ok()?,
            width: read(|to| call!(nvml, nvmlDeviceGetCurrPcieLinkWidth?(card, to))).ok()?,
        };
        let best = Pcie {
            generation: read(|to| call!(nvml, nvmlDeviceGetMaxPcieLinkGeneration?(card, to))).unwrap_or(u32::MAX),
            width: read(|to| call!(nvml, nvmlDeviceGetMaxPcieLinkWidth?(card, to))).unwrap_or(u32::MAX),
        };
        Some(PcieState { now, best })
    }
}

/// The numbers of the links that are up. `None` if the card answers for no link.
pub fn active_nvlinks((nvml, card): Card) -> Option<Vec<u32>> {
    // SAFETY: the call writes one integer.
    let state = |link| read(|to| unsafe { call!(nvml, nvmlDeviceGetNvLinkState?(card, link, to)) }).ok();
    let states: Vec<_> = (0..MOST_NVLINKS).filter_map(|link| Some((link, state(link)? != 0))).collect();
    (!states.is_empty()).then(|| states.iter().filter(|(_, is_up)| *is_up).map(|(link, _)| *link).collect())
}

fn nvlink_version((nvml, card): Card, link: u32) -> Option<String> {
    // SAFETY: the call writes one integer.
    let number = read(|to| unsafe { call!(nvml, nvmlDeviceGetNvLinkVersion?(card, link, to)) }).ok()?;
    let known = NVLINK_VERSIONS.get(number.checked_sub(1)? as usize);
    Some(known.map_or_else(|| format!("number {number}"), ToString::to_string))
}

/// How far the card has come in joining the fabric of NVSwitches. `None` if it is in none.
fn fabric_state((nvml, card): Card) -> Option<String> {
    let mut fabric = Fabric { version: 2 << 24 | size_of::<Fabric>() as u32, ..Fabric::default() };
    // SAFETY: the call fills in a structure of the version that it is told.
    unsafe { call!(nvml, nvmlDeviceGetGpuFabricInfoV?(card, &mut fabric)) }.ok()?;
    Some(match (fabric.state, fabric.status) {
        (1, _) => "not started".into(),
        (2, _) => "in progress".into(),
        (3, 0) => FABRIC_READY.into(),
        (3, status) => format!("failed with status {status}"),
        _ => return None,
    })
}

/// NVML has no call for this, so the program is asked. A container seldom has it.
static FABRIC_MANAGER: LazyLock<Option<String>> = LazyLock::new(|| {
    let output = Command::new("nv-fabricmanager").arg("--version").stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    Some(text.split_once("version is")?.1.split_whitespace().find(|word| *word != ":")?.into())
});

pub fn describe(card: Card, device: &mut DeviceInfo) {
    let nvlinks = active_nvlinks(card);
    let fabric = fabric_state(card);
    let mut resources = Vec::from(limits(card));
    if let Some(links) = &nvlinks {
        resources.push(("nvlinks", Some(links.len() as u64)));
        device.stack.insert("nvlink".into(), links.first().and_then(|link| nvlink_version(card, *link)));
    }
    if nvlinks.is_some() || fabric.is_some() {
        device.stack.insert("fabric_manager".into(), FABRIC_MANAGER.clone());
    }
    if let Some(state) = fabric {
        resources.push(("fabric_ready", Some((state == FABRIC_READY).into())));
        device.stack.insert("fabric".into(), Some(state));
    }
    device.resources.extend(resources.into_iter().map(|(name, amount)| (name.into(), amount)));
}

fn limits((nvml, card): Card) -> [(&'static str, Option<u64>); 4] {
    // SAFETY: each call writes what its pointer has room for. The clocks are those of `nvmlClockType_t`.
    unsafe {
        let bar1 = read(|to| call!(nvml, nvmlDeviceGetBAR1MemoryInfo?(card, to))).ok();
        let milliwatts = read(|to| call!(nvml, nvmlDeviceGetPowerManagementLimit?(card, to))).ok();
        let mhz = |clock| read(|to| call!(nvml, nvmlDeviceGetMaxClockInfo?(card, clock, to))).ok().map(u64::from);
        [
            ("bar1_bytes", bar1.map(|[total, ..]| total)),
            ("power_limit_watts", milliwatts.map(|milliwatts| u64::from(milliwatts) / 1000)),
            ("max_core_mhz", mhz(1)),
            ("max_memory_mhz", mhz(2)),
        ]
    }
}

//! Error counters and Xid events.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::abi::{Event, Field, TIMEOUT, check};
use super::{Card, links, read};
use crate::backend::library::{Opaque, call};
use crate::device::{DeviceInfo, Error, Health, Result};

/// An event reaches NVML a moment after its cause.
const EVENT_WAIT_MS: u32 = 20;
/// A dying card can send events without end.
const EVENT_PATIENCE: Duration = Duration::from_secs(2);
const XID_EVENT: u64 = 8;
/// The GPU instance of an event that concerns the whole card.
const NO_INSTANCE: u32 = u32::MAX;

/// Why the clocks are held down, from the lowest bit up.
const THROTTLE_REASONS: [&str; 9] = [
    "gpu_idle",
    "applications_clocks_setting",
    "sw_power_cap",
    "hw_slowdown",
    "sync_boost",
    "sw_thermal_slowdown",
    "hw_thermal_slowdown",
    "hw_power_brake_slowdown",
    "display_clock_setting",
];

/// Collects a device's events from the moment it starts until the process ends.
pub struct Watch {
    card: Result<Card>,
    events: Result<Option<Opaque>>,
    /// See [`super::mig_instance`].
    instance: Option<u32>,
    xids: BTreeSet<u64>,
}

impl Watch {
    /// `None` where there is no NVML, or it does not list the device. If NVML is there and fails,
    /// every reading says so in its `trouble`.
    pub fn start(device: &DeviceInfo) -> Option<Self> {
        Self::of(super::card(device)).map(|watch| Self { instance: super::mig_instance(device), ..watch })
    }

    fn of(card: Result<Card>) -> Option<Self> {
        let known = !matches!(card, Err(Error::Unsupported(_)));
        known.then(|| Self { events: card.clone().and_then(subscribe), card, instance: None, xids: BTreeSet::new() })
    }

    pub fn health(&mut self) -> Health {
        let trouble = self.events.as_ref().err().map(|error| format!("its health cannot be watched: {error}"));
        let Ok((nvml, card)) = self.card else { return Health { trouble, ..Health::default() } };
        let heard_all = self.collect_xids((nvml, card)).is_some();
        let nvlinks = links::active_nvlinks((nvml, card));
        // Newer cards count for each link, and older ones for all together.
        let link_errors = |of_link, of_all| {
            let counts = nvlinks.as_ref()?.iter().filter_map(|link| field((nvml, card), of_link, *link));
            counts.reduce(u64::saturating_add).or_else(|| field((nvml, card), of_all, 0))
        };
        let field = |id| field((nvml, card), id, 0);
        // SAFETY: each call writes one integer of the type that its pointer has.
        unsafe {
            // Kind 0 is corrected errors, and 1 uncorrectable ones.
            // Counter 0 counts since the driver was loaded, and 1 over the card's life.
            let errors = |kind, counter| read(|to| call!(nvml, nvmlDeviceGetTotalEccErrors?(card, kind, counter, to)));
            let temperature = read(|to| call!(nvml, nvmlDeviceGetTemperature?(card, 0, to)));
            let throttle = read(|to| call!(nvml, nvmlDeviceGetCurrentClocksThrottleReasons?(card, to)));
            Health {
                corrected_errors: errors(0, 0).ok(),
                uncorrectable_errors: errors(1, 0).ok(),
                lifetime_uncorrectable_errors: errors(1, 1).ok(),
                // `NVML_FI_DEV_REMAPPED_COR`, `_UNC`, `_PENDING` and `_FAILURE`.
                rows_remapped_correctable: field(142),
                rows_remapped_uncorrectable: field(143),
                remap_pending: field(144).map(|flag| flag != 0),
                remap_failed: field(145).map(|flag| flag != 0),
                pcie_replays: read(|to| call!(nvml, nvmlDeviceGetPcieReplayCounter?(card, to))).ok().map(u64::from),
                pcie_fatal_errors: None,
                nvlinks: nvlinks.as_ref().map(|links| links.len() as u64),
                // `NVML_FI_DEV_NVLINK_ERROR_DL_*`, and `NVML_FI_DEV_NVLINK_*_ERROR_COUNT_TOTAL`.
                nvlink_replays: link_errors(161, 52),
                nvlink_recoveries: link_errors(162, 59),
                nvlink_crc_errors: link_errors(163, 38),
                xids: (heard_all || !self.xids.is_empty()).then(|| self.xids.iter().copied().collect()),
                throttle: throttle.ok().map(throttle_reasons),
                celsius: temperature.clone().ok(),
                trouble: if let Err(Error::Poisoned(why)) = temperature { Some(why) } else { trouble },
            }
        }
    }

    /// `None` if the queue of events could not be read to its end.
    fn collect_xids(&mut self, (nvml, _): Card) -> Option<()> {
        let events = self.events.clone().ok()??;
        let wait = nvml.nvmlEventSetWait_v2.clone().ok()?;
        let start = Instant::now();
        while start.elapsed() < EVENT_PATIENCE {
            let mut event = Event::default();
            // SAFETY: the set is never freed, and the call writes one event.
            match unsafe { wait(events, &mut event, EVENT_WAIT_MS) } {
                0 if self.is_a_neighbours(&event) => {}
                0 => self.xids.extend((event.kind & XID_EVENT != 0).then_some(event.data)),
                status => return (status == TIMEOUT).then_some(()),
            }
        }
        None
    }

    /// Whether the event comes from another MIG instance of the card.
    fn is_a_neighbours(&self, event: &Event) -> bool {
        self.instance.is_some_and(|own| ![own, NO_INSTANCE].contains(&event.instances[0]))
    }
}

/// A set that receives the card's Xid events. `None` if the card or this user cannot have them.
fn subscribe((nvml, card): Card) -> Result<Option<Opaque>> {
    let (Ok(create), Ok(register)) = (&nvml.nvmlEventSetCreate, &nvml.nvmlDeviceRegisterEvents) else {
        return Ok(None);
    };
    // SAFETY: the first call writes one handle, and the second takes it.
    let events = read(|events| unsafe {
        check("nvmlEventSetCreate", create(events))?;
        check("nvmlDeviceRegisterEvents", register(card, XID_EVENT, *events))
    });
    if let Err(Error::Unsupported(_)) = events { Ok(None) } else { events.map(Some) }
}

fn field((nvml, card): Card, id: u32, scope: u32) -> Option<u64> {
    let mut field = Field { id, scope, ..Field::default() };
    // SAFETY: the call fills in the one field that it is given.
    unsafe { call!(nvml, nvmlDeviceGetFieldValues?(card, 1, &mut field)) }.ok()?;
    // By `nvmlValueType_t`: unsigned int and long, then unsigned and signed long long. NVML runs little-endian only.
    match (field.status, field.value_type) {
        (0, 1 | 2) => Some((field.value as u32).into()),
        (0, 3) => Some(field.value),
        (0, 4) => field.value.cast_signed().try_into().ok(),
        _ => None,
    }
}

pub(super) fn throttle_reasons(bits: u64) -> Vec<String> {
    (0..).zip(THROTTLE_REASONS).filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, name)| name.into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broken_library_is_trouble_and_an_unlisted_card_is_not() {
        let watch = |status| Watch::of(Err(check("nvmlInit_v2", status).unwrap_err()));
        assert!(watch(18).unwrap().health().trouble.unwrap().ends_with("differ in version (18)"));
        assert!(watch(6).is_none());
    }
}

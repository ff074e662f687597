//! Error counters and Xid events.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use nvml_wrapper::bitmasks::event::EventTypes;
use nvml_wrapper::enum_wrappers::device::{EccCounter, MemoryError, TemperatureSensor};
use nvml_wrapper::enums::device::SampleValue;
use nvml_wrapper::enums::event::XidError;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::structs::device::FieldId;
use nvml_wrapper::{Device, EventSet};
use nvml_wrapper_sys::bindings::field_id::{
    NVML_FI_DEV_REMAPPED_COR, NVML_FI_DEV_REMAPPED_FAILURE, NVML_FI_DEV_REMAPPED_PENDING, NVML_FI_DEV_REMAPPED_UNC,
};

use crate::device::{DeviceInfo, Health};

/// An event reaches NVML a moment after its cause.
const EVENT_WAIT_MS: u32 = 20;
/// A dying card can send events without end.
const EVENT_PATIENCE: Duration = Duration::from_secs(2);
const UNKNOWN_XID: u64 = 999;

/// Collects a device's events from the moment it starts.
pub struct Watch {
    card: Device<'static>,
    events: Option<EventSet<'static>>,
    xids: BTreeSet<u64>,
}

impl Watch {
    /// `None` for a device that NVML does not know.
    pub fn start(device: &DeviceInfo) -> Option<Self> {
        let card = super::card(device)?;
        let events = card.nvml().create_event_set().ok();
        let events = events.and_then(|set| card.register_events(EventTypes::CRITICAL_XID_ERROR, set).ok());
        Some(Self { card, events, xids: BTreeSet::new() })
    }

    pub fn health(&mut self) -> Health {
        let heard_all = self.collect_xids();
        let errors = |kind, counter| self.card.total_ecc_errors(kind, counter).ok();
        let temperature = self.card.temperature(TemperatureSensor::Gpu);
        Health {
            corrected_errors: errors(MemoryError::Corrected, EccCounter::Volatile),
            uncorrectable_errors: errors(MemoryError::Uncorrected, EccCounter::Volatile),
            lifetime_uncorrectable_errors: errors(MemoryError::Uncorrected, EccCounter::Aggregate),
            rows_remapped_correctable: self.field(NVML_FI_DEV_REMAPPED_COR),
            rows_remapped_uncorrectable: self.field(NVML_FI_DEV_REMAPPED_UNC),
            remap_pending: self.field(NVML_FI_DEV_REMAPPED_PENDING).map(|flag| flag != 0),
            remap_failed: self.field(NVML_FI_DEV_REMAPPED_FAILURE).map(|flag| flag != 0),
            pcie_replays: self.card.pcie_replay_counter().ok().map(u64::from),
            xids: (heard_all || !self.xids.is_empty()).then(|| self.xids.iter().copied().collect()),
            throttle: (self.card.current_throttle_reasons().ok())
                .map(|reasons| reasons.iter_names().map(|(name, _)| name.to_lowercase()).collect()),
            celsius: temperature.as_ref().ok().copied(),
            trouble: match temperature {
                Err(error @ (NvmlError::GpuLost | NvmlError::ResetRequired)) => Some(error.to_string()),
                _ => None,
            },
        }
    }

    /// Whether the queue of events could be read to its end.
    fn collect_xids(&mut self) -> bool {
        let Some(events) = &self.events else { return false };
        let start = Instant::now();
        while start.elapsed() < EVENT_PATIENCE {
            match events.wait(EVENT_WAIT_MS) {
                Ok(event) => self.xids.extend(event.event_data.map(|xid| match xid {
                    XidError::Value(number) => number,
                    XidError::Unknown => UNKNOWN_XID,
                })),
                Err(error) => return matches!(error, NvmlError::Timeout),
            }
        }
        false
    }

    fn field(&self, id: u32) -> Option<u64> {
        match self.card.field_values_for(&[FieldId(id)]).ok()?.pop()?.ok()?.value.ok()? {
            SampleValue::U32(value) => Some(value.into()),
            SampleValue::U64(value) => Some(value),
            SampleValue::I64(value) => value.try_into().ok(),
            SampleValue::F64(_) => None,
        }
    }
}

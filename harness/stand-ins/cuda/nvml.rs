//! libnvidia-ml. A card's handle is one more than its number, and its MIG instance's is `INSTANCE` more than that.

use std::ffi::{CStr, c_char};
use std::sync::Mutex;
use std::sync::atomic::Ordering;

use crate::memory::IS_LOADED;
use crate::node::{self, Card, Mishap, NODE};
use crate::{export, give, give_text};

const INVALID_ARGUMENT: u32 = 2;
const NOT_SUPPORTED: u32 = 3;
const NOT_FOUND: u32 = 6;
const TIMEOUT: u32 = 10;
const LOST: u32 = 15;
const INSTANCE: usize = 1 << 16;
const NVLINKS: u32 = 18;
const LINK_RECOVERIES: u32 = 162;

/// For each set of events: its card, and how much of that card's history it has told.
static SETS: Mutex<Vec<(usize, usize)>> = Mutex::new(Vec::new());

/// `nvmlFieldValue_t`
#[repr(C)]
pub struct Field {
    id: u32,
    scope: u32,
    times: [i64; 2],
    value_type: u32,
    status: u32,
    value: u64,
}

/// `nvmlEventData_t`
#[repr(C)]
pub struct Event {
    card: usize,
    kind: u64,
    data: u64,
    instances: [u32; 2],
}

/// `nvmlGpuFabricInfo_v2_t`
#[repr(C)]
pub struct Fabric {
    version: u32,
    cluster: [u8; 16],
    status: u32,
    clique: u32,
    state: u8,
    health: u32,
}

fn card(handle: usize) -> Result<&'static Card, u32> {
    let card = NODE.cards.get(handle - 1).ok_or(INVALID_ARGUMENT)?;
    if node::is_lost(handle - 1) { Err(LOST) } else { Ok(card) }
}

fn times(handle: usize, mishap: Mishap) -> u64 {
    node::history(handle - 1).into_iter().filter(|past| *past == mishap).count() as u64
}

fn find(is_it: impl Fn(usize) -> bool) -> Result<usize, u32> {
    (0..NODE.cards.len()).find(|card| is_it(*card)).map(|card| card + 1).ok_or(NOT_FOUND)
}

export! {
    fn nvmlInit_v2() {
        Ok(())
    }

    fn nvmlDeviceGetHandleByUUID(uuid: *const c_char, handle: *mut usize) {
        let uuid = CStr::from_ptr(uuid).to_string_lossy().replace('-', "");
        let is_instance = uuid.starts_with("MIG");
        let found = find(|card| uuid[3..] == hex::encode(node::uuid(card, is_instance)))?;
        give(handle, if is_instance { found + INSTANCE } else { found })
    }

    fn nvmlDeviceGetHandleByPciBusId_v2(address: *const c_char, handle: *mut usize) {
        give(handle, find(|card| CStr::from_ptr(address).to_string_lossy() == node::pci_address(card))?)
    }

    fn nvmlDeviceGetCount_v2(count: *mut u32) {
        give(count, NODE.cards.len() as u32)
    }

    fn nvmlDeviceGetHandleByIndex_v2(index: u32, handle: *mut usize) {
        card(index as usize + 1).and_then(|_| give(handle, index as usize + 1))
    }

    fn nvmlDeviceGetSerial(handle: usize, serial: *mut u8, room: u32) {
        give_text(serial, room, &format!("{}{handle:03}", card(handle)?.serial))
    }

    fn nvmlDeviceGetVbiosVersion(handle: usize, version: *mut u8, room: u32) {
        give_text(version, room, &format!("96.00.00.00.{:02}", card(handle)?.serial))
    }

    fn nvmlDeviceGetComputeMode(handle: usize, mode: *mut i32) {
        give(mode, card(handle)?.mode)
    }

    fn nvmlDeviceGetMigMode(handle: usize, current: *mut u32, pending: *mut u32) {
        give(current, card(handle)?.mig_instance.is_some().into())?;
        give(pending, *current)
    }

    fn nvmlDeviceGetGpuInstanceId(handle: usize, id: *mut u32) {
        give(id, card(handle.checked_sub(INSTANCE).ok_or(NOT_SUPPORTED)?)?.mig_instance.ok_or(NOT_SUPPORTED)?)
    }

    fn nvmlDeviceGetTemperature(handle: usize, _sensor: u32, celsius: *mut u32) {
        card(handle).and_then(|_| give(celsius, 40))
    }

    fn nvmlDeviceGetTotalEccErrors(handle: usize, kind: u32, _counter: u32, count: *mut u64) {
        give(count, u64::from(kind) * (card(handle)?.old_errors + times(handle, Mishap::EccError)))
    }

    fn nvmlDeviceGetCurrPcieLinkGeneration(handle: usize, generation: *mut u32) {
        give(generation, if IS_LOADED.load(Ordering::Relaxed) { card(handle)?.pcie_generation } else { 1 })
    }

    fn nvmlDeviceGetCurrPcieLinkWidth(handle: usize, width: *mut u32) {
        give(width, card(handle)?.pcie_width)
    }

    fn nvmlDeviceGetMaxPcieLinkGeneration(_handle: usize, generation: *mut u32) {
        give(generation, 5)
    }

    fn nvmlDeviceGetMaxPcieLinkWidth(_handle: usize, width: *mut u32) {
        give(width, 16)
    }

    // A card whose links are all down answers as one that has none.
    fn nvmlDeviceGetNvLinkState(handle: usize, link: u32, is_active: *mut u32) {
        let active = Some(card(handle)?.nvlinks).filter(|active| *active > 0).ok_or(NOT_SUPPORTED)?;
        (link < NVLINKS).then_some(()).ok_or(INVALID_ARGUMENT)?;
        give(is_active, (u64::from(link) + times(handle, Mishap::LinkGoesDown) < active.into()).into())
    }

    fn nvmlDeviceGetNvLinkVersion(_handle: usize, _link: u32, version: *mut u32) {
        give(version, 6)
    }

    fn nvmlDeviceGetGpuFabricInfoV(handle: usize, fabric: *mut Fabric) {
        assert_eq!((*fabric).version, 2 << 24 | 36);
        (*fabric).state = card(handle)?.fabric_state;
        Ok(())
    }

    fn nvmlDeviceGetBAR1MemoryInfo(_handle: usize, total_free_and_used: *mut [u64; 3]) {
        give(total_free_and_used, [32 << 30, 31 << 30, 1 << 30])
    }

    // A card always draws all that it may.
    fn nvmlDeviceGetPowerUsage(handle: usize, milliwatts: *mut u32) {
        give(milliwatts, card(handle)?.watts * 1000)
    }

    fn nvmlDeviceGetPowerManagementLimit(handle: usize, milliwatts: *mut u32) {
        give(milliwatts, card(handle)?.watts * 1000)
    }

    fn nvmlDeviceGetMaxClockInfo(_handle: usize, clock: u32, mhz: *mut u32) {
        give(mhz, if clock == 2 { 2619 } else { 1980 })
    }

    // Only the error counters of the links, all of whose recoveries are on the first.
    fn nvmlDeviceGetFieldValues(handle: usize, count: i32, fields: *mut Field) {
        for field in std::slice::from_raw_parts_mut(fields, count as usize) {
            let is_known = (161..=163).contains(&field.id) && field.scope < card(handle)?.nvlinks;
            field.status = if is_known { 0 } else { NOT_SUPPORTED };
            field.value_type = 3;
            field.value = u64::from((field.id, field.scope) == (LINK_RECOVERIES, 0)) * times(handle, Mishap::LinkRecovery);
        }
        Ok(())
    }

    fn nvmlEventSetCreate(set: *mut usize) {
        let mut sets = SETS.lock().unwrap();
        sets.push((0, 0));
        give(set, sets.len())
    }

    fn nvmlDeviceRegisterEvents(handle: usize, _kinds: u64, set: usize) {
        card(handle).map(|_| SETS.lock().unwrap()[set - 1] = (handle - 1, node::history(handle - 1).len()))
    }

    fn nvmlEventSetWait_v2(set: usize, event: *mut Event, _milliseconds: u32) {
        let (card, told) = &mut SETS.lock().unwrap()[set - 1];
        for mishap in node::history(*card).into_iter().skip(*told) {
            *told += 1;
            if let Mishap::Xid { number, instance } = mishap {
                let instances = [instance.unwrap_or(u32::MAX), u32::MAX];
                return give(event, Event { card: *card + 1, kind: 8, data: number, instances });
            }
        }
        Err(TIMEOUT)
    }
}

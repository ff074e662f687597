//! The functions and structures of libnvidia-ml, and the errors that its statuses stand for.

use std::ffi::{c_char, c_int, c_uint};

use crate::backend::library::{Opaque, functions};
use crate::device::{Error, Result};

type Status = c_uint;

pub const TIMEOUT: Status = 10;

/// `nvmlFieldValue_t`
#[repr(C)]
#[derive(Default)]
pub struct Field {
    pub id: c_uint,
    pub scope: c_uint,
    pub timestamp_and_latency: [i64; 2],
    pub value_type: c_uint,
    pub status: Status,
    /// A union of numbers, of which `value_type` names one.
    pub value: u64,
}

/// `nvmlEventData_t`
#[repr(C)]
#[derive(Default)]
pub struct Event {
    pub card: Opaque,
    pub kind: u64,
    pub data: u64,
    pub instances: [c_uint; 2],
}

/// `nvmlGpuFabricInfo_v2_t`
#[repr(C)]
#[derive(Default)]
pub struct Fabric {
    /// The structure's size, and its number in the top byte.
    pub version: c_uint,
    pub cluster: [u8; 16],
    pub status: Status,
    pub clique: c_uint,
    pub state: u8,
    pub health: c_uint,
}

functions! {
    /// Drivers add and retire functions, and one that is missing only leaves its reading unknown.
    struct Nvml {
        nvmlInit_v2: fn() -> Status;
    } optional {
        nvmlSystemGetDriverVersion | nvmlSystemGetNVMLVersion: fn(*mut c_char, c_uint) -> Status;
        nvmlDeviceGetHandleByUUID | nvmlDeviceGetHandleByPciBusId_v2: fn(*const c_char, *mut Opaque) -> Status;
        nvmlDeviceGetCount_v2: fn(*mut c_uint) -> Status;
        nvmlDeviceGetHandleByIndex_v2: fn(c_uint, *mut Opaque) -> Status;
        nvmlDeviceGetComputeMode | nvmlDeviceGetGpuInstanceId: fn(Opaque, *mut c_uint) -> Status;
        nvmlDeviceGetCurrPcieLinkGeneration | nvmlDeviceGetCurrPcieLinkWidth: fn(Opaque, *mut c_uint) -> Status;
        nvmlDeviceGetMaxPcieLinkGeneration | nvmlDeviceGetMaxPcieLinkWidth: fn(Opaque, *mut c_uint) -> Status;
        nvmlDeviceGetNvLinkState | nvmlDeviceGetNvLinkVersion: fn(Opaque, c_uint, *mut c_uint) -> Status;
        nvmlDeviceGetGpuFabricInfoV: fn(Opaque, *mut Fabric) -> Status;
        nvmlDeviceGetBAR1MemoryInfo: fn(Opaque, *mut [u64; 3]) -> Status;
        nvmlDeviceGetPowerManagementLimit: fn(Opaque, *mut c_uint) -> Status;
        nvmlDeviceGetMaxClockInfo: fn(Opaque, c_uint, *mut c_uint) -> Status;
        nvmlDeviceGetUUID | nvmlDeviceGetSerial: fn(Opaque, *mut c_char, c_uint) -> Status;
        nvmlDeviceGetBoardPartNumber: fn(Opaque, *mut c_char, c_uint) -> Status;
        nvmlDeviceGetVbiosVersion | nvmlDeviceGetInforomImageVersion: fn(Opaque, *mut c_char, c_uint) -> Status;
        nvmlDeviceGetInforomVersion: fn(Opaque, c_uint, *mut c_char, c_uint) -> Status;
        nvmlDeviceGetGspFirmwareVersion: fn(Opaque, *mut c_char) -> Status;
        nvmlDeviceGetEccMode | nvmlDeviceGetMigMode: fn(Opaque, *mut c_uint, *mut c_uint) -> Status;
        nvmlDeviceGetClockInfo | nvmlDeviceGetTemperature: fn(Opaque, c_uint, *mut c_uint) -> Status;
        nvmlDeviceGetTotalEccErrors: fn(Opaque, c_uint, c_uint, *mut u64) -> Status;
        nvmlDeviceGetPowerUsage: fn(Opaque, *mut c_uint) -> Status;
        nvmlDeviceGetPcieReplayCounter: fn(Opaque, *mut c_uint) -> Status;
        nvmlDeviceGetCurrentClocksThrottleReasons: fn(Opaque, *mut u64) -> Status;
        nvmlDeviceGetFieldValues: fn(Opaque, c_int, *mut Field) -> Status;
        nvmlEventSetCreate: fn(*mut Opaque) -> Status;
        nvmlDeviceRegisterEvents: fn(Opaque, u64, Opaque) -> Status;
        nvmlEventSetWait_v2: fn(Opaque, *mut Event, c_uint) -> Status;
    };
}

/// `Unsupported` means that NVML works and has no answer, and `Poisoned` that the card is unusable.
pub fn check(call: &str, status: Status) -> Result<()> {
    let failed = |meaning: &str| format!("{call} failed: {meaning} ({status})");
    Err(match status {
        0 => return Ok(()),
        3 | 4 | 6 | 13 => Error::Unsupported(failed("not supported, permitted or found")),
        9 => Error::Refused(failed("the driver is not loaded")),
        15 => Error::Poisoned("device fell off the bus or has otherwise become inaccessible".into()),
        16 => Error::Poisoned("device requires a reset before it can be used again".into()),
        18 => Error::Refused(failed("the library and the driver differ in version")),
        _ => Error::Refused(failed("see nvmlReturn_t")),
    })
}

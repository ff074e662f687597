//! What a CUDA device says of itself.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_char};
use std::fs;

use cudarc::driver::sys::CUcomputemode::CU_COMPUTEMODE_EXCLUSIVE_PROCESS;
use cudarc::driver::sys::CUdevice;
use cudarc::driver::sys::CUdevice_attribute::*;

use super::context::{Context, cuda_version, is_in_mode};
use super::driver::{cu, driver, library};
use super::nvrtc::Nvrtc;
use crate::backend::describe::{record_library, uuid_text};
use crate::device::{DeviceInfo, Limits, Nature, Result};

const ARCHITECTURES: [usize; 24] =
    [30, 35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121];

/// Each capability with the first architecture that has it.
const CAPABILITIES: [(&str, usize); 14] = [
    ("kernels", 0),
    ("fp64", 0),
    ("int64", 0),
    ("fp32_denormals", 0),
    ("fp32_fma", 0),
    ("fp32_exact_divide_sqrt", 0),
    ("subgroups", 0),
    ("dp4a", 61),
    ("fp16", 53),
    ("fp16_denormals", 53),
    ("bf16", 80),
    ("tf32", 80),
    ("fp8", 89),
    ("fp8_mma", 89),
];

/// Each capability with the first NVRTC that has it, where that came later than its architecture.
const FIRST_NVRTC: [(&str, (i32, i32)); 2] = [("dp4a", (12, 3)), ("fp8_mma", (12, 4))];

/// What cuMemAlloc promises, and so what kernels may assume of a buffer.
const ALIGNMENT: usize = 256;

pub fn uuid_bytes(device: CUdevice) -> Result<[u8; 16]> {
    let mut uuid = [0; 16];
    // SAFETY: either call writes one UUID. The first came with CUDA 11.4, and tells MIG instances apart.
    unsafe {
        match driver()?.cuDeviceGetUuid_v2 {
            Ok(_) => cu!(cuDeviceGetUuid_v2(&mut uuid, device)),
            Err(_) => cu!(cuDeviceGetUuid(&mut uuid, device)),
        }
    }?;
    Ok(uuid)
}

fn uuid(device: CUdevice) -> Result<String> {
    Ok(format!("GPU-{}", uuid_text(uuid_bytes(device)?)))
}

/// Gives `query` a buffer and its length, and reads the text that it writes there.
fn text(query: impl FnOnce(*mut c_char, i32) -> Result<()>) -> Result<String> {
    let mut bytes = [0u8; 256];
    query(bytes.as_mut_ptr().cast(), bytes.len() as i32 - 1)?;
    Ok(CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy().into())
}

fn name(device: CUdevice) -> Result<String> {
    // SAFETY: the call writes at most the length given.
    text(|buffer, length| unsafe { cu!(cuDeviceGetName(buffer, length, device)) })
}

pub fn signature(device: CUdevice) -> Result<String> {
    Ok(format!("{}, {}", name(device)?, uuid(device)?))
}

/// The API has no call for this. The library's real name holds it, and so does the kernel module.
fn driver_version() -> Option<String> {
    let is_version = |word: &&str| word.contains('.') && word.split('.').all(|part| part.parse::<u32>().is_ok());
    let files = crate::system::mapped_files("self");
    let module = fs::read_to_string("/proc/driver/nvidia/version").unwrap_or_default();
    let names = files.iter().filter_map(|file| Some(file.rsplit_once("/libcuda.so.")?.1));
    names.filter(|name| !name.starts_with("1.")).chain(module.split_whitespace()).find(is_version).map(String::from)
}

/// What takes no context.
pub fn identify(device: CUdevice) -> Result<DeviceInfo> {
    let (major, minor) = cuda_version()?;
    // SAFETY: the call writes at most the length given.
    let pci = text(|buffer, length| unsafe { cu!(cuDeviceGetPCIBusId(buffer, length, device)) })?.to_lowercase();
    Ok(DeviceInfo {
        api: "cuda".into(),
        family: "nvidia".into(),
        name: name(device)?,
        driver: driver_version().unwrap_or_else(|| format!("CUDA {major}.{minor}")),
        nature: if library()?.is_stand_in() { Nature::StandIn } else { Nature::Hardware },
        identity: [("uuid".into(), uuid(device)?), ("pci".into(), pci)].into(),
        stack: [("cuda".into(), Some(format!("{major}.{minor}")))].into(),
        exclusive_process: is_in_mode(device, CU_COMPUTEMODE_EXCLUSIVE_PROCESS),
        ..DeviceInfo::default()
    })
}

pub fn describe(context: &Context) -> Result<DeviceInfo> {
    let architecture = context.architecture()?;
    let mut info = DeviceInfo {
        capabilities: capabilities(architecture),
        limits: limits(context)?,
        shares_host_memory: context.attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED).is_ok_and(|answer| answer != 0),
        ..identify(context.device)?
    };
    // No later architecture has these instructions.
    info.capabilities.extend((architecture == 90).then(|| "wgmma".into()));
    record_library(&mut info, "nvrtc", context.nvrtc().map(|nvrtc| Some(nvrtc.version())));
    if let Ok(nvrtc) = context.nvrtc() {
        withdraw_what_is_beyond(nvrtc, architecture, &mut info);
    }
    Ok(info)
}

fn capabilities(architecture: usize) -> BTreeSet<String> {
    let older = ARCHITECTURES.into_iter().filter(|older| *older < architecture);
    let claimed = CAPABILITIES.iter().filter(|(_, since)| *since <= architecture).map(|(name, _)| name.to_string());
    older.chain([architecture]).map(|number| format!("sm_{number}")).chain(claimed).collect()
}

/// What the card has and an older compiler cannot use is missing. It is no fault of either.
fn withdraw_what_is_beyond(nvrtc: &Nvrtc, architecture: usize, info: &mut DeviceInfo) {
    let unknown_architectures = &capabilities(architecture) - &capabilities(nvrtc.architecture);
    let too_new = FIRST_NVRTC.iter().filter(|(_, first)| nvrtc.release < *first).map(|(name, _)| name.to_string());
    for name in unknown_architectures.into_iter().chain(too_new) {
        if info.capabilities.remove(&name) {
            info.missing.insert(name, format!("NVRTC {} cannot compile for it; install a newer one", nvrtc.version()));
        }
    }
}

fn limits(context: &Context) -> Result<Limits> {
    let mut memory = 0;
    // SAFETY: the call writes one size.
    unsafe { cu!(cuDeviceTotalMem_v2(&mut memory, context.device)) }?;
    Ok(Limits {
        memory_bytes: memory as u64,
        allocation_bytes: memory as u64,
        local_bytes: context.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?,
        group_size: context.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        group_extent: [
            context.attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
            context.attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
            context.attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
        ],
        compute_units: context.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        view_alignment: ALIGNMENT,
    })
}

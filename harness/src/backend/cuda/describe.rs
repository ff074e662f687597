//! What a CUDA device says of itself.

use std::ffi::{CStr, c_char};
use std::fs;

use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::sys::{self, CUdevice, CUresult};

use super::context::{Context, check};
use crate::device::{DeviceInfo, Error, Limits, Nature, Result};

const ARCHITECTURES: [usize; 24] =
    [30, 35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121];

/// Each capability with the first architecture that has it.
const CAPABILITIES: [(&str, usize); 11] = [
    ("kernels", 0),
    ("fp64", 0),
    ("int64", 0),
    ("fp32_denormals", 0),
    ("fp32_fma", 0),
    ("fp32_exact_divide_sqrt", 0),
    ("subgroups", 0),
    ("fp16", 53),
    ("fp16_denormals", 53),
    ("bf16", 80),
    ("tf32", 80),
];

/// What cuMemAlloc promises, and so what kernels may assume of a buffer.
const ALIGNMENT: usize = 256;

pub fn uuid_text(bytes: [u8; 16]) -> String {
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&bytes[group])).join("-")
}

pub fn uuid_bytes(device: CUdevice) -> Result<[u8; 16]> {
    let mut uuid = sys::CUuuid { bytes: [0; 16] };
    // SAFETY: the call writes one UUID.
    check("cuDeviceGetUuid", unsafe { sys::cuDeviceGetUuid_v2(&mut uuid, device) })?;
    Ok(bytemuck::cast(uuid.bytes))
}

fn uuid(device: CUdevice) -> Result<String> {
    Ok(format!("GPU-{}", uuid_text(uuid_bytes(device)?)))
}

fn text(name: &str, query: unsafe fn(*mut c_char, i32, CUdevice) -> CUresult, device: CUdevice) -> Result<String> {
    let mut bytes = [0u8; 256];
    // SAFETY: both queries write at most the length given.
    check(name, unsafe { query(bytes.as_mut_ptr().cast(), bytes.len() as i32 - 1, device) })?;
    Ok(CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy().into())
}

pub fn signature(device: CUdevice) -> Result<String> {
    Ok(format!("{}, {}", text("cuDeviceGetName", sys::cuDeviceGetName, device)?, uuid(device)?))
}

/// The API has no call for this. The library's real name holds it, and so does the kernel module.
fn driver_version() -> Option<String> {
    let is_version = |word: &&str| word.contains('.') && word.split('.').all(|part| part.parse::<u32>().is_ok());
    let maps = fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let module = fs::read_to_string("/proc/driver/nvidia/version").unwrap_or_default();
    let names = maps.lines().filter_map(|line| Some(line.rsplit_once("/libcuda.so.")?.1));
    names.filter(|name| !name.starts_with("1.")).chain(module.split_whitespace()).find(is_version).map(String::from)
}

pub fn describe(context: &Context) -> Result<DeviceInfo> {
    let device = context.device;
    let architecture = context.architecture()?;
    let (major, minor) = context.cuda_version()?;
    let pci = text("cuDeviceGetPCIBusId", sys::cuDeviceGetPCIBusId, device)?.to_lowercase();
    let older = ARCHITECTURES.into_iter().filter(|older| *older < architecture);
    let claimed = CAPABILITIES.iter().filter(|(_, since)| *since <= architecture).map(|(name, _)| name.to_string());
    let mut info = DeviceInfo {
        api: "cuda".into(),
        family: "nvidia".into(),
        name: text("cuDeviceGetName", sys::cuDeviceGetName, device)?,
        driver: driver_version().unwrap_or_else(|| format!("CUDA {major}.{minor}")),
        nature: Nature::Hardware,
        identity: [("uuid".into(), uuid(device)?), ("pci".into(), pci)].into(),
        stack: [("cuda".into(), Some(format!("{major}.{minor}")))].into(),
        capabilities: older.chain([architecture]).map(|number| format!("sm_{number}")).chain(claimed).collect(),
        limits: limits(context)?,
        ..DeviceInfo::default()
    };
    record_library(&mut info, "nvrtc", context.nvrtc().map(|nvrtc| nvrtc.version.clone()));
    Ok(info)
}

/// A library that is installed and broken is still claimed, so that its tests fail instead of being skipped.
pub fn record_library(device: &mut DeviceInfo, name: &str, version: Result<String>) {
    if let Err(Error::Unsupported(why)) = version {
        device.missing.insert(name.into(), why);
    } else {
        device.capabilities.insert(name.into());
        device.stack.insert(name.into(), version.ok());
    }
}

fn limits(context: &Context) -> Result<Limits> {
    let mut memory = 0;
    // SAFETY: the call writes one size.
    check("cuDeviceTotalMem", unsafe { sys::cuDeviceTotalMem_v2(&mut memory, context.device) })?;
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

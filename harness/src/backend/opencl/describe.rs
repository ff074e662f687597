//! What an OpenCL device says of itself.

use std::collections::{BTreeMap, BTreeSet};

use opencl3::device::{CL_DEVICE_TYPE_CPU, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, CL_FP_DENORM, CL_FP_FMA, Device};

use super::context::Checked;
use super::discover::Found;
use crate::backend::describe::uuid_text;
use crate::device::{DeviceInfo, Limits, Nature, Result};

const QUERY: &str = "clGetDeviceInfo";
const PLATFORM_QUERY: &str = "clGetPlatformInfo";

pub fn signature(found: &Found) -> Result<String> {
    let Found { platform, device, ordinal, .. } = found;
    let identity = identity(found)?;
    let which = identity.get("uuid").or(identity.get("pci")).cloned().unwrap_or_else(|| format!("device {ordinal}"));
    let name = device.name().checked(QUERY)?;
    let driver = device.driver_version().checked(QUERY)?;
    let version = platform.version().checked(PLATFORM_QUERY)?;
    let platform = platform.name().checked(PLATFORM_QUERY)?;
    Ok(format!("{name}, {which} of {platform}, driver {driver}, {version}"))
}

pub fn describe(found: &Found) -> Result<DeviceInfo> {
    let Found { platform, device, family, .. } = found;
    let stack =
        [("platform", platform.version()), ("opencl", device.version()), ("opencl_c", device.opencl_c_version())];
    let capabilities = capabilities(device)?;
    let no_compiler = ("kernels".into(), "the driver has no compiler; install one that has".into());
    Ok(DeviceInfo {
        api: "opencl".into(),
        family: family.clone(),
        name: device.name().checked(QUERY)?.trim().into(),
        driver: device.driver_version().checked(QUERY)?.trim().into(),
        nature: nature(found)?,
        identity: identity(found)?,
        stack: stack.map(|(name, version)| (name.into(), version.ok().map(|text| text.trim().into()))).into(),
        missing: (!capabilities.contains("kernels")).then_some(no_compiler).into_iter().collect(),
        capabilities,
        limits: limits(device).checked(QUERY)?,
        // OpenCL 2.0 deprecated the query, and drivers still answer it.
        shares_host_memory: device.host_unified_memory().unwrap_or(false),
        ..DeviceInfo::default()
    })
}

fn nature(Found { device, family, .. }: &Found) -> Result<Nature> {
    let name = device.name().checked(QUERY)?.to_lowercase();
    let named = |marks: [&str; 2]| marks.iter().any(|mark| name.contains(mark));
    Ok(if family == "oclgrind" || named(["simulator", "emulation"]) {
        Nature::Simulator
    } else if device.dev_type().checked(QUERY)? & CL_DEVICE_TYPE_CPU != 0 || named(["llvmpipe", "softpipe"]) {
        Nature::Cpu
    } else {
        Nature::Hardware
    })
}

fn identity(found: &Found) -> Result<BTreeMap<String, String>> {
    let device = found.device;
    let mut identity = BTreeMap::new();
    // A processor's UUID is made from its model, and so names no one device.
    if nature(found)? != Nature::Hardware {
        return Ok(identity);
    }
    let extensions = device.extensions().checked(QUERY)?;
    if extensions.contains("cl_khr_device_uuid")
        && let Some(uuid) = device.uuid_khr().ok().filter(|uuid| *uuid != [0; 16])
    {
        let prefix = if found.family == "nvidia" { "GPU-" } else { "" };
        identity.insert("uuid".into(), format!("{prefix}{}", uuid_text(uuid)));
    }
    if extensions.contains("cl_khr_pci_bus_info")
        && let Ok(at) = device.pcibusinfokhr_intel()
    {
        let address = format!("{:04x}:{:02x}:{:02x}.{:x}", at.pci_domain, at.pci_bus, at.pci_device, at.pci_function);
        identity.insert("pci".into(), address);
    }
    Ok(identity)
}

/// The first word that reads as `major.minor`.
pub fn version_in(text: &str) -> (u32, u32) {
    let numbers =
        |word: &str| word.split_once('.').and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()));
    text.split_whitespace().find_map(numbers).unwrap_or((1, 0))
}

fn capabilities(device: &Device) -> Result<BTreeSet<String>> {
    let mut names: BTreeSet<String> =
        device.extensions().checked(QUERY)?.split_whitespace().map(String::from).collect();
    let version = version_in(&device.version().checked(QUERY)?);
    let language = version_in(&device.opencl_c_version().unwrap_or_default());
    let mut languages: Vec<_> = [(1, 1), (1, 2), (2, 0)].into_iter().filter(|older| *older <= language).collect();
    if version >= (3, 0) {
        // A packed version has 10 bits of major, 10 of minor and 12 of patch.
        let all = device.opencl_c_all_versions().checked(QUERY)?;
        languages.extend(all.iter().map(|language| (language.version >> 22, language.version >> 12 & 0x3ff)));
        for feature in device.opencl_c_features().checked(QUERY)? {
            let name = feature.name.split(|byte| *byte == 0).next().unwrap_or_default();
            names.insert(String::from_utf8_lossy(name).into());
        }
    }
    names.extend(languages.iter().map(|(major, minor)| format!("CL{major}.{minor}")));
    if version >= (2, 1) {
        // Each version of SPIR-V includes those before it, and some drivers list only their newest.
        let listed = device.il_version().unwrap_or_default();
        for (major, newest) in listed.split_whitespace().filter_map(|name| name.strip_prefix("SPIR-V_")).map(version_in)
        {
            names.extend((0..=newest.min(255)).map(|minor| format!("SPIR-V_{major}.{minor}")));
        }
    }

    let single = device.single_fp_config().checked(QUERY)?;
    let has = |name: &str| names.contains(name);
    let full_profile = device.profile().checked(QUERY)? == "FULL_PROFILE";
    let non_uniform = version.0 == 2 || version.0 > 2 && device.non_uniform_work_group_support().checked(QUERY)?;
    let claims = [
        ("kernels", device.compiler_available().checked(QUERY)?),
        ("images", device.image_support().checked(QUERY)?),
        ("fp16", has("cl_khr_fp16")),
        ("fp64", has("cl_khr_fp64") || has("__opencl_c_fp64")),
        ("int64", full_profile || has("cles_khr_int64") || has("__opencl_c_int64")),
        ("fp16_denormals", has("cl_khr_fp16") && device.half_fp_config().is_ok_and(|half| half & CL_FP_DENORM != 0)),
        ("fp32_denormals", single & CL_FP_DENORM != 0),
        ("fp32_fma", single & CL_FP_FMA != 0),
        ("fp32_exact_divide_sqrt", single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0),
        ("subgroups", has("cl_khr_subgroups") || has("__opencl_c_subgroups")),
        ("non_uniform_groups", non_uniform),
    ];
    names.extend(claims.into_iter().filter(|(_, claimed)| *claimed).map(|(name, _)| name.into()));
    Ok(names)
}

fn limits(device: &Device) -> opencl3::Result<Limits> {
    let extent = device.max_work_item_sizes()?;
    Ok(Limits {
        memory_bytes: device.global_mem_size()?,
        allocation_bytes: device.max_mem_alloc_size()?,
        local_bytes: device.local_mem_size()? as usize,
        group_size: device.max_work_group_size()?,
        group_extent: std::array::from_fn(|axis| extent.get(axis).copied().unwrap_or(1)),
        compute_units: device.max_compute_units()? as usize,
        view_alignment: view_alignment(device)?,
    })
}

pub fn view_alignment(device: &Device) -> opencl3::Result<usize> {
    Ok((device.mem_base_addr_align()? as usize / 8).max(1))
}

//! What a Vulkan device says of itself.

use std::collections::BTreeMap;
use std::ffi::CStr;

use ash::vk;

use super::glsl;
use super::physical::{Physical, Properties};
use crate::backend::describe::{record_library, uuid_text};
use crate::device::{DeviceInfo, Limits, Nature};

/// The capabilities that other APIs have too, and what stands for each here.
const COMMON: [(&str, &str); 7] = [
    ("kernels", "SPV_Shader"),
    // Any queue is, until a barrier is recorded.
    ("out_of_order", "SPV_Shader"),
    ("int64", "SPV_Int64"),
    ("fp16", "SPV_Float16"),
    ("fp16_denormals", "SPV_DenormPreserve_16"),
    ("fp32_denormals", "SPV_DenormPreserve_32"),
    ("subgroups", "SPV_GroupNonUniform"),
];

const NO_FP64: &str = "Vulkan binds doubles only to the precision of floats; if that will do, require SPV_Float64";

fn text<E>(read: Result<&CStr, E>) -> String {
    read.unwrap_or_default().to_string_lossy().trim().into()
}

fn version_text(packed: u32) -> String {
    format!("{}.{}.{}", packed >> 22, vk::api_version_minor(packed), vk::api_version_patch(packed))
}

pub fn signature(physical: &Physical) -> String {
    let Properties { v1_0, v1_1, v1_2, .. } = &physical.properties;
    let name = text(v1_0.device_name_as_c_str());
    let driver = [v1_2.driver_name_as_c_str(), v1_2.driver_info_as_c_str()].map(text).join(" ");
    format!("{name}, {}, driver {driver} {:#x}", uuid_text(v1_1.device_uuid), v1_0.driver_version)
}

pub fn describe(physical: &Physical) -> DeviceInfo {
    let Properties { v1_0, v1_2, .. } = &physical.properties;
    let about_driver = text(v1_2.driver_info_as_c_str());
    let family = family(&text(v1_2.driver_name_as_c_str()));
    let is_processor = v1_0.device_type == vk::PhysicalDeviceType::CPU;
    let common = COMMON.into_iter().filter(|(_, own)| physical.claims.contains(*own)).map(|(name, _)| name.into());
    let versions = (0..=vk::api_version_minor(v1_0.api_version)).map(|minor| format!("VK1.{minor}"));
    let mut device = DeviceInfo {
        api: "vulkan".into(),
        name: text(v1_0.device_name_as_c_str()),
        driver: release(&about_driver).map_or_else(|| version_text(v1_0.driver_version), String::from),
        nature: if is_processor { Nature::Cpu } else { Nature::Hardware },
        // lavapipe spells its own version in its UUID.
        identity: if is_processor { BTreeMap::new() } else { identity(&physical.properties, &family) },
        family,
        stack: [("vulkan".into(), Some(version_text(v1_0.api_version)))].into(),
        capabilities: physical.claims.iter().cloned().chain(common).chain(versions).collect(),
        missing: [("fp64".into(), NO_FP64.into())].into(),
        limits: limits(physical),
        shares_host_memory: v1_0.device_type == vk::PhysicalDeviceType::INTEGRATED_GPU,
        ..DeviceInfo::default()
    };
    device.stack.extend((!about_driver.is_empty()).then(|| ("platform".into(), Some(about_driver))));
    record_library(&mut device, "glsl", glsl::version());
    device
}

fn family(driver_name: &str) -> String {
    match driver_name.to_lowercase().split(|letter: char| !letter.is_ascii_alphanumeric()).next() {
        Some("llvmpipe") => "lavapipe".into(),
        None | Some("") => "unknown".into(),
        Some(word) => word.into(),
    }
}

/// Vendors pack `driverVersion` each in their own way, and older lavapipes leave it at 0.0.1.
fn release(about_driver: &str) -> Option<&str> {
    about_driver
        .split_whitespace()
        .find(|word| word.contains('.') && word.starts_with(|first: char| first.is_ascii_digit()))
}

/// Spelt as on CUDA and OpenCL, so that a card is one piece of hardware under all three.
fn identity(properties: &Properties, family: &str) -> BTreeMap<String, String> {
    let prefix = if family == "nvidia" { "GPU-" } else { "" };
    let uuid = Some(properties.v1_1.device_uuid).filter(|uuid| *uuid != [0; 16]);
    let uuid = uuid.map(|uuid| ("uuid".into(), format!("{prefix}{}", uuid_text(uuid))));
    let pci = properties.pci.map(|at| {
        ("pci".into(), format!("{:04x}:{:02x}:{:02x}.{:x}", at.pci_domain, at.pci_bus, at.pci_device, at.pci_function))
    });
    uuid.into_iter().chain(pci).collect()
}

fn limits(physical: &Physical) -> Limits {
    let limits = physical.limits();
    let own_memory = physical.memory_types(vk::MemoryPropertyFlags::DEVICE_LOCAL).next();
    Limits {
        memory_bytes: own_memory.map_or(0, |(_, it)| physical.memory.memory_heaps[it.heap_index as usize].size),
        // Operations cut their work to fit this, and a shader must be able to see all of a buffer.
        allocation_bytes: physical
            .properties
            .v1_1
            .max_memory_allocation_size
            .min(limits.max_storage_buffer_range.into()),
        local_bytes: limits.max_compute_shared_memory_size as usize,
        group_size: limits.max_compute_work_group_invocations as usize,
        group_extent: limits.max_compute_work_group_size.map(|size| size as usize),
        compute_units: 0,
        view_alignment: super::buffer::ALIGNMENT,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_driver_is_known_by_its_name_and_its_own_words() {
        assert_eq!(
            ["llvmpipe", "NVIDIA", "SwiftShader driver", ""].map(family),
            ["lavapipe", "nvidia", "swiftshader", "unknown"]
        );
        assert_eq!(
            ["Mesa 22.3.6 (LLVM 15.0.6)", "580.178.04", ""].map(release),
            [Some("22.3.6"), Some("580.178.04"), None]
        );
    }

    #[test]
    fn an_nvidia_card_has_the_identity_that_cuda_gives_it() {
        let mut properties = Properties::default();
        properties.v1_1.device_uuid = [0xab; 16];
        properties.pci = Some(vk::PhysicalDevicePCIBusInfoPropertiesEXT::default().pci_bus(0x3b));
        let identity = identity(&properties, "nvidia");
        assert_eq!(identity["uuid"], "GPU-abababab-abab-abab-abab-abababababab");
        assert_eq!(identity["pci"], "0000:3b:00.0");
    }
}

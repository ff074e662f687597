//! All that is asked of a physical device, asked once.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::ptr;

use ash::vk;

use super::status::Checked;
use super::{claims, matrices};
use crate::device::Result;

pub struct Physical {
    pub instance: &'static ash::Instance,
    pub handle: vk::PhysicalDevice,
    pub properties: Properties,
    /// Those that the device has and that shaders may use.
    pub features: Features,
    /// What a module may ask for. See [`crate::language::shader::Interface::needs`].
    pub claims: BTreeSet<String>,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub queue_family: u32,
    /// 0 if the queue has no clock.
    pub timestamp_bits: u32,
    /// Of the families that compute, the one with the most queues, and their number.
    pub widest_family: (u32, u32),
    tells_heap_usage: bool,
}

/// Each is named after the version of Vulkan that brought it, and is in no chain.
#[derive(Default)]
pub struct Properties {
    pub v1_0: vk::PhysicalDeviceProperties,
    pub v1_1: vk::PhysicalDeviceVulkan11Properties<'static>,
    pub v1_2: vk::PhysicalDeviceVulkan12Properties<'static>,
    pub pci: Option<vk::PhysicalDevicePCIBusInfoPropertiesEXT<'static>>,
}

#[derive(Clone, Copy, Default)]
pub struct Features {
    pub v1_0: vk::PhysicalDeviceFeatures,
    pub v1_1: vk::PhysicalDeviceVulkan11Features<'static>,
    pub v1_2: vk::PhysicalDeviceVulkan12Features<'static>,
    pub v1_3: vk::PhysicalDeviceVulkan13Features<'static>,
    pub matrices: vk::PhysicalDeviceCooperativeMatrixFeaturesKHR<'static>,
}

impl Features {
    pub fn has_matrices(&self) -> bool {
        self.matrices.cooperative_matrix == vk::TRUE
    }

    /// The chain for a device of this version, with or without the extension for cooperative matrices.
    pub fn chain(&mut self, version: u32, with_matrices: bool) -> vk::PhysicalDeviceFeatures2<'_> {
        let mut chain = vk::PhysicalDeviceFeatures2::default()
            .features(self.v1_0)
            .push_next(&mut self.v1_1)
            .push_next(&mut self.v1_2);
        if with_matrices {
            chain = chain.push_next(&mut self.matrices);
        }
        if version >= vk::API_VERSION_1_3 { chain.push_next(&mut self.v1_3) } else { chain }
    }
}

impl Physical {
    /// `None` for a device that is too old, or cannot compute.
    pub fn read(
        entry: &ash::Entry,
        instance: &'static ash::Instance,
        handle: vk::PhysicalDevice,
    ) -> Result<Option<Self>> {
        // SAFETY: here and below, the instance has listed the handle.
        let version = unsafe { instance.get_physical_device_properties(handle) }.api_version;
        // SAFETY: as above.
        let families = unsafe { instance.get_physical_device_queue_family_properties(handle) };
        let computing = || (0..).zip(&families).filter(|(_, it)| it.queue_flags.contains(vk::QueueFlags::COMPUTE));
        let Some((queue_family, family)) = computing().next().filter(|_| version >= vk::API_VERSION_1_2) else {
            return Ok(None);
        };
        let widths = computing().map(|(number, family)| (number, family.queue_count));
        let widest_family = widths.max_by_key(|(_, queues)| *queues).expect("one family computes");

        // SAFETY: as above.
        let extensions = unsafe { instance.enumerate_device_extension_properties(handle) };
        let extensions = extensions.checked("vkEnumerateDeviceExtensionProperties")?;
        let has = |name: &CStr| extensions.iter().any(|it| it.extension_name_as_c_str() == Ok(name));
        let mut offered = Features::default();
        // Modules with cooperative matrices are of SPIR-V 1.6, which came with Vulkan 1.3.
        let with_matrices = version >= vk::API_VERSION_1_3 && has(ash::khr::cooperative_matrix::NAME);
        let mut chain = offered.chain(version, with_matrices);
        // SAFETY: as above, and the chain holds only what the device has.
        unsafe { instance.get_physical_device_features2(handle, &mut chain) };
        offered.v1_0 = chain.features;
        let properties = Properties::read(instance, handle, has(ash::ext::pci_bus_info::NAME));
        let (features, mut claims) = claims::choose(offered, &properties);
        if features.has_matrices() {
            // SAFETY: as above, and the feature is read only where its extension is.
            claims.extend(unsafe { matrices::forms(entry, instance, handle) }?.iter().map(ToString::to_string));
        }
        // SAFETY: as above.
        let memory = unsafe { instance.get_physical_device_memory_properties(handle) };
        // On a processor, the figure is the whole machine's.
        let tells_heap_usage =
            has(ash::ext::memory_budget::NAME) && properties.v1_0.device_type != vk::PhysicalDeviceType::CPU;
        Ok(Some(Self {
            instance,
            handle,
            properties,
            features,
            claims,
            memory,
            queue_family,
            timestamp_bits: family.timestamp_valid_bits,
            widest_family,
            tells_heap_usage,
        }))
    }

    /// What this process holds of all heaps by now, if the driver tells.
    pub fn heap_usage(&self) -> Option<u64> {
        self.tells_heap_usage.then(|| {
            let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
            let mut chain = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
            // SAFETY: the instance has listed the handle, and the device has the extension.
            unsafe { self.instance.get_physical_device_memory_properties2(self.handle, &mut chain) };
            budget.heap_usage[..self.memory.memory_heap_count as usize].iter().sum()
        })
    }

    pub fn limits(&self) -> &vk::PhysicalDeviceLimits {
        &self.properties.v1_0.limits
    }

    /// The types of memory that have these flags, with their numbers. Drivers list the better ones first.
    pub fn memory_types(&self, flags: vk::MemoryPropertyFlags) -> impl Iterator<Item = (u32, &vk::MemoryType)> {
        (0..).zip(self.memory.memory_types_as_slice()).filter(move |(_, it)| it.property_flags.contains(flags))
    }
}

impl Properties {
    fn read(instance: &ash::Instance, handle: vk::PhysicalDevice, has_pci: bool) -> Self {
        let mut all = Self { pci: has_pci.then(Default::default), ..Self::default() };
        let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut all.v1_1).push_next(&mut all.v1_2);
        if let Some(pci) = &mut all.pci {
            chain = chain.push_next(pci);
        }
        // SAFETY: the instance has listed the handle, and the chain holds only what the device has.
        unsafe { instance.get_physical_device_properties2(handle, &mut chain) };
        all.v1_0 = chain.properties;
        all.v1_2.p_next = ptr::null_mut();
        all.pci.iter_mut().for_each(|pci| pci.p_next = ptr::null_mut());
        all
    }
}

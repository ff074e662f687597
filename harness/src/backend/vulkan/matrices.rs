//! The forms of cooperative matrices that a device claims.

use ash::vk::{self, ComponentTypeKHR as Component};

use super::status::Checked;
use crate::device::Result;
use crate::math::mma::{Form, Instruction, Operand};
use crate::tensor::ElementType::{self, F16, F32, I8, I32, U8, U32};

const TYPES: [(Component, ElementType); 6] = [
    (Component::FLOAT16, F16),
    (Component::FLOAT32, F32),
    (Component::SINT8, I8),
    (Component::UINT8, U8),
    (Component::SINT32, I32),
    (Component::UINT32, U32),
];

/// Those that `mma` has a name for.
///
/// # Safety
/// The instance must have listed the device, and that must have `VK_KHR_cooperative_matrix`.
pub unsafe fn forms(entry: &ash::Entry, instance: &ash::Instance, handle: vk::PhysicalDevice) -> Result<Vec<Form>> {
    let extension = ash::khr::cooperative_matrix::Instance::new(entry, instance);
    // SAFETY: the caller vouches for the device.
    let listed = unsafe { extension.get_physical_device_cooperative_matrix_properties(handle) };
    Ok(listed.checked("vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR")?.iter().filter_map(form).collect())
}

fn form(listed: &vk::CooperativeMatrixPropertiesKHR) -> Option<Form> {
    let element = |component| TYPES.iter().find(|(known, _)| *known == component).map(|(_, element)| *element);
    let form = Form {
        instruction: Instruction::Cooperative,
        m: listed.m_size as usize,
        n: listed.n_size as usize,
        k: listed.k_size as usize,
        a: Operand(element(listed.a_type)?),
        b: Operand(element(listed.b_type)?),
        sum: element(listed.c_type)?,
        saturates: listed.saturating_accumulation == vk::TRUE,
    };
    (listed.scope == vk::ScopeKHR::SUBGROUP && listed.c_type == listed.result_type && form.exists()).then_some(form)
}

//! What a module may ask of a device. Drivers do not check: they compute nonsense, or crash.

use std::collections::BTreeSet;

use ash::vk::{self, SubgroupFeatureFlags as Subgroup};
use spirv::Capability::{self, *};
use spirv::ExecutionMode;

use super::physical::{Features, Properties};
use crate::language::shader::{capability_name, mode_name};

type Feature = fn(&mut Features) -> &mut vk::Bool32;

/// Capabilities, and the features that they take. The last rows loosen rules or serve the host, and have no capability.
#[rustfmt::skip]
const FEATURES: &[(&[Capability], &[Feature])] = &[
    (&[Matrix, Shader, DeviceGroup, SampledBuffer, ImageBuffer, ImageQuery], &[]),
    (&[StorageBufferArrayDynamicIndexing], &[|it| &mut it.v1_0.shader_storage_buffer_array_dynamic_indexing]),
    (&[UniformBufferArrayDynamicIndexing], &[|it| &mut it.v1_0.shader_uniform_buffer_array_dynamic_indexing]),
    (&[Int8], &[|it| &mut it.v1_2.shader_int8]),
    (&[Int16], &[|it| &mut it.v1_0.shader_int16]),
    (&[Int64], &[|it| &mut it.v1_0.shader_int64]),
    (&[Float16], &[|it| &mut it.v1_2.shader_float16]),
    (&[Float64], &[|it| &mut it.v1_0.shader_float64]),
    (&[Int64Atomics], &[|it| &mut it.v1_2.shader_buffer_int64_atomics, |it| &mut it.v1_2.shader_shared_int64_atomics]),
    (&[StorageBuffer8BitAccess], &[|it| &mut it.v1_2.storage_buffer8_bit_access]),
    (&[StorageBuffer16BitAccess], &[|it| &mut it.v1_1.storage_buffer16_bit_access]),
    (&[UniformAndStorageBuffer8BitAccess], &[|it| &mut it.v1_2.uniform_and_storage_buffer8_bit_access]),
    (&[UniformAndStorageBuffer16BitAccess], &[|it| &mut it.v1_1.uniform_and_storage_buffer16_bit_access]),
    (&[StoragePushConstant8], &[|it| &mut it.v1_2.storage_push_constant8]),
    (&[StoragePushConstant16], &[|it| &mut it.v1_1.storage_push_constant16]),
    (&[VariablePointersStorageBuffer], &[|it| &mut it.v1_1.variable_pointers_storage_buffer]),
    (&[VariablePointers], &[|it| &mut it.v1_1.variable_pointers]),
    (&[VulkanMemoryModel, VulkanMemoryModelDeviceScope],
        &[|it| &mut it.v1_2.vulkan_memory_model, |it| &mut it.v1_2.vulkan_memory_model_device_scope]),
    (&[DotProduct, DotProductInputAll, DotProductInput4x8Bit, DotProductInput4x8BitPacked],
        &[|it| &mut it.v1_3.shader_integer_dot_product]),
    (&[CooperativeMatrixKHR], &[|it| &mut it.matrices.cooperative_matrix]),
    (&[], &[|it| &mut it.v1_2.scalar_block_layout]),
    (&[], &[|it| &mut it.v1_2.uniform_buffer_standard_layout]),
    (&[], &[|it| &mut it.v1_2.shader_subgroup_extended_types]),
    (&[], &[|it| &mut it.v1_2.subgroup_broadcast_dynamic_id]),
    (&[], &[|it| &mut it.v1_3.shader_zero_initialize_workgroup_memory]),
    (&[], &[|it| &mut it.v1_3.maintenance4]),
    (&[], &[|it| &mut it.v1_2.timeline_semaphore]),
];

const SUBGROUPS: [(Capability, Subgroup); 8] = [
    (GroupNonUniform, Subgroup::BASIC),
    (GroupNonUniformVote, Subgroup::VOTE),
    (GroupNonUniformArithmetic, Subgroup::ARITHMETIC),
    (GroupNonUniformBallot, Subgroup::BALLOT),
    (GroupNonUniformShuffle, Subgroup::SHUFFLE),
    (GroupNonUniformShuffleRelative, Subgroup::SHUFFLE_RELATIVE),
    (GroupNonUniformClustered, Subgroup::CLUSTERED),
    (GroupNonUniformQuad, Subgroup::QUAD),
];

/// The extensions of SPIR-V that Vulkan 1.2 includes, and those that 1.3 adds.
const EXTENSIONS: [(u32, &str); 2] = [
    (
        vk::API_VERSION_1_2,
        "SPV_KHR_8bit_storage SPV_KHR_16bit_storage SPV_KHR_device_group SPV_KHR_float_controls \
         SPV_KHR_storage_buffer_storage_class SPV_KHR_variable_pointers SPV_KHR_vulkan_memory_model",
    ),
    (vk::API_VERSION_1_3, "SPV_KHR_integer_dot_product SPV_KHR_non_semantic_info"),
];

/// The features to turn on, and the names of all that a module may then ask for.
///
/// Robust access stays off, so that a stray write reaches a guard.
pub fn choose(mut offered: Features, properties: &Properties) -> (Features, BTreeSet<String>) {
    let mut chosen = Features::default();
    let mut claims = BTreeSet::new();
    for (capabilities, features) in FEATURES {
        if features.iter().all(|feature| *feature(&mut offered) == vk::TRUE) {
            features.iter().for_each(|feature| *feature(&mut chosen) = vk::TRUE);
            claims.extend(capabilities.iter().copied().map(capability_name));
        }
    }
    let subgroups =
        SUBGROUPS.into_iter().filter(|(_, flag)| properties.v1_1.subgroup_supported_operations.contains(*flag));
    claims.extend(subgroups.map(|(capability, _)| capability_name(capability)));
    for (capability, mode, widths) in float_controls(&properties.v1_2) {
        for (bits, _) in [16, 32, 64].into_iter().zip(widths).filter(|(_, has)| *has == vk::TRUE) {
            claims.extend([capability_name(capability), mode_name(mode, bits)]);
        }
    }
    let version = properties.v1_0.api_version;
    let extensions = EXTENSIONS.into_iter().filter(|(since, _)| version >= *since);
    claims.extend(extensions.flat_map(|(_, names)| names.split_whitespace()).map(String::from));
    claims.extend(chosen.has_matrices().then(|| "SPV_KHR_cooperative_matrix".into()));
    let newest = if version >= vk::API_VERSION_1_3 { 6 } else { 5 };
    claims.extend((0..=newest).map(|minor| format!("SPIR-V_1.{minor}")));
    (chosen, claims)
}

/// Each control, and whether the device has it for 16, 32 and 64 bits.
#[rustfmt::skip]
fn float_controls(it: &vk::PhysicalDeviceVulkan12Properties) -> [(Capability, ExecutionMode, [vk::Bool32; 3]); 5] {
    [
        (SignedZeroInfNanPreserve, ExecutionMode::SignedZeroInfNanPreserve, [
            it.shader_signed_zero_inf_nan_preserve_float16,
            it.shader_signed_zero_inf_nan_preserve_float32,
            it.shader_signed_zero_inf_nan_preserve_float64,
        ]),
        (DenormPreserve, ExecutionMode::DenormPreserve, [
            it.shader_denorm_preserve_float16,
            it.shader_denorm_preserve_float32,
            it.shader_denorm_preserve_float64,
        ]),
        (DenormFlushToZero, ExecutionMode::DenormFlushToZero, [
            it.shader_denorm_flush_to_zero_float16,
            it.shader_denorm_flush_to_zero_float32,
            it.shader_denorm_flush_to_zero_float64,
        ]),
        (RoundingModeRTE, ExecutionMode::RoundingModeRTE, [
            it.shader_rounding_mode_rte_float16,
            it.shader_rounding_mode_rte_float32,
            it.shader_rounding_mode_rte_float64,
        ]),
        (RoundingModeRTZ, ExecutionMode::RoundingModeRTZ, [
            it.shader_rounding_mode_rtz_float16,
            it.shader_rounding_mode_rtz_float32,
            it.shader_rounding_mode_rtz_float64,
        ]),
    ]
}

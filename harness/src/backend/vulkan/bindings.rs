//! What kind of descriptors each of a shader's bindings has, and whether the device has room for them.

use ash::vk::{self, DescriptorType as Kind, Format, FormatFeatureFlags as Feature};

use super::physical::Physical;
use crate::device::{Error, Result, ShaderSettings};
use crate::language::shader::{Interface, Resource};

/// Each with its name, and the bytes of a texel.
const FORMATS: [(&str, Format, u64); 12] = [
    ("R8G8B8A8_UNORM", Format::R8G8B8A8_UNORM, 4),
    ("R8G8B8A8_UINT", Format::R8G8B8A8_UINT, 4),
    ("R8G8B8A8_SINT", Format::R8G8B8A8_SINT, 4),
    ("R32_UINT", Format::R32_UINT, 4),
    ("R32_SINT", Format::R32_SINT, 4),
    ("R32_SFLOAT", Format::R32_SFLOAT, 4),
    ("R32G32_UINT", Format::R32G32_UINT, 8),
    ("R32G32_SINT", Format::R32G32_SINT, 8),
    ("R32G32_SFLOAT", Format::R32G32_SFLOAT, 8),
    ("R32G32B32A32_UINT", Format::R32G32B32A32_UINT, 16),
    ("R32G32B32A32_SINT", Format::R32G32B32A32_SINT, 16),
    ("R32G32B32A32_SFLOAT", Format::R32G32B32A32_SFLOAT, 16),
];

pub struct Binding {
    /// The set, and the binding's number in it.
    pub place: [u32; 2],
    pub kind: Kind,
    /// The buffers in it.
    pub count: u32,
    /// Of a texel buffer, with the bytes of a texel.
    pub format: Option<(Format, u64)>,
}

/// In the order of their places.
pub fn of(interface: &Interface, settings: &ShaderSettings, physical: &Physical) -> Result<Vec<Binding>> {
    let binding = |(place, resource): (&[u32; 2], &Resource)| {
        let kind = match (resource, settings.dynamic_offsets.contains_key(place)) {
            (Resource::Storage, false) => Kind::STORAGE_BUFFER,
            (Resource::Storage, true) => Kind::STORAGE_BUFFER_DYNAMIC,
            (Resource::Uniform, false) => Kind::UNIFORM_BUFFER,
            (Resource::Uniform, true) => Kind::UNIFORM_BUFFER_DYNAMIC,
            (Resource::StorageTexels, _) => Kind::STORAGE_TEXEL_BUFFER,
            (Resource::UniformTexels, _) => Kind::UNIFORM_TEXEL_BUFFER,
            (Resource::Other, _) => {
                let what = "an image, a sampler or an array of no fixed length";
                return Err(Error::Unsupported(format!("the shader takes {what}, and proofmark binds none")));
            }
        };
        let count = interface.array_lengths.get(place).copied().unwrap_or(1);
        let takes_texels = matches!(resource, Resource::StorageTexels | Resource::UniformTexels);
        if settings.bindings.is_empty() && (count > 1 || takes_texels) {
            let what = "an array of buffers or a texel buffer";
            return Err(Error::Unsupported(format!("the shader takes {what}, which only AmberScript can bind")));
        }
        let named = settings.texel_formats.get(place);
        if named.is_some() != takes_texels {
            let [set, number] = place;
            let not = if takes_texels { "" } else { " not" };
            return Err(Error::Setup(format!("binding {number} of set {set} is{not} a texel buffer in the shader")));
        }
        let format = named.map(|name| format(name, kind, physical)).transpose()?;
        Ok(Binding { place: *place, kind, count, format })
    };
    interface.resources.iter().map(binding).collect()
}

fn format(name: &str, kind: Kind, physical: &Physical) -> Result<(Format, u64)> {
    let wanted =
        if kind == Kind::STORAGE_TEXEL_BUFFER { Feature::STORAGE_TEXEL_BUFFER } else { Feature::UNIFORM_TEXEL_BUFFER };
    // SAFETY: the instance has listed the handle.
    let offered = |format| unsafe { physical.instance.get_physical_device_format_properties(physical.handle, format) };
    let found =
        FORMATS.iter().find(|(known, format, _)| *known == name && offered(*format).buffer_features.contains(wanted));
    let lacking = || format!("needs texel buffers of {name}, which the device lacks or proofmark does not bind");
    found.map(|(_, format, bytes)| (*format, *bytes)).ok_or_else(|| Error::Unsupported(lacking()))
}

/// For each limit on descriptors: what it counts, how many the bindings have, and how many are allowed.
pub fn amounts(bindings: &[Binding], limits: &vk::PhysicalDeviceLimits) -> [(&'static str, u64, u32); 7] {
    let of = |kind| bindings.iter().filter(|it| it.kind == kind).map(|it| u64::from(it.count)).sum::<u64>();
    let [storage, uniform] = [Kind::STORAGE_BUFFER_DYNAMIC, Kind::UNIFORM_BUFFER_DYNAMIC].map(of);
    [
        ("storage buffers", of(Kind::STORAGE_BUFFER) + storage, limits.max_per_stage_descriptor_storage_buffers),
        ("uniform buffers", of(Kind::UNIFORM_BUFFER) + uniform, limits.max_per_stage_descriptor_uniform_buffers),
        ("dynamic storage buffers", storage, limits.max_descriptor_set_storage_buffers_dynamic),
        ("dynamic uniform buffers", uniform, limits.max_descriptor_set_uniform_buffers_dynamic),
        ("storage texel buffers", of(Kind::STORAGE_TEXEL_BUFFER), limits.max_per_stage_descriptor_storage_images),
        ("uniform texel buffers", of(Kind::UNIFORM_TEXEL_BUFFER), limits.max_per_stage_descriptor_sampled_images),
        ("buffers", bindings.iter().map(|it| u64::from(it.count)).sum(), limits.max_per_stage_resources),
    ]
}

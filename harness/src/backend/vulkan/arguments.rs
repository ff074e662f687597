//! Turns a launch's buffers into descriptors, and its values into push constants.

use ash::vk;

use super::buffer::Span;
use super::context::Owner;
use super::pipeline::{Pipeline, descriptor_type};
use super::status::Checked;
use crate::device::{Argument, Buffer, Error, Result, own};
use crate::language::shader::{Member, Resource};
use crate::text::count;

/// The buffers, and the values.
pub fn sort<'a>(arguments: &[Argument<'a>]) -> Result<(Vec<&'a Span>, Vec<&'a [u8]>)> {
    let mut buffers = Vec::new();
    let mut values = Vec::new();
    for argument in arguments {
        match *argument {
            Argument::Buffer(buffer) => buffers.push(own(buffer)?),
            Argument::Value(bytes) => values.push(bytes),
            _ => return Err(Error::Setup("on Vulkan, a kernel takes only buffers and values".into())),
        }
    }
    Ok((buffers, values))
}

/// The block of push constants. Each value is one of its members, or a single value is all of them.
pub fn push_constants(members: &[Member], values: &[&[u8]], limit: u32) -> Result<Vec<u8>> {
    let fit = |size: usize| match size > limit as usize {
        true => Err(Error::Unsupported(format!("needs {size} bytes of push constants, and the device allows {limit}"))),
        false => Ok(size),
    };
    let end = fit(members.iter().map(|member| member.offset.saturating_add(member.size)).max().unwrap_or(0))?;
    let mut block = Vec::new();
    match values {
        [whole] if members.len() > 1 && whole.len() >= end => block.extend(*whole),
        _ if members.len() != values.len() => {
            let wanted = count(members.len(), "push constant");
            return Err(Error::Setup(format!(
                "the shader has {wanted}, and is given {}",
                count(values.len(), "value")
            )));
        }
        _ => {
            for (place, (member, value)) in (1..).zip(members.iter().zip(values)) {
                if value.len() < member.size || (member.is_plain && value.len() > member.size) {
                    let wanted = count(member.size, "byte");
                    return Err(Error::Setup(format!("push constant {place} takes {wanted}, not {}", value.len())));
                }
                block.resize(block.len().max(member.offset + value.len()), 0);
                block[member.offset..][..value.len()].copy_from_slice(value);
            }
        }
    }
    block.resize(fit(block.len().next_multiple_of(4))?, 0);
    Ok(block)
}

/// The descriptors of one launch.
pub struct Descriptors {
    device: &'static ash::Device,
    pool: vk::DescriptorPool,
    pub sets: Vec<vk::DescriptorSet>,
}

impl Descriptors {
    /// `places` is [`crate::device::ShaderSettings::bindings`]. A buffer that the shader does not name is left out.
    pub fn bind(owner: Owner, pipeline: &Pipeline, buffers: &[&Span], places: &[[u32; 2]]) -> Result<Self> {
        let descriptors = Self::allocate(owner.device, pipeline)?;
        let limits = owner.physical.limits();
        for (&[set, binding], &resource) in &pipeline.interface.resources {
            let in_order = (places.is_empty() && set == 0).then_some(binding as usize);
            let number = places.iter().position(|place| *place == [set, binding]).or(in_order);
            let missing = || Error::Setup(format!("the shader is given no buffer for binding {binding} of set {set}"));
            let buffer = number.and_then(|number| buffers.get(number)).ok_or_else(missing)?;
            let size = buffer.size() as u64;
            let range = match (resource, u64::from(limits.max_storage_buffer_range)) {
                // A uniform block has a fixed size, so what lies past the limit is only a guard.
                (Resource::Uniform, _) => size.min(limits.max_uniform_buffer_range.into()),
                (_, limit) if size > limit => {
                    return Err(Error::Unsupported(format!(
                        "needs a buffer of {size} bytes, and the device binds {limit}"
                    )));
                }
                _ => size,
            };
            let span = [vk::DescriptorBufferInfo { buffer: buffer.handle(), offset: buffer.offset(), range }];
            let write = vk::WriteDescriptorSet::default().dst_set(descriptors.sets[set as usize]).dst_binding(binding);
            // SAFETY: the set has this binding with this type, and the span is aligned and within the limits.
            unsafe {
                owner
                    .device
                    .update_descriptor_sets(&[write.descriptor_type(descriptor_type(resource)).buffer_info(&span)], &[])
            };
        }
        Ok(descriptors)
    }

    fn allocate(device: &'static ash::Device, pipeline: &Pipeline) -> Result<Self> {
        let mut descriptors = Self { device, pool: vk::DescriptorPool::null(), sets: Vec::new() };
        if pipeline.set_layouts.is_empty() {
            return Ok(descriptors);
        }
        let descriptor_count = pipeline.interface.resources.len() as u32;
        let room = [Resource::Storage, Resource::Uniform]
            .map(|kind| vk::DescriptorPoolSize { ty: descriptor_type(kind), descriptor_count });
        let pool =
            vk::DescriptorPoolCreateInfo::default().max_sets(pipeline.set_layouts.len() as u32).pool_sizes(&room);
        // SAFETY: the pool has room for these sets, and each description outlives its call.
        unsafe {
            descriptors.pool = device.create_descriptor_pool(&pool, None).checked("vkCreateDescriptorPool")?;
            let sets = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(descriptors.pool)
                .set_layouts(&pipeline.set_layouts);
            descriptors.sets = device.allocate_descriptor_sets(&sets).checked("vkAllocateDescriptorSets")?;
        }
        Ok(descriptors)
    }
}

impl Drop for Descriptors {
    fn drop(&mut self) {
        // SAFETY: the launch has finished, and destroying a null handle does nothing.
        unsafe { self.device.destroy_descriptor_pool(self.pool, None) };
    }
}

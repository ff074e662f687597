//! Turns a launch's buffers into descriptors, and its values into push constants.

use ash::vk;

use super::bindings::Binding;
use super::buffer::Span;
use super::context::Owner;
use super::pipeline::Pipeline;
use super::status::Checked;
use crate::device::{Argument, Buffer, Error, Result, ShaderSettings, own};
use crate::language::shader::Member;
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
    owner: Owner,
    pool: vk::DescriptorPool,
    texel_views: Vec<vk::BufferView>,
    pub sets: Vec<vk::DescriptorSet>,
    pub dynamic_offsets: Vec<u32>,
}

impl Descriptors {
    /// A buffer that the shader does not name is left out.
    pub fn bind(owner: Owner, pipeline: &Pipeline, buffers: &[&Span], settings: &ShaderSettings) -> Result<Self> {
        let mut descriptors = Self::allocate(owner, pipeline)?;
        let places = &settings.bindings;
        for binding in &pipeline.bindings {
            let [set, number] = binding.place;
            let in_order = (places.is_empty() && set == 0).then_some(number as usize);
            let mut given = (0..places.len()).filter(|at| places[*at] == binding.place).chain(in_order);
            for element in 0..binding.count {
                let buffer = given.next().and_then(|at| buffers.get(at)).ok_or_else(|| {
                    let which = if binding.count > 1 { format!("element {element} of ") } else { String::new() };
                    Error::Setup(format!("the shader is given no buffer for {which}binding {number} of set {set}"))
                })?;
                let offset = settings.dynamic_offsets.get(&binding.place).and_then(|all| all.get(element as usize));
                descriptors.write(binding, element, buffer, offset.copied())?;
            }
        }
        Ok(descriptors)
    }

    fn write(&mut self, binding: &Binding, element: u32, buffer: &Span, dynamic_offset: Option<u32>) -> Result<()> {
        let Owner { physical, device } = self.owner;
        let limits = physical.limits();
        let size = buffer.size() as u64;
        let (range, limit) = match (binding.kind, binding.format) {
            (_, Some((_, texel))) => (size - size % texel, u64::from(limits.max_texel_buffer_elements) * texel),
            // A uniform block has a fixed size, so what lies past the limit is only a guard.
            (vk::DescriptorType::UNIFORM_BUFFER | vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC, _) => {
                (size.min(limits.max_uniform_buffer_range.into()), u64::MAX)
            }
            _ => (size, limits.max_storage_buffer_range.into()),
        };
        if range > limit {
            return Err(Error::Unsupported(format!("needs a buffer of {size} bytes, and the device binds {limit}")));
        }
        let offset = buffer.offset().checked_sub(dynamic_offset.unwrap_or(0).into());
        let offset = offset.ok_or_else(|| Error::Setup("a dynamic offset is larger than its view's".into()))?;
        self.dynamic_offsets.extend(dynamic_offset);

        let [set, number] = binding.place;
        let span = [vk::DescriptorBufferInfo { buffer: buffer.handle(), offset, range }];
        let mut write = vk::WriteDescriptorSet::default().dst_set(self.sets[set as usize]).dst_binding(number);
        write = write.dst_array_element(element).descriptor_type(binding.kind).buffer_info(&span);
        if let Some((format, _)) = binding.format {
            let view = vk::BufferViewCreateInfo::default().buffer(buffer.handle()).format(format);
            // SAFETY: the device has the format, and the span is aligned, within the limit and made of whole texels.
            let view = unsafe { device.create_buffer_view(&view.offset(offset).range(range), None) };
            self.texel_views.push(view.checked("vkCreateBufferView")?);
            write = write.texel_buffer_view(&self.texel_views[self.texel_views.len() - 1..]);
        }
        // SAFETY: the set has this element with this type, and the span is aligned and within the limits.
        unsafe { device.update_descriptor_sets(&[write], &[]) };
        Ok(())
    }

    fn allocate(owner: Owner, pipeline: &Pipeline) -> Result<Self> {
        let device = owner.device;
        let mut descriptors = Self {
            owner,
            pool: vk::DescriptorPool::null(),
            texel_views: Vec::new(),
            sets: Vec::new(),
            dynamic_offsets: Vec::new(),
        };
        if pipeline.set_layouts.is_empty() {
            return Ok(descriptors);
        }
        let room = |binding: &Binding| vk::DescriptorPoolSize { ty: binding.kind, descriptor_count: binding.count };
        let room: Vec<_> = pipeline.bindings.iter().map(room).collect();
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
        unsafe {
            self.owner.device.destroy_descriptor_pool(self.pool, None);
            self.texel_views.iter().for_each(|view| self.owner.device.destroy_buffer_view(*view, None));
        }
    }
}

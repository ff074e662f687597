//! Holds a module against the device's claims and limits, and only then shows it to the driver.

use std::collections::BTreeMap;
use std::ffi::CString;

use ash::vk;

use super::bindings::{self, Binding};
use super::context::Owner;
use super::physical::Physical;
use super::program::Variation;
use super::status::Checked;
use crate::device::{Error, Result, ShaderSettings};
use crate::language::shader::{Extent, Interface};
use crate::text::count;

pub const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

/// The bytes of specialisation constants, by their ids.
type Constants = BTreeMap<u32, Vec<u8>>;

pub struct Pipeline {
    device: &'static ash::Device,
    pub interface: Interface,
    pub bindings: Vec<Binding>,
    pub group: [u32; 3],
    pub set_layouts: Vec<vk::DescriptorSetLayout>,
    pub layout: vk::PipelineLayout,
    pub handle: vk::Pipeline,
}

impl Pipeline {
    pub fn new(
        Owner { physical, device }: Owner,
        words: &[u32],
        interface: Interface,
        variation: &Variation,
        settings: &ShaderSettings,
    ) -> Result<Self> {
        let (group, constants) =
            specialise(&interface, variation.group, settings.constants.clone()).map_err(Error::Setup)?;
        let bindings = bindings::of(&interface, settings, physical)?;
        if let Some(why) = unmet(&interface, &bindings, group, physical) {
            return Err(Error::Unsupported(why));
        }
        let mut pipeline = Self {
            device,
            interface,
            bindings,
            group,
            set_layouts: Vec::new(),
            layout: vk::PipelineLayout::null(),
            handle: vk::Pipeline::null(),
        };
        pipeline.lay_out(physical.limits().max_push_constants_size)?;
        pipeline.compile(words, &variation.entry, &constants)?;
        Ok(pipeline)
    }

    fn lay_out(&mut self, pushed_bytes: u32) -> Result<()> {
        for set in 0..self.interface.sets() {
            let describe = |binding: &Binding| {
                let one = vk::DescriptorSetLayoutBinding::default().descriptor_count(binding.count).stage_flags(STAGE);
                one.binding(binding.place[1]).descriptor_type(binding.kind)
            };
            let bindings: Vec<_> = self.bindings.iter().filter(|it| it.place[0] == set).map(describe).collect();
            let description = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            // SAFETY: no binding is named twice, and the description outlives the call.
            let layout = unsafe { self.device.create_descriptor_set_layout(&description, None) };
            self.set_layouts.push(layout.checked("vkCreateDescriptorSetLayout")?);
        }
        let pushed = [vk::PushConstantRange { stage_flags: STAGE, offset: 0, size: pushed_bytes }];
        let description =
            vk::PipelineLayoutCreateInfo::default().set_layouts(&self.set_layouts).push_constant_ranges(&pushed);
        // SAFETY: the sets and the range are within the device's limits, and the description outlives the call.
        self.layout =
            unsafe { self.device.create_pipeline_layout(&description, None) }.checked("vkCreatePipelineLayout")?;
        Ok(())
    }

    fn compile(&mut self, words: &[u32], entry: &str, constants: &Constants) -> Result<()> {
        let mut data = Vec::new();
        let mut places = Vec::new();
        for (id, bytes) in constants {
            places.push(vk::SpecializationMapEntry { constant_id: *id, offset: data.len() as u32, size: bytes.len() });
            data.extend(bytes);
            data.resize(data.len().next_multiple_of(size_of::<u64>()), 0);
        }
        let constants = vk::SpecializationInfo::default().map_entries(&places).data(&data);
        let entry = CString::new(entry).expect("the name was found in the module");
        // SAFETY: the module asks only for what is turned on. One that is not valid takes only this worker down.
        unsafe {
            let module = self.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None);
            let module = module.checked("vkCreateShaderModule")?;
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(STAGE).module(module).name(&entry);
            let description = vk::ComputePipelineCreateInfo::default().stage(stage.specialization_info(&constants));
            let made = self.device.create_compute_pipelines(
                vk::PipelineCache::null(),
                &[description.layout(self.layout)],
                None,
            );
            self.device.destroy_shader_module(module, None);
            self.handle = made.map_err(|(_, status)| status).checked("vkCreateComputePipelines")?[0];
        }
        Ok(())
    }
}

/// The size of a group, and the constants with those that set it to what is `wanted`.
fn specialise(
    interface: &Interface,
    wanted: Option<[u32; 3]>,
    mut constants: Constants,
) -> Result<([u32; 3], Constants), String> {
    for (id, bytes) in &constants {
        let size =
            *interface.constants.get(id).ok_or_else(|| format!("the shader has no constant with the id {id}"))?;
        if size != bytes.len() {
            return Err(format!("constant {id} takes {}, not {}", count(size, "byte"), bytes.len()));
        }
    }
    let group = [0, 1, 2].map(|axis| {
        let Extent { size, constant } = interface.group[axis];
        let Some(id) = constant else { return size };
        let bytes = constants.entry(id).or_insert(wanted.map_or(size, |wanted| wanted[axis]).to_le_bytes().into());
        bytes.first_chunk().copied().map_or(0, u32::from_le_bytes)
    });
    match wanted {
        _ if group.contains(&0) => Err(format!("the shader's groups of {group:?} are empty")),
        Some(wanted) if wanted != group => {
            Err(format!("`local` is {wanted:?}, and the shader has groups of {group:?}"))
        }
        _ => Ok((group, constants)),
    }
}

/// Why the device cannot run the module, if it cannot.
fn unmet(interface: &Interface, bindings: &[Binding], group: [u32; 3], physical: &Physical) -> Option<String> {
    if let Some(name) = interface.needs.difference(&physical.claims).next() {
        return Some(format!("needs {name}, which the device lacks or proofmark does not turn on"));
    }
    let limits = physical.limits();
    let items = group.iter().fold(1, |items: u64, size| items.saturating_mul((*size).into()));
    let amounts = [
        ("work-items in a group", items, limits.max_compute_work_group_invocations),
        ("bytes of local memory", interface.local_bytes as u64, limits.max_compute_shared_memory_size),
        ("sets of descriptors", interface.sets().into(), limits.max_bound_descriptor_sets),
    ];
    let sides =
        [0, 1, 2].map(|axis| ("work-items along a side", group[axis].into(), limits.max_compute_work_group_size[axis]));
    let (what, amount, limit) = amounts
        .into_iter()
        .chain(bindings::amounts(bindings, limits))
        .chain(sides)
        .find(|(_, amount, limit)| *amount > (*limit).into())?;
    Some(format!("needs {amount} {what}, and the device allows {limit}"))
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // SAFETY: every launch has finished, and destroying a null handle does nothing.
        unsafe {
            self.device.destroy_pipeline(self.handle, None);
            self.device.destroy_pipeline_layout(self.layout, None);
            self.set_layouts.iter().for_each(|layout| self.device.destroy_descriptor_set_layout(*layout, None));
        }
    }
}

//! Turns work-items into groups, and those into as many dispatches as the device's limits call for.

use std::sync::Arc;
use std::time::Duration;

use ash::vk;

use super::arguments::{self, Descriptors};
use super::context::{Context, Owner};
use super::pipeline::{Pipeline, STAGE};
use super::program::{Shader, Variation};
use crate::device::{Compute, Error, Launch, Program, Result, Source, own};

/// Every device allows groups of this many work-items, along any side.
const USUAL_GROUP: u32 = 64;

type Sizes = [u32; 3];

/// Part of a launch, in groups.
#[derive(Debug, PartialEq)]
struct Dispatch {
    first: Sizes,
    groups: Sizes,
}

fn sizes(given: &[usize]) -> Result<Sizes> {
    let mut sizes = [1; 3];
    for (size, given) in sizes.iter_mut().zip(given) {
        let too_many =
            |_| Error::Unsupported(format!("needs {given} work-items along a side, and Vulkan counts in 32 bits"));
        *size = u32::try_from(*given).map_err(too_many)?;
    }
    Ok(sizes)
}

fn dividing_group(global: Sizes) -> Sizes {
    let mut room = USUAL_GROUP;
    global.map(|items| {
        let size = (1..=room).rfind(|size| items.is_multiple_of(*size)).unwrap_or(1);
        room /= size;
        size
    })
}

fn count_groups(global: Sizes, group: Sizes) -> Result<Sizes> {
    if (0..3).any(|axis| global[axis] == 0 || !global[axis].is_multiple_of(group[axis])) {
        return Err(Error::Setup(format!("on Vulkan, groups of {group:?} must divide the {global:?} work-items")));
    }
    Ok([0, 1, 2].map(|axis| global[axis] / group[axis]))
}

fn dispatches(all: Sizes, limit: Sizes) -> Vec<Dispatch> {
    let starts = |axis: usize| (0..all[axis]).step_by(limit[axis] as usize);
    let firsts = starts(2).flat_map(|z| starts(1).flat_map(move |y| starts(0).map(move |x| [x, y, z])));
    firsts
        .map(|first| Dispatch { first, groups: [0, 1, 2].map(|axis| limit[axis].min(all[axis] - first[axis])) })
        .collect()
}

/// A launch that is ready to be recorded.
pub struct Prepared {
    pipeline: Arc<Pipeline>,
    descriptors: Descriptors,
    /// The groups and the push constants of each dispatch.
    parts: Vec<(Sizes, Vec<u8>)>,
}

impl Prepared {
    pub fn new(owner: Owner, program: &dyn Program, launch: &Launch) -> Result<Self> {
        launch.check_dimensions()?;
        if launch.offset.is_some_and(|offset| offset.iter().any(|start| *start != 0)) {
            return Err(Error::Setup("Vulkan has no global offset".into()));
        }
        let shader = own::<Shader>(program)?;
        let limits = owner.physical.limits();
        let most = limits.max_compute_work_group_count;
        let are_too_many = |groups: Sizes| (0..3).any(|axis| groups[axis] > most[axis]);
        let global = sizes(launch.global)?;
        let mut variation =
            Variation { entry: launch.entry.into(), group: launch.local.map(sizes).transpose()?, is_split: false };
        if shader.is_lowered_here() {
            let group = *variation.group.get_or_insert_with(|| dividing_group(global));
            variation.is_split = are_too_many(count_groups(global, group)?);
        }
        let is_split = variation.is_split;
        let pipeline = shader.pipeline(variation)?;
        let all = if shader.settings.counts_groups { global } else { count_groups(global, pipeline.group)? };
        if are_too_many(all) && !is_split {
            return Err(Error::Unsupported(format!("needs {all:?} groups, and the device allows {most:?}")));
        }

        let (buffers, values) = arguments::sort(launch.arguments)?;
        let descriptors = Descriptors::bind(owner, &pipeline, &buffers, &shader.settings)?;
        let mut parts = Vec::new();
        for Dispatch { first, groups } in dispatches(all, most) {
            let place = [first, all].map(|[x, y, z]| [x, y, z, 0]);
            let place = place.iter().filter(|_| is_split).map(bytemuck::bytes_of);
            let values: Vec<_> = values.iter().copied().chain(place).collect();
            let pushed =
                arguments::push_constants(&pipeline.interface.pushed, &values, limits.max_push_constants_size)?;
            parts.push((groups, pushed));
        }
        Ok(Self { pipeline, descriptors, parts })
    }

    /// # Safety
    /// `commands` must be being recorded. This and the launch's buffers must outlive their execution.
    pub unsafe fn record(&self, device: &ash::Device, commands: vk::CommandBuffer) {
        let Self { pipeline, descriptors: Descriptors { sets, dynamic_offsets, .. }, parts } = self;
        let compute = vk::PipelineBindPoint::COMPUTE;
        // SAFETY: all is within the limits. A shader that misbehaves takes only this worker down.
        unsafe {
            device.cmd_bind_pipeline(commands, compute, pipeline.handle);
            if !sets.is_empty() {
                device.cmd_bind_descriptor_sets(commands, compute, pipeline.layout, 0, sets, dynamic_offsets);
            }
            for ([x, y, z], pushed) in parts {
                if !pushed.is_empty() {
                    device.cmd_push_constants(commands, pipeline.layout, STAGE, 0, pushed);
                }
                device.cmd_dispatch(commands, *x, *y, *z);
            }
        }
    }
}

impl Compute for Context {
    fn build(&self, source: &Source) -> Result<Arc<dyn Program>> {
        self.programs.get(source, || Shader::build(self.owner, source))
    }

    fn launch(&self, program: &dyn Program, launch: &Launch) -> Result<Duration> {
        let prepared = Prepared::new(self.owner, program, launch)?;
        // SAFETY: it and the buffers outlive the call, which waits.
        unsafe { self.submit_timed(|commands| prepared.record(self.owner.device, commands)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chosen_group_divides_the_work() {
        assert_eq!(
            [[1 << 20, 1, 1], [1009, 1, 1], [6, 100, 7]].map(dividing_group),
            [[64, 1, 1], [1, 1, 1], [6, 10, 1]]
        );
    }

    #[test]
    fn dispatches_cover_the_launch_within_the_limit() {
        let parts = [([0, 0, 0], [4, 2, 1]), ([4, 0, 0], [1, 2, 1]), ([0, 2, 0], [4, 1, 1]), ([4, 2, 0], [1, 1, 1])];
        assert_eq!(dispatches([5, 3, 1], [4, 2, 9]), parts.map(|(first, groups)| Dispatch { first, groups }));
    }
}

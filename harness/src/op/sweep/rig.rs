//! The device's part of a sweep: a batch of blocks, each in a slot of one guarded buffer.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::code;
use super::code::Action;
use super::verify::Task;
use crate::attempt::large::Staging;
use crate::attempt::{Attempt, Fault, Guarded};
use crate::device::{Argument, Buffer, Compute, Device, DeviceInfo, Launch, Memory, Nature, Program};

const MAX_SLOTS: usize = 256;
const GROUP: usize = 256;
/// The elements that one work-item computes on hardware, where starting a group costs more than a result.
const PER_ITEM: usize = 8;

pub struct Rig<'a> {
    pub memory: &'a dyn Memory,
    pub compute: &'a dyn Compute,
    /// How many blocks a batch holds.
    pub slots: usize,
    pub slot_bytes: usize,
    slot_length: usize,
    element_bytes: usize,
    per_item: usize,
    seed: u64,
    program: Arc<dyn Program>,
    /// A user's kernel, if it computes the results.
    entry: Option<&'a str>,
    /// For each argument of that kernel, the program that makes it and its buffer.
    arguments: Vec<(Arc<dyn Program>, Box<dyn Buffer>)>,
    table: Box<dyn Buffer>,
    pub results: Guarded<'a>,
    staging: Staging<'a>,
}

impl<'a> Rig<'a> {
    pub fn new(task: &'a Task, device: &'a dyn Device, attempt: &Attempt) -> Result<Self, Fault> {
        let api = attempt.api;
        let info = attempt.device;
        let memory = device.memory()?;
        let compute = device.compute()?;
        let blocks = task.inputs.blocks();
        let types = &task.inputs.types;
        let program = compute.build(&code::results(task, api))?;
        let entry = match &task.code.action {
            Action::Launch(entry) => Some(entry.as_str()),
            Action::Statement(_) => None,
        };
        let buffered = if entry.is_some() { &types[..] } else { &[] };

        let longest = blocks.iter().map(|block| block.end - block.start).max().unwrap_or(1);
        let slot_length = (longest as usize).next_multiple_of(GROUP * PER_ITEM);
        let element_bytes = task.reference.result.size();
        let all_bytes = element_bytes + buffered.iter().map(|element| element.size()).sum::<usize>();
        let slots = (batch_bytes(info) / (slot_length * all_bytes)).clamp(1, MAX_SLOTS.min(blocks.len()));

        let mut arguments = Vec::new();
        for (place, element) in buffered.iter().enumerate() {
            let buffer = memory.allocate(slots * slot_length * element.size())?;
            arguments.push((compute.build(&code::argument(task, api, place))?, buffer));
        }
        let slot_bytes = slot_length * element_bytes;
        Ok(Self {
            memory,
            compute,
            slots,
            slot_bytes,
            slot_length,
            element_bytes,
            per_item: if info.nature == Nature::Hardware { PER_ITEM } else { 1 },
            seed: task.inputs.seed.unwrap_or(0),
            program,
            entry,
            arguments,
            table: memory.allocate(slots * size_of::<[u64; 2]>())?,
            results: Guarded::new(memory, attempt, super::OUTPUT, slots * slot_bytes)?,
            staging: Staging::new(memory, slot_bytes),
        })
    }

    /// Poisons a slot for each block and computes it. Gives the time of the kernel under test.
    pub fn compute(&self, batch: &[Range<u64>], poison: u8) -> Result<Duration, Fault> {
        let length = batch.len() * self.slot_bytes;
        let table: Vec<_> = batch.iter().map(|block| [block.start, block.end - 1]).collect();
        self.memory.write(&*self.table, 0, bytemuck::cast_slice(&table))?;
        self.results.poison_first(length, poison)?;
        let time = match self.entry {
            None => self.apply(&*self.program, self.results.buffer(), batch.len())?,
            Some(entry) => {
                let mut arguments = vec![Argument::Buffer(self.results.buffer())];
                for (program, buffer) in &self.arguments {
                    self.apply(&**program, &**buffer, batch.len())?;
                    arguments.push(Argument::Buffer(&**buffer));
                }
                let global = &[batch.len() * self.slot_length];
                self.compute
                    .launch(&*self.program, &Launch { entry, global, arguments: &arguments, ..Launch::default() })?
            }
        };
        self.results.check_guards_of_first(length)?;
        Ok(time)
    }

    fn apply(&self, program: &dyn Program, out: &dyn Buffer, slots: usize) -> Result<Duration, Fault> {
        let seed = self.seed.to_le_bytes();
        let slot_length = (self.slot_length as u32).to_le_bytes();
        let table = Argument::Buffer(&*self.table);
        let arguments = &[Argument::Buffer(out), table, Argument::Value(&seed), Argument::Value(&slot_length)];
        let global = &[self.slot_length / self.per_item, slots];
        let local = &[group(program, code::ENTRY, GROUP)?, 1];
        let launch = Launch { entry: code::ENTRY, global, local: Some(local), offset: None, arguments };
        Ok(self.compute.launch(program, &launch)?)
    }

    /// Shows `visit` the results in a slot. Threads may call this at once.
    pub fn fetch<T>(&self, slot: usize, block: &Range<u64>, visit: impl FnOnce(&mut [u8]) -> T) -> Result<T, Fault> {
        let start = slot * self.slot_bytes;
        self.staging.fetch(&self.results, start..start + (block.end - block.start) as usize * self.element_bytes, visit)
    }
}

/// The memory of a processor's driver is the host's, so it gets less.
fn batch_bytes(info: &DeviceInfo) -> usize {
    let most = if info.nature == Nature::Hardware { 1 << 30 } else { 64 << 20 };
    let limits = [info.limits.allocation_bytes / 2, info.limits.memory_bytes / 16];
    limits.into_iter().filter(|limit| *limit > 0).fold(most, u64::min) as usize
}

/// The largest power of two up to `wanted` that the kernel can be launched with.
pub fn group(program: &dyn Program, entry: &str, wanted: usize) -> Result<usize, Fault> {
    Ok(1 << program.group_limit(entry)?.clamp(1, wanted).ilog2())
}

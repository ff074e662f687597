//! The memory under test: buffers that count as one run of blocks.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use rayon::prelude::*;

use super::corruption::{Corruption, Corruptions};
use super::words::{BLOCK_BYTES, Pattern, Words};
use crate::attempt::large::Staging;
use crate::attempt::{Attempt, Fault, Guarded, Kind, POISONS};
use crate::device::{Argument, Buffer, Compute, Device, Launch, Memory, Program};

/// Kernels number a buffer's words in 31 bits. Much smaller ones would be checked in less time than a launch takes.
const MAX_BUFFER_BYTES: u64 = 2 << 30;
/// The product's tile.
const GROUP: usize = 64;

/// The same in every round, since the words themselves are inverted.
pub const POISON: u8 = POISONS[0];

pub struct Field<'a> {
    memory: &'a dyn Memory,
    compute: &'a dyn Compute,
    program: Arc<dyn Program>,
    staging: Staging<'a>,
    /// Each with its length. All but the last have `stride` bytes.
    buffers: Vec<(Guarded<'a>, usize)>,
    stride: u64,
}

impl<'a> Field<'a> {
    /// Takes `size` bytes. If the device has less to spare, the result says so.
    pub fn allocate(
        device: &'a dyn Device,
        program: Arc<dyn Program>,
        attempt: &mut Attempt,
        size: u64,
    ) -> Result<Self, Fault> {
        let memory = device.memory()?;
        let block = BLOCK_BYTES as u64;
        let stride = (attempt.device.limits.allocation_bytes / 2).clamp(block, MAX_BUFFER_BYTES) / block * block;
        let mut buffers = Vec::new();
        for start in (0..size).step_by(stride as usize) {
            let length = stride.min(size - start) as usize;
            // Some drivers allocate only at the first use.
            let made = Guarded::new(memory, attempt, &format!("buffer {}", buffers.len()), length)
                .and_then(|buffer| buffer.poison_first(length, POISON).map(|()| buffer));
            match made {
                Ok(buffer) => buffers.push((buffer, length)),
                Err(why) if buffers.len() > 1 && why.kind() == Some(Kind::OutOfMemory) => {
                    // A launch needs some memory too.
                    buffers.pop();
                    attempt.evidence.unallocated_bytes = Some(size - (start - stride));
                    attempt.note(format!("only {} of {size} bytes could be had: {why}", start - stride));
                    break;
                }
                Err(fault) => return Err(fault),
            }
        }
        let staging = Staging::new(memory, size.min(block) as usize);
        Ok(Self { memory, compute: device.compute()?, program, staging, buffers, stride })
    }

    pub fn size(&self) -> u64 {
        self.buffers.iter().map(|(_, length)| *length as u64).sum()
    }

    /// The number of the buffer that holds the byte at `offset`, and its place there.
    pub fn place(&self, offset: u64) -> (usize, usize) {
        ((offset / self.stride) as usize, (offset % self.stride) as usize)
    }

    /// Each buffer, after the offset at which it starts and before its length.
    pub fn parts(&self) -> impl ExactSizeIterator<Item = (u64, &dyn Buffer, usize)> {
        self.buffers
            .iter()
            .enumerate()
            .map(|(number, (buffer, length))| (number as u64 * self.stride, buffer.buffer(), *length))
    }

    /// Fills all before any is checked, so that a write which lands in another buffer shows.
    pub fn fill(&self, words: &Words) -> Result<Duration, Fault> {
        let mut time = Duration::ZERO;
        for (number, (buffer, length)) in (0..).zip(&self.buffers) {
            buffer.poison_first(*length, POISON)?;
            let first_block = number * (self.stride / BLOCK_BYTES as u64) as u32;
            let [low, high] = words.seed_halves();
            let values = [first_block, low, high, words.inversion, words.pattern as u32].map(u32::to_le_bytes);
            let (entry, local, values) = match words.pattern {
                Pattern::Product => ("product", Some(&[GROUP][..]), &values[..4]),
                _ => ("words", None, &values[..]),
            };
            let mut arguments = vec![Argument::Buffer(buffer.buffer())];
            arguments.extend(values.iter().map(|value| Argument::Value(value)));
            let launch = Launch { entry, global: &[length / 4], local, offset: None, arguments: &arguments };
            time += self.compute.launch(&*self.program, &launch)?;
        }
        Ok(time)
    }

    pub fn verify(&self, words: &Words, attempt: &mut Attempt) -> Result<Corruptions, Fault> {
        self.verify_with_last(words, 0..self.last_block(), attempt)
    }

    /// Verifies the last block and one other, and gives how many bytes that was.
    pub fn audit(&self, words: &Words, attempt: &mut Attempt) -> Result<(Corruptions, u64), Fault> {
        let last = self.last_block();
        let other = (words.seed_halves()[0] as usize).checked_rem(last).map_or(0..0, |other| other..other + 1);
        let bytes = self.size() - ((last - other.len()) * BLOCK_BYTES) as u64;
        Ok((self.verify_with_last(words, other, attempt)?, bytes))
    }

    fn last_block(&self) -> usize {
        ((self.size() - 1) / BLOCK_BYTES as u64) as usize
    }

    fn verify_with_last(
        &self,
        words: &Words,
        blocks: Range<usize>,
        attempt: &mut Attempt,
    ) -> Result<Corruptions, Fault> {
        self.buffers.iter().try_for_each(|(buffer, length)| buffer.check_guards_of_first(*length))?;
        let blocks = blocks.into_par_iter().with_max_len(4);
        let most = blocks
            .map(|block| self.verify_block(words, block as u64, None))
            .try_reduce(Corruptions::default, |a, b| Ok(a.join(b)))?;
        Ok(most.join(self.verify_block(words, self.last_block() as u64, Some(attempt))?))
    }

    fn verify_block(&self, words: &Words, block: u64, attempt: Option<&mut Attempt>) -> Result<Corruptions, Fault> {
        let start = block * BLOCK_BYTES as u64;
        let (number, at) = self.place(start);
        let (buffer, length) = &self.buffers[number];
        self.staging.fetch(buffer, at..(at + BLOCK_BYTES).min(*length), |bytes| {
            if let Some(attempt) = attempt {
                buffer.hand_over(attempt, bytes, *length, size_of::<u32>(), POISON)?;
            }
            let actual = bytemuck::cast_slice(bytes);
            let mut found = Corruptions::default();
            words.compare(block as u32, actual, |index, expected| {
                found.add(Corruption {
                    offset: start + 4 * index as u64,
                    expected,
                    actual: actual[index],
                    reader: None,
                });
            });
            Ok(found)
        })?
    }

    pub fn word(&self, offset: u64) -> Result<u32, Fault> {
        let (number, at) = self.place(offset);
        let mut bytes = [0; 4];
        self.memory.read(self.buffers[number].0.buffer(), at, &mut bytes)?;
        Ok(u32::from_le_bytes(bytes))
    }

    pub fn flip(&self, offset: u64, bit: u8) -> Result<(), Fault> {
        let size = self.size();
        if offset >= size {
            return Err(Fault::Error(format!("no bit can be planted at {offset}: only {size} bytes are filled")));
        }
        let (number, at) = self.place(offset);
        Ok(self.memory.write(self.buffers[number].0.buffer(), at, &(self.word(offset)? ^ 1 << bit).to_le_bytes())?)
    }

    /// Where each buffer starts, as a kernel sees it.
    pub fn addresses(&self) -> Result<Vec<u64>, Fault> {
        let answer = self.memory.allocate(size_of::<u64>())?;
        let mut bytes = [0; 8];
        let locate = |(buffer, _): &(Guarded, usize)| {
            let arguments = &[Argument::Buffer(&*answer), Argument::Buffer(buffer.buffer())];
            self.compute
                .launch(&*self.program, &Launch { entry: "locate", global: &[1], arguments, ..Launch::default() })?;
            self.memory.read(&*answer, 0, &mut bytes)?;
            Ok(u64::from_le_bytes(bytes))
        };
        self.buffers.iter().map(locate).collect()
    }
}

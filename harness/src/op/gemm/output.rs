//! C on the device, read back into the same host memory in every round: for a large matrix, fresh
//! pages would cost far more than the transfer.

use rayon::prelude::*;

use crate::attempt::guarded::{Guarded, changes};
use crate::attempt::sabotage::Returned;
use crate::attempt::{Attempt, Fault};
use crate::device::memory::Memory;

pub struct Output<'a> {
    pub guarded: Guarded<'a>,
    memory: &'a dyn Memory,
    size: usize,
    /// The matrix as it was last fetched, and the guard after it.
    bytes: Vec<u8>,
    guard: Vec<u8>,
}

impl<'a> Output<'a> {
    pub fn new(memory: &'a dyn Memory, attempt: &Attempt, size: usize) -> Result<Self, Fault> {
        let guarded = Guarded::new(memory, attempt, "c", size)?;
        let mut bytes = vec![0; guarded.buffer().size()];
        let mut guard = vec![0; guarded.buffer().size() - size];
        memory.read(guarded.buffer(), size, &mut guard)?;
        // Many threads take the page faults sooner than the driver's one.
        bytes.par_chunks_mut(1 << 20).for_each(|pages| pages.fill(0xff));
        Ok(Self { guarded, memory, size, bytes, guard })
    }

    pub fn fetch(&mut self) -> Result<(), Fault> {
        Ok(self.memory.read(self.guarded.buffer(), 0, &mut self.bytes)?)
    }

    /// Checks both guards, which takes a second transfer.
    pub fn check_guards(&self) -> Result<(), Fault> {
        self.guarded.check_input(&self.bytes[..self.size])
    }

    /// What was fetched, once the guard after it is seen to be whole.
    pub fn hand_over(&mut self, attempt: &mut Attempt, element_size: usize, before: &[u8]) -> Result<&[u8], Fault> {
        let bytes = &mut self.bytes[..];
        let payload = 0..self.size;
        attempt.returned(Returned { name: "c", bytes, payload, element_size, before: &|at| before[at] });
        match changes(&self.guard, &self.bytes[self.size..]) {
            Some((_, at)) => Err(Fault::Damage(format!("c: the guard changed, first at byte {at} past the end"))),
            None => Ok(&self.bytes[..self.size]),
        }
    }
}

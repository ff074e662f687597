//! Outputs too large for an [`Output`](super::Output), which reads all of one at once. They are poisoned
//! by the device, and come to the host a block at a time.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::sabotage::Returned;
use super::{Attempt, Fault, Guarded, Guards};
use crate::device::{Buffer, Memory, Pinned};

/// A launch may use only the first `length` bytes of the buffer. The trailing guard then follows those.
impl Guarded<'_> {
    fn guards_of_first(&self, length: usize) -> Guards {
        Guards::around(&self.guards.name, self.guards.span().start, length)
    }

    /// `guards` have one part.
    pub(super) fn read_gaps(&self, guards: &Guards) -> Result<Vec<u8>, Fault> {
        let mut found = vec![0; guards.size - guards.payload_size()];
        let (leading, trailing) = found.split_at_mut(guards.span().start);
        self.memory.read(&*self.whole, 0, leading)?;
        self.memory.read(&*self.whole, guards.span().end, trailing)?;
        Ok(found)
    }

    /// Poisons the first `length` bytes, and puts the guard after them.
    pub fn poison_first(&self, length: usize, poison: u8) -> Result<(), Fault> {
        let guards = self.guards_of_first(length);
        guards.gaps().skip(1).try_for_each(|(gap, bytes)| self.memory.write(&*self.whole, gap.start, bytes))?;
        poison_on_device(self.memory, self.buffer(), length, poison)
    }

    pub fn check_guards_of_first(&self, length: usize) -> Result<(), Fault> {
        let guards = self.guards_of_first(length);
        guards.check(&self.read_gaps(&guards)?)
    }

    /// Lets `selftest` corrupt `block`, the last of the first `length` bytes, and the guard after it.
    pub fn hand_over(
        &self,
        attempt: &mut Attempt,
        block: &mut [u8],
        length: usize,
        element_size: usize,
        poison: u8,
    ) -> Result<(), Fault> {
        let guards = self.guards_of_first(length);
        let mut found = self.read_gaps(&guards)?;
        let guard = &mut found[guards.span().start..];
        attempt.returned(Returned { name: &guards.name, payload: block, guard, element_size, before: &|_| poison });
        guards.check(&found)
    }
}

/// Writing from the host would take longer than the test, so the driver fills, and both ends are read back.
pub fn poison_on_device(memory: &dyn Memory, buffer: &dyn Buffer, length: usize, poison: u8) -> Result<(), Fault> {
    memory.fill(buffer, 0, length, &[poison; 4])?;
    for offset in [0, length - 4] {
        let mut found = [!poison; 4];
        memory.read(buffer, offset, &mut found)?;
        if found != [poison; 4] {
            return Err(Fault::misbehaviour(format!("a fill with {poison:#04x} left {found:02x?} at byte {offset}")));
        }
    }
    Ok(())
}

/// Page-locked memory, a piece for each thread that fetches at once.
pub struct Staging<'a> {
    memory: &'a dyn Memory,
    size: usize,
    idle: Mutex<Vec<Box<dyn Pinned>>>,
}

impl<'a> Staging<'a> {
    pub fn new(memory: &'a dyn Memory, size: usize) -> Self {
        Self { memory, size, idle: Mutex::default() }
    }

    /// Shows `visit` a copy of `part` of the buffer.
    pub fn fetch<T>(&self, from: &Guarded, part: Range<usize>, visit: impl FnOnce(&mut [u8]) -> T) -> Result<T, Fault> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let mut pinned = spare.map_or_else(|| self.memory.pin(self.size), Ok)?;
        let bytes = &mut pinned.bytes_mut()[..part.len()];
        // A read that did nothing would leave the block before, which may well be the same.
        bytes[part.len() - 1] ^= 0x55;
        self.memory.read(from.buffer(), part.start, bytes)?;
        let seen = visit(bytes);
        idle().push(pinned);
        Ok(seen)
    }
}

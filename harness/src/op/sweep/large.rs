//! Outputs too large to read whole: their guards, and their way to the host a block at a time.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use crate::attempt::guarded::{changes, guard_bytes};
use crate::attempt::sabotage::Returned;
use crate::attempt::{Attempt, Fault};
use crate::device::DeviceInfo;
use crate::device::memory::{Buffer, Memory, Pinned};

const GUARD_BYTES: usize = 256;

/// A buffer of which each launch uses the start, with a guard on either side of that part.
pub struct LargeBuffer<'a> {
    memory: &'a dyn Memory,
    name: String,
    view: Box<dyn Buffer>,
    whole: Box<dyn Buffer>,
    leading: Vec<u8>,
    trailing: Vec<u8>,
}

impl<'a> LargeBuffer<'a> {
    pub fn new(memory: &'a dyn Memory, device: &DeviceInfo, name: &str, size: usize) -> Result<Self, Fault> {
        let lead = GUARD_BYTES.next_multiple_of(device.limits.view_alignment.max(1));
        let whole = memory.allocate(lead + size + GUARD_BYTES)?;
        let mut leading = guard_bytes(name, lead + GUARD_BYTES);
        let trailing = leading.split_off(lead);
        memory.write(&*whole, 0, &leading)?;
        let view = memory.view(&*whole, lead, size + GUARD_BYTES)?;
        Ok(Self { memory, name: name.into(), view, whole, leading, trailing })
    }

    pub fn buffer(&self) -> &dyn Buffer {
        &*self.view
    }

    /// Poisons `length` bytes, and puts the guard after them.
    pub fn prepare(&self, length: usize, poison: u8) -> Result<(), Fault> {
        self.memory.write(self.buffer(), length, &self.trailing)?;
        poison_on_device(self.memory, self.buffer(), length, poison)
    }

    pub fn check_guards(&self, length: usize) -> Result<(), Fault> {
        let mut before = vec![0; self.leading.len()];
        let mut after = [0; GUARD_BYTES];
        self.memory.read(&*self.whole, 0, &mut before)?;
        self.memory.read(self.buffer(), length, &mut after)?;
        self.check_guard(&self.leading, &before, "before").and(self.check_guard(&self.trailing, &after, "after"))
    }

    /// Passes the last block before the guard through [`Attempt::returned`].
    pub fn hand_over(
        &self,
        attempt: &mut Attempt,
        block: &mut [u8],
        length: usize,
        element_size: usize,
        poison: u8,
    ) -> Result<(), Fault> {
        let mut bytes = [block, &[0; GUARD_BYTES][..]].concat();
        let size = block.len();
        self.memory.read(self.buffer(), length, &mut bytes[size..])?;
        attempt.returned(Returned {
            name: &self.name,
            bytes: &mut bytes,
            payload: 0..size,
            element_size,
            before: &|_| poison,
        });
        block.copy_from_slice(&bytes[..size]);
        self.check_guard(&self.trailing, &bytes[size..], "after")
    }

    fn check_guard(&self, written: &[u8], found: &[u8], side: &str) -> Result<(), Fault> {
        changes(written, found).map_or(Ok(()), |(count, _)| {
            Err(Fault::Damage(format!(
                "{}: {} of the guard {side} it changed",
                self.name,
                crate::text::count(count, "byte")
            )))
        })
    }
}

/// Writing from the host would take longer than the test, so the driver fills, and both ends are read back.
pub fn poison_on_device(memory: &dyn Memory, buffer: &dyn Buffer, length: usize, poison: u8) -> Result<(), Fault> {
    memory.fill(buffer, 0, length, &[poison; 4])?;
    for offset in [0, length - 4] {
        let mut found = [!poison; 4];
        memory.read(buffer, offset, &mut found)?;
        if found != [poison; 4] {
            return Err(Fault::Wrong(format!("a fill with {poison:#04x} left {found:02x?} at byte {offset}")));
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

    pub fn fetch<T>(
        &self,
        from: &LargeBuffer,
        part: Range<usize>,
        visit: impl FnOnce(&mut [u8]) -> T,
    ) -> Result<T, Fault> {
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

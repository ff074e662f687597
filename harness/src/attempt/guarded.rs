//! Device buffers between guard bytes, and the search for elements that were never written.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use super::sabotage::Returned;
use super::{Attempt, Fault};
use crate::device::memory::{Buffer, Memory};
use crate::tensor::random_bytes;

const GUARD_BYTES: usize = 256;

/// Bytes that differ from place to place and from buffer to buffer, so that a kernel which copies
/// one guard over another is caught.
pub fn guard_bytes(name: &str, length: usize) -> Vec<u8> {
    let mut hasher = DefaultHasher::new();
    let mut bytes = vec![0; length];
    name.hash(&mut hasher);
    random_bytes(hasher.finish(), &mut bytes);
    bytes
}

/// What an output held before the device ran.
#[derive(Clone, Copy)]
pub enum Before<'a> {
    Poison(u8),
    Bytes(&'a [u8]),
}

pub struct Guarded<'a> {
    memory: &'a dyn Memory,
    name: String,
    view: Option<Box<dyn Buffer>>,
    whole: Box<dyn Buffer>,
    payload: Range<usize>,
    /// The leading guard, then the trailing one.
    guards: Vec<u8>,
}

impl<'a> Guarded<'a> {
    /// What to list among a test's needs for a payload of `size` bytes.
    pub fn size_with_guards(size: usize) -> usize {
        size + 2 * GUARD_BYTES
    }

    /// `size` bytes with a guard on either side. On OpenCL that takes a sub-buffer.
    pub fn new(memory: &'a dyn Memory, attempt: &Attempt, name: &str, size: usize) -> Result<Self, Fault> {
        Self::with_lead(
            memory,
            attempt,
            name,
            size,
            GUARD_BYTES.next_multiple_of(attempt.device.limits.view_alignment.max(1)),
        )
    }

    /// A plain buffer, guarded only at its end. The result says so.
    pub fn trailing_only(
        memory: &'a dyn Memory,
        attempt: &mut Attempt,
        name: &str,
        size: usize,
    ) -> Result<Self, Fault> {
        attempt.note("buffers have no leading guard");
        Self::with_lead(memory, attempt, name, size, 0)
    }

    fn with_lead(
        memory: &'a dyn Memory,
        attempt: &Attempt,
        name: &str,
        size: usize,
        lead: usize,
    ) -> Result<Self, Fault> {
        let total = lead + size + GUARD_BYTES;
        let limit = attempt.device.limits.allocation_bytes;
        if limit > 0 && total as u64 > limit {
            return Err(Fault::Skip(format!("needs a buffer of {total} bytes, and the device allows {limit}")));
        }
        let whole = memory.allocate(total)?;
        // The view reaches over the trailing guard, so that a driver which checks bounds lets an overrun show.
        let view = (lead > 0).then(|| memory.view(&*whole, lead, size + GUARD_BYTES)).transpose()?;
        let guards = guard_bytes(name, lead + GUARD_BYTES);
        if lead > 0 {
            memory.write(&*whole, 0, &guards[..lead])?;
        }
        memory.write(&*whole, lead + size, &guards[lead..])?;
        Ok(Self { memory, name: name.into(), view, whole, payload: lead..lead + size, guards })
    }

    /// Starts at the payload.
    pub fn buffer(&self) -> &dyn Buffer {
        self.view.as_deref().unwrap_or(&*self.whole)
    }

    pub fn write(&self, bytes: &[u8]) -> Result<(), Fault> {
        assert_eq!(bytes.len(), self.payload.len());
        Ok(self.memory.write(&*self.whole, self.payload.start, bytes)?)
    }

    pub fn poison(&self, poison: u8) -> Result<(), Fault> {
        // Written from the host, since a driver's fill is itself under test.
        let block = vec![poison; self.payload.len().min(16 << 20)];
        for offset in self.payload.clone().step_by(block.len().max(1)) {
            self.memory.write(&*self.whole, offset, &block[..block.len().min(self.payload.end - offset)])?;
        }
        Ok(())
    }

    /// The payload of an output, once its guards are seen to be whole.
    pub fn read_output(&self, attempt: &mut Attempt, element_size: usize, before: Before) -> Result<Vec<u8>, Fault> {
        let mut bytes = self.read_whole()?;
        let before = &|at: usize| match before {
            Before::Poison(poison) => poison,
            Before::Bytes(bytes) => bytes[at],
        };
        attempt.returned(Returned {
            name: &self.name,
            bytes: &mut bytes,
            payload: self.payload.clone(),
            element_size,
            before,
        });
        self.check_guards(&bytes)?;
        bytes.truncate(self.payload.end);
        bytes.drain(..self.payload.start);
        Ok(bytes)
    }

    /// Checks that an input and its guards are as they were written.
    pub fn check_input(&self, written: &[u8]) -> Result<(), Fault> {
        let bytes = self.read_whole()?;
        self.check_guards(&bytes)?;
        match changes(written, &bytes[self.payload.clone()]) {
            None => Ok(()),
            Some((count, at)) => Err(Fault::Wrong(format!(
                "{}: this input was changed in {}, first at byte {at}, from {:#04x} to {:#04x}",
                self.name,
                crate::text::count(count, "byte"),
                written[at],
                bytes[self.payload.start + at]
            ))),
        }
    }

    fn read_whole(&self) -> Result<Vec<u8>, Fault> {
        let mut bytes = vec![0; self.payload.end + GUARD_BYTES];
        self.memory.read(&*self.whole, 0, &mut bytes)?;
        Ok(bytes)
    }

    fn check_guards(&self, bytes: &[u8]) -> Result<(), Fault> {
        let (leading, trailing) = self.guards.split_at(self.payload.start);
        let damage = |count: usize, place: String| {
            Fault::Damage(format!(
                "{}: {} of the guard changed, first at {place}",
                self.name,
                crate::text::count(count, "byte")
            ))
        };
        if let Some((count, at)) = changes(trailing, &bytes[self.payload.end..]) {
            return Err(damage(count, format!("byte {at} past the end")));
        }
        changes(leading, &bytes[..leading.len()])
            .map_or(Ok(()), |(count, at)| Err(damage(count, format!("byte {} before the start", leading.len() - at))))
    }
}

/// How many bytes differ, and the first that does.
pub fn changes(before: &[u8], after: &[u8]) -> Option<(usize, usize)> {
    if before == after {
        return None;
    }
    let mut differing = before.iter().zip(after).enumerate().filter(|(_, (old, new))| old != new).map(|(at, _)| at);
    differing.next().map(|first| (1 + differing.count(), first))
}

/// Finds the elements that held the poison after two rounds running, which no written one can.
#[derive(Default)]
pub struct Unwritten {
    /// Runs of elements that held the last round's poison.
    suspects: Vec<Range<usize>>,
}

impl Unwritten {
    /// Call it for each round, on the raw bytes. Gives the runs of unwritten elements.
    pub fn observe(&mut self, poison: u8, element_size: usize, bytes: &[u8]) -> Vec<Range<usize>> {
        let is_poison =
            |index: &usize| bytes[index * element_size..][..element_size].iter().all(|byte| *byte == poison);
        let unwritten = runs(self.suspects.iter().cloned().flatten().filter(is_poison));
        self.suspects = runs((0..bytes.len() / element_size).filter(is_poison));
        unwritten
    }
}

fn runs(indices: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for index in indices {
        match runs.last_mut() {
            Some(run) if run.end == index => run.end += 1,
            _ => runs.push(index..index + 1),
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_happens_to_be_the_poison_counts_as_written() {
        let mut tracker = Unwritten::default();
        assert_eq!(tracker.observe(0xa5, 2, &[0xa5, 0xa5, 0xa5, 0xa5, 0x5a, 0x5a]), []);
        let unwritten = tracker.observe(0x5a, 2, &[0xa5, 0xa5, 0x5a, 0x5a, 0x5a, 0x5a]);
        assert_eq!(unwritten.into_iter().flatten().collect::<Vec<_>>(), [1]);
    }
}

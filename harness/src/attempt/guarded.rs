//! Where an input or an output lives while a device works on it.

use std::ops::Range;

use super::guards::GUARD_BYTES;
use super::{Attempt, Fault, Guards, Kind, Mismatches, differing};
use crate::device::{Buffer, Memory};

/// A buffer, an image, or a tensor that the driver owns.
pub trait Location {
    fn guards(&self) -> &Guards;

    fn write(&mut self, payload: &[u8]) -> Result<(), Fault>;

    /// Fills the image that [`Location::guards`] describes. Where the device has no room for guards,
    /// they are painted on the host, around the copy.
    fn read(&self, image: &mut [u8]) -> Result<(), Fault>;

    /// Repeats `element` over the payload.
    fn fill(&mut self, element: &[u8]) -> Result<(), Fault> {
        self.write(&element.repeat(self.guards().payload_size() / element.len()))
    }

    /// Checks that an input and its guards are as they were written.
    fn check_unchanged(&self, written: &[u8]) -> Result<(), Fault> {
        check_whole(self, written)
    }
}

/// Large buffers pass through the host in pieces of this size. Fresh pages would cost more than the transfer.
const BLOCK_BYTES: usize = 16 << 20;

fn check_whole(location: &(impl Location + ?Sized), written: &[u8]) -> Result<(), Fault> {
    let guards = location.guards();
    let mut image = vec![0; guards.size];
    location.read(&mut image)?;
    let (payload, gaps) = guards.separate(&mut image);
    let mut changed = Mismatches::among(written.len(), "byte");
    add_changes(&mut changed, 0, written, payload);
    Fault::gather([guards.check(&gaps), changed.verdict(Kind::ChangedInput, &guards.name)])
}

/// Both are the part of an input from byte `start`.
fn add_changes(changed: &mut Mismatches, start: usize, written: &[u8], found: &[u8]) {
    for at in differing(written, found) {
        changed.add_byte(start + at, written[at], found[at], || format!("byte {}", start + at));
    }
}

/// A device buffer with guards before and after its data, and in any padding.
pub struct Guarded<'a> {
    pub(super) memory: &'a dyn Memory,
    view: Option<Box<dyn Buffer>>,
    pub(super) whole: Box<dyn Buffer>,
    pub(super) guards: Guards,
}

impl<'a> Guarded<'a> {
    /// What to list among a test's needs for a payload of `size` bytes.
    pub fn size_with_guards(size: usize) -> usize {
        size + 2 * GUARD_BYTES
    }

    /// `size` bytes with a guard on either side. On OpenCL that takes a sub-buffer.
    pub fn new(memory: &'a dyn Memory, attempt: &Attempt, name: &str, size: usize) -> Result<Self, Fault> {
        Self::in_parts(memory, attempt, name, std::iter::once(0..size), "part")
    }

    /// Data in `parts` of [`Guarded::buffer`], with guards between them too.
    pub fn in_parts(
        memory: &'a dyn Memory,
        attempt: &Attempt,
        name: &str,
        parts: impl Iterator<Item = Range<usize>>,
        part_word: &'static str,
    ) -> Result<Self, Fault> {
        let lead = GUARD_BYTES.next_multiple_of(attempt.device.limits.view_alignment.max(1));
        let parts: Vec<_> = parts.map(|part| lead + part.start..lead + part.end).collect();
        let size = parts.last().map_or(lead, |last| last.end) + GUARD_BYTES;
        Self::over(memory, memory.allocate(size)?, lead, Guards::between(name, size, parts, part_word))
    }

    /// A plain buffer, guarded only at its end. The result says so.
    pub fn trailing_only(
        memory: &'a dyn Memory,
        attempt: &mut Attempt,
        name: &str,
        size: usize,
    ) -> Result<Self, Fault> {
        attempt.note("buffers have no leading guard");
        Self::over(memory, memory.allocate(size + GUARD_BYTES)?, 0, Guards::around(name, 0, size))
    }

    /// Puts guards in a buffer that exists. The device is shown all of it from `lead` on, so that a driver
    /// which checks bounds lets an overrun reach the guard.
    pub fn over(memory: &'a dyn Memory, whole: Box<dyn Buffer>, lead: usize, guards: Guards) -> Result<Self, Fault> {
        let view = (lead > 0).then(|| memory.view(&*whole, lead, guards.size - lead)).transpose()?;
        if guards.parts.len() == 1 {
            let mut gaps = guards.gaps().filter(|(gap, _)| !gap.is_empty());
            gaps.try_for_each(|(gap, bytes)| memory.write(&*whole, gap.start, bytes))?;
        } else {
            memory.write(&*whole, 0, &guards.image(&vec![0; guards.payload_size()]))?;
        }
        Ok(Self { memory, view, whole, guards })
    }

    /// A buffer that holds `bytes`.
    pub fn holding(memory: &'a dyn Memory, attempt: &Attempt, name: &str, bytes: &[u8]) -> Result<Self, Fault> {
        let mut buffer = Self::new(memory, attempt, name, bytes.len())?;
        buffer.write(bytes).map(|()| buffer)
    }

    /// Some of its 32-bit words, by their indices.
    pub fn words(&self, indices: Range<usize>) -> Result<Vec<u32>, Fault> {
        let mut words = vec![u32::MAX; indices.len()];
        if !words.is_empty() {
            self.memory.read(self.buffer(), 4 * indices.start, bytemuck::cast_slice_mut(&mut words))?;
        }
        Ok(words)
    }

    /// For a buffer whose data is read by other means.
    pub fn check_guards(&self) -> Result<(), Fault> {
        let mut image = vec![0; self.guards.size];
        self.read(&mut image)?;
        self.guards.check(&self.guards.separate(&mut image).1)
    }

    /// What the device is given.
    pub fn buffer(&self) -> &dyn Buffer {
        self.view.as_deref().unwrap_or(&*self.whole)
    }
}

impl Location for Guarded<'_> {
    fn guards(&self) -> &Guards {
        &self.guards
    }

    fn write(&mut self, payload: &[u8]) -> Result<(), Fault> {
        assert_eq!(payload.len(), self.guards.payload_size());
        Ok(match &self.guards.parts[..] {
            [only] => self.memory.write(&*self.whole, only.start, payload),
            _ => self.memory.write(&*self.whole, 0, &self.guards.image(payload)),
        }?)
    }

    fn read(&self, image: &mut [u8]) -> Result<(), Fault> {
        Ok(self.memory.read(&*self.whole, 0, image)?)
    }

    fn check_unchanged(&self, written: &[u8]) -> Result<(), Fault> {
        if self.guards.parts.len() > 1 || written.len() <= BLOCK_BYTES {
            return check_whole(self, written);
        }
        let mut changed = Mismatches::among(written.len(), "byte");
        let mut block = vec![0; BLOCK_BYTES];
        for (start, written) in (0..).step_by(BLOCK_BYTES).zip(written.chunks(BLOCK_BYTES)) {
            let found = &mut block[..written.len()];
            // A read that did nothing would leave the block before, which may well be the same.
            found[0] = !written[0];
            self.memory.read(&*self.whole, self.guards.span().start + start, found)?;
            add_changes(&mut changed, start, written, found);
        }
        let guards = self.read_gaps(&self.guards).and_then(|gaps| self.guards.check(&gaps));
        Fault::gather([guards, changed.verdict(Kind::ChangedInput, &self.guards.name)])
    }

    /// From the host, since a driver's own fill is under test too.
    fn fill(&mut self, element: &[u8]) -> Result<(), Fault> {
        let [part] = &self.guards.parts[..] else {
            return self.write(&element.repeat(self.guards.payload_size() / element.len()));
        };
        let block = element.repeat(part.len().min(BLOCK_BYTES) / element.len());
        let write = |at: usize| self.memory.write(&*self.whole, at, &block[..block.len().min(part.end - at)]);
        Ok(part.clone().step_by(BLOCK_BYTES).try_for_each(write)?)
    }
}

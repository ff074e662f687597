//! The memory at one end of a copy, with room for guard bytes around it.

use std::ops::Range;
use std::sync::Arc;

use super::keys::Kind;
use crate::device::{Buffer, Memory, Pinned, Placement, Result};

/// A page, so that guards do not change how host memory is aligned.
pub const GUARD_BYTES: usize = 4096;

#[derive(Clone, Copy)]
pub struct End {
    pub kind: Kind,
    pub placement: Placement,
    pub trimmed: bool,
}

impl End {
    pub fn span(&self, extent: [usize; 3]) -> Range<usize> {
        self.placement.span(extent).expect("the keys were checked")
    }

    /// Of the memory that the call is given.
    pub fn length(&self, extent: [usize; 3]) -> usize {
        let whole_slices = self.placement.slice_pitch * (self.placement.origin[2] + extent[2]);
        if self.trimmed { self.span(extent).end } else { whole_slices }
    }
}

enum Arena {
    Host(Box<dyn Pinned>),
    Device(Arc<dyn Buffer>),
}

pub struct Site {
    view: Option<Box<dyn Buffer>>,
    arena: Arena,
    /// Where the memory that the call is given starts in the arena.
    base: usize,
    extent: [usize; 3],
    pub end: End,
}

/// What a call is given.
pub enum Access<'a> {
    Host(&'a mut [u8]),
    Device(&'a dyn Buffer),
}

impl Site {
    /// `room` is left for a destination in the same arena.
    pub fn new(memory: &dyn Memory, alignment: usize, mut end: End, extent: [usize; 3], room: usize) -> Result<Self> {
        let length = end.length(extent);
        let base = match end.kind {
            Kind::Pageable | Kind::Pinned => GUARD_BYTES,
            Kind::SubBuffer => GUARD_BYTES.next_multiple_of(alignment),
            _ => 0,
        };
        let size = base + length + GUARD_BYTES + room;
        let arena = match end.kind {
            Kind::Pageable => Arena::Host(Box::new(vec![0; size])),
            Kind::Pinned => Arena::Host(memory.pin(size)?),
            Kind::Mapped => Arena::Device(memory.allocate_mappable(size)?.into()),
            Kind::Pitched => {
                let [width, rows, slices] = [0, 1, 2].map(|axis| end.placement.origin[axis] + extent[axis]);
                let (buffer, pitch) = memory.allocate_pitched(width, rows * slices + 1)?;
                end.placement.row_pitch = pitch;
                end.placement.slice_pitch = pitch * rows;
                Arena::Device(buffer.into())
            }
            _ => Arena::Device(memory.allocate(size)?.into()),
        };
        Self::within(memory, arena, base, end, extent)
    }

    /// A destination in this site's arena.
    pub fn beside(&self, memory: &dyn Memory, alignment: usize, end: End) -> Result<Self> {
        let Arena::Device(buffer) = &self.arena else { unreachable!("the keys were checked") };
        let taken = self.base + self.end.length(self.extent);
        let base = if end.kind == Kind::Sibling { (taken + 1).next_multiple_of(alignment) } else { 0 };
        Self::within(memory, Arena::Device(buffer.clone()), base, end, self.extent)
    }

    fn within(memory: &dyn Memory, arena: Arena, base: usize, end: End, extent: [usize; 3]) -> Result<Self> {
        let view = match (&arena, end.kind) {
            (Arena::Device(whole), Kind::SubBuffer | Kind::Sibling) => {
                Some(memory.view(&**whole, base, end.length(extent))?)
            }
            _ => None,
        };
        Ok(Self { view, arena, base, extent, end })
    }

    /// Of the whole arena.
    pub fn size(&self) -> usize {
        match &self.arena {
            Arena::Host(host) => host.bytes().len(),
            Arena::Device(buffer) => buffer.size(),
        }
    }

    /// From the first byte copied to the last, in the arena.
    pub fn span(&self) -> Range<usize> {
        self.in_arena(self.end.span(self.extent))
    }

    pub fn rows(&self) -> impl Iterator<Item = Range<usize>> {
        self.end.placement.rows(self.extent).map(|row| self.in_arena(row))
    }

    fn in_arena(&self, range: Range<usize>) -> Range<usize> {
        self.base + range.start..self.base + range.end
    }

    /// The byte, row and slice of the copy at a place in the arena, unless that is a guard or padding.
    pub fn locate(&self, at: usize) -> Option<[usize; 3]> {
        let Placement { row_pitch, slice_pitch, .. } = self.end.placement;
        let offset = at.checked_sub(self.span().start)?;
        let place = [offset % slice_pitch % row_pitch, offset % slice_pitch / row_pitch, offset / slice_pitch];
        (0..3).all(|axis| place[axis] < self.extent[axis]).then_some(place)
    }

    pub fn access(&mut self) -> Access<'_> {
        match &mut self.arena {
            Arena::Host(host) => Access::Host(&mut host.bytes_mut()[self.base..]),
            Arena::Device(whole) => Access::Device(self.view.as_deref().unwrap_or(&**whole)),
        }
    }

    /// The span is mapped apart from its guards, so that maps start at the case's own offset.
    fn mapped_parts(&self) -> [Range<usize>; 3] {
        let span = self.span();
        [0..span.start, span.end..self.size(), span]
    }

    /// Sets the whole arena.
    pub fn store(&mut self, memory: &dyn Memory, image: &[u8]) -> Result<()> {
        let parts = self.mapped_parts();
        match &mut self.arena {
            Arena::Host(host) => host.bytes_mut().copy_from_slice(image),
            Arena::Device(buffer) if self.end.kind == Kind::Mapped => {
                for part in parts {
                    memory.write_mapped(&**buffer, part.start, &image[part])?;
                }
            }
            Arena::Device(buffer) => memory.write(&**buffer, 0, image)?,
        }
        Ok(())
    }

    /// Reads the whole arena.
    pub fn load(&self, memory: &dyn Memory, image: &mut [u8]) -> Result<()> {
        match &self.arena {
            Arena::Host(host) => image.copy_from_slice(host.bytes()),
            Arena::Device(buffer) if self.end.kind == Kind::Mapped => {
                for part in self.mapped_parts() {
                    memory.read_mapped(&**buffer, part.start, &mut image[part])?;
                }
            }
            Arena::Device(buffer) => memory.read(&**buffer, 0, image)?,
        }
        Ok(())
    }
}

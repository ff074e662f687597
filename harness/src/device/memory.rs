//! Buffers and transfers. Every call has finished when it returns.

use std::any::Any;
use std::ops::Range;

use super::{Error, Result};

/// Device memory, freed on drop. Only the back end that made it can look inside.
pub trait Buffer: Any + Send + Sync {
    fn size(&self) -> usize;
}

/// Page-locked host memory.
pub trait Pinned: Send + Sync {
    fn bytes(&self) -> &[u8];
    fn bytes_mut(&mut self) -> &mut [u8];
}

/// Where a box of bytes lies in a buffer or in host memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Placement {
    /// Byte, row and slice.
    pub origin: [usize; 3],
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Placement {
    /// A pitch of zero means that rows or slices are packed.
    pub fn resolved(self, extent: [usize; 3]) -> Self {
        let row_pitch = if self.row_pitch == 0 { extent[0] } else { self.row_pitch };
        let slice_pitch = if self.slice_pitch == 0 { row_pitch.saturating_mul(extent[1]) } else { self.slice_pitch };
        Self { origin: self.origin, row_pitch, slice_pitch }
    }

    /// From the box's first byte to its last. `None` if it is empty, overlaps itself or overflows.
    pub fn span(self, extent: [usize; 3]) -> Option<Range<usize>> {
        let Self { origin, row_pitch, slice_pitch } = self.resolved(extent);
        if extent.contains(&0) || row_pitch < extent[0] || slice_pitch < row_pitch.checked_mul(extent[1])? {
            return None;
        }
        let offset =
            |[x, y, z]: [usize; 3]| x.checked_add(y.checked_mul(row_pitch)?)?.checked_add(z.checked_mul(slice_pitch)?);
        let start = offset(origin)?;
        Some(start..start.checked_add(offset([extent[0], extent[1] - 1, extent[2] - 1])?)?)
    }

    /// Where each row lies, for a box that has a span.
    pub fn rows(self, extent: [usize; 3]) -> impl Iterator<Item = Range<usize>> {
        let Self { origin: [x, y, z], row_pitch, slice_pitch } = self.resolved(extent);
        (z..z + extent[2])
            .flat_map(move |slice| (y..y + extent[1]).map(move |row| slice * slice_pitch + row * row_pitch + x))
            .map(move |start| start..start + extent[0])
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Rectangle {
    /// Bytes, rows and slices.
    pub extent: [usize; 3],
    pub from: Placement,
    pub to: Placement,
}

impl Rectangle {
    /// The same with no pitch left at zero, once both boxes are seen to fit in their memory.
    pub fn within(&self, from_size: usize, to_size: usize) -> Result<Self> {
        for (placement, size) in [(self.from, from_size), (self.to, to_size)] {
            if placement.span(self.extent).is_none_or(|span| span.end > size) {
                let extent = self.extent;
                return Err(Error::Setup(format!("a box of {extent:?} at {placement:?} does not fit in {size} bytes")));
            }
        }
        Ok(Self { extent: self.extent, from: self.from.resolved(self.extent), to: self.to.resolved(self.extent) })
    }
}

/// `length` bytes from `offset`, if they lie inside `size`.
pub fn within(size: usize, offset: usize, length: usize) -> Result<Range<usize>> {
    match offset.checked_add(length) {
        Some(end) if end <= size => Ok(offset..end),
        _ => Err(Error::Setup(format!("{length} bytes at offset {offset} do not fit in a buffer of {size}"))),
    }
}

/// A back end's own type behind a buffer, an image or a program.
pub fn own<T: Any>(object: &dyn Any) -> Result<&T> {
    object.downcast_ref().ok_or_else(|| Error::Setup("an object of another back end was passed to this one".into()))
}

/// Checks what [`Memory::fill`] asks of its arguments.
pub fn check_pattern(offset: usize, size: usize, pattern: &[u8]) -> Result<()> {
    let length = pattern.len();
    if length.is_power_of_two() && offset.is_multiple_of(length) && size.is_multiple_of(length) {
        return Ok(());
    }
    Err(Error::Setup(format!("a pattern of {length} bytes cannot fill {size} bytes at offset {offset}")))
}

pub trait Memory: Sync {
    fn allocate(&self, size: usize) -> Result<Box<dyn Buffer>>;

    /// Rows padded as the device likes them, and their pitch.
    fn allocate_pitched(&self, row_bytes: usize, rows: usize) -> Result<(Box<dyn Buffer>, usize)>;

    /// Part of a buffer, which it keeps alive: a sub-buffer on OpenCL.
    /// `offset` is a multiple of the device's `view_alignment`.
    fn view(&self, whole: &dyn Buffer, offset: usize, size: usize) -> Result<Box<dyn Buffer>>;

    fn pin(&self, size: usize) -> Result<Box<dyn Pinned>>;

    fn write(&self, to: &dyn Buffer, offset: usize, bytes: &[u8]) -> Result<()>;
    fn read(&self, from: &dyn Buffer, offset: usize, bytes: &mut [u8]) -> Result<()>;
    fn copy(&self, from: &dyn Buffer, from_offset: usize, to: &dyn Buffer, to_offset: usize, size: usize)
    -> Result<()>;

    /// `offset` and `size` are multiples of the pattern's length, which is 1, 2 or 4 on every API.
    fn fill(&self, to: &dyn Buffer, offset: usize, size: usize, pattern: &[u8]) -> Result<()>;

    fn write_rectangle(&self, from: &[u8], to: &dyn Buffer, rectangle: &Rectangle) -> Result<()>;
    fn read_rectangle(&self, from: &dyn Buffer, to: &mut [u8], rectangle: &Rectangle) -> Result<()>;
    fn copy_rectangle(&self, from: &dyn Buffer, to: &dyn Buffer, rectangle: &Rectangle) -> Result<()>;

    /// A buffer that can be mapped into host memory.
    fn allocate_mappable(&self, size: usize) -> Result<Box<dyn Buffer>>;

    /// Maps part of a mappable buffer, stores `bytes` there, and unmaps it.
    fn write_mapped(&self, to: &dyn Buffer, offset: usize, bytes: &[u8]) -> Result<()>;

    fn read_mapped(&self, from: &dyn Buffer, offset: usize, bytes: &mut [u8]) -> Result<()>;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_must_fit_to_its_last_byte() {
        let from = Placement { origin: [1, 1, 1], row_pitch: 8, slice_pitch: 32 };
        let rectangle = Rectangle { extent: [3, 2, 1], from, to: Placement::default() };
        assert_eq!(from.rows(rectangle.extent).collect::<Vec<_>>(), [41..44, 49..52]);
        assert_eq!(rectangle.within(52, 6).unwrap().to.slice_pitch, 6);
        assert!(rectangle.within(51, 6).is_err());
        assert!(rectangle.within(52, 5).is_err());
        assert_eq!(Placement { origin: [0, usize::MAX, 0], ..from }.span([3, 2, 1]), None);
        assert_eq!(from.span([9, 2, 1]), None);
    }
}

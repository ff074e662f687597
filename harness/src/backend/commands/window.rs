//! Host memory that a driver may be working on. No reference to it is ever made.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use super::misuse;
use crate::device::commands::Region;
use crate::device::{Error, Result, within};

/// Drivers use a host pointer in place only if it is aligned well.
const PAGE: usize = 4096;

pub struct HostBytes {
    start: NonNull<u8>,
    layout: Layout,
}

impl HostBytes {
    pub fn new(contents: &[u8]) -> Result<Self> {
        let layout = Layout::from_size_align(contents.len().max(1), PAGE).map_err(|_| misuse("too much memory"))?;
        // SAFETY: the layout is not empty.
        let start = NonNull::new(unsafe { alloc::alloc(layout) });
        let start = start.ok_or_else(|| Error::Setup("the host is out of memory".into()))?;
        // SAFETY: that many bytes were just allocated.
        unsafe { start.as_ptr().copy_from_nonoverlapping(contents.as_ptr(), contents.len()) };
        Ok(Self { start, layout })
    }

    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }
}

impl Drop for HostBytes {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.start(), self.layout) };
    }
}

/// Rows of bytes that the host can reach.
#[derive(Clone, Copy)]
pub struct Window {
    pub start: *mut u8,
    /// Bytes, rows and slices.
    pub extent: [usize; 3],
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

impl Window {
    pub fn flat(start: *mut u8, size: usize) -> Self {
        Self { start, extent: [size, 1, 1], row_pitch: 0, slice_pitch: 0 }
    }

    /// Part of a flat window, if it lies in it.
    pub fn part(self, region: &Region) -> Result<Self> {
        let bytes = within(self.extent[0], region.origin[0], region.extent[0])?;
        Ok(Self::flat(self.start.wrapping_add(bytes.start), bytes.len()))
    }

    fn rows(self) -> impl Iterator<Item = *mut u8> {
        let [_, rows, slices] = self.extent;
        let offset = move |number| number / rows * self.slice_pitch + number % rows * self.row_pitch;
        (0..rows * slices).map(move |number| self.start.wrapping_add(offset(number)))
    }

    /// # Safety
    /// Every row must be there to read.
    pub unsafe fn read(self) -> Vec<u8> {
        let mut bytes = vec![0; self.extent.iter().product()];
        for (row, copy) in self.rows().zip(bytes.chunks_exact_mut(self.extent[0])) {
            // SAFETY: the caller vouches for the row, and the copy is as long.
            unsafe { row.copy_to_nonoverlapping(copy.as_mut_ptr(), copy.len()) };
        }
        bytes
    }

    /// Repeats `pattern` over the rows.
    ///
    /// # Safety
    /// Every row must be there to write.
    pub unsafe fn store(self, pattern: &[u8]) {
        let bytes: Vec<_> = pattern.iter().copied().cycle().take(self.extent.iter().product()).collect();
        for (row, bytes) in self.rows().zip(bytes.chunks_exact(self.extent[0])) {
            // SAFETY: the caller vouches for the row, and the bytes are as many.
            unsafe { row.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        }
    }
}

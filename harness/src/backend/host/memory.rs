//! Buffers in ordinary memory.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::device::{Buffer, Error, Memory, Pinned, Placement, Rectangle, Result, check_pattern, own, within};

const PITCH_ALIGNMENT: usize = 64;

pub struct HostMemory;

struct HostBuffer {
    whole: Arc<Mutex<Vec<u8>>>,
    part: Range<usize>,
}

impl Buffer for HostBuffer {
    fn size(&self) -> usize {
        self.part.len()
    }
}

impl Pinned for Vec<u8> {
    fn bytes(&self) -> &[u8] {
        self
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        self
    }
}

fn zeroed(size: usize) -> Result<Vec<u8>> {
    bytemuck::allocation::try_zeroed_vec(size)
        .map_err(|()| Error::Setup(format!("the host cannot allocate {size} bytes")))
}

/// Locks the whole allocation, so `visit` must not reach another view of it.
fn with_bytes<T>(buffer: &dyn Buffer, visit: impl FnOnce(&mut [u8]) -> Result<T>) -> Result<T> {
    let HostBuffer { whole, part } = own(buffer)?;
    visit(&mut whole.lock().unwrap()[part.clone()])
}

fn with_both(from: &dyn Buffer, to: &dyn Buffer, visit: impl FnOnce(&[u8]) -> Result<()>) -> Result<()> {
    if Arc::ptr_eq(&own::<HostBuffer>(from)?.whole, &own::<HostBuffer>(to)?.whole) {
        visit(&with_bytes(from, |bytes| Ok(bytes.to_vec()))?)
    } else {
        with_bytes(from, |bytes| visit(bytes))
    }
}

fn copy_box(from: &[u8], to: &mut [u8], rectangle: &Rectangle) -> Result<()> {
    let Rectangle { extent: [width, rows, slices], from: source, to: target } =
        rectangle.within(from.len(), to.len())?;
    // Walks by pitches instead of calling `Placement::rows`, which the `copy` reference uses.
    let start = |at: Placement| at.span(rectangle.extent).map_or(0, |span| span.start);
    let sources = from[start(source)..].chunks(source.slice_pitch);
    for (from, to) in sources.zip(to[start(target)..].chunks_mut(target.slice_pitch)).take(slices) {
        for (from, to) in from.chunks(source.row_pitch).zip(to.chunks_mut(target.row_pitch)).take(rows) {
            to[..width].copy_from_slice(&from[..width]);
        }
    }
    Ok(())
}

impl HostMemory {
    /// Lets `visit` work on part of a buffer, under the buffer's lock.
    pub fn map(&self, buffer: &dyn Buffer, offset: usize, size: usize, visit: &mut dyn FnMut(&mut [u8])) -> Result<()> {
        with_bytes(buffer, |bytes| within(bytes.len(), offset, size).map(|part| visit(&mut bytes[part])))
    }
}

impl Memory for HostMemory {
    fn allocate(&self, size: usize) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(HostBuffer { whole: Arc::new(Mutex::new(zeroed(size)?)), part: 0..size }))
    }

    fn allocate_pitched(&self, row_bytes: usize, rows: usize) -> Result<(Box<dyn Buffer>, usize)> {
        let pitch = row_bytes.next_multiple_of(PITCH_ALIGNMENT);
        Ok((self.allocate(pitch.saturating_mul(rows))?, pitch))
    }

    fn view(&self, whole: &dyn Buffer, offset: usize, size: usize) -> Result<Box<dyn Buffer>> {
        within(whole.size(), offset, size)?;
        let HostBuffer { whole, part } = own(whole)?;
        Ok(Box::new(HostBuffer { whole: whole.clone(), part: part.start + offset..part.start + offset + size }))
    }

    fn pin(&self, size: usize) -> Result<Box<dyn Pinned>> {
        Ok(Box::new(zeroed(size)?))
    }

    fn write(&self, to: &dyn Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        self.map(to, offset, bytes.len(), &mut |to| to.copy_from_slice(bytes))
    }

    fn read(&self, from: &dyn Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.map(from, offset, bytes.len(), &mut |from| bytes.copy_from_slice(from))
    }

    fn copy(&self, from: &dyn Buffer, start: usize, to: &dyn Buffer, offset: usize, size: usize) -> Result<()> {
        with_both(&*self.view(from, start, size)?, to, |bytes| self.write(to, offset, bytes))
    }

    fn fill(&self, to: &dyn Buffer, offset: usize, size: usize, pattern: &[u8]) -> Result<()> {
        check_pattern(offset, size, pattern)?;
        let block = pattern.repeat(1024);
        self.map(to, offset, size, &mut |to| {
            to.chunks_mut(block.len()).for_each(|part| part.copy_from_slice(&block[..part.len()]));
        })
    }

    fn write_rectangle(&self, from: &[u8], to: &dyn Buffer, rectangle: &Rectangle) -> Result<()> {
        with_bytes(to, |to| copy_box(from, to, rectangle))
    }

    fn read_rectangle(&self, from: &dyn Buffer, to: &mut [u8], rectangle: &Rectangle) -> Result<()> {
        with_bytes(from, |from| copy_box(from, to, rectangle))
    }

    fn copy_rectangle(&self, from: &dyn Buffer, to: &dyn Buffer, rectangle: &Rectangle) -> Result<()> {
        with_both(from, to, |from| self.write_rectangle(from, to, rectangle))
    }

    fn allocate_mappable(&self, size: usize) -> Result<Box<dyn Buffer>> {
        self.allocate(size)
    }

    fn write_mapped(&self, to: &dyn Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        self.write(to, offset, bytes)
    }

    fn read_mapped(&self, from: &dyn Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.read(from, offset, bytes)
    }
}

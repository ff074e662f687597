//! Buffers, sub-buffers and transfers.

use std::ptr::{self, NonNull};
use std::sync::Arc;

use opencl3::command_queue::{self as queue, CommandQueue};
use opencl3::memory::{
    CL_BUFFER_CREATE_TYPE_REGION, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, create_buffer,
    create_sub_buffer, release_mem_object,
};
use opencl3::types::{CL_BLOCKING, cl_mem, cl_mem_flags};

use super::context::{Checked, Context, wait};
use super::describe::view_alignment;
use crate::device::{Buffer, Error, Memory, Pinned, Rectangle, Result, check_pattern, own, within};

/// A memory object, released on drop.
pub struct Object(pub cl_mem);

// SAFETY: OpenCL's calls on memory objects are thread-safe.
unsafe impl Send for Object {}
// SAFETY: as above.
unsafe impl Sync for Object {}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: this holds one reference, and no command that uses it is pending.
        let _ = unsafe { release_mem_object(self.0) };
    }
}

struct ClBuffer {
    sub_buffer: Option<Object>,
    /// Sub-buffers cannot nest, so every view is made from this.
    whole: Arc<Object>,
    offset: usize,
    size: usize,
}

impl Buffer for ClBuffer {
    fn size(&self) -> usize {
        self.size
    }
}

pub fn handle(buffer: &dyn Buffer) -> Result<cl_mem> {
    let buffer: &ClBuffer = own(buffer)?;
    Ok(buffer.sub_buffer.as_ref().unwrap_or(&buffer.whole).0)
}

/// The handle, if the range lies in the buffer and is not empty, which OpenCL would refuse.
fn part(buffer: &dyn Buffer, offset: usize, size: usize) -> Result<Option<cl_mem>> {
    within(buffer.size(), offset, size)?;
    Ok(Some(handle(buffer)?).filter(|_| size > 0))
}

/// Part of a buffer, mapped for as long as this lives.
///
/// Two mappings of one buffer may show the same bytes, so references to them are made only for `Pinned`
/// memory, whose buffer nothing else can reach.
struct Mapping {
    queue: Arc<CommandQueue>,
    buffer: cl_mem,
    bytes: Option<NonNull<[u8]>>,
    /// A buffer of its own, for `Pinned` memory.
    _owned: Option<Box<dyn Buffer>>,
}

// SAFETY: the mapped bytes are reached only through borrows of the mapping.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

impl Mapping {
    fn unmap(&mut self) -> Result<()> {
        let Some(bytes) = self.bytes.take() else { return Ok(()) };
        // SAFETY: the pointer came from mapping this buffer, and is not used again.
        let enqueued = unsafe {
            queue::enqueue_unmap_mem_object(self.queue.get(), self.buffer, bytes.as_ptr().cast(), 0, ptr::null())
        };
        wait("clEnqueueUnmapMemObject", enqueued).map(drop)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let _ = self.unmap();
    }
}

impl Pinned for Mapping {
    fn bytes(&self) -> &[u8] {
        // SAFETY: the bytes stay mapped while they are `Some`.
        self.bytes.map_or(&[], |bytes| unsafe { bytes.as_ref() })
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and the borrow is exclusive.
        self.bytes.map_or(&mut [], |mut bytes| unsafe { bytes.as_mut() })
    }
}

impl Context {
    fn create_buffer(&self, flags: cl_mem_flags, size: usize) -> Result<Box<dyn Buffer>> {
        // SAFETY: no host pointer is given.
        let created = unsafe { create_buffer(self.context.get(), flags, size.max(1), ptr::null_mut()) };
        let whole = Arc::new(Object(created.checked("clCreateBuffer")?));
        Ok(Box::new(ClBuffer { sub_buffer: None, whole, offset: 0, size }))
    }

    fn mapping(&self, buffer: &dyn Buffer, offset: usize, size: usize) -> Result<Mapping> {
        let mut start = ptr::null_mut();
        let access = CL_MAP_READ | CL_MAP_WRITE;
        let queue = self.queue();
        if let Some(buffer) = part(buffer, offset, size)? {
            // SAFETY: the range lies in the buffer.
            wait("clEnqueueMapBuffer", unsafe {
                queue::enqueue_map_buffer(queue, buffer, CL_BLOCKING, access, offset, size, &mut start, 0, ptr::null())
            })?;
            if start.is_null() {
                return Err(Error::Refused("clEnqueueMapBuffer succeeded and returned null".into()));
            }
        }
        let bytes = NonNull::new(start.cast()).map(|start| NonNull::slice_from_raw_parts(start, size));
        Ok(Mapping { queue: self.queue.clone(), buffer: handle(buffer)?, bytes, _owned: None })
    }
}

impl Memory for Context {
    fn allocate(&self, size: usize) -> Result<Box<dyn Buffer>> {
        self.create_buffer(CL_MEM_READ_WRITE, size)
    }

    fn allocate_pitched(&self, row_bytes: usize, rows: usize) -> Result<(Box<dyn Buffer>, usize)> {
        let pitch = row_bytes.next_multiple_of(view_alignment(&self.device).checked("clGetDeviceInfo")?);
        Ok((self.allocate(pitch.saturating_mul(rows))?, pitch))
    }

    fn view(&self, whole: &dyn Buffer, offset: usize, size: usize) -> Result<Box<dyn Buffer>> {
        within(whole.size(), offset, size)?;
        let parent: &ClBuffer = own(whole)?;
        let whole = parent.whole.clone();
        let offset = parent.offset + offset;
        // SAFETY: a `cl_buffer_region` is an origin and a size, and flags of zero are inherited.
        let created =
            unsafe { create_sub_buffer(whole.0, 0, CL_BUFFER_CREATE_TYPE_REGION, [offset, size].as_ptr().cast()) };
        Ok(Box::new(ClBuffer { sub_buffer: Some(Object(created.checked("clCreateSubBuffer")?)), whole, offset, size }))
    }

    /// OpenCL has no call for this. Mapping a host-allocated buffer is what vendors advise.
    fn pin(&self, size: usize) -> Result<Box<dyn Pinned>> {
        let buffer = self.allocate_mappable(size)?;
        let mut mapping = self.mapping(&*buffer, 0, size)?;
        mapping._owned = Some(buffer);
        mapping.bytes_mut().fill(0);
        Ok(Box::new(mapping))
    }

    fn write(&self, to: &dyn Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        let size = bytes.len();
        let from = bytes.as_ptr().cast();
        let Some(to) = part(to, offset, size)? else { return Ok(()) };
        // SAFETY: the call blocks, so the bytes outlive it.
        let enqueued =
            unsafe { queue::enqueue_write_buffer(self.queue(), to, CL_BLOCKING, offset, size, from, 0, ptr::null()) };
        wait("clEnqueueWriteBuffer", enqueued).map(drop)
    }

    fn read(&self, from: &dyn Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let size = bytes.len();
        let to = bytes.as_mut_ptr().cast();
        let Some(from) = part(from, offset, size)? else { return Ok(()) };
        // SAFETY: the call blocks, so the bytes outlive it.
        let enqueued =
            unsafe { queue::enqueue_read_buffer(self.queue(), from, CL_BLOCKING, offset, size, to, 0, ptr::null()) };
        wait("clEnqueueReadBuffer", enqueued).map(drop)
    }

    fn copy(&self, from: &dyn Buffer, start: usize, to: &dyn Buffer, offset: usize, size: usize) -> Result<()> {
        let Some((from, to)) = part(from, start, size)?.zip(part(to, offset, size)?) else { return Ok(()) };
        // SAFETY: both ranges lie in their buffers.
        let enqueued =
            unsafe { queue::enqueue_copy_buffer(self.queue(), from, to, start, offset, size, 0, ptr::null()) };
        wait("clEnqueueCopyBuffer", enqueued).map(drop)
    }

    fn fill(&self, to: &dyn Buffer, offset: usize, size: usize, pattern: &[u8]) -> Result<()> {
        check_pattern(offset, size, pattern)?;
        let Some(to) = part(to, offset, size)? else { return Ok(()) };
        let length = pattern.len();
        let pattern = pattern.as_ptr().cast();
        // SAFETY: the range lies in the buffer, and the pattern has the length given.
        let enqueued =
            unsafe { queue::enqueue_fill_buffer(self.queue(), to, pattern, length, offset, size, 0, ptr::null()) };
        wait("clEnqueueFillBuffer", enqueued).map(drop)
    }

    fn write_rectangle(&self, from: &[u8], to: &dyn Buffer, rectangle: &Rectangle) -> Result<()> {
        let Rectangle { extent, from: host, to: device } = rectangle.within(from.len(), to.size())?;
        // SAFETY: both boxes fit, and the call blocks.
        #[rustfmt::skip]
        let enqueued = unsafe {
            queue::enqueue_write_buffer_rect(
                self.queue(), handle(to)?, CL_BLOCKING, device.origin.as_ptr(), host.origin.as_ptr(), extent.as_ptr(),
                device.row_pitch, device.slice_pitch, host.row_pitch, host.slice_pitch, from.as_ptr().cast(),
                0, ptr::null(),
            )
        };
        wait("clEnqueueWriteBufferRect", enqueued).map(drop)
    }

    fn read_rectangle(&self, from: &dyn Buffer, to: &mut [u8], rectangle: &Rectangle) -> Result<()> {
        let Rectangle { extent, from: device, to: host } = rectangle.within(from.size(), to.len())?;
        // SAFETY: both boxes fit, and the call blocks.
        #[rustfmt::skip]
        let enqueued = unsafe {
            queue::enqueue_read_buffer_rect(
                self.queue(), handle(from)?, CL_BLOCKING, device.origin.as_ptr(), host.origin.as_ptr(), extent.as_ptr(),
                device.row_pitch, device.slice_pitch, host.row_pitch, host.slice_pitch, to.as_mut_ptr().cast(),
                0, ptr::null(),
            )
        };
        wait("clEnqueueReadBufferRect", enqueued).map(drop)
    }

    fn copy_rectangle(&self, from: &dyn Buffer, to: &dyn Buffer, rectangle: &Rectangle) -> Result<()> {
        let Rectangle { extent, from: source, to: target } = rectangle.within(from.size(), to.size())?;
        // SAFETY: both boxes fit.
        #[rustfmt::skip]
        let enqueued = unsafe {
            queue::enqueue_copy_buffer_rect(
                self.queue(), handle(from)?, handle(to)?, source.origin.as_ptr(), target.origin.as_ptr(),
                extent.as_ptr(), source.row_pitch, source.slice_pitch, target.row_pitch, target.slice_pitch,
                0, ptr::null(),
            )
        };
        wait("clEnqueueCopyBufferRect", enqueued).map(drop)
    }

    fn allocate_mappable(&self, size: usize) -> Result<Box<dyn Buffer>> {
        self.create_buffer(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size)
    }

    fn write_mapped(&self, to: &dyn Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        let mut mapping = self.mapping(to, offset, bytes.len())?;
        if let Some(mapped) = mapping.bytes {
            // SAFETY: that many bytes are mapped, and no reference to them is made.
            unsafe { mapped.cast::<u8>().as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        }
        mapping.unmap()
    }

    fn read_mapped(&self, from: &dyn Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let mut mapping = self.mapping(from, offset, bytes.len())?;
        if let Some(mapped) = mapping.bytes {
            // SAFETY: that many bytes are mapped, and no reference to them is made.
            unsafe { mapped.cast::<u8>().as_ptr().copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        }
        mapping.unmap()
    }
}

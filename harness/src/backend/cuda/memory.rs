//! Device memory, page-locked host memory and transfers.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUdeviceptr, CUmemorytype};

use super::context::{Context, Handle};
use super::driver::{cu, cu_wait};
use crate::device::{Buffer, Error, Memory, Pinned, Placement, Rectangle, Result, check_pattern, own, within};

/// The widest access for which cuMemAllocPitch can align rows.
const WIDEST_ELEMENT: u32 = 16;

struct Allocation {
    context: Handle,
    address: CUdeviceptr,
    /// Null unless this is page-locked host memory.
    host: *mut u8,
    size: usize,
    /// Another process allocated it.
    is_imported: bool,
}

// SAFETY: the memory belongs to no thread, and freeing it binds the context first.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    fn on_device(context: &Context, address: CUdeviceptr, size: usize) -> Self {
        Self { context: context.handle, address, host: ptr::null_mut(), size, is_imported: false }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let _ = self.context.bind();
        // SAFETY: the memory came from the matching call, and nothing uses it any more.
        let _ = unsafe {
            if self.is_imported {
                cu!(cuIpcCloseMemHandle(self.address))
            } else if self.host.is_null() {
                cu!(cuMemFree_v2(self.address))
            } else {
                cu!(cuMemFreeHost(self.host.cast()))
            }
        };
    }
}

impl Pinned for Allocation {
    fn bytes(&self) -> &[u8] {
        // SAFETY: only host allocations are handed out as `Pinned`, and they were zeroed.
        unsafe { std::slice::from_raw_parts(self.host, self.size) }
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.host, self.size) }
    }
}

struct CudaBuffer {
    whole: Arc<Allocation>,
    offset: usize,
    size: usize,
}

impl Buffer for CudaBuffer {
    fn size(&self) -> usize {
        self.size
    }
}

fn buffer(whole: Allocation) -> Box<dyn Buffer> {
    Box::new(CudaBuffer { size: whole.size, offset: 0, whole: Arc::new(whole) })
}

/// Part of another process's allocation, which was opened at `start`.
pub fn imported(context: &Context, start: CUdeviceptr, offset: usize, size: usize) -> Box<dyn Buffer> {
    let mut whole = Allocation::on_device(context, start, offset + size);
    whole.is_imported = true;
    Box::new(CudaBuffer { whole: Arc::new(whole), offset, size })
}

/// Where the buffer's allocation starts, and where in it the buffer does.
pub fn allocation_of(buffer: &dyn Buffer) -> Result<(CUdeviceptr, usize)> {
    let CudaBuffer { whole, offset, .. } = own(buffer)?;
    Ok((whole.address, *offset))
}

pub fn address(buffer: &dyn Buffer) -> Result<CUdeviceptr> {
    allocation_of(buffer).map(|(start, offset)| start + offset as u64)
}

/// The address of a range that lies in the buffer.
pub fn part(buffer: &dyn Buffer, offset: usize, size: usize) -> Result<CUdeviceptr> {
    Ok(address(buffer)? + within(buffer.size(), offset, size)?.start as u64)
}

/// One end of a rectangular copy: the kind of memory, and its address in either form.
type End = (CUmemorytype, *mut c_void, CUdeviceptr);

fn on_host(bytes: *const u8) -> End {
    (CUmemorytype::CU_MEMORYTYPE_HOST, bytes.cast_mut().cast(), 0)
}

fn on_device(buffer: &dyn Buffer) -> Result<End> {
    Ok((CUmemorytype::CU_MEMORYTYPE_DEVICE, ptr::null_mut(), address(buffer)?))
}

/// The rows of a slice. A single slice may have any pitch, and need only hold the box.
fn slice_rows(at: Placement, extent: [usize; 3]) -> Result<usize> {
    if at.origin[2] + extent[2] == 1 {
        Ok(at.origin[1] + extent[1])
    } else if at.slice_pitch.is_multiple_of(at.row_pitch) {
        Ok(at.slice_pitch / at.row_pitch)
    } else {
        Err(Error::Setup("a slice pitch must be a multiple of the row pitch".into()))
    }
}

impl Context {
    fn allocate_on_host(&self, size: usize, flags: u32) -> Result<Allocation> {
        let mut host = ptr::null_mut();
        self.bind()?;
        // SAFETY: the call writes one pointer.
        unsafe { cu!(cuMemHostAlloc(&mut host, size.max(1), flags)) }?;
        // SAFETY: that many bytes were just allocated.
        unsafe { host.cast::<u8>().write_bytes(0, size) };
        Ok(Allocation { context: self.handle, address: 0, host: host.cast(), size, is_imported: false })
    }

    /// # Safety
    /// Each box must fit in the memory at its end.
    unsafe fn copy_box(&self, source: End, target: End, Rectangle { extent, from, to }: Rectangle) -> Result<()> {
        let copy = sys::CUDA_MEMCPY3D {
            srcXInBytes: from.origin[0],
            srcY: from.origin[1],
            srcZ: from.origin[2],
            srcLOD: 0,
            srcMemoryType: source.0,
            srcHost: source.1,
            srcDevice: source.2,
            srcArray: ptr::null_mut(),
            reserved0: ptr::null_mut(),
            srcPitch: from.row_pitch,
            srcHeight: slice_rows(from, extent)?,
            dstXInBytes: to.origin[0],
            dstY: to.origin[1],
            dstZ: to.origin[2],
            dstLOD: 0,
            dstMemoryType: target.0,
            dstHost: target.1,
            dstDevice: target.2,
            dstArray: ptr::null_mut(),
            reserved1: ptr::null_mut(),
            dstPitch: to.row_pitch,
            dstHeight: slice_rows(to, extent)?,
            WidthInBytes: extent[0],
            Height: extent[1],
            Depth: extent[2],
        };
        // SAFETY: the caller vouches for the boxes, and the copy ends before this returns.
        unsafe { cu_wait!(self, cuMemcpy3D_v2(&copy)) }
    }
}

impl Memory for Context {
    fn allocate(&self, size: usize) -> Result<Box<dyn Buffer>> {
        let mut address = 0;
        self.bind()?;
        // SAFETY: the call writes one address.
        unsafe { cu!(cuMemAlloc_v2(&mut address, size.max(1))) }?;
        Ok(buffer(Allocation::on_device(self, address, size)))
    }

    fn allocate_pitched(&self, row_bytes: usize, rows: usize) -> Result<(Box<dyn Buffer>, usize)> {
        let mut address = 0;
        let mut pitch = 0;
        self.bind()?;
        // SAFETY: the call writes one address and one size.
        unsafe { cu!(cuMemAllocPitch_v2(&mut address, &mut pitch, row_bytes, rows, WIDEST_ELEMENT)) }?;
        Ok((buffer(Allocation::on_device(self, address, pitch * rows)), pitch))
    }

    fn view(&self, whole: &dyn Buffer, offset: usize, size: usize) -> Result<Box<dyn Buffer>> {
        within(whole.size(), offset, size)?;
        let parent: &CudaBuffer = own(whole)?;
        Ok(Box::new(CudaBuffer { whole: parent.whole.clone(), offset: parent.offset + offset, size }))
    }

    fn pin(&self, size: usize) -> Result<Box<dyn Pinned>> {
        Ok(Box::new(self.allocate_on_host(size, 0)?))
    }

    fn write(&self, to: &dyn Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        let to = part(to, offset, bytes.len())?;
        // SAFETY: the range lies in the buffer, and the copy ends before this returns.
        unsafe { cu_wait!(self, cuMemcpyHtoD_v2(to, bytes.as_ptr().cast(), bytes.len())) }
    }

    fn read(&self, from: &dyn Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let from = part(from, offset, bytes.len())?;
        // SAFETY: the range lies in the buffer, and the copy ends before this returns.
        unsafe { cu_wait!(self, cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), from, bytes.len())) }
    }

    fn copy(&self, from: &dyn Buffer, start: usize, to: &dyn Buffer, offset: usize, size: usize) -> Result<()> {
        let from = part(from, start, size)?;
        let to = part(to, offset, size)?;
        // SAFETY: both ranges lie in their buffers.
        unsafe { cu_wait!(self, cuMemcpyDtoD_v2(to, from, size)) }
    }

    fn fill(&self, to: &dyn Buffer, offset: usize, size: usize, pattern: &[u8]) -> Result<()> {
        check_pattern(offset, size, pattern)?;
        let to = part(to, offset, size)?;
        let count = size / pattern.len();
        // SAFETY: the range lies in the buffer, and is aligned to the pattern.
        unsafe {
            match *pattern {
                [a] => cu_wait!(self, cuMemsetD8_v2(to, a, count)),
                [a, b] => cu_wait!(self, cuMemsetD16_v2(to, u16::from_le_bytes([a, b]), count)),
                [a, b, c, d] => {
                    cu_wait!(self, cuMemsetD32_v2(to, u32::from_le_bytes([a, b, c, d]), count))
                }
                _ => Err(Error::Unsupported("CUDA fills with patterns of 1, 2 or 4 bytes".into())),
            }
        }
    }

    fn write_rectangle(&self, from: &[u8], to: &dyn Buffer, rectangle: &Rectangle) -> Result<()> {
        // SAFETY: `within` checks both boxes.
        unsafe { self.copy_box(on_host(from.as_ptr()), on_device(to)?, rectangle.within(from.len(), to.size())?) }
    }

    fn read_rectangle(&self, from: &dyn Buffer, to: &mut [u8], rectangle: &Rectangle) -> Result<()> {
        let rectangle = rectangle.within(from.size(), to.len())?;
        // SAFETY: `within` checked both boxes.
        unsafe { self.copy_box(on_device(from)?, on_host(to.as_mut_ptr()), rectangle) }
    }

    fn copy_rectangle(&self, from: &dyn Buffer, to: &dyn Buffer, rectangle: &Rectangle) -> Result<()> {
        // SAFETY: `within` checks both boxes.
        unsafe { self.copy_box(on_device(from)?, on_device(to)?, rectangle.within(from.size(), to.size())?) }
    }

    /// Page-locked host memory that the device addresses in place.
    fn allocate_mappable(&self, size: usize) -> Result<Box<dyn Buffer>> {
        let mut whole = self.allocate_on_host(size, sys::CU_MEMHOSTALLOC_DEVICEMAP)?;
        // SAFETY: the memory was allocated for mapping, and the call writes one address.
        unsafe { cu!(cuMemHostGetDevicePointer_v2(&mut whole.address, whole.host.cast(), 0)) }?;
        Ok(buffer(whole))
    }

    fn write_mapped(&self, to: &dyn Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        let mapped = mapped_address(to, offset, bytes.len())?;
        // SAFETY: the range lies in the allocation, to which no reference is ever made.
        unsafe { mapped.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    fn read_mapped(&self, from: &dyn Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let mapped = mapped_address(from, offset, bytes.len())?;
        // SAFETY: the range lies in the allocation, to which no reference is ever made.
        unsafe { mapped.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }
}

/// Where the host sees `size` bytes of a mappable buffer.
fn mapped_address(buffer: &dyn Buffer, offset: usize, size: usize) -> Result<*mut u8> {
    within(buffer.size(), offset, size)?;
    let CudaBuffer { whole, offset: start, .. } = own(buffer)?;
    if whole.host.is_null() {
        return Err(Error::Setup("this buffer was not allocated for mapping".into()));
    }
    Ok(whole.host.wrapping_add(start + offset))
}

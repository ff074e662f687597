//! A list's memory: making it, and describing its ends to the driver.

use std::ffi::c_uint;
use std::ptr;

use cudarc::driver::sys::CUmemorytype::{CU_MEMORYTYPE_ARRAY, CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST};
use cudarc::driver::sys::{CUDA_MEMCPY3D, CUarray, CUdeviceptr, CUstream};

use super::Objects;
use super::abi::{self, AccessRights, AllocationProperties, ArrayShape, Location, Outcome, issue};
use crate::backend::commands::{Window, misuse};
use crate::backend::cuda::driver::cu;
use crate::device::commands::{Allocation, Region, Residence};
use crate::device::{ChannelType, ImageFormat, Result, within};

#[derive(Clone, Copy)]
pub enum Memory {
    Host(*mut u8),
    Device(CUdeviceptr),
    Array(CUarray),
    /// Its first contents wait in page-locked memory.
    Pool {
        address: Option<CUdeviceptr>,
        first: *mut u8,
    },
    Virtual {
        address: CUdeviceptr,
        physical: Physical,
    },
}

#[derive(Clone, Copy)]
pub struct Physical {
    handle: u64,
    size: usize,
}

/// Where a copy reads or writes.
#[derive(Clone, Copy)]
pub enum End {
    Host(*mut u8),
    Device(CUdeviceptr),
    /// With the byte, row and slice of its origin.
    Array(CUarray, [usize; 3]),
}

/// `extent` counts bytes, rows and slices. An end that is no array is dense.
pub fn box_copy(from: End, to: End, extent: [usize; 3]) -> CUDA_MEMCPY3D {
    let parts = |end| match end {
        End::Host(start) => (CU_MEMORYTYPE_HOST, start, 0, ptr::null_mut(), [0; 3]),
        End::Device(address) => (CU_MEMORYTYPE_DEVICE, ptr::null_mut(), address, ptr::null_mut(), [0; 3]),
        End::Array(array, origin) => (CU_MEMORYTYPE_ARRAY, ptr::null_mut(), 0, array, origin),
    };
    let (from_kind, from_host, from_device, from_array, from_origin) = parts(from);
    let (to_kind, to_host, to_device, to_array, to_origin) = parts(to);
    CUDA_MEMCPY3D {
        srcXInBytes: from_origin[0],
        srcY: from_origin[1],
        srcZ: from_origin[2],
        srcLOD: 0,
        srcMemoryType: from_kind,
        srcHost: from_host.cast(),
        srcDevice: from_device,
        srcArray: from_array,
        reserved0: ptr::null_mut(),
        srcPitch: extent[0],
        srcHeight: extent[1],
        dstXInBytes: to_origin[0],
        dstY: to_origin[1],
        dstZ: to_origin[2],
        dstLOD: 0,
        dstMemoryType: to_kind,
        dstHost: to_host.cast(),
        dstDevice: to_device,
        dstArray: to_array,
        reserved1: ptr::null_mut(),
        dstPitch: extent[0],
        dstHeight: extent[1],
        WidthInBytes: extent[0],
        Height: extent[1],
        Depth: extent[2],
    }
}

/// A `CUarray_format`. Whether it is normalised is up to the texture.
fn array_format(stored: ChannelType) -> c_uint {
    use ChannelType::*;
    match stored {
        U8 | Unorm8 => 0x01,
        U16 | Unorm16 => 0x02,
        U32 => 0x03,
        I8 | Snorm8 => 0x08,
        I16 | Snorm16 => 0x09,
        I32 => 0x0a,
        F16 => 0x10,
        F32 => 0x20,
    }
}

impl Objects<'_> {
    pub(super) fn allocate(&mut self, Allocation { residence, contents }: &Allocation) -> Outcome {
        let memory = match residence {
            Residence::Host => Memory::Host(self.pinned(contents)?),
            Residence::Pool => Memory::Pool { address: None, first: self.pinned(contents)? },
            Residence::Buffer(flags) if flags.is_empty() => Memory::Device(self.device_memory(contents.len())?),
            Residence::Image(format, flags) if flags.is_empty() => Memory::Array(self.array(format)?),
            Residence::Virtual => {
                let physical = self.physical(contents.len())?;
                Memory::Virtual { address: self.map(physical)?, physical }
            }
            Residence::Within { whole, bytes } => match self.memory[*whole] {
                Memory::Virtual { physical, .. } => Memory::Device(self.map(physical)? + bytes.start as u64),
                _ => return Err(misuse("CUDA has no sub-buffers").into()),
            },
            _ => return Err(misuse("CUDA has no such memory").into()),
        };
        self.memory.push(memory);
        if let Residence::Buffer(_) | Residence::Image(..) | Residence::Virtual = residence {
            let whole = self.scene.whole(self.memory.len() - 1);
            // SAFETY: the contents have the memory's size, and are only read.
            unsafe {
                copy_now(End::Host(contents.as_ptr().cast_mut()), self.end(&whole)?, self.scene.byte_extent(&whole))
            }?;
        }
        Ok(())
    }

    fn pinned(&mut self, contents: &[u8]) -> Result<*mut u8> {
        let mut start = ptr::null_mut();
        // SAFETY: the call writes one pointer.
        unsafe { cu!(cuMemHostAlloc(&mut start, contents.len(), 0)) }?;
        // SAFETY: a session waits for the device before it cleans up.
        self.cleanup.add(move || Ok(unsafe { cu!(cuMemFreeHost(start)) }?));
        // SAFETY: that many bytes were just allocated.
        unsafe { start.cast::<u8>().copy_from_nonoverlapping(contents.as_ptr(), contents.len()) };
        Ok(start.cast())
    }

    fn device_memory(&mut self, size: usize) -> Result<CUdeviceptr> {
        let mut address = 0;
        // SAFETY: the call writes one address.
        unsafe { cu!(cuMemAlloc_v2(&mut address, size)) }?;
        // SAFETY: a session waits for the device before it cleans up.
        self.cleanup.add(move || Ok(unsafe { cu!(cuMemFree_v2(address)) }?));
        Ok(address)
    }

    fn array(&mut self, format: &ImageFormat) -> Outcome<CUarray> {
        let shape = ArrayShape {
            sides: [0, 1, 2].map(|axis| format.extent.get(axis).copied().unwrap_or(0)),
            format: array_format(format.channel_type),
            channels: format.channels.count() as c_uint,
            flags: 0,
        };
        let mut array = ptr::null_mut();
        // SAFETY: the call writes one handle.
        unsafe { issue!(cuArray3DCreate_v2(&mut array, &shape)) }?;
        // SAFETY: a session waits for the device before it cleans up, and its textures go first.
        self.cleanup.add(move || unsafe { issue!(cuArrayDestroy(array)) });
        Ok(array)
    }

    fn location(&self) -> Location {
        Location { kind: abi::LOCATION_DEVICE, id: self.context.device }
    }

    fn physical(&mut self, size: usize) -> Outcome<Physical> {
        let properties =
            AllocationProperties { kind: abi::ALLOCATION_PINNED, location: self.location(), ..Default::default() };
        let mut granule = 0;
        let mut handle = 0;
        // SAFETY: the call writes one size. 0 asks for the least granule.
        unsafe { issue!(cuMemGetAllocationGranularity(&mut granule, &properties, 0)) }?;
        let size = size.next_multiple_of(granule.max(1));
        // SAFETY: the call writes one handle.
        unsafe { issue!(cuMemCreate(&mut handle, size, &properties, 0)) }?;
        // SAFETY: its mappings go first.
        self.cleanup.add(move || unsafe { issue!(cuMemRelease(handle)) });
        Ok(Physical { handle, size })
    }

    fn map(&mut self, Physical { handle, size }: Physical) -> Outcome<CUdeviceptr> {
        let rights = AccessRights { location: self.location(), flags: abi::ACCESS_READ_WRITE };
        let mut address = 0;
        // SAFETY: the range is reserved, mapped and opened in turn, and is given back in the reverse order.
        unsafe {
            issue!(cuMemAddressReserve(&mut address, size, 0, 0, 0))?;
            self.cleanup.add(move || issue!(cuMemAddressFree(address, size)));
            issue!(cuMemMap(address, size, 0, handle, 0))?;
            self.cleanup.add(move || issue!(cuMemUnmap(address, size)));
            issue!(cuMemSetAccess(address, size, &rights, 1))?;
        }
        Ok(address)
    }

    pub(super) fn allocate_in_stream(&mut self, number: usize, stream: CUstream) -> Outcome {
        let size = self.scene.memory[number].size();
        let Memory::Pool { address: slot @ None, first } = &mut self.memory[number] else {
            return Err(misuse("that cannot be allocated").into());
        };
        let mut address = 0;
        // SAFETY: the call writes one address.
        unsafe { issue!(cuMemAllocAsync(&mut address, size, stream)) }?;
        *slot = Some(address);
        // SAFETY: both ends have that size, and the copy comes after the allocation on its stream.
        unsafe { issue!(cuMemcpyHtoDAsync_v2(address, first.cast(), size, stream)) }
    }

    pub(super) fn free_in_stream(&mut self, number: usize, stream: CUstream) -> Outcome {
        let Memory::Pool { address, .. } = &mut self.memory[number] else {
            return Err(misuse("that is not in the pool").into());
        };
        // SAFETY: the address came from the pool, and is not used again.
        address.take().map_or(Ok(()), |address| unsafe { issue!(cuMemFreeAsync(address, stream)) })
    }

    /// The driver cannot be relied on to check the bounds of an address, so that is done here.
    pub(super) fn end(&self, region: &Region) -> Result<End> {
        let allocation = &self.scene.memory[region.memory];
        let offset = || within(allocation.size(), region.origin[0], region.extent[0]).map(|bytes| bytes.start);
        let [x, y, z] = region.origin;
        Ok(match self.memory[region.memory] {
            Memory::Host(start) => End::Host(start.wrapping_add(offset()?)),
            Memory::Device(address) | Memory::Virtual { address, .. } | Memory::Pool { address: Some(address), .. } => {
                End::Device(address + offset()? as u64)
            }
            Memory::Array(array) => End::Array(array, [x.saturating_mul(allocation.residence.unit()), y, z]),
            Memory::Pool { address: None, .. } => return Err(misuse("the memory is not allocated")),
        })
    }

    pub(super) fn address(&self, region: &Region) -> Result<CUdeviceptr> {
        if let End::Device(address) = self.end(region)? {
            Ok(address)
        } else {
            Err(misuse("that has no address on the device"))
        }
    }

    pub(super) fn window(&self, region: &Region) -> Result<Window> {
        let End::Host(start) = self.end(region)? else { return Err(misuse("that is not on the host")) };
        Ok(Window::flat(start, region.extent[0]))
    }

    pub(super) fn fetch(&self, memory: usize) -> Outcome<Vec<u8>> {
        let whole = self.scene.whole(memory);
        if let Memory::Host(_) = self.memory[memory] {
            // SAFETY: a window shows only memory that is there.
            return Ok(unsafe { self.window(&whole)?.read() });
        }
        let mut bytes = vec![0; self.scene.memory[memory].size()];
        // SAFETY: the bytes have the memory's size.
        unsafe { copy_now(self.end(&whole)?, End::Host(bytes.as_mut_ptr()), self.scene.byte_extent(&whole)) }?;
        Ok(bytes)
    }
}

/// Between the host and the device, on the default stream. The call is done with the host's end when it returns.
///
/// # Safety
/// Both ends must hold `extent`.
unsafe fn copy_now(from: End, to: End, extent: [usize; 3]) -> Result<()> {
    // SAFETY: the caller vouches for the ends.
    unsafe {
        match (from, to) {
            (End::Host(from), End::Device(to)) => cu!(cuMemcpyHtoD_v2(to, from.cast(), extent[0])),
            (End::Device(from), End::Host(to)) => cu!(cuMemcpyDtoH_v2(to.cast(), from, extent[0])),
            _ => cu!(cuMemcpy3D_v2(&box_copy(from, to, extent))),
        }
    }
}

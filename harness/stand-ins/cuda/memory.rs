//! libcuda: memory, and copies within a card. A device's address is the host's.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::sys::{CUDA_MEMCPY3D, CUmemorytype};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

use crate::context::{current, play_mishaps};
use crate::node::NODE;
use crate::{export, give};

pub const INVALID_VALUE: u32 = 1;
const OUT_OF_MEMORY: u32 = 2;
const INVALID_CONTEXT: u32 = 201;

struct Allocation {
    card: usize,
    size: usize,
    /// Another process can map it too.
    file: File,
}

static ALLOCATIONS: Mutex<BTreeMap<usize, Allocation>> = Mutex::new(BTreeMap::new());
/// Whether this process has sent data to a card, which wakes its PCIe link.
pub static IS_LOADED: AtomicBool = AtomicBool::new(false);

/// `CUipcMemHandle`: the process, its descriptor and the size.
#[repr(C)]
pub struct SharedHandle([usize; 8]);

fn map(file: File, size: usize) -> Result<usize, u32> {
    let card = current()?;
    // SAFETY: the kernel chooses the address.
    let start = unsafe { mmap(ptr::null_mut(), size, ProtFlags::READ | ProtFlags::WRITE, MapFlags::SHARED, &file, 0) };
    let start = start.or(Err(OUT_OF_MEMORY))? as usize;
    ALLOCATIONS.lock().unwrap().insert(start, Allocation { card, size, file });
    Ok(start)
}

fn allocate(size: usize) -> Result<usize, u32> {
    map(new_file(size)?, size)
}

fn new_file(size: usize) -> Result<File, u32> {
    let file = File::from(memfd_create("card", MemfdFlags::CLOEXEC).or(Err(OUT_OF_MEMORY))?);
    file.set_len(size as u64).or(Err(OUT_OF_MEMORY)).map(|()| file)
}

fn free(address: usize) -> Result<(), u32> {
    let allocation = ALLOCATIONS.lock().unwrap().remove(&address).ok_or(INVALID_VALUE)?;
    // SAFETY: this is the whole of one mapping.
    unsafe { munmap(address as _, allocation.size) }.or(Err(INVALID_VALUE))
}

/// A range that lies in one allocation of `card`.
pub fn on_card(card: usize, address: usize, size: usize) -> Result<*mut u8, u32> {
    let allocations = ALLOCATIONS.lock().unwrap();
    let (start, allocation) = allocations.range(..=address).next_back().ok_or(INVALID_VALUE)?;
    (allocation.card == card && address + size <= start + allocation.size).then_some(address as _).ok_or(INVALID_VALUE)
}

fn range(address: usize, size: usize) -> Result<*mut u8, u32> {
    on_card(current()?, address, size)
}

fn fill<T: Copy>(address: usize, value: T, count: usize) -> Result<(), u32> {
    let start = range(address, count * size_of::<T>())?.cast::<T>();
    // SAFETY: the range was checked, and CUDA demands that it is aligned.
    unsafe { std::slice::from_raw_parts_mut(start, count) }.fill(value);
    Ok(())
}

export! {
    fn cuMemAlloc_v2(address: *mut usize, size: usize) {
        give(address, allocate(size)?)
    }

    fn cuMemAllocPitch_v2(address: *mut usize, pitch: *mut usize, width: usize, rows: usize, _element: u32) {
        give(pitch, width.next_multiple_of(512))?;
        give(address, allocate(*pitch * rows)?)
    }

    fn cuMemHostAlloc(address: *mut usize, size: usize, _flags: u32) {
        give(address, allocate(size)?)
    }

    fn cuMemHostGetDevicePointer_v2(address: *mut usize, host: usize, _flags: u32) {
        give(address, host)
    }

    fn cuMemFree_v2(address: usize) {
        free(address)
    }

    fn cuMemFreeHost(address: usize) {
        free(address)
    }

    fn cuMemcpyHtoD_v2(to: usize, from: *const u8, size: usize) {
        IS_LOADED.store(true, Ordering::Relaxed);
        range(to, size).map(|to| to.copy_from(from, size))
    }

    fn cuMemcpyDtoH_v2(to: *mut u8, from: usize, size: usize) {
        range(from, size).map(|from| to.copy_from(from, size))
    }

    fn cuMemcpyDtoD_v2(to: usize, from: usize, size: usize) {
        range(to, size)?.copy_from(range(from, size)?, size);
        current().map(play_mishaps)
    }

    fn cuMemcpy3D_v2(copy: *const CUDA_MEMCPY3D) {
        let copy = &*copy;
        let width = copy.WidthInBytes;
        let row = |kind, host: usize, device: u64, offset: usize| match kind {
            CUmemorytype::CU_MEMORYTYPE_HOST => Ok((host + offset) as *mut u8),
            _ => range(device as usize + offset, width),
        };
        for (z, y) in (0..copy.Depth).flat_map(|z| (0..copy.Height).map(move |y| (z, y))) {
            let from = ((copy.srcZ + z) * copy.srcHeight + copy.srcY + y) * copy.srcPitch + copy.srcXInBytes;
            let to = ((copy.dstZ + z) * copy.dstHeight + copy.dstY + y) * copy.dstPitch + copy.dstXInBytes;
            let from = row(copy.srcMemoryType, copy.srcHost as usize, copy.srcDevice, from)?;
            row(copy.dstMemoryType, copy.dstHost as usize, copy.dstDevice, to)?.copy_from(from, width);
        }
        Ok(())
    }

    fn cuMemsetD8_v2(address: usize, value: u8, count: usize) {
        fill(address, value, count)
    }

    fn cuMemsetD16_v2(address: usize, value: u16, count: usize) {
        fill(address, value, count)
    }

    fn cuMemsetD32_v2(address: usize, value: u32, count: usize) {
        fill(address, value, count)
    }

    fn cuIpcGetMemHandle(handle: *mut SharedHandle, address: usize) {
        let allocations = ALLOCATIONS.lock().unwrap();
        let Allocation { size, file, .. } = allocations.get(&address).ok_or(INVALID_VALUE)?;
        handle.write_unaligned(SharedHandle([std::process::id() as _, file.as_raw_fd() as _, *size, 0, 0, 0, 0, 0]));
        Ok(())
    }

    fn cuIpcOpenMemHandle_v2(address: *mut usize, handle: SharedHandle, _flags: u32) {
        let [process, descriptor, size, ..] = handle.0;
        if process == std::process::id() as usize {
            return Err(INVALID_CONTEXT);
        }
        let file = File::options().read(true).write(true).open(format!("/proc/{process}/fd/{descriptor}"));
        let mut file = file.or(Err(INVALID_VALUE))?;
        if NODE.imports_are_copies {
            let mut copy = new_file(size)?;
            std::io::copy(&mut file, &mut copy).or(Err(OUT_OF_MEMORY))?;
            file = copy;
        }
        give(address, map(file, size)?)
    }

    fn cuIpcCloseMemHandle(address: usize) {
        free(address)
    }
}

//! Device memory from DVPP's allocator, the only kind that every chip's decoder accepts.

use std::ffi::c_void;
use std::ptr;

use super::abi::{DEVICE_TO_HOST, HOST_TO_DEVICE};
use super::runtime::Media;
use super::status::{CallError, check};
use crate::backend::library::call;

/// Must be used and dropped on threads that have bound the context.
pub struct Buffer<'a> {
    media: &'a Media,
    start: *mut c_void,
    capacity: usize,
}

// SAFETY: the allocation belongs to the process, not to a thread.
unsafe impl Send for Buffer<'_> {}

impl<'a> Buffer<'a> {
    /// Gives `spare` back if it is large enough, and a new buffer otherwise.
    pub fn at_least(media: &'a Media, size: usize, spare: Option<Self>) -> Result<Self, CallError> {
        if let Some(spare) = spare.filter(|spare| spare.capacity >= size) {
            return Ok(spare);
        }
        let mut start = ptr::null_mut();
        let device = media.context.device.cast_unsigned();
        // SAFETY: the pointer is to a live value.
        unsafe { call!(media.dvpp, hi_mpi_dvpp_malloc(device, &mut start, size as u64)) }?;
        Ok(Self { media, start, capacity: size })
    }

    pub fn address(&self) -> u64 {
        self.start.expose_provenance() as u64
    }

    pub fn fill(&mut self, value: u8, count: usize) -> Result<(), CallError> {
        assert!(count <= self.capacity);
        let context = &self.media.context;
        // SAFETY: the range is inside the buffer, and is touched directly only where it is mapped.
        unsafe {
            if context.shares_memory {
                self.start.cast::<u8>().write_bytes(value, count);
                return Ok(());
            }
            call!(context.acl, aclrtMemset(self.start, self.capacity, value.into(), count))
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), CallError> {
        // SAFETY: the slice is readable for its length.
        unsafe { self.copy(self.start, bytes.as_ptr().cast(), bytes.len(), HOST_TO_DEVICE) }
    }

    pub fn read(&self, count: usize) -> Result<Vec<u8>, CallError> {
        let mut bytes = vec![0; count];
        // SAFETY: the vector is writable for `count` bytes.
        unsafe { self.copy(bytes.as_mut_ptr().cast(), self.start, count, DEVICE_TO_HOST) }?;
        Ok(bytes)
    }

    /// # Safety
    /// One side is the start of this buffer, and the other is host memory of `count` bytes.
    unsafe fn copy(&self, to: *mut c_void, from: *const c_void, count: usize, direction: u32) -> Result<(), CallError> {
        assert!(count <= self.capacity);
        let context = &self.media.context;
        // SAFETY: both ranges are valid, and ours is touched directly only where it is mapped.
        unsafe {
            if context.shares_memory {
                ptr::copy_nonoverlapping(from.cast::<u8>(), to.cast(), count);
                return Ok(());
            }
            call!(context.acl, aclrtMemcpy(to, count, from, count, direction))
        }
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and a channel keeps any buffer that is still queued.
        unsafe { (self.media.dvpp.hi_mpi_dvpp_free)(self.start) };
    }
}

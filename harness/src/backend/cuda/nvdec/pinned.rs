//! Page-locked host memory for frames, recycled because locking it is slow.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{ptr, slice};

use cudarc::driver::sys;

use super::{Handle, check};
use crate::device::Result;

pub struct PinnedPool {
    context: Handle,
    idle: Mutex<Vec<Block>>,
}

#[derive(Clone, Copy)]
struct Block {
    start: *mut u8,
    size: usize,
    /// What fills it while it is idle.
    poison: u8,
}

// SAFETY: it is plain memory, held either by the pool or by one `Pinned`.
unsafe impl Send for Block {}

/// Is poisoned and goes back to its pool when dropped, which spares the decoding thread that work.
pub struct Pinned {
    pool: Arc<PinnedPool>,
    block: Block,
}

impl PinnedPool {
    pub fn new(context: Handle) -> Arc<Self> {
        Arc::new(Self { context, idle: Mutex::default() })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Block>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Memory filled with `poison`. The context must be current.
    pub fn take(self: &Arc<Self>, size: usize, poison: u8) -> Result<Pinned> {
        let recycled = self.idle().pop();
        let block = match recycled {
            Some(block) if block.size == size && block.poison == poison => block,
            Some(block) if block.size == size => Block { poison, ..block }.poisoned(),
            unfit => {
                unfit.into_iter().for_each(Block::free);
                let mut start = ptr::null_mut();
                // SAFETY: the call writes one pointer.
                check("cuMemHostAlloc", unsafe { sys::cuMemHostAlloc(&mut start, size, 0) })?;
                Block { start: start.cast(), size, poison }.poisoned()
            }
        };
        Ok(Pinned { pool: self.clone(), block })
    }
}

impl Block {
    fn poisoned(self) -> Self {
        // SAFETY: the caller alone holds the block.
        unsafe { self.start.write_bytes(self.poison, self.size) };
        self
    }

    fn free(self) {
        // SAFETY: the block came from cuMemHostAlloc, and has just left the pool for good.
        unsafe { sys::cuMemFreeHost(self.start.cast()) };
    }
}

impl Drop for PinnedPool {
    fn drop(&mut self) {
        if self.context.bind().is_ok() {
            self.idle().drain(..).for_each(Block::free);
        }
    }
}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the block is initialised, and copies into it end before it is handed on.
        unsafe { slice::from_raw_parts(self.block.start, self.block.size) }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and nothing else holds the block.
        unsafe { slice::from_raw_parts_mut(self.block.start, self.block.size) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let block = self.block.poisoned();
        self.pool.idle().push(block);
    }
}

//! Page-locked host memory for frames, recycled because locking it is slow.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use super::Context;
use crate::device::{self, Memory, Result};

type Block = Box<dyn device::Pinned>;

pub struct PinnedPool {
    context: Arc<Context>,
    /// Each block with the poison that fills it.
    idle: Mutex<Vec<(Block, u8)>>,
}

/// Is poisoned and goes back to its pool when dropped, which spares the decoding thread that work.
pub struct Pinned {
    pool: Arc<PinnedPool>,
    block: Block,
    poison: u8,
}

impl PinnedPool {
    pub fn new(context: Arc<Context>) -> Arc<Self> {
        Arc::new(Self { context, idle: Mutex::default() })
    }

    /// Memory filled with `poison`.
    pub fn take(self: &Arc<Self>, size: usize, poison: u8) -> Result<Pinned> {
        let recycled = self.idle.lock().unwrap().pop();
        let (mut block, filling) = match recycled.filter(|(block, _)| block.bytes().len() == size) {
            Some(recycled) => recycled,
            // New memory is zeroed.
            None => (self.context.pin(size)?, 0),
        };
        if filling != poison {
            block.bytes_mut().fill(poison);
        }
        Ok(Pinned { pool: self.clone(), block, poison })
    }
}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.block.bytes()
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        self.block.bytes_mut()
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let mut block = std::mem::replace(&mut self.block, Box::new(Vec::new()));
        block.bytes_mut().fill(self.poison);
        self.pool.idle.lock().unwrap().push((block, self.poison));
    }
}

//! Memory whose calls never overlap. Operations check results on all cores, and a driver that is not
//! thread-safe should fail the tests that are about threads, not any test at random.

use std::sync::{Arc, Mutex, MutexGuard};

use crate::device::Result;
use crate::device::memory::{Buffer, Memory, Pinned, Rectangle};

pub struct OneAtATime(Mutex<Arc<dyn Memory + Send>>);

impl OneAtATime {
    pub fn new(memory: Arc<dyn Memory + Send>) -> Self {
        Self(Mutex::new(memory))
    }

    fn alone(&self) -> MutexGuard<'_, Arc<dyn Memory + Send>> {
        self.0.lock().unwrap()
    }
}

impl Memory for OneAtATime {
    fn allocate(&self, size: usize) -> Result<Box<dyn Buffer>> {
        self.alone().allocate(size)
    }

    fn allocate_pitched(&self, row_bytes: usize, rows: usize) -> Result<(Box<dyn Buffer>, usize)> {
        self.alone().allocate_pitched(row_bytes, rows)
    }

    fn view(&self, whole: &dyn Buffer, offset: usize, size: usize) -> Result<Box<dyn Buffer>> {
        self.alone().view(whole, offset, size)
    }

    fn pin(&self, size: usize) -> Result<Box<dyn Pinned>> {
        self.alone().pin(size)
    }

    fn write(&self, to: &dyn Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        self.alone().write(to, offset, bytes)
    }

    fn read(&self, from: &dyn Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.alone().read(from, offset, bytes)
    }

    fn copy(&self, from: &dyn Buffer, start: usize, to: &dyn Buffer, offset: usize, size: usize) -> Result<()> {
        self.alone().copy(from, start, to, offset, size)
    }

    fn fill(&self, to: &dyn Buffer, offset: usize, size: usize, pattern: &[u8]) -> Result<()> {
        self.alone().fill(to, offset, size, pattern)
    }

    fn write_rectangle(&self, from: &[u8], to: &dyn Buffer, rectangle: &Rectangle) -> Result<()> {
        self.alone().write_rectangle(from, to, rectangle)
    }

    fn read_rectangle(&self, from: &dyn Buffer, to: &mut [u8], rectangle: &Rectangle) -> Result<()> {
        self.alone().read_rectangle(from, to, rectangle)
    }

    fn copy_rectangle(&self, from: &dyn Buffer, to: &dyn Buffer, rectangle: &Rectangle) -> Result<()> {
        self.alone().copy_rectangle(from, to, rectangle)
    }

    fn allocate_mappable(&self, size: usize) -> Result<Box<dyn Buffer>> {
        self.alone().allocate_mappable(size)
    }

    fn write_mapped(&self, to: &dyn Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        self.alone().write_mapped(to, offset, bytes)
    }

    fn read_mapped(&self, from: &dyn Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.alone().read_mapped(from, offset, bytes)
    }
}

//! Buffers, transfers and images.

use super::float_mode::as_driver;
use super::{Held, Relay, Work, Worklog, buffer, inner};
use crate::device::{Buffer, Device, Image, ImageFormat, Images, Memory, Pinned, Rectangle, Result};

#[derive(Clone, Copy)]
pub struct RelayedMemory<'a> {
    pub device: &'a dyn Device,
    pub log: &'a Worklog,
    /// Which of the device's memories this is.
    pub of: fn(&dyn Device) -> Result<&dyn Memory>,
}

impl RelayedMemory<'_> {
    fn call<T>(&self, call: impl FnOnce(&dyn Memory) -> Result<T>) -> Result<T> {
        as_driver(|| call((self.of)(self.device)?))
    }

    fn transfer(&self, call: impl FnOnce(&dyn Memory) -> Result<()>) -> Result<()> {
        if self.log.drops(Work::Transfer) { Ok(()) } else { self.call(call) }
    }
}

impl Memory for RelayedMemory<'_> {
    fn allocate(&self, size: usize) -> Result<Box<dyn Buffer>> {
        Ok(Held::new(self.call(|memory| memory.allocate(size))?))
    }

    fn allocate_pitched(&self, row_bytes: usize, rows: usize) -> Result<(Box<dyn Buffer>, usize)> {
        let (buffer, pitch) = self.call(|memory| memory.allocate_pitched(row_bytes, rows))?;
        Ok((Held::new(buffer), pitch))
    }

    fn view(&self, whole: &dyn Buffer, offset: usize, size: usize) -> Result<Box<dyn Buffer>> {
        Ok(Held::new(self.call(|memory| memory.view(buffer(whole)?, offset, size))?))
    }

    fn pin(&self, size: usize) -> Result<Box<dyn Pinned>> {
        Ok(Held::new(self.call(|memory| memory.pin(size))?))
    }

    fn write(&self, to: &dyn Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        self.call(|memory| memory.write(buffer(to)?, offset, bytes))
    }

    fn read(&self, from: &dyn Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.call(|memory| memory.read(buffer(from)?, offset, bytes))
    }

    fn copy(&self, from: &dyn Buffer, start: usize, to: &dyn Buffer, offset: usize, size: usize) -> Result<()> {
        self.transfer(|memory| memory.copy(buffer(from)?, start, buffer(to)?, offset, size))
    }

    fn fill(&self, to: &dyn Buffer, offset: usize, size: usize, pattern: &[u8]) -> Result<()> {
        self.transfer(|memory| memory.fill(buffer(to)?, offset, size, pattern))
    }

    fn write_rectangle(&self, from: &[u8], to: &dyn Buffer, rectangle: &Rectangle) -> Result<()> {
        self.transfer(|memory| memory.write_rectangle(from, buffer(to)?, rectangle))
    }

    fn read_rectangle(&self, from: &dyn Buffer, to: &mut [u8], rectangle: &Rectangle) -> Result<()> {
        self.transfer(|memory| memory.read_rectangle(buffer(from)?, to, rectangle))
    }

    fn copy_rectangle(&self, from: &dyn Buffer, to: &dyn Buffer, rectangle: &Rectangle) -> Result<()> {
        self.transfer(|memory| memory.copy_rectangle(buffer(from)?, buffer(to)?, rectangle))
    }

    fn allocate_mappable(&self, size: usize) -> Result<Box<dyn Buffer>> {
        Ok(Held::new(self.call(|memory| memory.allocate_mappable(size))?))
    }

    fn write_mapped(&self, to: &dyn Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        self.call(|memory| memory.write_mapped(buffer(to)?, offset, bytes))
    }

    fn read_mapped(&self, from: &dyn Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.call(|memory| memory.read_mapped(buffer(from)?, offset, bytes))
    }
}

impl Buffer for Held<Box<dyn Buffer>> {
    fn size(&self) -> usize {
        self.get().size()
    }
}

impl Pinned for Held<Box<dyn Pinned>> {
    fn bytes(&self) -> &[u8] {
        self.get().bytes()
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        self.get_mut().bytes_mut()
    }
}

impl Image for Held<Box<dyn Image>> {}

impl Images for Relay<'_> {
    fn create(&self, format: &ImageFormat, pixels: &[u8]) -> Result<Box<dyn Image>> {
        Ok(Held::new(as_driver(|| self.device.images()?.create(format, pixels))?))
    }

    fn read(&self, image: &dyn Image, pixels: &mut [u8]) -> Result<()> {
        as_driver(|| self.device.images()?.read(inner::<dyn Image>(image)?, pixels))
    }
}

//! Buffers, each with memory of its own.

use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};
use std::{ptr, slice};

use ash::vk::{self, BufferUsageFlags as Usage, MemoryPropertyFlags as Flags};

use super::context::Owner;
use super::status::Checked;
use crate::device::{Buffer, Error, Pinned, Result, within};

/// No device may ask more of an offset that is bound.
pub const ALIGNMENT: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    Device,
    /// Memory that stays mapped, and needs no flushing.
    Host,
}

struct Allocation {
    device: &'static ash::Device,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    /// Null unless its home is the host.
    mapped: *mut u8,
    size: usize,
}

// SAFETY: the handles and the mapping may be used on any thread, and only `drop` needs them to itself.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

/// All or part of an allocation, which it keeps alive.
#[derive(Clone)]
pub struct Span {
    allocation: Arc<Allocation>,
    bytes: Range<usize>,
}

impl Span {
    pub fn allocate(Owner { physical, device }: Owner, size: usize, home: Home) -> Result<Self> {
        let texels = Usage::STORAGE_TEXEL_BUFFER | Usage::UNIFORM_TEXEL_BUFFER;
        let usage = texels | Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let description = vk::BufferCreateInfo::default().size(size.max(1) as u64).usage(usage);
        // SAFETY: the size is not zero, and the description outlives the call.
        let buffer = unsafe { device.create_buffer(&description, None) }.checked("vkCreateBuffer")?;
        let mut allocation =
            Allocation { device, buffer, memory: vk::DeviceMemory::null(), mapped: ptr::null_mut(), size };

        // SAFETY: the buffer was just made.
        let required = unsafe { device.get_buffer_memory_requirements(buffer) };
        let coherent = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
        // The host reads memory that it does not cache very slowly.
        let choices =
            if home == Home::Host { &[coherent | Flags::HOST_CACHED, coherent][..] } else { &[Flags::DEVICE_LOCAL] };
        let mut types = choices.iter().flat_map(|flags| physical.memory_types(*flags)).map(|(number, _)| number);
        let number = types.find(|number| required.memory_type_bits >> number & 1 == 1);
        let number = number.ok_or_else(|| Error::Refused("the driver has no type of memory for a buffer".into()))?;
        let description = vk::MemoryAllocateInfo::default().allocation_size(required.size).memory_type_index(number);
        // SAFETY: the memory has the type and the size that the buffer requires, and is mapped only if it can be.
        unsafe {
            allocation.memory = device.allocate_memory(&description, None).checked("vkAllocateMemory")?;
            device.bind_buffer_memory(buffer, allocation.memory, 0).checked("vkBindBufferMemory")?;
            if home == Home::Host {
                let mapped = device.map_memory(allocation.memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty());
                allocation.mapped = mapped.checked("vkMapMemory")?.cast();
            }
        }
        Ok(Self { allocation: allocation.into(), bytes: 0..size })
    }

    pub fn part(&self, offset: usize, size: usize) -> Result<Self> {
        let Range { start, end } = within(self.size(), offset, size)?;
        Ok(Self { allocation: self.allocation.clone(), bytes: self.bytes.start + start..self.bytes.start + end })
    }

    pub fn handle(&self) -> vk::Buffer {
        self.allocation.buffer
    }

    /// Where it starts in [`Self::handle`].
    pub fn offset(&self) -> u64 {
        self.bytes.start as u64
    }

    /// Where the host sees `size` bytes from `offset`.
    fn mapped(&self, offset: usize, size: usize) -> Result<*mut u8> {
        if self.allocation.mapped.is_null() {
            return Err(Error::Setup("this buffer cannot be mapped".into()));
        }
        Ok(self.allocation.mapped.wrapping_add(self.bytes.start + within(self.size(), offset, size)?.start))
    }

    pub fn store(&self, offset: usize, bytes: &[u8]) -> Result<()> {
        let to = self.mapped(offset, bytes.len())?;
        // SAFETY: the bytes lie in the mapping, to which only a `PinnedMemory` lends references, and that never stores.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), to, bytes.len()) };
        Ok(())
    }

    pub fn load(&self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let from = self.mapped(offset, bytes.len())?;
        // SAFETY: as in `store`.
        unsafe { ptr::copy_nonoverlapping(from, bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }
}

impl Buffer for Span {
    fn size(&self) -> usize {
        self.bytes.len()
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: every submission has finished. Freeing unmaps, and does nothing to a null handle.
        unsafe {
            self.device.destroy_buffer(self.buffer, None);
            self.device.free_memory(self.memory, None);
        }
    }
}

/// The pinned memory that exists. The device copies straight to and from it.
#[derive(Default)]
pub struct PinnedList(Mutex<Vec<Weak<Allocation>>>);

struct PinnedMemory(Arc<Allocation>);

impl PinnedList {
    pub fn pin(&self, owner: Owner, size: usize) -> Result<Box<dyn Pinned>> {
        let Span { allocation, .. } = Span::allocate(owner, size, Home::Host)?;
        // SAFETY: the mapping has this size, and nothing refers to it yet.
        unsafe { allocation.mapped.write_bytes(0, size) };
        let mut list = self.0.lock().unwrap();
        list.retain(|known| known.strong_count() > 0);
        list.push(Arc::downgrade(&allocation));
        Ok(Box::new(PinnedMemory(allocation)))
    }

    /// `bytes` as the device sees them, if they are pinned.
    pub fn holding(&self, bytes: &[u8]) -> Option<Span> {
        self.0.lock().unwrap().iter().filter_map(Weak::upgrade).find_map(|allocation| {
            let start = bytes.as_ptr().addr().checked_sub(allocation.mapped.addr())?;
            let bytes = start..start + bytes.len();
            (bytes.end <= allocation.size).then_some(Span { allocation, bytes })
        })
    }
}

impl Pinned for PinnedMemory {
    fn bytes(&self) -> &[u8] {
        // SAFETY: the mapping has this size and is initialised. The device writes it only while it is lent mutably.
        unsafe { slice::from_raw_parts(self.0.mapped, self.0.size) }
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above, and nothing else lends references to it.
        unsafe { slice::from_raw_parts_mut(self.0.mapped, self.0.size) }
    }
}

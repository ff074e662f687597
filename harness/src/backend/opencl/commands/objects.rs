//! A list's memory: making it, reaching it from the host, and releasing it.

use std::ffi::c_void;
use std::ptr;

use opencl3::memory::{self as cl, CL_BUFFER_CREATE_TYPE_REGION, CL_MEM_READ_WRITE, CL_MEM_SVM_FINE_GRAIN_BUFFER};
use opencl3::types::{cl_context, cl_mem};

use super::enqueue::{Call, End};
use super::{Called, Outcome, Owned, State};
use crate::backend::commands::{HostBytes, Signal, Window, misuse};
use crate::backend::opencl::context::Checked;
use crate::backend::opencl::image;
use crate::device::commands::{Allocation, Flag, Region, Residence};
use crate::device::{Error, Result};

pub struct Memory {
    pub home: Home,
    pub mapping: Option<Mapping>,
}

pub enum Home {
    Host(HostBytes),
    /// A buffer or an image, and the host memory that it uses in place, or else null.
    Object(Owned, *mut u8),
    Svm(Svm),
}

#[derive(Clone, Copy)]
pub struct Mapping {
    /// What the driver gave, and takes back.
    pub pointer: *mut c_void,
    pub window: Window,
}

pub struct Svm {
    context: cl_context,
    pub start: *mut u8,
}

impl Drop for Svm {
    fn drop(&mut self) {
        // SAFETY: a session waits for its queues before it drops its memory, and keeps its context until after.
        let _ = unsafe { cl::svm_free(self.context, self.start.cast()) };
    }
}

fn object(handle: cl_mem) -> Owned {
    Owned { handle, release: cl::release_mem_object }
}

impl Memory {
    pub fn handle(&self) -> Result<cl_mem> {
        if let Home::Object(object, _) = &self.home {
            Ok(object.handle)
        } else {
            Err(misuse("that is no memory object"))
        }
    }

    /// `call` is raised when the driver deletes the object.
    pub fn release(self, call: &'static Signal) -> Outcome {
        extern "C" fn deleted(_: cl_mem, call: *mut c_void) {
            // SAFETY: it is registered with a signal, below.
            unsafe { Signal::from_data(call) }.raise();
        }
        let Home::Object(object, _) = self.home else { return Err(misuse("that is no memory object").into()) };
        // SAFETY: the object is alive, and the signal is never freed.
        unsafe { cl::set_mem_object_destructor_callback(object.handle, deleted, call.as_data()) }
            .called("clSetMemObjectDestructorCallback")?;
        object.release("clReleaseMemObject")
    }
}

impl State<'_> {
    pub(super) fn allocate(&self, Allocation { residence, contents }: &Allocation) -> Result<Memory> {
        let home = match residence {
            Residence::Host => Home::Host(HostBytes::new(contents)?),
            Residence::Buffer(_) | Residence::Image(..) => self.new_object(residence, contents)?,
            Residence::Within { whole, bytes } => {
                let Home::Object(whole, host) = &self.memory(*whole)?.home else {
                    return Err(misuse("that is no buffer"));
                };
                let region = [bytes.start, bytes.len()];
                // SAFETY: a `cl_buffer_region` is an origin and a size, and flags of zero are inherited.
                let made = unsafe {
                    cl::create_sub_buffer(whole.handle, 0, CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast())
                };
                let host = if host.is_null() { *host } else { host.wrapping_add(bytes.start) };
                Home::Object(object(made.checked("clCreateSubBuffer")?), host)
            }
            Residence::Svm { is_fine } => Home::Svm(self.new_svm(*is_fine, contents)?),
            Residence::Pool | Residence::Virtual => return Err(misuse("OpenCL has no such memory")),
        };
        Ok(Memory { home, mapping: None })
    }

    fn new_object(&self, residence: &Residence, contents: &[u8]) -> Result<Home> {
        extern "C" fn free(_: cl_mem, host: *mut c_void) {
            // SAFETY: it is registered with a box, below, and the driver is done with the bytes.
            drop(unsafe { Box::from_raw(host.cast::<HostBytes>()) });
        }
        let host = HostBytes::new(contents)?;
        let start = host.start();
        let flags = Flag::word(residence.flags());
        // SAFETY: the host's bytes have the object's size. If they are used in place, they live as long as it does.
        let made = object(unsafe {
            match residence.image() {
                Some(format) => image::create(&self.context, format, flags, start.cast()),
                None => cl::create_buffer(self.context.context.get(), flags, contents.len(), start.cast())
                    .checked("clCreateBuffer"),
            }
        }?);
        if !residence.flags().contains(&Flag::UseHostPtr) {
            // SAFETY: the bytes are ours again. A driver that has put off its copy will not find them.
            unsafe { start.write_bytes(0, contents.len()) };
            return Ok(Home::Object(made, ptr::null_mut()));
        }
        // SAFETY: the object is alive, and `free` takes such a box.
        unsafe { cl::set_mem_object_destructor_callback(made.handle, free, Box::into_raw(Box::new(host)).cast()) }
            .checked("clSetMemObjectDestructorCallback")?;
        Ok(Home::Object(made, start))
    }

    fn new_svm(&self, is_fine: bool, contents: &[u8]) -> Result<Svm> {
        let context = self.context.context.get();
        let flags = CL_MEM_READ_WRITE | if is_fine { CL_MEM_SVM_FINE_GRAIN_BUFFER } else { 0 };
        // SAFETY: the context is alive.
        let start = unsafe { cl::svm_alloc(context, flags, contents.len(), 0) };
        let svm = Svm { context, start: start.map_err(|_| Error::OutOfMemory("clSVMAlloc gave null".into()))?.cast() };
        // SAFETY: both ends have that size, the source is only read, and the call blocks.
        unsafe { self.copy_now(End::Host(contents.as_ptr().cast_mut()), End::Svm(svm.start), contents.len()) }?;
        Ok(svm)
    }

    pub(super) fn memory(&self, number: usize) -> Result<&Memory> {
        self.memory[number].as_ref().ok_or_else(|| misuse("the memory is released"))
    }

    /// A driver cannot check the bounds of a pointer, so that is done here.
    pub(super) fn end(&self, region: &Region) -> Result<End> {
        let allocation = &self.scene.memory[region.memory];
        let part = |start| Window::flat(start, allocation.size()).part(region).map(|part| part.start);
        Ok(match &self.memory(region.memory)?.home {
            Home::Host(bytes) => End::Host(part(bytes.start())?),
            Home::Svm(svm) => End::Svm(part(svm.start)?),
            Home::Object(image, _) if allocation.residence.image().is_some() => End::Image(image.handle, *region),
            Home::Object(buffer, _) => End::Buffer(buffer.handle, region.origin[0]),
        })
    }

    /// The mapping of that memory, or else the region itself if it is in the host's reach.
    pub(super) fn window(&self, region: &Region) -> Result<Window> {
        let is_on_host = self.scene.memory[region.memory].residence.is_on_host();
        match (self.memory(region.memory)?.mapping, self.end(region)?) {
            (Some(mapping), _) => Ok(mapping.window),
            (None, End::Host(start) | End::Svm(start)) if is_on_host => Ok(Window::flat(start, region.extent[0])),
            _ => Err(misuse("the memory is not mapped")),
        }
    }

    pub(super) fn fetch(&mut self, memory: usize) -> Outcome<Vec<u8>> {
        self.openers.join()?;
        let Allocation { residence, .. } = &self.scene.memory[memory];
        let size = self.scene.memory[memory].size();
        let whole = self.scene.whole(memory);
        if residence.is_on_host() {
            // SAFETY: a window shows only memory that is there.
            return Ok(unsafe { self.window(&whole)?.read() });
        }
        let root = if let Residence::Within { whole, .. } = residence {
            &self.scene.memory[*whole].residence
        } else {
            residence
        };
        let mut from = self.end(&whole)?;
        let mut bytes = vec![0; size];
        let _readable;
        // SAFETY: every end has the memory's size, and each call blocks.
        unsafe {
            if root.flags().iter().any(|flag| flag.forbids_host_reads()) {
                let made = cl::create_buffer(self.context.context.get(), CL_MEM_READ_WRITE, size, ptr::null_mut());
                _readable = object(made.called("clCreateBuffer")?);
                self.copy_now(from, End::Buffer(_readable.handle, 0), size)?;
                from = End::Buffer(_readable.handle, 0);
            }
            self.copy_now(from, End::Host(bytes.as_mut_ptr()), size)?;
        }
        Ok(bytes)
    }

    /// On the context's own queue, which no list uses.
    ///
    /// # Safety
    /// As for [`Call::copy`].
    unsafe fn copy_now(&self, from: End, to: End, size: usize) -> Outcome {
        let call = Call { queue: self.context.queue(), waits: &[], is_blocking: true };
        // SAFETY: the caller vouches for the ends.
        let event = unsafe { call.copy(from, to, size) }?;
        Ok(crate::backend::opencl::context::wait("a copy", Ok(event)).map(drop)?)
    }
}

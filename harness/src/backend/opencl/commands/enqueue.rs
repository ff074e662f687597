//! Puts one command on a queue.

use std::ffi::c_void;
use std::ptr;

use opencl3::command_queue as cl;
use opencl3::event::{CL_COMPLETE, set_event_callback};
use opencl3::memory::CL_MIGRATE_MEM_OBJECT_HOST;
use opencl3::types::{cl_command_queue, cl_event, cl_int, cl_mem};

use super::objects::{Home, Mapping};
use super::{Called, Event, Outcome, State};
use crate::backend::commands::{Signal, Window, misuse};
use crate::device::commands::{Access, Command, Dispatch, Region, Work};
use crate::device::{Error, ImageFormat};

/// Where a command reads or writes.
#[derive(Clone, Copy)]
pub enum End {
    Host(*mut u8),
    Svm(*mut u8),
    /// With an offset.
    Buffer(cl_mem, usize),
    Image(cl_mem, Region),
}

/// What every call that enqueues is given.
pub struct Call<'a> {
    pub queue: cl_command_queue,
    pub waits: &'a [cl_event],
    pub is_blocking: bool,
}

/// Calls a function that takes a queue first and a wait list last, and gives its event.
macro_rules! enqueue {
    ($call:expr, $name:literal, $function:ident($($argument:expr),*)) => {{
        let waits = if $call.waits.is_empty() { ptr::null() } else { $call.waits.as_ptr() };
        cl::$function($call.queue, $($argument,)* $call.waits.len() as u32, waits).called($name)
    }};
}

impl Call<'_> {
    /// # Safety
    /// An end that is a pointer must have `size` bytes until the command is over.
    #[rustfmt::skip]
    pub unsafe fn copy(&self, from: End, to: End, size: usize) -> Outcome<cl_event> {
        use End::*;
        let blocks = self.is_blocking.into();
        // SAFETY: the caller vouches for pointers, and the driver checks the bounds of its objects.
        unsafe {
            match (from, to) {
                (Host(from), Buffer(to, at)) =>
                    enqueue!(self, "clEnqueueWriteBuffer", enqueue_write_buffer(to, blocks, at, size, from.cast())),
                (Buffer(from, at), Host(to)) =>
                    enqueue!(self, "clEnqueueReadBuffer", enqueue_read_buffer(from, blocks, at, size, to.cast())),
                (Buffer(from, start), Buffer(to, at)) =>
                    enqueue!(self, "clEnqueueCopyBuffer", enqueue_copy_buffer(from, to, start, at, size)),
                (Host(from), Image(to, at)) => enqueue!(self, "clEnqueueWriteImage",
                    enqueue_write_image(to, blocks, at.origin.as_ptr(), at.extent.as_ptr(), 0, 0, from.cast())),
                (Image(from, at), Host(to)) => enqueue!(self, "clEnqueueReadImage",
                    enqueue_read_image(from, blocks, at.origin.as_ptr(), at.extent.as_ptr(), 0, 0, to.cast())),
                (Image(from, start), Image(to, at)) => enqueue!(self, "clEnqueueCopyImage",
                    enqueue_copy_image(from, to, start.origin.as_ptr(), at.origin.as_ptr(), at.extent.as_ptr())),
                (Buffer(from, start), Image(to, at)) => enqueue!(self, "clEnqueueCopyBufferToImage",
                    enqueue_copy_buffer_to_image(from, to, start, at.origin.as_ptr(), at.extent.as_ptr())),
                (Image(from, start), Buffer(to, at)) => enqueue!(self, "clEnqueueCopyImageToBuffer",
                    enqueue_copy_image_to_buffer(from, to, start.origin.as_ptr(), start.extent.as_ptr(), at)),
                (Host(from) | Svm(from), Host(to) | Svm(to)) =>
                    enqueue!(self, "clEnqueueSVMMemcpy", enqueue_svm_mem_cpy(blocks, to.cast(), from.cast(), size)),
                _ => Err(misuse("no call copies between these").into()),
            }
        }
    }

    /// The pattern is overwritten as soon as the call returns, since a driver must have copied it by then.
    #[rustfmt::skip]
    fn fill(&self, to: End, size: usize, pattern: &[u8]) -> Outcome<cl_event> {
        let mut lent = pattern.to_vec();
        let length = lent.len();
        let bytes = lent.as_ptr().cast();
        // SAFETY: the pattern has the length given, a colour has 16 bytes, and `State::end` has checked a pointer.
        let event = unsafe {
            match to {
                End::Buffer(to, at) =>
                    enqueue!(self, "clEnqueueFillBuffer", enqueue_fill_buffer(to, bytes, length, at, size)),
                End::Image(to, at) if length == 16 => enqueue!(self, "clEnqueueFillImage",
                    enqueue_fill_image(to, bytes, at.origin.as_ptr(), at.extent.as_ptr())),
                End::Svm(to) =>
                    enqueue!(self, "clEnqueueSVMMemFill", enqueue_svm_mem_fill(to.cast(), bytes, length, size)),
                _ => Err(misuse("that cannot be filled").into()),
            }
        };
        std::hint::black_box(&mut lent).fill(0);
        std::hint::black_box(lent);
        event
    }

    #[rustfmt::skip]
    fn map(&self, end: End, size: usize, access: Access) -> Outcome<(cl_event, Window)> {
        let blocks = self.is_blocking.into();
        let flags = access as u64;
        let mut window = Window::flat(ptr::null_mut(), size);
        let Window { row_pitch, slice_pitch, .. } = &mut window;
        let mut start = ptr::null_mut();
        // SAFETY: the calls write a pointer and two pitches. `State::end` has checked shared virtual memory.
        let event = unsafe {
            match end {
                End::Buffer(buffer, at) => enqueue!(self, "clEnqueueMapBuffer",
                    enqueue_map_buffer(buffer, blocks, flags, at, size, &mut start)),
                End::Image(image, Region { origin, extent, .. }) => enqueue!(self, "clEnqueueMapImage",
                    enqueue_map_image(image, blocks, flags, origin.as_ptr(), extent.as_ptr(), row_pitch, slice_pitch, &mut start)),
                End::Svm(svm) => {
                    start = svm.cast();
                    enqueue!(self, "clEnqueueSVMMap", enqueue_svm_map(blocks, flags, start, size))
                }
                End::Host(_) => Err(misuse("host memory cannot be mapped").into()),
            }
        }?;
        if start.is_null() {
            return Err(Error::Refused("a map succeeded and returned null".into()).into());
        }
        Ok((event, Window { start: start.cast(), ..window }))
    }
}

impl State<'_> {
    pub(super) fn enqueue(&mut self, place: usize, command: &Command) -> Outcome {
        let mut waits = Vec::new();
        for earlier in &command.after {
            let event = self.event(*earlier)?;
            waits.push(event.owned.handle);
            self.owing.extend(event.queue.filter(|queue| *queue != command.queue));
        }
        if command.is_blocking {
            self.flush_owing()?;
        }
        let call = Call { queue: self.queue(command.queue)?, waits: &waits, is_blocking: command.is_blocking };
        let event = Event::new(self.work(&call, &command.work)?, Some(command.queue));
        if let Work::Callback = command.work {
            let signal = *self.calls.entry(place).or_insert_with(Signal::new);
            set_event_callback(event.owned.handle, CL_COMPLETE, completed, signal.as_data())
                .called("clSetEventCallback")?;
        }
        self.events.extend(command.has_event.then_some((place, event)));
        Ok(())
    }

    fn work(&mut self, call: &Call, work: &Work) -> Outcome<cl_event> {
        match work {
            // SAFETY: `end` has checked each pointer, and memory outlives the session's commands.
            Work::Copy { from, to } => unsafe { call.copy(self.end(from)?, self.end(to)?, self.linear_size(from, to)) },
            Work::Fill { to, pattern } => call.fill(self.end(to)?, to.extent[0], pattern),
            Work::Launch(dispatch) => self.launch(call, dispatch),
            Work::Map(region, access) => self.map(call, region, *access),
            Work::Unmap(memory) => self.unmap(call, *memory),
            Work::Migrate { memory, to_host } => self.migrate(call, *memory, *to_host),
            Work::Free(memory) => self.free(call, *memory),
            // SAFETY: the queue and the events are alive.
            Work::Marker | Work::Callback => unsafe {
                enqueue!(call, "clEnqueueMarkerWithWaitList", enqueue_marker_with_wait_list())
            },
            // SAFETY: as above.
            Work::Barrier => unsafe {
                enqueue!(call, "clEnqueueBarrierWithWaitList", enqueue_barrier_with_wait_list())
            },
            Work::Allocate(_) | Work::Replay { .. } => Err(misuse("OpenCL has no pools and no graphs").into()),
        }
    }

    fn format(&self, region: &Region) -> Option<&ImageFormat> {
        self.scene.memory[region.memory].residence.image()
    }

    /// The bytes of an end that is no image.
    fn linear_size(&self, from: &Region, to: &Region) -> usize {
        if self.format(from).is_some() { to.extent[0] } else { from.extent[0] }
    }

    fn launch(&mut self, call: &Call, dispatch: &Dispatch) -> Outcome<cl_event> {
        let (kernel, _clone) = self.kernel_with_arguments(dispatch)?;
        let dimensions = dispatch.global.len() as u32;
        let global = dispatch.global.as_ptr();
        let local = dispatch.local.as_deref().map_or(ptr::null(), <[usize]>::as_ptr);
        // SAFETY: each list has one size a dimension. What the kernel does is the worker's risk.
        unsafe {
            enqueue!(
                call,
                "clEnqueueNDRangeKernel",
                enqueue_nd_range_kernel(kernel, dimensions, ptr::null(), global, local)
            )
        }
    }

    /// Memory that uses a host pointer is reached through that pointer, where the mapping must have put its bytes.
    fn map(&mut self, call: &Call, region: &Region, access: Access) -> Outcome<cl_event> {
        let (event, mut window) = call.map(self.end(region)?, region.extent[0], access)?;
        let pointer = window.start.cast();
        let pixel = self.scene.memory[region.memory].residence.unit();
        let [x, y, z] = region.origin;
        window.extent = self.scene.byte_extent(region);
        if let Home::Object(_, host) = self.memory(region.memory)?.home
            && !host.is_null()
        {
            let [columns, rows, _] = self.format(region).map_or([0; 3], ImageFormat::sides);
            window.row_pitch = columns * pixel;
            window.slice_pitch = rows * window.row_pitch;
            window.start = host.wrapping_add(x * pixel + y * window.row_pitch + z * window.slice_pitch);
        }
        self.memory[region.memory].iter_mut().for_each(|memory| memory.mapping = Some(Mapping { pointer, window }));
        Ok(event)
    }

    fn unmap(&mut self, call: &Call, number: usize) -> Outcome<cl_event> {
        let mapping = self.memory[number].as_mut().and_then(|memory| memory.mapping.take());
        let pointer = mapping.ok_or_else(|| misuse("the memory is not mapped"))?.pointer;
        let memory = self.memory(number)?;
        // SAFETY: the pointer came from mapping this memory, and is not used again.
        unsafe {
            match memory.home {
                Home::Svm(_) => enqueue!(call, "clEnqueueSVMUnmap", enqueue_svm_unmap(pointer)),
                _ => enqueue!(call, "clEnqueueUnmapMemObject", enqueue_unmap_mem_object(memory.handle()?, pointer)),
            }
        }
    }

    fn migrate(&self, call: &Call, number: usize, to_host: bool) -> Outcome<cl_event> {
        let flags = if to_host { CL_MIGRATE_MEM_OBJECT_HOST } else { 0 };
        let memory = self.memory(number)?;
        // SAFETY: each list has one item. With no sizes, all of an allocation moves.
        unsafe {
            match &memory.home {
                Home::Svm(svm) => {
                    let pointer = svm.start.cast_const().cast();
                    enqueue!(call, "clEnqueueSVMMigrateMem", enqueue_svm_migrate_mem(1, &pointer, ptr::null(), flags))
                }
                _ => enqueue!(
                    call,
                    "clEnqueueMigrateMemObjects",
                    enqueue_migrate_mem_object(1, &memory.handle()?, flags)
                ),
            }
        }
    }

    fn free(&mut self, call: &Call, number: usize) -> Outcome<cl_event> {
        let Home::Svm(svm) = &self.memory(number)?.home else { return Err(misuse("that cannot be freed").into()) };
        let pointer = svm.start.cast_const().cast();
        // SAFETY: the list has one item, which is forgotten below and so is freed only once.
        let event =
            unsafe { enqueue!(call, "clEnqueueSVMFree", enqueue_svm_free(1, &pointer, None, ptr::null_mut())) }?;
        std::mem::forget(self.memory[number].take());
        Ok(event)
    }
}

extern "C" fn completed(_: cl_event, _: cl_int, signal: *mut c_void) {
    // SAFETY: it is registered with a signal.
    unsafe { Signal::from_data(signal) }.raise();
}

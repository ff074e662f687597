//! A device's context and its one in-order queue, with status checks and timing.

use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue, enqueue_marker_with_wait_list};
use opencl3::device::Device;
use opencl3::error_codes::{
    CL_DEVICE_NOT_AVAILABLE, CL_INVALID_COMMAND_QUEUE, CL_INVALID_DEVICE, CL_MEM_OBJECT_ALLOCATION_FAILURE,
    CL_OUT_OF_HOST_MEMORY, ClError,
};
use opencl3::event::Event;
use opencl3::types::{cl_command_queue, cl_event, cl_int};

use crate::backend::program_cache::ProgramCache;
use crate::device::{Error, Result};

/// What NVIDIA's driver answers to every call after an illegal address.
const NVIDIA_FAULT: cl_int = -9999;
const NVIDIA: u32 = 0x10de;

pub struct Context {
    pub device: Device,
    pub(super) programs: ProgramCache,
    pub(super) queue: Arc<CommandQueue>,
    pub(super) context: Arc<opencl3::context::Context>,
}

pub trait Checked<T> {
    /// Names the call and its status in the error.
    fn checked(self, call: &str) -> Result<T>;
}

impl<T, E: Into<ClError>> Checked<T> for Result<T, E> {
    fn checked(self, call: &str) -> Result<T> {
        self.map_err(|status| {
            let status = status.into();
            let message = format!("{call} failed: {status} ({})", status.0);
            match status.0 {
                CL_INVALID_COMMAND_QUEUE | NVIDIA_FAULT => Error::Poisoned(message),
                CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => Error::OutOfMemory(message),
                _ => Error::Refused(message),
            }
        })
    }
}

/// Waits for the command that `call` enqueued. One that ends abnormally may take the context with it.
pub fn wait(call: &str, enqueued: Result<cl_event, cl_int>) -> Result<Event> {
    let event = Event::new(enqueued.checked(call)?);
    let failure = match (event.wait(), event.command_execution_status()) {
        (_, Ok(status)) if status.0 < 0 => ClError(status.0),
        (Err(error), _) => error,
        (Ok(()), _) => return Ok(event),
    };
    // Releasing it could fail too, which panics.
    std::mem::forget(event);
    Err(Error::Poisoned(format!("the command of {call} ended with {failure} ({})", failure.0)))
}

/// The time between two readings of the device's clock, or by the host's where a driver keeps none.
pub fn elapsed(start: opencl3::Result<u64>, end: opencl3::Result<u64>, by_host: Duration) -> Duration {
    match (start, end) {
        // Early rusticl numbers a command's stages 0 to 3 in place of timing them.
        (Ok(start), Ok(end)) if 3 < start && start < end => Duration::from_nanos(end - start),
        _ => by_host,
    }
}

fn create(devices: &[Device]) -> Result<Arc<opencl3::context::Context>> {
    let ids: Vec<_> = devices.iter().map(Device::id).collect();
    let created = opencl3::context::Context::from_devices(&ids, &[], None, ptr::null_mut());
    // NVIDIA's driver calls a card invalid while another process has it in exclusive-process mode.
    let is_busy = created.as_ref().is_err_and(|ClError(status)| {
        *status == CL_DEVICE_NOT_AVAILABLE
            || (*status == CL_INVALID_DEVICE && devices[0].vendor_id().is_ok_and(|vendor| vendor == NVIDIA))
    });
    let created = created.checked("clCreateContext").map(Arc::new);
    created.map_err(|error| if is_busy { Error::Busy(error.to_string()) } else { error })
}

impl Context {
    pub fn new(device: Device) -> Result<Self> {
        Self::within(create(&[device])?, device)
    }

    /// Two devices that have their buffers in common.
    pub fn pair(devices: [Device; 2]) -> Result<[Self; 2]> {
        let context = create(&devices)?;
        Ok([Self::within(context.clone(), devices[0])?, Self::within(context, devices[1])?])
    }

    fn within(context: Arc<opencl3::context::Context>, device: Device) -> Result<Self> {
        // SAFETY: the device is one of the context's. The call that replaces this one is missing from OpenCL 1.2.
        #[allow(deprecated)]
        let queue = unsafe { CommandQueue::create(&context, device.id(), CL_QUEUE_PROFILING_ENABLE) };
        let queue = queue.checked("clCreateCommandQueue")?;
        Ok(Self { device, programs: ProgramCache::default(), queue: Arc::new(queue), context })
    }

    pub fn queue(&self) -> cl_command_queue {
        self.queue.get()
    }

    /// Waits for all that `enqueue` puts on the queue, and gives its time by the device's clock.
    pub fn timed(&self, enqueue: impl FnOnce() -> Result<()>) -> Result<Duration> {
        // SAFETY: the queue is alive, and the wait list is empty.
        let mark = || unsafe { enqueue_marker_with_wait_list(self.queue(), 0, ptr::null()) };
        let start = wait("clEnqueueMarkerWithWaitList", mark())?;
        let started = Instant::now();
        enqueue()?;
        let end = wait("clEnqueueMarkerWithWaitList", mark())?;
        let by_host = started.elapsed();
        Ok(elapsed(start.profiling_command_end(), end.profiling_command_end(), by_host))
    }
}

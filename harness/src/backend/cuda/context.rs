//! A device's primary context, with status checks and timing. All work goes to the default stream.

use std::ffi::{CStr, c_char};
use std::ptr;
use std::time::Duration;

use cudarc::driver::sys::{self, CUcontext, CUdevice, CUdevice_attribute, CUevent, CUresult, CUstream};

use super::nvrtc::Nvrtc;
use crate::backend::lazy::Lazy;
use crate::backend::library::Library;
use crate::device::compute::ProgramCache;
use crate::device::{Error, Result};

pub const STREAM: CUstream = ptr::null_mut();

/// Statuses that every later call in the process repeats: uncorrectable memory and link errors,
/// exceptions and time-outs in a kernel, and the unknown error of a device that is gone.
const STICKY: [u32; 17] = [214, 220, 226, 700, 702, 709, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911, 999];

pub fn driver() -> Result<Library> {
    Library::open(&["libcuda.so.1"], "install NVIDIA's driver")
}

pub fn check(call: &str, status: CUresult) -> Result<()> {
    check_code(call, status as u32)
}

/// For libraries that return the driver's statuses.
pub fn check_code(call: &str, status: u32) -> Result<()> {
    if status == 0 {
        return Ok(());
    }
    let mut name: *const c_char = ptr::null();
    // SAFETY: this is the declared type, with the status as a number since drivers add new ones.
    // The name is static, and stays null for an unknown status.
    let name = unsafe {
        if let Ok(name_of) =
            driver()?.function::<unsafe extern "C" fn(u32, *mut *const c_char) -> u32>("cuGetErrorName")
        {
            name_of(status, &mut name);
        }
        if name.is_null() { c"an unknown status" } else { CStr::from_ptr(name) }
    };
    let message = format!("{call} failed: {} ({status})", name.to_string_lossy());
    Err(if STICKY.contains(&status) { Error::Poisoned(message) } else { Error::Refused(message) })
}

/// A context that is never released, so that anything may keep a copy.
#[derive(Clone, Copy)]
pub struct Handle(pub CUcontext);

// SAFETY: a context may be current on any number of threads.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    pub fn bind(self) -> Result<()> {
        // SAFETY: the context is alive.
        check("cuCtxSetCurrent", unsafe { sys::cuCtxSetCurrent(self.0) })
    }
}

pub struct Context {
    pub device: CUdevice,
    pub handle: Handle,
    pub(super) programs: ProgramCache,
    nvrtc: Lazy<Nvrtc>,
}

struct Event(CUevent);

impl Event {
    fn new() -> Result<Self> {
        let mut event = ptr::null_mut();
        // SAFETY: the call writes one handle.
        check("cuEventCreate", unsafe { sys::cuEventCreate(&mut event, 0) }).map(|()| Self(event))
    }

    fn record(&self) -> Result<()> {
        // SAFETY: the event is alive.
        check("cuEventRecord", unsafe { sys::cuEventRecord(self.0, STREAM) })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is not used again.
        unsafe { sys::cuEventDestroy_v2(self.0) };
    }
}

impl Context {
    pub fn new(device: CUdevice) -> Result<Self> {
        let mut context = ptr::null_mut();
        // SAFETY: the call writes one handle.
        check("cuDevicePrimaryCtxRetain", unsafe { sys::cuDevicePrimaryCtxRetain(&mut context, device) })?;
        Ok(Self { device, handle: Handle(context), programs: ProgramCache::default(), nvrtc: Lazy::default() })
    }

    /// Makes the context current on the calling thread.
    pub fn bind(&self) -> Result<()> {
        self.handle.bind()
    }

    /// Binds the context, makes a call and waits for the device.
    pub fn run(&self, name: &str, call: impl FnOnce() -> CUresult) -> Result<()> {
        self.bind()?;
        check(name, call())?;
        self.finish(name)
    }

    /// Waits for the device. A fault is blamed on `work`.
    pub fn finish(&self, work: &str) -> Result<()> {
        // SAFETY: the call takes nothing.
        check(work, unsafe { sys::cuCtxSynchronize() })
    }

    /// Binds the context, waits for all that `enqueue` puts on the stream, and gives its time by the device's clock.
    pub fn timed(&self, work: &str, enqueue: impl FnOnce() -> Result<()>) -> Result<Duration> {
        self.bind()?;
        let start = Event::new()?;
        let end = Event::new()?;
        let mut milliseconds = 0.0;
        start.record()?;
        enqueue()?;
        let recorded = end.record();
        self.finish(work).and(recorded)?;
        // SAFETY: both events have happened.
        check("cuEventElapsedTime", unsafe { sys::cuEventElapsedTime(&mut milliseconds, start.0, end.0) })?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }

    pub fn attribute(&self, attribute: CUdevice_attribute) -> Result<usize> {
        let mut value = 0;
        // SAFETY: the call writes one integer.
        check("cuDeviceGetAttribute", unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, self.device) })?;
        Ok(value as usize)
    }

    /// 90 for compute capability 9.0.
    pub fn architecture(&self) -> Result<usize> {
        let major = self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        Ok(major * 10 + self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?)
    }

    /// The newest CUDA that the driver runs, as major and minor.
    pub fn cuda_version(&self) -> Result<(i32, i32)> {
        let mut version = 0;
        // SAFETY: the call writes one integer.
        check("cuDriverGetVersion", unsafe { sys::cuDriverGetVersion(&mut version) })?;
        Ok((version / 1000, version % 1000 / 10))
    }

    pub(super) fn nvrtc(&self) -> Result<&Nvrtc> {
        self.nvrtc.get(|| Nvrtc::open(self.cuda_version()?.0, self.architecture()?))
    }
}

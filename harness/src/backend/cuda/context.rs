//! A device's primary context.

use std::ptr;
use std::time::Duration;

use cudarc::driver::sys::{CUcomputemode, CUcontext, CUdevice, CUdevice_attribute};

use super::driver::{OCCUPIED, check, cu, driver};
use super::nvrtc::Nvrtc;
use super::stream::{STREAM, Stopwatch};
use crate::backend::lazy::Lazy;
use crate::backend::program_cache::ProgramCache;
use crate::device::{Error, Result};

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
        unsafe { cu!(cuCtxSetCurrent(self.0)) }
    }
}

pub struct Context {
    pub device: CUdevice,
    pub handle: Handle,
    pub(super) programs: ProgramCache,
    nvrtc: Lazy<Nvrtc>,
}

fn attribute(device: CUdevice, attribute: CUdevice_attribute) -> Result<usize> {
    let mut value = 0;
    // SAFETY: the call writes one integer.
    unsafe { cu!(cuDeviceGetAttribute(&mut value, attribute, device)) }?;
    Ok(value as usize)
}

pub fn is_in_mode(device: CUdevice, mode: CUcomputemode) -> bool {
    attribute(device, CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_MODE).is_ok_and(|found| found == mode as usize)
}

/// The newest CUDA that the driver runs, as major and minor.
pub fn cuda_version() -> Result<(i32, i32)> {
    let mut version = 0;
    // SAFETY: the call writes one integer.
    unsafe { cu!(cuDriverGetVersion(&mut version)) }?;
    Ok((version / 1000, version % 1000 / 10))
}

fn occupied(device: CUdevice, refusal: Error) -> Error {
    let why = if is_in_mode(device, CUcomputemode::CU_COMPUTEMODE_PROHIBITED) {
        "its compute mode is `prohibited`"
    } else if is_in_mode(device, CUcomputemode::CU_COMPUTEMODE_EXCLUSIVE_PROCESS) {
        "it is in exclusive-process mode, and another process has it"
    } else {
        "it has no room for another process"
    };
    Error::Busy(format!("{why}; {refusal}"))
}

impl Context {
    pub fn new(device: CUdevice) -> Result<Self> {
        let mut context = ptr::null_mut();
        // SAFETY: the call writes one handle.
        let status = unsafe { driver()?.cuDevicePrimaryCtxRetain.clone()?(&mut context, device) };
        check("cuDevicePrimaryCtxRetain", status)
            .map_err(|error| if OCCUPIED.contains(&status) { occupied(device, error) } else { error })?;
        Ok(Self { device, handle: Handle(context), programs: ProgramCache::default(), nvrtc: Lazy::default() })
    }

    /// Makes the context current on the calling thread.
    pub fn bind(&self) -> Result<()> {
        self.handle.bind()
    }

    /// Waits for the device. A fault is blamed on `work`.
    pub fn finish(&self, work: &str) -> Result<()> {
        // SAFETY: the call takes nothing.
        check(work, unsafe { driver()?.cuCtxSynchronize.clone()?() })
    }

    /// Binds the context, waits for all that `enqueue` puts on the stream, and gives its time by the device's clock.
    pub fn timed(&self, work: &str, enqueue: impl FnOnce() -> Result<()>) -> Result<Duration> {
        self.bind()?;
        let stopwatch = Stopwatch::start(STREAM)?;
        enqueue()?;
        let stopped = stopwatch.stop();
        self.finish(work).and(stopped)?;
        stopwatch.read()
    }

    pub fn attribute(&self, which: CUdevice_attribute) -> Result<usize> {
        attribute(self.device, which)
    }

    /// 90 for compute capability 9.0.
    pub fn architecture(&self) -> Result<usize> {
        let major = self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        Ok(major * 10 + self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?)
    }

    /// Those of a library's names, for releases 13, 12 and 11 of the toolkit and then any others, that can serve here.
    /// A driver runs no code from a newer major release; 13 dropped all before sm_75, and 12 all before sm_50.
    pub fn usable<'a>(&self, names: &'a [&'static str]) -> Result<&'a [&'static str]> {
        let for_card = match self.architecture()? {
            75.. => 13,
            50.. => 12,
            _ => 11,
        };
        Ok(&names[(13 - cuda_version()?.0.clamp(11, for_card)) as usize..])
    }

    pub(super) fn nvrtc(&self) -> Result<&Nvrtc> {
        self.nvrtc.get(|| Nvrtc::open(self))
    }
}

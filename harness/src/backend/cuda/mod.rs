//! NVIDIA's driver API, and the libraries that work in its context.

mod commands;
mod context;
mod cublas;
mod cufile;
mod describe;
mod driver;
mod launch;
mod memory;
#[cfg(feature = "video")]
mod nvdec;
mod nvrtc;
mod program;

use std::sync::Arc;

use context::Context;
use cudarc::driver::sys::CUdevice;
use driver::{check, cu, driver};

use super::lazy::Lazy;
use crate::device::commands::Commands;
use crate::device::decode::Decode;
use crate::device::storage::Storage;
use crate::device::{Compute, Device, DeviceInfo, Error, Gemm, Memory, Result};

#[derive(Default)]
struct Cuda {
    device: CUdevice,
    context: Lazy<Arc<Context>>,
    gemm: Lazy<cublas::Cublas>,
    storage: Lazy<cufile::CuFile>,
    #[cfg(feature = "video")]
    decoder: Lazy<nvdec::Nvdec>,
}

pub fn count() -> Result<usize> {
    let absent = |why: &str| Err(Error::Unsupported(why.into()));
    let no_device = "the CUDA driver finds no device; check nvidia-smi and CUDA_VISIBLE_DEVICES";
    // SAFETY: the flags must be zero.
    match unsafe { driver()?.cuInit.clone()?(0) } {
        driver::NO_DEVICE => return absent(no_device),
        driver::STUB_LIBRARY => return absent("libcuda is the toolkit's stub; install NVIDIA's driver"),
        status => check("cuInit", status)?,
    }
    let mut count = 0;
    // SAFETY: the call writes one integer.
    unsafe { cu!(cuDeviceGetCount(&mut count)) }?;
    if count > 0 { Ok(count as usize) } else { absent(no_device) }
}

pub fn open(index: usize) -> Result<Box<dyn Device>> {
    cufile::divert_log();
    count()?;
    let mut cuda = Cuda::default();
    // SAFETY: the call writes one handle.
    unsafe { cu!(cuDeviceGet(&mut cuda.device, index as i32)) }?;
    Ok(Box::new(cuda))
}

impl Cuda {
    fn context(&self) -> Result<&Arc<Context>> {
        self.context.get(|| Context::new(self.device).map(Arc::new))
    }
}

impl Device for Cuda {
    fn signature(&self) -> Result<String> {
        describe::signature(self.device)
    }

    fn describe(&self) -> Result<DeviceInfo> {
        let context = self.context()?;
        let mut device = describe::describe(context)?;
        commands::describe(context, &mut device);
        cublas::describe(context, &mut device);
        cufile::describe(&mut device);
        #[cfg(feature = "video")]
        nvdec::describe(context, &mut device);
        Ok(device)
    }

    fn memory(&self) -> Result<&dyn Memory> {
        Ok(&**self.context()?)
    }

    fn compute(&self) -> Result<&dyn Compute> {
        Ok(&**self.context()?)
    }

    fn commands(&self) -> Result<&dyn Commands> {
        Ok(self.context()?)
    }

    fn gemm(&self) -> Result<&dyn Gemm> {
        Ok(self.gemm.get(|| cublas::open(self.context()?))?)
    }

    fn storage(&self) -> Result<&dyn Storage> {
        Ok(self.storage.get(|| cufile::CuFile::start(self.context()?))?)
    }

    #[cfg(feature = "video")]
    fn decoder(&self) -> Result<&dyn Decode> {
        Ok(self.decoder.get(|| nvdec::Nvdec::load(self.context()?))?)
    }
}

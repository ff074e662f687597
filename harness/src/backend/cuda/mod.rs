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
mod peer;
mod program;
mod sharing;
mod stream;

use std::sync::Arc;

use context::Context;
use cudarc::driver::sys::CUdevice;
use driver::{check, cu, driver};

use super::lazy::Lazy;
use crate::device::commands::Commands;
use crate::device::decode::Decode;
use crate::device::pair::{Link, Sharing};
use crate::device::storage::Storage;
use crate::device::{Compute, Device, DeviceInfo, Error, Gemm, Memory, Result};

#[derive(Default)]
struct Cuda {
    device: CUdevice,
    context: Lazy<Arc<Context>>,
    peers: Option<peer::Peers>,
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
        driver::STUB_LIBRARY => {
            driver::refuse_stub("libcuda.so")?;
            return absent("libcuda is the toolkit's stub; install NVIDIA's driver");
        }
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
    Ok(Box::new(Cuda { device: device(index)?, ..Cuda::default() }))
}

fn device(index: usize) -> Result<CUdevice> {
    let mut device = 0;
    // SAFETY: the call writes one handle.
    unsafe { cu!(cuDeviceGet(&mut device, index as i32)) }.map(|()| device)
}

impl Cuda {
    fn peers(&self) -> Result<&peer::Peers> {
        self.peers.as_ref().ok_or_else(Error::no_peer)
    }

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
        peer::describe(self.device, &mut device)?;
        sharing::describe(context, &mut device);
        #[cfg(feature = "video")]
        nvdec::describe(context, &mut device);
        Ok(device)
    }

    fn identify(&self) -> Result<DeviceInfo> {
        describe::identify(self.device)
    }

    fn memory(&self) -> Result<&dyn Memory> {
        Ok(&**self.context()?)
    }

    fn join(&self, peer: usize) -> Result<Box<dyn Device>> {
        let peers = Some(peer::Peers::new(self.context()?, device(peer)?)?);
        Ok(Box::new(Self { device: self.device, context: Lazy::of(self.context()?.clone()), peers, ..Self::default() }))
    }

    fn peer_memory(&self) -> Result<&dyn Memory> {
        Ok(&self.peers()?.peer)
    }

    fn link(&self) -> Result<&dyn Link> {
        Ok(self.peers()?)
    }

    fn sharing(&self) -> Result<&dyn Sharing> {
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

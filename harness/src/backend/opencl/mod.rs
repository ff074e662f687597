//! OpenCL, through the system's loader.

mod clblast;
mod commands;
mod context;
mod describe;
mod discover;
mod icd;
mod image;
mod memory;
mod peer;
mod program;

use std::sync::{Arc, Mutex};

use context::Context;
use discover::Found;
pub use icd::environments;

use super::host::bounce::Bounce;
use super::lazy::Lazy;
use super::one_at_a_time::OneAtATime;
use crate::device::commands::Commands;
use crate::device::pair::Link;
use crate::device::storage::Storage;
use crate::device::{Compute, Device, DeviceInfo, Error, Gemm, Images, Memory, Result};

struct OpenCl {
    found: Found,
    context: Lazy<Arc<Context>>,
    peers: Option<peer::Peers>,
    memory: Lazy<Arc<OneAtATime>>,
    storage: Lazy<Bounce>,
    gemm: Lazy<clblast::Clblast>,
}

pub fn count() -> Result<usize> {
    Ok(discover::devices()?.len())
}

pub fn open(index: usize) -> Result<Box<dyn Device>> {
    Ok(Box::new(OpenCl::new(find(index)?)))
}

fn find(index: usize) -> Result<Found> {
    discover::devices()?.into_iter().nth(index).ok_or_else(|| Error::Refused(format!("OpenCL has no device {index}")))
}

impl OpenCl {
    fn new(found: Found) -> Self {
        Self {
            found,
            context: Lazy::default(),
            peers: None,
            memory: Lazy::default(),
            storage: Lazy::default(),
            gemm: Lazy::default(),
        }
    }

    fn peers(&self) -> Result<&peer::Peers> {
        self.peers.as_ref().ok_or_else(Error::no_peer)
    }

    fn context(&self) -> Result<&Arc<Context>> {
        self.context.get(|| Context::new(self.found.device).map(Arc::new))
    }

    fn one_at_a_time(&self) -> Result<&Arc<OneAtATime>> {
        self.memory.get(|| Ok(Arc::new(OneAtATime(Mutex::new(self.context()?.clone())))))
    }
}

impl Device for OpenCl {
    fn signature(&self) -> Result<String> {
        describe::signature(&self.found)
    }

    fn describe(&self) -> Result<DeviceInfo> {
        let mut device = describe::describe(&self.found)?;
        // A device that cannot make a context is broken, which is better said once than by every test.
        self.context()?;
        commands::describe(&self.found.device, &mut device);
        clblast::describe(&mut device);
        Ok(device)
    }

    fn identify(&self) -> Result<DeviceInfo> {
        describe::describe(&self.found)
    }

    fn join(&self, peer: usize) -> Result<Box<dyn Device>> {
        let [own, peer] = Context::pair([self.found.device, find(peer)?.device])?;
        let own = Arc::new(own);
        let context = Lazy::of(own.clone());
        Ok(Box::new(Self { context, peers: Some(peer::Peers { own, peer }), ..Self::new(self.found.clone()) }))
    }

    fn peer_memory(&self) -> Result<&dyn Memory> {
        Ok(&self.peers()?.peer)
    }

    fn link(&self) -> Result<&dyn Link> {
        Ok(self.peers()?)
    }

    fn memory(&self) -> Result<&dyn Memory> {
        Ok(&**self.one_at_a_time()?)
    }

    fn racing_memory(&self) -> Result<&dyn Memory> {
        Ok(&**self.context()?)
    }

    fn compute(&self) -> Result<&dyn Compute> {
        Ok(&**self.context()?)
    }

    fn images(&self) -> Result<&dyn Images> {
        Ok(&**self.context()?)
    }

    fn commands(&self) -> Result<&dyn Commands> {
        Ok(self.context()?)
    }

    fn storage(&self) -> Result<&dyn Storage> {
        Ok(self.storage.get(|| Ok(Bounce::new(self.one_at_a_time()?.clone())))?)
    }

    fn gemm(&self) -> Result<&dyn Gemm> {
        Ok(self.gemm.get(|| clblast::open(self.context()?))?)
    }
}

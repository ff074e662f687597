//! An open device, and the capabilities that operations ask it for.

use super::commands::Commands;
use super::compute::Compute;
use super::convert::Convert;
use super::decode::Decode;
use super::gemm::Gemm;
use super::image::Images;
use super::memory::Memory;
use super::network::Networks;
use super::pair::{Link, Sharing};
use super::storage::Storage;
use super::{DeviceInfo, Error, Result};

/// A library behind a capability is loaded when that is first asked for.
pub trait Device: Send + Sync {
    /// Text that tells this device and driver from others. It is cheap, and every worker checks it.
    fn signature(&self) -> Result<String>;

    /// All that is known of the device. Called once a run, in a process of its own.
    fn describe(&self) -> Result<DeviceInfo>;

    /// The part of the description that can be had while the device is busy or broken.
    fn identify(&self) -> Result<DeviceInfo> {
        lacks("tells nothing until it is opened")
    }

    fn memory(&self) -> Result<&dyn Memory> {
        lacks("has no buffers")
    }

    /// The same memory, with no lock to keep host threads from meeting in the driver.
    fn racing_memory(&self) -> Result<&dyn Memory> {
        self.memory()
    }

    /// This device once more, joined to the one that has this place in the driver's list.
    fn join(&self, _peer: usize) -> Result<Box<dyn Device>> {
        lacks("cannot be joined to another")
    }

    /// Only a device from [`Device::join`] has this and the next.
    fn peer_memory(&self) -> Result<&dyn Memory> {
        Err(Error::no_peer())
    }

    fn link(&self) -> Result<&dyn Link> {
        Err(Error::no_peer())
    }

    fn sharing(&self) -> Result<&dyn Sharing> {
        lacks("shares no buffers between processes")
    }

    fn compute(&self) -> Result<&dyn Compute> {
        lacks("runs no kernels")
    }

    fn images(&self) -> Result<&dyn Images> {
        lacks("has no images")
    }

    fn commands(&self) -> Result<&dyn Commands> {
        lacks("has no queues")
    }

    /// Colour conversion that needs no kernel.
    fn convert(&self) -> Result<&dyn Convert> {
        lacks("has no colour converter")
    }

    /// The device's GEMM library.
    fn gemm(&self) -> Result<&dyn Gemm> {
        lacks("has no GEMM library")
    }

    fn storage(&self) -> Result<&dyn Storage> {
        lacks("has no path to storage")
    }

    fn decoder(&self) -> Result<&dyn Decode> {
        lacks("decodes no video")
    }

    fn networks(&self) -> Result<&dyn Networks> {
        lacks("runs no networks")
    }
}

fn lacks<T>(what: &str) -> Result<T> {
    Err(Error::Unsupported(format!("the device {what}")))
}

//! What stands between an operation and its device. Every call into a driver passes through here, on whichever
//! thread, so that it runs in the driver's [`float_mode`]. `selftest` has the device's work left out here too.

// A method that is not passed on would quietly take its trait's default.
#![deny(clippy::missing_trait_methods)]

mod commands;
mod compute;
mod decode;
pub mod float_mode;
mod memory;
mod network;
mod pair;
mod storage;
mod work;

use std::any::Any;

use float_mode::as_driver;
use memory::RelayedMemory;
pub use work::{Work, Worklog};

use crate::device::commands::Commands;
use crate::device::convert::Convert;
use crate::device::decode::Decode;
use crate::device::network::Networks;
use crate::device::pair::{Link, Sharing};
use crate::device::storage::Storage;
use crate::device::{Buffer, Compute, Device, DeviceInfo, Gemm, Images, Memory, Result, own};

pub struct Relay<'a> {
    device: &'a dyn Device,
    log: &'a Worklog,
    memory: RelayedMemory<'a>,
    racing_memory: RelayedMemory<'a>,
    peer_memory: RelayedMemory<'a>,
}

impl<'a> Relay<'a> {
    pub fn new(device: &'a dyn Device, log: &'a Worklog) -> Self {
        let memory = RelayedMemory { device, log, of: |device| device.memory() };
        let racing_memory = RelayedMemory { of: |device| device.racing_memory(), ..memory };
        let peer_memory = RelayedMemory { of: |device| device.peer_memory(), ..memory };
        Self { device, log, memory, racing_memory, peer_memory }
    }
}

/// Offers each capability that the device has.
macro_rules! capabilities {
    ($($method:ident: $capability:ident $(in $field:ident)?,)*) => {$(
        fn $method(&self) -> Result<&dyn $capability> {
            as_driver(|| self.device.$method())?;
            Ok(&(*self)$(.$field)?)
        }
    )*};
}

impl Device for Relay<'_> {
    fn signature(&self) -> Result<String> {
        as_driver(|| self.device.signature())
    }

    fn describe(&self) -> Result<DeviceInfo> {
        as_driver(|| self.device.describe())
    }

    fn identify(&self) -> Result<DeviceInfo> {
        as_driver(|| self.device.identify())
    }

    fn join(&self, peer: usize) -> Result<Box<dyn Device>> {
        as_driver(|| self.device.join(peer))
    }

    capabilities! {
        memory: Memory in memory,
        racing_memory: Memory in racing_memory,
        peer_memory: Memory in peer_memory,
        link: Link,
        sharing: Sharing,
        compute: Compute,
        images: Images,
        commands: Commands,
        convert: Convert,
        gemm: Gemm,
        storage: Storage,
        decoder: Decode,
        networks: Networks,
    }
}

/// One of a driver's objects. Dropping it calls the driver too.
struct Held<T>(Option<T>);

impl<T> Held<T> {
    fn new(object: T) -> Box<Self> {
        Box::new(Self(Some(object)))
    }

    fn get(&self) -> &T {
        self.0.as_ref().expect("it is held until it is dropped")
    }

    fn get_mut(&mut self) -> &mut T {
        self.0.as_mut().expect("it is held until it is dropped")
    }
}

impl<T> Drop for Held<T> {
    fn drop(&mut self) {
        as_driver(|| self.0 = None);
    }
}

/// The back end's object inside one that the relay gave out.
fn inner<T: ?Sized + 'static>(object: &dyn Any) -> Result<&T> {
    Ok(own::<Held<Box<T>>>(object)?.get())
}

fn buffer(held: &dyn Buffer) -> Result<&dyn Buffer> {
    inner::<dyn Buffer>(held)
}

//! Vulkan compute, through the system's loader.
//!
//! A worker sees one driver. Its instance and its usual logical devices last until the process ends.

mod arguments;
mod bindings;
mod buffer;
mod claims;
mod commands;
mod context;
mod describe;
mod glsl;
mod instance;
mod launch;
mod manifests;
mod matrices;
mod memory;
mod physical;
mod pipeline;
mod program;
mod status;

use commands::Lists;
use context::Context;
pub use manifests::environments;
use physical::Physical;

use super::lazy::Lazy;
use crate::device::commands::Commands;
use crate::device::{Compute, Device, DeviceInfo, Error, Memory, Result};

struct Vulkan {
    physical: &'static Physical,
    context: Lazy<Context>,
    lists: Lists,
}

pub fn count() -> Result<usize> {
    instance::devices().map(<[_]>::len)
}

pub fn open(index: usize) -> Result<Box<dyn Device>> {
    let physical = instance::devices()?.get(index);
    let physical = physical.ok_or_else(|| Error::Refused(format!("the driver no longer lists device {index}")))?;
    Ok(Box::new(Vulkan { physical, context: Lazy::default(), lists: Lists::new(physical) }))
}

impl Vulkan {
    fn context(&self) -> Result<&Context> {
        self.context.get(|| Context::new(self.physical, self.physical.queue_family, 1))
    }
}

impl Device for Vulkan {
    fn signature(&self) -> Result<String> {
        Ok(describe::signature(self.physical))
    }

    fn describe(&self) -> Result<DeviceInfo> {
        Ok(describe::describe(self.physical))
    }

    fn memory(&self) -> Result<&dyn Memory> {
        Ok(self.context()?)
    }

    fn commands(&self) -> Result<&dyn Commands> {
        Ok(&self.lists)
    }

    fn compute(&self) -> Result<&dyn Compute> {
        Ok(self.context()?)
    }
}

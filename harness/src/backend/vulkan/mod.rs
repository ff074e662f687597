//! Vulkan compute, through the system's loader.
//!
//! A worker sees one driver. Its instance and its logical device last until the process ends, like the libraries.

mod arguments;
mod bindings;
mod buffer;
mod claims;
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

use context::Context;
pub use manifests::environments;
use physical::Physical;

use super::lazy::Lazy;
use crate::device::{Compute, Device, DeviceInfo, Error, Memory, Result};

struct Vulkan {
    physical: &'static Physical,
    context: Lazy<Context>,
}

pub fn count() -> Result<usize> {
    instance::devices().map(<[_]>::len)
}

pub fn open(index: usize) -> Result<Box<dyn Device>> {
    let physical = instance::devices()?.get(index);
    let physical = physical.ok_or_else(|| Error::Refused(format!("the driver no longer lists device {index}")))?;
    Ok(Box::new(Vulkan { physical, context: Lazy::default() }))
}

impl Vulkan {
    fn context(&self) -> Result<&Context> {
        self.context.get(|| Context::new(self.physical))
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

    fn compute(&self) -> Result<&dyn Compute> {
        Ok(self.context()?)
    }
}

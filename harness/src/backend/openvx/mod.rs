//! VeriSilicon's (Vivante) NPUs, through the vendor's OpenVX driver.

mod binary;
mod compile;
mod context;
mod ffi;
mod identity;
mod tensor;

use binary::BinaryGraph;
use context::Context;
use identity::Identity;

use super::library::Library;
use crate::device::network::{Compiled, Graph, Network, Networks, Signature, Source};
use crate::device::{Device, DeviceInfo, Error, Result};
use crate::tensor::Tensor;

fn library() -> Result<Library> {
    Library::open(
        &["libOpenVX.so.1", "libOpenVX.so"],
        "install the board's Vivante driver, or the simulator (docs/network.md), and put it on LD_LIBRARY_PATH",
    )
}

/// The driver shows all of its cores as one device.
pub fn count() -> Result<usize> {
    library()?;
    identity::find_device().map(|()| 1)
}

pub fn open(_index: usize) -> Result<Box<dyn Device>> {
    let context = Context::new(library()?)?;
    Ok(Box::new(Npu { identity: Identity::of(&context)?, context }))
}

struct Npu {
    context: Context,
    identity: Identity,
}

impl Device for Npu {
    fn signature(&self) -> Result<String> {
        Ok(self.identity.signature())
    }

    fn describe(&self) -> Result<DeviceInfo> {
        let mut device = self.identity.describe();
        device.capabilities.insert("nbg".into());
        match &self.context.compiler {
            Ok(_) => _ = device.capabilities.insert("networks".into()),
            Err(why) => _ = device.missing.insert("networks".into(), format!("{why}; update the driver")),
        }
        Ok(device)
    }

    fn networks(&self) -> Result<&dyn Networks> {
        Ok(self)
    }
}

impl Networks for Npu {
    fn compile(&self, graph: &Graph, constants: &[Tensor]) -> Result<Compiled<'_>> {
        let functions = self.context.compiler.as_ref().map_err(Error::clone)?;
        compile::compile(&self.context, functions, graph, constants).map(Compiled::Binary).map_err(|error| {
            match std::env::var_os("VIVANTE_SDK_DIR").filter(|path| std::path::Path::new(path).is_absolute()) {
                Some(_) => error,
                None => {
                    Error::Refused(format!("{error}; compiling shaders may need an absolute path in VIVANTE_SDK_DIR"))
                }
            }
        })
    }

    fn load(&self, source: Source, declared: &Signature) -> Result<Box<dyn Network + '_>> {
        Ok(Box::new(BinaryGraph::load(&self.context, source, declared)?))
    }
}

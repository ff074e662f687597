//! A binary graph, imported as a kernel and made the only node of a graph.

use std::ffi::CString;

use super::context::{Context, Object, check, query};
use super::ffi::{Enum, Handle};
use super::tensor::VxTensor;
use super::{ffi, tensor};
use crate::backend::library::call;
use crate::device::network::{Network, Signature, Source};
use crate::device::{Error, Result};

/// Fields are in the order in which they must be released.
pub struct BinaryGraph<'a> {
    context: &'a Context,
    signature: Signature,
    tensors: Vec<VxTensor<'a>>,
    _node: Object<'a>,
    _kernel: Object<'a>,
    graph: Object<'a>,
    /// The driver may read a file in memory for as long as the kernel lives.
    _location: Vec<u8>,
}

impl<'a> BinaryGraph<'a> {
    pub fn load(context: &'a Context, source: Source, declared: &Signature) -> Result<Self> {
        let vx = &context.vx;
        let (kind, location) = match source {
            Source::Memory(bytes) => (c"vx_vivante_pointer", bytes.to_vec()),
            Source::File(path) => {
                let path = CString::new(path.as_os_str().as_encoded_bytes())
                    .map_err(|error| Error::Refused(error.to_string()))?;
                (c"vx_vivante_file", path.into_bytes_with_nul())
            }
        };
        let graph = context.graph()?;
        // SAFETY: `location` is a C string or a whole file, as `kind` says, and outlives the kernel.
        let kernel = unsafe { (vx.vxImportKernelFromURL)(context.handle, kind.as_ptr(), location.as_ptr().cast()) };
        let kernel = context.own("vxImportKernelFromURL", kernel, vx.vxReleaseKernel)?;
        let mut signature = match &context.meta_formats {
            Some(functions) => ask_signature(context, &kernel, functions)?,
            None => declared.clone(),
        };

        // SAFETY: the graph and the kernel are alive.
        let node = unsafe { (vx.vxCreateGenericNode)(graph.handle, kernel.handle) };
        let node = context.own("vxCreateGenericNode", node, vx.vxReleaseNode)?;
        let mut tensors = Vec::new();
        for (index, port) in (0..).zip(signature.inputs.iter().chain(&signature.outputs)) {
            let tensor = VxTensor::new(context, port)?;
            // SAFETY: the node and the tensor are alive, and the driver checks the index.
            unsafe { call!(vx, vxSetParameterByIndex(node.handle, index, tensor.handle())) }?;
            tensors.push(tensor);
        }
        // SAFETY: the graph is alive.
        unsafe { call!(vx, vxVerifyGraph(graph.handle)) }?;

        for port in signature.inputs.iter_mut().chain(&mut signature.outputs) {
            port.quantisation = port.quantisation.for_type(port.element);
        }
        Ok(Self { context, signature, tensors, _node: node, _kernel: kernel, graph, _location: location })
    }
}

fn ask_signature(context: &Context, kernel: &Object, functions: &ffi::MetaFormats) -> Result<Signature> {
    let vx = &context.vx;
    let mut signature = Signature::default();
    // SAFETY: each handle is alive and is given to the functions for its kind. A meta format
    // belongs to its kernel.
    unsafe {
        for index in 0..query::<u32>(vx.vxQueryKernel, kernel.handle, ffi::KERNEL_PARAMETERS)? {
            let parameter = (vx.vxGetKernelParameterByIndex)(kernel.handle, index);
            let parameter = context.own("vxGetKernelParameterByIndex", parameter, vx.vxReleaseParameter)?;
            let direction: Enum = query(vx.vxQueryParameter, parameter.handle, ffi::PARAMETER_DIRECTION)?;
            let meta: usize = query(vx.vxQueryParameter, parameter.handle, ffi::PARAMETER_META_FORMAT)?;
            let port = tensor::describe(functions.vxQueryMetaFormatAttribute, meta as Handle)?;
            match direction {
                ffi::DIRECTION_INPUT if signature.outputs.is_empty() => signature.inputs.push(port),
                ffi::DIRECTION_INPUT => return Err(Error::Refused("the driver lists an input after an output".into())),
                _ => signature.outputs.push(port),
            }
        }
    }
    Ok(signature)
}

impl Network for BinaryGraph<'_> {
    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn write(&mut self, tensor: usize, bytes: &[u8], strides: &[usize]) -> Result<()> {
        self.tensors[tensor].write(bytes, strides)
    }

    fn read(&mut self, tensor: usize, bytes: &mut [u8], strides: &[usize]) -> Result<()> {
        self.tensors[tensor].read(bytes, strides)
    }

    fn run(&mut self) -> Result<()> {
        // SAFETY: the graph and all that it uses are alive.
        unsafe { call!(self.context.vx, vxProcessGraph(self.graph.handle)) }
    }
}

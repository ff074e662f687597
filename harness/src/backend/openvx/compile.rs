//! Builds a graph from nodes and has the driver compile it to a binary one.

use std::ptr::null_mut;

use super::context::{Context, Object, check};
use super::ffi;
use super::ffi::{Compiler, ConvolutionParams, Enum, Handle, PoolingParams};
use super::tensor::{VxTensor, narrow};
use crate::device::network::{Activation, Graph, Layer, LayerKind, Port, Window};
use crate::device::{Error, Result};
use crate::tensor::Tensor;

pub fn compile(context: &Context, vx: &Compiler, graph: &Graph, constants: &[Tensor]) -> Result<Vec<u8>> {
    let mut builder = Builder { context, vx, tensors: Vec::new(), parts: Vec::new(), graph: context.graph()? };
    for value in 0..graph.values.len() {
        let data = graph.constants.iter().position(|constant| *constant == value).map(|index| &constants[index]);
        builder.add_tensor(graph, value, data)?;
    }
    for layer in &graph.layers {
        builder.add_layer(graph, layer)?;
    }
    builder.generate(graph)
}

/// Fields are in the order in which they must be released.
struct Builder<'a> {
    context: &'a Context,
    vx: &'a Compiler,
    tensors: Vec<VxTensor<'a>>,
    /// Nodes and scalars.
    parts: Vec<Object<'a>>,
    graph: Object<'a>,
}

impl<'a> Builder<'a> {
    fn add_tensor(&mut self, graph: &Graph, value: usize, data: Option<&Tensor>) -> Result<()> {
        let mut port = graph.values[value].clone();
        // The same bytes, but the driver wants `[1, out, height, width]`.
        if graph.layers.iter().any(|layer| matches!(layer.kind, LayerKind::Depthwise(_)) && layer.operands[1] == value)
        {
            port.shape.swap(0, 1);
        }
        let tensor = match data {
            Some(data) => self.constant(&port, data)?,
            None if graph.inputs.contains(&value) || graph.outputs.contains(&value) => {
                VxTensor::new(self.context, &port)?
            }
            // SAFETY: this function takes a graph.
            None => unsafe {
                VxTensor::create(self.context, self.vx.vxCreateVirtualTensor2, self.graph.handle, &port)?
            },
        };
        self.tensors.push(tensor);
        Ok(())
    }

    fn add_layer(&mut self, graph: &Graph, layer: &Layer) -> Result<()> {
        let vx = self.vx;
        let parent = self.graph.handle;
        let result = self.tensors[layer.result].handle();
        let operands: Vec<_> = layer.operands.iter().map(|value| self.tensors[*value].handle()).collect();
        let channels = |value: usize| graph.values[value].shape[1];
        // SAFETY: every handle is alive and of the kind that its place calls for, and each
        // parameter struct is passed with its own size.
        let node = unsafe {
            let pool = |params: PoolingParams| {
                (vx.vxPoolingLayer2)(parent, operands[0], &params, size_of_val(&params), result)
            };
            let convolve = |params: ConvolutionParams| {
                (vx.vxConvolutionLayer)(
                    parent,
                    operands[0],
                    operands[1],
                    operands[2],
                    &params,
                    size_of_val(&params),
                    result,
                )
            };
            match layer.kind {
                LayerKind::Add => (vx.vxTensorAddNode)(parent, operands[0], operands[1], ffi::SATURATE, result),
                LayerKind::Subtract => {
                    (vx.vxTensorSubtractNode)(parent, operands[0], operands[1], ffi::SATURATE, result)
                }
                LayerKind::Multiply => (vx.vxTensorMultiplyNode)(
                    parent,
                    operands[0],
                    operands[1],
                    self.scalar(1.0)?,
                    ffi::SATURATE,
                    ffi::ROUND_TO_NEAREST_EVEN,
                    result,
                ),
                // tanh is a * tanh(b * x); the others ignore a and b.
                LayerKind::Activation(function) => {
                    (vx.vxActivationLayer)(parent, operands[0], activation_code(function), 1.0, 1.0, result)
                }
                LayerKind::Softmax => (vx.vxSoftmaxLayer)(parent, operands[0], result),
                LayerKind::MaxPool(window) => pool(pooling(ffi::POOLING_MAX, window)?),
                LayerKind::AveragePool(window) => pool(pooling(ffi::POOLING_AVERAGE, window)?),
                LayerKind::Convolution(window) => convolve(convolution(window, 0)?),
                LayerKind::Depthwise(window) => {
                    convolve(convolution(window, channels(layer.result) / channels(layer.operands[0]))?)
                }
                LayerKind::FullyConnected => (vx.vxFullyConnectedLayer)(
                    parent,
                    operands[0],
                    operands[1],
                    operands[2],
                    ffi::SATURATE,
                    ffi::ROUND_TO_NEAREST_EVEN,
                    result,
                ),
            }
        };
        let call = format!("creating the layer `{}`", graph.values[layer.result].name);
        self.parts.push(self.context.own(&call, node, self.context.vx.vxReleaseNode)?);
        Ok(())
    }

    fn scalar(&mut self, value: f32) -> Result<Handle> {
        // SAFETY: the driver copies one f32.
        let handle =
            unsafe { (self.vx.vxCreateScalar)(self.context.handle, ffi::TYPE_FLOAT32, (&raw const value).cast()) };
        self.parts.push(self.context.own("vxCreateScalar", handle, self.vx.vxReleaseScalar)?);
        Ok(handle)
    }

    fn generate(&self, graph: &Graph) -> Result<Vec<u8>> {
        let [mut inputs, mut outputs] = [&graph.inputs, &graph.outputs]
            .map(|values| values.iter().map(|value| self.tensors[*value].handle()).collect::<Vec<_>>());
        // SAFETY: each array of live tensors is passed with its length.
        let status = unsafe {
            (self.vx.vxIdentifyGraphInputsAndOutputs)(
                self.graph.handle,
                narrow(inputs.len())?,
                inputs.as_mut_ptr(),
                narrow(outputs.len())?,
                outputs.as_mut_ptr(),
            )
        };
        check("vxIdentifyGraphInputsAndOutputs", status)?;

        let mut length = 0;
        // SAFETY: with no buffer, the driver only reports the length.
        check("vxGenerateNBG", unsafe { (self.vx.vxGenerateNBG)(self.graph.handle, null_mut(), &mut length) })?;
        let mut binary = vec![0u8; length];
        // SAFETY: the buffer has the length that the driver asked for.
        check("vxGenerateNBG", unsafe {
            (self.vx.vxGenerateNBG)(self.graph.handle, binary.as_mut_ptr().cast(), &mut length)
        })?;
        if length > binary.len() {
            return Err(Error::Refused(format!("vxGenerateNBG asked for {} bytes and wrote {length}", binary.len())));
        }
        binary.truncate(length);
        Ok(binary)
    }

    fn constant(&self, port: &Port, data: &Tensor) -> Result<VxTensor<'a>> {
        let tensor = VxTensor::new(self.context, port)?;
        tensor.write(&data.bytes, &port.dense_strides())?;
        for (attribute, value) in [(ffi::TENSOR_LIFETIME, ffi::LIFETIME_STATIC), (ffi::TENSOR_VALUE, 1)] {
            // SAFETY: the tensor is alive, and both attributes are 32 bits wide.
            let status = unsafe {
                (self.vx.vxSetTensorAttribute)(
                    tensor.handle(),
                    attribute,
                    (&raw const value).cast(),
                    size_of_val(&value),
                )
            };
            check("vxSetTensorAttribute", status)?;
        }
        Ok(tensor)
    }
}

fn activation_code(function: Activation) -> Enum {
    match function {
        Activation::Relu => ffi::ACTIVATION_RELU,
        Activation::Relu6 => ffi::ACTIVATION_RELU6,
        Activation::Abs => ffi::ACTIVATION_ABS,
        Activation::Sigmoid => ffi::ACTIVATION_LOGISTIC,
        Activation::Tanh => ffi::ACTIVATION_TANH,
    }
}

fn pooling(kind: Enum, window: Window) -> Result<PoolingParams> {
    Ok(PoolingParams {
        kind,
        size_x: narrow(window.size[1])?,
        size_y: narrow(window.size[0])?,
        pad_left: narrow(window.pad_before[1])?,
        pad_right: narrow(window.pad_after[1])?,
        pad_top: narrow(window.pad_before[0])?,
        pad_bottom: narrow(window.pad_after[0])?,
        size_rounding: ffi::SIZE_FLOOR,
        stride_x: narrow(window.stride[1])?,
        stride_y: narrow(window.stride[0])?,
    })
}

fn convolution(window: Window, depth_multiplier: usize) -> Result<ConvolutionParams> {
    Ok(ConvolutionParams {
        pad_left: window.pad_before[1],
        pad_top: window.pad_before[0],
        overflow: ffi::SATURATE,
        rounding: ffi::ROUND_TO_NEAREST_EVEN,
        size_rounding: ffi::SIZE_FLOOR,
        gap_x: window.dilation[1] - 1,
        gap_y: window.dilation[0] - 1,
        pad_right: window.pad_after[1],
        pad_bottom: window.pad_after[0],
        pad_mode: ffi::PAD_CONSTANT,
        pad_value: null_mut(),
        stride_x: narrow(window.stride[1])?,
        stride_y: narrow(window.stride[0])?,
        depth_multiplier: narrow(depth_multiplier)?.cast_signed(),
    })
}

//! A small network, described for a driver to compile.

use super::{Port, Signature};

/// Tensors are known by their index in `values`. Images are `[batch, channel, height, width]`.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub values: Vec<Port>,
    pub inputs: Vec<usize>,
    pub constants: Vec<usize>,
    /// Each reads only inputs, constants and the results of those before it.
    pub layers: Vec<Layer>,
    pub outputs: Vec<usize>,
}

impl Graph {
    pub fn signature(&self) -> Signature {
        let ports = |indices: &[usize]| indices.iter().map(|index| self.values[*index].clone()).collect();
        Signature { inputs: ports(&self.inputs), outputs: ports(&self.outputs) }
    }
}

#[derive(Clone, Debug)]
pub struct Layer {
    pub kind: LayerKind,
    pub operands: Vec<usize>,
    pub result: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LayerKind {
    Add,
    Subtract,
    Multiply,
    Activation(Activation),
    /// Along the rows of a matrix.
    Softmax,
    /// Padding never wins.
    MaxPool(Window),
    /// Padding counts as zeros.
    AveragePool(Window),
    /// Of an image, weights `[out, in, height, width]` and a bias `[out]`.
    Convolution(Window),
    /// Of an image, weights `[out, 1, height, width]` and a bias `[out]`, where `out` is a
    /// multiple of the image's channels.
    Depthwise(Window),
    /// Of a batch of anything, weights `[out, in]` and a bias `[out]`.
    FullyConnected,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activation {
    Relu,
    Relu6,
    Abs,
    Sigmoid,
    Tanh,
}

/// A window that slides over an image. Each pair is height, then width.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub size: [usize; 2],
    pub stride: [usize; 2],
    pub dilation: [usize; 2],
    pub pad_before: [usize; 2],
    pub pad_after: [usize; 2],
}

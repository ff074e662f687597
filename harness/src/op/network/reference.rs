//! What a graph should give: each layer by its definition, in double precision.

use crate::device::network::{Activation, Graph, LayerKind, Window};
use crate::tensor::Tensor;

/// The real values of the outputs, before the last rounding. Every earlier result is rounded to
/// its own tensor's type, as it is on a device.
pub fn evaluate(graph: &Graph, inputs: &[Tensor], constants: &[Tensor]) -> Vec<Vec<f64>> {
    let mut stored = vec![Vec::new(); graph.values.len()];
    let mut unrounded = stored.clone();
    for (&value, raw) in graph.inputs.iter().zip(inputs).chain(graph.constants.iter().zip(constants)) {
        stored[value] = graph.values[value].dequantise(raw);
    }
    for layer in &graph.layers {
        let operands: Vec<_> = layer
            .operands
            .iter()
            .map(|&value| Operand { shape: &graph.values[value].shape, data: &stored[value] })
            .collect();
        let port = &graph.values[layer.result];
        let result: Vec<_> =
            (0..port.elements()).map(|index| element(layer.kind, &operands, &port.shape, index)).collect();
        stored[layer.result] = port.dequantise(&port.quantise(&result));
        unrounded[layer.result] = result;
    }
    graph.outputs.iter().map(|&value| unrounded[value].clone()).collect()
}

struct Operand<'a> {
    shape: &'a [usize],
    data: &'a [f64],
}

impl Operand<'_> {
    /// All that shares the first coordinate.
    fn row(&self, row: usize) -> &[f64] {
        let length = self.data.len() / self.shape[0];
        &self.data[row * length..][..length]
    }

    /// The pixels under a window, row by row; `None` for padding.
    fn taps(&self, window: Window, [batch, channel, y, x]: [usize; 4]) -> impl Iterator<Item = Option<f64>> {
        let along = move |axis: usize, position: usize, tap: usize| {
            let padded = position * window.stride[axis] + tap * window.dilation[axis];
            padded.checked_sub(window.pad_before[axis]).filter(|place| *place < self.shape[2 + axis])
        };
        (0..window.size[0] * window.size[1]).map(move |tap| {
            let row = along(0, y, tap / window.size[1])?;
            let column = along(1, x, tap % window.size[1])?;
            Some(self.row(batch)[(channel * self.shape[2] + row) * self.shape[3] + column])
        })
    }
}

fn element(kind: LayerKind, operands: &[Operand], shape: &[usize], index: usize) -> f64 {
    let x = &operands[0];
    let pixel = || [0, 1, 2, 3].map(|axis| crate::tensor::coordinate(shape, index, axis));
    let filter = |output: usize, taps: &mut dyn Iterator<Item = Option<f64>>| {
        let products = taps.zip(operands[1].row(output)).map(|(tap, weight)| tap.unwrap_or(0.0) * weight);
        products.sum::<f64>() + operands[2].data[output]
    };
    match kind {
        LayerKind::Add => x.data[index] + operands[1].data[index],
        LayerKind::Subtract => x.data[index] - operands[1].data[index],
        LayerKind::Multiply => x.data[index] * operands[1].data[index],
        LayerKind::Activation(function) => activate(function, x.data[index]),
        LayerKind::Softmax => {
            x.row(index / shape[1]).iter().map(|other| (other - x.data[index]).exp()).sum::<f64>().recip()
        }
        LayerKind::MaxPool(window) => x.taps(window, pixel()).flatten().fold(f64::NEG_INFINITY, f64::max),
        LayerKind::AveragePool(window) => {
            x.taps(window, pixel()).flatten().sum::<f64>() / (window.size[0] * window.size[1]) as f64
        }
        LayerKind::Convolution(window) => {
            let [batch, output, row, column] = pixel();
            filter(output, &mut (0..x.shape[1]).flat_map(|channel| x.taps(window, [batch, channel, row, column])))
        }
        LayerKind::Depthwise(window) => {
            let [batch, output, row, column] = pixel();
            filter(output, &mut x.taps(window, [batch, output / (shape[1] / x.shape[1]), row, column]))
        }
        LayerKind::FullyConnected => filter(index % shape[1], &mut x.row(index / shape[1]).iter().copied().map(Some)),
    }
}

fn activate(function: Activation, x: f64) -> f64 {
    match function {
        Activation::Relu => x.clamp(0.0, f64::INFINITY),
        Activation::Relu6 => x.clamp(0.0, 6.0),
        Activation::Abs => x.abs(),
        Activation::Sigmoid => 1.0 / (1.0 + (-x).exp()),
        Activation::Tanh => x.tanh(),
    }
}

//! Graphs on the CPU, by another route than the reference: windows are unrolled from a padded
//! copy of the image, and filters are a library's matrix product.

use crate::device::network::{
    Activation, Compiled, Graph, Layer, LayerKind, Network, Networks, Signature, Source, Window, row_offsets,
};
use crate::device::{Error, Result};
use crate::tensor::Tensor;

pub struct HostNetworks;

impl Networks for HostNetworks {
    fn compile(&self, graph: &Graph, constants: &[Tensor]) -> Result<Compiled<'_>> {
        let mut values: Vec<_> =
            graph.values.iter().map(|port| Tensor::from_fn(port.element, &port.shape, |_| 0)).collect();
        for (value, data) in graph.constants.iter().zip(constants) {
            values[*value] = data.clone();
        }
        let exposed = [&graph.inputs[..], &graph.outputs].concat();
        let network = HostNetwork { graph: graph.clone(), signature: graph.signature(), values, exposed };
        Ok(Compiled::Loaded(Box::new(network)))
    }

    fn load(&self, _: Source, _: &Signature) -> Result<Box<dyn Network + '_>> {
        Err(Error::Unsupported("the host runs no binary graphs".into()))
    }
}

struct HostNetwork {
    graph: Graph,
    signature: Signature,
    values: Vec<Tensor>,
    /// The inputs, then the outputs.
    exposed: Vec<usize>,
}

impl HostNetwork {
    fn rows(&mut self, tensor: usize, strides: &[usize], mut visit: impl FnMut(&mut [u8], std::ops::Range<usize>)) {
        let Tensor { element, shape, bytes } = &mut self.values[self.exposed[tensor]];
        let length = element.size() * shape[shape.len() - 1];
        for (row, offset) in bytes.chunks_exact_mut(length).zip(row_offsets(shape, strides)) {
            visit(row, offset..offset + length);
        }
    }

    fn apply(&self, layer: &Layer) -> Vec<f64> {
        let operands: Vec<_> =
            layer.operands.iter().map(|value| self.graph.values[*value].dequantise(&self.values[*value])).collect();
        let x = &operands[0];
        let from = &self.graph.values[layer.operands[0]].shape;
        let to = &self.graph.values[layer.result].shape;
        let pairwise =
            |combine: fn(f64, f64) -> f64| x.iter().zip(&operands[1]).map(|(a, b)| combine(*a, *b)).collect();
        let pool = |window: Window, padding: f64, reduce: fn(&[f64]) -> f64| {
            let taps: Vec<_> =
                x.chunks(from[2] * from[3]).flat_map(|plane| unroll(plane, from, to, window, padding)).collect();
            taps.chunks(window.size[0] * window.size[1]).map(reduce).collect()
        };
        match layer.kind {
            LayerKind::Add => pairwise(|a, b| a + b),
            LayerKind::Subtract => pairwise(|a, b| a - b),
            LayerKind::Multiply => pairwise(|a, b| a * b),
            LayerKind::Activation(function) => x.iter().map(|x| activate(function, *x)).collect(),
            LayerKind::Softmax => x.chunks(from[1]).flat_map(softmax).collect(),
            LayerKind::MaxPool(window) => pool(window, f64::NEG_INFINITY, largest),
            LayerKind::AveragePool(window) => pool(window, 0.0, |taps| taps.iter().sum::<f64>() / taps.len() as f64),
            LayerKind::Convolution(window) => convolve(&operands, from, to, window, 1),
            LayerKind::Depthwise(window) => convolve(&operands, from, to, window, from[1]),
            LayerKind::FullyConnected => {
                x.chunks(x.len() / from[0]).flat_map(|row| filter(&operands[1], &operands[2], row)).collect()
            }
        }
    }
}

impl Network for HostNetwork {
    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn write(&mut self, tensor: usize, bytes: &[u8], strides: &[usize]) -> Result<()> {
        self.rows(tensor, strides, |row, place| row.copy_from_slice(&bytes[place]));
        Ok(())
    }

    fn read(&mut self, tensor: usize, bytes: &mut [u8], strides: &[usize]) -> Result<()> {
        self.rows(tensor, strides, |row, place| bytes[place].copy_from_slice(row));
        Ok(())
    }

    fn run(&mut self) -> Result<()> {
        for layer in &self.graph.layers {
            self.values[layer.result] = self.graph.values[layer.result].quantise(&self.apply(layer));
        }
        Ok(())
    }
}

/// For each output pixel, the taps of its window in each of `planes`.
fn unroll(planes: &[f64], from: &[usize], to: &[usize], window: Window, padding: f64) -> Vec<f64> {
    let [height, width] = [0, 1].map(|axis| window.pad_before[axis] + from[2 + axis] + window.pad_after[axis]);
    let mut padded = vec![vec![padding; height * width]; planes.len() / (from[2] * from[3])];
    for (number, row) in planes.chunks(from[3]).enumerate() {
        let start = (number % from[2] + window.pad_before[0]) * width + window.pad_before[1];
        padded[number / from[2]][start..][..from[3]].copy_from_slice(row);
    }
    let mut taps = Vec::new();
    for pixel in 0..to[2] * to[3] {
        let corner = pixel / to[3] * window.stride[0] * width + pixel % to[3] * window.stride[1];
        for plane in &padded {
            for row in 0..window.size[0] {
                let line = &plane[corner + row * window.dilation[0] * width..];
                taps.extend(line.iter().step_by(window.dilation[1]).take(window.size[1]));
            }
        }
    }
    taps
}

fn convolve(operands: &[Vec<f64>], from: &[usize], to: &[usize], window: Window, groups: usize) -> Vec<f64> {
    let [images, weights, bias] = operands else { unreachable!("a convolution has three operands") };
    let filters = weights.chunks(weights.len() / groups).zip(bias.chunks(bias.len() / groups));
    let grouped = images.chunks(images.len() / from[0] / groups).zip(filters.cycle());
    grouped
        .flat_map(|(planes, (weights, bias))| filter(weights, bias, &unroll(planes, from, to, window, 0.0)))
        .collect()
}

/// `weights` times the transpose of `rows`, plus one bias a row of the result.
fn filter(weights: &[f64], bias: &[f64], rows: &[f64]) -> Vec<f64> {
    let m = bias.len();
    let k = weights.len() / bias.len();
    let n = rows.len() / k;
    let mut result: Vec<_> = bias.iter().flat_map(|bias| std::iter::repeat_n(*bias, n)).collect();
    let a = weights.as_ptr();
    let b = rows.as_ptr();
    let c = result.as_mut_ptr();
    // SAFETY: the slices hold m * k, n * k and m * n elements, densely.
    unsafe { matrixmultiply::dgemm(m, k, n, 1.0, a, k as isize, 1, b, 1, k as isize, 1.0, c, n as isize, 1) };
    result
}

fn largest(values: &[f64]) -> f64 {
    values.iter().copied().max_by(f64::total_cmp).unwrap_or(f64::NEG_INFINITY)
}

fn softmax(row: &[f64]) -> Vec<f64> {
    let peak = largest(row);
    let total: f64 = row.iter().map(|x| (x - peak).exp()).sum();
    row.iter().map(|x| (x - peak).exp() / total).collect()
}

fn activate(function: Activation, x: f64) -> f64 {
    match function {
        Activation::Relu | Activation::Relu6 if x < 0.0 => 0.0,
        Activation::Relu6 if x > 6.0 => 6.0,
        Activation::Relu | Activation::Relu6 => x,
        Activation::Abs => x.copysign(1.0),
        Activation::Sigmoid => 0.5 + 0.5 * (0.5 * x).tanh(),
        Activation::Tanh => (1.0 - 2.0 / ((2.0 * x).exp() + 1.0)).copysign(x),
    }
}

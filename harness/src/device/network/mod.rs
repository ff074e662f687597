//! Compiling, loading and running neural networks. Every shape here is row-major.

mod graph;
mod port;

use std::fmt;
use std::path::Path;

pub use graph::{Activation, Graph, Layer, LayerKind, Window};
pub use port::{MAX_RANK, Port, Quantisation, Signature};

use super::Result;
use crate::tensor::Tensor;

pub trait Networks {
    /// `constants` holds the data of `graph.constants`.
    fn compile(&self, graph: &Graph, constants: &[Tensor]) -> Result<Compiled<'_>>;

    /// Loads a binary graph that is known to be whole. `declared` is what the file says of
    /// itself, for drivers that cannot be asked.
    fn load(&self, source: Source, declared: &Signature) -> Result<Box<dyn Network + '_>>;
}

/// A loaded network. Its tensors are numbered as one list: the inputs, then the outputs.
///
/// Strides are in bytes. The last is the element's size, and rows do not overlap.
pub trait Network {
    fn signature(&self) -> &Signature;
    fn write(&mut self, tensor: usize, bytes: &[u8], strides: &[usize]) -> Result<()>;
    fn read(&mut self, tensor: usize, bytes: &mut [u8], strides: &[usize]) -> Result<()>;
    fn run(&mut self) -> Result<()>;
}

pub enum Compiled<'a> {
    /// A binary graph, to be loaded like a user's.
    Binary(Vec<u8>),
    Loaded(Box<dyn Network + 'a>),
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    File(&'a Path),
    Memory(&'a [u8]),
}

/// The vendor's number for a chip design.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chip(pub u32);

impl Chip {
    /// The entry of a device's `stack` that names the chip for which binary graphs must be made.
    pub const KEY: &str = "chip";

    pub fn is_in(self, device: &super::DeviceInfo) -> bool {
        device.version(Self::KEY) == Some(&self.to_string())
    }
}

impl fmt::Display for Chip {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:#X}", self.0)
    }
}

/// The byte offset of each row, which is each run of the last dimension.
pub fn row_offsets<'a>(shape: &'a [usize], strides: &'a [usize]) -> impl Iterator<Item = usize> + 'a {
    let outer = &shape[..shape.len() - 1];
    (0..outer.iter().product()).map(move |mut row: usize| {
        let mut offset = 0;
        for (extent, stride) in outer.iter().zip(strides).rev() {
            offset += row % extent * stride;
            row /= extent;
        }
        offset
    })
}

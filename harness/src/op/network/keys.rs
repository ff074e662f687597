//! The keys of a `network` case.

use indexmap::IndexMap;
use serde::Deserialize;

use crate::device::network::Quantisation;
use crate::keys::{Mistake, OneOrMany};
use crate::tensor::{Digest, ElementType};
use crate::workload::{InputKeys, tensor_keys};

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "cli", schemars(rename = "NetworkCase"))]
pub struct Keys {
    #[serde(default)]
    pub(super) network: NetworkKeys,
    /// Every input, in the network's order.
    #[serde(default)]
    pub(super) inputs: IndexMap<String, OperandKeys>,
    /// The weights and biases of `layers`.
    #[serde(default)]
    pub(super) constants: IndexMap<String, OperandKeys>,
    /// A graph for the driver to compile, in place of `nbg`. A layer's name is that of its result.
    #[serde(default)]
    pub(super) layers: IndexMap<String, LayerKeys>,
    /// Every output of an NBG, in its order; or layers by name.
    pub(super) outputs: IndexMap<String, ResultKeys>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(default)]
pub(super) struct NetworkKeys {
    /// A network binary graph, or a list with one for each chip.
    #[cfg_attr(feature = "cli", schemars(with = "Option<serde_json::Value>", extend("type" = ["string", "array"], "items" = { "type": "string" })))]
    pub nbg: Option<OneOrMany<String>>,
    pub load: Load,
    /// How many times the loaded network runs, and is checked; at least 2.
    pub runs: Option<u16>,
}

/// How the binary graph reaches the driver.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(super) enum Load {
    #[default]
    Memory,
    File,
}

/// How integers stand for real numbers. An empty table means that they stand for themselves.
#[derive(Clone, Copy, Default, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(default)]
pub(super) struct QuantisationKeys {
    /// Affine: real = (raw - zero_point) * scale.
    scale: Option<f32>,
    /// 0 by default.
    zero_point: Option<i32>,
    /// Dynamic fixed point: real = raw / 2^fraction_bits.
    fraction_bits: Option<i8>,
}

impl QuantisationKeys {
    /// `at` is the table that holds the key.
    pub fn check(self, at: &str, element: ElementType) -> Result<Quantisation, Mistake> {
        let wrong = |message: &str| Err(Mistake::new(format!("{at}.quantisation"), message));
        match (self.scale, self.zero_point, self.fraction_bits) {
            (None, None, None) => Ok(Quantisation::None),
            _ if element.is_float() => wrong(&format!("{element} is not quantised")),
            (Some(scale), zero, None) => Ok(Quantisation::Affine { scale, zero_point: zero.unwrap_or(0) }),
            (None, None, Some(fraction_bits)) => Ok(Quantisation::FixedPoint { fraction_bits }),
            _ => wrong("give `scale` and `zero_point`, or else `fraction_bits`"),
        }
    }
}

/// The keys that inputs, constants and outputs share.
pub(super) struct Described {
    pub tensor: InputKeys,
    pub quantisation: Option<QuantisationKeys>,
    pub real: bool,
}

tensor_keys! {
    /// An input or a constant. An NBG gives the type, shape and quantisation, and these keys pin them.
    OperandKeys extends InputKeys {
        pub(super) quantisation: Option<QuantisationKeys>,
        /// The elements are given as real numbers, to be quantised by the tensor's parameters.
        pub(super) real: bool,
        /// How far apart the elements of each dimension lie in host memory, in elements.
        pub(super) strides: Option<Vec<usize>>,
    }
}

impl OperandKeys {
    pub(super) fn take_described(&mut self) -> Described {
        Described { tensor: self.take_tensor(), quantisation: self.quantisation, real: self.real }
    }
}

tensor_keys! {
    /// An output. A layer's is held against the host reference unless elements or a digest are given.
    /// With no bound, bits must be equal.
    ResultKeys extends InputKeys {
        pub(super) quantisation: Option<QuantisationKeys>,
        /// The elements are given as real numbers, to be quantised by the tensor's parameters.
        pub(super) real: bool,
        /// The digest of the dense little-endian raw elements.
        pub(super) sha256: Option<Digest>,
        /// The digest is under golden/, where `proofmark bless` puts it.
        pub(super) golden: bool,
        /// The largest difference allowed, in steps from one value of the tensor to the next.
        pub(super) steps: Option<f64>,
        /// The largest difference allowed, as a real number.
        pub(super) absolute: Option<f64>,
        /// The largest difference allowed, as a fraction of the expected real number.
        pub(super) relative: Option<f64>,
        /// In each item of the batch, this many of the highest elements must be the expected ones.
        pub(super) top_k: Option<usize>,
        /// The least cosine similarity of the real values.
        pub(super) cosine: Option<f64>,
    }
}

impl ResultKeys {
    pub(super) fn take_described(&mut self) -> Described {
        Described { tensor: self.take_tensor(), quantisation: self.quantisation, real: self.real }
    }
}

/// Images are `[batch, channel, height, width]`, and each pair is height, then width.
#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(super) struct LayerKeys {
    pub kind: Kind,
    /// Inputs, constants and earlier layers, by name.
    pub of: Vec<String>,
    /// The result's type; by default the first operand's.
    #[serde(rename = "type")]
    pub element: Option<ElementType>,
    /// The result's quantisation; by default the first operand's, if their types are the same.
    pub quantisation: Option<QuantisationKeys>,
    /// A pooling window.
    pub size: Option<[usize; 2]>,
    /// 1 by default, and for pooling the window's size.
    pub stride: Option<[usize; 2]>,
    /// The distance between a filter's taps; 1 by default.
    pub dilation: Option<[usize; 2]>,
    /// Top, bottom, left and right.
    pub pad: Option<[usize; 4]>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Add,
    Subtract,
    Multiply,
    Relu,
    Relu6,
    Abs,
    Sigmoid,
    Tanh,
    Softmax,
    MaxPool,
    AveragePool,
    Convolution,
    Depthwise,
    FullyConnected,
}

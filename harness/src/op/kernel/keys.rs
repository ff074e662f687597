//! The keys of a `kernel` case.

use indexmap::IndexMap;
use serde::Deserialize;

use crate::device::{ChannelType, Channels, Sampler};
use crate::keys::Size;
use crate::workload::Argument;
use crate::workload::{OutputKeys, program_keys, tensor_keys};

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "cli", schemars(rename = "KernelCase"))]
pub struct Keys {
    pub(super) kernel: KernelKeys,
    /// Launches in order, over the same buffers. Each takes from `[kernel]` the keys that it lacks.
    #[serde(default)]
    pub(super) launch: Vec<LaunchKeys>,
    /// Must come back unchanged, unless the name is also an output.
    #[serde(default)]
    pub(super) inputs: IndexMap<String, ArgumentKeys>,
    /// A name that is also an input is one buffer.
    pub(super) outputs: IndexMap<String, OutputKeys>,
    /// Buffers that are poisoned and guarded, and may hold anything afterwards. One that is also an input starts as that.
    #[serde(default)]
    pub(super) scratch: IndexMap<String, ScratchKeys>,
    /// Arguments that are local memory, and their sizes in bytes. On CUDA: dynamic shared memory.
    #[serde(default)]
    pub(super) local_memory: IndexMap<String, Size>,
    /// The inputs and outputs that are images, and their formats.
    #[serde(default)]
    pub(super) images: IndexMap<String, ImageKeys>,
    #[serde(default)]
    pub(super) samplers: IndexMap<String, Sampler>,
}

program_keys! {
    /// The program, and how it is launched.
    KernelKeys {
        /// The kernel's name. On CUDA it may be a C++ name, such as `lib::times<float, 2>`.
        pub(super) entry: Option<String>,
        /// Work-items in 1 to 3 dimensions, on CUDA too.
        pub(super) global: Option<Vec<Size>>,
        /// The size of a group. Without it, one is chosen that divides `global`.
        pub(super) local: Option<Vec<Size>>,
        /// The first global id. OpenCL only.
        pub(super) offset: Option<Vec<Size>>,
        /// Names of inputs, outputs, scratch, local memory and samplers; `null`; or values such as `{ f32 = 1.5 }`.
        pub(super) args: Option<Vec<Argument>>,
        /// Lets `local` not divide `global`, on devices that allow it.
        pub(super) non_uniform: bool,
        /// `false` passes whole buffers where OpenCL would get sub-buffers, and guards only their ends.
        pub(super) leading_guard: Option<bool>,
        /// Floating-point operations in all launches together, for a timed test's rate.
        pub(super) flops: Option<f64>,
        /// Bytes moved by all launches together, for a timed test's rate.
        pub(super) bytes: Option<f64>,
    }
}

/// One launch. Its keys mean what they do in `[kernel]`.
#[derive(Default, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(default)]
pub(super) struct LaunchKeys {
    pub entry: Option<String>,
    pub global: Option<Vec<Size>>,
    pub local: Option<Vec<Size>>,
    pub offset: Option<Vec<Size>>,
    pub args: Option<Vec<Argument>>,
    /// How many times in a row; 1 by default.
    pub times: Option<u32>,
}

tensor_keys! {
    /// An input: its type, its shape and one source of elements.
    ArgumentKeys extends InputKeys {
        pub(super) pass: Pass,
    }
}

impl ArgumentKeys {
    pub(super) fn reads(&self, input: &str) -> bool {
        self.formula.as_ref().is_some_and(|formula| formula.mentions(input))
    }

    pub(super) fn split(mut self) -> (crate::workload::InputKeys, Pass) {
        (self.take_tensor(), self.pass)
    }
}

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(super) struct ScratchKeys {
    #[serde(rename = "type")]
    pub element: crate::tensor::ElementType,
    pub shape: Vec<usize>,
}

/// How an input reaches the kernel.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(super) enum Pass {
    #[default]
    Buffer,
    /// Its bytes are the argument: a scalar, a vector or a struct.
    Value,
}

/// The tensor's shape is depth, height and width, as far as the image has them, and last the channels.
#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(super) struct ImageKeys {
    pub channels: Channels,
    /// How a channel is stored.
    pub format: ChannelType,
}

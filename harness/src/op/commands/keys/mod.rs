//! The keys of a `commands` case.

mod steps;

use indexmap::IndexMap;
use serde::Deserialize;
pub(super) use steps::*;

use crate::device::commands::{Flag, Queue};
use crate::device::{Addressing, ChannelType, Channels};
use crate::workload::{program_keys, tensor_keys};

#[derive(Default, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "cli", schemars(rename = "CommandsCase"))]
#[serde(default)]
pub struct Keys {
    /// The queues, which are streams on CUDA.
    pub(super) queues: IndexMap<String, Queue>,
    pub(super) memory: IndexMap<String, MemoryKeys>,
    pub(super) kernel: Option<ProgramKeys>,
    /// The steps, in the order in which the host takes them.
    pub(super) commands: Vec<StepKeys>,
    /// Lists of commands for `record` and `replay`. CUDA only.
    pub(super) graphs: IndexMap<String, Vec<StepKeys>>,
    /// Arguments that read an image. CUDA only.
    pub(super) textures: IndexMap<String, TextureKeys>,
    /// Arguments that describe memory to the tensor memory accelerator. CUDA only.
    pub(super) tensor_maps: IndexMap<String, TensorMapKeys>,
    /// How often the whole list is played, from fresh queues and memory; 2 by default.
    pub(super) rounds: Option<usize>,
    /// Gives each round a new context.
    pub(super) own_context: bool,
    /// By how many bytes the driver's memory may grow after the first four rounds.
    pub(super) leak_limit: Option<u64>,
    /// A list that is grown from a seed, in place of all other keys.
    pub(super) generated: Option<GeneratedKeys>,
}

program_keys! {
    /// The program. Its keys mean what they do in a `kernel` case.
    ProgramKeys {}
}

tensor_keys! {
    /// Memory: its type, its shape and what it starts with. With no source of elements, that is the poison.
    MemoryKeys extends InputKeys {
        /// Where it lies; `device` by default.
        #[serde(rename = "in")]
        pub(super) place: Option<Place>,
        /// OpenCL's `CL_MEM_` flags, for a buffer or an image.
        pub(super) flags: Vec<Flag>,
        /// Makes it an image, whose shape ends with the channels.
        pub(super) image: Option<ImageKeys>,
        /// Makes it a sub-buffer of that buffer, or a second mapping of that virtual memory.
        pub(super) within: Option<String>,
        /// The element of the other memory at which it starts.
        pub(super) origin: Option<usize>,
    }
}

impl MemoryKeys {
    pub(super) fn tensor(&self) -> crate::workload::InputKeys {
        self.clone().take_tensor()
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "cli", schemars(rename = "MemoryPlace"))]
#[serde(rename_all = "snake_case")]
pub(super) enum Place {
    Device,
    Host,
    Svm,
    FineSvm,
    Pool,
    Virtual,
}

#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "cli", schemars(rename = "MemoryImage"))]
pub(super) struct ImageKeys {
    pub channels: Channels,
    pub format: ChannelType,
}

/// The other keys are those of a sampler.
#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(super) struct TextureKeys {
    pub of: String,
    #[serde(default)]
    pub normalized: bool,
    #[serde(default)]
    pub addressing: Addressing,
    #[serde(default)]
    pub linear: bool,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(super) struct TensorMapKeys {
    pub of: String,
    /// The shape of a tile.
    pub tile: Vec<usize>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(super) struct GeneratedKeys {
    /// A seed gives the same list on every machine.
    pub seed: u32,
    /// Lets some queues be out of order.
    #[serde(default)]
    pub out_of_order: bool,
}

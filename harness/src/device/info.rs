//! What a device says of itself. Planning and reports use this and never the device.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

/// What really does the work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Nature {
    Hardware,
    /// A real driver whose device is the processor, such as PoCL.
    #[default]
    Cpu,
    Simulator,
    StandIn,
}

impl fmt::Display for Nature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Hardware => "hardware",
            Self::Cpu => "cpu",
            Self::Simulator => "simulator",
            Self::StandIn => "stand-in",
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DeviceInfo {
    /// The name of its API. Stored results may name one that this build does not know.
    pub api: String,
    /// The driver's family, one lower-case word: `nvidia`, `pocl`.
    pub family: String,
    pub name: String,
    /// The driver's version.
    pub driver: String,
    pub nature: Nature,
    /// `uuid`, `pci` and `serial`, where the device has them.
    pub identity: BTreeMap<String, String>,
    /// Versions of libraries and firmware. `None` could not be read.
    pub stack: BTreeMap<String, Option<String>>,
    pub capabilities: BTreeSet<String>,
    /// For capabilities that could be had: why not, and the remedy.
    pub missing: BTreeMap<String, String>,
    pub limits: Limits,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub decoding: Vec<super::decode::Claim>,
    /// A card's links and limits, of each of which more is better. `None` could not be read.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub resources: BTreeMap<String, Option<u64>>,
    /// What it allocates, the host loses.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shares_host_memory: bool,
    /// Only one process at a time may open it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub exclusive_process: bool,
    /// Such a device keeps its id. Little else is known of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unavailable: Option<Unavailable>,
}

/// Why a device that its driver lists cannot be opened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "lowercase")]
pub enum Unavailable {
    #[error("busy: {0}")]
    Busy(String),
    #[error("broken: {0}")]
    Broken(String),
}

impl From<super::Error> for Unavailable {
    fn from(error: super::Error) -> Self {
        match error {
            super::Error::Busy(why) => Self::Busy(why),
            other => Self::Broken(other.to_string()),
        }
    }
}

/// Whether an entry of the stack belongs to the card, and not to the machine's software.
pub fn is_firmware(part: &str) -> bool {
    ["vbios", "inforom", "gsp", "firmware_"].iter().any(|start| part.starts_with(start))
}

/// Zero where the notion does not apply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    pub memory_bytes: u64,
    pub allocation_bytes: u64,
    pub local_bytes: usize,
    pub group_size: usize,
    pub group_extent: [usize; 3],
    pub compute_units: usize,
    /// A view of a buffer starts at a multiple of this.
    pub view_alignment: usize,
}

impl DeviceInfo {
    pub fn is_host(&self) -> bool {
        self.api == super::HOST
    }

    /// Neither the host nor a stand-in counts as one.
    pub fn is_accelerator(&self) -> bool {
        !self.is_host() && self.nature != Nature::StandIn
    }

    /// Hardware, or a stand-in that plays one certain card.
    pub fn is_card(&self) -> bool {
        self.nature == Nature::Hardware || (self.nature == Nature::StandIn && self.identity.contains_key("uuid"))
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.unavailable, Some(Unavailable::Busy(_)))
    }

    /// An entry of the stack, if it could be read.
    pub fn version(&self, part: &str) -> Option<&str> {
        self.stack.get(part)?.as_deref()
    }

    /// One of the links and limits, if it could be read.
    pub fn resource(&self, name: &str) -> Option<u64> {
        *self.resources.get(name)?
    }

    pub fn has(&self, capability: &str) -> bool {
        self.capabilities.contains(capability)
    }

    /// The reason for a skip, if the device does not claim `capability`.
    pub fn lacks(&self, capability: &str) -> Option<String> {
        (!self.has(capability)).then(|| match self.missing.get(capability) {
            Some(why) => format!("needs {capability}: {why}"),
            None => format!("needs {capability}, which the device does not claim"),
        })
    }
}

const CAPABILITIES: [&str; 39] = [
    "fp16",
    "bf16",
    "tf32",
    "fp8",
    "fp8_mma",
    "wgmma",
    "fp64",
    "int64",
    "fp16_denormals",
    "fp32_denormals",
    "fp32_fma",
    "fp32_exact_divide_sqrt",
    "images",
    "subgroups",
    "non_uniform_groups",
    "out_of_order",
    "svm",
    "fine_svm",
    "linker",
    "memory_pools",
    "virtual_memory",
    "cooperative",
    "kernels",
    "nvrtc",
    "glsl",
    "cublas",
    "cublaslt",
    "clblast",
    "cufile",
    "cufile_batches",
    "cufile_streams",
    "direct",
    "dp4a",
    "peer_access",
    "ipc",
    "nvdec",
    "decode",
    "networks",
    "nbg",
];

/// Open families: OpenCL extensions, features and versions of its languages, Vulkan's versions and what it lets a module
/// ask for, the forms of cooperative matrices, and CUDA's `sm_80` and up.
const PREFIXES: [&str; 8] = ["cl_", "__opencl_c_", "CL", "SPIR-V_", "VK1.", "SPV_", "coop_m", "sm_"];

/// Help for a name that no device could claim. Unnoticed, it would skip a test for ever.
pub fn misspelt_capability(name: &str) -> Option<String> {
    let known = CAPABILITIES.contains(&name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    (!known).then(|| crate::text::suggest(name, CAPABILITIES))
}

/// A name that some device could claim.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Capability(pub String);

impl TryFrom<String> for Capability {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match misspelt_capability(&name) {
            Some(help) => Err(format!("unknown capability `{name}`; {help}")),
            None => Ok(Self(name)),
        }
    }
}

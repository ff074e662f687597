//! What exists before a list's first step.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::Deserialize;

use super::Region;
use crate::device::{ImageFormat, Source};

#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub queues: Vec<Queue>,
    pub memory: Vec<Allocation>,
    pub source: Option<Source>,
    /// The kernels that are launched. Loading one later could wait for a queue that is held back.
    pub entries: BTreeSet<String>,
    /// The list gets a new context, which ends with it.
    pub own_context: bool,
    /// The queues time their commands.
    pub profiles: bool,
    /// What kernels print is collected.
    pub prints: bool,
}

impl Scene {
    pub fn whole(&self, memory: usize) -> Region {
        let allocation = &self.memory[memory];
        allocation.residence.whole(memory, allocation.size())
    }

    /// The bytes, rows and slices of a region.
    pub fn byte_extent(&self, region: &Region) -> [usize; 3] {
        let [width, rows, slices] = region.extent;
        [width.saturating_mul(self.memory[region.memory].residence.unit()), rows, slices]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Queue {
    InOrder,
    OutOfOrder,
}

#[derive(Clone, Debug)]
pub struct Allocation {
    pub residence: Residence,
    /// What it starts with, which also gives its size. Memory that lies in other memory has none of its own.
    pub contents: Vec<u8>,
}

#[derive(Clone, Debug)]
pub enum Residence {
    /// Page-locked on CUDA, where other transfers are not asynchronous.
    Host,
    Buffer(Vec<Flag>),
    /// A sub-buffer, or a second mapping of virtual memory.
    Within {
        whole: usize,
        bytes: Range<usize>,
    },
    Image(ImageFormat, Vec<Flag>),
    Svm {
        is_fine: bool,
    },
    /// Stream-ordered. It exists from its `Allocate` to its `Free`.
    Pool,
    /// Physical memory that is mapped into a reserved range of addresses.
    Virtual,
}

/// One of OpenCL's `CL_MEM_` flags.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Flag {
    ReadWrite = 1 << 0,
    WriteOnly = 1 << 1,
    ReadOnly = 1 << 2,
    UseHostPtr = 1 << 3,
    AllocHostPtr = 1 << 4,
    HostWriteOnly = 1 << 7,
    HostReadOnly = 1 << 8,
    HostNoAccess = 1 << 9,
}

impl Flag {
    /// The flags as one word. Contents that are not used in place are copied, by `CL_MEM_COPY_HOST_PTR`.
    pub fn word(flags: &[Self]) -> u64 {
        let copy = if flags.contains(&Self::UseHostPtr) { 0 } else { 1 << 5 };
        flags.iter().fold(copy, |word, flag| word | *flag as u64)
    }

    pub fn forbids_host_reads(self) -> bool {
        matches!(self, Self::HostWriteOnly | Self::HostNoAccess)
    }

    pub fn forbids_host_writes(self) -> bool {
        matches!(self, Self::HostReadOnly | Self::HostNoAccess)
    }
}

impl Residence {
    pub fn image(&self) -> Option<&ImageFormat> {
        if let Self::Image(format, _) = self { Some(format) } else { None }
    }

    /// The bytes of what its regions count.
    pub fn unit(&self) -> usize {
        self.image().map_or(1, ImageFormat::pixel_bytes)
    }

    /// All of the memory with this number and size.
    pub fn whole(&self, memory: usize, size: usize) -> Region {
        Region { memory, origin: [0; 3], extent: self.image().map_or([size, 1, 1], ImageFormat::sides) }
    }

    pub fn flags(&self) -> &[Flag] {
        if let Self::Buffer(flags) | Self::Image(_, flags) = self { flags } else { &[] }
    }

    /// Whether it is a buffer or an image, and no plain pointer.
    pub fn is_object(&self) -> bool {
        matches!(self, Self::Buffer(_) | Self::Within { .. } | Self::Image(..))
    }

    /// Whether the host reaches it without a mapping.
    pub fn is_on_host(&self) -> bool {
        matches!(self, Self::Host | Self::Svm { is_fine: true })
    }
}

impl Allocation {
    pub fn size(&self) -> usize {
        if let Residence::Within { bytes, .. } = &self.residence { bytes.len() } else { self.contents.len() }
    }
}

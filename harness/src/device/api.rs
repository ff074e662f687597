//! What an API could ever do, whatever the device. It decides which tests exist there.

/// The name of the API whose device is the processor itself.
pub const HOST: &str = "host";

/// Each back end declares one. Operations ask it questions, and never look at its name.
#[derive(Debug, PartialEq, Eq)]
pub struct Api {
    /// As device ids and results spell it.
    pub name: &'static str,
    /// As prose spells it.
    pub title: &'static str,
    /// What its kernels may be written in. A portable source is compiled as the first.
    pub languages: &'static [Language],
    pub services: &'static [Service],
}

impl Api {
    pub fn offers(&self, service: Service) -> bool {
        self.services.contains(&service)
    }

    /// The language of the kernels that proofmark itself writes for this API.
    pub fn language(&self) -> Option<Language> {
        self.languages.first().copied()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    OpenclC,
    CudaCpp,
    Ptx,
    /// As OpenCL takes it.
    Spirv,
    /// The subset of OpenCL C that proofmark itself lowers to SPIR-V for Vulkan.
    VulkanC,
    Glsl,
    VulkanSpirv,
}

impl Language {
    /// The capability that a device claims if it can build a program from this language.
    pub fn capability(self) -> &'static str {
        match self {
            Self::OpenclC | Self::Ptx | Self::Spirv | Self::VulkanC | Self::VulkanSpirv => "kernels",
            Self::CudaCpp => "nvrtc",
            Self::Glsl => "glsl",
        }
    }

    /// What results give as the path that ran, for a case's own kernel.
    pub fn path(self) -> &'static str {
        match self {
            Self::OpenclC | Self::CudaCpp | Self::VulkanC => "kernel",
            Self::Ptx => "ptx",
            Self::Spirv | Self::VulkanSpirv => "spir-v",
            Self::Glsl => "glsl",
        }
    }
}

/// Something other than kernels that an API's devices may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    /// Buffers, and transfers between them and the host.
    Buffers,
    /// Fills whose pattern is longer than 4 bytes.
    WideFills,
    /// Launches whose first global id is not 0.
    GlobalOffsets,
    /// Kernels that take local memory as a parameter. Elsewhere it is given to the launch as a whole.
    LocalParameters,
    /// Lists of asynchronous commands, on queues that events tie together.
    Queues,
    /// In such lists, queues whose commands may pass one another.
    UnorderedQueues,
    /// In such lists, copies to and from images.
    QueuedImages,
    /// In such lists, kernels that print.
    Printing,
    /// In such lists, wrong calls that are refused with a status. Elsewhere their outcome is undefined.
    Refusals,
    /// In such lists, queues and events that are released while commands still need them.
    EarlyRelease,
    /// In such lists, OpenCL's objects: maps, flags, shared virtual memory, failing events, queries and linking.
    MemoryObjects,
    /// In such lists, graphs and all else that is CUDA's alone: pools, virtual memory, clusters and textures.
    Graphs,
    /// Colour conversion that takes no kernel.
    Converter,
    Cublas,
    CublasLt,
    Clblast,
    /// The matrixmultiply crate.
    HostGemm,
    /// Transfers between files and buffers, by cuFile.
    Cufile,
    /// The same by ordinary reads and writes, through host memory.
    BounceBuffer,
    Decoder,
    /// Networks that are described layer by layer.
    Networks,
    /// Networks that a vendor's tool has compiled.
    BinaryGraphs,
    /// Each device has its own buffers, and may be given access to those of another.
    PeerAccess,
    /// Two devices can have their buffers in common, and move them from one to the other.
    Migration,
    /// Buffers that several processes use.
    SharedBuffers,
}

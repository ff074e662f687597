//! Vendor APIs, one folder each. A back end knows no case format and judges nothing.
//!
//! It implements the traits of `device/`, and is the only home of `unsafe`. Only `run/` imports it.

#[cfg(feature = "ascend")]
mod ascend;
pub mod card;
mod commands;
#[cfg(feature = "cuda")]
mod cuda;
mod describe;
mod host;
mod lazy;
mod library;
pub mod nvml;
mod one_at_a_time;
#[cfg(feature = "opencl")]
mod opencl;
#[cfg(feature = "openvx")]
mod openvx;
mod program_cache;
pub mod relay;
mod sysfs;
#[cfg(feature = "vulkan")]
mod vulkan;

use std::collections::BTreeMap;

use crate::device::Service::*;
use crate::device::{self, Api, Device, Language, Result};

/// Stands in for a back end whose Cargo feature is off. Its table stays, so its tests show as skips.
macro_rules! unless_compiled_in {
    ($module:ident, $feature:literal) => {
        #[cfg(not(feature = $feature))]
        mod $module {
            pub(super) use crate::backend::one_environment as environments;
            use crate::device::{Device, Error, Result};

            pub fn count() -> Result<usize> {
                Err(Error::Unsupported(crate::text::not_compiled_in("its back end", $feature)))
            }

            pub fn open(_index: usize) -> Result<Box<dyn Device>> {
                Err(count().unwrap_err())
            }
        }
    };
}

unless_compiled_in!(ascend, "ascend");
unless_compiled_in!(cuda, "cuda");
unless_compiled_in!(opencl, "opencl");
unless_compiled_in!(openvx, "openvx");
unless_compiled_in!(vulkan, "vulkan");

/// Variables to set in a worker.
pub type Environment = BTreeMap<String, String>;

/// All that the rest of proofmark knows of a back end.
pub struct Backend {
    pub api: Api,
    /// Prefixes of the environment variables that steer its drivers. A run records their values.
    pub variables: &'static [&'static str],
    /// One environment for each of the API's drivers, since they may not be able to share a process.
    /// It is given what the runner's configuration sets, and loads no vendor library.
    /// An error stands for a driver that may be installed, and whose listing cannot be read.
    pub environments: fn(&Environment) -> Vec<Result<Environment, String>>,
    /// How many devices the API shows. `Unsupported` says what was looked for and how to get it.
    /// Like `open`, it loads vendor libraries, so only a worker may call it.
    pub count: fn() -> Result<usize>,
    pub open: fn(usize) -> Result<Box<dyn Device>>,
}

/// In the order in which devices are listed.
pub static ALL: [&Backend; 6] = [&CUDA, &OPENCL, &VULKAN, &ASCEND, &OPENVX, &HOST];

pub fn named(name: &str) -> Option<&'static Backend> {
    ALL.into_iter().find(|backend| backend.api.name == name)
}

fn one_environment(base: &Environment) -> Vec<Result<Environment, String>> {
    vec![Ok(base.clone())]
}

pub static CUDA: Backend = Backend {
    api: Api {
        name: "cuda",
        title: "CUDA",
        languages: &[Language::CudaCpp, Language::Ptx],
        services: &[
            Buffers,
            Queues,
            QueuedImages,
            Printing,
            Refusals,
            EarlyRelease,
            Graphs,
            Cublas,
            CublasLt,
            Cufile,
            Decoder,
            PeerAccess,
            SharedBuffers,
        ],
    },
    variables: &["CUDA_", "NVIDIA_", "CUBLAS", "CUFILE_"],
    environments: one_environment,
    count: cuda::count,
    open: cuda::open,
};

pub static OPENCL: Backend = Backend {
    api: Api {
        name: "opencl",
        title: "OpenCL",
        languages: &[Language::OpenclC, Language::Spirv],
        services: &[
            Buffers,
            WideFills,
            GlobalOffsets,
            LocalParameters,
            Queues,
            UnorderedQueues,
            QueuedImages,
            Printing,
            Refusals,
            EarlyRelease,
            MemoryObjects,
            Clblast,
            BounceBuffer,
            Migration,
        ],
    },
    variables: &[
        "CLBLAST_",
        "OCL_",
        "OPENCL_",
        "CL_",
        "POCL_",
        "RUSTICL_",
        "MESA_",
        "LP_",
        "GALLIVM_",
        "OCLGRIND_",
        "ROCR_",
        "GPU_DEVICE_",
        "ZE_",
    ],
    environments: opencl::environments,
    count: opencl::count,
    open: opencl::open,
};

pub static VULKAN: Backend = Backend {
    api: Api {
        name: "vulkan",
        title: "Vulkan",
        languages: &[Language::VulkanC, Language::Glsl, Language::VulkanSpirv],
        services: &[Buffers, Queues, UnorderedQueues],
    },
    variables: &["VK_", "MESA_", "LP_", "LVP_", "GALLIVM_", "RADV_", "ACO_", "ANV_"],
    environments: vulkan::environments,
    count: vulkan::count,
    open: vulkan::open,
};

pub static ASCEND: Backend = Backend {
    api: Api { name: "ascend", title: "Ascend", languages: &[], services: &[Decoder] },
    variables: &["ASCEND_"],
    environments: one_environment,
    count: ascend::count,
    open: ascend::open,
};

pub static OPENVX: Backend = Backend {
    api: Api { name: "openvx", title: "OpenVX", languages: &[], services: &[Networks, BinaryGraphs] },
    variables: &["VIV_", "VIVANTE_", "VSIMULATOR_"],
    environments: one_environment,
    count: openvx::count,
    open: openvx::open,
};

pub static HOST: Backend = Backend {
    api: Api {
        name: device::HOST,
        title: "the host",
        languages: &[],
        services: &[Buffers, WideFills, Converter, HostGemm, BounceBuffer, Decoder, Networks],
    },
    variables: &[],
    environments: one_environment,
    count: || Ok(1),
    open: host::open,
};

//! The functions and structures of cuda.h that only lists of commands use.
//!
//! The structures are declared here, since cudarc's differ with the version of CUDA that a build chooses. Where a
//! function has several versions, this is the oldest that does the job.

use std::ffi::{c_int, c_uint, c_void};
use std::sync::LazyLock;

use cudarc::driver::sys::{CUDA_MEMCPY3D, CUarray, CUcontext, CUdevice, CUdeviceptr, CUevent, CUfunction, CUstream};

use crate::backend::cuda::driver::{Status, check, library, status_name};
use crate::backend::library::{Opaque, functions};
use crate::device::commands::Refusal;
use crate::device::{Error, Result};

pub const NOT_READY: Status = 600;
pub const EVENT_DISABLE_TIMING: c_uint = 2;
pub const CAPTURE_RELAXED: c_uint = 2;
pub const ATTRIBUTE_COOPERATIVE_LAUNCH: c_uint = 95;
pub const ATTRIBUTE_VIRTUAL_MEMORY: c_uint = 102;
pub const ATTRIBUTE_MEMORY_POOLS: c_uint = 115;
pub const LAUNCH_COOPERATIVE: c_uint = 2;
pub const LAUNCH_CLUSTER_DIMENSION: c_uint = 4;
pub const ALLOCATION_PINNED: c_uint = 1;
pub const LOCATION_DEVICE: c_uint = 1;
pub const ACCESS_READ_WRITE: c_uint = 3;
pub const TEXTURE_READ_AS_INTEGER: c_uint = 1;
pub const TEXTURE_NORMALIZED: c_uint = 2;

pub type Graph = Opaque;
pub type Node = Opaque;
pub type Executable = Opaque;
pub type Parameters = *mut *mut c_void;

/// `CUDA_KERNEL_NODE_PARAMS_v1`
#[repr(C)]
pub struct KernelNode {
    pub function: CUfunction,
    pub grid: [c_uint; 3],
    pub block: [c_uint; 3],
    pub shared_bytes: c_uint,
    pub parameters: Parameters,
    pub extra: Parameters,
}

/// `CUDA_MEMSET_NODE_PARAMS`
#[repr(C)]
pub struct Memset {
    pub start: CUdeviceptr,
    pub pitch: usize,
    pub value: c_uint,
    pub element_size: c_uint,
    pub width: usize,
    pub height: usize,
}

/// `CUlaunchConfig`
#[repr(C)]
pub struct LaunchConfig {
    pub grid: [c_uint; 3],
    pub block: [c_uint; 3],
    pub shared_bytes: c_uint,
    pub stream: CUstream,
    pub attributes: *const LaunchAttribute,
    pub count: c_uint,
}

/// `CUlaunchAttribute`, whose value is a union of 64 bytes.
#[repr(C, align(8))]
#[derive(Default)]
pub struct LaunchAttribute {
    pub id: c_uint,
    pub padding: c_uint,
    pub value: [c_uint; 3],
    pub rest: [c_uint; 13],
}

/// `CUmemLocation`
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Location {
    pub kind: c_uint,
    pub id: c_int,
}

/// `CUmemAllocationProp`
#[repr(C)]
#[derive(Default)]
pub struct AllocationProperties {
    pub kind: c_uint,
    pub handle_types: c_uint,
    pub location: Location,
    pub rest: [u64; 2],
}

/// `CUmemAccessDesc`
#[repr(C)]
pub struct AccessRights {
    pub location: Location,
    pub flags: c_uint,
}

/// `CUDA_ARRAY3D_DESCRIPTOR`
#[repr(C)]
pub struct ArrayShape {
    /// Zero for those that the array lacks.
    pub sides: [usize; 3],
    pub format: c_uint,
    pub channels: c_uint,
    pub flags: c_uint,
}

/// `CUDA_RESOURCE_DESC` for an array, whose kind is 0.
#[repr(C)]
pub struct ArrayResource {
    pub kind: c_uint,
    pub array: CUarray,
    pub rest: [u64; 16],
}

/// `CUDA_TEXTURE_DESC`
#[repr(C)]
#[derive(Default)]
pub struct Texture {
    pub addressing: [c_uint; 3],
    pub filter: c_uint,
    pub flags: c_uint,
    pub rest: [c_uint; 21],
}

/// `CUtensorMap`
#[repr(C, align(128))]
pub struct TensorMap(pub [u8; 128]);

functions! {
    struct Calls optional {
        cuDeviceGetAttribute: fn(*mut c_int, c_uint, CUdevice) -> Status;
        cuCtxCreate_v2: fn(*mut CUcontext, c_uint, CUdevice) -> Status;
        cuCtxDestroy_v2: fn(CUcontext) -> Status;
        cuMemGetInfo_v2: fn(*mut usize, *mut usize) -> Status;

        cuStreamQuery: fn(CUstream) -> Status;
        cuStreamWaitEvent: fn(CUstream, CUevent, c_uint) -> Status;
        cuEventQuery | cuEventSynchronize: fn(CUevent) -> Status;
        cuLaunchHostFunc: fn(CUstream, extern "C" fn(*mut c_void), *mut c_void) -> Status;

        cuMemcpyHtoDAsync_v2: fn(CUdeviceptr, *const c_void, usize, CUstream) -> Status;
        cuMemcpyDtoHAsync_v2: fn(*mut c_void, CUdeviceptr, usize, CUstream) -> Status;
        cuMemcpyDtoDAsync_v2: fn(CUdeviceptr, CUdeviceptr, usize, CUstream) -> Status;
        cuMemcpy3DAsync_v2: fn(*const CUDA_MEMCPY3D, CUstream) -> Status;
        cuMemsetD8Async: fn(CUdeviceptr, u8, usize, CUstream) -> Status;
        cuMemsetD16Async: fn(CUdeviceptr, u16, usize, CUstream) -> Status;
        cuMemsetD32Async: fn(CUdeviceptr, u32, usize, CUstream) -> Status;
        cuMemAllocAsync: fn(*mut CUdeviceptr, usize, CUstream) -> Status;
        cuMemFreeAsync: fn(CUdeviceptr, CUstream) -> Status;

        cuMemGetAllocationGranularity: fn(*mut usize, *const AllocationProperties, c_uint) -> Status;
        cuMemCreate: fn(*mut u64, usize, *const AllocationProperties, u64) -> Status;
        cuMemRelease: fn(u64) -> Status;
        cuMemAddressReserve: fn(*mut CUdeviceptr, usize, usize, CUdeviceptr, u64) -> Status;
        cuMemMap: fn(CUdeviceptr, usize, usize, u64, u64) -> Status;
        cuMemSetAccess: fn(CUdeviceptr, usize, *const AccessRights, usize) -> Status;
        cuMemUnmap | cuMemAddressFree: fn(CUdeviceptr, usize) -> Status;

        cuArray3DCreate_v2: fn(*mut CUarray, *const ArrayShape) -> Status;
        cuArrayDestroy: fn(CUarray) -> Status;
        cuTexObjectCreate: fn(*mut u64, *const ArrayResource, *const Texture, *const c_void) -> Status;
        cuTexObjectDestroy: fn(u64) -> Status;
        cuTensorMapEncodeTiled: fn(
            *mut TensorMap, c_uint, c_uint, *mut c_void, // the element type, the rank and the address
            *const u64, *const u64, *const u32, *const u32, // extents, strides, the tile, steps within it
            c_uint, c_uint, c_uint, c_uint, // interleaving, swizzling, promotion, the fill
        ) -> Status;

        cuLaunchKernel: fn(
            CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream, Parameters, Parameters,
        ) -> Status;
        cuLaunchCooperativeKernel: fn(
            CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream, Parameters,
        ) -> Status;
        cuLaunchKernelEx: fn(*const LaunchConfig, CUfunction, Parameters, Parameters) -> Status;

        cuStreamBeginCapture_v2: fn(CUstream, c_uint) -> Status;
        cuStreamEndCapture: fn(CUstream, *mut Graph) -> Status;
        cuGraphCreate: fn(*mut Graph, c_uint) -> Status;
        cuGraphAddKernelNode: fn(*mut Node, Graph, *const Node, usize, *const KernelNode) -> Status;
        cuGraphAddMemcpyNode: fn(*mut Node, Graph, *const Node, usize, *const CUDA_MEMCPY3D, CUcontext) -> Status;
        cuGraphAddMemsetNode: fn(*mut Node, Graph, *const Node, usize, *const Memset, CUcontext) -> Status;
        cuGraphAddEmptyNode: fn(*mut Node, Graph, *const Node, usize) -> Status;
        cuGraphInstantiateWithFlags: fn(*mut Executable, Graph, u64) -> Status;
        cuGraphExecUpdate: fn(Executable, Graph, *mut Node, *mut c_uint) -> Status;
        cuGraphLaunch: fn(Executable, CUstream) -> Status;
        cuGraphDestroy | cuGraphExecDestroy: fn(Opaque) -> Status;
    };
}

pub fn calls() -> Result<&'static Calls> {
    static CALLS: LazyLock<Result<Calls>> = LazyLock::new(|| Calls::find(library()?));
    CALLS.as_ref().map_err(Error::clone)
}

pub type Outcome<T = ()> = Result<T, Refusal>;

/// Like `cu!`, for these functions. A refusal keeps its status, which a case may expect.
macro_rules! issue {
    ($name:ident $arguments:tt) => {{
        use $crate::backend::cuda::commands::abi::{called, calls};
        match calls().and_then(|calls| calls.$name.clone()) {
            Ok(function) => called(stringify!($name), function $arguments),
            Err(missing) => Err(missing.into()),
        }
    }};
}
pub(super) use issue;

pub fn called(call: &str, status: Status) -> Outcome {
    check(call, status).map_err(|error| Refusal { status: status_name(status), error })
}

/// As a C compiler gives them for cuda.h.
const _: () = assert!(
    size_of::<usize>() != 8
        || size_of::<KernelNode>() == 56
            && size_of::<Memset>() == 40
            && size_of::<LaunchConfig>() == 56
            && size_of::<LaunchAttribute>() == 72
            && size_of::<AllocationProperties>() == 32
            && size_of::<AccessRights>() == 12
            && size_of::<ArrayShape>() == 40
            && size_of::<ArrayResource>() == 144
            && size_of::<Texture>() == 104
);

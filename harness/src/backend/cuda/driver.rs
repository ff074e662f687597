//! The functions of libcuda, and the errors that its statuses stand for.
//!
//! cudarc gives the types and constants, and none of its functions is called. They return statuses as
//! Rust enums, and which of them exist, and whether they are linked, is decided by the features that
//! any crate in the build asks of cudarc. Its enums appear here only as arguments that we pass in.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;
use std::sync::LazyLock;

use cudarc::driver::sys::{
    CUDA_MEMCPY2D, CUDA_MEMCPY3D, CUcontext, CUdevice, CUdevice_attribute, CUdeviceptr, CUevent, CUfunction,
    CUfunction_attribute, CUjit_option, CUmodule, CUresult, CUstream,
};

use crate::backend::library::{Library, functions};
use crate::device::{Error, Result};

pub type Status = u32;

pub const INVALID_VALUE: Status = CUresult::CUDA_ERROR_INVALID_VALUE as Status;
const OUT_OF_MEMORY: Status = CUresult::CUDA_ERROR_OUT_OF_MEMORY as Status;
pub const STUB_LIBRARY: Status = CUresult::CUDA_ERROR_STUB_LIBRARY as Status;
pub const NO_DEVICE: Status = CUresult::CUDA_ERROR_NO_DEVICE as Status;
pub const NOT_FOUND: Status = CUresult::CUDA_ERROR_NOT_FOUND as Status;

/// Why a card has no room for one more context: its compute mode, its memory, or the limits of an MPS server.
pub const OCCUPIED: [Status; 4] = [46, OUT_OF_MEMORY, 808, 809];

/// What the names of these statuses leave unsaid.
const REMEDIES: [(Status, &str); 3] = [
    (802, "on a machine with NVSwitches, check that the fabric manager runs, and has the driver's version"),
    (803, "libcuda and the kernel module differ in version; reload the module, or reboot"),
    (804, "this card cannot use CUDA's compatibility package; take its folder off the library path"),
];

/// `CUipcMemHandle`, which is passed by value.
#[repr(C)]
pub struct IpcHandle(pub [u8; 64]);

/// Statuses that every later call in the process repeats: uncorrectable memory and link errors,
/// exceptions and time-outs in a kernel, and the unknown error of a device that is gone.
const STICKY: [Status; 17] = [214, 220, 226, 700, 702, 709, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911, 999];

functions! {
    /// A driver that is too old for one function can still run the tests that do without it.
    struct Driver optional {
        cuInit: fn(c_uint) -> Status;
        cuGetErrorName: fn(Status, *mut *const c_char) -> Status;
        cuDriverGetVersion | cuDeviceGetCount: fn(*mut c_int) -> Status;
        cuDeviceGet: fn(*mut CUdevice, c_int) -> Status;
        cuDeviceGetAttribute: fn(*mut c_int, CUdevice_attribute, CUdevice) -> Status;
        cuDeviceGetName | cuDeviceGetPCIBusId: fn(*mut c_char, c_int, CUdevice) -> Status;
        cuDeviceGetUuid | cuDeviceGetUuid_v2: fn(*mut [u8; 16], CUdevice) -> Status;
        cuDeviceTotalMem_v2: fn(*mut usize, CUdevice) -> Status;
        cuDevicePrimaryCtxRetain: fn(*mut CUcontext, CUdevice) -> Status;
        cuCtxSetCurrent: fn(CUcontext) -> Status;
        cuCtxSynchronize: fn() -> Status;

        cuEventCreate: fn(*mut CUevent, c_uint) -> Status;
        cuEventRecord: fn(CUevent, CUstream) -> Status;
        cuEventElapsedTime: fn(*mut f32, CUevent, CUevent) -> Status;
        cuEventDestroy_v2: fn(CUevent) -> Status;
        cuStreamCreate: fn(*mut CUstream, c_uint) -> Status;
        cuStreamSynchronize | cuStreamDestroy_v2: fn(CUstream) -> Status;

        cuMemAlloc_v2: fn(*mut CUdeviceptr, usize) -> Status;
        cuMemAllocPitch_v2: fn(*mut CUdeviceptr, *mut usize, usize, usize, c_uint) -> Status;
        cuMemFree_v2: fn(CUdeviceptr) -> Status;
        cuMemHostAlloc: fn(*mut *mut c_void, usize, c_uint) -> Status;
        cuMemHostGetDevicePointer_v2: fn(*mut CUdeviceptr, *mut c_void, c_uint) -> Status;
        cuMemFreeHost: fn(*mut c_void) -> Status;
        cuMemcpyHtoD_v2: fn(CUdeviceptr, *const c_void, usize) -> Status;
        cuMemcpyDtoH_v2: fn(*mut c_void, CUdeviceptr, usize) -> Status;
        cuMemcpyDtoD_v2: fn(CUdeviceptr, CUdeviceptr, usize) -> Status;
        cuMemcpy2DAsync_v2: fn(*const CUDA_MEMCPY2D, CUstream) -> Status;
        cuMemcpy3D_v2: fn(*const CUDA_MEMCPY3D) -> Status;
        cuMemsetD8_v2: fn(CUdeviceptr, u8, usize) -> Status;
        cuMemsetD16_v2: fn(CUdeviceptr, u16, usize) -> Status;
        cuMemsetD32_v2: fn(CUdeviceptr, u32, usize) -> Status;

        cuDeviceCanAccessPeer: fn(*mut c_int, CUdevice, CUdevice) -> Status;
        cuCtxEnablePeerAccess: fn(CUcontext, c_uint) -> Status;
        cuCtxDisablePeerAccess: fn(CUcontext) -> Status;
        cuMemcpyPeerAsync: fn(CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, usize, CUstream) -> Status;
        cuIpcGetMemHandle: fn(*mut IpcHandle, CUdeviceptr) -> Status;
        cuIpcOpenMemHandle_v2: fn(*mut CUdeviceptr, IpcHandle, c_uint) -> Status;
        cuIpcCloseMemHandle: fn(CUdeviceptr) -> Status;

        cuModuleLoadDataEx: fn(*mut CUmodule, *const c_void, c_uint, *mut CUjit_option, *mut *mut c_void) -> Status;
        cuModuleGetFunction: fn(*mut CUfunction, CUmodule, *const c_char) -> Status;
        cuModuleUnload: fn(CUmodule) -> Status;
        cuFuncGetAttribute: fn(*mut c_int, CUfunction_attribute, CUfunction) -> Status;
        cuFuncSetAttribute: fn(CUfunction, CUfunction_attribute, c_int) -> Status;
        cuFuncGetParamInfo: fn(CUfunction, usize, *mut usize, *mut usize) -> Status;
        cuLaunchKernel: fn(
            CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, // the grid, then the block
            c_uint, CUstream, *mut *mut c_void, *mut *mut c_void, // shared bytes, stream, parameters, extras
        ) -> Status;
    };
}

pub fn library() -> Result<Library> {
    Library::open(&["libcuda.so.1"], "install NVIDIA's driver")
}

/// The toolkit has libraries that are only for linking. On the library path, they pass for the real ones.
pub fn refuse_stub(name: &str) -> Result<()> {
    match crate::system::loaded_library(name).filter(|file| file.contains("/stubs/")) {
        Some(file) => Err(Error::Unsupported(format!("{file} is a stub; take its folder off the library path"))),
        None => Ok(()),
    }
}

pub fn driver() -> Result<&'static Driver> {
    static DRIVER: LazyLock<Result<Driver>> = LazyLock::new(|| Driver::find(library()?));
    DRIVER.as_ref().map_err(Error::clone)
}

/// Calls a function of the driver, and checks its status.
macro_rules! cu {
    ($name:ident $arguments:tt) => {{
        use $crate::backend::cuda::driver::{check, driver};
        driver().and_then(|driver| $crate::backend::library::call!(driver, $name? $arguments))
    }};
}
pub(super) use cu;

/// The same with a context bound first, and a wait for the device afterwards.
macro_rules! cu_wait {
    ($context:expr, $name:ident $arguments:tt) => {
        $context.bind().and_then(|()| cu!($name $arguments)).and_then(|()| $context.finish(stringify!($name)))
    };
}
pub(super) use cu_wait;

/// Also serves libraries that return the driver's statuses. `call` is reported as the manual spells it.
pub fn check(call: &str, status: Status) -> Result<()> {
    if status == 0 {
        return Ok(());
    }
    let name = status_name(status).unwrap_or("an unknown status".into());
    let mut message = format!("{} failed: {name} ({status})", call.trim_end_matches("_v2"));
    message.extend(REMEDIES.iter().filter(|(known, _)| *known == status).map(|(_, remedy)| format!("; {remedy}")));
    Err(match status {
        OUT_OF_MEMORY => Error::OutOfMemory(message),
        _ if STICKY.contains(&status) => Error::Poisoned(message),
        _ => Error::Refused(message),
    })
}

pub fn status_name(status: Status) -> Option<String> {
    let mut name = ptr::null();
    // SAFETY: the call writes a pointer to a static text, or leaves it null for an unknown status.
    unsafe {
        driver().ok()?.cuGetErrorName.as_ref().ok()?(status, &mut name);
        (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into())
    }
}

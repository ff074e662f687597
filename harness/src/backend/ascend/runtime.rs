//! ACL for the process, a context for the device, and the media subsystem on it.

use std::ffi::CStr;
use std::ptr;
use std::sync::{Arc, OnceLock};

use super::abi::RUN_MODE_DEVICE;
use super::library::{Acl, Dvpp, open};
use super::status::{ALREADY_INITIALISED, CallError, check};
use crate::backend::library::{Opaque, call};
use crate::device::Error;

const ACL_FILE: &str = "libascendcl.so";

/// A process gets one try: ACL cannot be initialised again once it has been finalised.
static ACL: OnceLock<Result<Acl, Error>> = OnceLock::new();

/// ACL, initialised until the process exits.
pub fn acl() -> Result<&'static Acl, Error> {
    let start = || {
        let acl = open(ACL_FILE).and_then(Acl::find).map_err(super::status::absent_without_driver)?;
        // SAFETY: a null path means no configuration file.
        match unsafe { call!(acl, aclInit(ptr::null())) } {
            Err(error) if error.code != ALREADY_INITIALISED => return Err(error.at_discovery()),
            // SAFETY: registered after the library's own handlers, so it runs before them.
            _ => unsafe { libc::atexit(finalize) },
        };
        Ok(acl)
    };
    ACL.get_or_init(start).as_ref().map_err(Error::clone)
}

/// Whether the library is the one that proofmark's own tests use in place of CANN.
pub fn is_stand_in() -> bool {
    open(ACL_FILE).is_ok_and(|library| library.is_stand_in())
}

extern "C" fn finalize() {
    if let Some(Ok(acl)) = ACL.get() {
        // SAFETY: takes nothing, and the process is ending.
        unsafe { (acl.aclFinalize)() };
    }
}

impl Acl {
    pub fn device_count(&self) -> Result<u32, CallError> {
        let mut count = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { call!(self, aclrtGetDeviceCount(&mut count)) }?;
        Ok(count)
    }

    pub fn chip_name(&self) -> Option<String> {
        // SAFETY: takes nothing, and gives null or a string that the library keeps.
        unsafe {
            let name = (self.aclrtGetSocName)();
            (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
        }
    }

    /// Older releases lack the call, and the 310P and 310B refuse it.
    pub fn uuid(&self, device: i32) -> Option<String> {
        let mut uuid = [0; 16];
        // SAFETY: the call writes one `aclrtUuid`, which is 16 bytes.
        let status = unsafe { self.aclrtDeviceGetUuid.as_ref().ok()?(device, &mut uuid) };
        (status == 0).then(|| hex::encode(uuid))
    }
}

pub struct Context {
    pub acl: &'static Acl,
    pub device: i32,
    /// It may be current on several threads at once; each calls `bind` first.
    handle: Opaque,
    /// On a board the program runs on the chip itself, and touches its memory directly.
    pub shares_memory: bool,
}

impl Context {
    pub fn open(acl: &'static Acl, device: i32) -> Result<Self, CallError> {
        // SAFETY: takes a number.
        unsafe { call!(acl, aclrtSetDevice(device)) }?;
        let mut context = Self { acl, device, handle: Opaque::default(), shares_memory: false };
        let mut mode = u32::MAX;
        // SAFETY: both pointers are to live values.
        unsafe {
            call!(acl, aclrtCreateContext(&mut context.handle, device))?;
            call!(acl, aclrtGetRunMode(&mut mode))?;
        }
        context.shares_memory = mode == RUN_MODE_DEVICE;
        Ok(context)
    }

    /// Makes this the calling thread's context.
    pub fn bind(&self) -> Result<(), CallError> {
        // SAFETY: the handle lives as long as `self`.
        unsafe { call!(self.acl, aclrtSetCurrentContext(self.handle)) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let acl = self.acl;
        // SAFETY: the handle is ours, and whatever used it borrowed `self`.
        unsafe {
            if self.handle != Opaque::default() {
                (acl.aclrtDestroyContext)(self.handle);
            }
            (acl.aclrtResetDevice)(self.device);
        }
    }
}

/// DVPP, started on one device.
pub struct Media {
    pub dvpp: Dvpp,
    pub context: Arc<Context>,
}

impl Media {
    pub fn start(dvpp: Dvpp, context: Arc<Context>) -> Result<Self, CallError> {
        context.bind()?;
        // SAFETY: the device is set, as this call requires.
        unsafe { call!(dvpp, hi_mpi_sys_init()) }?;
        Ok(Self { dvpp, context })
    }
}

impl Drop for Media {
    fn drop(&mut self) {
        if self.context.bind().is_ok() {
            // SAFETY: channels and buffers borrow `self`, so none is in use.
            unsafe { (self.dvpp.hi_mpi_sys_exit)() };
        }
    }
}

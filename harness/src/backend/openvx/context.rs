//! An open driver, and ownership of the objects made with it.

use std::ffi::c_void;
use std::marker::PhantomData;

use super::ffi;
use super::ffi::{Compiler, Enum, Handle, MetaFormats, Query, Release, Runtime, Status};
use crate::backend::library::Library;
use crate::device::{Error, Result};

pub struct Context {
    pub handle: Handle,
    pub vx: Runtime,
    pub meta_formats: Option<MetaFormats>,
    pub compiler: Result<Compiler>,
    /// The size of `vx_tensor_create_params_t` in this driver's header.
    pub tensor_params_bytes: usize,
}

// SAFETY: the driver locks its context, and the objects made with it cannot leave their thread.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub fn new(library: Library) -> Result<Self> {
        let vx = Runtime::find(library)?;
        // SAFETY: takes no arguments.
        let handle = unsafe { (vx.vxCreateContext)() };
        // SAFETY: the driver takes any result of its own here, null included.
        check("vxCreateContext", unsafe { (vx.vxGetStatus)(handle) })?;
        // No call tells the size. Of the two known drivers, the one with the larger structure has this function.
        let is_newer = library.require("vxQueryHardwareCapsExt").is_ok();
        let tensor_params_bytes = if is_newer { ffi::NEWER_TENSOR_PARAMS_BYTES } else { ffi::TENSOR_PARAMS_BYTES };
        let meta_formats = MetaFormats::find(library).ok();
        Ok(Self { handle, vx, meta_formats, compiler: Compiler::find(library), tensor_params_bytes })
    }

    /// Takes over what `call` has just returned.
    pub fn own(&self, call: &str, handle: Handle, release: Release) -> Result<Object<'_>> {
        if handle.is_null() {
            return Err(Error::Refused(format!("{call} returned null")));
        }
        // SAFETY: the handle has just come from the driver.
        check(call, unsafe { (self.vx.vxGetStatus)(handle) })?;
        Ok(Object { handle, release, context: PhantomData })
    }

    pub fn graph(&self) -> Result<Object<'_>> {
        // SAFETY: the context is alive.
        self.own("vxCreateGraph", unsafe { (self.vx.vxCreateGraph)(self.handle) }, self.vx.vxReleaseGraph)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every object borrows the context, so none is left.
        unsafe { (self.vx.vxReleaseContext)(&mut self.handle) };
    }
}

/// A graph, node, tensor or the like. Releasing a context before these crashes some drivers.
pub struct Object<'a> {
    pub handle: Handle,
    release: Release,
    context: PhantomData<&'a Context>,
}

impl Drop for Object<'_> {
    fn drop(&mut self) {
        // SAFETY: this holds one reference, and `release` is the function for its kind.
        unsafe { (self.release)(&mut self.handle) };
    }
}

/// Reads an attribute. The driver insists on the exact size of its type.
///
/// # Safety
/// `handle` is alive and of the kind that `function` takes.
pub unsafe fn query<T: bytemuck::Pod>(function: Query, handle: Handle, attribute: Enum) -> Result<T> {
    let mut value = T::zeroed();
    // SAFETY: the driver writes at most the size given, and any bits are a `T`.
    let status = unsafe { function(handle, attribute, (&raw mut value).cast::<c_void>(), size_of::<T>()) };
    check(&format!("the query of attribute {attribute:#x}"), status).map(|()| value)
}

pub fn check(call: &str, status: Status) -> Result<()> {
    let message = || format!("{call} failed: {} ({status})", ffi::status_name(status));
    match status {
        0 => Ok(()),
        ffi::NO_MEMORY => Err(Error::OutOfMemory(message())),
        _ => Err(Error::Refused(message())),
    }
}

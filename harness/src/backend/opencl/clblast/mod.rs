//! Matrix products by CLBlast.

mod overrides;
mod routines;

use std::ffi::{c_char, c_int};
use std::sync::Arc;
use std::time::Duration;

use opencl3::types::cl_device_id;

use self::routines::Call;
use super::Context;
use super::context::Checked;
use crate::backend::describe::record_library;
use crate::backend::library::{Library, call, functions};
use crate::device::{DeviceInfo, Error, Gemm, Product, Result};
use crate::tensor::ElementType;

functions! {
    /// The routines of a product are not here, since their names and scalars depend on the element type.
    struct Functions optional {
        CLBlastClearCache: fn() -> c_int;
        CLBlastOverrideParameters: fn(
            cl_device_id, *const c_char, c_int, usize, *const *const c_char, *const usize,
        ) -> c_int;
    };
}

pub struct Clblast {
    context: Arc<Context>,
    library: Library,
    functions: Functions,
}

/// CLBlast would release its programs as the process exits, when a driver may be half gone.
impl Drop for Clblast {
    fn drop(&mut self) {
        // SAFETY: the call takes nothing.
        let _ = unsafe { call!(self.functions, CLBlastClearCache?()) };
    }
}

fn library() -> Result<Library> {
    Library::open(&["libclblast.so.1", "libclblast.so"], "install CLBlast (libclblast1 on Debian)")
}

pub fn open(context: &Arc<Context>) -> Result<Clblast> {
    let library = library()?;
    Ok(Clblast { context: context.clone(), library, functions: Functions::find(library)? })
}

pub fn describe(device: &mut DeviceInfo) {
    // No call gives the version, but the file's real name does.
    let prefix = "libclblast.so.";
    let version = |_| {
        Some(crate::system::loaded_library(prefix)?.rsplit_once(prefix)?.1.to_owned())
            .filter(|version| version.contains('.'))
    };
    record_library(device, "clblast", library().map(version));
}

fn check(call: &str, status: c_int) -> Result<()> {
    let meaning = match status {
        0 => return Ok(()),
        -1017 => "an invalid dimension",
        -1016..=-1014 => "an invalid leading dimension",
        -1011..=-1009 | -2050 => "a buffer is too small",
        -2044 => "no fp64",
        -2045 => "no fp16",
        -2046 => "too little local memory",
        -2047 => "a tuning parameter is missing",
        -2041..=-2039 => "an internal error",
        _ => return Err(status).checked(call),
    };
    Err(Error::Refused(format!("{call} failed: {meaning} ({status})")))
}

/// `cl_float2` or `cl_double2`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Complex<T>([T; 2]);

impl Gemm for Clblast {
    fn multiply(&self, product: &Product) -> Result<Duration> {
        product.check_bounds()?;
        let _tuned = overrides::apply(self, product)?;
        let half = |[real, _]: [f64; 2]| ElementType::F16.round(real) as u16;
        // SAFETY: each letter goes with the type of its routine's scalars.
        unsafe {
            match (product.a.element, product.is_complex) {
                (ElementType::F16, false) => Call::new(self, product, 'H', half)?.run(),
                (ElementType::F32, false) => Call::new(self, product, 'S', |[real, _]| real as f32)?.run(),
                (ElementType::F64, false) => Call::new(self, product, 'D', |[real, _]| real)?.run(),
                (ElementType::F32, true) => {
                    Call::new(self, product, 'C', |it| Complex(it.map(|part| part as f32)))?.run()
                }
                (ElementType::F64, true) => Call::new(self, product, 'Z', Complex)?.run(),
                (other, _) => Err(Error::Unsupported(format!("CLBlast has no {other}"))),
            }
        }
    }
}

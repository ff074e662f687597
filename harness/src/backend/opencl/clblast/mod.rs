//! Matrix products by CLBlast.

mod overrides;

use std::ffi::{c_char, c_int};
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use opencl3::types::{cl_command_queue, cl_device_id, cl_event, cl_mem};

use super::Context;
use super::context::Checked;
use super::memory::handle;
use crate::backend::describe::record_library;
use crate::backend::library::{Library, call, functions};
use crate::device::{DeviceInfo, Error, Gemm, Matrix, Memory, Product, Result};
use crate::tensor::{ElementType, any_integer};

#[rustfmt::skip]
type Multiply<Scalar> = unsafe extern "C" fn(
    c_int, c_int, c_int, usize, usize, usize, // layout, transposes, m, n, k
    Scalar, cl_mem, usize, usize, cl_mem, usize, usize, // alpha; A and B, each with offset and leading dimension
    Scalar, cl_mem, usize, usize, // beta, C
    *mut cl_command_queue, *mut cl_event, cl_mem, // the last is the workspace
) -> c_int;

functions! {
    /// The routines of a product are not here, since their names and scalars depend on the element type.
    struct Functions optional {
        CLBlastClearCache: fn() -> c_int;
        CLBlastOverrideParameters: fn(
            cl_device_id, *const c_char, c_int, usize, *const *const c_char, *const usize,
        ) -> c_int;
    };
}

#[rustfmt::skip]
type WorkspaceSize = unsafe extern "C" fn(
    c_int, c_int, c_int, usize, usize, usize, // layout, transposes, m, n, k
    usize, usize, usize, usize, usize, usize, // offset and leading dimension of A, B and C
    *mut cl_command_queue, *mut usize,
) -> c_int;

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

impl Gemm for Clblast {
    fn multiply(&self, product: &Product) -> Result<Duration> {
        product.check_bounds()?;
        let _tuned = overrides::apply(self, product)?;
        // SAFETY: each letter goes with the type of its routine's scalars.
        unsafe {
            match product.element {
                ElementType::F16 => self.call(product, 'H', |value| ElementType::F16.round(value) as u16),
                ElementType::F32 => self.call(product, 'S', |value| value as f32),
                ElementType::F64 => self.call(product, 'D', |value| value),
                other @ (ElementType::Bf16 | any_integer!()) => {
                    Err(Error::Unsupported(format!("CLBlast has no {other}")))
                }
            }
        }
    }
}

impl Clblast {
    /// # Safety
    /// `Scalar` must be the type of alpha and beta in the routine with this letter.
    unsafe fn call<Scalar: Copy>(
        &self,
        product: &Product,
        letter: char,
        scalar: fn(f64) -> Scalar,
    ) -> Result<Duration> {
        let &Product { m, n, k, a, b, c, .. } = product;
        let layout = 101 + c_int::from(product.column_major);
        let transa = 111 + c_int::from(a.transposed);
        let transb = 111 + c_int::from(b.transposed);
        let operand = |matrix: Matrix| handle(matrix.buffer).map(|buffer| (buffer, matrix.offset, matrix.leading));
        let (a, a_at, lda) = operand(a)?;
        let (b, b_at, ldb) = operand(b)?;
        let (c, c_at, ldc) = operand(c)?;
        let mut queue = self.context.queue();
        let mut size = 0;

        let name = format!("CLBlast{letter}GemmTempBufferSize");
        // SAFETY: this is the declared type, and the call writes one size.
        check(&name, unsafe {
            let ask: WorkspaceSize = self.library.function(&name)?;
            ask(layout, transa, transb, m, n, k, a_at, lda, b_at, ldb, c_at, ldc, &mut queue, &mut size)
        })?;
        // Made here, its allocation is not timed; and full of NaN, it holds nothing of an earlier product.
        let workspace = (size > 0).then(|| self.context.allocate(size)).transpose()?;
        if let Some(workspace) = &workspace {
            self.context.fill(&**workspace, 0, size, &[0xff; 2])?;
        }
        let spare = workspace.as_deref().map_or(Ok(ptr::null_mut()), handle)?;

        let name = format!("CLBlast{letter}gemmWithTempBuffer");
        // SAFETY: this is the declared type, given what the caller vouches for.
        let multiply: Multiply<Scalar> = unsafe { self.library.function(&name)? };
        let alpha = scalar(product.alpha);
        let beta = scalar(product.beta);

        // The library's own event would cover only the last of its kernels.
        self.context.timed(|| {
            // SAFETY: the bounds were checked, the queue and the buffers outlive the work, and the event is optional.
            check(&name, unsafe {
                multiply(
                    layout,
                    transa,
                    transb,
                    m,
                    n,
                    k,
                    alpha,
                    a,
                    a_at,
                    lda,
                    b,
                    b_at,
                    ldb,
                    beta,
                    c,
                    c_at,
                    ldc,
                    &mut queue,
                    ptr::null_mut(),
                    spare,
                )
            })
        })
    }
}

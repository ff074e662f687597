//! Matrix products by CLBlast.

mod overrides;

use std::ffi::c_int;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use opencl3::types::{cl_command_queue, cl_event, cl_mem};

use super::Context;
use super::context::Checked;
use super::memory::handle;
use crate::backend::library::Library;
use crate::device::gemm::{Gemm, Product};
use crate::device::memory::Memory;
use crate::device::{DeviceInfo, Error, Result};
use crate::tensor::ElementType;

#[rustfmt::skip]
type Multiply<Scalar> = unsafe extern "C" fn(
    c_int, c_int, c_int, usize, usize, usize, // layout, transposes, m, n, k
    Scalar, cl_mem, usize, usize, cl_mem, usize, usize, // alpha; A and B, each with offset and leading dimension
    Scalar, cl_mem, usize, usize, // beta, C
    *mut cl_command_queue, *mut cl_event, cl_mem, // the last is the workspace
) -> c_int;

#[rustfmt::skip]
type WorkspaceSize = unsafe extern "C" fn(
    c_int, c_int, c_int, usize, usize, usize, // layout, transposes, m, n, k
    usize, usize, usize, usize, usize, usize, // offset and leading dimension of A, B and C
    *mut cl_command_queue, *mut usize,
) -> c_int;

struct Clblast {
    context: Arc<Context>,
    library: Library,
}

/// CLBlast would release its programs as the process exits, when a driver may be half gone.
impl Drop for Clblast {
    fn drop(&mut self) {
        // SAFETY: this is the declared type, and the call takes nothing.
        let _ = unsafe {
            self.library.function::<unsafe extern "C" fn() -> c_int>("CLBlastClearCache").map(|clear| clear())
        };
    }
}

fn library() -> Result<Library> {
    Library::open(&["libclblast.so.1", "libclblast.so"], "install CLBlast (libclblast1 on Debian)")
}

pub fn open(context: &Arc<Context>) -> Result<Box<dyn Gemm + Send + Sync>> {
    Ok(Box::new(Clblast { context: context.clone(), library: library()? }))
}

/// A library that is installed and broken is still claimed, so that its tests fail.
pub fn describe(_context: &Arc<Context>, device: &mut DeviceInfo) {
    if let Err(Error::Unsupported(why)) = library() {
        device.missing.insert("clblast".into(), why);
        return;
    }
    // No call gives the version, but the file's real name does.
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let version = maps.lines().find_map(|line| Some(line.rsplit_once("/libclblast.so.")?.1));
    device.capabilities.insert("clblast".into());
    device.stack.insert("clblast".into(), version.filter(|version| version.contains('.')).map(String::from));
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
        let _tuned = overrides::apply(self.library, self.context.device.id(), product)?;
        // SAFETY: each letter goes with the type of its routine's scalars.
        unsafe {
            match product.element {
                ElementType::F16 => self.call(product, 'H', |value| ElementType::F16.round(value) as u16),
                ElementType::F32 => self.call(product, 'S', |value| value as f32),
                ElementType::F64 => self.call(product, 'D', |value| value),
                other => Err(Error::Unsupported(format!("CLBlast has no {other}"))),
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
        let [turn_a, turn_b] = [a, b].map(|matrix| 111 + c_int::from(matrix.transposed));
        let mut queue = self.context.queue();
        let mut size = 0;

        let name = format!("CLBlast{letter}GemmTempBufferSize");
        // SAFETY: this is the declared type, and the call writes one size.
        check(&name, unsafe {
            self.library.function::<WorkspaceSize>(&name)?(
                layout, turn_a, turn_b, m, n, k, a.offset, a.leading, b.offset, b.leading, c.offset, c.leading,
                &mut queue, &mut size,
            )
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
        let in_a = handle(a.buffer)?;
        let in_b = handle(b.buffer)?;
        let in_c = handle(c.buffer)?;
        // The library's own event would cover only the last of its kernels.
        self.context.timed(|| {
            // SAFETY: the queue and the buffers outlive the work, and the event is optional.
            check(&name, unsafe {
                multiply(
                    layout,
                    turn_a,
                    turn_b,
                    m,
                    n,
                    k,
                    alpha,
                    in_a,
                    a.offset,
                    a.leading,
                    in_b,
                    b.offset,
                    b.leading,
                    beta,
                    in_c,
                    c.offset,
                    c.leading,
                    &mut queue,
                    ptr::null_mut(),
                    spare,
                )
            })
        })
    }
}

//! Matrix products by cuBLAS.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::Context;
use super::describe::record_library;
use super::memory::address;
use crate::backend::library::Library;
use crate::device::gemm::{Arithmetic, Gemm, Matrix, Product};
use crate::device::{DeviceInfo, Error, Result};
use crate::tensor::ElementType;

/// `CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION`: without it, partial sums may be kept in the output's type.
const NO_NARROW_REDUCTION: c_int = 16;
const DEFAULT_ALGORITHM: c_int = -1;

#[rustfmt::skip]
type GemmEx = unsafe extern "C" fn(
    *mut c_void, c_int, c_int, c_int, c_int, c_int, // handle, transposes, m, n, k
    *const u64, u64, c_int, c_int, u64, c_int, c_int, // alpha; A and B, each with type and leading dimension
    *const u64, u64, c_int, c_int, // beta, C
    c_int, c_int, // compute type, algorithm
) -> c_int;

struct Handle(*mut c_void);

// SAFETY: a handle may be used from any thread, by one at a time.
unsafe impl Send for Handle {}

struct Cublas {
    context: Arc<Context>,
    handle: Mutex<Handle>,
    gemm: GemmEx,
}

/// A cuBLAS newer than the driver would load and then refuse to start.
fn library(context: &Context) -> Result<Library> {
    let names = ["libcublas.so.13", "libcublas.so.12", "libcublas.so.11"];
    let too_new = (13 - context.cuda_version()?.0).clamp(0, 2) as usize;
    Library::open(&names[too_new..], "install cuBLAS, and put its folder on LD_LIBRARY_PATH")
}

fn check(call: &str, status: c_int) -> Result<()> {
    let name = match status {
        0 => return Ok(()),
        1 => "CUBLAS_STATUS_NOT_INITIALIZED",
        3 => "CUBLAS_STATUS_ALLOC_FAILED",
        7 => "CUBLAS_STATUS_INVALID_VALUE",
        8 => "CUBLAS_STATUS_ARCH_MISMATCH",
        13 => "CUBLAS_STATUS_EXECUTION_FAILED",
        14 => "CUBLAS_STATUS_INTERNAL_ERROR",
        15 => "CUBLAS_STATUS_NOT_SUPPORTED",
        _ => "an unknown status",
    };
    Err(Error::Refused(format!("{call} failed: {name} ({status})")))
}

pub fn describe(context: &Arc<Context>, device: &mut DeviceInfo) {
    let version = library(context).and_then(|library| {
        let part = |property| {
            let mut value = 0;
            // SAFETY: this is the declared type, and the call writes one integer.
            let status = unsafe {
                library.function::<unsafe extern "C" fn(c_int, *mut c_int) -> c_int>("cublasGetProperty")?(
                    property, &mut value,
                )
            };
            check("cublasGetProperty", status).map(|()| value)
        };
        Ok(format!("{}.{}.{}", part(0)?, part(1)?, part(2)?))
    });
    record_library(device, "cublas", version);
}

pub fn open(context: &Arc<Context>) -> Result<Box<dyn Gemm + Send + Sync>> {
    let library = library(context)?;
    let mut handle = ptr::null_mut();
    context.bind()?;
    // SAFETY: these are the declared types, and the handle is set before it is used.
    let gemm = unsafe {
        let create: unsafe extern "C" fn(*mut *mut c_void) -> c_int = library.function("cublasCreate_v2")?;
        let set_mode: unsafe extern "C" fn(*mut c_void, c_int) -> c_int = library.function("cublasSetMathMode")?;
        check("cublasCreate", create(&mut handle))?;
        check("cublasSetMathMode", set_mode(handle, NO_NARROW_REDUCTION))?;
        library.function("cublasGemmEx")?
    };
    Ok(Box::new(Cublas { context: context.clone(), handle: Mutex::new(Handle(handle)), gemm }))
}

impl Gemm for Cublas {
    fn multiply(&self, product: &Product) -> Result<Duration> {
        let Product { element, arithmetic, m, n, k, alpha, beta, a, b, c, .. } = product.in_column_major();
        // The numbers of `cudaDataType` and of `cublasComputeType_t`.
        let kind = match element {
            ElementType::F16 => 2,
            ElementType::Bf16 => 14,
            ElementType::F64 => 1,
            _ => 0,
        };
        let compute = match arithmetic {
            Arithmetic::F16 => 64,
            Arithmetic::F32 => 68,
            Arithmetic::F64 => 70,
            Arithmetic::Tf32 => 77,
        };
        let [alpha, beta] = [alpha, beta].map(|value| arithmetic.accumulator().round(value).to_le());
        let start = |matrix: Matrix| address(matrix.buffer).map(|base| base + (matrix.offset * element.size()) as u64);
        let [m, n, k, lda, ldb, ldc] = [m, n, k, a.leading, b.leading, c.leading].map(|size| size as c_int);
        let turn_a = a.transposed.into();
        let turn_b = b.transposed.into();
        let a = start(a)?;
        let b = start(b)?;
        let c = start(c)?;
        let handle = self.handle.lock().unwrap();
        self.context.timed("cublasGemmEx", || {
            // SAFETY: the matrices lie in live buffers, and the scalars are read before the call returns.
            let status = unsafe {
                (self.gemm)(
                    handle.0,
                    turn_a,
                    turn_b,
                    m,
                    n,
                    k,
                    &alpha,
                    a,
                    kind,
                    lda,
                    b,
                    kind,
                    ldb,
                    &beta,
                    c,
                    kind,
                    ldc,
                    compute,
                    DEFAULT_ALGORITHM,
                )
            };
            check("cublasGemmEx", status)
        })
    }
}

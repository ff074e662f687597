//! Matrix products by cuBLAS.

use std::ffi::c_int;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::Context;
use super::memory::address;
use crate::backend::describe::record_library;
use crate::backend::library::{Library, Opaque, call, functions};
use crate::device::{Arithmetic, DeviceInfo, Error, Gemm, Matrix, Product, Result};
use crate::tensor::{ElementType, any_integer};

/// `CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION`: without it, partial sums may be kept in the output's type.
const NO_NARROW_REDUCTION: c_int = 16;
const DEFAULT_ALGORITHM: c_int = -1;
const ALLOC_FAILED: c_int = 3;

functions! {
    struct Functions optional {
        cublasGetProperty: fn(c_int, *mut c_int) -> c_int;
        cublasCreate_v2: fn(*mut Opaque) -> c_int;
        cublasSetMathMode: fn(Opaque, c_int) -> c_int;
        cublasGemmEx: fn(
            Opaque, c_int, c_int, c_int, c_int, c_int, // handle, transposes, m, n, k
            *const u64, u64, c_int, c_int, u64, c_int, c_int, // alpha; A and B, each with type and leading dimension
            *const u64, u64, c_int, c_int, // beta, C
            c_int, c_int, // compute type, algorithm
        ) -> c_int;
    };
}

pub struct Cublas {
    context: Arc<Context>,
    /// It may be used from any thread, by one at a time.
    handle: Mutex<Opaque>,
    functions: Functions,
}

/// A cuBLAS newer than the driver would load and then refuse to start.
fn load(context: &Context) -> Result<Functions> {
    let names = ["libcublas.so.13", "libcublas.so.12", "libcublas.so.11"];
    let too_new = (13 - context.cuda_version()?.0).clamp(0, 2) as usize;
    Functions::find(Library::open(&names[too_new..], "install cuBLAS, and put its folder on LD_LIBRARY_PATH")?)
}

fn check(call: &str, status: c_int) -> Result<()> {
    let name = match status {
        0 => return Ok(()),
        1 => "CUBLAS_STATUS_NOT_INITIALIZED",
        ALLOC_FAILED => "CUBLAS_STATUS_ALLOC_FAILED",
        7 => "CUBLAS_STATUS_INVALID_VALUE",
        8 => "CUBLAS_STATUS_ARCH_MISMATCH",
        13 => "CUBLAS_STATUS_EXECUTION_FAILED",
        14 => "CUBLAS_STATUS_INTERNAL_ERROR",
        15 => "CUBLAS_STATUS_NOT_SUPPORTED",
        _ => "an unknown status",
    };
    let message = format!("{} failed: {name} ({status})", call.trim_end_matches("_v2"));
    Err(if status == ALLOC_FAILED { Error::OutOfMemory(message) } else { Error::Refused(message) })
}

pub fn describe(context: &Context, device: &mut DeviceInfo) {
    let version = load(context).and_then(|functions| {
        let part = |property| {
            let mut value = 0;
            // SAFETY: the call writes one integer.
            unsafe { call!(functions, cublasGetProperty?(property, &mut value)) }.map(|()| value)
        };
        Ok(Some(format!("{}.{}.{}", part(0)?, part(1)?, part(2)?)))
    });
    record_library(device, "cublas", version);
}

pub fn open(context: &Arc<Context>) -> Result<Cublas> {
    let functions = load(context)?;
    let mut handle = Opaque::default();
    context.bind()?;
    // SAFETY: the first call writes the handle, and the second takes it.
    unsafe {
        call!(functions, cublasCreate_v2?(&mut handle))?;
        call!(functions, cublasSetMathMode?(handle, NO_NARROW_REDUCTION))?;
    }
    Ok(Cublas { context: context.clone(), handle: Mutex::new(handle), functions })
}

impl Gemm for Cublas {
    fn multiply(&self, product: &Product) -> Result<Duration> {
        product.check_bounds()?;
        let Product { element, arithmetic, m, n, k, alpha, beta, a, b, c, .. } = product.in_column_major();
        // The numbers of `cudaDataType` and of `cublasComputeType_t`.
        let kind = match element {
            ElementType::F32 => 0,
            ElementType::F64 => 1,
            ElementType::F16 => 2,
            ElementType::Bf16 => 14,
            any_integer!() => return Err(Error::Unsupported(format!("proofmark does not call cuBLAS with {element}"))),
        };
        let compute = match arithmetic {
            Arithmetic::F16 => 64,
            Arithmetic::F32 => 68,
            Arithmetic::F64 => 70,
            Arithmetic::Tf32 => 77,
        };
        let alpha = arithmetic.accumulator().round(alpha).to_le();
        let beta = arithmetic.accumulator().round(beta).to_le();
        let operand = |matrix: Matrix| -> Result<_> {
            let start = address(matrix.buffer)? + (matrix.offset * element.size()) as u64;
            Ok((start, matrix.leading as c_int, c_int::from(matrix.transposed)))
        };
        let (a, lda, transa) = operand(a)?;
        let (b, ldb, transb) = operand(b)?;
        let (c, ldc, _) = operand(c)?;
        let m = m as c_int;
        let n = n as c_int;
        let k = k as c_int;
        let gemm = self.functions.cublasGemmEx.clone()?;
        let handle = self.handle.lock().unwrap();
        self.context.timed("cublasGemmEx", || {
            // SAFETY: the bounds were checked, the buffers are alive, and the scalars are read before the call returns.
            check("cublasGemmEx", unsafe {
                gemm(
                    *handle,
                    transa,
                    transb,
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
            })
        })
    }
}

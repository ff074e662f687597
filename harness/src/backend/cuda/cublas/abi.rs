//! What cuBLAS and cuBLASLt share: their statuses, and their numbers for types.

use std::ffi::c_int;

use crate::backend::cuda::Context;
use crate::backend::cuda::memory::address;
use crate::backend::library::Library;
use crate::device::{Arithmetic, Error, Matrix, Product, Result};
use crate::tensor::ElementType::{self, Bf16, E4m3, E5m2, F16, F32, F64, I8, I32};

const ALLOC_FAILED: c_int = 3;

/// `names` are for CUDA 13, 12 and 11. One too new for the driver or the card would load, and then refuse to start.
pub fn library(context: &Context, names: [&'static str; 3]) -> Result<Library> {
    Library::open(context.usable(&names)?, "install cuBLAS, and put its folder on LD_LIBRARY_PATH")
}

pub fn check(call: &str, status: c_int) -> Result<()> {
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

/// A `cudaDataType`.
pub fn data_type(element: ElementType, is_complex: bool) -> Result<c_int> {
    let codes = [(F32, 0), (F64, 1), (F16, 2), (I8, 3), (I32, 10), (Bf16, 14), (E4m3, 28), (E5m2, 29)];
    let codes = if is_complex { &[(F32, 4), (F64, 5)][..] } else { &codes };
    let code = codes.iter().find(|(known, _)| *known == element).map(|(_, code)| *code);
    code.ok_or_else(|| Error::Unsupported(format!("proofmark does not call cuBLAS with {element}")))
}

/// A `cublasComputeType_t`.
pub fn compute_type(arithmetic: Arithmetic) -> c_int {
    match arithmetic {
        Arithmetic::F16 => 64,
        Arithmetic::F32 | Arithmetic::Fast => 68,
        Arithmetic::F64 => 70,
        Arithmetic::I32 => 72,
        Arithmetic::Tf32 => 77,
    }
}

/// Room for the largest scalar, which is a `cuDoubleComplex`.
#[repr(C, align(16))]
pub struct Scalar([u8; 16]);

/// Alpha and beta.
pub fn scalars(product: &Product) -> [Scalar; 2] {
    let element = product.arithmetic.accumulator();
    [product.alpha, product.beta].map(|[real, imaginary]| {
        let bits = u128::from(element.round(real)) | u128::from(element.round(imaginary)) << element.bits();
        Scalar(bits.to_le_bytes())
    })
}

/// The address of element number `offset` of the matrix's buffer.
pub fn element_address(product: &Product, matrix: Matrix, offset: usize) -> Result<u64> {
    Ok(address(matrix.buffer)? + (offset * product.element_size(matrix)) as u64)
}

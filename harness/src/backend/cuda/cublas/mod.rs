//! Matrix products by cuBLAS.

mod abi;
mod lt;

use std::ffi::c_int;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use self::abi::{Scalar, check, element_address};
use self::lt::CublasLt;
use super::Context;
use super::memory::address;
use crate::backend::describe::{record_capability, record_library};
use crate::backend::lazy::Lazy;
use crate::backend::library::{Opaque, call, functions};
use crate::device::{Batching, Buffer, DeviceInfo, Gemm, Matrix, Memory, Product, Result, Service};

/// `CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION`: without it, partial sums may be kept in the output's type.
const NO_NARROW_REDUCTION: c_int = 16;
const DEFAULT_ALGORITHM: c_int = -1;

functions! {
    struct Functions optional {
        cublasGetProperty: fn(c_int, *mut c_int) -> c_int;
        cublasCreate_v2: fn(*mut Opaque) -> c_int;
        cublasSetMathMode: fn(Opaque, c_int) -> c_int;
        cublasGemmEx: fn(
            Opaque, c_int, c_int, c_int, c_int, c_int, // handle, transposes, m, n, k
            *const Scalar, u64, c_int, c_int, u64, c_int, c_int, // alpha; A and B, each with type and leading dimension
            *const Scalar, u64, c_int, c_int, // beta, C
            c_int, c_int, // compute type, algorithm
        ) -> c_int;
        cublasGemmBatchedEx: fn(
            Opaque, c_int, c_int, c_int, c_int, c_int,
            *const Scalar, u64, c_int, c_int, u64, c_int, c_int, // each matrix is a list of addresses, on the device
            *const Scalar, u64, c_int, c_int,
            c_int, c_int, c_int, // count, compute type, algorithm
        ) -> c_int;
        cublasGemmStridedBatchedEx: fn(
            Opaque, c_int, c_int, c_int, c_int, c_int,
            *const Scalar, u64, c_int, c_int, i64, u64, c_int, c_int, i64, // each matrix ends with its stride
            *const Scalar, u64, c_int, c_int, i64,
            c_int, c_int, c_int,
        ) -> c_int;
    };
}

pub struct Cublas {
    context: Arc<Context>,
    /// It may be used from any thread, by one at a time.
    handle: Mutex<Opaque>,
    functions: Functions,
    lt: Lazy<CublasLt>,
}

fn load(context: &Context) -> Result<Functions> {
    Functions::find(abi::library(context, ["libcublas.so.13", "libcublas.so.12", "libcublas.so.11"])?)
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
    // The two come in one package, with one version.
    record_capability(device, "cublaslt", lt::library(context));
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
    Ok(Cublas { context: context.clone(), handle: Mutex::new(handle), functions, lt: Lazy::default() })
}

/// A matrix as cuBLAS takes it.
struct Operand {
    address: u64,
    kind: c_int,
    leading: c_int,
    stride: i64,
    /// In a listed batch, what `address` points to.
    _list: Option<Box<dyn Buffer>>,
}

impl Cublas {
    fn operand(&self, product: &Product, matrix: Matrix) -> Result<Operand> {
        let upload_list = || -> Result<_> {
            let addresses = matrix.listed(product.count).map(|offset| element_address(product, matrix, offset));
            let addresses = addresses.collect::<Result<Vec<_>>>()?;
            let list = self.context.allocate(size_of_val(&addresses[..]))?;
            self.context.write(&*list, 0, bytemuck::cast_slice(&addresses)).map(|()| list)
        };
        let list = (product.batching == Some(Batching::Listed)).then(upload_list).transpose()?;
        Ok(Operand {
            address: list.as_deref().map_or_else(|| element_address(product, matrix, matrix.offset), address)?,
            kind: abi::data_type(matrix.element, product.is_complex)?,
            leading: matrix.leading as c_int,
            stride: matrix.stride as i64,
            _list: list,
        })
    }
}

impl Gemm for Cublas {
    #[rustfmt::skip]
    fn multiply(&self, product: &Product) -> Result<Duration> {
        product.check_bounds()?;
        let product = &product.in_column_major();
        if product.library == Service::CublasLt {
            return self.lt.get(|| CublasLt::open(&self.context))?.multiply(&self.context, product);
        }
        let [transa, transb] = [product.a, product.b].map(|matrix| matrix.operation());
        let [m, n, k, count] = [product.m, product.n, product.k, product.count].map(|size| size as c_int);
        let [alpha, beta] = &abi::scalars(product);
        let compute = abi::compute_type(product.arithmetic);
        let a = self.operand(product, product.a)?;
        let b = self.operand(product, product.b)?;
        let c = self.operand(product, product.c)?;
        let handle = self.handle.lock().unwrap();
        // SAFETY: the bounds were checked, the buffers are alive, and the scalars are read before the call returns.
        self.context.timed("cublasGemmEx", || unsafe {
            match product.batching {
                None => call!(self.functions, cublasGemmEx?(
                    *handle, transa, transb, m, n, k,
                    alpha, a.address, a.kind, a.leading, b.address, b.kind, b.leading,
                    beta, c.address, c.kind, c.leading,
                    compute, DEFAULT_ALGORITHM,
                )),
                Some(Batching::Listed) => call!(self.functions, cublasGemmBatchedEx?(
                    *handle, transa, transb, m, n, k,
                    alpha, a.address, a.kind, a.leading, b.address, b.kind, b.leading,
                    beta, c.address, c.kind, c.leading,
                    count, compute, DEFAULT_ALGORITHM,
                )),
                Some(Batching::Strided) => call!(self.functions, cublasGemmStridedBatchedEx?(
                    *handle, transa, transb, m, n, k,
                    alpha, a.address, a.kind, a.leading, a.stride, b.address, b.kind, b.leading, b.stride,
                    beta, c.address, c.kind, c.leading, c.stride,
                    count, compute, DEFAULT_ALGORITHM,
                )),
            }
        })
    }
}

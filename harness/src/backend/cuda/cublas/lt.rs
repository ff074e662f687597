//! Matrix products by cuBLASLt, which has fp8 and int8. It is given no workspace, so it does not split k.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::time::Duration;

use cudarc::driver::sys::CUstream;

use super::abi::{self, Scalar, check, element_address};
use crate::backend::cuda::context::Context;
use crate::backend::cuda::stream::STREAM;
use crate::backend::library::{Library, Opaque, call, functions};
use crate::device::{Arithmetic, Error, Matrix, Product, Result};

// Attributes of an operation, of a matrix's layout, and of a preference.
const TRANSPOSE_A: c_int = 3;
const TRANSPOSE_B: c_int = 4;
const FAST_ACCUMULATION: c_int = 25;
const BATCH_COUNT: c_int = 5;
const BATCH_STRIDE: c_int = 6;
const REDUCTION_SCHEMES: c_int = 3;
/// Of A, B, C and D.
const ALIGNMENTS: [c_int; 4] = [5, 6, 7, 8];

/// What a preference assumes of every address unless it is told otherwise.
const MOST_ALIGNMENT: u64 = 256;

/// `cublasLtMatmulHeuristicResult_t`
#[repr(C)]
#[derive(Default)]
pub struct Heuristic {
    algorithm: [u64; 8],
    workspace_bytes: usize,
    status: c_int,
    waves: f32,
    reserved: [c_int; 4],
}

type Destroy = unsafe extern "C" fn(Opaque) -> c_int;
type SetAttribute = unsafe extern "C" fn(Opaque, c_int, *const c_void, usize) -> c_int;

functions! {
    struct Functions {
        cublasLtCreate | cublasLtMatmulPreferenceCreate: fn(*mut Opaque) -> c_int;
        cublasLtMatmulDescCreate: fn(*mut Opaque, c_int, c_int) -> c_int;
        cublasLtMatrixLayoutCreate: fn(*mut Opaque, c_int, u64, u64, i64) -> c_int;
        cublasLtMatmulDescSetAttribute | cublasLtMatrixLayoutSetAttribute | cublasLtMatmulPreferenceSetAttribute:
            fn(Opaque, c_int, *const c_void, usize) -> c_int;
        cublasLtMatmulDescDestroy | cublasLtMatrixLayoutDestroy | cublasLtMatmulPreferenceDestroy: fn(Opaque) -> c_int;
        cublasLtMatmulAlgoGetHeuristic: fn(
            Opaque, Opaque, Opaque, Opaque, Opaque, Opaque, // handle, operation, the layouts of A, B, C and D
            Opaque, c_int, *mut Heuristic, *mut c_int, // preference, how many are wanted, those found, their count
        ) -> c_int;
        cublasLtMatmul: fn(
            Opaque, Opaque, // handle, operation
            *const Scalar, u64, Opaque, u64, Opaque, // alpha; A and B, each with its layout
            *const Scalar, u64, Opaque, u64, Opaque, // beta; C and D
            *const [u64; 8], u64, usize, CUstream, // algorithm, workspace and its size, stream
        ) -> c_int;
    };
}

pub struct CublasLt {
    handle: Opaque,
    functions: Functions,
}

/// An operation, a layout or a preference.
struct Descriptor {
    handle: Opaque,
    set_attribute: SetAttribute,
    destroy: Destroy,
}

impl Descriptor {
    fn new(
        set_attribute: SetAttribute,
        destroy: Destroy,
        make: impl FnOnce(&mut Opaque) -> Result<()>,
    ) -> Result<Self> {
        let mut handle = Opaque::default();
        make(&mut handle).map(|()| Self { handle, set_attribute, destroy })
    }

    fn set<T>(&self, attribute: c_int, value: T) -> Result<()> {
        // SAFETY: the descriptor is alive, and the call reads no more than the size given.
        let status = unsafe { (self.set_attribute)(self.handle, attribute, (&raw const value).cast(), size_of::<T>()) };
        check(&format!("setting cuBLASLt's attribute {attribute}"), status)
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: it is not used again.
        unsafe { (self.destroy)(self.handle) };
    }
}

pub fn library(context: &Context) -> Result<Library> {
    abi::library(context, ["libcublasLt.so.13", "libcublasLt.so.12", "libcublasLt.so.11"])
}

impl CublasLt {
    pub fn open(context: &Context) -> Result<Self> {
        let functions = Functions::find(library(context)?)?;
        let mut handle = Opaque::default();
        context.bind()?;
        // SAFETY: the call writes one handle.
        unsafe { call!(functions, cublasLtCreate(&mut handle)) }.map(|()| Self { handle, functions })
    }

    /// `product` is column-major, and its bounds have been checked.
    pub fn multiply(&self, context: &Context, product: &Product) -> Result<Duration> {
        let &Product { m, n, k, .. } = product;
        context.bind()?;
        let operation = self.operation(product)?;
        let layouts = [
            self.layout(product, product.a, m, k)?,
            self.layout(product, product.b, k, n)?,
            self.layout(product, product.c, m, n)?,
        ];
        let [of_a, of_b, of_c] = layouts.each_ref().map(|layout| layout.handle);
        let preference = self.preference(product)?;
        let mut best = Heuristic::default();
        let mut found = 0;
        // SAFETY: the descriptors are alive, and the call writes at most one result and a count.
        unsafe {
            call!(
                self.functions,
                cublasLtMatmulAlgoGetHeuristic(
                    self.handle,
                    operation.handle,
                    of_a,
                    of_b,
                    of_c,
                    of_c,
                    preference.handle,
                    1,
                    &mut best,
                    &mut found,
                )
            )
        }?;
        if found == 0 {
            return Err(Error::Refused("cuBLASLt offers no algorithm for this product".into()));
        }
        let [alpha, beta] = &abi::scalars(product);
        let [a, b, c] = [product.a, product.b, product.c].map(|it| element_address(product, it, it.offset));
        let [a, b, c] = [a?, b?, c?];
        // SAFETY: the bounds were checked, the buffers are alive, and the scalars are read before the call returns.
        context.timed("cublasLtMatmul", || unsafe {
            call!(
                self.functions,
                cublasLtMatmul(
                    self.handle,
                    operation.handle,
                    alpha,
                    a,
                    of_a,
                    b,
                    of_b,
                    beta,
                    c,
                    of_c,
                    c,
                    of_c,
                    ptr::from_ref(&best.algorithm),
                    0,
                    0,
                    STREAM,
                )
            )
        })
    }

    fn operation(&self, product: &Product) -> Result<Descriptor> {
        let functions = &self.functions;
        let compute = abi::compute_type(product.arithmetic);
        let scalar = abi::data_type(product.arithmetic.accumulator(), product.is_complex)?;
        // SAFETY: the call writes one handle.
        let make = |to: &mut Opaque| unsafe { call!(functions, cublasLtMatmulDescCreate(to, compute, scalar)) };
        let operation =
            Descriptor::new(functions.cublasLtMatmulDescSetAttribute, functions.cublasLtMatmulDescDestroy, make)?;
        operation.set(TRANSPOSE_A, product.a.operation())?;
        operation.set(TRANSPOSE_B, product.b.operation())?;
        if product.arithmetic == Arithmetic::Fast {
            operation.set(FAST_ACCUMULATION, 1_i8)?;
        }
        Ok(operation)
    }

    /// The matrix has these `rows` and `columns` once it is transposed.
    fn layout(&self, product: &Product, matrix: Matrix, rows: usize, columns: usize) -> Result<Descriptor> {
        let functions = &self.functions;
        let kind = abi::data_type(matrix.element, product.is_complex)?;
        let [rows, columns] = if matrix.transposed { [columns, rows] } else { [rows, columns] }.map(|size| size as u64);
        let leading = matrix.leading as i64;
        // SAFETY: the call writes one handle.
        let make =
            |to: &mut Opaque| unsafe { call!(functions, cublasLtMatrixLayoutCreate(to, kind, rows, columns, leading)) };
        let layout =
            Descriptor::new(functions.cublasLtMatrixLayoutSetAttribute, functions.cublasLtMatrixLayoutDestroy, make)?;
        if product.batching.is_some() {
            layout.set(BATCH_COUNT, product.count as i32)?;
            layout.set(BATCH_STRIDE, matrix.stride as i64)?;
        }
        Ok(layout)
    }

    fn preference(&self, product: &Product) -> Result<Descriptor> {
        let functions = &self.functions;
        // SAFETY: the call writes one handle.
        let make = |to: &mut Opaque| unsafe { call!(functions, cublasLtMatmulPreferenceCreate(to)) };
        let preference = Descriptor::new(
            functions.cublasLtMatmulPreferenceSetAttribute,
            functions.cublasLtMatmulPreferenceDestroy,
            make,
        )?;
        preference.set(REDUCTION_SCHEMES, 0_u32)?;
        for (attribute, matrix) in ALIGNMENTS.into_iter().zip([product.a, product.b, product.c, product.c]) {
            let steps = matrix.leading | if product.count > 1 { matrix.stride } else { 0 };
            let starts =
                element_address(product, matrix, matrix.offset)? | (steps * product.element_size(matrix)) as u64;
            preference.set(attribute, 1_u32 << (starts | MOST_ALIGNMENT).trailing_zeros())?;
        }
        Ok(preference)
    }
}

//! Matrix products by the matrixmultiply crate. Narrow types are widened: floats to f32, and integers to f64.

use std::time::{Duration, Instant};

use bytemuck::Pod;
use matrixmultiply::CGemmOption::Standard;
use rayon::prelude::*;

use super::memory::HostMemory;
use crate::device::{Arithmetic, Gemm, Matrix, Product, Result};
use crate::tensor::ElementType;

/// The columns of C in one thread's share.
const PANEL: usize = 256;

#[rustfmt::skip]
type Routine<T> = unsafe fn(
    usize, usize, usize, T, // m, k, n, alpha
    *const T, isize, isize, *const T, isize, isize, // A and B, each with its steps to the next row and column
    T, *mut T, isize, isize, // beta, C
);

/// A complex routine as a [`Routine`]. The crate cannot conjugate, so that is done as operands are loaded.
macro_rules! plain {
    ($routine:path) => {
        // SAFETY: the closure is only called as a `Routine`, whose caller vouches for the arguments.
        |m, k, n, alpha, a, a_down, a_across, b, b_down, b_across, beta, c, c_down, c_across| unsafe {
            $routine(
                Standard, Standard, m, k, n, alpha, a, a_down, a_across, b, b_down, b_across, beta, c, c_down, c_across,
            )
        }
    };
}

pub struct MatrixMultiply;

impl Gemm for MatrixMultiply {
    fn multiply(&self, product: &Product) -> Result<Duration> {
        product.check_bounds()?;
        let product = &product.in_column_major();
        match (matches!(product.arithmetic, Arithmetic::F64 | Arithmetic::I32), product.is_complex) {
            (false, false) => multiply(product, ElementType::F32, matrixmultiply::sgemm),
            (true, false) => multiply(product, ElementType::F64, matrixmultiply::dgemm),
            (false, true) => multiply(product, ElementType::F32, plain!(matrixmultiply::cgemm)),
            (true, true) => multiply(product, ElementType::F64, plain!(matrixmultiply::zgemm)),
        }
    }
}

/// To the next row, and to the next column.
fn steps(matrix: Matrix) -> [usize; 2] {
    if matrix.transposed { [matrix.leading, 1] } else { [1, matrix.leading] }
}

/// `T` is one `wide`, or a complex pair of them.
fn multiply<T: Pod + Send + Sync>(product: &Product, wide: ElementType, routine: Routine<T>) -> Result<Duration> {
    let &Product { m, n, k, count, .. } = product;
    let parts = size_of::<T>() / wide.size();
    let widened = |length: usize, value: &dyn Fn(usize) -> f64| {
        let mut values = vec![T::zeroed(); length];
        let slots = bytemuck::cast_slice_mut(&mut values).chunks_mut(wide.size());
        slots.enumerate().for_each(|(at, slot)| store(wide, slot, value(at)));
        values
    };
    let load = |matrix: Matrix, rows: usize, columns: usize| -> Result<Vec<T>> {
        let Matrix { element, conjugated, .. } = matrix;
        let [down, across] = steps(matrix);
        let size = product.element_size(matrix);
        let length = (count - 1) * matrix.stride + (rows - 1) * down + (columns - 1) * across + 1;
        let sign = |at: usize| if conjugated && at % 2 == 1 { -1.0 } else { 1.0 };
        let mut values = Vec::new();
        HostMemory.map(matrix.buffer, matrix.offset * size, length * size, &mut |bytes| {
            values = if element == wide && !conjugated {
                bytemuck::pod_collect_to_vec(bytes)
            } else {
                widened(length, &|at| sign(at) * element.to_f64(element.load(bytes, at)))
            };
        })?;
        Ok(values)
    };
    let [alpha, beta] = [product.alpha, product.beta].map(|scalar| widened(1, &|part| scalar[part])[0]);
    let a = load(product.a, m, k)?;
    let b = load(product.b, k, n)?;
    let mut c = load(product.c, m, n)?;
    let [a_down, a_across] = steps(product.a).map(usize::cast_signed);
    let [b_down, b_across] = steps(product.b).map(usize::cast_signed);
    let Matrix { element, leading, stride, .. } = product.c;
    let started = Instant::now();
    c.par_chunks_mut(stride).enumerate().for_each(|(member, c)| {
        c.par_chunks_mut(PANEL * leading).take(n.div_ceil(PANEL)).enumerate().for_each(|(panel, c)| {
            let columns = PANEL.min(n - panel * PANEL);
            let a = a[member * product.a.stride..].as_ptr();
            let b = b[member * product.b.stride + panel * PANEL * b_across as usize..].as_ptr();
            assert!(c.len() >= (columns - 1) * leading + m);
            let c = c.as_mut_ptr();
            // SAFETY: each slice reaches the last element that these sizes and steps name, and C's columns are apart.
            unsafe {
                routine(m, k, columns, alpha, a, a_down, a_across, b, b_down, b_across, beta, c, 1, leading as isize)
            };
        });
    });
    let time = started.elapsed();

    let size = product.element_size(product.c);
    HostMemory.map(product.c.buffer, product.c.offset * size, c.len() * size, &mut |bytes| {
        let sums = bytemuck::cast_slice(&c);
        if element == wide {
            return bytes.copy_from_slice(sums);
        }
        let is_element = |at: usize| at % stride / leading < n && at % stride % leading < m;
        for (at, slot) in bytes.chunks_mut(element.size()).enumerate().filter(|(at, _)| is_element(at / parts)) {
            store(element, slot, wide.to_f64(wide.load(sums, at)));
        }
    })?;
    Ok(time)
}

fn store(element: ElementType, slot: &mut [u8], value: f64) {
    slot.copy_from_slice(&element.round(value).to_le_bytes()[..element.size()]);
}

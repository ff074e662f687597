//! Matrix products by the matrixmultiply crate. 16-bit types are widened to f32.

use std::time::{Duration, Instant};

use bytemuck::Pod;
use rayon::prelude::*;

use super::memory::HostMemory;
use crate::device::{Error, Gemm, Matrix, Product, Result};
use crate::tensor::{ElementType, any_integer};

/// The columns of C in one thread's share.
const PANEL: usize = 256;

#[rustfmt::skip]
type Routine<T> = unsafe fn(
    usize, usize, usize, T, // m, k, n, alpha
    *const T, isize, isize, *const T, isize, isize, // A and B, each with its steps to the next row and column
    T, *mut T, isize, isize, // beta, C
);

pub struct MatrixMultiply;

impl Gemm for MatrixMultiply {
    fn multiply(&self, product: &Product) -> Result<Duration> {
        product.check_bounds()?;
        let product = product.in_column_major();
        match product.element {
            ElementType::F64 => multiply(&product, matrixmultiply::dgemm, |value| value),
            ElementType::F16 | ElementType::Bf16 | ElementType::F32 => {
                multiply(&product, matrixmultiply::sgemm, |value| value as f32)
            }
            other @ any_integer!() => Err(Error::Unsupported(format!("the host multiplies no matrices of {other}"))),
        }
    }
}

fn multiply<T: Pod + Into<f64> + Send + Sync>(
    product: &Product,
    routine: Routine<T>,
    narrow: fn(f64) -> T,
) -> Result<Duration> {
    let &Product { element, m, n, k, .. } = product;
    let size = element.size();
    let alpha = narrow(product.alpha);
    let beta = narrow(product.beta);
    let steps = |matrix: Matrix| if matrix.transposed { [matrix.leading, 1] } else { [1, matrix.leading] };
    let load = |matrix: Matrix, rows: usize, columns: usize| -> Result<Vec<T>> {
        let [down, across] = steps(matrix);
        let mut values = Vec::new();
        let length = (rows - 1) * down + (columns - 1) * across + 1;
        HostMemory.map(matrix.buffer, matrix.offset * size, length * size, &mut |bytes| {
            values = if size == size_of::<T>() {
                bytemuck::pod_collect_to_vec(bytes)
            } else {
                (0..length).map(|at| narrow(element.to_f64(element.load(bytes, at)))).collect()
            };
        })?;
        Ok(values)
    };
    let a = load(product.a, m, k)?;
    let b = load(product.b, k, n)?;
    let mut c = load(product.c, m, n)?;
    let [a_down, a_across] = steps(product.a).map(usize::cast_signed);
    let [b_down, b_across] = steps(product.b).map(usize::cast_signed);
    let leading = product.c.leading;
    let started = Instant::now();
    c.par_chunks_mut(PANEL * leading).enumerate().for_each(|(panel, c)| {
        let columns = PANEL.min(n - panel * PANEL);
        let a = a.as_ptr();
        let b = b[panel * PANEL * b_across as usize..].as_ptr();
        let c = c.as_mut_ptr();
        // SAFETY: each slice reaches the last element that these sizes and steps name, and C's columns are apart.
        unsafe {
            routine(m, k, columns, alpha, a, a_down, a_across, b, b_down, b_across, beta, c, 1, leading as isize)
        };
    });
    let time = started.elapsed();

    HostMemory.map(product.c.buffer, product.c.offset * size, c.len() * size, &mut |bytes| {
        if size == size_of::<T>() {
            return bytes.copy_from_slice(bytemuck::cast_slice(&c));
        }
        for at in (0..c.len()).filter(|at| at % leading < m) {
            bytes[at * size..][..size].copy_from_slice(&element.round(c[at].into()).to_le_bytes()[..size]);
        }
    })?;
    Ok(time)
}

//! Matrix products by a library: C = alpha A B + beta C.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use super::memory::Buffer;
use super::{Error, Result, Service};
use crate::tensor::ElementType;

/// The least precision in which products may be formed and summed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Arithmetic {
    F16,
    /// Operands cut to 11 bits, and sums in f32.
    Tf32,
    F32,
    F64,
    I32,
    /// For fp8: sums stay in the tensor cores' short accumulators to the end.
    Fast,
}

impl Arithmetic {
    /// The type of sums, and of alpha and beta.
    pub fn accumulator(self) -> ElementType {
        match self {
            Self::F16 => ElementType::F16,
            Self::Tf32 | Self::F32 | Self::Fast => ElementType::F32,
            Self::F64 => ElementType::F64,
            Self::I32 => ElementType::I32,
        }
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// How a library is told where the matrices of a batch lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Batching {
    /// By the distance from each to the next.
    Strided,
    /// By a list of them.
    Listed,
}

/// Values of CLBlast's parameters, by the names of kernel and parameter.
pub type Tuning = BTreeMap<String, BTreeMap<String, usize>>;

/// `offset`, `leading` and `stride` count elements. A complex element is two of `element`.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub buffer: &'a dyn Buffer,
    pub element: ElementType,
    pub offset: usize,
    pub leading: usize,
    /// From one matrix of a batch to the next.
    pub stride: usize,
    pub transposed: bool,
    /// Only a transposed matrix can be.
    pub conjugated: bool,
}

impl Matrix<'_> {
    /// 0, 1 and 2 for BLAS's N, T and C. Libraries number them in that order.
    pub fn operation(&self) -> i32 {
        i32::from(self.transposed) + i32::from(self.conjugated)
    }

    /// Where each matrix of a batch starts. The last comes first, so a library cannot pass by guessing a stride.
    pub fn listed(&self, count: usize) -> impl Iterator<Item = usize> {
        (0..count).rev().map(|member| self.offset + member * self.stride)
    }
}

/// The arguments of a BLAS call.  A is `m` by `k`, B is `k` by `n`, and C, which is never transposed, is `m` by `n`.
#[derive(Clone, Copy)]
pub struct Product<'a> {
    pub library: Service,
    pub arithmetic: Arithmetic,
    pub is_complex: bool,
    pub column_major: bool,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    /// How many products there are. It is 1 unless there is `batching`.
    pub count: usize,
    pub batching: Option<Batching>,
    /// Each is its real and its imaginary part.
    pub alpha: [f64; 2],
    pub beta: [f64; 2],
    pub a: Matrix<'a>,
    pub b: Matrix<'a>,
    pub c: Matrix<'a>,
    /// It holds for this call alone.
    pub tuning: &'a Tuning,
}

impl Product<'_> {
    /// The same work in column-major terms: a row-major C is the column-major product of B and A.
    pub fn in_column_major(&self) -> Self {
        if self.column_major {
            return *self;
        }
        Self { column_major: true, m: self.n, n: self.m, a: self.b, b: self.a, ..*self }
    }

    /// The bytes of one element of `matrix`.
    pub fn element_size(&self, matrix: Matrix) -> usize {
        matrix.element.size() << usize::from(self.is_complex)
    }

    /// Checks that no matrix is empty or overlaps itself or the next, that each lies inside its buffer, and that
    /// every index fits an `i32`. Libraries take all of this on trust.
    pub fn check_bounds(&self) -> Result<()> {
        let &Self { m, n, k, count, a, b, c, .. } = self;
        for (name, matrix, rows, columns) in [("A", a, m, k), ("B", b, k, n), ("C", c, m, n)] {
            let Matrix { buffer, offset, leading, stride, transposed, .. } = matrix;
            // A line is a run of adjacent elements: a row or a column.
            let (width, lines) = if transposed == self.column_major { (columns, rows) } else { (rows, columns) };
            let room = (buffer.size() / self.element_size(matrix)).min(i32::MAX as usize);
            let end = || {
                let span = lines.checked_sub(1)?.checked_mul(leading)?.checked_add(width)?;
                let last = count.checked_sub(1)?.checked_mul(stride)?.checked_add(offset)?;
                last.checked_add(span).filter(|_| count == 1 || span <= stride)
            };
            let shaped = (1..=leading).contains(&width) && leading <= i32::MAX as usize && !c.transposed;
            if !shaped || end().is_none_or(|end| end > room) {
                let layout = format!("at offset {offset} with leading dimension {leading}");
                return Err(Error::Setup(format!(
                    "{name}, {rows}x{columns} {layout}, does not fit in {room} elements"
                )));
            }
        }
        Ok(())
    }
}

pub trait Gemm: Sync {
    /// Waits for the product, and gives its time by the device's own clock.
    /// It refuses one that fails [`Product::check_bounds`].
    fn multiply(&self, product: &Product) -> Result<Duration>;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_matrix_must_fit_to_its_last_element() {
        let host = (crate::backend::HOST.open)(0).unwrap();
        let buffer = host.memory().unwrap().allocate(4 * 11).unwrap();
        let c = Matrix {
            buffer: &*buffer,
            element: ElementType::F32,
            offset: 0,
            leading: 3,
            stride: 3,
            transposed: false,
            conjugated: false,
        };
        let product = Product {
            library: Service::HostGemm,
            arithmetic: Arithmetic::F32,
            is_complex: false,
            column_major: true,
            m: 2,
            n: 1,
            k: 1,
            count: 1,
            batching: None,
            alpha: [1.0, 0.0],
            beta: [0.0; 2],
            a: c,
            b: c,
            c,
            tuning: &Tuning::new(),
        };
        let fits = |offset, leading, transposed, k| {
            Product { k, a: Matrix { offset, leading, transposed, ..c }, ..product }.check_bounds().is_ok()
        };
        assert!(fits(1, 4, false, 3) && fits(0, 8, true, 3));
        assert!(!fits(2, 4, false, 3) && !fits(0, 9, true, 3));
        assert!(!fits(0, 2, true, 3) && !fits(0, 4, false, 0) && !fits(usize::MAX, 4, false, 3));
        let batch_fits = |count, stride, is_complex| {
            Product { count, is_complex, c: Matrix { stride, ..c }, ..product }.check_bounds().is_ok()
        };
        assert!(batch_fits(4, 3, false) && batch_fits(2, 3, true));
        assert!(!batch_fits(4, 4, false) && !batch_fits(2, 4, true) && !batch_fits(2, 1, false));
    }
}

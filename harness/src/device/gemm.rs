//! Matrix products by a library: C = alpha A B + beta C.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use super::memory::Buffer;
use super::{Error, Result};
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
}

impl Arithmetic {
    /// The type of sums, and of alpha and beta.
    pub fn accumulator(self) -> ElementType {
        match self {
            Self::F16 => ElementType::F16,
            Self::Tf32 | Self::F32 => ElementType::F32,
            Self::F64 => ElementType::F64,
        }
    }
}

/// Values of CLBlast's parameters, by the names of kernel and parameter.
pub type Tuning = BTreeMap<String, BTreeMap<String, usize>>;

/// `offset` and `leading` count elements.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub buffer: &'a dyn Buffer,
    pub offset: usize,
    pub leading: usize,
    pub transposed: bool,
}

/// The arguments of a BLAS call.  A is `m` by `k`, B is `k` by `n`, and C, which is never transposed, is `m` by `n`.
#[derive(Clone, Copy)]
pub struct Product<'a> {
    pub element: ElementType,
    pub arithmetic: Arithmetic,
    pub column_major: bool,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub alpha: f64,
    pub beta: f64,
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

    /// Checks that no matrix is empty or overlaps itself, that each lies inside its buffer, and that
    /// every index fits an `i32`. Libraries take all of this on trust.
    pub fn check_bounds(&self) -> Result<()> {
        let &Self { m, n, k, a, b, c, .. } = self;
        for (name, matrix, rows, columns) in [("A", a, m, k), ("B", b, k, n), ("C", c, m, n)] {
            let Matrix { buffer, offset, leading, transposed } = matrix;
            // A line is a run of adjacent elements: a row or a column.
            let (width, lines) = if transposed == self.column_major { (columns, rows) } else { (rows, columns) };
            let room = (buffer.size() / self.element.size()).min(i32::MAX as usize);
            let end = || lines.checked_sub(1)?.checked_mul(leading)?.checked_add(offset)?.checked_add(width);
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
        let c = Matrix { buffer: &*buffer, offset: 0, leading: 3, transposed: false };
        let fits = |offset, leading, transposed, k| {
            let a = Matrix { offset, leading, transposed, ..c };
            let product = Product {
                element: ElementType::F32,
                arithmetic: Arithmetic::F32,
                column_major: true,
                m: 2,
                n: 1,
                k,
                alpha: 1.0,
                beta: 0.0,
                a,
                b: c,
                c,
                tuning: &Tuning::new(),
            };
            product.check_bounds().is_ok()
        };
        assert!(fits(1, 4, false, 3) && fits(0, 8, true, 3));
        assert!(!fits(2, 4, false, 3) && !fits(0, 9, true, 3));
        assert!(!fits(0, 2, true, 3) && !fits(0, 4, false, 0) && !fits(usize::MAX, 4, false, 3));
    }
}

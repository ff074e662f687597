//! One product, apart from its data and from what computes it.

use std::fmt;

use super::storage::Storage;
use crate::device::Arithmetic;
use crate::tensor::ElementType;

/// C is m by n, and each of its elements sums k products.
#[derive(Clone, Debug)]
pub struct Problem {
    pub element: ElementType,
    pub arithmetic: Arithmetic,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub alpha: f64,
    pub beta: f64,
    pub a: Storage,
    pub b: Storage,
    pub c: Storage,
}

impl Problem {
    /// Multiply-adds.
    pub fn steps(&self) -> f64 {
        self.m as f64 * self.n as f64 * self.k as f64
    }

    pub fn column_major(&self) -> bool {
        self.c.by_columns
    }

    /// Bytes in the buffers of A, B and C.
    pub fn sizes(&self) -> [usize; 3] {
        [self.a, self.b, self.c].map(|storage| storage.length() * self.element.size())
    }

    /// Whether a zero in C has a sign that depends on when alpha is applied.
    pub fn zero_has_either_sign(&self) -> bool {
        self.alpha <= 0.0 && self.beta == 0.0
    }
}

/// What sets its speed: `f32 512x512x512 row NT`.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { element, m, n, k, .. } = self;
        let [a, b] = [self.a, self.b].map(|storage| if storage.transposed { 'T' } else { 'N' });
        write!(f, "{element} {m}x{n}x{k} {} {a}{b}", self.c.line_word())?;
        match self.arithmetic {
            Arithmetic::F16 => f.write_str(" in f16"),
            Arithmetic::Tf32 => f.write_str(" in tf32"),
            Arithmetic::F32 | Arithmetic::F64 => Ok(()),
        }
    }
}

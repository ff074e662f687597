//! One product, or a batch of them, apart from its data and from what computes it.

use std::fmt;

use super::storage::Storage;
use crate::device::{Arithmetic, Batching};
use crate::tensor::ElementType;

/// C is m by n, and each of its elements sums k products.
#[derive(Clone, Debug)]
pub struct Problem {
    pub arithmetic: Arithmetic,
    pub batching: Option<Batching>,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    /// Each is its real and its imaginary part.
    pub alpha: [f64; 2],
    pub beta: [f64; 2],
    pub a: Storage,
    pub b: Storage,
    pub c: Storage,
}

impl Problem {
    pub fn is_complex(&self) -> bool {
        self.c.is_complex
    }

    pub fn is_fp8(&self) -> bool {
        self.a.element.is_fp8()
    }

    /// Whether it is one real product in one type, which is all that a kernel is asked for.
    pub fn is_plain(&self) -> bool {
        self.batching.is_none() && !self.is_complex() && self.a.element == self.c.element
    }

    /// The real products behind each number of C.
    pub fn terms(&self) -> usize {
        self.k << usize::from(self.is_complex())
    }

    /// Real multiply-adds.
    pub fn steps(&self) -> f64 {
        self.c.dense().length() as f64 * self.terms() as f64
    }

    /// The narrowest type that sums may be kept in. Of fp8, PTX promises only more than half precision.
    pub fn sums(&self) -> ElementType {
        if self.is_fp8() { ElementType::F16 } else { self.arithmetic.accumulator() }
    }

    pub fn reads_c(&self) -> bool {
        self.beta != [0.0; 2]
    }

    pub fn column_major(&self) -> bool {
        self.c.by_columns
    }

    /// Bytes in the buffers of A, B and C.
    pub fn sizes(&self) -> [usize; 3] {
        [self.a, self.b, self.c].map(|storage| storage.length() * storage.element.size())
    }

    /// Whether a zero in C has a sign that depends on when alpha is applied.
    pub fn zero_has_either_sign(&self) -> bool {
        self.is_complex() || (self.alpha[0] <= 0.0 && !self.reads_c())
    }
}

/// What sets its speed: `f32 512x512x512 row NT`.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { m, n, k, a, b, c, .. } = self;
        write!(f, "{}{}", if self.is_complex() { "complex " } else { "" }, a.element)?;
        if b.element != a.element {
            write!(f, " by {}", b.element)?;
        }
        if c.element != a.element {
            write!(f, " to {}", c.element)?;
        }
        let [of_a, of_b] = [a, b].map(|it| ['N', 'T', 'C'][usize::from(it.transposed) + usize::from(it.conjugated)]);
        write!(f, " {m}x{n}x{k} {} {of_a}{of_b}", c.line_word())?;
        match self.arithmetic {
            Arithmetic::F16 | Arithmetic::Tf32 => write!(f, " in {}", self.arithmetic.name())?,
            Arithmetic::Fast => f.write_str(" fast")?,
            Arithmetic::F32 | Arithmetic::F64 | Arithmetic::I32 => {}
        }
        match self.batching {
            Some(Batching::Strided) => write!(f, ", {} strided", c.count),
            Some(Batching::Listed) => write!(f, ", {} listed", c.count),
            None => Ok(()),
        }
    }
}

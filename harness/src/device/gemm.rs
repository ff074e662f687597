//! Matrix products by a library: C = alpha A B + beta C.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Result;
use super::memory::Buffer;
use crate::tensor::ElementType;

/// The least precision in which products may be formed and summed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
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

/// The arguments of a BLAS call. Every index into a matrix fits an `i32`, and lies inside its buffer.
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
        match self.column_major {
            true => *self,
            false => Self { column_major: true, m: self.n, n: self.m, a: self.b, b: self.a, ..*self },
        }
    }
}

pub trait Gemm: Sync {
    /// Waits for the product, and gives its time by the device's own clock.
    fn multiply(&self, product: &Product) -> Result<Duration>;
}

//! The keys of a `gemm` case.

use std::num::NonZeroUsize;

use serde::Deserialize;

use super::bound::Bound;
use super::implementation::Implementation;
use super::inputs::{Data, Inputs};
use super::problem::Problem;
use super::storage::Storage;
use super::types::Types;
use super::{Gemm, model, tuning};
use crate::device::{Arithmetic, Batching, Tuning};
use crate::keys::{Files, Mistake, Mistakes};
use crate::op::{Operation, OperationKeys};
use crate::tensor::ElementType::{self, F32};
use crate::tensor::Scalar;

/// Libraries and kernels index with `int`.
const MAX_ELEMENTS: usize = i32::MAX as usize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "cli", schemars(rename = "GemmLayout"))]
pub enum Layout {
    #[default]
    Row,
    Column,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct Keys {
    /// `library` (the default: the device's own), `cublas`, `cublaslt`, `clblast`, `clblast-direct`,
    /// `clblast-indirect`, `host`, `simple`, `tiled`, or an overlay's file.
    implementation: Option<String>,
    /// Of A: f16, bf16, f32 (the default), f64, e4m3, e5m2 or i8.
    #[serde(rename = "type")]
    element: Option<ElementType>,
    /// That of A by default. Only the two fp8 types can be mixed.
    type_b: Option<ElementType>,
    /// By default f32 for fp8, i32 for i8, and else that of A.
    type_c: Option<ElementType>,
    /// Whether each element is a real and an imaginary part, of f32 or f64.
    #[serde(default)]
    complex: bool,
    /// The least precision that the implementation may work in; by default f64 for f64, i32 for i8, and else f32.
    arithmetic: Option<Arithmetic>,
    /// m, n and k: C is m by n, and each element sums k products.
    shape: [usize; 3],
    /// Row-major by default, or what the overlay works in.
    layout: Option<Layout>,
    /// Whether A is stored transposed; by default not, or as the overlay has it.
    transpose_a: Option<bool>,
    /// Whether B is stored transposed; by default not, or as the overlay has it.
    transpose_b: Option<bool>,
    /// Whether a complex, transposed A is conjugated too.
    #[serde(default)]
    conjugate_a: bool,
    /// Whether a complex, transposed B is conjugated too.
    #[serde(default)]
    conjugate_b: bool,
    /// 1 by default.
    alpha: Option<f64>,
    /// 0 by default.
    #[serde(default)]
    alpha_imaginary: f64,
    /// 0 by default.
    #[serde(default)]
    beta: f64,
    /// 0 by default.
    #[serde(default)]
    beta_imaginary: f64,
    /// How many products one call of the library computes.
    batch: Option<NonZeroUsize>,
    /// `strided` by default.
    batching: Option<Batching>,
    /// Elements between one matrix of a batch and the next, for A, B and C.
    #[serde(default)]
    gaps: [usize; 3],
    /// Elements before A, B and C in their buffers.
    #[serde(default)]
    offsets: [usize; 3],
    /// What the leading dimensions of A, B and C have beyond the least.
    #[serde(default)]
    padding: [usize; 3],
    /// `integers` by default.
    #[serde(default)]
    data: Data,
    /// For the data.
    #[serde(default)]
    seed: u64,
    /// For CLBlast: every parameter of `Xgemm`, of `XgemmDirect`, or of both.
    #[serde(default)]
    tuning: Tuning,
    /// The most that a `?` in an overlay's `local_size` stands for; 16 by default.
    local: Option<NonZeroUsize>,
    /// The implementation's heading in the table of timings.
    label: Option<String>,
}

impl OperationKeys for Keys {
    fn check(self, files: &Files) -> Result<Box<dyn Operation>, Mistakes> {
        let mut mistakes = Mistakes::default();
        let tuning = mistakes.note(tuning::check(&self.tuning)).map(|()| self.tuning.clone()).unwrap_or_default();
        let name = self.implementation.as_deref().unwrap_or("library");
        let local = self.local.map_or(16, Into::into);
        let implementation = mistakes.note(Implementation::named(name, tuning, local, files));
        let usual = match &implementation {
            Some(Implementation::Kernel(overlay)) => overlay.usual_arrangement(),
            _ => [false; 3],
        };
        match (mistakes.note(self.problem(usual)), implementation) {
            (Some((problem, inputs)), Some(implementation)) if mistakes.0.is_empty() => {
                Ok(Box::new(Gemm { problem, inputs, implementation, label: self.label }))
            }
            _ => Err(mistakes),
        }
    }
}

impl Keys {
    /// `usual` says whether, unless the case does, the layout is column-major and A and B are transposed.
    fn problem(&self, usual: [bool; 3]) -> Result<(Problem, Inputs), Mistakes> {
        let mut mistakes = Mistakes::default();
        let types = Types::of(self.element.unwrap_or(F32), self.type_b, self.type_c, self.arithmetic);
        let Types { elements, arithmetic } =
            mistakes.note(types).unwrap_or(Types { elements: [F32; 3], arithmetic: Arithmetic::F32 });
        let mut scalar = |key: &str, value: f64| {
            let element = elements[2];
            let bits = Scalar::Float(value).bits(element).ok().filter(|bits| element.is_finite(*bits));
            let kind = if element.is_float() { "finite" } else { "a whole number" };
            let fits = bits.ok_or_else(|| Mistake::new(key, format!("{key} must be {kind} in {element}")));
            mistakes.note(fits).map_or(1.0, |bits| element.to_f64(bits))
        };
        let alpha = [scalar("alpha", self.alpha.unwrap_or(1.0)), scalar("alpha_imaginary", self.alpha_imaginary)];
        let beta = [scalar("beta", self.beta), scalar("beta_imaginary", self.beta_imaginary)];
        let [m, n, k] = self.shape;
        let [a, b, c] = [0, 1, 2].map(|index| self.storage(index, elements[index], usual));
        let span = |it: &Storage| {
            let stride = it.width.saturating_add(it.padding).saturating_mul(it.lines).saturating_add(it.gap);
            stride.saturating_mul(it.count).saturating_add(it.offset)
        };
        if self.shape.contains(&0) {
            mistakes.add("shape", "m, n and k are at least 1, or nothing would be checked");
        } else if [a, b, c].iter().any(|storage| span(storage) > MAX_ELEMENTS) {
            let message = format!("a matrix has at most {MAX_ELEMENTS} elements, with its offset and padding");
            mistakes.add("shape", message);
        }
        self.check_combinations(&mut mistakes, [a, b], arithmetic);
        mistakes.finish()?;
        let batching = self.batch.map(|_| self.batching.unwrap_or(Batching::Strided));
        let problem = Problem { arithmetic, batching, m, n, k, alpha, beta, a, b, c };
        match self.data {
            Data::Real => Bound::check(&problem)?,
            Data::Modelled => model::check(&problem)?,
            Data::Integers | Data::Wide | Data::Ones => {}
        }
        let inputs = Inputs::new(&problem, self.data, self.seed)?;
        Ok((problem, inputs))
    }

    /// Of A, B or C, by `index`.
    fn storage(&self, index: usize, element: ElementType, usual: [bool; 3]) -> Storage {
        let [m, n, k] = self.shape;
        let (rows, columns) = [(m, k), (k, n), (m, n)][index];
        let transposed = [self.transpose_a.unwrap_or(usual[1]), self.transpose_b.unwrap_or(usual[2]), false][index];
        let by_columns = self.layout.map_or(usual[0], |layout| layout == Layout::Column) != transposed;
        let (lines, width) = if by_columns { (columns, rows) } else { (rows, columns) };
        let numbers = |elements: usize| elements.saturating_mul(1 + usize::from(self.complex));
        Storage {
            element,
            is_complex: self.complex,
            count: self.batch.map_or(1, Into::into),
            lines,
            width: numbers(width),
            by_columns,
            transposed,
            conjugated: [self.conjugate_a, self.conjugate_b, false][index],
            offset: numbers(self.offsets[index]),
            padding: numbers(self.padding[index]),
            gap: numbers(self.gaps[index]),
        }
    }

    /// Finds the keys that mean nothing without another.
    fn check_combinations(&self, mistakes: &mut Mistakes, [a, b]: [Storage; 2], arithmetic: Arithmetic) {
        let is_wide = a.element.bits() >= 32 && arithmetic != Arithmetic::Tf32;
        let is_lt = self.implementation.as_deref() == Some("cublaslt");
        let demands = [
            ("complex", self.complex, is_wide && self.data.is_whole(), "f32 or f64, and whole numbers as data"),
            ("alpha_imaginary", self.alpha_imaginary != 0.0, self.complex, "complex = true"),
            ("beta_imaginary", self.beta_imaginary != 0.0, self.complex, "complex = true"),
            ("conjugate_a", a.conjugated, self.complex && a.transposed, "complex = true and transpose_a = true"),
            ("conjugate_b", b.conjugated, self.complex && b.transposed, "complex = true and transpose_b = true"),
            ("batching", self.batching.is_some(), self.batch.is_some(), "a `batch`"),
            ("gaps", self.gaps != [0; 3], self.batch.is_some(), "a `batch`"),
            ("data", self.data == Data::Modelled, is_lt, "implementation = \"cublaslt\""),
            ("data", !matches!(self.data, Data::Integers | Data::Ones), a.element.is_float(), "a floating-point type"),
        ];
        for (key, _, _, demand) in demands.into_iter().filter(|(_, is_used, is_met, _)| *is_used && !is_met) {
            mistakes.add(key, format!("this needs {demand}"));
        }
    }
}

#[cfg(test)]
pub fn example(keys: &str) -> (Problem, Inputs) {
    toml::from_str::<Keys>(keys).unwrap().problem([false; 3]).unwrap()
}

//! The keys of a `gemm` case.

use std::num::NonZeroUsize;

use serde::Deserialize;

use super::bound::Bound;
use super::implementation::Implementation;
use super::inputs::{Data, Inputs};
use super::problem::Problem;
use super::storage::Storage;
use super::{Gemm, tuning};
use crate::device::{Arithmetic, Tuning};
use crate::keys::{Files, Mistake, Mistakes};
use crate::op::{Operation, OperationKeys};
use crate::tensor::{ElementType, Scalar, any_integer};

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
    /// `library` (the default: the device's own), `cublas`, `clblast`, `clblast-direct`,
    /// `clblast-indirect`, `host`, `simple`, `tiled`, or an overlay's file.
    implementation: Option<String>,
    /// Of A, B and C: f16, bf16, f32 (the default) or f64.
    #[serde(rename = "type")]
    element: Option<ElementType>,
    /// The least precision that the implementation may work in; f64 for f64, and else f32, by default.
    arithmetic: Option<Arithmetic>,
    /// m, n and k: C is m by n, and each element sums k products.
    shape: [usize; 3],
    /// Row-major by default, or what the overlay works in.
    layout: Option<Layout>,
    /// Whether A is stored transposed; by default not, or as the overlay has it.
    transpose_a: Option<bool>,
    /// Whether B is stored transposed; by default not, or as the overlay has it.
    transpose_b: Option<bool>,
    /// 1 by default.
    alpha: Option<f64>,
    /// 0 by default.
    #[serde(default)]
    beta: f64,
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
        let element = self.element.unwrap_or(ElementType::F32);
        let arithmetic = mistakes.note(self.arithmetic(element)).unwrap_or(Arithmetic::F32);
        let [alpha, beta] = [("alpha", self.alpha.unwrap_or(1.0)), ("beta", self.beta)].map(|(key, value)| {
            let bits = Scalar::Float(value).bits(element).ok().filter(|bits| element.is_finite(*bits));
            let fits = bits.ok_or_else(|| Mistake::new(key, format!("{key} must be finite in {element}")));
            mistakes.note(fits).map_or(1.0, |bits| element.to_f64(bits))
        });
        let [m, n, k] = self.shape;
        let column_major = self.layout.map_or(usual[0], |layout| layout == Layout::Column);
        let transposes = [self.transpose_a.unwrap_or(usual[1]), self.transpose_b.unwrap_or(usual[2]), false];
        let [a, b, c] = [(0, m, k), (1, k, n), (2, m, n)].map(|(index, rows, columns)| {
            let transposed = transposes[index];
            let offset = self.offsets[index];
            let padding = self.padding[index];
            let by_columns = column_major != transposed;
            let (lines, width) = if by_columns { (columns, rows) } else { (rows, columns) };
            Storage { element, lines, width, by_columns, transposed, offset, padding }
        });
        let span = |storage: &Storage| {
            storage.width.saturating_add(storage.padding).saturating_mul(storage.lines).saturating_add(storage.offset)
        };
        if self.shape.contains(&0) {
            mistakes.add("shape", "m, n and k are at least 1, or nothing would be checked");
        } else if [a, b, c].iter().any(|storage| span(storage) > MAX_ELEMENTS) {
            let message = format!("a matrix has at most {MAX_ELEMENTS} elements, with its offset and padding");
            mistakes.add("shape", message);
        }
        mistakes.finish()?;
        let problem = Problem { element, arithmetic, m, n, k, alpha, beta, a, b, c };
        if self.data == Data::Real {
            Bound::check(&problem)?;
        }
        let inputs = Inputs::new(&problem, self.data, self.seed)?;
        Ok((problem, inputs))
    }

    fn arithmetic(&self, element: ElementType) -> Result<Arithmetic, Mistake> {
        let (offered, names) = match element {
            ElementType::F16 => (&[Arithmetic::F32, Arithmetic::F16][..], "f32 or f16"),
            ElementType::Bf16 => (&[Arithmetic::F32][..], "f32"),
            ElementType::F32 => (&[Arithmetic::F32, Arithmetic::Tf32][..], "f32 or tf32"),
            ElementType::F64 => (&[Arithmetic::F64][..], "f64"),
            any_integer!() => {
                return Err(Mistake::new("type", format!("there is no {element} product"))
                    .help("choose from: f16, bf16, f32, f64"));
            }
        };
        Some(self.arithmetic.unwrap_or(offered[0]))
            .filter(|arithmetic| offered.contains(arithmetic))
            .ok_or_else(|| Mistake::new("arithmetic", format!("{element} is multiplied in {names}")))
    }
}

#[cfg(test)]
pub fn example(keys: &str) -> (Problem, Inputs) {
    toml::from_str::<Keys>(keys).unwrap().problem([false; 3]).unwrap()
}

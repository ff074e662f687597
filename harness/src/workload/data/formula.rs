//! An expression for each element of a tensor, which may read inputs.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use rayon::prelude::*;

use super::Data;
use super::own::DEFAULT_LIMIT;
use crate::attempt::Fault;
use crate::keys::{Expression, FormulaText, Scope, Value, Vocabulary};
use crate::tensor::{ElementType, Scalar, Tensor, coordinate};

/// How many elements one thread takes at a time.
const CHUNK: usize = 1 << 12;

#[derive(Clone, Debug)]
pub(super) struct Formula {
    text: Arc<str>,
    expression: Arc<Expression>,
    pub(super) inputs: Arc<[Data]>,
}

impl Formula {
    /// For a tensor of this type and shape. Its first and last elements are tried, where that is quick.
    pub(super) fn check(
        FormulaText(text): &FormulaText,
        element: ElementType,
        shape: &[usize],
        inputs: &IndexMap<String, Data>,
    ) -> Result<Self, String> {
        let tensors: Vec<_> = inputs.iter().map(|(name, data)| (name.as_str(), &data.shape[..])).collect();
        let variables = variables(shape);
        let allowed = "an index, an input or a name in [matrix]";
        let expression =
            Expression::parse(text, &Vocabulary { names: &[], variables, tensors: Some(&tensors), allowed })?;
        let inputs = expression.reads.iter().map(|name| inputs[name].clone()).collect();
        let formula = Self { text: text.as_str().into(), expression: Arc::new(expression), inputs };
        if formula.inputs.is_empty() && !formula.expression.has_sum {
            for index in [0, shape.iter().product::<usize>() - 1] {
                formula.part(element, shape, Scope::default(), index..index + 1, None)?;
            }
        }
        Ok(formula)
    }

    /// How long it may take, apart from the test's own time.
    pub(super) fn host_time(&self) -> Duration {
        DEFAULT_LIMIT * self.expression.has_sum.into() + self.inputs.iter().map(Data::host_time).sum::<Duration>()
    }

    /// Elements that are not `wanted` are left zero, so the formula need have no value there.
    pub(super) fn make(
        &self,
        element: ElementType,
        shape: &[usize],
        wanted: Option<&[bool]>,
        reseed: u64,
    ) -> Result<Tensor, Fault> {
        let tensors = self.inputs.iter().map(|data| data.make(reseed)).collect::<Result<Vec<_>, _>>()?;
        self.evaluate(element, shape, wanted, &tensors)
    }

    /// With the inputs that `input` gives by name, in place of those that it was checked with.
    pub(super) fn make_from(
        &self,
        element: ElementType,
        shape: &[usize],
        input: &dyn Fn(&str) -> Tensor,
    ) -> Result<Tensor, Fault> {
        let tensors: Vec<_> = self.expression.reads.iter().map(|name| input(name)).collect();
        self.evaluate(element, shape, None, &tensors)
    }

    fn evaluate(
        &self,
        element: ElementType,
        shape: &[usize],
        wanted: Option<&[bool]>,
        tensors: &[Tensor],
    ) -> Result<Tensor, Fault> {
        let deadline = Some(Instant::now() + DEFAULT_LIMIT);
        let mut bytes = vec![0; shape.iter().product::<usize>() * element.size()];
        let error = bytes.par_chunks_mut(CHUNK * element.size()).enumerate().find_map_first(|(number, chunk)| {
            let indices = number * CHUNK..number * CHUNK + chunk.len() / element.size();
            let part = self.part(element, shape, Scope { variables: Vec::new(), tensors, deadline }, indices, wanted);
            part.map(|part| chunk.copy_from_slice(&part.bytes)).err()
        });
        match error {
            Some(message) => Err(Fault::Error(format!("the formula `{}`: {message}", self.text))),
            None => Ok(Tensor { element, shape: shape.into(), bytes }),
        }
    }

    fn part(
        &self,
        element: ElementType,
        shape: &[usize],
        mut scope: Scope,
        indices: Range<usize>,
        wanted: Option<&[bool]>,
    ) -> Result<Tensor, String> {
        let mut place: Vec<_> = (0..shape.len()).map(|axis| coordinate(shape, indices.start, axis)).collect();
        scope.variables = vec![0; variables(shape).len()];
        Tensor::try_from_fn(element, &[indices.len()], |offset| {
            let index = indices.start + offset;
            scope.variables[0] = index as i128;
            for (axis, pair) in scope.variables[1..].chunks_exact_mut(2).enumerate() {
                pair[0] = place[axis] as i128;
                pair[1] = shape[axis] as i128;
            }
            advance(&mut place, shape);
            if wanted.is_some_and(|wanted| !wanted[index]) {
                return Ok(0);
            }
            let bits = self.expression.value(&mut scope).and_then(|value| self.bits(value, element));
            bits.map_err(|message| format!("{message} (at i = {index})"))
        })
    }

    fn bits(&self, value: Value, element: ElementType) -> Result<u64, String> {
        match value {
            Value::Integer(whole) => Scalar::Integer(whole).bits(element),
            Value::Boolean(holds) => Scalar::Integer(holds.into()).bits(element),
            // A result may rightly overflow, where a number that is only written down is a mistake.
            Value::Float(real) if element.is_float() && !self.inputs.is_empty() => Ok(element.round(real)),
            Value::Float(real) => Scalar::Float(real).bits(element),
            other => Err(format!("expected a number, found {}", other.kind())),
        }
    }
}

fn variables(shape: &[usize]) -> &'static [&'static str] {
    &FormulaText::VARIABLES[..FormulaText::VARIABLES.len().min(1 + 2 * shape.len())]
}

/// Moves to the next element in row-major order.
fn advance(place: &mut [usize], shape: &[usize]) {
    for (coordinate, extent) in place.iter_mut().zip(shape).rev() {
        *coordinate += 1;
        if *coordinate < *extent {
            return;
        }
        *coordinate = 0;
    }
}

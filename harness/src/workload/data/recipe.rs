//! A tensor that has been described and not yet made.

use std::sync::Arc;

use crate::attempt::Fault;
use crate::keys::{Place, Value, evaluate};
use crate::tensor::{ElementType, Random, Scalar, Tensor, mix, npy};

#[derive(Clone, Debug)]
pub struct Data {
    pub element: ElementType,
    pub shape: Vec<usize>,
    pub(super) recipe: Recipe,
}

#[derive(Clone, Debug)]
pub(super) enum Recipe {
    Cycle { values: Arc<[u64]>, hold: usize },
    WholeRamp { start: u64, step: u64 },
    RealRamp { start: f64, step: f64 },
    Random { seed: u64, spread: Random },
    Formula(String),
    File { place: Place, npy: bool },
}

impl Data {
    /// Elements given by their bits, of which there is at least one, repeated to fill the shape.
    pub fn cycle(element: ElementType, shape: Vec<usize>, values: Vec<u64>) -> Self {
        Self { element, shape, recipe: Recipe::Cycle { values: values.into(), hold: 1 } }
    }

    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn byte_size(&self) -> usize {
        self.count() * self.element.size()
    }

    /// `reseed` is added to the seed of random elements. It is 0 if a fixed expectation depends on them.
    pub fn make(&self, reseed: u64) -> Result<Tensor, Fault> {
        let Self { element, ref shape, ref recipe } = *self;
        Ok(match recipe {
            Recipe::Cycle { values, hold } => {
                Tensor::from_fn(element, shape, |index| values[index / hold % values.len()])
            }
            Recipe::WholeRamp { start, step } => {
                Tensor::from_fn(element, shape, |index| start.wrapping_add(step.wrapping_mul(index as u64)))
            }
            Recipe::RealRamp { start, step } => {
                Tensor::from_fn(element, shape, |index| element.round(start + step * index as f64))
            }
            Recipe::Random { seed, spread } => Tensor::from_fn(element, shape, |index| {
                spread.element(element, mix(seed.wrapping_add(reseed), index as u64))
            }),
            Recipe::Formula(text) => {
                let bits: Result<Vec<_>, _> =
                    (0..self.count()).map(|index| formula(text, element, shape, index)).collect();
                let bits = bits.map_err(|message| Fault::Error(format!("the formula `{text}`: {message}")))?;
                Tensor::from_fn(element, shape, |index| bits[index])
            }
            Recipe::File { place, npy } => {
                self.read(place, *npy).map_err(|message| Fault::Error(format!("cannot read {place}: {message}")))?
            }
        })
    }

    fn read(&self, place: &Place, is_npy: bool) -> Result<Tensor, String> {
        let bytes = place.read().map_err(|error| error.to_string())?;
        let tensor = if is_npy {
            npy::read(&bytes)?
        } else {
            Tensor { element: self.element, shape: self.shape.clone(), bytes: bytes.into() }
        };
        if (tensor.element, &tensor.shape, tensor.bytes.len()) != (self.element, &self.shape, self.byte_size()) {
            return Err("it has changed since the case was read".into());
        }
        Ok(tensor)
    }
}

/// The bits of element `index`.
pub(super) fn formula(text: &str, element: ElementType, shape: &[usize], index: usize) -> Result<u64, String> {
    const AXES: [[&str; 2]; 6] = [["i0", "n0"], ["i1", "n1"], ["i2", "n2"], ["i3", "n3"], ["i4", "n4"], ["i5", "n5"]];
    let mut values = vec![("i", Value::Integer(index as i128))];
    for (axis, ([coordinate, extent], size)) in AXES.into_iter().zip(shape).enumerate() {
        let place = crate::tensor::coordinate(shape, index, axis);
        values.extend([(coordinate, Value::Integer(place as i128)), (extent, Value::Integer(*size as i128))]);
    }
    let names: Vec<_> = values.iter().map(|(name, value)| (*name, value)).collect();
    let bits = evaluate(text, &names).and_then(|value| match value {
        Value::Integer(whole) => Scalar::Integer(whole).bits(element),
        Value::Boolean(holds) => Scalar::Integer(holds.into()).bits(element),
        Value::Float(real) => Scalar::Float(real).bits(element),
        other => Err(format!("expected a number, found {}", other.kind())),
    });
    bits.map_err(|message| format!("{message} (at i = {index})"))
}

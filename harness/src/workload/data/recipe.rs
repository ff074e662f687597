//! A tensor that has been described and not yet made.

use std::sync::Arc;
use std::time::Duration;

use super::file::File;
use super::formula::Formula;
use super::function::Function;
use crate::attempt::Fault;
use crate::tensor::{ElementType, Random, Tensor, mix};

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
    Formula(Formula),
    Function(Function),
    File(File),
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
            Recipe::Formula(formula) => formula.make(element, shape, None, reseed)?,
            Recipe::Function(function) => function.make(element, shape)?,
            Recipe::File(file) => {
                file.read(self).map_err(|message| Fault::Error(format!("cannot read {}: {message}", file.place)))?
            }
        })
    }

    /// Like [`Data::make`], but a formula reads the tensors that `input` gives by name.
    pub fn make_from(&self, input: &dyn Fn(&str) -> Tensor) -> Result<Tensor, Fault> {
        match &self.recipe {
            Recipe::Formula(formula) => formula.make_from(self.element, &self.shape, input),
            _ => self.make(0),
        }
    }

    /// How long the user's own code may take to make it.
    pub fn host_time(&self) -> Duration {
        match &self.recipe {
            Recipe::Formula(formula) => formula.host_time(),
            Recipe::Function(function) => function.limit,
            _ => Duration::ZERO,
        }
    }
}

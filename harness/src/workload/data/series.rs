//! The keys of ramps and random elements.

use serde::Deserialize;

use super::recipe::Recipe;
use crate::tensor::{ElementType, Random, Scalar};

/// `start + step * index`. Integers wrap.
#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct RampKeys {
    /// 0 by default.
    start: Option<Scalar>,
    /// 1 by default.
    step: Option<Scalar>,
}

/// Uniform random elements, the same on every machine and in every release.
#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct RandomKeys {
    seed: u64,
    /// By default an integer type's lowest value, and -1 for floating point.
    min: Option<Scalar>,
    /// By default an integer type's highest value, and 1 for floating point.
    max: Option<Scalar>,
    /// Only whole numbers, in a floating-point type too.
    #[serde(default)]
    whole: bool,
    /// Any bit pattern, NaNs included.
    #[serde(default)]
    bits: bool,
}

/// A finite number that `element` can come near, not yet rounded to it.
fn real(value: Scalar, element: ElementType) -> Result<f64, String> {
    match (value, element.to_f64(value.bits(element)?)) {
        (_, rounded) if !rounded.is_finite() => Err(format!("{rounded} is not a finite number")),
        (Scalar::Float(written), _) => Ok(written),
        (Scalar::Integer(written), _) => Ok(written as f64),
        (_, rounded) => Ok(rounded),
    }
}

impl RampKeys {
    pub(super) fn recipe(self, element: ElementType) -> Result<Recipe, String> {
        let start = self.start.unwrap_or(Scalar::Integer(0));
        let step = self.step.unwrap_or(Scalar::Integer(1));
        if element.is_float() {
            return Ok(Recipe::RealRamp { start: real(start, element)?, step: real(step, element)? });
        }
        Ok(Recipe::WholeRamp {
            start: start.bits(element)?,
            step: step.bits(element).or_else(|_| step.bits(ElementType::I64))?,
        })
    }
}

impl RandomKeys {
    pub(super) fn recipe(self, element: ElementType) -> Result<Recipe, String> {
        let bounded = self.min.is_some() || self.max.is_some() || self.whole;
        let spread = if self.bits && bounded {
            return Err("`bits` takes any pattern, so it goes with no `min`, `max` or `whole`".into());
        } else if self.bits || !(bounded || element.is_float()) {
            Random::Bits
        } else if element.is_float() {
            let bound = |given: Option<Scalar>, default| given.map_or(Ok(default), |bound| real(bound, element));
            match (bound(self.min, -1.0)?, bound(self.max, 1.0)?) {
                (low, high) if !self.whole => Random::Reals(low, high),
                (low, high) if low.abs().max(high.abs()) > 2f64.powi(53) => {
                    return Err("`whole` reaches only to 2^53".into());
                }
                (low, high) => Random::Integers(low.ceil() as i128, high.floor() as i128),
            }
        } else {
            let bound = |bound: Scalar| bound.bits(element).map(|bits| element.to_i128(bits));
            Random::Integers(bound(self.min.unwrap_or(Scalar::Min))?, bound(self.max.unwrap_or(Scalar::Max))?)
        };
        match spread {
            Random::Integers(low, high) if low > high => Err("no whole number lies from `min` up to `max`".into()),
            Random::Reals(low, high) if low > high => Err("`min` is above `max`".into()),
            _ => Ok(Recipe::Random { seed: self.seed, spread }),
        }
    }
}

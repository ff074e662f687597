//! What one result may be.

use crate::math::{Arguments, Bound, Function, Scalar, Tolerance};
use crate::tensor::ElementType;

#[derive(Clone, Debug)]
pub enum Expected {
    /// These bits, though any NaN equals any other.
    Bits(u64),
    /// The true result, and how near the device must come.
    Near(f64, Tolerance),
    AnyOf(Vec<Expected>),
    QuietNan,
    /// The specification says nothing of this result, though it may of the call's other one.
    Unspecified,
}

pub const INT: Scalar = Scalar::Signed(32);

impl Expected {
    pub fn int(value: i32) -> Self {
        Self::Bits(INT.wrap(value.into()))
    }

    /// The result of `function`, for arguments that are not flushed.
    pub fn of(function: &Function, arguments: Arguments, tolerance: Tolerance) -> Self {
        let (exact, within) = tolerance.result(function, arguments);
        let plain = Self::near(exact, within);
        let others = tolerance.alternatives(function, arguments, exact);
        if others.is_empty() {
            return plain;
        }
        let others = others.into_iter().map(|other| Self::Bits(tolerance.format.encode(other)));
        Self::AnyOf(std::iter::once(plain).chain(others).collect())
    }

    /// OpenCL lets a result that is within its bound of overflow be finite or not. No tolerance
    /// here lets one stand for the other, so such a result is not asked for. With no bound at all,
    /// that is every finite result.
    pub fn near(exact: f64, tolerance: Tolerance) -> Self {
        let largest = tolerance.format.largest();
        match tolerance.bound {
            Bound::Ulp(limit) | Bound::UlpFromRounded(limit)
                if exact.is_finite() && (exact.abs() - largest).abs() <= limit * tolerance.format.spacing(largest) =>
            {
                Self::Unspecified
            }
            _ => Self::Near(exact, tolerance),
        }
    }

    pub fn is_specified(&self) -> bool {
        match self {
            Self::AnyOf(choices) => choices.iter().all(Self::is_specified),
            other => !matches!(other, Self::Unspecified),
        }
    }

    /// The error as a fraction of the bound. `Err` if `actual` is wrong, with infinity where the
    /// question has no sense.
    pub fn judge(&self, scalar: Scalar, actual: u64) -> Result<f64, f64> {
        let all_or_nothing = |accepted: bool| if accepted { Ok(0.0) } else { Err(f64::INFINITY) };
        let is_nan = |bits: u64| scalar.value(bits).is_nan();
        match self {
            Self::Bits(bits) => all_or_nothing(*bits == actual || (is_nan(actual) && is_nan(*bits))),
            Self::Near(exact, tolerance) => {
                let judgement = tolerance.compare(*exact, scalar.value(actual));
                let fraction = match tolerance.bound {
                    Bound::Rounded if judgement.accepted => 0.0,
                    Bound::Rounded => judgement.error,
                    Bound::Ulp(limit) | Bound::UlpFromRounded(limit) | Bound::Absolute(limit) => {
                        judgement.error / limit
                    }
                };
                if judgement.accepted { Ok(fraction) } else { Err(fraction) }
            }
            Self::AnyOf(choices) => {
                let rank =
                    |outcome: &Result<f64, f64>| (outcome.is_err(), outcome.unwrap_or_else(|error| error).to_bits());
                choices.iter().map(|choice| choice.judge(scalar, actual)).min_by_key(rank).unwrap_or(Err(f64::INFINITY))
            }
            Self::QuietNan => {
                all_or_nothing(is_nan(actual) && actual & element(scalar).quiet_nan() == element(scalar).quiet_nan())
            }
            Self::Unspecified => Ok(0.0),
        }
    }

    pub fn describe(&self, scalar: Scalar) -> String {
        let mut choices = indexmap::IndexSet::new();
        self.list(scalar, &mut choices);
        Vec::from_iter(choices).join(" or ")
    }

    fn list(&self, scalar: Scalar, choices: &mut indexmap::IndexSet<String>) {
        choices.insert(match self {
            Self::Bits(bits) => show(scalar, *bits),
            Self::Near(exact, tolerance) => {
                let value = show(scalar, tolerance.format.encode(*exact));
                match tolerance.bound {
                    _ if !tolerance.format.nearest(*exact).is_finite() => value,
                    Bound::Rounded => value,
                    Bound::Ulp(ulp) | Bound::UlpFromRounded(ulp) => format!("{value} within {ulp} ulp"),
                    Bound::Absolute(limit) => format!("{value} within {limit:.2e}"),
                }
            }
            Self::AnyOf(inner) => return inner.iter().for_each(|choice| choice.list(scalar, choices)),
            Self::QuietNan => "a quiet NaN".into(),
            Self::Unspecified => "anything".into(),
        });
    }
}

pub fn element(scalar: Scalar) -> ElementType {
    let is_same = |element: &ElementType| {
        (element.size() * 8, element.is_float(), element.is_signed())
            == (scalar.bits() as usize, scalar.format().is_some(), !matches!(scalar, Scalar::Unsigned(_)))
    };
    ElementType::ALL.into_iter().find(is_same).expect("every scalar is an element type")
}

/// A value in decimal and hexadecimal.
pub fn show(scalar: Scalar, bits: u64) -> String {
    element(scalar).show(bits)
}

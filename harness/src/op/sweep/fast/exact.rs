//! The results of a whole run at once, for the subjects that are exactly specified.

use half::f16;
use half::slice::HalfFloatSliceExt;
use multiversion::multiversion;

use super::RUN;
use crate::math::{Bound, Format, Rounding, Scalar};
use crate::op::sweep::lanes::{Lane, Layout};
use crate::op::sweep::reference::{Reference, Subject};

#[derive(Clone, Copy, Debug)]
pub enum Exact {
    /// The processor's own arithmetic gives the result.
    Direct(Operation),
    /// Monotonic within a run: between two equal results, all are equal.
    Steps,
    /// Two halves. An `f32` has so many more bits that rounding twice does no harm.
    Halves(Arithmetic),
}

#[derive(Clone, Copy, Debug)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Ceil,
    Fabs,
    Floor,
    Fract,
    Frexp,
    Modf,
    Recip,
    Rint,
    Round,
    Sqrt,
    Trunc,
    Widen,
    FromInteger { signed: bool, mode: Rounding },
}

/// What [`Exact::fill`] found.
#[derive(Debug, PartialEq)]
pub enum Run {
    Filled,
    Unspecified,
    /// Some results are specified, and some are not.
    Mixed,
}

impl Exact {
    pub fn new(reference: &Reference) -> Option<Self> {
        if reference.bound != Bound::Rounded
            || reference.arguments.iter().map(|scalar| scalar.bits()).sum::<u32>() != 32
        {
            return None;
        }
        Some(match reference.subject {
            Subject::Function(function, Format::F16) => Self::Halves(match function.name {
                "add" => Arithmetic::Add,
                "subtract" => Arithmetic::Subtract,
                "multiply" => Arithmetic::Multiply,
                "divide" => Arithmetic::Divide,
                _ => return None,
            }),
            Subject::Function(function, _) => Self::Direct(match function.name {
                "ceil" => Operation::Ceil,
                "fabs" => Operation::Fabs,
                "floor" => Operation::Floor,
                "fract" => Operation::Fract,
                "frexp" => Operation::Frexp,
                "modf" => Operation::Modf,
                "recip" => Operation::Recip,
                "rint" => Operation::Rint,
                "round" => Operation::Round,
                "sqrt" => Operation::Sqrt,
                "trunc" => Operation::Trunc,
                "logb" | "sign" => return Some(Self::Steps),
                _ => return None,
            }),
            Subject::Integer(function, _) => function.monotonic.then_some(Self::Steps)?,
            Subject::Conversion(conversion) => match (conversion.from, conversion.to) {
                (Scalar::Float(_), Scalar::Float(Format::F64)) => Self::Direct(Operation::Widen),
                (from @ (Scalar::Signed(_) | Scalar::Unsigned(_)), Scalar::Float(Format::F32)) => {
                    Self::Direct(Operation::FromInteger { signed: from == Scalar::Signed(32), mode: conversion.mode() })
                }
                (Scalar::Float(_), _) | (_, Scalar::Float(_)) => Self::Steps,
                // Narrowing an integer wraps.
                _ => conversion.saturate.then_some(Self::Steps)?,
            },
        })
    }

    /// Writes the results of the run that starts at `first`.
    pub fn fill<L: Lane>(self, reference: &Reference, first: u32, results: &mut [L; RUN]) -> Run {
        if let Self::Direct(operation) = self {
            direct(operation, first, Layout::of(reference.subject.result()).nan(), results);
            return Run::Filled;
        }
        if let Self::Halves(arithmetic) = self {
            halves(arithmetic, first, results);
            return Run::Filled;
        }
        let at = |index: usize| reference.expected([u64::from(first) + index as u64, 0, 0]).map(L::truncate);
        // Zero and infinity start runs, and do not follow the rule of their neighbours.
        match (at(0), at(1), at(RUN - 1)) {
            (Some(first), Some(second), Some(last)) => {
                (results[0], results[1], results[RUN - 1]) = (first, second, last);
                if bisect(&at, 1, RUN - 1, results).is_some() { Run::Filled } else { Run::Mixed }
            }
            (None, None, None) => Run::Unspecified,
            _ => Run::Mixed,
        }
    }
}

fn halves<L: Lane>(arithmetic: Arithmetic, first: u32, results: &mut [L; RUN]) {
    let y = f16::from_bits((first >> 16) as u16).to_f32();
    let mut narrow = std::array::from_fn::<_, RUN, _>(|j| f16::from_bits(first as u16 | j as u16));
    let mut wide = [0.0; RUN];
    narrow.convert_to_f32_slice(&mut wide);
    match arithmetic {
        Arithmetic::Add => wide.iter_mut().for_each(|x| *x += y),
        Arithmetic::Subtract => wide.iter_mut().for_each(|x| *x -= y),
        Arithmetic::Multiply => wide.iter_mut().for_each(|x| *x *= y),
        Arithmetic::Divide => wide.iter_mut().for_each(|x| *x /= y),
    }
    narrow.convert_from_f32_slice(&wide);
    for (slot, result) in results.iter_mut().zip(narrow) {
        *slot = L::truncate(if result.is_nan() { f16::NAN } else { result }.to_bits().into());
    }
}

fn bisect<L: Lane>(at: &impl Fn(usize) -> Option<L>, low: usize, high: usize, results: &mut [L]) -> Option<()> {
    let result = results[low];
    if result == results[high] {
        results[low..high].fill(result);
    } else if high - low > 1 {
        let middle = low.midpoint(high);
        results[middle] = at(middle)?;
        bisect(at, low, middle, results)?;
        bisect(at, middle, high, results)?;
    }
    Some(())
}

#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+avx512bw", "x86_64+avx2"))]
fn direct<L: Lane>(operation: Operation, first: u32, nan: u64, results: &mut [L; RUN]) {
    macro_rules! each {
        ($x:ident => $result:expr) => {
            for (j, slot) in results.iter_mut().enumerate() {
                let $x = f32::from_bits(first | j as u32);
                let result = $result;
                *slot = L::truncate(if result.is_nan() { nan } else { result.to_bits().into() });
            }
        };
    }
    let zero = |x: f32| 0_f32.copysign(x);
    match operation {
        Operation::Ceil => each!(x => x.ceil()),
        Operation::Fabs => each!(x => x.abs()),
        Operation::Floor => each!(x => x.floor()),
        Operation::Fract => each!(x => match x - x.floor() {
            _ if x == 0.0 || x.is_infinite() => zero(x),
            1.0 => 1_f32.next_down(),
            rest => rest,
        }),
        Operation::Frexp => each!(x => if x == 0.0 || !x.is_finite() {
            x
        } else {
            // As an `f64`, a denormal has its leading one in place.
            f64::from_bits(f64::from(x).to_bits() & !(0x7ff << 52) | 1022 << 52) as f32
        }),
        Operation::Modf => each!(x => if x.is_infinite() { zero(x) } else { (x - x.trunc()).copysign(x) }),
        Operation::Recip => each!(x => 1.0 / x),
        Operation::Rint => each!(x => x.round_ties_even()),
        Operation::Round => each!(x => x.round()),
        Operation::Sqrt => each!(x => x.sqrt()),
        Operation::Trunc => each!(x => x.trunc()),
        Operation::Widen => each!(x => f64::from(x)),
        Operation::FromInteger { signed, mode } => each!(x => from_integer(x.to_bits(), signed, mode)),
    }
}

/// The nearest `f32`, or its neighbour if that lies on the wrong side.
#[inline(always)]
fn from_integer(bits: u32, signed: bool, mode: Rounding) -> f32 {
    let exact = if signed { f64::from(bits as i32) } else { f64::from(bits) };
    let nearest = exact as f32;
    let directed = mode != Rounding::NearestEven;
    let outward = mode == if exact < 0.0 { Rounding::Down } else { Rounding::Up };
    let size = f64::from(nearest).abs();
    let wanted = exact.abs();
    let grow = outward & (size < wanted);
    let shrink = directed & !outward & (size > wanted);
    f32::from_bits(nearest.to_bits() + u32::from(grow) - u32::from(shrink))
}

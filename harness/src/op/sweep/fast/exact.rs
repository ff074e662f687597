//! The results of a whole run at once, for the subjects that are exactly specified.

use multiversion::multiversion;

use super::RUN;
use crate::math::Bound;
use crate::op::sweep::lanes::Lane;
use crate::op::sweep::reference::{Reference, Subject};
use crate::tensor::{ElementType, FloatFormat, Rounding};

/// Writes the results of the run that starts at the given input.
pub type Fill<L> = fn(&Reference, u32, &mut [L; RUN]) -> Run;

/// What a [`Fill`] found.
#[derive(Debug, PartialEq)]
pub enum Run {
    Filled,
    Unspecified,
    /// Some results are specified, and some are not.
    Mixed,
}

/// The fast way to this reference's results, if there is one.
pub fn method<L: Lane>(reference: &Reference) -> Option<Fill<L>> {
    if reference.bound != Bound::Rounded || reference.arguments.iter().map(|element| element.bits()).sum::<u32>() != 32
    {
        return None;
    }
    Some(match reference.subject {
        Subject::Function(function, FloatFormat::F16) => match function.name {
            "add" => |_, first, results| halves(first, results, |x, y| x + y),
            "subtract" => |_, first, results| halves(first, results, |x, y| x - y),
            "multiply" => |_, first, results| halves(first, results, |x, y| x * y),
            "divide" => |_, first, results| halves(first, results, |x, y| x / y),
            _ => return None,
        },
        Subject::Function(function, FloatFormat::F32) => match function.name {
            "ceil" => |_, first, results| floats(first, results, f32::ceil),
            "fabs" => |_, first, results| floats(first, results, f32::abs),
            "floor" => |_, first, results| floats(first, results, f32::floor),
            "fract" => |_, first, results| floats(first, results, fract),
            "frexp" => |_, first, results| floats(first, results, frexp),
            "modf" => |_, first, results| floats(first, results, modf),
            "recip" => |_, first, results| floats(first, results, f32::recip),
            "rint" => |_, first, results| floats(first, results, f32::round_ties_even),
            "round" => |_, first, results| floats(first, results, f32::round),
            "sqrt" => |_, first, results| floats(first, results, f32::sqrt),
            "trunc" => |_, first, results| floats(first, results, f32::trunc),
            "logb" | "sign" => steps,
            _ => return None,
        },
        Subject::Function(..) => return None,
        Subject::Integer(function, _) => function.monotonic.then_some(steps)?,
        Subject::Conversion(conversion) => match (conversion.from, conversion.to) {
            (ElementType::F32, ElementType::F64) => |_, first, results| each(first, results, widen),
            (ElementType::I32 | ElementType::U32, ElementType::F32) => from_integers,
            // Every conversion is monotonic, except one between integers that wraps.
            (from, to) => (from.is_float() || to.is_float() || conversion.saturate).then_some(steps)?,
        },
    })
}

/// `result` is inlined, so the loop is vectorised for each use.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+avx512bw", "x86_64+avx2"))]
fn each<L: Lane, F: Fn(u32) -> u64>(first: u32, results: &mut [L; RUN], result: F) -> Run {
    for (j, slot) in results.iter_mut().enumerate() {
        *slot = L::truncate(result(first | j as u32));
    }
    Run::Filled
}

/// For a function that the processor's own arithmetic gives.
fn floats<L: Lane>(first: u32, results: &mut [L; RUN], function: impl Fn(f32) -> f32) -> Run {
    each(first, results, |bits| match function(f32::from_bits(bits)) {
        result if result.is_nan() => FloatFormat::F32.quiet_nan(),
        result => result.to_bits().into(),
    })
}

/// For a function of two halves. An `f64` has so many more bits that rounding twice does no harm.
fn halves<L: Lane>(first: u32, results: &mut [L; RUN], function: impl Fn(f64, f64) -> f64) -> Run {
    const HALF: FloatFormat = FloatFormat::F16;
    let y = HALF.decode((first >> 16).into());
    // A run of the first argument is one binade, so it is evenly spaced. After infinity, the step is NaN.
    let start = HALF.decode((first & 0xffff).into());
    let step = HALF.decode((first & 0xffff | 1).into()) - start;
    each(0, results, |j| match function(if j == 0 { start } else { start + f64::from(j as i32) * step }, y) {
        result if result.is_nan() => HALF.quiet_nan(),
        result => HALF.encode(result),
    })
}

/// For a function that is monotonic within a run: between two equal results, all are equal.
fn steps<L: Lane>(reference: &Reference, first: u32, results: &mut [L; RUN]) -> Run {
    let at = |index: usize| reference.expected([u64::from(first) + index as u64, 0, 0]).map(L::truncate);
    // Zero and infinity start runs, and do not follow the rule of their neighbours.
    match (at(0), at(1), at(RUN - 1)) {
        (Some(first), Some(second), Some(last)) => {
            results[..2].copy_from_slice(&[first, second]);
            results[RUN - 1] = last;
            if bisect(&at, 1, RUN - 1, results).is_some() { Run::Filled } else { Run::Mixed }
        }
        (None, None, None) => Run::Unspecified,
        _ => Run::Mixed,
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

#[inline(always)]
fn fract(x: f32) -> f32 {
    if x == 0.0 || x.is_infinite() { 0_f32.copysign(x) } else { (x - x.floor()).clamp(0.0, 1_f32.next_down()) }
}

#[inline(always)]
fn frexp(x: f32) -> f32 {
    // As an `f64`, a denormal has its leading one in place.
    let fraction = f64::from_bits(f64::from(x).to_bits() & !(0x7ff << 52) | 1022 << 52) as f32;
    if x == 0.0 || !x.is_finite() { x } else { fraction }
}

#[inline(always)]
fn modf(x: f32) -> f32 {
    if x.is_infinite() { 0.0 } else { x - x.trunc() }.copysign(x)
}

#[inline(always)]
fn widen(bits: u32) -> u64 {
    let x = f64::from(f32::from_bits(bits));
    if x.is_nan() { FloatFormat::F64.quiet_nan() } else { x.to_bits() }
}

fn from_integers<L: Lane>(reference: &Reference, first: u32, results: &mut [L; RUN]) -> Run {
    let Subject::Conversion(conversion) = reference.subject else { return Run::Mixed };
    let signed = conversion.from.is_signed();
    let mode = conversion.mode();
    each(first, results, move |bits| from_integer(bits, signed, mode).to_bits().into())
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

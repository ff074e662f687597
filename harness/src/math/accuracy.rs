//! Whether a device's result is close enough to the true one.

use super::{Arguments, Function};
use crate::tensor::{FloatFormat, Rounding};

/// How far a result may lie from the true one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    /// Exact, or correctly rounded to nearest: the bits must match.
    Rounded,
    /// ULPs from the true result, as OpenCL counts.
    Ulp(f64),
    /// ULPs from the correctly rounded result, as CUDA counts.
    UlpFromRounded(f64),
    Absolute(f64),
}

/// How much a specification says of one result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Specified {
    /// The bound, and the results that C prescribes at the edges.
    Everything,
    /// Only the bound. A zero may have either sign.
    Bound,
    Nothing,
}

/// How close to the true result a device must come: a bound, and the exceptions to it.
///
/// Values that a case has stored are compared by `attempt`'s `Tolerance` instead.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Accuracy {
    pub format: FloatFormat,
    pub bound: Bound,
    /// Denormal arguments and results may become zeros of either sign.
    pub flush_denormals: bool,
    /// Infinity counts as the value after the largest, as OpenCL C's "Relative Error as ULPs"
    /// allows. Only a case can ask for this. Without it, infinity and finite values never stand for one another.
    pub overflow_within_bound: bool,
    /// See [`Self::under`].
    pub specified: Specified,
}

/// The outcome for one result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Judgement {
    pub accepted: bool,
    /// In the bound's unit, ULPs for [`Bound::Rounded`]. Infinite where no bound could help, and
    /// zero for a result that was properly flushed.
    pub error: f64,
}

impl Judgement {
    fn all_or_nothing(accepted: bool) -> Self {
        Self { accepted, error: if accepted { 0.0 } else { f64::INFINITY } }
    }
}

/// Equal bits, or both NaN.
fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

/// The distance between two finite values, in ULPs of `exact`.
pub fn ulp_error(exact: f64, actual: f64, format: FloatFormat) -> f64 {
    // At a power of two the ULP is the gap below. An f64 reference may have been rounded down to
    // that power, though, so there it is the gap above.
    let within = if format == FloatFormat::F64 { exact } else { exact.abs().next_down() };
    (actual - exact).abs() / format.spacing(within)
}

/// `arguments` as they are, and then with each choice of them flushed to zero. `zeros` is given an argument's
/// index, and gives the two zeros that it may become, if it may be flushed.
pub fn flushings<T: Copy>(arguments: &[T], zeros: impl Fn(usize) -> Option<[T; 2]>) -> Vec<Vec<T>> {
    let mut choices = vec![arguments.to_vec()];
    for (index, zeros) in (0..arguments.len()).filter_map(|index| Some((index, zeros(index)?))) {
        let with = |choice: &Vec<T>, zero| [&choice[..index], &[zero], &choice[index + 1..]].concat();
        choices.extend(choices.clone().iter().flat_map(|choice| zeros.map(|zero| with(choice, zero))));
    }
    choices
}

impl Accuracy {
    /// A bound with no exceptions.
    pub fn new(format: FloatFormat, bound: Bound) -> Self {
        Self { format, bound, flush_denormals: false, overflow_within_bound: false, specified: Specified::Everything }
    }

    /// `None` if there is nothing to judge.
    pub fn under(self, specified: Specified) -> Option<Self> {
        (specified != Specified::Nothing).then_some(Self { specified, ..self })
    }

    /// Judges `actual` as the result of `function`: its prescribed results, the bound, and where
    /// allowed the four outcomes of "Edge Case Behavior in Flush to Zero Mode".
    pub fn judge(&self, function: &Function, arguments: Arguments, actual: f64) -> Judgement {
        let plain = self.judge_unflushed(function, arguments, actual);
        if plain.accepted || !self.flush_denormals {
            return plain;
        }
        let zeros =
            |index| (index < function.arity && self.format.is_denormal(arguments[index])).then_some([0.0, -0.0]);
        let flushed = flushings(&arguments, zeros).into_iter().skip(1);
        let mut judgements =
            flushed.map(|choice| self.judge_unflushed(function, [choice[0], choice[1], choice[2]], actual));
        judgements.find(|judgement| judgement.accepted).unwrap_or(plain)
    }

    /// Like [`Self::judge`], with the arguments taken as they are.
    fn judge_unflushed(&self, function: &Function, arguments: Arguments, actual: f64) -> Judgement {
        let (exact, accuracy) = self.result(function, arguments);
        let plain = accuracy.compare(exact, actual);
        let is_excused = || self.alternatives(function, arguments, exact).into_iter().any(|other| same(other, actual));
        if !plain.accepted && is_excused() { Judgement::all_or_nothing(true) } else { plain }
    }

    /// The true result, and the accuracy asked of it: no error at all where it is prescribed.
    pub fn result(&self, function: &Function, arguments: Arguments) -> (f64, Self) {
        let is_prescribed = self.specified == Specified::Everything && function.is_prescribed(arguments);
        let bound = if is_prescribed { Bound::Rounded } else { self.bound };
        (function.exact(arguments, self.format), Self { bound, ..*self })
    }

    /// The values that the specification allows besides those near `exact`.
    pub fn alternatives(&self, function: &Function, arguments: Arguments, exact: f64) -> Vec<f64> {
        let flushes = self.flush_denormals;
        let x = arguments[0];
        // A result too small even for an f64 is a denormal before rounding, like any other.
        let underflowed = || matches!(function.name, "ldexp" | "multiply") && x != 0.0 && arguments[1] != 0.0;
        let has_any_sign = || self.specified == Specified::Bound || function.may_pick_either_zero(arguments);
        if exact == 0.0 && (has_any_sign() || (flushes && underflowed())) {
            return vec![0.0, -0.0];
        }
        // Without denormals, the value after zero is the smallest normal one.
        if flushes && function.name == "nextafter" && x == 0.0 && self.format.is_denormal(exact) {
            return vec![self.format.smallest_normal().copysign(exact)];
        }
        Vec::new()
    }

    /// Judges `actual` against a true result that the caller worked out.
    pub fn compare(&self, exact: f64, actual: f64) -> Judgement {
        let format = self.format;
        let rounded = format.nearest(exact);
        let judgement = if rounded.is_finite() && actual.is_finite() {
            self.measure(exact, rounded, actual)
        } else if same(rounded, actual) {
            Judgement::all_or_nothing(true)
        } else {
            self.measure_overflow(exact, actual)
        };
        if !judgement.accepted && self.flush_denormals && actual == 0.0 && self.may_be_denormal(exact) {
            return Judgement::all_or_nothing(true);
        }
        judgement
    }

    fn measure(&self, exact: f64, rounded: f64, actual: f64) -> Judgement {
        let format = self.format;
        let (error, limit) = match self.bound {
            Bound::Rounded => {
                let error = ulp_error(exact, actual, format);
                return Judgement { accepted: same(rounded, actual), error };
            }
            Bound::Ulp(limit) => (ulp_error(exact, actual, format), limit),
            Bound::Absolute(limit) => ((actual - exact).abs(), limit),
            Bound::UlpFromRounded(limit) => {
                // A reference that was itself rounded to a tie does not tell which way to go.
                let down = format.round(exact, Rounding::Down);
                let up = format.round(exact, Rounding::Up);
                let tie = exact - down == up - exact;
                let from = |value: f64| (actual - value).abs() / format.spacing(value);
                (if tie { from(down).min(from(up)) } else { from(rounded) }, limit)
            }
        };
        Judgement { accepted: error <= limit, error }
    }

    /// One of the two is NaN or overflows, and the other does not.
    fn measure_overflow(&self, exact: f64, actual: f64) -> Judgement {
        let (Bound::Ulp(limit) | Bound::UlpFromRounded(limit), true) = (self.bound, self.overflow_within_bound) else {
            return Judgement::all_or_nothing(false);
        };
        if !exact.is_finite() || actual.is_nan() {
            return Judgement::all_or_nothing(false);
        }
        let largest = self.format.largest();
        let beyond = if actual.is_infinite() { 1.0 } else { 0.0 };
        let error = ulp_error(exact, actual.clamp(-largest, largest), self.format) + beyond;
        Judgement { accepted: error <= limit, error }
    }

    /// Whether some result within the bound is a denormal before rounding.
    fn may_be_denormal(&self, exact: f64) -> bool {
        let slack = match self.bound {
            Bound::Ulp(limit) | Bound::UlpFromRounded(limit) => limit * self.format.spacing(0.0),
            Bound::Rounded | Bound::Absolute(_) => 0.0,
        };
        exact != 0.0 && exact.abs() < self.format.smallest_normal() + slack
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FOUR: Accuracy = Accuracy {
        format: FloatFormat::F32,
        bound: Bound::Ulp(4.0),
        flush_denormals: false,
        overflow_within_bound: false,
        specified: Specified::Everything,
    };

    fn accepts(accuracy: Accuracy, name: &str, x: f32, actual: f32) -> bool {
        let function = Function::named(name).unwrap();
        accuracy.judge(function, [x.into(), 0.0, 0.0], actual.into()).accepted
    }

    #[test]
    fn opencl_counts_from_the_true_result_and_cuda_from_the_rounded_one() {
        // The square root of 2 lies 0.2 ULP above its nearest f32.
        let off = |ulps| f32::from_bits(2_f32.sqrt().to_bits().wrapping_add_signed(ulps));
        let cuda = Accuracy::new(FloatFormat::F32, Bound::UlpFromRounded(4.0));
        let verdicts = |t| [-5, -4, -3, 4, 5].map(|ulps| accepts(t, "sqrt", 2.0, off(ulps)));
        assert_eq!(verdicts(FOUR), [false, false, true, true, false]);
        assert_eq!(verdicts(cuda), [false, true, true, true, false]);
    }

    #[test]
    fn prescribed_results_allow_no_error() {
        assert!(accepts(FOUR, "sin", -0.0, -0.0));
        assert!(!accepts(FOUR, "sin", -0.0, 0.0));
        assert!(!accepts(FOUR, "exp", 0.0, 1_f32.next_up()));
    }

    #[test]
    fn no_bound_covers_nan_or_infinity() {
        let any = Accuracy::new(FloatFormat::F32, Bound::Ulp(f64::INFINITY));
        assert!(!accepts(any, "sin", 1.0, f32::NAN));
        assert!(!accepts(any, "log", -1.0, 0.0));
        assert!(!accepts(any, "exp", 1.0, f32::INFINITY));
        assert!(!accepts(any, "exp", 100.0, f32::MAX));
    }

    #[test]
    fn overflow_within_the_bound_must_be_asked_for() {
        let lenient = Accuracy { overflow_within_bound: true, ..FOUR };
        let largest = f64::from(f32::MAX);
        let infinity = f64::INFINITY;
        assert!(!FOUR.compare(largest, infinity).accepted);
        assert!(lenient.compare(largest, infinity).accepted);
        assert!(!lenient.compare(largest, -infinity).accepted);
        assert!(!lenient.compare(largest * 0.999, infinity).accepted);
    }

    #[test]
    fn denormals_are_flushed_only_where_allowed() {
        let flushing = Accuracy { flush_denormals: true, ..FOUR };
        for (name, x, flushed) in [("log", 1e-40, f32::NEG_INFINITY), ("exp", -90.0, -0.0)] {
            assert!(!accepts(FOUR, name, x, flushed));
            assert!(accepts(flushing, name, x, flushed));
        }
        assert!(!accepts(flushing, "exp", -87.0, 0.0));
        assert!(!accepts(flushing, "sin", -0.0, 0.0));
    }
}

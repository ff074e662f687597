//! What a sweep's results should be: the correctly rounded reference, one element at a time.

use super::lanes::Layout;
use crate::math;
use crate::math::{Bound, Conversion, Format, Function, Scalar, Tolerance};

/// The bits of each argument; those that a function does not take are zero.
pub type Arguments = [u64; 3];

const INT: Scalar = Scalar::Signed(32);

/// An absolute error is counted in this many parts of its bound, which fills the histogram's bins.
pub const PARTS_OF_ABSOLUTE: f64 = 16.0;

/// Something that can be swept.
#[derive(Clone, Copy, Debug)]
pub enum Subject {
    Function(&'static Function, Format),
    Integer(&'static IntegerFunction, Format),
    Conversion(Conversion),
}

/// A function of one floating-point argument with an `int` result.
#[derive(Debug)]
pub struct IntegerFunction {
    pub name: &'static str,
    pub monotonic: bool,
    /// `None` where the specification leaves the result open.
    exact: fn(f64) -> Option<i32>,
}

pub const INTEGER_FUNCTIONS: &[IntegerFunction] = &[
    IntegerFunction {
        name: "ilogb",
        monotonic: true,
        exact: |x| (x != 0.0 && !x.is_nan()).then(|| math::reference::logb(x) as i32),
    },
    IntegerFunction {
        name: "frexp_exponent",
        monotonic: true,
        exact: |x| x.is_finite().then(|| math::reference::frexp(x).1),
    },
    IntegerFunction {
        name: "lgamma_sign",
        monotonic: false,
        exact: |x| match x {
            _ if x > 0.0 => Some(1),
            _ if !x.is_finite() || x.floor() == x => None,
            _ => Some(if x.floor() as i64 % 2 == 0 { 1 } else { -1 }),
        },
    },
];

impl Subject {
    pub fn named(name: &str, argument: Scalar) -> Option<Self> {
        let conversion = match (name.strip_prefix("vstore_half"), argument.format()) {
            (Some(mode), Some(Format::F32 | Format::F64)) => {
                Conversion::named(&format!("convert_half{mode}"), argument)
            }
            (_, Some(Format::F16)) if name == "vload_half" => Conversion::named("convert_float", argument),
            _ => Conversion::named(name, argument),
        };
        conversion.map(Self::Conversion).or_else(|| {
            let format = argument.format()?;
            let integer = INTEGER_FUNCTIONS.iter().find(|function| function.name == name);
            let integer = integer.map(|function| Self::Integer(function, format));
            integer.or_else(|| Some(Self::Function(Function::named(name)?, format)))
        })
    }

    pub fn arguments(self) -> Vec<Scalar> {
        match self {
            Self::Function(function, format) if function.takes_int() => vec![Scalar::Float(format), INT],
            Self::Function(function, format) => vec![Scalar::Float(format); function.arity],
            Self::Integer(_, format) => vec![Scalar::Float(format)],
            Self::Conversion(conversion) => vec![conversion.from],
        }
    }

    pub fn result(self) -> Scalar {
        match self {
            Self::Function(_, format) => Scalar::Float(format),
            Self::Integer(..) => INT,
            Self::Conversion(conversion) => conversion.to,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// With its error: none where the bits must match, otherwise in the bound's unit.
    Right(f64),
    Wrong,
    Unspecified,
}

/// A subject, with all that decides whether a result is right on one device.
#[derive(Clone, Debug)]
pub struct Reference {
    pub subject: Subject,
    pub arguments: Vec<Scalar>,
    pub bound: Bound,
    pub flush_denormals: bool,
    /// Selects CUDA's rule for overflow and for converting NaN, over OpenCL's.
    pub cuda: bool,
    /// Where the first argument lies in this range, no bound holds.
    pub unbounded: Option<[f64; 2]>,
}

impl Reference {
    pub fn new(subject: Subject, bound: Bound) -> Self {
        Self { subject, arguments: subject.arguments(), bound, flush_denormals: false, cuda: false, unbounded: None }
    }

    /// All but the subject.
    pub fn rules(&self) -> impl std::fmt::Debug {
        let Self { subject: _, arguments, bound, flush_denormals, cuda, unbounded } = self;
        (arguments, bound, flush_denormals, cuda, unbounded)
    }

    /// Goldens hold the correctly rounded results by OpenCL's rules.
    pub fn allows_only_the_golden(&self) -> bool {
        let nan = [Layout::of(self.arguments[0]).nan(); 3];
        let same_rules = self.expected(nan) == Self::new(self.subject, self.bound).expected(nan);
        self.bound == Bound::Rounded && !self.flush_denormals && same_rules
    }

    /// The bits of the correctly rounded result, with every NaN the same.
    pub fn expected(&self, arguments: Arguments) -> Option<u64> {
        let bits = match self.subject {
            Subject::Function(function, format) => format.encode(function.exact(self.values(arguments), format)),
            Subject::Integer(function, format) => INT.wrap((function.exact)(format.decode(arguments[0]))?.into()),
            Subject::Conversion(conversion) if self.cuda => conversion.apply_cuda(arguments[0])?,
            Subject::Conversion(conversion) => conversion.apply(arguments[0])?,
        };
        Some(Layout::of(self.subject.result()).canonical(bits))
    }

    /// `result` must have had its NaN made canonical.
    pub fn judge(&self, arguments: Arguments, result: u64) -> Verdict {
        let Subject::Function(function, format) = self.subject else {
            return self.judge_exactly(arguments[0], result);
        };
        let values = self.values(arguments);
        let unbounded = self.unbounded.is_some_and(|[least, greatest]| (least..=greatest).contains(&values[0]));
        let tolerance = Tolerance {
            flush_denormals: self.flush_denormals,
            overflow_within_bound: !self.cuda,
            ..Tolerance::new(format, if unbounded { Bound::Ulp(f64::INFINITY) } else { self.bound })
        };
        let judgement = tolerance.judge(function, values, format.decode(result));
        match self.bound {
            // C leaves it open whether a signalling NaN is ignored where a quiet one is, as in `fmax`.
            _ if !judgement.accepted && format.decode(result).is_nan() && self.signals(arguments) => {
                Verdict::Unspecified
            }
            _ if !judgement.accepted => Verdict::Wrong,
            _ if unbounded => Verdict::Unspecified,
            Bound::Rounded => Verdict::Right(0.0),
            Bound::Absolute(_) if function.is_prescribed(values) => Verdict::Right(0.0),
            Bound::Absolute(limit) => Verdict::Right(judgement.error * PARTS_OF_ABSOLUTE / limit),
            Bound::Ulp(_) | Bound::UlpFromRounded(_) => Verdict::Right(judgement.error),
        }
    }

    fn signals(&self, arguments: Arguments) -> bool {
        let signalling =
            |layout: Layout, bits| (layout.infinity() + 1..layout.nan()).contains(&(bits & layout.magnitude()));
        self.arguments.iter().zip(arguments).any(|(&scalar, bits)| signalling(Layout::of(scalar), bits))
    }

    fn judge_exactly(&self, argument: u64, result: u64) -> Verdict {
        let Some(expected) = self.expected([argument, 0, 0]) else { return Verdict::Unspecified };
        let from = self.arguments[0];
        let to = self.subject.result();
        let is_flushed = |scalar: Scalar, bits| {
            self.flush_denormals && scalar == Scalar::Float(Format::F32) && Format::F32.is_denormal(scalar.value(bits))
        };
        let from_zero = |zero| self.expected([zero, 0, 0]).is_none_or(|expected| expected == result);
        let right = result == expected
            || is_flushed(from, argument) && (from_zero(0) || from_zero(1 << 31))
            || is_flushed(to, expected) && to.value(result) == 0.0;
        if right { Verdict::Right(0.0) } else { Verdict::Wrong }
    }

    pub fn values(&self, arguments: Arguments) -> math::Arguments {
        let mut values = [0.0; 3];
        for ((value, scalar), bits) in values.iter_mut().zip(&self.arguments).zip(arguments) {
            // The references answer a signalling NaN with NaN, even where a result is prescribed.
            let exact = scalar.value(bits);
            *value = if exact.is_nan() { f64::NAN.copysign(exact) } else { exact };
        }
        values
    }
}

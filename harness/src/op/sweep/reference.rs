//! What a sweep's results should be: the correctly rounded reference, one element at a time.

use crate::language::opencl::{conversion_named, half_storage_named};
use crate::language::{Dialect, OPENCL};
use crate::math;
use crate::math::{Accuracy, Bound, Conversion, Function, Specified};
use crate::tensor::{ElementType, FloatFormat};

/// The bits of each argument; those that a function does not take are zero.
pub type Arguments = [u64; 3];

const INT: ElementType = ElementType::I32;

/// An absolute error is counted in this many parts of its bound, which fills the histogram's bins.
pub const PARTS_OF_ABSOLUTE: f64 = 16.0;

/// Something that can be swept.
#[derive(Clone, Copy, Debug)]
pub enum Subject {
    Function(&'static Function, FloatFormat),
    Integer(&'static IntegerFunction, FloatFormat),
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
    IntegerFunction { name: "lgamma_sign", monotonic: false, exact: math::reference::gamma_sign },
];

impl Subject {
    pub fn named(name: &str, argument: ElementType) -> Option<Self> {
        let conversion = match name {
            "vload_half" => half_storage_named(name, ElementType::F32).filter(|load| load.from == argument),
            _ if name.starts_with("vstore_half") => half_storage_named(name, argument),
            _ => conversion_named(name, argument),
        };
        conversion.map(Self::Conversion).or_else(|| {
            let format = argument.format()?;
            let integer = INTEGER_FUNCTIONS.iter().find(|function| function.name == name);
            let integer = integer.map(|function| Self::Integer(function, format));
            integer.or_else(|| Some(Self::Function(Function::named(name)?, format)))
        })
    }

    pub fn arguments(self) -> Vec<ElementType> {
        match self {
            Self::Function(function, format) if function.takes_int() => vec![format.into(), INT],
            Self::Function(function, format) => vec![format.into(); function.arity],
            Self::Integer(_, format) => vec![format.into()],
            Self::Conversion(conversion) => vec![conversion.from],
        }
    }

    pub fn result(self) -> ElementType {
        match self {
            Self::Function(_, format) => format.into(),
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
#[derive(Clone)]
pub struct Reference {
    pub subject: Subject,
    pub arguments: Vec<ElementType>,
    pub result: ElementType,
    pub bound: Bound,
    /// The language whose rules hold.
    pub dialect: &'static Dialect,
    /// Denormal arguments may count as zeros.
    pub flush_arguments: bool,
    /// A denormal result may become zero.
    pub flush_result: bool,
    /// Where the first argument lies in this range, no bound holds.
    pub unbounded: Option<[f64; 2]>,
    /// See [`Accuracy::overflow_within_bound`].
    pub may_overflow: bool,
    /// The subject saturates, and what it gives for NaN is only recommended to this device. A result that departs
    /// from that is [`Verdict::Unspecified`], which no other result of such a subject is.
    pub nan_is_recommended: bool,
}

impl Reference {
    /// With the rules by which goldens are made: OpenCL C's, and no flushing.
    pub fn new(subject: Subject, bound: Bound) -> Self {
        let arguments = subject.arguments();
        let result = subject.result();
        let dialect = &OPENCL;
        Self {
            subject,
            arguments,
            result,
            bound,
            dialect,
            flush_arguments: false,
            flush_result: false,
            unbounded: None,
            may_overflow: false,
            nan_is_recommended: false,
        }
    }

    /// Everything but the subject, for the store's key.
    pub fn rules(&self) -> impl std::fmt::Debug {
        let Self {
            subject: _,
            arguments,
            result,
            bound,
            dialect,
            flush_arguments,
            flush_result,
            unbounded,
            may_overflow,
            nan_is_recommended,
        } = self;
        (
            arguments,
            result,
            bound,
            dialect.language,
            flush_arguments,
            flush_result,
            unbounded,
            may_overflow,
            nan_is_recommended,
        )
    }

    pub fn may_flush(&self) -> bool {
        self.flush_arguments || self.flush_result
    }

    /// Whether a golden's results are the only ones that are both right and recommended. Languages differ in how they convert NaN.
    pub fn allows_only_the_golden(&self) -> bool {
        let nan = [self.arguments[0].quiet_nan(); 3];
        let same_rules = self.expected(nan) == Self::new(self.subject, self.bound).expected(nan);
        self.bound == Bound::Rounded && !self.may_flush() && same_rules && self.specified(nan) == Specified::Everything
    }

    fn specified(&self, arguments: Arguments) -> Specified {
        let Subject::Function(function, format) = self.subject else { return Specified::Everything };
        (self.dialect.rules.specified)(function, self.values(arguments), format)
    }

    /// The bits of the correctly rounded result, with every NaN the same.
    pub fn expected(&self, arguments: Arguments) -> Option<u64> {
        let bits = match self.subject {
            Subject::Function(function, format) => format.encode(function.exact(self.values(arguments), format)),
            Subject::Integer(function, format) => INT.wrap((function.exact)(format.decode(arguments[0]))?.into()),
            Subject::Conversion(conversion) => (self.dialect.rules.converted)(conversion, arguments[0])?,
        };
        Some(self.result.canonical(bits))
    }

    /// `result` must have had its NaN made canonical.
    pub fn judge(&self, arguments: Arguments, result: u64) -> Verdict {
        let Subject::Function(function, format) = self.subject else {
            return self.judge_exactly(arguments[0], result);
        };
        let values = self.values(arguments);
        let unbounded = self.unbounded.is_some_and(|[least, greatest]| (least..=greatest).contains(&values[0]));
        let accuracy = Accuracy {
            flush_denormals: self.flush_result,
            overflow_within_bound: self.may_overflow,
            ..Accuracy::new(format, if unbounded { Bound::Ulp(f64::INFINITY) } else { self.bound })
        };
        let Some(accuracy) = accuracy.under((self.dialect.rules.specified)(function, values, format)) else {
            return Verdict::Unspecified;
        };
        let judgement = accuracy.judge(function, values, format.decode(result));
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
        let is_signalling =
            |element: &ElementType, bits| element.format().is_some_and(|format| format.is_signalling_nan(bits));
        self.arguments.iter().zip(arguments).any(|(element, bits)| is_signalling(element, bits))
    }

    fn judge_exactly(&self, argument: u64, result: u64) -> Verdict {
        let Some(expected) = self.expected([argument, 0, 0]) else { return Verdict::Unspecified };
        let from = self.arguments[0];
        let from_zero = |zero| self.expected([zero, 0, 0]).is_none_or(|expected| expected == result);
        let underflows = || matches!(self.subject, Subject::Conversion(conversion) if conversion.underflows(argument));
        let right = result == expected
            || self.flush_arguments && from.is_denormal(argument) && (from_zero(0) || from_zero(from.sign_bit()))
            || self.flush_result && underflows() && self.result.to_f64(result) == 0.0;
        match right {
            true => Verdict::Right(0.0),
            false if self.nan_is_recommended && from.is_nan(argument) => Verdict::Unspecified,
            false => Verdict::Wrong,
        }
    }

    pub fn values(&self, arguments: Arguments) -> math::Arguments {
        let mut values = [0.0; 3];
        for ((value, element), bits) in values.iter_mut().zip(&self.arguments).zip(arguments) {
            // The references answer a signalling NaN with NaN, even where a result is prescribed.
            let exact = element.to_f64(bits);
            *value = if exact.is_nan() { f64::NAN.copysign(exact) } else { exact };
        }
        values
    }
}

//! The floating-point functions, by the names that cases use, which are those of OpenCL C.

use super::reference;
use crate::tensor::FloatFormat;

/// A function's arguments; those it does not take are ignored.
pub type Arguments = [f64; 3];

/// A function with one floating-point result.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    pub name: &'static str,
    pub arity: usize,
    exact: fn(Arguments, FloatFormat) -> f64,
    prescribed: fn(Arguments) -> bool,
}

/// One row a function: `name(arguments) = reference, where its result is prescribed;`.
macro_rules! functions {
    ($format:ident; $($name:ident($($argument:ident),+) = $exact:expr, $prescribed:expr;)+) => {
        &[$(Function {
            name: stringify!($name),
            arity: [$(stringify!($argument)),+].len(),
            exact: |[$($argument),+, ..], $format| {
                let _ = $format;
                $exact
            },
            prescribed: |[$($argument),+, ..]| {
                let _ = [$($argument),+];
                $prescribed
            },
        }),+]
    };
}

fn edge(x: f64) -> bool {
    x == 0.0 || x.is_infinite()
}

// C99's annex F.9 and OpenCL C's "Edge Case Behavior" prescribe some results: there no error is allowed, and the
// sign of a zero counts. The last column says where. It leaves out NaN, since no bound lets a number stand for
// one; the functions that are exact or correctly rounded everywhere; and `atan2`'s multiples of pi, which must be
// rounded.
const FUNCTIONS: &[Function] = functions! { format;
    add(x, y) = x + y, false;
    subtract(x, y) = x - y, false;
    multiply(x, y) = x * y, false;
    divide(x, y) = x / y, edge(x) || edge(y);
    recip(x) = 1.0 / x, edge(x);
    acos(x) = pxfm::f_acos(x), x == 1.0;
    acosh(x) = pxfm::f_acosh(x), edge(x) || x == 1.0;
    acospi(x) = pxfm::f_acospi(x), x == 1.0;
    asin(x) = pxfm::f_asin(x), x == 0.0;
    asinh(x) = pxfm::f_asinh(x), edge(x);
    asinpi(x) = pxfm::f_asinpi(x), x == 0.0;
    atan(x) = pxfm::f_atan(x), x == 0.0;
    atan2(y, x) = pxfm::f_atan2(y, x), x.is_sign_positive() && (y == 0.0 || (x.is_infinite() && y.is_finite()));
    atan2pi(y, x) = pxfm::f_atan2pi(y, x), edge(x) || edge(y);
    atanh(x) = pxfm::f_atanh(x), x == 0.0 || x.abs() == 1.0;
    atanpi(x) = pxfm::f_atanpi(x), edge(x);
    cbrt(x) = pxfm::f_cbrt(x), edge(x);
    ceil(x) = x.ceil(), false;
    clamp(x, low, high) = x.max(low).min(high), false;
    copysign(x, y) = x.copysign(y), false;
    cos(x) = pxfm::f_cos(x), x == 0.0;
    cosh(x) = pxfm::f_cosh(x), edge(x);
    cospi(x) = pxfm::f_cospi(x), x == 0.0 || x.fract().abs() == 0.5;
    degrees(x) = reference::degrees(x), false;
    erf(x) = pxfm::f_erf(x), edge(x);
    erfc(x) = pxfm::f_erfc(x), x.is_infinite();
    exp(x) = pxfm::f_exp(x), edge(x);
    exp10(x) = pxfm::f_exp10(x), x.is_infinite();
    exp2(x) = pxfm::f_exp2(x), edge(x);
    expm1(x) = pxfm::f_expm1(x), edge(x);
    fabs(x) = x.abs(), false;
    fdim(x, y) = reference::fdim(x, y), false;
    floor(x) = x.floor(), false;
    fma(a, b, c) = reference::fma(a, b, c, format), false;
    fmax(x, y) = x.max(y), false;
    fmin(x, y) = x.min(y), false;
    fmod(x, y) = x % y, false;
    fract(x) = reference::fract(x, format), false;
    frexp(x) = reference::frexp(x).0, false;
    hypot(x, y) = pxfm::f_hypot(x, y), edge(x) || edge(y);
    ldexp(x, n) = reference::ldexp(x, n as i32), false;
    lgamma(x) = reference::lgamma(x), x.is_infinite() || (x <= 2.0 && x.fract() == 0.0);
    log(x) = pxfm::f_log(x), edge(x) || x == 1.0;
    log10(x) = pxfm::f_log10(x), edge(x) || x == 1.0;
    log1p(x) = pxfm::f_log1p(x), edge(x) || x == -1.0;
    log2(x) = pxfm::f_log2(x), edge(x) || x == 1.0;
    logb(x) = reference::logb(x), false;
    max(x, y) = x.max(y), false;
    maxmag(x, y) = reference::maxmag(x, y), false;
    min(x, y) = x.min(y), false;
    minmag(x, y) = reference::minmag(x, y), false;
    mix(x, y, a) = (y - x).mul_add(a, x), false;
    modf(x) = reference::modf(x), false;
    nextafter(x, y) = reference::nextafter(x, y, format), false;
    pow(x, y) = pxfm::f_pow(x, y), edge(x) || edge(y) || x == 1.0;
    pown(x, n) = pxfm::f_pow(x, n), x == 0.0 || n == 0.0;
    powr(x, y) = reference::powr(x, y), edge(x) || edge(y) || x == 1.0;
    radians(x) = reference::radians(x), false;
    remainder(x, y) = reference::remquo(x, y).0, false;
    rint(x) = x.round_ties_even(), false;
    rootn(x, n) = reference::rootn(x, n), x == 0.0;
    round(x) = x.round(), false;
    rsqrt(x) = pxfm::f_rsqrt(x), false;
    sign(x) = reference::sign(x), false;
    sin(x) = pxfm::f_sin(x), x == 0.0;
    sinh(x) = pxfm::f_sinh(x), edge(x);
    sinpi(x) = pxfm::f_sinpi(x), x.fract() == 0.0;
    smoothstep(edge0, edge1, x) = reference::smoothstep(edge0, edge1, x), false;
    sqrt(x) = x.sqrt(), edge(x);
    step(edge, x) = if x < edge { 0.0 } else { 1.0 }, false;
    tan(x) = pxfm::f_tan(x), x == 0.0;
    tanh(x) = pxfm::f_tanh(x), edge(x);
    tanpi(x) = pxfm::f_tanpi(x), x.fract() == 0.0 || x.fract().abs() == 0.5;
    tgamma(x) = pxfm::f_tgamma(x), edge(x);
    trunc(x) = x.trunc(), false;
};

impl Function {
    pub fn all() -> &'static [Self] {
        FUNCTIONS
    }

    /// The operators go by `add`, `subtract`, `multiply`, `divide` and `recip`.
    pub fn named(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| function.name == name)
    }

    /// The true result rounded to an f64, for arguments of `format`. That is 29 bits more than an
    /// f32 has; for an f64 it is half an ULP from the truth at most (`rootn`: one).
    pub fn exact(&self, arguments: Arguments, format: FloatFormat) -> f64 {
        (self.exact)(arguments, format)
    }

    /// Whether the specification prescribes the result, so that no error is allowed.
    pub fn is_prescribed(&self, arguments: Arguments) -> bool {
        (self.prescribed)(arguments)
    }

    /// Whether the second argument is an `int`.
    pub fn takes_int(&self) -> bool {
        matches!(self.name, "ldexp" | "pown" | "rootn")
    }

    /// Whether the function picks one of its arguments, and they include zeros of both signs,
    /// which compare equal: C99 lets it pick either.
    pub fn may_pick_either_zero(&self, arguments: Arguments) -> bool {
        let has = |zero: f64| arguments[..self.arity].iter().any(|x| x.to_bits() == zero.to_bits());
        has(0.0) && has(-0.0) && matches!(self.name, "fmax" | "fmin" | "maxmag" | "minmag" | "max" | "min" | "clamp")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INF: f64 = f64::INFINITY;

    #[test]
    fn prescribed_results_are_those_of_the_specification() {
        #[rustfmt::skip]
        let rows = [
            ("acospi", 1.0, 0.0, 0.0), ("asinpi", -0.0, 0.0, -0.0), ("atanpi", -INF, 0.0, -0.5),
            ("atan2pi", -0.0, -0.0, -1.0), ("atan2pi", INF, -INF, 0.75), ("atan2", -1.0, INF, -0.0),
            ("cospi", 1.5, 0.0, 0.0), ("cospi", -0.5, 0.0, 0.0), ("cospi", 2.5, 0.0, 0.0),
            ("sinpi", 3.0, 0.0, 0.0), ("sinpi", -3.0, 0.0, -0.0), ("sinpi", -1e300, 0.0, -0.0),
            ("tanpi", 1.0, 0.0, -0.0), ("tanpi", -1.0, 0.0, 0.0), ("tanpi", -2.0, 0.0, -0.0),
            ("tanpi", 0.5, 0.0, INF), ("tanpi", 1.5, 0.0, -INF), ("tanpi", -0.5, 0.0, -INF),
            ("pow", -0.0, -INF, INF), ("pow", -1.0, INF, 1.0), ("pow", 1.0, f64::NAN, 1.0),
            ("pown", -0.0, -3.0, -INF), ("pown", f64::NAN, 0.0, 1.0), ("powr", -0.0, -3.0, INF),
            ("rootn", -0.0, 3.0, -0.0), ("rootn", -0.0, -2.0, INF), ("hypot", f64::NAN, -INF, INF),
            ("lgamma", 1.0, 0.0, 0.0), ("lgamma", -2.0, 0.0, INF), ("lgamma", -INF, 0.0, INF),
            ("tgamma", -0.0, 0.0, -INF), ("erfc", -INF, 0.0, 2.0), ("expm1", -INF, 0.0, -1.0),
            ("log1p", -0.0, 0.0, -0.0), ("sqrt", -0.0, 0.0, -0.0), ("acosh", 1.0, 0.0, 0.0),
        ];
        for (name, x, y, result) in rows {
            let function = Function::named(name).unwrap();
            let exact = function.exact([x, y, 0.0], FloatFormat::F64);
            assert!(function.is_prescribed([x, y, 0.0]), "{name}({x}, {y})");
            assert_eq!(exact.to_bits(), f64::to_bits(result), "{name}({x}, {y}) = {exact}");
        }
    }

    /// The platform's library shares no code with the references.
    #[test]
    fn references_agree_with_the_standard_library() {
        use std::f64::consts::PI;
        type Peer = fn(f64, f64) -> f64;
        #[rustfmt::skip]
        let peers: [(&str, Peer); 30] = [
            ("acos", |x, _| x.acos()), ("asin", |x, _| x.asin()), ("atan", |x, _| x.atan()), ("atan2", f64::atan2),
            ("acospi", |x, _| x.acos() / PI), ("asinpi", |x, _| x.asin() / PI), ("atanpi", |x, _| x.atan() / PI),
            ("atan2pi", |y, x| y.atan2(x) / PI), ("cos", |x, _| x.cos()), ("sin", |x, _| x.sin()),
            ("tan", |x, _| x.tan()), ("cosh", |x, _| x.cosh()), ("sinh", |x, _| x.sinh()), ("tanh", |x, _| x.tanh()),
            ("asinh", |x, _| x.asinh()), ("exp", |x, _| x.exp()), ("exp2", |x, _| x.exp2()),
            ("exp10", |x, _| 10_f64.powf(x)), ("expm1", |x, _| x.exp_m1()), ("log", |x, _| x.ln()),
            ("log2", |x, _| x.log2()), ("log10", |x, _| x.log10()), ("log1p", |x, _| x.ln_1p()),
            ("cbrt", |x, _| x.cbrt()), ("rsqrt", |x, _| 1.0 / x.sqrt()), ("hypot", f64::hypot), ("pow", f64::powf),
            ("degrees", |x, _| x.to_degrees()), ("radians", |x, _| x.to_radians()), ("recip", |x, _| x.recip()),
        ];
        let sizes =
            [0.0, 5e-324, 1e-310, 1e-200, 1e-9, 0.3, 0.5, 1.0, 2.0, 3.0, 77.7, 710.0, 1e22, 1e300, INF, f64::NAN];
        let values = || sizes.into_iter().flat_map(|x| [x, -x]);
        for (name, peer) in peers {
            for (x, y) in values().flat_map(|x| values().map(move |y| (x, y))) {
                let exact = Function::named(name).unwrap().exact([x, y, 0.0], FloatFormat::F64);
                let near = crate::math::Accuracy::new(FloatFormat::F64, crate::math::Bound::Ulp(4.0));
                let alike = exact.is_nan() || exact.is_sign_negative() == peer(x, y).is_sign_negative();
                assert!(alike && near.compare(exact, peer(x, y)).accepted, "{name}({x:e}, {y:e}) = {exact:e}");
            }
        }
    }
}

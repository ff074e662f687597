//! The math functions that also return a value through a pointer, and `ilogb`.

use super::Request;
use crate::math::{Function, reference};
use crate::op::builtin::expected::Expected;
use crate::op::builtin::form::{Form, Slot};
use crate::tensor::ElementType::I32;
use crate::tensor::FloatFormat;

pub const NAMES: &str = "sincos sincospi fract modf frexp remquo lgamma_r ilogb";

/// What is expected through the pointer.
type Second = Box<dyn Fn(f64, f64) -> Expected>;

pub fn forms(request: &Request) -> Option<Vec<Form>> {
    let format = request.element.format()?;
    let slot = request.slot();
    let accuracy = request.accuracy(format);
    let rules = &request.dialect.rules;
    let modulus = rules.quotient_modulus;
    let float = |name| -> Option<(Slot, Second)> {
        let function = Function::named(name)?;
        Some((slot, Box::new(move |x, _| Expected::of(function, [x, 0.0, 0.0], accuracy))))
    };
    let int = |second: Second| (slot.of(I32), second);
    let (first, (second_slot, second)) = match request.like() {
        "sincos" => ("sin", float("cos")?),
        "sincospi" => ("sinpi", float("cospi")?),
        "fract" => ("fract", float("floor")?),
        "modf" => ("modf", float("trunc")?),
        "frexp" => ("frexp", int(Box::new(|x, _| Expected::int(reference::frexp(x).1)))),
        "lgamma_r" => ("lgamma", int(Box::new(|x, _| sign_of_gamma(x)))),
        "remquo" => ("remainder", int(Box::new(move |x, y| Expected::int(reference::remquo(x, y).1 % modulus)))),
        "ilogb" => return Some(vec![ilogb(request, format)]),
        _ => return None,
    };
    let must_be_finite = !rules.second_result_of_non_finite && matches!(request.like(), "frexp" | "remquo");
    let first = Function::named(first)?;
    Some(vec![Form::new(&vec![slot; first.arity], &[slot, second_slot], move |row| {
        let x = format.decode(row[0]);
        let y = format.decode(row[row.len() - 1]);
        let is_specified = !must_be_finite || first.exact([x, y, 0.0], format).is_finite();
        is_specified.then(|| vec![Expected::of(first, [x, y, 0.0], accuracy), second(x, y)])
    })])
}

/// OpenCL C asks for 0 at the poles.
fn sign_of_gamma(x: f64) -> Expected {
    if x.is_finite() { Expected::int(reference::gamma_sign(x).unwrap_or(0)) } else { Expected::Unspecified }
}

/// Where the language has macros for the results at zero and NaN, a second result says which of them the first
/// equals: 1 for zero's, plus 2 for NaN's.
fn ilogb(request: &Request, format: FloatFormat) -> Form {
    let slot = request.slot();
    let results = if request.dialect.rules.has_ilogb_macros && request.keys.call.is_none() { 2 } else { 1 };
    let either = |a, b| Expected::AnyOf(vec![Expected::int(a), Expected::int(b)]);
    Form::new(&[slot], &vec![slot.of(I32); results], move |row| {
        let (exponent, macros) = match format.decode(row[0]) {
            0.0 => (either(i32::MIN, -i32::MAX), either(1, 3)),
            x if x.is_nan() => (either(i32::MAX, i32::MIN), either(2, 3)),
            x if x.is_infinite() => (Expected::int(i32::MAX), either(0, 2)),
            x => (Expected::int(reference::logb(x) as i32), Expected::int(0)),
        };
        Some([exponent, macros][..results].to_vec())
    })
}

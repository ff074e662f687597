//! The math functions that also return a value through a pointer, and `ilogb`.

use super::Request;
use crate::math::{Format, Function, reference};
use crate::op::builtin::expected::{Expected, INT};
use crate::op::builtin::form::{Form, Slot};

pub const NAMES: &str = "sincos sincospi fract modf frexp remquo lgamma_r ilogb";

/// What is expected through the pointer.
type Second = Box<dyn Fn(f64, f64) -> Expected>;

pub fn forms(request: &Request) -> Option<Vec<Form>> {
    let format = request.scalar.format()?;
    let slot = request.slot();
    let tolerance = request.tolerance(format);
    let name = request.name();
    let f = if format == Format::F32 { "f" } else { "" };
    let cuda = |call: String| (format != Format::F16).then_some(call);
    // C promises three bits of the quotient, OpenCL C seven.
    let modulus = if request.target.cuda { 8 } else { 128 };
    let also = |name| -> Option<(Slot, Second)> {
        let function = Function::named(name)?;
        Some((slot, Box::new(move |x, _| Expected::of(function, [x, 0.0, 0.0], tolerance))))
    };
    let parts = || -> Option<(&str, (Slot, Second), Option<String>)> {
        Some(match request.like() {
            "sincos" => ("sin", also("cos")?, cuda(format!("(sincos{f}(a, &r, &s), r)"))),
            "sincospi" => ("sinpi", also("cospi")?, cuda(format!("(sincospi{f}(a, &r, &s), r)"))),
            "fract" => ("fract", also("floor")?, None),
            "modf" => ("modf", also("trunc")?, cuda(format!("modf{f}(a, &s)"))),
            "frexp" => (
                "frexp",
                (slot.of(INT), Box::new(|x, _| Expected::int(reference::frexp(x).1))),
                cuda(format!("frexp{f}(a, &s)")),
            ),
            "lgamma_r" => ("lgamma", (slot.of(INT), Box::new(|x, _| sign_of_gamma(x))), None),
            "remquo" => {
                let quotient = move |x, y| Expected::int(reference::remquo(x, y).1 % modulus);
                (
                    "remainder",
                    (slot.of(INT), Box::new(quotient)),
                    cuda(format!("(r = remquo{f}(a, b, &s), s %= {modulus}, r)")),
                )
            }
            _ => return None,
        })
    };
    if request.like() == "ilogb" {
        return Some(vec![ilogb(request, format).cuda(cuda(format!("ilogb{f}(a)")))]);
    }
    // C, unlike OpenCL C, leaves an exponent or a quotient open where the first result is not finite.
    let open_in_c = Function::named(&request.like().replace("remquo", "remainder"))
        .filter(|function| request.target.cuda && function.name != "modf");
    let is_open = move |row: &[u64]| {
        let arguments = [format.decode(row[0]), format.decode(row[row.len() - 1]), 0.0];
        open_in_c.is_some_and(|function| !function.exact(arguments, format).is_finite())
    };
    let form = |space: &str| {
        let (first, (second_slot, second), cuda) = parts()?;
        let first = Function::named(first)?;
        let form = Form::new(name, &vec![slot; first.arity], &[slot, second_slot], move |row| {
            let x = format.decode(row[0]);
            let y = format.decode(row[row.len() - 1]);
            Some(vec![Expected::of(first, [x, y, 0.0], tolerance), second(x, y)])
        });
        let arguments = if first.arity == 1 { "a" } else { "a, b" };
        let pointee = second_slot.opencl();
        let through =
            |pointer: String| format!("{space} {pointee} *p = {pointer}; r = {name}({arguments}, p); s = *p;");
        let code = match space {
            "global" => through(format!("(global {pointee} *)all_s + i")),
            "local" => through(format!("(local {pointee} *)shared")),
            _ => format!("r = {name}({arguments}, &s);"),
        };
        let low_bits = if request.like() == "remquo" { format!(" s %= {modulus};") } else { String::new() };
        Some(form.cuda(cuda).code(code + &low_bits).only(move |row| !is_open(row)))
    };
    // A 3-vector takes the room of four, which the packed array of results does not have.
    let spaces = ["private", "local", "global"].into_iter().take(if request.width == 3 { 2 } else { 3 });
    spaces.map(form).collect()
}

fn sign_of_gamma(x: f64) -> Expected {
    match x {
        _ if !x.is_finite() => Expected::Unspecified,
        _ if x > 0.0 => Expected::int(1),
        _ if x.fract() == 0.0 => Expected::int(0),
        _ => Expected::int(if x.floor() % 2.0 == 0.0 { 1 } else { -1 }),
    }
}

/// On OpenCL a second result says whether zero and NaN gave what the driver's own macros promise.
fn ilogb(request: &Request, format: Format) -> Form {
    let slot = request.slot();
    let results = if request.target.cuda || request.keys.call.is_some() { 1 } else { 2 };
    let either = |a, b| Expected::AnyOf(vec![Expected::int(a), Expected::int(b)]);
    let form = Form::new(request.name(), &[slot], &vec![slot.of(INT); results], move |row| {
        let (exponent, macros) = match format.decode(row[0]) {
            0.0 => (either(i32::MIN, -i32::MAX), either(1, 3)),
            x if x.is_nan() => (either(i32::MAX, i32::MIN), either(2, 3)),
            x if x.is_infinite() => (Expected::int(i32::MAX), either(0, 2)),
            x => (Expected::int(reference::logb(x) as i32), Expected::int(0)),
        };
        Some([exponent, macros][..results].to_vec())
    });
    form.code(format!("r = {}(a); s = ((r == FP_ILOGB0) & 1) + ((r == FP_ILOGBNAN) & 1) * 2;", request.name()))
}

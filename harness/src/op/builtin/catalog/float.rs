//! The math and common functions with one result.

use super::{Request, with_scalars};
use crate::math::{Accuracy, Arguments, Function};
use crate::op::builtin::expected::Expected;
use crate::op::builtin::form::{Form, Slot};
use crate::op::builtin::samples::{Values, random_float};
use crate::tensor::{ElementType, FloatFormat, RandomStream};

pub const NAMES: &str = "mad nan half_cos half_divide half_exp half_exp2 half_exp10 half_log half_log2 half_log10 \
    half_powr half_recip half_rsqrt half_sin half_sqrt half_tan";

pub fn forms(request: &Request) -> Option<Vec<Form>> {
    let format = request.element.format()?;
    let slot = request.slot();
    let accuracy = request.accuracy(format);
    let specified = request.dialect.rules.specified;
    // `half_sin` is `sin` with a wider bound.
    let name = request.like().strip_prefix("half_").filter(|_| format == FloatFormat::F32).unwrap_or(request.like());
    let function = match name {
        "nan" => return Some(vec![Form::new(&[slot.unsigned()], &[slot], |_| Some(vec![Expected::QuietNan]))]),
        "mad" => Function::named("fma")?,
        _ => Function::named(name)?,
    };
    let mut arguments = vec![slot; function.arity];
    if function.takes_int() {
        arguments[1] = slot.of(ElementType::I32).with(Values::Exponent);
    }
    let scalars: &[usize] = match name {
        "fmax" | "fmin" | "max" | "min" | "ldexp" => &[1],
        "clamp" => &[1, 2],
        "mix" => &[2],
        "step" => &[0],
        "smoothstep" => &[0, 1],
        _ => &[],
    };

    let may_be_unfused = name == "mad";
    let form = |arguments: Vec<Slot>| {
        let slots = arguments.clone();
        let form = Form::new(&arguments, &[slot], move |row| {
            let values =
                std::array::from_fn(|index| slots.get(index).map_or(0.0, |slot| slot.element.to_f64(row[index])));
            let expected = Expected::of(function, values, accuracy.under(specified(function, values, format))?);
            is_defined(function, values, format)
                .then(|| vec![if may_be_unfused { or_unfused(expected, values, accuracy) } else { expected }])
        });

        match function.name {
            "fma" => form.draw(move |random| cancelling(random, format)),
            "mix" => {
                form.draw(move |random| (0..3).map(|_| format.encode(random_float(random, format, -6, -1))).collect())
            }
            "smoothstep" => form.draw(move |random| between_edges(random, format)),
            "pow" | "powr" => form.draw(move |random| moderate_power(random, format)),
            _ => form,
        }
    };
    Some(with_scalars(arguments, scalars).into_iter().map(form).collect())
}

fn is_defined(function: &Function, [a, b, c]: Arguments, format: FloatFormat) -> bool {
    match function.name {
        "max" | "min" => a.is_finite() && b.is_finite(),
        "clamp" => b <= c,
        // An absolute bound cannot hold for operands of any size.
        "mix" => a.abs() <= 1.0 && b.abs() <= 1.0 && (0.0..=1.0).contains(&c),
        // It is defined by a formula that divides by this difference.
        "smoothstep" => (format.smallest_normal()..1.0 / format.smallest_normal()).contains(&(b - a)) && !c.is_nan(),
        _ => true,
    }
}

fn or_unfused(fused: Expected, [a, b, c]: Arguments, accuracy: Accuracy) -> Expected {
    let product = accuracy.format.nearest(a * b);
    let flushed = accuracy.flush_denormals && accuracy.format.is_denormal(a * b);
    let products = if flushed { vec![product, 0.0, -0.0] } else { vec![product] };
    let unfused = products.into_iter().map(|product| Expected::Near(product + c, accuracy));
    Expected::AnyOf(std::iter::once(fused).chain(unfused).collect())
}

/// The addend cancels the rounded product, which leaves only what fusing keeps.
fn cancelling(random: &mut RandomStream, format: FloatFormat) -> Vec<u64> {
    let reach = random.pick(&[3, format.max_exponent() / 2]);
    let [a, b] = [(); 2].map(|()| random_float(random, format, -reach, reach));
    [a, b, -a * b].map(|x| format.encode(x)).into()
}

/// A base near 1 and a large power, which magnifies the error of an inner logarithm.
fn moderate_power(random: &mut RandomStream, format: FloatFormat) -> Vec<u64> {
    let base = format.nearest(1.0 + random_float(random, format, 2 - format.precision(), -1));
    let reach = format.max_exponent();
    let power = (f64::from(random.between(-reach, reach)) + 0.37) / pxfm::f_log2(base.max(format.epsilon()));
    vec![format.encode(base), format.encode(power)]
}

fn between_edges(random: &mut RandomStream, format: FloatFormat) -> Vec<u64> {
    let mut values = [(); 3].map(|()| random_float(random, format, -3, 3));
    values.sort_by(f64::total_cmp);
    [0, 2, 1].map(|index| format.encode(values[index])).into()
}

//! The integer functions. References work in `i128`, and the result wraps to its type.

use super::{Request, with_scalars};
use crate::math::Scalar;
use crate::op::builtin::expected::Expected;
use crate::op::builtin::form::{Form, Slot};
use crate::op::builtin::samples::Values;

pub const NAMES: &str = "abs abs_diff add_sat sub_sat hadd rhadd clamp max min clz ctz popcount mul_hi mad_hi mad_sat mul24 mad24 rotate \
    upsample divide modulo shift_left shift_right bit_reverse bitfield_insert bitfield_extract_signed bitfield_extract_unsigned";

/// The result for arguments of a type, if it is defined.
type Reference = fn([i128; 4], Scalar) -> Option<i128>;

fn saturated(n: i128, scalar: Scalar) -> Option<i128> {
    Some(scalar.saturate(n).into())
}

/// The product of two `ulong`s wraps even here, but keeps the bits that matter.
fn high_half(a: i128, b: i128, scalar: Scalar) -> i128 {
    a.wrapping_mul(b) >> scalar.bits()
}

/// Shift counts are taken modulo the size of the type.
fn count(n: i128, scalar: Scalar) -> u32 {
    n.rem_euclid(scalar.bits().into()) as u32
}

fn field(offset: i128, length: i128, scalar: Scalar) -> Option<i128> {
    (offset + length <= scalar.bits().into()).then(|| ((1 << length) - 1) << offset)
}

/// Division by zero, and a quotient out of range, give unspecified values.
fn quotient(a: i128, b: i128, scalar: Scalar) -> Option<i128> {
    a.checked_div(b).filter(|quotient| *quotient <= scalar.limits().1)
}

pub fn forms(request: &Request) -> Option<Vec<Form>> {
    let t = request.slot();
    let name = request.like();
    if t.scalar.format().is_some() {
        return None;
    }
    let bits = t.scalar.bits();
    let signed = matches!(t.scalar, Scalar::Signed(_));
    let narrow =
        t.with(if signed { Values::Between(-1 << 23, (1 << 23) - 1) } else { Values::Between(0, (1 << 24) - 1) });
    let position = Slot::new(Scalar::Unsigned(32), 1).with(Values::Between(0, bits as i32));
    let wide = t.of(if signed { Scalar::Signed(2 * bits) } else { Scalar::Unsigned(2 * bits) });
    let (arguments, result, reference): (Vec<Slot>, Slot, Reference) = match name {
        "abs" => (vec![t], t.unsigned(), |[a, ..], _| Some(a.abs())),
        "abs_diff" => (vec![t; 2], t.unsigned(), |[a, b, ..], _| Some((a - b).abs())),
        "add_sat" => (vec![t; 2], t, |[a, b, ..], t| saturated(a + b, t)),
        "sub_sat" => (vec![t; 2], t, |[a, b, ..], t| saturated(a - b, t)),
        "hadd" => (vec![t; 2], t, |[a, b, ..], _| Some((a + b) >> 1)),
        "rhadd" => (vec![t; 2], t, |[a, b, ..], _| Some((a + b + 1) >> 1)),
        "clamp" => (vec![t; 3], t, |[a, low, high, _], _| (low <= high).then(|| a.clamp(low, high))),
        "max" => (vec![t; 2], t, |[a, b, ..], _| Some(a.max(b))),
        "min" => (vec![t; 2], t, |[a, b, ..], _| Some(a.min(b))),
        "clz" => (vec![t], t, |[a, ..], t| Some((t.wrap(a).leading_zeros() + t.bits() - 64).into())),
        "ctz" => (vec![t], t, |[a, ..], t| Some(a.trailing_zeros().min(t.bits()).into())),
        "popcount" => (vec![t], t, |[a, ..], t| Some(t.wrap(a).count_ones().into())),
        "mul_hi" => (vec![t; 2], t, |[a, b, ..], t| Some(high_half(a, b, t))),
        "mad_hi" => (vec![t; 3], t, |[a, b, c, _], t| Some(high_half(a, b, t) + c)),
        "mad_sat" => (vec![t; 3], t, |[a, b, c, _], t| saturated(a.saturating_mul(b).saturating_add(c), t)),
        "mul24" if bits == 32 => (vec![narrow; 2], t, |[a, b, ..], _| Some(a * b)),
        "mad24" if bits == 32 => (vec![narrow, narrow, t], t, |[a, b, c, _], _| Some(a * b + c)),
        "upsample" if bits < 64 => (vec![t, t.unsigned()], wide, |[high, low, ..], t| Some(high << t.bits() | low)),
        "rotate" => {
            (vec![t; 2], t, |[a, n, ..], t| Some(a << count(n, t) | i128::from(t.wrap(a)) >> (t.bits() - count(n, t))))
        }
        "divide" => (vec![t; 2], t, |[a, b, ..], t| quotient(a, b, t)),
        "modulo" => (vec![t; 2], t, |[a, b, ..], t| Some(a - quotient(a, b, t)? * b)),
        // A narrow scalar is promoted to `int` first, which changes the modulus.
        "shift_left" if bits >= 32 || t.lanes > 1 => (vec![t; 2], t, |[a, n, ..], t| Some(a << count(n, t))),
        "shift_right" if bits >= 32 || t.lanes > 1 => (vec![t; 2], t, |[a, n, ..], t| Some(a >> count(n, t))),
        "bit_reverse" => (vec![t], t, |[a, ..], t| Some((t.wrap(a).reverse_bits() >> (64 - t.bits())).into())),
        "bitfield_insert" => (vec![t, t, position, position], t, |[base, insert, offset, length], t| {
            field(offset, length, t).map(|mask| base & !mask | insert << offset & mask)
        }),
        "bitfield_extract_unsigned" => (vec![t, position, position], t.unsigned(), |[base, offset, length, _], t| {
            Some((base & field(offset, length, t)?) >> offset)
        }),
        "bitfield_extract_signed" => (vec![t, position, position], t.signed(), |[base, offset, length, _], t| {
            let value = (base & field(offset, length, t)?) >> offset;
            Some(value - (value << 1 & 1 << length))
        }),
        _ => return None,
    };
    let scalars: &[usize] = match name {
        "clamp" => &[1, 2],
        "max" | "min" => &[1],
        _ => &[],
    };
    let operator = [("divide", "/"), ("modulo", "%"), ("shift_left", "<<"), ("shift_right", ">>")]
        .into_iter()
        .find(|(word, _)| *word == request.name());
    let form = |arguments: Vec<Slot>| {
        let slots = arguments.clone();
        let form = Form::new(request.name(), &arguments, &[result], move |row| {
            let values =
                std::array::from_fn(|index| slots.get(index).map_or(0, |slot| slot.scalar.integer(row[index])));
            Some(vec![Expected::Bits(result.scalar.wrap(reference(values, t.scalar)?))])
        });
        match operator {
            Some((_, sign)) => {
                // C++ does not reduce a shift count.
                let in_cuda = (!name.starts_with("shift")).then(|| format!("a {sign} b"));
                form.code(format!("r = a {sign} b;")).cuda(in_cuda)
            }
            // CUDA overloads these under the same names.
            None if matches!(name, "max" | "min") => form.cuda(Some(format!("{name}(a, b)"))),
            None => form,
        }
    };
    Some(with_scalars(arguments, scalars).into_iter().map(form).collect())
}

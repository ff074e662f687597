//! The integer functions. References work in `i128`, and the result wraps to its type.

use super::{Request, with_scalars};
use crate::op::builtin::expected::Expected;
use crate::op::builtin::form::{Form, Slot};
use crate::op::builtin::samples::Values;
use crate::tensor::ElementType;

pub const NAMES: &str = "abs abs_diff add_sat sub_sat hadd rhadd clamp max min clz ctz popcount mul_hi mad_hi mad_sat mul24 mad24 rotate \
    upsample divide modulo shift_left shift_right bit_reverse bitfield_insert bitfield_extract_signed bitfield_extract_unsigned";

/// The result for arguments of a type, if it is defined.
type Reference = fn([i128; 4], ElementType) -> Option<i128>;

fn saturated(n: i128, element: ElementType) -> Option<i128> {
    Some(element.saturate(n).into())
}

/// The product of two `ulong`s wraps even here, but keeps the bits that matter.
fn high_half(a: i128, b: i128, element: ElementType) -> i128 {
    a.wrapping_mul(b) >> element.bits()
}

/// Shift counts are taken modulo the size of the type.
fn count(n: i128, element: ElementType) -> u32 {
    n.rem_euclid(element.bits().into()) as u32
}

fn field(offset: i128, length: i128, element: ElementType) -> Option<i128> {
    (offset + length <= element.bits().into()).then(|| ((1 << length) - 1) << offset)
}

/// Division by zero, and a quotient out of range, give unspecified values.
fn quotient(a: i128, b: i128, element: ElementType) -> Option<i128> {
    a.checked_div(b).filter(|quotient| element.integer_range().contains(quotient))
}

pub fn forms(request: &Request) -> Option<Vec<Form>> {
    let t = request.slot();
    let name = request.like();
    if t.element.is_float() {
        return None;
    }
    let bits = t.element.bits();
    let signed = t.element.is_signed();
    let narrow =
        t.with(if signed { Values::Between(-1 << 23, (1 << 23) - 1) } else { Values::Between(0, (1 << 24) - 1) });
    let position = Slot::new(ElementType::U32, 1).with(Values::Between(0, bits as i32));
    let wide = ElementType::of(t.element.kind(), 2 * bits).map(|wide| t.of(wide));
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
        "upsample" => (vec![t, t.unsigned()], wide?, |[high, low, ..], t| Some(high << t.bits() | low)),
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

    let form = |arguments: Vec<Slot>| {
        let slots = arguments.clone();
        Form::new(&arguments, &[result], move |row| {
            let values =
                std::array::from_fn(|index| slots.get(index).map_or(0, |slot| slot.element.to_i128(row[index])));
            Some(vec![Expected::Bits(result.element.wrap(reference(values, t.element)?))])
        })
    };
    Some(with_scalars(arguments, scalars).into_iter().map(form).collect())
}

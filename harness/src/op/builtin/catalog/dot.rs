//! The dot products of four bytes.

use super::Request;
use crate::math::Scalar;
use crate::op::builtin::expected::Expected;
use crate::op::builtin::form::{Form, Slot};

pub const NAMES: &str = "dot dot_acc_sat dot_4x8packed dot_acc_sat_4x8packed";

/// The second operand has the same signedness as the first, and then the other.
pub fn forms(request: &Request) -> Option<Vec<Form>> {
    let t = request.slot();
    let name = request.like();
    if !NAMES.split(' ').any(|known| known == name) || t.scalar.bits() != 8 || t.lanes != 4 {
        return None;
    }
    let accumulates = name.starts_with("dot_acc_sat");
    let is_signed = |slot: Slot| matches!(slot.scalar, Scalar::Signed(_));
    let form = |other: Slot| {
        let sum =
            Slot::new(if is_signed(t) || is_signed(other) { Scalar::Signed(32) } else { Scalar::Unsigned(32) }, 1);
        let arguments = &[t, other, sum][..2 + usize::from(accumulates)];
        let form = Form::new(request.name(), arguments, &[sum], move |row| {
            let products = (0..4).map(|lane| t.scalar.integer(row[lane]) * other.scalar.integer(row[4 + lane]));
            Some(vec![Expected::Bits(
                sum.scalar.saturate(products.chain(row.get(8).map(|c| sum.scalar.integer(*c))).sum()),
            )])
        });
        if !name.ends_with("packed") {
            return form.across_lanes();
        }
        let letters: String = [t, other].map(|slot| if is_signed(slot) { 's' } else { 'u' }).iter().collect();
        let last = if accumulates { ", c" } else { "" };
        form.across_lanes().code(format!("r = {name}_{letters}_{}(as_uint(a), as_uint(b){last});", sum.opencl()))
    };
    Some([t, if is_signed(t) { t.unsigned() } else { t.signed() }].map(form).into())
}

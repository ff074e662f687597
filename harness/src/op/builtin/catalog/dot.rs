//! The dot products of four bytes.

use super::Request;
use crate::op::builtin::expected::Expected;
use crate::op::builtin::form::{Form, Slot};
use crate::tensor::ElementType::{I32, U32};

pub const NAMES: &str = "dot dot_acc_sat dot_4x8packed dot_acc_sat_4x8packed";

/// The second operand has the same signedness as the first, and then the other.
pub fn forms(request: &Request) -> Option<Vec<Form>> {
    let t = request.slot();
    let name = request.like();
    if !NAMES.split(' ').any(|known| known == name) || t.element.is_float() || t.element.bits() != 8 || t.lanes != 4 {
        return None;
    }
    let accumulates = name.starts_with("dot_acc_sat");
    let form = |other: Slot| {
        let sum = Slot::new(if t.element.is_signed() || other.element.is_signed() { I32 } else { U32 }, 1);
        let form = Form::new(&[t, other, sum][..2 + usize::from(accumulates)], &[sum], move |row| {
            let products = (0..4).map(|lane| t.element.to_i128(row[lane]) * other.element.to_i128(row[4 + lane]));
            let addend = row.get(8).map(|bits| sum.element.to_i128(*bits));
            Some(vec![Expected::Bits(sum.element.saturate(products.chain(addend).sum()))])
        });
        form.across_lanes()
    };
    Some([t, if t.element.is_signed() { t.unsigned() } else { t.signed() }].map(form).into())
}

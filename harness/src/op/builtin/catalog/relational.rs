//! The relational functions, and the others that only move bits: selections and shuffles.

use super::Request;
use crate::op::builtin::expected::Expected;
use crate::op::builtin::form::{Form, Slot};
use crate::tensor::{ElementKind, ElementType, FloatFormat};

pub const NAMES: &str = "isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isordered isunordered isfinite isinf \
    isnan isnormal signbit any all bitselect select shuffle shuffle2 vec_step";

pub fn selections(request: &Request) -> Option<Vec<Form>> {
    let t = request.slot();

    let top_bit = move |bits: u64| bits >> (t.element.bits() - 1) == 1;
    let one = |bits| Some(vec![Expected::Bits(bits)]);
    let int = Slot::new(ElementType::I32, 1);
    Some(match request.like() {
        "bitselect" => vec![Form::new(&[t; 3], &[t], move |row| one(row[0] & !row[2] | row[1] & row[2]))],
        "select" => {
            let chosen =
                move |row: &[u64]| one(row[usize::from(if t.lanes == 1 { row[2] != 0 } else { top_bit(row[2]) })]);
            [t.signed(), t.unsigned()].map(|mask| Form::new(&[t, t, mask], &[t], chosen)).into()
        }
        which @ ("any" | "all") if t.element.kind() == ElementKind::Signed => {
            let needed = if which == "any" { 1 } else { t.lanes };
            let form = Form::new(&[t], &[int], move |row| {
                one((row.iter().filter(|bits| top_bit(**bits)).count() >= needed).into())
            });
            // Random signs would nearly always be mixed; here at most one lane differs.
            vec![form.across_lanes().draw(move |random| {
                let odd_one = random.below(2 * t.lanes);
                let negative = random.below(2) == 0;
                let lane = |lane| {
                    let positive = i128::from(t.element.wrap(random.word().into()) >> 1);
                    t.element.wrap(if negative == (lane == odd_one) { positive } else { !positive })
                };
                (0..t.lanes).map(lane).collect()
            })]
        }
        which @ ("shuffle" | "shuffle2") if t.lanes.is_power_of_two() && t.lanes > 1 => {
            let sources = if which == "shuffle" { 1 } else { 2 };
            let form = |lanes: usize| {
                let mut arguments = vec![Slot::new(t.element, lanes); sources];
                arguments.push(t.unsigned());
                let shuffled = move |row: &[u64]| {
                    let (values, mask) = row.split_at(sources * lanes);
                    let chosen = |index: &u64| Expected::Bits(values[(index % values.len() as u64) as usize]);
                    Some(mask.iter().map(chosen).collect())
                };
                Form::new(&arguments, &[t], shuffled).across_lanes()
            };
            [2, 4, 8, 16].map(form).into()
        }
        "vec_step" => {
            vec![Form::new(&[t], &[int], move |_| one(t.lanes.next_power_of_two() as u64)).across_lanes()]
        }
        _ => return None,
    })
}

pub fn comparisons(request: &Request) -> Option<Vec<Form>> {
    let t = request.slot();
    let format = request.element.format()?;
    let (arity, holds): (usize, fn(f64, f64, FloatFormat) -> bool) = match request.like() {
        "isequal" => (2, |x, y, _| x == y),
        "isnotequal" => (2, |x, y, _| x != y),
        "isgreater" => (2, |x, y, _| x > y),
        "isgreaterequal" => (2, |x, y, _| x >= y),
        "isless" => (2, |x, y, _| x < y),
        "islessequal" => (2, |x, y, _| x <= y),
        "islessgreater" => (2, |x, y, _| x.partial_cmp(&y).is_some_and(|order| order.is_ne())),
        "isordered" => (2, |x, y, _| x.partial_cmp(&y).is_some()),
        "isunordered" => (2, |x, y, _| x.partial_cmp(&y).is_none()),
        "isfinite" => (1, |x, _, _| x.is_finite()),
        "isinf" => (1, |x, _, _| x.is_infinite()),
        "isnan" => (1, |x, _, _| x.is_nan()),
        "isnormal" => (1, |x, _, format| x.is_finite() && x.abs() >= format.smallest_normal()),
        "signbit" => (1, |x, _, _| x.is_sign_negative()),
        _ => return None,
    };
    let (result, truth) = if t.lanes == 1 { (t.of(ElementType::I32), 1) } else { (t.signed(), t.element.wrap(-1)) };
    let form = Form::new(&vec![t; arity], &[result], move |row| {
        let holds = holds(format.decode(row[0]), format.decode(row[arity - 1]), format);
        Some(vec![Expected::Bits(if holds { truth } else { 0 })])
    });
    Some(vec![form])
}

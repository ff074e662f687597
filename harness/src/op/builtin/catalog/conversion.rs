//! The `convert_*` functions.

use super::Request;
use crate::math::{Conversion, Scalar};
use crate::op::builtin::expected::Expected;
use crate::op::builtin::form::Form;
use crate::op::builtin::samples::Random;

pub fn forms(request: &Request) -> Option<Vec<Form>> {
    let conversion = Conversion::named(request.like(), request.scalar)?;
    let from = conversion.from;
    let to = conversion.to;
    let cuda = request.target.cuda;
    let flushes = from.format().is_some() && to.format().is_some_and(|format| request.flushes(format));
    let form = Form::new(&conversion.opencl(request.width), &[request.slot()], &[request.slot().of(to)], move |row| {
        let bits = if cuda { conversion.apply_cuda(row[0]) } else { conversion.apply(row[0]) }?;
        let x = from.value(row[0]);
        let tiny = flushes && x != 0.0 && to.format().is_some_and(|format| x.abs() < format.smallest_normal());
        Some(vec![if tiny {
            Expected::AnyOf([bits, 0, 1 << (to.bits() - 1)].map(Expected::Bits).into())
        } else {
            Expected::Bits(bits)
        }])
    });
    Some(vec![form.cuda(conversion.cuda("a")).draw(move |random| vec![near_a_decision(random, from, to)])])
}

/// A value at, or one step from, a point where rounding or saturating to `to` changes its mind.
pub fn near_a_decision(random: &mut Random, from: Scalar, to: Scalar) -> u64 {
    let halves = random.between(-1, 1);
    let step = random.between(-1, 1);
    let point = match to.format() {
        Some(format) => {
            let top = format.max_exponent();
            let (low, high) = if from.format().is_some() {
                random.pick(&[(2 - top - format.precision(), 2 - top), (-top, top), (top, top)])
            } else {
                (0, top.min(from.bits() as i32 - 1))
            };
            let value = random.float(format, low, high);
            if from.format().is_none() {
                // An f64 could not hold the point halfway between two of them.
                return from.wrap(
                    value as i128 + (format.spacing(value) / 2.0) as i128 * i128::from(halves) + i128::from(step),
                );
            }
            value + format.spacing(value) / 2.0 * f64::from(halves)
        }
        None => {
            let (least, greatest) = to.limits();
            let within = to.integer(random.word()) >> random.below(to.bits() as usize);
            let n = random.pick(&[least, greatest, within, within]);
            if from.format().is_none() {
                return from.wrap(n + i128::from(step));
            }
            n as f64 + f64::from(halves) / 2.0
        }
    };
    let Some(format) = from.format() else { return 0 };
    let bits = format.encode(point);
    if point == 0.0 || !format.decode(bits).is_finite() { bits } else { from.wrap(i128::from(bits) + i128::from(step)) }
}

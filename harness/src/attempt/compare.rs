//! Element-by-element comparison, and the words for a mismatch.

use std::fmt::{self, Write as _};

use crate::tensor::{ElementType, Tensor};

/// How many differing elements a failure lists.
pub const SHOWN: usize = 8;

/// An element passes if it is within any one of the bounds. With none, bits must be equal.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    pub absolute: f64,
    /// As a fraction of the expected value.
    pub relative: f64,
    /// In steps from one value of the type to the next.
    pub ulp: f64,
    /// NaNs must have the same sign and payload.
    pub nan_bits: bool,
}

impl Tolerance {
    pub fn is_exact(&self) -> bool {
        self.absolute == 0.0 && self.relative == 0.0 && self.ulp == 0.0
    }

    /// The error as a fraction of what is allowed, or `None` if it is not allowed.
    #[inline]
    pub fn judge(&self, element: ElementType, expected: u64, actual: u64) -> Option<f64> {
        if expected == actual || (!self.nan_bits && element.is_nan(expected) && element.is_nan(actual)) {
            return Some(0.0);
        }
        if self.is_exact() || !element.is_finite(expected) || !element.is_finite(actual) {
            return None;
        }
        let steps = steps_between(element, expected, actual);
        if steps == 0.0 {
            return Some(0.0);
        }
        let wanted = element.to_f64(expected);
        let distance = if element.is_float() { (element.to_f64(actual) - wanted).abs() } else { steps };
        let used = [(distance, self.absolute), (distance, self.relative * wanted.abs()), (steps, self.ulp)];
        used.into_iter()
            .filter(|(error, bound)| error <= bound && error.is_finite())
            .map(|(error, bound)| error / bound)
            .reduce(f64::min)
    }
}

fn steps_between(element: ElementType, a: u64, b: u64) -> f64 {
    let position = |bits: u64| match (element.is_float(), bits & element.sign_bit()) {
        (false, _) => element.to_i128(bits),
        (true, 0) => i128::from(bits),
        (true, sign) => -i128::from(bits ^ sign),
    };
    (position(a) - position(b)).abs() as f64
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_exact() {
            return f.write_str(if self.nan_bits { "exact, NaN bits included" } else { "exact" });
        }
        let bounds = [(self.absolute, "absolute"), (self.relative, "relative"), (self.ulp, "ulp")];
        let stated = bounds.iter().filter(|(bound, _)| *bound > 0.0).map(|(bound, unit)| format!("{bound} {unit}"));
        write!(f, "within {}", stated.collect::<Vec<_>>().join(" or "))
    }
}

/// What comparing two tensors found.
#[derive(Debug, Default)]
pub struct Comparison {
    pub differing: usize,
    /// The indices of the first few.
    pub first: Vec<usize>,
    /// The largest allowed error, as a fraction of the tolerance.
    pub worst: f64,
}

/// Compares every element. The tensors have one type and size.
pub fn compare(expected: &Tensor, actual: &Tensor, tolerance: &Tolerance) -> Comparison {
    assert_eq!((expected.element, expected.len()), (actual.element, actual.len()));
    let mut found = Comparison::default();
    if expected.bytes == actual.bytes {
        return found;
    }
    for index in 0..expected.len() {
        match tolerance.judge(expected.element, expected.bits(index), actual.bits(index)) {
            Some(used) => found.worst = found.worst.max(used),
            None => {
                found.differing += 1;
                if found.first.len() < SHOWN {
                    found.first.push(index);
                }
            }
        }
    }
    found
}

impl Comparison {
    /// The failure in words. `remark` adds what else is known about an element, such as its inputs.
    pub fn explain(
        &self,
        name: &str,
        expected: &Tensor,
        actual: &Tensor,
        tolerance: &Tolerance,
        remark: &dyn Fn(usize) -> String,
    ) -> String {
        let element = expected.element;
        let mut text = format!("{name}: {} of {} elements differ ({tolerance})", self.differing, expected.len());
        for &index in &self.first {
            let wanted = expected.bits(index);
            let got = actual.bits(index);
            let _ = write!(
                text,
                "\n  {} expected {}, got {}",
                expected.coordinates(index),
                element.show(wanted),
                element.show(got)
            );
            if tolerance.ulp > 0.0 && element.is_finite(wanted) && element.is_finite(got) {
                let _ = write!(text, ", {} ulp away", steps_between(element, wanted, got));
            }
            match remark(index) {
                remark if remark.is_empty() => {}
                remark => text += &format!("; {remark}"),
            }
        }
        if self.differing > self.first.len() {
            let _ = write!(text, "\n  and {} more", self.differing - self.first.len());
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::tensor::ElementType::*;
    use crate::tensor::special_values;

    const LOOSEST: Tolerance = Tolerance { absolute: f64::MAX, relative: f64::MAX, ulp: f64::MAX, nan_bits: false };

    #[test]
    fn no_tolerance_lets_nan_or_infinity_stand_for_a_number() {
        for element in [F16, Bf16, F32, F64] {
            for (a, b) in special_values(element)
                .into_iter()
                .flat_map(|a| special_values(element).into_iter().map(move |b| (a, b)))
            {
                let x = element.to_f64(a);
                let y = element.to_f64(b);
                let alike = (x.is_finite() && y.is_finite()) || (x.is_nan() && y.is_nan()) || x == y;
                assert_eq!(LOOSEST.judge(element, a, b).is_some(), alike, "{element} {x} {y}");
            }
        }
    }

    #[test]
    fn exact_means_bits_but_for_nan() {
        let exact = Tolerance::default();
        assert_eq!(exact.judge(F32, 0, 0x8000_0000), None);
        assert_eq!(exact.judge(F32, 0x7fc0_0000, 0xffc0_0001), Some(0.0));
        assert_eq!(Tolerance { nan_bits: true, ..exact }.judge(F32, 0x7fc0_0000, 0xffc0_0001), None);
    }

    #[test]
    fn wide_integers_keep_their_low_bits() {
        let one = Tolerance { absolute: 1.0, ..Tolerance::default() };
        assert!(one.judge(U64, u64::MAX, u64::MAX - 1).is_some());
        assert!(one.judge(U64, u64::MAX, u64::MAX - 2).is_none());
        assert!(one.judge(I8, 0x7f, 0x80).is_none());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn ulps_count_steps(start in -1e30f32..1e30, steps in 1u32..9, allowed in 1u32..9) {
            let end = (0..steps).fold(start, |value, _| value.next_up());
            let tolerance = Tolerance { ulp: allowed.into(), ..Tolerance::default() };
            prop_assert_eq!(tolerance.judge(F32, start.to_bits().into(), end.to_bits().into()).is_some(), steps <= allowed);
        }

        #[test]
        fn any_flipped_bit_is_found_where_it_is(values in prop::collection::vec(any::<u32>(), 1..200), place: prop::sample::Index, bit in 0..32) {
            let wrong = place.index(values.len());
            let expected = Tensor::from_fn(I32, &[values.len()], |index| values[index].into());
            let actual = Tensor::from_fn(I32, &[values.len()], |index| expected.bits(index) ^ (u64::from(index == wrong) << bit));
            prop_assert_eq!(compare(&expected, &actual, &Tolerance::default()).first, vec![wrong]);
        }
    }
}

//! Measures for the outputs of whole networks, whose single elements may drift.

/// Over the elements that are expected to be finite. Zeros resemble only zeros.
pub fn cosine(expected: &[f64], actual: &[f64]) -> f64 {
    let pairs = || expected.iter().zip(actual).filter(|(expected, _)| expected.is_finite());
    if pairs().all(|(a, b)| a == b) {
        return 1.0;
    }
    let sum = |term: fn(f64, f64) -> f64| pairs().map(|(a, b)| term(*a, *b)).sum::<f64>();
    let lengths = sum(|a, _| a * a).sqrt() * sum(|_, b| b * b).sqrt();
    if lengths > 0.0 { sum(|a, b| a * b) / lengths } else { 0.0 }
}

/// The first element that has entered or left the `k` highest of its run of `length`, and which.
///
/// Of expected values that tie for the last place, any will do. A tie in the actual values counts
/// against the device, or a constant output would pass.
pub fn misranked(expected: &[f64], actual: &[f64], length: usize, k: usize) -> Option<(usize, &'static str)> {
    let descending = |values: &[f64]| {
        let mut sorted = values.to_vec();
        sorted.sort_by(|a, b| b.total_cmp(a));
        sorted
    };
    (0..expected.len()).step_by(length).find_map(|start| {
        let mut item = start..start + length;
        let wanted = descending(&expected[item.clone()]);
        let got = descending(&actual[item.clone()]);
        item.find_map(|index| match (expected[index], actual[index]) {
            (expected, actual) if expected < wanted[k - 1] && actual >= got[k - 1] => Some((index, "is among them")),
            (expected, actual) if expected > wanted[k] && actual <= got[k] => Some((index, "is not among them")),
            _ => None,
        })
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_highest_may_change_places_only_among_themselves() {
        let expected = [9.0, 8.0, 1.0, 0.0, 0.0, 1.0, 2.0, 3.0];
        assert_eq!(misranked(&expected, &[7.0, 8.0, 0.0, 1.0, 0.0, 1.0, 5.0, 4.0], 4, 2), None);
        assert_eq!(misranked(&expected, &[9.0, 8.0, 1.0, 0.0, 0.0, 2.0, 1.0, 3.0], 4, 2), Some((5, "is among them")));
    }

    #[test]
    fn a_constant_output_resembles_nothing() {
        assert!(misranked(&[0.0, 9.0, 0.0, 0.0], &[0.0; 4], 4, 3).is_some());
        assert_eq!(cosine(&[1.0, 2.0], &[0.0, 0.0]), 0.0);
        assert_eq!(cosine(&[3.0, 4.0], &[4.0, 3.0]), 0.96);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_output_resembles_itself(values in prop::collection::vec(-3..3, 6), k in 1..6usize) {
            let values: Vec<_> = values.into_iter().map(f64::from).collect();
            prop_assert_eq!((cosine(&values, &values), misranked(&values, &values, 6, k)), (1.0, None));
        }
    }
}

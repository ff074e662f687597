//! The inputs of a sweep, as a function of their index, and their division into blocks.
//!
//! `kernels/sweep/apply.cl` makes the same inputs on the device.

use std::ops::Range;

use super::lanes::exponent_mask;
use super::reference::Arguments;
use crate::results::RangeDigests;
use crate::tensor::ElementType;

/// The inputs that one digest covers, at most.
pub const BLOCK: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub struct Inputs {
    pub types: Vec<ElementType>,
    /// Without a seed, an index is the bits of the arguments, the first one lowest.
    pub seed: Option<u64>,
    /// Ascending, and apart.
    pub ranges: Vec<Range<u64>>,
}

impl Inputs {
    pub fn new(types: &[ElementType], seed: Option<u64>, mut ranges: Vec<Range<u64>>) -> Self {
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let joins = next.start <= kept.end;
            if joins {
                kept.end = kept.end.max(next.end);
            }
            joins
        });
        Self { types: types.to_vec(), seed, ranges }
    }

    pub fn count(&self) -> u64 {
        self.ranges.iter().map(|range| range.end - range.start).sum()
    }

    /// The ranges, cut at every multiple of [`BLOCK`].
    pub fn blocks(&self) -> Vec<Range<u64>> {
        self.ranges.iter().flat_map(|range| RangeDigests::cut(range.clone(), BLOCK)).collect()
    }

    pub fn at(&self, index: u64) -> Arguments {
        let mut arguments = [0; 3];
        let mut rest = index;
        for ((argument, &element), place) in arguments.iter_mut().zip(&self.types).zip(0..) {
            *argument = match self.seed {
                Some(seed) => sample(element, mix(mix(seed) ^ (index << 2 | place))),
                None => rest & element.mask(),
            };
            rest = rest.unbounded_shr(element.bits());
        }
        arguments
    }
}

/// The bits of the values from `least` to `greatest`.
pub fn between(element: ElementType, least: f64, greatest: f64) -> Vec<Range<u64>> {
    let (positive, negative) = match element.format() {
        _ if (least..=greatest).is_empty() => return Vec::new(),
        Some(format) => {
            let low = format.encode(least);
            let high = format.encode(greatest);
            let sign = element.sign_bit();
            let positive = (high < sign).then_some((if low < sign { low } else { 0 }, high));
            (positive, (low >= sign).then(|| (high.max(sign), low)))
        }
        None => {
            let (min, max) = element.integer_range().into_inner();
            let low = (least.ceil() as i128).max(min);
            let high = (greatest.floor() as i128).min(max);
            let bits = |low, high| (low <= high).then(|| (element.wrap(low), element.wrap(high)));
            (bits(low.max(0), high), bits(low, high.min(-1)))
        }
    };
    positive.into_iter().chain(negative).map(|(first, last)| first..last + 1).collect()
}

/// One step of SplitMix64.
#[inline(always)]
pub fn mix(state: u64) -> u64 {
    crate::tensor::mix(state, 0)
}

/// Uniform bits would nearly always overflow or vanish, and never be a whole number. So three
/// floats in four lie within 2^4 to 2^32 of one, one in eight has a short significand, and one in
/// 64 has the exponent of zero or infinity. Integers come in every length.
fn sample(element: ElementType, random: u64) -> u64 {
    let choice = mix(random);
    if !element.is_float() {
        let shift = 64 - element.bits() + choice as u32 % element.bits();
        return (random as i64 >> shift) as u64 & element.mask();
    }
    let top = exponent_mask(element) >> element.fraction_bits();
    let span = 4 << (choice >> 2 & 3);
    let exponent = match (choice & 3, choice >> 2 & 31) {
        (0, 0) => 0,
        (0, 1) => top,
        (0, _) => random >> element.fraction_bits(),
        _ => (top / 2 + (choice >> 8 & (2 * span - 1))).wrapping_sub(span),
    };
    let dropped = if choice >> 16 & 7 == 0 { (choice >> 32) as u32 % (element.fraction_bits() + 1) } else { 0 };
    let kept = (random & element.mask() & !exponent_mask(element)) >> dropped << dropped;
    kept | (exponent & top) << element.fraction_bits()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_cover_each_input_once() {
        let ranges = vec![BLOCK..2 * BLOCK + 1, 5..BLOCK + 9, 3 * BLOCK..4 * BLOCK];
        let inputs = Inputs::new(&[ElementType::U32], None, ranges);
        let blocks = [5..BLOCK, BLOCK..2 * BLOCK, 2 * BLOCK..2 * BLOCK + 1, 3 * BLOCK..4 * BLOCK];
        assert_eq!(inputs.blocks(), blocks);
        assert_eq!(inputs.count(), 3 * BLOCK - 4);
    }

    #[test]
    fn a_range_of_values_has_a_part_for_each_sign() {
        let half = ElementType::F16;
        assert_eq!(between(half, -2.0, 1.0), [0..0x3c01, 0x8000..0xc001]);
        assert_eq!([between(half, -2.0, -1.0), between(half, 0.0, 1.0)].concat(), [0xbc00..0xc001, 0..0x3c01]);
        assert_eq!(between(ElementType::I8, -2.5, 1e9), [0..128, 254..256]);
        assert!(between(half, 2.0, 1.0).is_empty() && between(half, f64::NAN, 1.0).is_empty());
        assert!(between(ElementType::U8, -5.0, -1.0).is_empty());
    }

    #[test]
    fn an_index_holds_a_pair_of_halves() {
        let inputs = Inputs::new(&[ElementType::F16; 2], None, Vec::new());
        assert_eq!(inputs.at(0xabcd_1234), [0x1234, 0xabcd, 0]);
    }

    #[test]
    fn samples_reach_the_special_values() {
        let inputs = Inputs::new(&[ElementType::F64], Some(1), Vec::new());
        let seen: std::collections::HashSet<_> = (0..1 << 18).map(|index| inputs.at(index)[0]).collect();
        for value in [0.0, -0.0, 1.0, -2.5, f64::INFINITY, f64::NEG_INFINITY] {
            assert!(seen.contains(&f64::to_bits(value)), "{value}");
        }
        assert!(seen.len() > 240_000);
    }
}

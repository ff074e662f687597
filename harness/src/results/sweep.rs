//! What a sweep over many inputs found. A memory pattern is recorded as a sweep too, with its words as the inputs.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::tensor::ElementType;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sweep {
    /// How many inputs were verified.
    pub inputs: u64,
    /// How many of them were fetched and checked on the host. The rest had a verified digest.
    pub checked_on_host: u64,
    /// The size of the verified results.
    pub bytes: u64,
    /// What errors are counted in, such as `ulp`. Empty where the bits must match.
    pub unit: String,
    /// The largest error among the accepted results.
    pub worst: Option<WorstError>,
    /// The bins that are not empty, each with its count.
    pub histogram: Vec<(String, u64)>,
    pub ranges: RangeDigests,
    /// Where the time went, in seconds.
    pub phases: indexmap::IndexMap<String, f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WorstError {
    pub error: f64,
    /// The arguments, in decimal and hexadecimal.
    pub input: String,
    pub result: String,
}

/// Short digests of the outputs, which tell where two sweeps differ and never decide a pass.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RangeDigests {
    /// The types of the arguments whose bits make up an input's index, the first one lowest.
    /// Seeded inputs have none.
    pub arguments: Vec<String>,
    /// The indices that were swept.
    pub covered: Vec<Range<u64>>,
    /// `covered` is cut at every multiple of this, and each piece has a digest.
    pub span: u64,
    /// [`RangeDigests::DIGITS`] hexadecimal digits for each piece.
    pub digests: String,
}

impl Sweep {
    /// The input ranges whose outputs differ, in words. None if the two swept different inputs.
    pub fn changed_ranges(&self, other: &Sweep) -> Vec<String> {
        let ours = &self.ranges;
        let theirs = &other.ranges;
        if (&ours.arguments, &ours.covered, ours.span) != (&theirs.arguments, &theirs.covered, theirs.span) {
            return Vec::new();
        }
        let mut changed: Vec<Range<u64>> = Vec::new();
        for ((piece, _), _) in ours.pieces().zip(theirs.pieces()).filter(|((_, a), (_, b))| a != b) {
            match changed.last_mut() {
                // The top bit is a sign, so a range that crossed it would not read as one.
                Some(last) if last.end == piece.start && piece.start != ours.middle() => last.end = piece.end,
                _ => changed.push(piece),
            }
        }
        changed.into_iter().map(|range| ours.describe(range)).collect()
    }

    /// The size of the sweep and its worst error, in a line.
    pub fn summary(&self) -> String {
        match &self.worst {
            Some(worst) => {
                format!("{} inputs, worst error {:.3} {} at {}", self.inputs, worst.error, self.unit, worst.input)
            }
            None => format!("{} inputs", self.inputs),
        }
    }
}

impl RangeDigests {
    pub const DIGITS: usize = 8;

    /// `range` in pieces that end at the multiples of `size`.
    pub fn cut(range: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
        let pieces = range.start / size..range.end.div_ceil(size);
        pieces.map(move |piece| (piece * size).max(range.start)..(piece + 1).saturating_mul(size).min(range.end))
    }

    fn pieces(&self) -> impl Iterator<Item = (Range<u64>, &[u8])> {
        let pieces = self.covered.iter().flat_map(|range| Self::cut(range.clone(), self.span.max(1)));
        pieces.zip(self.digests.as_bytes().chunks(Self::DIGITS))
    }

    fn types(&self) -> Vec<ElementType> {
        let named = |name: &String| ElementType::ALL.into_iter().find(|element| element.to_string() == *name);
        self.arguments.iter().filter_map(named).collect()
    }

    fn middle(&self) -> u64 {
        let bits: usize = self.types().iter().map(|element| 8 * element.size()).sum();
        1_u64.unbounded_shl(bits as u32) / 2
    }

    fn describe(&self, range: Range<u64>) -> String {
        let types = self.types();
        let last = range.end.saturating_sub(1);
        let Some((slowest, faster)) = types.split_last() else { return format!("samples {} to {last}", range.start) };
        let shift: usize = faster.iter().map(|element| 8 * element.size()).sum();
        let show = |index: u64| slowest.show(index.unbounded_shr(shift as u32));
        format!("{} from {} to {}", if faster.is_empty() { "x" } else { "y" }, show(range.start), show(last))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sweep(arguments: &[&str], changed: &[usize]) -> Sweep {
        let digests = (0..512).map(|piece| if changed.contains(&piece) { "11111111" } else { "00000000" }).collect();
        let arguments = arguments.iter().map(ToString::to_string).collect();
        let covered = std::iter::once(0..1 << 32).collect();
        Sweep { ranges: RangeDigests { arguments, covered, span: 1 << 23, digests }, ..Sweep::default() }
    }

    #[test]
    fn neighbouring_changes_of_one_sign_are_one_range() {
        let changes = |arguments, changed| sweep(arguments, &[]).changed_ranges(&sweep(arguments, changed));
        assert_eq!(
            changes(&["f32"], &[127, 128, 255, 256]),
            [
                "x from 1.0 (0x3f800000) to 3.9999998 (0x407fffff)",
                "x from inf (0x7f800000) to NaN (0x7fffffff)",
                "x from -0.0 (0x80000000) to -1.1754942e-38 (0x807fffff)"
            ]
        );
        assert_eq!(changes(&["f16", "f16"], &[120]), ["y from 1.0 (0x3c00) to 1.1240234 (0x3c7f)"]);
        assert_eq!(changes(&[], &[0]), ["samples 0 to 8388607"]);
        assert_eq!(changes(&["f32"], &[]), [""; 0]);
    }
}

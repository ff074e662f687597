//! The arithmetic that docs/convert.md states, worked out from each standard's two constants.

use rayon::prelude::*;

use super::plane::Plane;
use crate::device::convert::{Conversion, Format, Range, Standard};

const FRACTION_BITS: u32 = 16;

/// One of Y, U and V.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Component {
    /// Of red, green and blue.
    weights: [i64; 3],
    offset: i64,
}

impl Component {
    fn all(standard: Standard, range: Range) -> [Self; 3] {
        const WHOLE: i64 = 10_000;
        let (red, blue) = if standard == Standard::Bt601 { (2990, 1140) } else { (2126, 722) };
        let (luma, chroma, black) = if range == Range::Limited { (219, 224, 16) } else { (255, 255, 0) };
        let fixed = |span: i64, numerator: i64, denominator: i64| {
            let numerator = (span * numerator) << FRACTION_BITS;
            let denominator = 255 * denominator;
            (2 * numerator + denominator).div_euclid(2 * denominator)
        };
        // Green takes up the rounding, so that white is full scale and grey has no colour.
        let balanced = |red, blue, total: i64, offset| Self { weights: [red, total - red - blue, blue], offset };
        [
            balanced(fixed(luma, red, WHOLE), fixed(luma, blue, WHOLE), fixed(luma, 1, 1), black),
            balanced(fixed(chroma, -red, 2 * (WHOLE - blue)), fixed(chroma, 1, 2), 0, 128),
            balanced(fixed(chroma, 1, 2), fixed(chroma, -blue, 2 * (WHOLE - red)), 0, 128),
        ]
    }

    /// Of the mean of `COUNT` BGRA pixels, rounded once.
    #[inline]
    fn of<const COUNT: usize>(&self, pixels: [[u8; 4]; COUNT]) -> u8 {
        let [red, green, blue] = self.weights;
        let shift = FRACTION_BITS + COUNT.ilog2();
        let mut sum = 1 << (shift - 1);
        for [b, g, r, _] in pixels {
            sum += red * r as i64 + green * g as i64 + blue * b as i64;
        }
        ((sum >> shift) + self.offset).clamp(0, 255) as u8
    }
}

/// The dense planes for dense BGRA `pixels`.
pub fn convert(conversion: &Conversion, pixels: &[u8]) -> Vec<Vec<u8>> {
    let &Conversion { format, standard, range, width, height } = conversion;
    let components = Component::all(standard, range);
    let pixels = pixels.as_chunks::<4>().0;
    let subsampled = |row: usize, column: usize| {
        let top = 2 * row;
        let left = column / 2 * 2;
        let bottom = (top + 1).min(height - 1);
        let right = (left + 1).min(width - 1);
        let at = |y: usize, x: usize| pixels[y * width + x];
        components[1 + column % 2].of([at(top, left), at(top, right), at(bottom, left), at(bottom, right)])
    };
    let fill = |(index, plane): (usize, Plane)| {
        let mut bytes = vec![0; plane.size()];
        bytes.par_chunks_mut(plane.row_bytes).enumerate().for_each(|(row, bytes)| {
            for (column, byte) in bytes.iter_mut().enumerate() {
                *byte = match (format, index) {
                    (Format::Nv12, 1) => subsampled(row, column),
                    _ => components[index].of([pixels[row * width + column]]),
                };
            }
        });
        bytes
    };
    Plane::outputs(conversion).into_iter().enumerate().map(fill).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn yuv(standard: Standard, range: Range, [r, g, b]: [u8; 3]) -> [u8; 3] {
        Component::all(standard, range).map(|component| component.of([[b, g, r, 0]]))
    }

    #[test]
    fn bars_have_their_well_known_values() {
        assert_eq!(yuv(Standard::Bt601, Range::Limited, [255; 3]), [235, 128, 128]);
        assert_eq!(yuv(Standard::Bt601, Range::Limited, [255, 0, 0]), [81, 90, 240]);
        assert_eq!(yuv(Standard::Bt709, Range::Limited, [0, 255, 0]), [173, 42, 26]);
        assert_eq!(yuv(Standard::Bt601, Range::Full, [255, 0, 0]), [76, 85, 255]);
        assert_eq!(yuv(Standard::Bt601, Range::Full, [0, 0, 255]), [29, 255, 107]);
    }

    #[test]
    fn an_odd_edge_weighs_its_pixels_alike() {
        let conversion =
            Conversion { format: Format::Nv12, standard: Standard::Bt601, range: Range::Full, width: 1, height: 2 };
        let [_, u, v] = yuv(Standard::Bt601, Range::Full, [0, 0, 100]);
        assert_eq!(convert(&conversion, &[200, 0, 0, 9, 0, 0, 0, 9]), [[23, 0], [u, v]]);
    }

    #[test]
    fn the_manual_states_these_weights() {
        let manual = include_str!("../../../../docs/convert.md");
        for standard in [Standard::Bt601, Standard::Bt709] {
            for range in [Range::Limited, Range::Full] {
                let cells = Component::all(standard, range)
                    .map(|Component { weights: [r, g, b], offset }| format!("{r}, {g}, {b}; {offset}"));
                assert!(manual.contains(&cells.join(" | ")), "{cells:?}");
            }
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn results_are_the_real_formula_rounded(colour: [u8; 3], bt709: bool, full: bool) {
            let (standard, kr, kb) = if bt709 { (Standard::Bt709, 0.2126, 0.0722) } else { (Standard::Bt601, 0.299, 0.114) };
            let (range, luma, chroma, black) = if full { (Range::Full, 255.0, 255.0, 0.0) } else { (Range::Limited, 219.0, 224.0, 16.0) };
            let [r, g, b] = colour.map(|channel| f64::from(channel) / 255.0);
            let y = kr * r + (1.0 - kr - kb) * g + kb * b;
            let real = [black + luma * y, 128.0 + chroma * (b - y) / (2.0 - 2.0 * kb), 128.0 + chroma * (r - y) / (2.0 - 2.0 * kr)];
            for (byte, real) in yuv(standard, range, colour).into_iter().zip(real) {
                prop_assert!((f64::from(byte) - real).abs() < 0.51);
            }
        }
    }
}

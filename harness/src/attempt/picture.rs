//! Expected, actual and difference pictures of a plane, a frame or a matrix that came out wrong.

use super::{Attempt, Tolerance};
use crate::tensor::Tensor;

const LONGEST_SIDE: usize = 1024;
/// Pixels of halo around a wrong one, which is hard to spot alone.
const HALO: usize = 3;
const WRONG: [u8; 3] = [255, 0, 0];
const NEAR_WRONG: [u8; 3] = [255, 220, 120];
const NOT_FINITE: [u8; 3] = [255, 0, 255];

#[derive(Clone, Copy, Debug)]
pub struct Element {
    pub expected: f64,
    pub actual: f64,
    pub wrong: bool,
}

/// Saves `NAME.expected.png`, `NAME.actual.png` and `NAME.difference.png`.
/// `element` takes a row and a column.
pub fn save(attempt: &mut Attempt, name: &str, rows: usize, columns: usize, element: impl Fn(usize, usize) -> Element) {
    if attempt.brief || attempt.settings.out.is_none() || rows == 0 || columns == 0 {
        return;
    }
    let reduced = Reduced::new(rows, columns, element);
    let pictures = [
        ("expected", reduced.shades(|element| element.expected)),
        ("actual", reduced.shades(|element| element.actual)),
        ("difference", reduced.difference()),
    ];
    for (kind, pixels) in pictures {
        match encode(reduced.columns, &pixels) {
            Ok(png) => drop(attempt.save(&format!("{name}.{kind}.png"), &png)),
            Err(error) => attempt.note(format!("no picture of {name} could be made: {error}")),
        }
    }
}

/// The same for a tensor and the elements that came back for it. The last extent is the picture's width.
pub fn save_tensors(attempt: &mut Attempt, name: &str, expected: &Tensor, actual: &[u8], tolerance: &Tolerance) {
    let columns = expected.shape.last().copied().unwrap_or(1).max(1);
    save(attempt, name, expected.len() / columns, columns, |row, column| {
        let index = row * columns + column;
        let bits = expected.element.load(actual, index);
        let wrong = tolerance.judge(expected.element, expected.bits(index), bits).is_none();
        Element { expected: expected.value(index), actual: expected.element.to_f64(bits), wrong }
    });
}

/// One element for each pixel: of those that share a pixel, a wrong one if there is any.
struct Reduced {
    columns: usize,
    elements: Vec<Element>,
}

impl Reduced {
    fn new(rows: usize, columns: usize, element: impl Fn(usize, usize) -> Element) -> Self {
        let step = rows.max(columns).div_ceil(LONGEST_SIDE);
        let pick = |top: usize, left: usize| {
            let block = (top..rows.min(top + step))
                .flat_map(|row| (left..columns.min(left + step)).map(move |column| (row, column)));
            block.map(|(row, column)| element(row, column)).find(|found| found.wrong).unwrap_or(element(top, left))
        };
        let corners = (0..rows).step_by(step).flat_map(|top| (0..columns).step_by(step).map(move |left| (top, left)));
        Self { columns: columns.div_ceil(step), elements: corners.map(|(top, left)| pick(top, left)).collect() }
    }

    /// Grey from the least expected value to the greatest, so that both pictures share a scale.
    fn shades(&self, value: fn(&Element) -> f64) -> Vec<[u8; 3]> {
        let expected = self.elements.iter().map(|element| element.expected).filter(|value| value.is_finite());
        let (low, high) = expected.fold((0.0, 0.0), |(low, high), value| (value.min(low), value.max(high)));
        let span = if high > low { high - low } else { 1.0 };
        let shade = |value: f64| [((value - low) / span * 255.0).round() as u8; 3];
        self.elements.iter().map(value).map(|value| if value.is_finite() { shade(value) } else { NOT_FINITE }).collect()
    }

    /// Wrong elements in red, on a dim copy of what was expected.
    fn difference(&self) -> Vec<[u8; 3]> {
        let mut pixels: Vec<_> =
            self.shades(|element| element.expected).iter().map(|[grey, ..]| [grey / 4; 3]).collect();
        let rows = pixels.len() / self.columns;
        let halo = if rows.max(self.columns) > 64 { HALO } else { 0 };
        let around = |at: usize, extent: usize| at.saturating_sub(halo)..extent.min(at + halo + 1);
        let wrong = || (0..self.elements.len()).filter(|index| self.elements[*index].wrong);
        for index in wrong() {
            for row in around(index / self.columns, rows) {
                pixels[row * self.columns..][around(index % self.columns, self.columns)].fill(NEAR_WRONG);
            }
        }
        wrong().for_each(|index| pixels[index] = WRONG);
        pixels
    }
}

#[cfg(not(feature = "pictures"))]
fn encode(_: usize, _: &[[u8; 3]]) -> Result<Vec<u8>, String> {
    Err(crate::text::not_compiled_in("PNG", "pictures"))
}

#[cfg(feature = "pictures")]
fn encode(columns: usize, pixels: &[[u8; 3]]) -> Result<Vec<u8>, png::EncodingError> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, columns as u32, (pixels.len() / columns) as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    writer.finish()?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_element_survives_reduction() {
        let reduced = Reduced::new(7, 4099, |row, column| {
            let wrong = (row, column) == (6, 4098);
            Element { expected: 1.0, actual: if wrong { f64::NAN } else { 1.0 }, wrong }
        });
        assert_eq!((reduced.columns, reduced.elements.len()), (820, 2 * 820));
        let difference = reduced.difference();
        assert_eq!(difference.iter().position(|pixel| *pixel == WRONG), Some(difference.len() - 1));
        assert_eq!(reduced.shades(|element| element.actual).last(), Some(&NOT_FINITE));
        assert!(encode(reduced.columns, &difference).unwrap().starts_with(b"\x89PNG"));
    }
}

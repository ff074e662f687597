//! Which bytes of a piece of memory hold data. All the others are guards, which must not change.

use std::ops::Range;

use super::{Fault, Kind, Mismatches, differing};
use crate::tensor::{mix, random_bytes};

/// The least that guards take on either side of the data.
pub const GUARD_BYTES: usize = 256;

/// Bytes that differ from place to place and from name to name, so that a kernel which copies one guard
/// over another is caught.
pub fn guard_bytes(name: &str, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    random_bytes(name.bytes().fold(0, |seed, byte| mix(seed, byte.into())), &mut bytes);
    bytes
}

/// Names a place that lies before or after `span`.
pub fn outside(at: usize, span: &Range<usize>) -> String {
    match at.checked_sub(span.end) {
        Some(past) => format!("byte {past} past the end"),
        None => format!("byte {} before the start", span.start - at),
    }
}

/// An *image* is all of the memory, and the *payload* is its data with the guards left out.
pub struct Guards {
    pub name: String,
    /// Of the image.
    pub size: usize,
    /// Where the data lies, in order.
    pub parts: Vec<Range<usize>>,
    /// What messages call a part, such as `row`.
    part_word: &'static str,
    /// What the gaps around the parts hold, end to end.
    bytes: Vec<u8>,
}

impl Guards {
    pub fn between(name: &str, size: usize, parts: Vec<Range<usize>>, part_word: &'static str) -> Self {
        let bytes = guard_bytes(name, size - parts.iter().map(Range::len).sum::<usize>());
        Self { name: name.into(), size, parts, part_word, bytes }
    }

    /// One part of `length` bytes, after a leading guard of `lead`.
    pub fn around(name: &str, lead: usize, length: usize) -> Self {
        Self::between(name, lead + length + GUARD_BYTES, std::iter::once(lead..lead + length).collect(), "part")
    }

    /// For the host's copy of data that the driver keeps in memory of its own.
    pub fn on_host(name: &str, length: usize) -> Self {
        Self::around(name, GUARD_BYTES, length)
    }

    pub fn payload_size(&self) -> usize {
        self.size - self.bytes.len()
    }

    /// From the first byte of data to the last.
    pub fn span(&self) -> Range<usize> {
        self.parts[0].start..self.parts[self.parts.len() - 1].end
    }

    /// Where each gap lies in the image, and what it should hold.
    pub fn gaps(&self) -> impl Iterator<Item = (Range<usize>, &[u8])> {
        let starts = [0].into_iter().chain(self.parts.iter().map(|part| part.end));
        let ends = self.parts.iter().map(|part| part.start).chain([self.size]);
        starts.zip(ends).scan(&self.bytes[..], |rest, (start, end)| Some((start..end, rest.split_off(..end - start)?)))
    }

    /// Writes the guards into an image.
    pub fn paint(&self, image: &mut [u8]) {
        self.gaps().for_each(|(gap, bytes)| image[gap].copy_from_slice(bytes));
    }

    pub fn image(&self, mut payload: &[u8]) -> Vec<u8> {
        let mut image = vec![0; self.size];
        self.paint(&mut image);
        for part in &self.parts {
            image[part.clone()].copy_from_slice(payload.split_off(..part.len()).expect("a payload fills every part"));
        }
        image
    }

    /// Takes an image apart, in place: its payload, and what its gaps held.
    pub fn separate<'a>(&self, image: &'a mut [u8]) -> (&'a mut [u8], Vec<u8>) {
        let found = self.gaps().map(|(gap, _)| &image[gap]).collect::<Vec<_>>().concat();
        let mut end = self.parts[0].end;
        for part in &self.parts[1..] {
            image.copy_within(part.clone(), end);
            end += part.len();
        }
        (&mut image[self.parts[0].start..end], found)
    }

    /// `found` is what the gaps hold, end to end.
    pub fn check(&self, mut found: &[u8]) -> Result<(), Fault> {
        let mut changed = Mismatches::among(self.bytes.len(), "byte");
        for (number, (gap, written)) in self.gaps().enumerate() {
            let found = found.split_off(..gap.len()).expect("every gap was read");
            for at in differing(written, found) {
                changed.add_byte(gap.start + at, written[at], found[at], || match number {
                    1.. if number < self.parts.len() => format!("byte {at} past {} {}", self.part_word, number - 1),
                    _ => outside(gap.start + at, &self.span()),
                });
            }
        }
        changed.verdict(Kind::StrayWrite, &self.name)
    }
}

//! Where a matrix's elements lie in its buffer.

use std::ops::Range;

use rayon::prelude::*;

use crate::device::{Buffer, Matrix};
use crate::tensor::ElementType;

/// A *line* is a run of elements in memory: a row, or a column if `by_columns`.
#[derive(Clone, Copy, Debug)]
pub struct Storage {
    pub element: ElementType,
    pub lines: usize,
    pub width: usize,
    pub by_columns: bool,
    pub transposed: bool,
    pub offset: usize,
    /// Elements between one line's end and the next one's start.
    pub padding: usize,
}

impl Storage {
    pub fn leading(&self) -> usize {
        self.width + self.padding
    }

    /// Elements in the buffer, which ends with the last line.
    pub fn length(&self) -> usize {
        self.offset + self.lines * self.leading() - self.padding
    }

    pub fn in_buffer<'a>(&self, buffer: &'a dyn Buffer) -> Matrix<'a> {
        Matrix { buffer, offset: self.offset, leading: self.leading(), transposed: self.transposed }
    }

    /// Turns a line and a position in it into a row and a column, and back.
    #[inline]
    pub fn orient(&self, first: usize, second: usize) -> (usize, usize) {
        if self.by_columns { (second, first) } else { (first, second) }
    }

    /// The row and column of element `index` of the dense lines.
    pub fn place(&self, index: usize) -> String {
        let (row, column) = self.orient(index / self.width, index % self.width);
        format!("[{row}, {column}]")
    }

    /// The same matrix with no offset and no padding.
    pub fn dense(self) -> Self {
        Self { offset: 0, padding: 0, ..self }
    }

    /// The bytes of the buffer that hold elements: each line, or all of them as one if there is no padding.
    pub fn parts(&self) -> impl Iterator<Item = Range<usize>> {
        let size = self.element.size();
        let (parts, length) = if self.padding == 0 { (1, self.lines * self.width) } else { (self.lines, self.width) };
        (0..parts)
            .map(|line| self.offset + line * self.leading())
            .map(move |start| start * size..(start + length) * size)
    }

    /// The buffer, with every element set to the `value` for its row and column. Bytes of all ones are NaN in
    /// every type, so padding that gets read shows in the result.
    pub fn make(&self, value: impl Fn(usize, usize) -> f64 + Sync) -> Vec<u8> {
        let padding = if self.length() == self.dense().length() { 0 } else { 0xff };
        let mut bytes = vec![padding; self.length() * self.element.size()];
        self.fill(&mut bytes, |row, column| self.element.round(value(row, column)));
        bytes
    }

    fn fill(&self, bytes: &mut [u8], bits: impl Fn(usize, usize) -> u64 + Sync) {
        fn store<const SIZE: usize>(line: &mut [u8], bits: impl Fn(usize) -> u64) {
            for (position, slot) in line.as_chunks_mut::<SIZE>().0.iter_mut().enumerate() {
                slot.copy_from_slice(&bits(position).to_le_bytes()[..SIZE]);
            }
        }
        let size = self.element.size();
        let lines = bytes[self.offset * size..].par_chunks_mut(self.leading() * size);
        lines.with_min_len(1 + (1 << 16) / self.width).enumerate().for_each(|(line, bytes)| {
            let bits = |position| {
                let (row, column) = self.orient(line, position);
                bits(row, column)
            };
            match size {
                2 => store::<2>(&mut bytes[..2 * self.width], bits),
                4 => store::<4>(&mut bytes[..4 * self.width], bits),
                _ => store::<8>(&mut bytes[..8 * self.width], bits),
            }
        });
    }

    pub fn line_word(&self) -> &'static str {
        if self.by_columns { "column" } else { "row" }
    }
}

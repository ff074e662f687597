//! Where a matrix's elements lie in its buffer.

use std::ops::Range;

use rayon::prelude::*;

use crate::device::{Buffer, Matrix};
use crate::tensor::ElementType;

/// A *line* is a run of numbers in memory: a row, or a column if `by_columns`. The lines of a batch are numbered
/// on from one matrix to the next. Every length counts numbers, and a complex element is two.
#[derive(Clone, Copy, Debug)]
pub struct Storage {
    pub element: ElementType,
    pub is_complex: bool,
    /// The matrices of the batch, and the lines in each.
    pub count: usize,
    pub lines: usize,
    pub width: usize,
    pub by_columns: bool,
    pub transposed: bool,
    pub conjugated: bool,
    pub offset: usize,
    /// Between one line's end and the next one's start.
    pub padding: usize,
    /// What lies between two matrices besides that.
    pub gap: usize,
}

/// A number in a matrix.
#[derive(Clone, Copy)]
pub struct Place {
    pub row: usize,
    pub column: usize,
    /// 1 for an imaginary part, and else 0.
    pub part: usize,
}

impl Storage {
    pub fn leading(&self) -> usize {
        self.width + self.padding
    }

    fn stride(&self) -> usize {
        self.lines * self.leading() + self.gap
    }

    pub fn all_lines(&self) -> usize {
        self.count * self.lines
    }

    /// Numbers in the buffer, which ends with the last line.
    pub fn length(&self) -> usize {
        self.offset + self.count * self.stride() - self.gap - self.padding
    }

    pub fn in_buffer<'a>(&self, buffer: &'a dyn Buffer) -> Matrix<'a> {
        let Self { element, transposed, conjugated, .. } = *self;
        let [offset, leading, stride] =
            [self.offset, self.leading(), self.stride()].map(|numbers| self.split(numbers).0);
        Matrix { buffer, element, offset, leading, stride, transposed, conjugated }
    }

    /// The element that a number belongs to, and which part of it that is.
    #[inline]
    pub fn split(&self, number: usize) -> (usize, usize) {
        let shift = usize::from(self.is_complex);
        (number >> shift, number & shift)
    }

    /// Turns a line and an element's position in it into a row and a column, and back.
    #[inline]
    pub fn orient(&self, first: usize, second: usize) -> (usize, usize) {
        if self.by_columns { (second, first) } else { (first, second) }
    }

    /// `line` is one of a single matrix.
    #[inline]
    pub fn place(&self, line: usize, position: usize) -> Place {
        let (position, part) = self.split(position);
        let (row, column) = self.orient(line, position);
        Place { row, column, part }
    }

    /// Number `index` of the dense lines, in words: `[2, 17]`, or `the real part of [2, 17] in matrix 3`.
    pub fn name(&self, index: usize) -> String {
        let line = index / self.width;
        let Place { row, column, part } = self.place(line % self.lines, index % self.width);
        let part = if self.is_complex { ["the real part of ", "the imaginary part of "][part] } else { "" };
        let matrix = if self.count > 1 { format!(" in matrix {}", line / self.lines) } else { String::new() };
        format!("{part}[{row}, {column}]{matrix}")
    }

    /// The same matrices with nothing before or between their lines.
    pub fn dense(self) -> Self {
        Self { offset: 0, padding: 0, gap: 0, ..self }
    }

    /// The bytes of the buffer that hold elements: each line, or all of them as one if nothing lies between.
    pub fn parts(&self) -> impl Iterator<Item = Range<usize>> {
        let size = self.element.size();
        let lines_in_part = if self.padding + self.gap == 0 { self.all_lines() } else { 1 };
        let starts = (0..self.all_lines()).step_by(lines_in_part);
        starts
            .map(|line| self.offset + line * self.leading() + line / self.lines * self.gap)
            .map(move |start| start * size..(start + lines_in_part * self.width) * size)
    }

    /// The buffer. `values` gives each matrix's numbers by their places. Bytes of all ones are NaN in every
    /// floating-point type, so padding that gets read shows in the result.
    pub fn make<F: Fn(Place) -> f64 + Sync>(&self, values: impl Fn(usize) -> F + Sync) -> Vec<u8> {
        let size = self.element.size();
        let padding = if self.length() == self.dense().length() { 0 } else { 0xff };
        let mut bytes = vec![padding; self.length() * size];
        let matrices = bytes[self.offset * size..].par_chunks_mut(self.stride() * size);
        matrices.enumerate().for_each(|(member, bytes)| self.fill(bytes, values(member)));
        bytes
    }

    fn fill(&self, bytes: &mut [u8], value: impl Fn(Place) -> f64 + Sync) {
        fn store<const SIZE: usize>(line: &mut [u8], bits: impl Fn(usize) -> u64) {
            for (position, slot) in line.as_chunks_mut::<SIZE>().0.iter_mut().enumerate() {
                slot.copy_from_slice(&bits(position).to_le_bytes()[..SIZE]);
            }
        }
        let size = self.element.size();
        let lines = bytes.par_chunks_mut(self.leading() * size).take(self.lines);
        lines.with_min_len(1 + (1 << 16) / self.width).enumerate().for_each(|(line, bytes)| {
            let bits = |position| {
                let place = self.place(line, position);
                let value = value(place);
                self.element.round(if self.conjugated && place.part == 1 { -value } else { value })
            };
            let bytes = &mut bytes[..size * self.width];
            match size {
                1 => store::<1>(bytes, bits),
                2 => store::<2>(bytes, bits),
                4 => store::<4>(bytes, bits),
                _ => store::<8>(bytes, bits),
            }
        });
    }

    pub fn line_word(&self) -> &'static str {
        if self.by_columns { "column" } else { "row" }
    }
}

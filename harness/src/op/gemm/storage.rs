//! Where a matrix's elements lie in its buffer.

use std::ops::Range;

use rayon::prelude::*;

use crate::attempt::Fault;
use crate::attempt::guarded::changes;
use crate::device::gemm::Matrix;
use crate::device::memory::Buffer;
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

    pub fn line<'a>(&self, bytes: &'a [u8], line: usize) -> &'a [u8] {
        &bytes[(self.offset + line * self.leading()) * self.element.size()..][..self.width * self.element.size()]
    }

    /// Sets every element to the `bits` for its row and column.
    pub fn fill(&self, bytes: &mut [u8], bits: impl Fn(usize, usize) -> u64 + Sync) {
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

    /// The bytes before each line that belong to no element.
    fn gaps(&self) -> impl Iterator<Item = Range<usize>> {
        let size = self.element.size();
        let start = |line| self.offset + line * self.leading();
        let between = (1..self.lines).map(move |line| (start(line) - self.padding) * size..start(line) * size);
        std::iter::once(0..self.offset * size).chain(between)
    }

    pub fn fill_padding(&self, bytes: &mut [u8], byte: u8) {
        self.gaps().for_each(|gap| bytes[gap].fill(byte));
    }

    pub fn check_padding(&self, before: &[u8], after: &[u8]) -> Result<(), Fault> {
        let changed = |(line, gap): (usize, Range<usize>)| Some((line, changes(&before[gap.clone()], &after[gap])?.0));
        let changed: Vec<_> = self.gaps().enumerate().filter_map(changed).collect();
        let Some((line, _)) = changed.first() else { return Ok(()) };
        Err(Fault::Wrong(format!(
            "c: {} of padding changed, first before {} {line}",
            crate::text::count(changed.iter().map(|(_, count)| count).sum(), "byte"),
            self.line_word()
        )))
    }

    pub fn line_word(&self) -> &'static str {
        if self.by_columns { "column" } else { "row" }
    }
}

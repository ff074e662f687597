//! The keys of a `copy` case, and their checks.

use serde::Deserialize;

use super::pieces::Pieces;
use super::site::End;
use super::{Origin, Transfer};
use crate::device::Placement;
use crate::keys::{Files, Mistake, Mistakes};
use crate::op::{Operation, OperationKeys};
use crate::text::count;

/// The host keeps three images of the memory at each end.
const MAX_BYTES: usize = 8 << 30;
const MAX_PATTERN: usize = 128;
const MAX_PIECES: usize = 1 << 20;
const MAX_THREADS: usize = 256;

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct Keys {
    /// Bytes to copy in one run.
    size: Option<usize>,
    /// A rectangle in place of `size`: bytes a row, rows, and perhaps slices.
    extent: Option<Vec<usize>>,
    /// The source, which holds random bytes.
    from: Option<EndKeys>,
    /// In place of `from`: bytes that the device repeats over the destination. CUDA takes 1, 2 or 4.
    fill: Option<Vec<u8>>,
    /// The destination.
    to: EndKeys,
    /// With `size`: makes the copy as up to this many calls; one a thread by default.
    pieces: Option<usize>,
    /// With `size`: host threads that make those calls at once; 1 by default.
    threads: Option<usize>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
struct EndKeys {
    memory: Kind,
    /// With `size`: the first byte.
    offset: Option<usize>,
    /// With `extent`: the first byte, row and slice.
    origin: Option<Vec<usize>>,
    /// Bytes from one row to the next. By default, no more than the rectangle needs.
    row_pitch: Option<usize>,
    /// Bytes from one slice to the next, a multiple of the row pitch.
    slice_pitch: Option<usize>,
    /// A sub-buffer ends with the last byte copied, not with the last whole slice.
    #[serde(default)]
    trimmed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Ordinary host memory.
    Pageable,
    /// Page-locked host memory.
    Pinned,
    /// A buffer of its own.
    Device,
    /// A buffer whose row pitch the device chooses.
    Pitched,
    /// Part of a larger buffer.
    SubBuffer,
    /// A buffer that the host writes and reads by mapping it.
    Mapped,
    /// For `to`: the source's own buffer.
    Same,
    /// For `to`: another sub-buffer of the source's parent.
    Sibling,
}

impl Kind {
    pub fn on_host(self) -> bool {
        matches!(self, Self::Pageable | Self::Pinned)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Pageable => "pageable",
            Self::Pinned => "pinned",
            Self::Device | Self::Same => "device",
            Self::Pitched => "pitched",
            Self::SubBuffer | Self::Sibling => "sub-buffer",
            Self::Mapped => "mapped",
        }
    }
}

fn padded(key: &str, given: &[usize], filler: usize) -> Result<[usize; 3], Mistake> {
    if !(1..=3).contains(&given.len()) || given.iter().any(|number| !(filler..=MAX_BYTES).contains(number)) {
        return Err(Mistake::new(key, format!("give 1 to 3 numbers, each from {filler} to {MAX_BYTES}")));
    }
    Ok(std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(filler)))
}

impl EndKeys {
    fn check(&self, table: &str, extent: [usize; 3], rectangular: bool) -> Result<End, Mistakes> {
        let mut mistakes = Mistakes::default();
        let pitched = self.memory == Kind::Pitched;
        let mut refuse = |wrong: bool, key: &str, message: &str| {
            mistakes.0.extend(wrong.then(|| Mistake::new(format!("{table}.{key}"), message)));
        };
        refuse(rectangular && self.offset.is_some(), "offset", "a rectangle starts at an `origin`, not an `offset`");
        refuse(!rectangular && self.origin.is_some(), "origin", "`size` bytes start at an `offset`, not an `origin`");
        refuse(!rectangular && pitched, "memory", "pitched memory holds rows; give `extent` in place of `size`");
        let part = matches!(self.memory, Kind::SubBuffer | Kind::Sibling);
        refuse(self.trimmed && !part, "trimmed", "only a sub-buffer can be trimmed");
        for (key, pitch) in [("row_pitch", self.row_pitch), ("slice_pitch", self.slice_pitch)] {
            refuse(pitch.is_some() && !rectangular, key, "a pitch goes with `extent`, not with `size`");
            refuse(pitch.is_some() && pitched, key, "the device chooses the pitch of pitched memory");
        }
        mistakes.finish()?;

        let mistake = |key: &str, message: String| Err(Mistake::new(format!("{table}.{key}"), message).into());
        let origin = match &self.origin {
            Some(origin) => padded(&format!("{table}.origin"), origin, 0)?,
            None => [self.offset.unwrap_or(0), 0, 0],
        };
        let least_row = origin[0].saturating_add(extent[0]);
        let row_pitch = self.row_pitch.unwrap_or(least_row);
        if row_pitch < least_row {
            return mistake("row_pitch", format!("the rectangle needs rows of {least_row} bytes or more"));
        }
        let least_slice = row_pitch.saturating_mul(origin[1] + extent[1]);
        let slice_pitch = self.slice_pitch.unwrap_or(least_slice);
        if slice_pitch.saturating_mul(origin[2] + extent[2]) > MAX_BYTES {
            return mistake("memory", format!("this end takes more than the limit of {} GiB", MAX_BYTES >> 30));
        }
        if slice_pitch < least_slice || !slice_pitch.is_multiple_of(row_pitch) {
            return mistake(
                "slice_pitch",
                format!("this must be a multiple of {row_pitch}, and {least_slice} or more"),
            );
        }
        Ok(End { kind: self.memory, trimmed: self.trimmed, placement: Placement { origin, row_pitch, slice_pitch } })
    }
}

fn check_pair(from: &End, to: &End, extent: [usize; 3]) -> Result<(), Mistake> {
    let source = from.span(extent);
    let target = to.span(extent);
    let (key, message) = match (from.kind, to.kind) {
        (Kind::Same | Kind::Sibling, _) => ("from.memory", "only the destination can be `same` or `sibling`"),
        (from, to) if from.on_host() && to.on_host() => {
            ("to.memory", "both ends are host memory, so no device takes part")
        }
        (from, Kind::Same) if from != Kind::Device => ("to.memory", "`same` needs a source in `device` memory"),
        (from, Kind::Sibling) if from != Kind::SubBuffer => ("to.memory", "`sibling` needs a `sub_buffer` as source"),
        (_, Kind::Same) if source.start < target.end && target.start < source.end => {
            ("to.memory", "the source and the destination overlap, which no API defines")
        }
        _ => return Ok(()),
    };
    Err(Mistake::new(key, message))
}

fn check_fill(pattern: &[u8], to: &End, size: Option<usize>) -> Result<(), Mistake> {
    let length = pattern.len();
    let whole = |bytes: usize| bytes.is_multiple_of(pattern.len());
    if !length.is_power_of_two() || length > MAX_PATTERN {
        Err(Mistake::new("fill", format!("a pattern has 1, 2, 4 and so on up to {MAX_PATTERN} bytes, not {length}")))
    } else if !size.is_some_and(whole) || !whole(to.placement.origin[0]) {
        Err(Mistake::new("fill", format!("this pattern needs a `size` and an `offset` that are multiples of {length}")))
    } else if !matches!(to.kind, Kind::Device | Kind::SubBuffer | Kind::Mapped) {
        Err(Mistake::new("to.memory", "only `device`, `sub_buffer` and `mapped` memory can be filled"))
    } else {
        Ok(())
    }
}

impl Keys {
    fn pieces(&self, size: usize) -> Result<Pieces, Mistake> {
        for (key, given, most) in [("pieces", self.pieces, MAX_PIECES), ("threads", self.threads, MAX_THREADS)] {
            if given.is_some() && self.extent.is_some() {
                return Err(Mistake::new(key, format!("`{key}` goes with `size`, not with `extent`")));
            } else if given.is_some_and(|given| !(1..=most).contains(&given)) {
                return Err(Mistake::new(key, format!("give a number from 1 to {most}")));
            }
        }
        let threads = self.threads.unwrap_or(1);
        let pattern = self.fill.as_ref().map_or(1, |fill| fill.len().max(1));
        let bytes = size.div_ceil(self.pieces.unwrap_or(threads)).next_multiple_of(pattern);
        match size.div_ceil(bytes) {
            made if made < threads => {
                Err(Mistake::new("threads", format!("the copy has only {} to share", count(made, "piece"))))
            }
            _ => Ok(Pieces { bytes, threads }),
        }
    }
}

impl OperationKeys for Keys {
    fn check(self, _: &Files) -> Result<Box<dyn Operation>, Mistakes> {
        let extent = match (self.size, &self.extent) {
            (Some(size @ 1..=MAX_BYTES), None) => [size, 1, 1],
            (Some(_), None) => {
                return Err(Mistake::new("size", format!("a size is from 1 to {MAX_BYTES} bytes")).into());
            }
            (None, Some(extent)) => padded("extent", extent, 1)?,
            _ => return Err(Mistake::new("op", "a copy needs either `size` or `extent`").into()),
        };
        let mut mistakes = Mistakes::default();
        let rectangular = self.extent.is_some();
        let pieces = mistakes.note(self.pieces(extent[0]));
        let to = mistakes.note(self.to.check("to", extent, rectangular));
        let from = mistakes.note(match (self.from, self.fill) {
            (Some(from), None) => from.check("from", extent, rectangular).map(Origin::Memory),
            (None, Some(pattern)) => Ok(Origin::Pattern(pattern)),
            _ => Err(Mistake::new("op", "a copy needs either `from` or `fill`").into()),
        });
        let (Some(from), Some(to), Some(pieces)) = (from, to, pieces) else { return Err(mistakes) };
        match &from {
            Origin::Memory(from) => check_pair(from, &to, extent)?,
            Origin::Pattern(pattern) => check_fill(pattern, &to, self.size)?,
        }
        Ok(Box::new(Transfer { extent, rectangular, pieces, from, to }))
    }
}

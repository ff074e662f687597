//! Checks a `storage` case, and resolves its names.

use std::ops::Range;

use indexmap::IndexMap;

use super::keys::{BufferKeys, Demand, FileKeys, Keys, TransferKeys};
use crate::device::storage::{Direction, PAGE, Submission};
use crate::keys::{Files, Mistake, Mistakes};
use crate::op::{Operation, OperationKeys};
use crate::text::suggest;

const MAX_BYTES: usize = 1 << 50;
const MAX_PIECES: usize = 4096;
const MAX_THREADS: usize = 256;

pub struct Plan {
    pub files: IndexMap<String, FileKeys>,
    pub buffers: IndexMap<String, BufferKeys>,
    pub transfers: Vec<Transfer>,
    pub path: Option<Demand>,
}

/// One end of a transfer. Stores are numbered files first, then buffers.
#[derive(Clone, Copy)]
pub struct Spot {
    pub store: usize,
    pub offset: usize,
}

pub struct Transfer {
    /// From 1, for messages.
    pub number: usize,
    pub direction: Direction,
    pub file: Spot,
    pub buffer: Spot,
    pub size: usize,
    pub api: Submission,
    pieces: usize,
    pub threads: usize,
    pub together: bool,
    pub any_rest: bool,
    /// A write to a read-only file.
    pub must_fail: bool,
}

impl Transfer {
    pub fn source(&self) -> Spot {
        if self.direction == Direction::Read { self.file } else { self.buffer }
    }

    pub fn target(&self) -> Spot {
        if self.direction == Direction::Read { self.buffer } else { self.file }
    }

    /// No two share a page of the file, since cuFile leaves the locking of shared pages to its caller.
    pub fn pieces(&self) -> Vec<Range<usize>> {
        let cut = |number: usize| {
            (self.file.offset + self.size * number / self.pieces).next_multiple_of(PAGE) - self.file.offset
        };
        let mut cuts: Vec<_> =
            [0].into_iter().chain((1..=self.pieces).map(|number| cut(number).min(self.size))).collect();
        cuts.dedup();
        cuts.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }

    /// Why this cannot be submitted along with `earlier` ones, and still be checked afterwards.
    fn conflict(&self, earlier: &[Self]) -> Option<&'static str> {
        let source = self.source().store;
        let target = self.target().store;
        if self.api == Submission::Sync || earlier.last().is_none_or(|last| last.api != self.api) {
            Some("`together` needs a transfer before it, both with `api = \"batch\"` or both with `api = \"stream\"`")
        } else if earlier.iter().chain([self]).any(|transfer| transfer.threads > 1) {
            Some("transfers that go together have one thread")
        } else if earlier.iter().any(|other| [other.source().store, other.target().store].contains(&target)) {
            Some("this would overwrite an end of an earlier transfer before that is checked")
        } else if self.api == Submission::Batch && earlier.iter().any(|other| other.target().store == source) {
            Some("a batch has no order, so this cannot take what an earlier transfer in it brings")
        } else {
            None
        }
    }
}

fn bounded(key: String, value: usize, least: usize, most: usize) -> Result<usize, Mistake> {
    let wrong = || Mistake::new(key, format!("this must be from {least} to {most}, not {value}"));
    (least..=most).contains(&value).then_some(value).ok_or_else(wrong)
}

fn index_of<T>(key: String, name: &str, known: &IndexMap<String, T>, what: &str) -> Result<usize, Mistake> {
    let help = || suggest(name, known.keys().map(String::as_str));
    known.get_index_of(name).ok_or_else(|| Mistake::new(key, format!("there is no {what} `{name}`")).help(help()))
}

impl Keys {
    fn transfer(&self, index: usize, keys: &TransferKeys) -> Result<Transfer, Mistakes> {
        let key = |key: &str| format!("transfers.{index}.{key}");
        let mut mistakes = Mistakes::default();
        let file = mistakes.note(match (&keys.read, &keys.write) {
            (Some(name), None) => index_of(key("read"), name, &self.files, "file"),
            (None, Some(name)) => index_of(key("write"), name, &self.files, "file"),
            _ => Err(Mistake::new(
                format!("transfers.{index}"),
                "a transfer needs either `read` or `write`, with a file's name",
            )),
        });
        let buffer = mistakes.note(index_of(key("buffer"), &keys.buffer, &self.buffers, "buffer"));
        let threads = keys.threads.unwrap_or(1);
        let pieces = keys.pieces.or(keys.threads).unwrap_or(1);
        mistakes.note(bounded(key("size"), keys.size, 1, MAX_BYTES));
        mistakes.note(bounded(key("file_offset"), keys.file_offset, 0, MAX_BYTES));
        if mistakes.note(bounded(key("threads"), threads, 1, MAX_THREADS)).is_some() {
            mistakes.note(bounded(key("pieces"), pieces, threads, MAX_PIECES));
        }
        let (Some(file), Some(buffer)) = (file, buffer) else { return Err(mistakes) };
        let end = keys.buffer_offset.saturating_add(keys.size);
        let room = self.buffers[buffer].size;
        if keys.any_rest && keys.read.is_none() {
            mistakes.add(key("any_rest"), "only a read can meet the end of a file");
        }
        if end > room {
            mistakes.add(key("size"), format!("the transfer ends at byte {end}, and `{}` has {room}", keys.buffer));
        }
        mistakes.finish()?;
        Ok(Transfer {
            number: index + 1,
            direction: if keys.read.is_some() { Direction::Read } else { Direction::Write },
            file: Spot { store: file, offset: keys.file_offset },
            buffer: Spot { store: self.files.len() + buffer, offset: keys.buffer_offset },
            size: keys.size,
            api: keys.api,
            pieces,
            threads,
            together: keys.together,
            any_rest: keys.any_rest,
            must_fail: keys.write.is_some() && self.files[file].read_only,
        })
    }

    pub(super) fn plan(self) -> Result<Plan, Mistakes> {
        let mut mistakes = Mistakes::default();
        for (name, file) in &self.files {
            mistakes.note(bounded(format!("files.{name}.size"), file.size, 0, MAX_BYTES));
        }
        for (name, buffer) in &self.buffers {
            mistakes.note(bounded(format!("buffers.{name}.size"), buffer.size, 1, MAX_BYTES));
        }
        if self.transfers.is_empty() {
            mistakes.add("transfers", "the case has no transfer, so it would check nothing");
        }
        let checked = self.transfers.iter().enumerate().map(|(index, keys)| mistakes.note(self.transfer(index, keys)));
        let transfers: Vec<_> = checked.collect::<Vec<_>>().into_iter().collect::<Option<_>>().unwrap_or_default();
        for group in transfers.chunk_by(|_, next| next.together) {
            for (place, transfer) in group.iter().enumerate().filter(|(_, transfer)| transfer.together) {
                let key = format!("transfers.{}.together", transfer.number - 1);
                mistakes.0.extend(transfer.conflict(&group[..place]).map(|why| Mistake::new(key, why)));
            }
        }
        mistakes.finish()?;
        Ok(Plan { files: self.files, buffers: self.buffers, transfers, path: self.path })
    }
}

impl OperationKeys for Keys {
    fn check(self, _: &Files) -> Result<Box<dyn Operation>, Mistakes> {
        Ok(Box::new(self.plan()?))
    }
}

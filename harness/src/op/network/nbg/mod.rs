//! Vivante's network binary graph (NBG) files, read with no driver.
//!
//! The driver takes a file in memory without its length, so every section is checked to lie
//! inside the file before the driver sees it.

mod entry;
mod format1;
mod format2;
mod reader;
#[cfg(test)]
mod sample;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fmt;

use reader::Reader;

use crate::device::network::{Chip, Signature};
use crate::keys::Place;

const MAGIC: &[u8] = b"VPMN";
const NAME_BYTES: usize = 64;
/// Offsets in the file have 32 bits.
const MAX_BYTES: u64 = 4 << 30;

/// What a file says about itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Nbg {
    pub format: Format,
    pub chip: Chip,
    pub name: String,
    pub signature: Signature,
}

/// The version of the file layout: the major number in the high half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Format(pub u32);

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{} ({:#010x})", self.0 >> 16, self.0 & 0xffff, self.0)
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum NbgError {
    #[error("not an NBG file: it does not start with `VPMN`{0}")]
    NotNbg(&'static str),
    #[error("the NBG is truncated: it has {length} bytes and needs at least {needed}")]
    Truncated { length: usize, needed: u64 },
    #[error("the NBG has format {0}; proofmark reads formats 1 and 2")]
    UnknownFormat(Format),
    #[error("the NBG is damaged: {0}")]
    Damaged(String),
    #[error("the NBG has {0}, which proofmark does not support")]
    Unsupported(String),
}

type Result<T> = std::result::Result<T, NbgError>;

impl Nbg {
    /// The description and the bytes of a file. An error starts with the file's name.
    pub fn read(place: &Place) -> std::result::Result<(Self, Cow<'static, [u8]>), String> {
        let read = || -> anyhow::Result<_> {
            anyhow::ensure!(place.size()? <= MAX_BYTES, "an NBG may have up to {} GiB", MAX_BYTES >> 30);
            anyhow::ensure!(place.is_file(), "this is not a plain file");
            let bytes = place.read()?;
            Ok((Self::parse(&bytes)?, bytes))
        };
        read().map_err(|error| format!("{place}: {error}"))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        if !bytes.starts_with(MAGIC) {
            return Err(NbgError::NotNbg(likely_content(bytes)));
        }
        let file = Reader::new(bytes);
        let format = Format(file.u32(4)?);
        let chip = Chip(file.u32(8)?);
        let (name, signature) = match format.0 >> 16 {
            1 => format1::parse(file, format)?,
            2 => format2::parse(file, format)?,
            _ => return Err(NbgError::UnknownFormat(format)),
        };
        if signature.outputs.is_empty() {
            return Err(NbgError::Damaged("it lists no output".into()));
        }
        Ok(Self { format, chip, name, signature })
    }
}

/// Names the files that people most often have in place of an NBG.
fn likely_content(bytes: &[u8]) -> &'static str {
    if bytes.is_empty() {
        " (it is empty)"
    } else if bytes.starts_with(b"version https://git-lfs") {
        " (it is a Git LFS pointer; run `git lfs pull`)"
    } else if bytes.get(4..8) == Some(b"TFL3") {
        " (it is a TensorFlow Lite model; compile it for the chip first)"
    } else {
        ""
    }
}

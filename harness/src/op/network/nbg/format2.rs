//! Format 2: a length, a checksum and a directory of typed sections.
//!
//! The layout is not published. It was worked out from files of version 2.5, and every run
//! compares what it gives with the driver's own answers.

use super::entry::Layout;
use super::{Format, NbgError, Reader, Result};
use crate::device::network::Signature;

const CHECKSUM: usize = 12;
const FILE_LENGTH: usize = 16;
const DIRECTORY_OFFSET: usize = 48;
const DIRECTORY_ENTRY_BYTES: usize = 52;
const DIRECTORY_ENTRIES: usize = 56;

/// The only version whose checksum has been seen.
const CHECKSUMMED: Format = Format(0x0002_0005);

const INPUTS: u32 = 1;
const OUTPUTS: u32 = 2;
const NETWORK: u32 = 35;

pub fn parse(file: Reader, format: Format) -> Result<(String, Signature)> {
    let file = file.section(0, file.size(FILE_LENGTH)?)?;
    let entry_bytes = file.size(DIRECTORY_ENTRY_BYTES)?;
    if entry_bytes < 36 {
        return Err(NbgError::Damaged(format!("its directory has entries of {entry_bytes} bytes")));
    }
    if format == CHECKSUMMED && file.u32(CHECKSUM)? != checksum(file.bytes) {
        return Err(NbgError::Damaged("its contents do not match its checksum".into()));
    }
    let directory =
        file.section(file.size(DIRECTORY_OFFSET)?, file.size(DIRECTORY_ENTRIES)?.saturating_mul(entry_bytes))?;

    let mut name = String::new();
    let mut signature = Signature::default();
    for entry in directory.bytes.chunks_exact(entry_bytes).map(Reader::new) {
        let section = file.section(entry.size(4)?, entry.size(12)?)?;
        let layout = Layout::FORMAT_2.at_least(entry.size(32)?);
        match entry.u32(0)? {
            INPUTS => signature.inputs = layout.read_table(section, "input")?,
            OUTPUTS => signature.outputs = layout.read_table(section, "output")?,
            NETWORK => name = section.name(0).unwrap_or_default(),
            _ => {}
        }
    }
    Ok((name, signature))
}

/// CRC-32 of the file with the checksum's own field as zero.
fn checksum(file: &[u8]) -> u32 {
    let mut crc = crc32fast::Hasher::new();
    crc.update(&file[..CHECKSUM]);
    crc.update(&[0; 4]);
    crc.update(&file[CHECKSUM + 4..]);
    crc.finalize()
}

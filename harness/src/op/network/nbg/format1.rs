//! Format 1: a fixed header, then (offset, length) pairs that locate the sections.

use super::entry::Layout;
use super::{Format, NbgError, Reader, Result};
use crate::device::network::{Port, Signature};

const NAME: usize = 12;
const INPUT_COUNT: usize = 84;
const OUTPUT_COUNT: usize = 88;
const PAIR_BYTES: usize = 8;

pub fn parse(file: Reader, format: Format) -> Result<(String, Signature)> {
    let minor = format.0 & 0xffff;
    let directory = match minor {
        ..0x03 => 112,
        0x03..0x08 => 368,
        _ => 376,
    };
    let layout = match minor {
        ..0x04 => Layout::UNNAMED,
        0x04..0x0b => Layout::RANK_4,
        _ => Layout::RANK_6,
    };
    check_sections(file, directory)?;

    let ports = |role: &str, pair: usize, count: usize| -> Result<Vec<Port>> {
        let table = file.section(file.size(pair)?, file.size(pair + 4)?)?;
        let ports = layout.read_table(table, role)?;
        let count = file.size(count)?;
        if ports.len() != count {
            let held = ports.len();
            return Err(NbgError::Damaged(format!("its header counts {count} {role}s and its table holds {held}")));
        }
        Ok(ports)
    };
    let signature = Signature {
        inputs: ports("input", directory, INPUT_COUNT)?,
        outputs: ports("output", directory + PAIR_BYTES, OUTPUT_COUNT)?,
    };
    Ok((file.name(NAME)?, signature))
}

/// Each version adds pairs and none records how many, but they stop where the first section starts.
fn check_sections(file: Reader, directory: usize) -> Result<()> {
    let mut first_section = usize::MAX;
    let mut needed = 0;
    let mut pair = directory;
    while pair + PAIR_BYTES <= first_section {
        let offset = file.size(pair)?;
        let length = file.size(pair + 4)?;
        pair += PAIR_BYTES;
        if length > 0 {
            if offset < pair {
                return Err(NbgError::Damaged("a section overlaps its header".into()));
            }
            first_section = first_section.min(offset);
            needed = needed.max(offset.saturating_add(length));
        }
    }
    file.section(0, needed).map(drop)
}

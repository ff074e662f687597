//! Cuts a byte stream at its start codes, holding one NAL unit at a time.

use std::io::BufRead;

use anyhow::{Result, ensure};

use super::{PACKET_LIMIT, check_length};

/// A NAL unit with the zeros and start code before it.
pub struct Unit {
    pub bytes: Vec<u8>,
    pub offset: u64,
    header: usize,
}

impl Unit {
    pub fn body(&self) -> &[u8] {
        &self.bytes[self.header..]
    }
}

pub struct Units<R> {
    reader: R,
    offset: u64,
    /// The start code that ended the last unit.
    start_code: Vec<u8>,
}

impl<R: BufRead> Units<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, offset: 0, start_code: Vec::new() }
    }

    pub fn next(&mut self) -> Result<Option<Unit>> {
        if self.offset == 0 && self.start_code.is_empty() {
            let mut lead = Vec::new();
            self.read_to_start_code(&mut lead)?;
            ensure!(
                lead.iter().all(|&byte| byte == 0),
                "it does not begin with a start code, so it is not an Annex B stream; \
                 `ffmpeg -i FILE -c:v copy OUT.h264` takes one out of a container"
            );
            self.start_code.splice(..0, lead);
        }
        let mut bytes = std::mem::take(&mut self.start_code);
        if bytes.last() != Some(&1) {
            return Ok(None);
        }
        let header = bytes.len();
        self.read_to_start_code(&mut bytes)?;
        let offset = self.offset;
        self.offset += bytes.len() as u64;
        Ok(Some(Unit { bytes, offset, header }))
    }

    /// Appends what comes before the next start code, and keeps that code.
    fn read_to_start_code(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        let start = bytes.len();
        loop {
            let room = (PACKET_LIMIT + 1).saturating_sub(bytes.len());
            let mut limited = std::io::Read::take(&mut self.reader, room as u64);
            let read = limited.read_until(1, bytes)?;
            check_length("NAL unit", self.offset, bytes.len())?;
            let new = &bytes[start..];
            if new.ends_with(&[0, 0, 1]) {
                let length = if new.ends_with(&[0, 0, 0, 1]) { 4 } else { 3 };
                self.start_code = bytes.split_off(bytes.len() - length);
                return Ok(());
            }
            if read == 0 {
                return Ok(());
            }
        }
    }
}

//! Splits an H.264 or H.265 byte stream into packets of one picture each.
//!
//! It reads headers only as far as it must to find where pictures begin and what they ask of
//! a decoder, and holds one picture at a time.

mod bits;
mod h264;
mod h265;
#[cfg(test)]
mod tests;
mod units;

use std::io::BufRead;

use anyhow::{Context, Result, ensure};

use self::bits::Bits;
use self::units::Units;
use crate::device::decode::{Chroma, Codec, Packet, Role, Sequence};

/// Several times what the highest level of either codec allows for one picture.
const PACKET_LIMIT: usize = 256 << 20;
/// Level 6.2 ends at 16,888.
const SIDE_LIMIT: u32 = 32_767;

fn check_length(what: &str, offset: u64, length: usize) -> Result<()> {
    ensure!(length <= PACKET_LIMIT, "the {what} at byte {offset} is longer than {} MiB", PACKET_LIMIT >> 20);
    Ok(())
}

/// What a NAL unit means for the division into pictures.
enum Meaning {
    /// Belongs to the next picture, unless more slices of this one follow.
    Prefix,
    FirstSlice(Picture),
    LaterSlice,
    /// A slice of another layer or view. Like the next, it stays with whatever precedes it.
    UpperLayer,
    Other,
}

struct Picture {
    sequence: Sequence,
    role: Role,
    order: (u32, u32),
}

/// The parameter sets and the picture seen last.
pub struct Headers(Syntax);

enum Syntax {
    H264(h264::Headers),
    H265(h265::Headers),
}

impl Headers {
    pub fn new(codec: Codec) -> Self {
        Self(match codec {
            Codec::H264 => Syntax::H264(h264::Headers::default()),
            Codec::H265 => Syntax::H265(h265::Headers::default()),
        })
    }

    fn read(&mut self, unit: &[u8]) -> Result<Meaning> {
        let mut bits = Bits::new(unit);
        if unit.iter().all(|&byte| byte == 0) {
            return Ok(Meaning::Other);
        }
        ensure!(!bits.flag()?, "its forbidden bit is set");
        match &mut self.0 {
            Syntax::H264(headers) => headers.read(&mut bits),
            Syntax::H265(headers) => headers.read(&mut bits),
        }
    }
}

pub struct Packets<R> {
    units: Units<R>,
    headers: Headers,
    current: Option<Packet>,
    prefix: Vec<u8>,
    count: u64,
    failed: bool,
    /// In what has been read so far.
    pub has_upper_layers: bool,
}

impl<R: BufRead> Packets<R> {
    pub fn new(codec: Codec, reader: R) -> Self {
        Self::resume(Headers::new(codec), reader)
    }

    /// Continues a stream whose earlier part left `headers`.
    pub fn resume(headers: Headers, reader: R) -> Self {
        let units = Units::new(reader);
        Self { units, headers, current: None, prefix: Vec::new(), count: 0, failed: false, has_upper_layers: false }
    }

    pub fn into_headers(self) -> Headers {
        self.headers
    }

    fn read(&mut self) -> Result<Option<Packet>> {
        while let Some(unit) = self.units.next()? {
            let meaning = (self.headers.read(unit.body()))
                .with_context(|| format!("the NAL unit at byte {} is invalid", unit.offset))?;
            self.has_upper_layers |= matches!(meaning, Meaning::UpperLayer);
            let joins_current = match meaning {
                Meaning::LaterSlice => true,
                Meaning::UpperLayer | Meaning::Other => self.prefix.is_empty(),
                Meaning::Prefix | Meaning::FirstSlice(_) => false,
            };
            self.prefix.extend_from_slice(&unit.bytes);
            let held = self.current.as_ref().map_or(0, |packet| packet.bytes.len());
            check_length("picture", unit.offset, held + self.prefix.len())?;
            let at_end = |bytes: &[u8]| bytes.len() - unit.body().len()..bytes.len();
            if let Meaning::FirstSlice(Picture { sequence, role, order }) = meaning {
                let last_slice = at_end(&self.prefix);
                let bytes = std::mem::take(&mut self.prefix);
                let next = Packet { index: self.count, bytes, last_slice, sequence, role, order, display: true };
                self.count += 1;
                if let Some(finished) = self.current.replace(next) {
                    return Ok(Some(finished));
                }
            } else if joins_current && let Some(packet) = &mut self.current {
                packet.bytes.append(&mut self.prefix);
                if matches!(meaning, Meaning::LaterSlice) {
                    packet.last_slice = at_end(&packet.bytes);
                }
            }
        }
        Ok(self.current.take().map(|mut last| {
            last.bytes.append(&mut self.prefix);
            last
        }))
    }
}

impl<R: BufRead> Iterator for Packets<R> {
    type Item = Result<Packet>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        let packet = self.read();
        self.failed = packet.is_err();
        packet.transpose()
    }
}

fn chroma_format(bits: &mut Bits) -> Result<Chroma> {
    let formats = [Chroma::Monochrome, Chroma::Yuv420, Chroma::Yuv422, Chroma::Yuv444];
    Ok(formats[bits.at_most(3, "chroma_format_idc")? as usize])
}

fn bit_depth(bits: &mut Bits) -> Result<u8> {
    Ok(8 + bits.at_most(8, "bit_depth_minus8")? as u8)
}

/// Reads the cropping window, whose offsets count `unit`s, and gives the size that it leaves.
fn cropped(bits: &mut Bits, coded: (usize, usize), unit: (usize, usize)) -> Result<(usize, usize)> {
    let crops = bits.flag()?;
    let mut side = |coded: usize, unit: usize| {
        let mut cut = 0;
        if crops {
            cut += bits.at_most(SIDE_LIMIT, "a cropping offset")?;
            cut += bits.at_most(SIDE_LIMIT, "a cropping offset")?;
        }
        let left = coded.saturating_sub(cut as usize * unit);
        ensure!(left > 0, "the picture is empty");
        Ok(left)
    };
    Ok((side(coded.0, unit.0)?, side(coded.1, unit.1)?))
}

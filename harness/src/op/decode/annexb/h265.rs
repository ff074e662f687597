//! H.265 headers. Clause numbers are those of ITU-T H.265.

use std::collections::HashMap;

use anyhow::{Context, Result};

use super::{Bits, Meaning, Picture, SIDE_LIMIT, bit_depth, chroma_format, cropped};
use crate::device::decode::{Chroma, Codec, Role, Sequence, Shape};

const CLEAN_RANDOM_ACCESS: u32 = 21;
const SCREEN_CONTENT_PROFILES: [u32; 2] = [9, 11];
const PROFILE_BITS: u32 = 88;
const LEVEL_BITS: u32 = 8;

#[derive(Default)]
pub struct Headers {
    sequence_sets: HashMap<u32, SequenceSet>,
    picture_sets: HashMap<u32, PictureSet>,
    within_sequence: bool,
    /// Whether the pictures that skipped leading pictures refer to were decoded (8.1.3).
    leading_pictures_decodable: bool,
}

struct SequenceSet {
    sequence: Sequence,
    separate_planes: bool,
    order_bits: u32,
}

struct PictureSet {
    sequence_set: u32,
    has_output_flag: bool,
    extra_header_bits: u32,
}

impl Headers {
    pub fn read(&mut self, bits: &mut Bits) -> Result<Meaning> {
        let kind = bits.fixed(6)?;
        let layer = bits.fixed(6)?;
        bits.fixed(3)?;
        match kind {
            ..32 if layer > 0 => return Ok(Meaning::UpperLayer),
            _ if layer > 0 => return Ok(Meaning::Other),
            0..=9 | 16..=21 => return self.slice(bits, kind),
            33 => self.sequence_set(bits)?,
            34 => self.picture_set(bits)?,
            32 | 35 | 39 | 41..=44 | 48..=55 => {}
            36 | 37 => {
                self.within_sequence = false;
                return Ok(Meaning::Other);
            }
            _ => return Ok(Meaning::Other),
        }
        Ok(Meaning::Prefix)
    }

    /// 7.3.2.2.1
    fn sequence_set(&mut self, bits: &mut Bits) -> Result<()> {
        bits.fixed(4)?;
        let sub_layers = bits.fixed(3)?;
        bits.flag()?;
        let profile = profile(bits, sub_layers)?;
        let id = bits.at_most(15, "sps_seq_parameter_set_id")?;
        let chroma = chroma_format(bits)?;
        let separate_planes = chroma == Chroma::Yuv444 && bits.flag()?;
        let coded_width = bits.at_most(SIDE_LIMIT, "pic_width_in_luma_samples")? as usize;
        let coded_height = bits.at_most(SIDE_LIMIT, "pic_height_in_luma_samples")? as usize;
        let (width, height) = cropped(bits, (coded_width, coded_height), chroma.subsampling())?;
        let sequence = Sequence {
            codec: Codec::H265,
            shape: Shape { width, height, chroma, bit_depth: bit_depth(bits)? },
            coded_width,
            coded_height,
            chroma_bit_depth: bit_depth(bits)?,
            interlaced: false,
            special_profile: SCREEN_CONTENT_PROFILES.contains(&profile).then_some("Screen-Extended"),
        };
        let order_bits = 4 + bits.at_most(12, "log2_max_pic_order_cnt_lsb_minus4")?;
        self.sequence_sets.insert(id, SequenceSet { sequence, separate_planes, order_bits });
        Ok(())
    }

    /// 7.3.2.3.1
    fn picture_set(&mut self, bits: &mut Bits) -> Result<()> {
        let id = bits.at_most(63, "pps_pic_parameter_set_id")?;
        let sequence_set = bits.at_most(15, "pps_seq_parameter_set_id")?;
        bits.flag()?;
        let has_output_flag = bits.flag()?;
        let extra_header_bits = bits.fixed(3)?;
        let set = PictureSet { sequence_set, has_output_flag, extra_header_bits };
        self.picture_sets.insert(id, set);
        Ok(())
    }

    /// 7.3.6.1
    fn slice(&mut self, bits: &mut Bits, kind: u32) -> Result<Meaning> {
        if !bits.flag()? {
            return Ok(Meaning::LaterSlice);
        }
        if kind >= 16 {
            bits.flag()?;
            self.leading_pictures_decodable = kind == CLEAN_RANDOM_ACCESS && self.within_sequence;
            self.within_sequence = true;
        }
        let pps = self.picture_sets.get(&bits.unsigned()?);
        let pps = pps.context("a slice comes before its picture parameter set")?;
        let sps = self.sequence_sets.get(&pps.sequence_set);
        let sps = sps.context("a slice comes before its sequence parameter set")?;
        bits.fixed(pps.extra_header_bits)?;
        bits.skip_numbers(1)?;
        let marked_for_output = !pps.has_output_flag || bits.flag()?;
        if sps.separate_planes {
            bits.fixed(2)?;
        }
        let is_idr = matches!(kind, 19 | 20);
        let order = if is_idr { 0 } else { bits.fixed(sps.order_bits)? };
        let skipped = matches!(kind, 8 | 9) && !self.leading_pictures_decodable;
        Ok(Meaning::FirstSlice(Picture {
            sequence: sps.sequence,
            role: if marked_for_output && !skipped { Role::Frame } else { Role::Withheld },
            order: (order, (1 << sps.order_bits) - 1),
        }))
    }
}

/// Reads all of 7.3.3, and gives `general_profile_idc`.
fn profile(bits: &mut Bits, sub_layers: u32) -> Result<u32> {
    bits.fixed(3)?;
    let general = bits.fixed(5)?;
    bits.fixed(PROFILE_BITS - 8 + LEVEL_BITS)?;
    let mut present = 0;
    for _ in 0..sub_layers {
        present += PROFILE_BITS * bits.fixed(1)? + LEVEL_BITS * bits.fixed(1)?;
    }
    let padding = if sub_layers > 0 { 2 * (8 - sub_layers) } else { 0 };
    bits.fixed(padding + present).map(|_| general)
}

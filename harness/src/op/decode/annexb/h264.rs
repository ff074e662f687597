//! H.264 headers. Clause numbers are those of ITU-T H.264.

use std::collections::HashMap;

use anyhow::{Context, Result};

use super::{Bits, Meaning, Picture, SIDE_LIMIT, bit_depth, chroma_format, cropped};
use crate::device::decode::{Chroma, Codec, Role, Sequence, Shape};

const PROFILES_WITH_CHROMA_FORMAT: [u32; 13] = [100, 110, 122, 244, 44, 83, 86, 118, 128, 138, 139, 134, 135];
const EXTENDED_PROFILE: u32 = 88;

#[derive(Default)]
pub struct Headers {
    sequence_sets: HashMap<u32, SequenceSet>,
    picture_sets: HashMap<u32, PictureSet>,
    last: Option<(Identity, Role)>,
    origin_seen: bool,
}

struct SequenceSet {
    sequence: Sequence,
    separate_planes: bool,
    frame_number_bits: u32,
    order: Order,
}

/// How slices carry the picture order count.
enum Order {
    LowBits(u32),
    Deltas,
    Implied,
}

struct PictureSet {
    sequence_set: u32,
    bottom_field_order: bool,
    redundant_pictures: bool,
}

/// Two slices belong to one picture when all of this is equal (7.4.1.2.4). The address of the
/// first macroblock alone would not do: Baseline slices may come in any order.
#[derive(Clone, Copy, PartialEq)]
struct Identity {
    frame_number: u32,
    bottom_field: Option<bool>,
    reference: bool,
    idr: Option<u32>,
    order: [i64; 2],
}

impl Headers {
    pub fn read(&mut self, bits: &mut Bits) -> Result<Meaning> {
        let reference = bits.fixed(2)? != 0;
        match bits.fixed(5)? {
            kind @ (1 | 2 | 5) => return self.slice(bits, reference, kind == 5),
            7 => self.sequence_set(bits)?,
            8 => self.picture_set(bits)?,
            6 | 9 | 14..=18 => {}
            10 | 11 => {
                self.last = None;
                return Ok(Meaning::Other);
            }
            20 | 21 => return Ok(Meaning::UpperLayer),
            _ => return Ok(Meaning::Other),
        }
        Ok(Meaning::Prefix)
    }

    /// 7.3.2.1.1
    fn sequence_set(&mut self, bits: &mut Bits) -> Result<()> {
        let profile = bits.fixed(8)?;
        let keeps_to_baseline_or_main = bits.fixed(2)? != 0;
        bits.fixed(6 + 8)?;
        let id = bits.at_most(31, "seq_parameter_set_id")?;
        let mut chroma = Chroma::Yuv420;
        let mut separate_planes = false;
        let mut depths = (8, 8);
        if PROFILES_WITH_CHROMA_FORMAT.contains(&profile) {
            chroma = chroma_format(bits)?;
            separate_planes = chroma == Chroma::Yuv444 && bits.flag()?;
            depths = (bit_depth(bits)?, bit_depth(bits)?);
            bits.flag()?;
            if bits.flag()? {
                skip_scaling_lists(bits, if chroma == Chroma::Yuv444 { 12 } else { 8 })?;
            }
        }
        let frame_number_bits = 4 + bits.at_most(12, "log2_max_frame_num_minus4")?;
        let order = order(bits)?;
        bits.skip_numbers(1)?;
        bits.flag()?;
        let mut side = |name| anyhow::Ok(16 * (1 + bits.at_most(SIDE_LIMIT / 32, name)? as usize));
        let coded_width = side("pic_width_in_mbs_minus1")?;
        let field_height = side("pic_height_in_map_units_minus1")?;
        let interlaced = !bits.flag()?;
        bits.fixed(1 + u32::from(interlaced))?;
        let fields = 1 + usize::from(interlaced);
        let coded_height = field_height * fields;
        let (across, down) = chroma.subsampling();
        let (width, height) = cropped(bits, (coded_width, coded_height), (across, down * fields))?;
        let sequence = Sequence {
            codec: Codec::H264,
            shape: Shape { width, height, chroma, bit_depth: depths.0 },
            coded_width,
            coded_height,
            chroma_bit_depth: depths.1,
            interlaced,
            special_profile: (profile == EXTENDED_PROFILE && !keeps_to_baseline_or_main).then_some("Extended"),
        };
        let set = SequenceSet { sequence, separate_planes, frame_number_bits, order };
        self.sequence_sets.insert(id, set);
        Ok(())
    }

    /// 7.3.2.2
    fn picture_set(&mut self, bits: &mut Bits) -> Result<()> {
        let id = bits.at_most(255, "pic_parameter_set_id")?;
        let sequence_set = bits.at_most(31, "seq_parameter_set_id")?;
        bits.flag()?;
        let bottom_field_order = bits.flag()?;
        skip_slice_groups(bits)?;
        bits.skip_numbers(2)?;
        bits.fixed(3)?;
        bits.skip_numbers(3)?;
        bits.fixed(2)?;
        let redundant_pictures = bits.flag()?;
        let set = PictureSet { sequence_set, bottom_field_order, redundant_pictures };
        self.picture_sets.insert(id, set);
        Ok(())
    }

    /// 7.3.3
    fn slice(&mut self, bits: &mut Bits, reference: bool, idr: bool) -> Result<Meaning> {
        let at_origin = bits.unsigned()? == 0;
        bits.skip_numbers(1)?;
        let pps = self.picture_sets.get(&bits.unsigned()?);
        let pps = pps.context("a slice comes before its picture parameter set")?;
        let sps = self.sequence_sets.get(&pps.sequence_set);
        let sps = sps.context("a slice comes before its sequence parameter set")?;
        let plane = if sps.separate_planes { bits.fixed(2)? } else { 0 };
        let frame_number = bits.fixed(sps.frame_number_bits)?;
        let is_field = sps.sequence.interlaced && bits.flag()?;
        let bottom_field = is_field.then(|| bits.flag()).transpose()?;
        let idr = idr.then(|| bits.unsigned()).transpose()?;
        let mut order = [0; 2];
        match sps.order {
            Order::LowBits(count) => order[0] = bits.fixed(count)?.into(),
            Order::Deltas => order[0] = bits.signed()?,
            Order::Implied => {}
        }
        if pps.bottom_field_order && !is_field && !matches!(sps.order, Order::Implied) {
            order[1] = bits.signed()?;
        }
        if pps.redundant_pictures && bits.unsigned()? > 0 {
            return Ok(Meaning::LaterSlice);
        }
        let this = Identity { frame_number, bottom_field, reference, idr, order };
        // Streams joined end to end can repeat a header, but no picture has two first macroblocks.
        let at_origin = at_origin && plane == 0;
        let repeats_origin = at_origin && self.origin_seen;
        let role = match self.last {
            Some((last, _)) if this == last && !repeats_origin => {
                self.origin_seen |= at_origin;
                return Ok(Meaning::LaterSlice);
            }
            Some((last, Role::Frame)) if this.completes(&last) => Role::SecondField,
            _ => Role::Frame,
        };
        self.last = Some((this, role));
        self.origin_seen = at_origin;
        Ok(Meaning::FirstSlice(Picture { sequence: sps.sequence, role, order: (0, 0) }))
    }
}

impl Identity {
    /// Whether this is the second field of the frame that `first` began.
    fn completes(&self, first: &Self) -> bool {
        let opposite = matches!((first.bottom_field, self.bottom_field), (Some(a), Some(b)) if a != b);
        opposite && self.frame_number == first.frame_number && self.reference == first.reference && self.idr.is_none()
    }
}

fn order(bits: &mut Bits) -> Result<Order> {
    Ok(match bits.at_most(2, "pic_order_cnt_type")? {
        0 => Order::LowBits(4 + bits.at_most(12, "log2_max_pic_order_cnt_lsb_minus4")?),
        1 => {
            let always_zero = bits.flag()?;
            bits.skip_numbers(2)?;
            let cycle = bits.at_most(255, "num_ref_frames_in_pic_order_cnt_cycle")?;
            bits.skip_numbers(cycle)?;
            if always_zero { Order::Implied } else { Order::Deltas }
        }
        _ => Order::Implied,
    })
}

/// 7.3.2.1.1.1
fn skip_scaling_lists(bits: &mut Bits, lists: usize) -> Result<()> {
    for list in 0..lists {
        if !bits.flag()? {
            continue;
        }
        let mut scale = 8;
        for _ in 0..if list < 6 { 16 } else { 64 } {
            scale = (scale + bits.signed()?).rem_euclid(256);
            if scale == 0 {
                break;
            }
        }
    }
    Ok(())
}

fn skip_slice_groups(bits: &mut Bits) -> Result<()> {
    let groups = 1 + bits.at_most(7, "num_slice_groups_minus1")?;
    if groups == 1 {
        return Ok(());
    }
    match bits.at_most(6, "slice_group_map_type")? {
        0 => bits.skip_numbers(groups),
        2 => bits.skip_numbers(2 * (groups - 1)),
        3..=5 => bits.flag().and_then(|_| bits.skip_numbers(1)),
        6 => {
            let id_bits = groups.next_power_of_two().ilog2();
            (0..=bits.unsigned()?).try_for_each(|_| bits.fixed(id_bits).map(drop))
        }
        _ => Ok(()),
    }
}

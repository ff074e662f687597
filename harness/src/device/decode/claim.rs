//! What a decoder says that it can do. The probe records it, so that planning can skip the rest.

use serde::{Deserialize, Serialize};

use super::{Chroma, Codec, Layout, Sequence};

/// One codec at one chroma format and depth.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub codec: Codec,
    pub chroma: Chroma,
    pub bit_depth: u8,
    /// The decoder's own comes first.
    pub layouts: Vec<Layout>,
    /// Width and height before cropping.
    pub smallest: [usize; 2],
    pub largest: [usize; 2],
    /// The most luma samples in a picture.
    pub samples: usize,
    /// The most channels open at once, where the device names a limit.
    pub channels: Option<usize>,
}

impl Claim {
    /// The claim that covers a sequence, or why none does.
    pub fn covering<'a>(claims: &'a [Self], sequence: &Sequence) -> Result<&'a Self, String> {
        let Sequence { codec, shape, coded_width, coded_height, .. } = *sequence;
        if sequence.chroma_bit_depth != shape.bit_depth {
            return Err(format!("the device does not decode {sequence} with {}-bit chroma", sequence.chroma_bit_depth));
        }
        let claim = claims
            .iter()
            .find(|claim| (claim.codec, claim.chroma, claim.bit_depth) == (codec, shape.chroma, shape.bit_depth))
            .filter(|_| sequence.special_profile.is_none())
            .ok_or_else(|| format!("the device does not decode {sequence}"))?;
        let [narrowest, lowest] = claim.smallest;
        let [widest, tallest] = claim.largest;
        if !(narrowest..=widest).contains(&coded_width) || !(lowest..=tallest).contains(&coded_height) {
            return Err(format!(
                "the device does not decode {sequence}: it takes {narrowest}x{lowest} to {widest}x{tallest}"
            ));
        }
        if coded_width * coded_height > claim.samples {
            return Err(format!("the device does not decode {sequence}: it takes {} pixels at most", claim.samples));
        }
        Ok(claim)
    }
}

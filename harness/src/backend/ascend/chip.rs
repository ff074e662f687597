//! What each chip's decoder claims. DVPP has no call to ask, so this follows the CANN manual.

use crate::device::decode::{Chroma, Claim, Codec, Layout};

const SMALLEST_SIDE: usize = 128;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Chip {
    pub channel_ids: i32,
    channels: usize,
    widest_h264: usize,
    widest_h265: usize,
    tallest: usize,
}

/// The 910B and A3, whose limits every other chip meets.
const MODEST: Chip = Chip { channel_ids: 256, channels: 32, widest_h264: 4096, widest_h265: 4096, tallest: 4096 };

impl Chip {
    /// None for the original 310 and 910, which lack this interface.
    pub fn named(name: &str) -> Option<Self> {
        match name.strip_prefix("Ascend").unwrap_or(name) {
            "310" | "910" | "910A" | "910B" | "910ProA" | "910ProB" | "910PremiumA" => None,
            model if model.starts_with("310P") => Some(Self { channels: 256, ..MODEST }),
            model if model.starts_with("310B") => {
                Some(Self { channel_ids: 128, channels: 128, widest_h264: 8192, widest_h265: 5400, tallest: 8192 })
            }
            _ => Some(MODEST),
        }
    }

    pub fn claims(&self) -> Vec<Claim> {
        let claim = |codec, bit_depth, widest| {
            // The manual lists 8-bit outputs only, and does not say how deeper samples are rounded.
            let yuv: &[_] = if bit_depth == 8 { &[Layout::Nv12, Layout::Nv21] } else { &[] };
            Claim {
                codec,
                chroma: Chroma::Yuv420,
                bit_depth,
                // Planar RGB is in none of its tables, but Huawei's own tests use it.
                layouts: [yuv, &Layout::RGB].concat(),
                smallest: [SMALLEST_SIDE; 2],
                largest: [widest, self.tallest],
                samples: widest * self.tallest,
                channels: Some(self.channels),
            }
        };
        vec![
            claim(Codec::H264, 8, self.widest_h264),
            claim(Codec::H265, 8, self.widest_h265),
            claim(Codec::H265, 10, self.widest_h265),
        ]
    }
}

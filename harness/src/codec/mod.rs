//! Software video decoders, and what they can decode.
//!
//! The `host` device decodes with them, and `decode` uses them to show where a frame is wrong.
//! They use the types of `device/`, and open no device.

mod software;

pub use software::{Picture, Software};

use crate::device::decode::{Chroma, Claim, Codec, Layout};

/// The limits of level 6.2, the highest of either codec.
const LONGEST_SIDE: usize = 16_888;
const MOST_SAMPLES: usize = 35_651_584;

pub fn claims() -> Vec<Claim> {
    let formats = [
        (Codec::H264, [Chroma::Yuv420, Chroma::Yuv422], &[8, 10][..]),
        (Codec::H265, [Chroma::Yuv420, Chroma::Yuv444], &[8, 9, 10, 11, 12][..]),
    ];
    let mut claims = Vec::new();
    for (codec, chromas, depths) in formats {
        for (chroma, &bit_depth) in
            chromas.into_iter().flat_map(|chroma| depths.iter().map(move |depth| (chroma, depth)))
        {
            let yuv: &[_] = match (chroma, bit_depth) {
                (Chroma::Yuv420, 8) => &[Layout::Planar, Layout::Nv12, Layout::Nv21],
                (Chroma::Yuv420, _) => &[Layout::Planar, Layout::PlanarHigh, Layout::P010],
                (Chroma::Yuv422, 8) => &[Layout::Planar, Layout::Nv16],
                (Chroma::Yuv422, _) => &[Layout::Planar, Layout::PlanarHigh, Layout::P210],
                (_, 8) => &[Layout::Planar],
                _ => &[Layout::Planar, Layout::PlanarHigh],
            };
            let layouts = [yuv, &Layout::RGB].concat();
            let smallest = [1; 2];
            let largest = [LONGEST_SIDE; 2];
            claims.push(Claim {
                codec,
                chroma,
                bit_depth,
                layouts,
                smallest,
                largest,
                samples: MOST_SAMPLES,
                channels: None,
            });
        }
    }
    claims
}

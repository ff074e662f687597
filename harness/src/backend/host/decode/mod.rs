//! Video decoding in software, by rust_h264 and rust_h265.

mod arrange;
mod software;

pub use self::software::{Picture, Software};
use crate::backend::capability::decode::{
    Channel, Chroma, Claim, Codec, Decode, DecodeError, Layout, Output, Playback, Setup,
};
use crate::backend::{DeviceInfo, Result};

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

pub fn open() -> Result<Box<dyn Decode + Send + Sync>> {
    Ok(Box::new(HostDecode))
}

pub fn describe(device: &mut DeviceInfo) {
    device.capabilities.insert("decode".into());
    device.decoding = claims();
}

struct HostDecode;

impl Decode for HostDecode {
    fn path(&self) -> &'static str {
        "software"
    }

    fn open(&self, setup: &Setup) -> Result<Box<dyn Channel + '_>, DecodeError> {
        Ok(Box::new(HostChannel(setup.clone())))
    }
}

struct HostChannel(Setup);

impl Channel for HostChannel {
    fn play(&mut self, playback: Playback<'_>) -> Result<(), DecodeError> {
        for picture in Software::new(self.0.codec).pictures(playback.packets) {
            let picture = picture?;
            let output = if picture.display {
                Output::Frame(arrange::arrange(&picture, self.0.layout, self.0.colours))
            } else {
                Output::Hidden
            };
            if (playback.sink)(output).is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Each stream gets a decoder of its own, so nothing is left to clear.
    fn reset(&mut self) -> Result<(), DecodeError> {
        Ok(())
    }
}

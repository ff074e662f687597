//! Video decoding on NVDEC, through libnvcuvid.

mod abi;
mod channel;
mod decoder;
mod pinned;

use std::sync::Arc;

use bytemuck::Zeroable;

use self::abi::{Caps, Cuvid};
use self::channel::NvdecChannel;
use super::Context;
use super::context::{Handle, check, check_code};
use crate::device::decode::{Channel, Chroma, Claim, Codec, Decode, DecodeError, Layout, Setup};
use crate::device::{DeviceInfo, Error, Result};

/// What the caps call returns where there is no engine to ask, as in a small MIG instance.
const NO_ENGINE: [u32; 2] = [100, 801];

struct Nvdec {
    cuvid: Cuvid,
    context: Handle,
    claims: Vec<Claim>,
}

pub fn open(context: &Arc<Context>) -> Result<Box<dyn Decode + Send + Sync>> {
    Ok(Box::new(Nvdec::load(context)?))
}

/// A library that is installed and broken is still claimed, so that its tests fail instead of being skipped.
pub fn describe(context: &Arc<Context>, device: &mut DeviceInfo) {
    let names = ["decode", "nvdec"].map(String::from);
    match Nvdec::load(context) {
        Err(Error::Unsupported(why)) => device.missing.extend(names.map(|name| (name, why.clone()))),
        loaded => {
            device.capabilities.extend(names);
            device.decoding = loaded.map(|nvdec| nvdec.claims).unwrap_or_default();
        }
    }
}

impl Nvdec {
    fn load(context: &Context) -> Result<Self> {
        let mut nvdec = Self { cuvid: Cuvid::load()?, context: context.handle, claims: Vec::new() };
        context.bind()?;
        for codec in [Codec::H264, Codec::H265] {
            for (chroma, bit_depth) in
                [Chroma::Yuv420, Chroma::Yuv444].into_iter().flat_map(|c| [(c, 8), (c, 10), (c, 12)])
            {
                let claim = nvdec.claim(codec, chroma, bit_depth)?;
                nvdec.claims.extend(claim);
            }
        }
        if nvdec.claims.is_empty() {
            return Err(Error::Unsupported("the device has no engine for H.264 or H.265".into()));
        }
        Ok(nvdec)
    }

    fn claim(&self, codec: Codec, chroma: Chroma, bit_depth: u8) -> Result<Option<Claim>> {
        let mut caps = Caps {
            codec: codec_number(codec),
            chroma: if chroma == Chroma::Yuv444 { abi::CHROMA_444 } else { abi::CHROMA_420 },
            bit_depth_minus_8: u32::from(bit_depth - 8),
            ..Zeroable::zeroed()
        };
        // SAFETY: the pointer is to a live structure, and the context is current.
        let status = unsafe { (self.cuvid.get_decoder_caps)(&mut caps) };
        if NO_ENGINE.contains(&status) {
            return Ok(None);
        }
        check_code("cuvidGetDecoderCaps", status)?;
        let (surface, layout) = surface_for(chroma, bit_depth);
        Ok((caps.supported != 0 && caps.surface_mask >> surface & 1 == 1).then(|| Claim {
            codec,
            chroma,
            bit_depth,
            layouts: vec![layout],
            smallest: [caps.min_width.into(), caps.min_height.into()],
            largest: [caps.max_width as usize, caps.max_height as usize],
            samples: 256 * caps.max_macroblocks as usize,
            channels: None,
        }))
    }
}

impl Decode for Nvdec {
    fn path(&self) -> &'static str {
        "nvdec"
    }

    fn unguarded(&self) -> Option<&'static str> {
        Some("the driver owns the surfaces, so only the host's copy of a frame is poisoned, and nothing is guarded")
    }

    fn open(&self, setup: &Setup) -> Result<Box<dyn Channel + '_>, DecodeError> {
        Ok(Box::new(NvdecChannel::new(self, setup)))
    }
}

fn codec_number(codec: Codec) -> u32 {
    match codec {
        Codec::H264 => abi::CODEC_H264,
        Codec::H265 => abi::CODEC_HEVC,
    }
}

/// The surface format that keeps every bit of these samples.
fn surface_for(chroma: Chroma, bit_depth: u8) -> (u32, Layout) {
    match (chroma, bit_depth) {
        (Chroma::Yuv444, 8) => (abi::SURFACE_YUV444, Layout::Planar),
        (Chroma::Yuv444, _) => (abi::SURFACE_YUV444_16, Layout::PlanarHigh),
        (_, 8) => (abi::SURFACE_NV12, Layout::Nv12),
        _ => (abi::SURFACE_P016, Layout::P010),
    }
}

/// For calls that read the stream, and may rightly refuse a damaged one.
fn check_data(call: &str, status: u32) -> Result<(), DecodeError> {
    check_code(call, status).map_err(|error| match error {
        Error::Refused(text) => DecodeError::Rejected(text),
        worse => worse.into(),
    })
}

//! Video decoding on NVDEC, through libnvcuvid.

mod abi;
mod callback;
mod channel;
mod decoder;
mod pinned;

use std::sync::Arc;

use bytemuck::Zeroable;

use self::abi::{Caps, Cuvid};
use self::channel::NvdecChannel;
use super::Context;
use super::driver::check;
use crate::backend::describe::record_capability;
use crate::backend::library::Library;
use crate::device::decode::{Channel, Chroma, Claim, Codec, Decode, DecodeError, Layout, Setup};
use crate::device::{DeviceInfo, Error, Result};

/// What the caps call returns where there is no engine to ask, as in a small MIG instance.
const NO_ENGINE: [u32; 2] = [100, 801];

const CHROMAS: [(Chroma, u32); 3] =
    [(Chroma::Yuv420, abi::CHROMA_420), (Chroma::Yuv422, abi::CHROMA_422), (Chroma::Yuv444, abi::CHROMA_444)];

pub struct Nvdec {
    cuvid: Cuvid,
    context: Arc<Context>,
    claims: Vec<Claim>,
}

pub fn describe(context: &Arc<Context>, device: &mut DeviceInfo) {
    let claims = Nvdec::load(context).map(|nvdec| nvdec.claims);
    record_capability(device, "nvdec", claims.clone());
    device.decoding = record_capability(device, "decode", claims).unwrap_or_default();
}

impl Nvdec {
    pub fn load(context: &Arc<Context>) -> Result<Self> {
        let remedy = "it comes with NVIDIA's driver; in a container, add `video` to NVIDIA_DRIVER_CAPABILITIES";
        let cuvid = Cuvid::find(Library::open(&["libnvcuvid.so.1"], remedy)?)?;
        let mut nvdec = Self { cuvid, context: context.clone(), claims: Vec::new() };
        context.bind()?;
        for codec in [Codec::H264, Codec::H265] {
            for chroma in CHROMAS {
                for bit_depth in [8, 10, 12] {
                    nvdec.claims.extend(nvdec.claim(codec, chroma, bit_depth)?);
                }
            }
        }
        if nvdec.claims.is_empty() {
            return Err(Error::Unsupported("the device has no engine for H.264 or H.265".into()));
        }
        Ok(nvdec)
    }

    fn claim(&self, codec: Codec, (chroma, number): (Chroma, u32), bit_depth: u8) -> Result<Option<Claim>> {
        let mut caps = Caps {
            codec: codec_number(codec),
            chroma: number,
            bit_depth_minus_8: u32::from(bit_depth - 8),
            ..Zeroable::zeroed()
        };
        // SAFETY: the pointer is to a live structure, and the context is current.
        let status = unsafe { (self.cuvid.cuvidGetDecoderCaps)(&mut caps) };
        // A driver from before 4:2:2 need not know the question.
        if NO_ENGINE.contains(&status) || (status != 0 && chroma == Chroma::Yuv422) {
            return Ok(None);
        }
        check("cuvidGetDecoderCaps", status)?;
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
        (Chroma::Yuv422, 8) => (abi::SURFACE_NV16, Layout::Nv16),
        (Chroma::Yuv422, _) => (abi::SURFACE_P216, Layout::P210),
        (_, 8) => (abi::SURFACE_NV12, Layout::Nv12),
        _ => (abi::SURFACE_P016, Layout::P010),
    }
}

/// The error of a call that reads the stream, and so may rightly refuse a damaged one.
fn rejection(error: Error) -> DecodeError {
    match error {
        Error::Refused(text) | Error::OutOfMemory(text) => DecodeError::Rejected(text),
        worse => worse.into(),
    }
}

//! A decoder for one sequence, and the way of a frame from its surfaces to the host.

use std::ffi::{c_int, c_ulong};
use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytemuck::Zeroable;
use cudarc::driver::sys::{self, CUmemorytype};

use super::abi::{CreateInfo, Cuvid, DecodeStatus, DisplayInfo, Format, MapParameters};
use super::pinned::{Pinned, PinnedPool};
use super::{Nvdec, abi, check, rejection, surface_for};
use crate::backend::cuda::driver::cu;
use crate::backend::cuda::stream::Stream;
use crate::backend::library::{Opaque, call};
use crate::device::decode::{Chroma, DecodeError, Frame, Layout, Output, Shape};

/// Frames that the engine may work on while an earlier one is copied out.
pub const DISPLAY_DELAY: u32 = 4;

pub struct Decoder<'a> {
    cuvid: &'a Cuvid,
    handle: Opaque,
    copies: Stream,
    shape: Shape,
    layout: Layout,
    request: CreateInfo,
}

/// What to ask of the driver for the format that its parser found.
fn request(format: &Format) -> Result<(CreateInfo, Shape, Layout), DecodeError> {
    let [left, top, right, bottom] = format.display_area;
    let chroma = match format.chroma {
        abi::CHROMA_420 => Chroma::Yuv420,
        abi::CHROMA_422 => Chroma::Yuv422,
        abi::CHROMA_444 => Chroma::Yuv444,
        other => return Err(DecodeError::Rejected(format!("the parser found chroma format {other}"))),
    };
    let width = right.abs_diff(left) as usize;
    let height = bottom.abs_diff(top) as usize;
    let shape = Shape { width, height, chroma, bit_depth: format.bit_depth_minus_8.saturating_add(8) };
    let (surface, layout) = surface_for(chroma, shape.bit_depth);
    let request = CreateInfo {
        width: format.coded_width.into(),
        height: format.coded_height.into(),
        decode_surfaces: (u32::from(format.min_decode_surfaces) + DISPLAY_DELAY).into(),
        codec: format.codec,
        chroma: format.chroma,
        flags: abi::USE_VIDEO_ENGINES,
        bit_depth_minus_8: format.bit_depth_minus_8.into(),
        max_width: format.coded_width.into(),
        max_height: format.coded_height.into(),
        display_area: format.display_area.map(|edge| edge as i16),
        surface,
        target_width: width as c_ulong,
        target_height: height as c_ulong,
        output_surfaces: 1,
        ..Zeroable::zeroed()
    };
    Ok((request, shape, layout))
}

impl<'a> Decoder<'a> {
    /// Keeps `previous` if it suits the format.
    pub fn for_format(nvdec: &'a Nvdec, format: &Format, previous: Option<Self>) -> Result<Self, DecodeError> {
        let (request, shape, layout) = request(format)?;
        if let Some(previous) = previous.filter(|previous| previous.request == request) {
            return Ok(previous);
        }
        let cuvid = &nvdec.cuvid;
        let copies = Stream::new(&nvdec.context)?;
        let mut decoder = Self { cuvid, handle: Opaque::default(), copies, shape, layout, request };
        // SAFETY: both pointers are to live values, and the context is bound.
        let status = unsafe { (cuvid.cuvidCreateDecoder)(&mut decoder.handle, &mut decoder.request) };
        check(&format!("cuvidCreateDecoder for {shape}"), status)?;
        Ok(decoder)
    }

    pub fn surfaces(&self) -> c_int {
        self.request.decode_surfaces as c_int
    }

    /// # Safety
    /// `picture` is what the parser passed to the running callback.
    pub unsafe fn decode(&self, picture: *mut abi::PictureParameters) -> Result<(), DecodeError> {
        // SAFETY: as the caller promises.
        unsafe { call!(self.cuvid, cuvidDecodePicture(self.handle, picture)) }.map_err(rejection)
    }

    /// Waits for the picture, and says what is wrong with it, if anything.
    fn flag(&self, index: c_int, patience: Duration) -> Result<Option<String>, DecodeError> {
        let start = Instant::now();
        loop {
            let mut report = DecodeStatus::zeroed();
            // SAFETY: the pointer is to a live structure.
            unsafe { call!(self.cuvid, cuvidGetDecodeStatus(self.handle, index, &mut report)) }?;
            let meaning = match report.status {
                abi::STATUS_SUCCESS => return Ok(None),
                abi::STATUS_IN_PROGRESS if start.elapsed() > patience => {
                    return Err(DecodeError::Stalled(format!("a picture is in progress after {patience:?}")));
                }
                abi::STATUS_IN_PROGRESS => {
                    std::thread::yield_now();
                    continue;
                }
                abi::STATUS_ERROR => "an error",
                abi::STATUS_CONCEALED => "a concealed error",
                _ => "not valid",
            };
            return Ok(Some(format!("its decode status is {} ({meaning})", report.status)));
        }
    }

    pub fn hide(&self, display: &DisplayInfo, patience: Duration) -> Result<Output, DecodeError> {
        Ok(self.flag(display.index, patience)?.map_or(Output::Hidden, Output::Flagged))
    }

    pub fn show(
        &self,
        display: &DisplayInfo,
        pool: &Arc<PinnedPool>,
        poison: u8,
        patience: Duration,
    ) -> Result<Output, DecodeError> {
        let shape = self.shape;
        let layout = self.layout;
        let mut host = pool.take(shape.frame_bytes(layout), poison)?;
        let mut parameters = MapParameters {
            progressive_frame: display.progressive_frame,
            top_field_first: display.top_field_first,
            unpaired_field: (display.repeat_first_field < 0).into(),
            stream: self.copies.stream.cast(),
            ..Zeroable::zeroed()
        };
        let mut surface = 0;
        let mut pitch = 0;
        let Self { cuvid, handle, .. } = *self;
        // SAFETY: the pointers are to live values.
        unsafe { call!(cuvid, cuvidMapVideoFrame64(handle, display.index, &mut surface, &mut pitch, &mut parameters)) }
            .map_err(rejection)?;
        let copied = self.copy(surface, pitch as usize, &mut host);
        let finished = self.copies.finish();
        // SAFETY: the surface is the one just mapped, and the copies from it have ended.
        let unmapped = unsafe { call!(cuvid, cuvidUnmapVideoFrame64(handle, surface)) };
        copied?;
        finished.and(unmapped)?;
        let frame = || Output::Frame(Frame { shape, layout, bytes: Box::new(host) });
        Ok(self.flag(display.index, patience)?.map_or_else(frame, Output::Flagged))
    }

    fn copy(&self, surface: u64, pitch: usize, host: &mut Pinned) -> Result<(), DecodeError> {
        let Shape { width, height, chroma, .. } = self.shape;
        let row_bytes = width * self.shape.sample_bytes();
        let plane_rows = match chroma {
            Chroma::Yuv444 => &[height; 3][..],
            Chroma::Yuv422 => &[height; 2],
            Chroma::Yuv420 | Chroma::Monochrome => &[height, height / 2],
        };
        for (plane, &rows) in plane_rows.iter().enumerate() {
            let copy = sys::CUDA_MEMCPY2D {
                srcXInBytes: 0,
                srcY: 0,
                srcMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
                srcHost: ptr::null(),
                // Each plane of a surface begins on an even row.
                srcDevice: surface + (plane * height.next_multiple_of(2) * pitch) as u64,
                srcArray: ptr::null_mut(),
                srcPitch: pitch,
                dstXInBytes: 0,
                dstY: 0,
                dstMemoryType: CUmemorytype::CU_MEMORYTYPE_HOST,
                dstHost: host[plane * height * row_bytes..][..rows * row_bytes].as_mut_ptr().cast(),
                dstDevice: 0,
                dstArray: ptr::null_mut(),
                dstPitch: row_bytes,
                WidthInBytes: row_bytes,
                Height: rows,
            };
            // SAFETY: the host block holds every plane, and the caller waits for the stream.
            unsafe { cu!(cuMemcpy2DAsync_v2(&copy, self.copies.stream)) }?;
        }
        Ok(())
    }
}

impl Drop for Decoder<'_> {
    fn drop(&mut self) {
        if self.handle != Opaque::default() {
            // SAFETY: the decoder is ours, and nothing is mapped or queued between calls.
            unsafe { (self.cuvid.cuvidDestroyDecoder)(self.handle) };
        }
    }
}

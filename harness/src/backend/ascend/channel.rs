//! The life of one decoder channel: create, start, reset, stop, destroy.

use std::ptr;

use bytemuck::Zeroable;

use super::abi;
use super::abi::{BufferAttributes, ChannelAttributes};
use super::exchange::Exchange;
use super::flight::Flight;
use super::library::Dvpp;
use super::pool::Pool;
use super::status::{CallError, check};
use crate::backend::library::call;
use crate::device::decode::{Channel, Codec, Colours, DecodeError, Playback, Setup};

/// The most that either codec allows, which the manual advises for test streams.
const REFERENCE_FRAMES: u32 = 16;
const DISPLAY_FRAMES: u32 = 2;

pub struct VideoChannel<'a> {
    pool: &'a Pool,
    /// None once it is closed.
    id: Option<i32>,
    setup: Setup,
    /// Packets that never came back. The decoder may use their buffers until it is destroyed.
    stranded: Vec<Flight<'a>>,
}

impl<'a> VideoChannel<'a> {
    pub fn open(pool: &'a Pool, setup: &Setup) -> Result<Self, DecodeError> {
        let dvpp = &pool.media.dvpp;
        pool.media.context.bind()?;
        let id = pool.create(&attributes(dvpp, setup)?)?;
        let channel = Self { pool, id: Some(id), setup: setup.clone(), stranded: Vec::new() };
        channel.start()?;
        Ok(channel)
    }

    fn id(&self) -> i32 {
        self.id.expect("only closing takes the id, and it consumes the channel")
    }

    fn start(&self) -> Result<(), CallError> {
        let matrix = match self.setup.colours {
            Colours::Bt601Wide => 0,
            Colours::Bt601Narrow => 1,
            Colours::Bt709Wide => 2,
            Colours::Bt709Narrow => 3,
            Colours::Bt2020Wide => 4,
            Colours::Bt2020Narrow => 5,
        };
        let dvpp = &self.pool.media.dvpp;
        let id = self.id();
        // SAFETY: no work is queued, and only a user's own matrix needs coefficients.
        unsafe {
            call!(dvpp, hi_mpi_sys_set_chn_csc_matrix(abi::MODULE_VDEC, id, matrix, ptr::null_mut()))?;
            call!(dvpp, hi_mpi_vdec_start_recv_stream(id))
        }
    }

    fn stop(&self, id: i32) -> Result<(), CallError> {
        // SAFETY: takes a number.
        unsafe { call!(self.pool.media.dvpp, hi_mpi_vdec_stop_recv_stream(id)) }
    }

    fn destroy(&mut self) -> Result<(), CallError> {
        let Some(id) = self.id.take() else { return Ok(()) };
        let stopped = self.pool.media.context.bind().and_then(|()| self.stop(id));
        let destroyed = self.pool.destroy(id);
        if destroyed.is_err() {
            std::mem::forget(std::mem::take(&mut self.stranded));
        }
        stopped.and(destroyed)
    }
}

impl Channel for VideoChannel<'_> {
    fn play(&mut self, playback: Playback<'_>) -> Result<(), DecodeError> {
        self.pool.media.context.bind()?;
        let exchange = Exchange::new(&self.pool.media, self.id(), &self.setup);
        let (result, stranded) = exchange.run(playback);
        self.stranded.extend(stranded);
        if let Err(DecodeError::Stalled(stall)) = result {
            return Err(DecodeError::Stalled(match self.reset() {
                Ok(()) => format!("{stall}; the channel was reset"),
                Err(error) => format!("{stall}; resetting the channel failed too: {error}"),
            }));
        }
        result
    }

    fn reset(&mut self) -> Result<(), DecodeError> {
        self.pool.media.context.bind()?;
        self.stop(self.id())?;
        // SAFETY: takes a number.
        unsafe { call!(self.pool.media.dvpp, hi_mpi_vdec_reset_chn(self.id())) }?;
        Ok(self.start()?)
    }

    fn close(mut self: Box<Self>) -> Result<(), DecodeError> {
        Ok(self.destroy()?)
    }
}

impl Drop for VideoChannel<'_> {
    fn drop(&mut self) {
        // Reached unclosed only after another error, which is the one to report.
        let _ = self.destroy();
    }
}

/// Sized for the largest sequence of the stream.
fn attributes(dvpp: &Dvpp, setup: &Setup) -> Result<ChannelAttributes, DecodeError> {
    let mut width = 0;
    let mut height = 0;
    let mut deep = false;
    for sequence in &setup.sequences {
        width = width.max(sequence.coded_width as u32);
        height = height.max(sequence.coded_height as u32);
        deep |= sequence.shape.bit_depth > 8;
    }
    let payload = match setup.codec {
        Codec::H264 => abi::PAYLOAD_H264,
        Codec::H265 => abi::PAYLOAD_H265,
    };
    let mut buffer = BufferAttributes {
        width,
        height,
        bit_width: deep.into(),
        pixel_format: abi::FORMAT_NV12,
        ..Zeroable::zeroed()
    };
    // SAFETY: the pointer is to a live structure.
    let frame_buf_size = unsafe { (dvpp.hi_vdec_get_pic_buf_size)(payload, &mut buffer) };
    // SAFETY: the call takes only numbers.
    let tmv_buf_size = unsafe { (dvpp.hi_vdec_get_tmv_buf_size)(payload, width, height) };
    if frame_buf_size == 0 || tmv_buf_size == 0 {
        return Err(DecodeError::Broken(format!(
            "for {width}x{height}, hi_vdec_get_pic_buf_size returned {frame_buf_size} \
             and hi_vdec_get_tmv_buf_size {tmv_buf_size}"
        )));
    }
    Ok(ChannelAttributes {
        payload,
        mode: abi::SEND_MODE_FRAME,
        pic_width: width,
        pic_height: height,
        stream_buf_size: (width * height * 3 / 2).max(2 * setup.largest_packet as u32),
        frame_buf_size,
        frame_buf_cnt: REFERENCE_FRAMES + DISPLAY_FRAMES + 1,
        ref_frame_num: REFERENCE_FRAMES,
        temporal_mvp_en: 1,
        tmv_buf_size,
    })
}

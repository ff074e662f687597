//! Feeds packets to the driver's parser, which calls back to decode and to display.

use std::collections::HashSet;
use std::ffi::{c_int, c_ulong, c_void};
use std::ptr;
use std::sync::Arc;

use super::abi::{DisplayInfo, Format, ParserParameters, PictureParameters, SourcePacket};
use super::decoder::{DISPLAY_DELAY, Decoder};
use super::pinned::PinnedPool;
use super::{Nvdec, abi, check_code, check_data, codec_number};
use crate::device::decode::{Channel, DecodeError, Playback, Setup, Sink};

pub(super) struct NvdecChannel<'a> {
    nvdec: &'a Nvdec,
    setup: Setup,
    decoder: Option<Decoder<'a>>,
    pool: Arc<PinnedPool>,
}

/// What the callbacks work on while one stream is parsed.
struct Session<'a, 'c> {
    channel: &'c mut NvdecChannel<'a>,
    sink: Sink<'c>,
    poison: u8,
    /// Whether the packet being parsed is to be displayed.
    display: bool,
    hidden_surfaces: HashSet<c_int>,
    /// Set once the stream has ended early, with the error if there was one.
    ending: Option<Result<(), DecodeError>>,
}

impl<'a> NvdecChannel<'a> {
    pub fn new(nvdec: &'a Nvdec, setup: &Setup) -> Self {
        Self { nvdec, setup: setup.clone(), decoder: None, pool: PinnedPool::new(nvdec.context) }
    }
}

impl Channel for NvdecChannel<'_> {
    fn play(&mut self, playback: Playback<'_>) -> Result<(), DecodeError> {
        self.nvdec.context.bind()?;
        let cuvid = &self.nvdec.cuvid;
        let codec = codec_number(self.setup.codec);
        let sink = playback.sink;
        let poison = playback.poison;
        let hidden_surfaces = HashSet::new();
        let mut session = Session { channel: self, sink, poison, display: true, hidden_surfaces, ending: None };
        // The callbacks use it too, so from here on it is reached through this pointer alone.
        let session = &raw mut session;
        let mut parameters = ParserParameters {
            codec,
            decode_surfaces: 1,
            clock_rate: 0,
            error_threshold: 100,
            display_delay: DISPLAY_DELAY,
            reserved: [0; 5],
            user_data: session.cast(),
            on_sequence,
            on_picture,
            on_display,
            unused: [0; 8],
        };
        let mut parser = ptr::null_mut();
        // SAFETY: both pointers are to live values.
        let status = unsafe { (cuvid.create_parser)(&mut parser, &mut parameters) };
        check_code("cuvidCreateVideoParser", status)?;
        let feed = |flags, bytes: &[u8], display| {
            let payload = if bytes.is_empty() { ptr::null() } else { bytes.as_ptr() };
            let mut packet = SourcePacket { flags, size: bytes.len() as c_ulong, payload, timestamp: 0 };
            // SAFETY: the callbacks run inside `parse`, on this thread, so no use overlaps.
            unsafe {
                (*session).display = display;
                let parsed = check_data("cuvidParseVideoData", (cuvid.parse)(parser, &mut packet));
                (*session).ending.take().or(parsed.err().map(Err))
            }
        };
        let mut packets = playback.packets;
        let ending = (&mut packets)
            .find_map(|packet| feed(abi::END_OF_PICTURE, &packet.bytes, packet.display))
            .or_else(|| feed(abi::END_OF_STREAM, &[], true));
        // SAFETY: the parser is ours, and idle.
        let destroyed = check_code("cuvidDestroyVideoParser", unsafe { (cuvid.destroy_parser)(parser) });
        ending.unwrap_or(Ok(())).and(destroyed.map_err(Into::into))
    }

    /// Each stream gets a new parser. The decoder and its surfaces stay, as in a player that seeks.
    fn reset(&mut self) -> Result<(), DecodeError> {
        Ok(())
    }
}

impl Drop for NvdecChannel<'_> {
    fn drop(&mut self) {
        // The decoder is destroyed next, perhaps on a thread that has not used the context.
        let _ = self.nvdec.context.bind();
    }
}

impl Session<'_, '_> {
    /// Runs one callback, for which 0 means failure.
    ///
    /// # Safety
    /// `user_data` is the pointer that `play` gave to the parser.
    unsafe fn enter(user_data: *mut c_void, work: impl FnOnce(&mut Session) -> Result<c_int, DecodeError>) -> c_int {
        // SAFETY: `play` is waiting inside the parser, and holds no reference to the session.
        let session = unsafe { &mut *user_data.cast::<Session>() };
        if session.ending.is_some() {
            return 0;
        }
        work(session).unwrap_or_else(|error| {
            session.ending = Some(Err(error));
            0
        })
    }

    fn decoder(&self) -> Result<&Decoder<'_>, DecodeError> {
        let early = || DecodeError::Broken("the parser gave a picture before any sequence".into());
        self.channel.decoder.as_ref().ok_or_else(early)
    }
}

unsafe extern "C" fn on_sequence(user_data: *mut c_void, format: *mut Format) -> c_int {
    // SAFETY: the parser passes our pointer, and a format that is valid during the call.
    unsafe {
        Session::enter(user_data, |Session { channel, .. }| {
            let decoder = Decoder::for_format(&channel.nvdec.cuvid, &*format, channel.decoder.take())?;
            Ok(channel.decoder.insert(decoder).surfaces())
        })
    }
}

unsafe extern "C" fn on_picture(user_data: *mut c_void, picture: *mut PictureParameters) -> c_int {
    // SAFETY: the parser passes our pointer, and parameters that are valid during the call.
    unsafe {
        Session::enter(user_data, |session| {
            if session.display {
                session.hidden_surfaces.remove(&(*picture).index);
            } else {
                session.hidden_surfaces.insert((*picture).index);
            }
            session.decoder()?.decode(picture).map(|()| 1)
        })
    }
}

unsafe extern "C" fn on_display(user_data: *mut c_void, display: *mut DisplayInfo) -> c_int {
    // SAFETY: the parser passes our pointer, and null or information valid during the call.
    unsafe {
        let Some(display) = display.as_ref() else { return 1 };
        Session::enter(user_data, |session| {
            let decoder = session.decoder()?;
            let patience = session.channel.setup.patience;
            let output = if session.hidden_surfaces.contains(&display.index) {
                decoder.hide(display, patience)?
            } else {
                decoder.show(display, &session.channel.pool, session.poison, patience)?
            };
            if (session.sink)(output).is_break() {
                session.ending = Some(Ok(()));
            }
            Ok(1)
        })
    }
}

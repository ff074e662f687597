//! Feeds packets to the driver's parser, which calls back to decode and to display.

use std::collections::HashSet;
use std::ffi::{c_int, c_ulong, c_void};
use std::ptr;
use std::sync::Arc;

use super::abi::{DisplayInfo, Format, ParserParameters, PictureParameters, SourcePacket};
use super::callback::Ending;
use super::decoder::{DISPLAY_DELAY, Decoder};
use super::pinned::PinnedPool;
use super::{Nvdec, abi, check, codec_number, rejection};
use crate::backend::library::{Opaque, call};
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
}

impl<'a> NvdecChannel<'a> {
    pub fn new(nvdec: &'a Nvdec, setup: &Setup) -> Self {
        Self { nvdec, setup: setup.clone(), decoder: None, pool: PinnedPool::new(nvdec.context.clone()) }
    }
}

impl Channel for NvdecChannel<'_> {
    fn play(&mut self, playback: Playback<'_>) -> Result<(), DecodeError> {
        self.nvdec.context.bind()?;
        let cuvid = &self.nvdec.cuvid;
        let codec = codec_number(self.setup.codec);
        let Playback { mut packets, sink, poison } = playback;
        let session = Session { channel: self, sink, poison, display: true, hidden_surfaces: HashSet::new() };
        let mut state = (session, Ending::default());
        // The callbacks use it too, so until the parser is destroyed it is reached through this pointer alone.
        let shared = &raw mut state;
        let mut parameters = ParserParameters {
            codec,
            decode_surfaces: 1,
            clock_rate: 0,
            error_threshold: 100,
            display_delay: DISPLAY_DELAY,
            reserved: [0; 5],
            user_data: shared.cast(),
            on_sequence,
            on_picture,
            on_display,
            unused: [0; 8],
        };
        let mut parser = Opaque::default();
        // SAFETY: both pointers are to live values.
        unsafe { call!(cuvid, cuvidCreateVideoParser(&mut parser, &mut parameters)) }?;
        // Gives the parser's own result if the stream cannot go on.
        let feed = |flags, bytes: &[u8], display| {
            let payload = if bytes.is_empty() { ptr::null() } else { bytes.as_ptr() };
            let mut packet = SourcePacket { flags, size: bytes.len() as c_ulong, payload, timestamp: 0 };
            // SAFETY: the callbacks run inside the call, on this thread, so no use overlaps.
            unsafe {
                (*shared).0.display = display;
                let parsed = call!(cuvid, cuvidParseVideoData(parser, &mut packet)).map_err(rejection);
                ((*shared).1.has_come() || parsed.is_err()).then_some(parsed)
            }
        };
        let parsed = (&mut packets)
            .find_map(|packet| feed(abi::END_OF_PICTURE, &packet.bytes, packet.display))
            .or_else(|| feed(abi::END_OF_STREAM, &[], true));
        // SAFETY: the parser is ours, and idle.
        let destroyed = unsafe { call!(cuvid, cuvidDestroyVideoParser(parser)) };
        state.1.result().or(parsed).unwrap_or(Ok(())).and(destroyed.map_err(Into::into))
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
    /// Runs one callback; see [`Ending::run`].
    ///
    /// # Safety
    /// `user_data` is the pointer that `play` gave to the parser.
    unsafe fn enter(
        user_data: *mut c_void,
        work: impl FnOnce(&mut Session) -> Result<Option<c_int>, DecodeError>,
    ) -> c_int {
        // SAFETY: `play` is waiting inside the parser, and holds no reference to the session.
        let (session, ending) = unsafe { &mut *user_data.cast::<(Session, Ending)>() };
        ending.run(|| work(session))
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
            let decoder = Decoder::for_format(channel.nvdec, &*format, channel.decoder.take())?;
            Ok(Some(channel.decoder.insert(decoder).surfaces()))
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
            session.decoder()?.decode(picture).map(|()| Some(1))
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
            Ok((session.sink)(output).is_continue().then_some(1))
        })
    }
}

//! Video decoding: coded pictures in, frames out in display order.

mod claim;
mod format;

use std::ops::{ControlFlow, DerefMut, Range};
use std::time::Duration;

pub use claim::Claim;
pub use format::{Chroma, Codec, Colours, Layout, Sequence, Shape};

use super::Error;

pub trait Decode: Sync {
    /// What does the work, for the results: `nvdec`, `dvpp`, `software`.
    fn path(&self) -> &'static str;

    /// What this interface leaves no way to poison or guard.
    fn unguarded(&self) -> Option<&'static str> {
        None
    }

    fn open(&self, setup: &Setup) -> Result<Box<dyn Channel + '_>, DecodeError>;
}

/// One decoder. Several may play at once, each on a thread of its own.
pub trait Channel: Send {
    /// Decodes a stream to its end, or until the sink breaks.
    fn play(&mut self, playback: Playback<'_>) -> Result<(), DecodeError>;

    /// Makes the channel ready for another stream, however the last one ended.
    fn reset(&mut self) -> Result<(), DecodeError>;

    /// Dropping closes it too, but cannot report a failure.
    fn close(self: Box<Self>) -> Result<(), DecodeError> {
        Ok(())
    }
}

pub type Sink<'a> = &'a mut (dyn FnMut(Output) -> ControlFlow<()> + Send);

pub struct Playback<'a> {
    pub packets: &'a mut dyn Iterator<Item = Packet>,
    pub sink: Sink<'a>,
    /// What a frame's buffer holds before the device writes it.
    pub poison: u8,
}

#[derive(Debug, Clone)]
pub struct Setup {
    pub codec: Codec,
    /// Every sequence that the stream uses.
    pub sequences: Vec<Sequence>,
    pub largest_packet: usize,
    pub layout: Layout,
    pub colours: Colours,
    /// How long a decoder may make no progress before it counts as stalled.
    pub patience: Duration,
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum DecodeError {
    /// The device does not claim this.
    #[error("{0}")]
    Unsupported(String),
    /// The decoder refused the data: the right answer to a damaged stream.
    #[error("{0}")]
    Rejected(String),
    #[error("the decoder stalled: {0}")]
    Stalled(String),
    /// A call failed, or the decoder broke a rule of its interface.
    #[error("{0}")]
    Broken(String),
    #[error(transparent)]
    Device(#[from] Error),
}

/// One coded frame or field, with the parameter sets and messages that precede it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Packet {
    /// Counts from 0 in coding order.
    pub index: u64,
    /// Annex B, start codes included.
    pub bytes: Vec<u8>,
    /// Where the last slice lies in `bytes`, without its start code.
    pub last_slice: Range<usize>,
    pub sequence: Sequence,
    pub role: Role,
    /// H.265: the low bits of the picture order count, and the mask that selects them.
    pub order: (u32, u32),
    /// False asks for decoding without display.
    pub display: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Starts a frame, which gives exactly one [`Output`].
    Frame,
    SecondField,
    /// A picture that the specification keeps from the output.
    Withheld,
}

/// What became of one frame. Only the order of [`Output::Frame`]s is promised.
pub enum Output {
    Frame(Frame),
    /// Decoded without display, as asked.
    Hidden,
    /// The decoder marked the frame as failed, for this reason.
    Flagged(String),
}

pub struct Frame {
    pub shape: Shape,
    pub layout: Layout,
    /// The planes one after another, with no padding. A back end may recycle them on drop.
    pub bytes: Box<dyn DerefMut<Target = [u8]> + Send>,
}

//! Video decoding in software, by rust_h264 and rust_h265.

mod arrange;

use crate::codec::Software;
use crate::device::decode::{Channel, Decode, DecodeError, Output, Playback, Setup};

pub struct HostDecode;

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

//! Ways to spoil one frame of a sound stream.

use serde::Deserialize;

use crate::device::decode::Packet;
use crate::keys::Mistake;
use crate::tensor::mix;

#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct Damage {
    kind: Kind,
    /// The frame to damage, counted from 0 in coding order; 0 by default.
    frame: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
enum Kind {
    /// The second half of the frame's last slice is cut off.
    Truncated,
    /// That half is replaced with noise.
    Scrambled,
    /// The file is damaged already. It is played as it is, and no frame is compared.
    InFile,
}

impl Damage {
    pub fn is_in_file(self) -> bool {
        self.kind == Kind::InFile
    }

    pub fn check(self, frames: usize) -> Result<(), Mistake> {
        match self.frame {
            Some(_) if self.is_in_file() => Err(Mistake::new("damage.frame", "a damaged file is played as it is")),
            Some(frame) if frame >= frames => {
                Err(Mistake::new("damage.frame", format!("the stream's last frame is {}", frames - 1)))
            }
            _ => Ok(()),
        }
    }

    /// `frame` is the number of the frame that the packet begins.
    pub fn apply(self, frame: usize, packet: &mut Packet) {
        if frame != self.frame.unwrap_or(0) {
            return;
        }
        let half = packet.last_slice.start.midpoint(packet.last_slice.end)..packet.last_slice.end;
        match self.kind {
            Kind::Truncated => drop(packet.bytes.drain(half)),
            // No zeros, which could form a start code.
            Kind::Scrambled => half.for_each(|at| packet.bytes[at] = (mix(0, at as u64) as u8).max(4)),
            Kind::InFile => {}
        }
    }
}

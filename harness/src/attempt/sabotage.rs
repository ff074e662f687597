//! The corruptions with which `selftest` tries whether a case notices anything.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Corruption {
    FlippedBit,
    LostTail,
    Unwritten,
    Overrun,
    SwappedLanes,
}

impl Corruption {
    pub const ALL: [Self; 5] = [Self::FlippedBit, Self::LostTail, Self::Unwritten, Self::Overrun, Self::SwappedLanes];
}

impl fmt::Display for Corruption {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::FlippedBit => "a flipped bit",
            Self::LostTail => "a lost tail",
            Self::Unwritten => "an unwritten buffer",
            Self::Overrun => "an overrun",
            Self::SwappedLanes => "swapped lanes",
        })
    }
}

/// An output as it came back from the device.
pub struct Returned<'a> {
    pub name: &'a str,
    pub bytes: &'a mut [u8],
    /// The part of `bytes` that the device was to write. What follows it is a guard.
    pub payload: Range<usize>,
    pub element_size: usize,
    /// What a byte of the payload held before the device ran, by its offset in the payload.
    pub before: &'a dyn Fn(usize) -> u8,
}

/// What an output looked like when it was first returned.
pub struct Seen {
    pub payload: Range<usize>,
    pub element_size: usize,
    pub mark: Mark,
}

/// Ties an output to the read that it came from, since guards differ from buffer to buffer.
#[derive(PartialEq, Eq)]
pub struct Mark {
    length: usize,
    ending: Vec<u8>,
}

impl Mark {
    pub fn of(bytes: &[u8]) -> Self {
        Self { length: bytes.len(), ending: bytes[bytes.len().saturating_sub(16)..].into() }
    }
}

/// Does nothing unless it has a plan.
#[derive(Default)]
pub struct Saboteur {
    /// What to do, and to which output.
    pub plan: Option<(Corruption, String)>,
    /// The outputs that it was shown.
    pub outputs: indexmap::IndexMap<String, Seen>,
    /// Whether it changed a byte. Swapping equal lanes does not.
    pub struck: bool,
}

impl Saboteur {
    pub(super) fn visit(&mut self, output: Returned) {
        if !self.outputs.contains_key(output.name) {
            let seen = Seen {
                payload: output.payload.clone(),
                element_size: output.element_size,
                mark: Mark::of(output.bytes),
            };
            self.outputs.insert(output.name.into(), seen);
        }
        if let Some((corruption, _)) = self.plan.as_ref().filter(|(_, target)| target == output.name) {
            self.struck |= corrupt(*corruption, output);
        }
    }
}

fn corrupt(corruption: Corruption, Returned { bytes, payload, element_size: size, before, .. }: Returned) -> bool {
    let (payload, guard) = bytes[payload.start..].split_at_mut(payload.len());
    let count = payload.len() / size;
    let top = |index: usize| index * size + size - 1;
    let mut restore = |from: usize| {
        (from..payload.len())
            .fold(false, |changed, at| (std::mem::replace(&mut payload[at], before(at)) != before(at)) | changed)
    };
    match corruption {
        _ if count == 0 => false,
        Corruption::Unwritten => restore(0),
        Corruption::LostTail => restore((count - 1) * size),
        Corruption::Overrun => guard.first_mut().map(|byte| *byte ^= 0xff).is_some(),
        // A high bit, since a tolerance rightly forgives a low one.
        Corruption::FlippedBit => {
            payload[top(count * 2 / 3)] ^= 0x40;
            true
        }
        // For the same reason, the neighbours that differ most. The sign alone may be a NaN's or a zero's.
        Corruption::SwappedLanes => {
            let mask = u64::MAX >> (65 - 8 * size.min(8));
            let key = |index: usize| {
                payload[index * size..][..size].iter().rev().fold(0u64, |key, byte| key << 8 | u64::from(*byte))
            };
            // Round the circle, since -1 is next to 0.
            let distance = |a: u64, b: u64| (a.wrapping_sub(b) & mask).min(b.wrapping_sub(a) & mask);
            let farthest = (1..count)
                .map(|index| (distance(key(index), key(index - 1)), index))
                .max()
                .filter(|(distance, _)| *distance > 0);
            farthest.map(|(_, index)| payload[(index - 1) * size..][..2 * size].rotate_left(size)).is_some()
        }
    }
}

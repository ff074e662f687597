//! What ACL and DVPP calls return.

use std::fmt;
use std::path::Path;

use crate::device::Error;
use crate::device::decode::DecodeError;

const DRIVER_NODE: &str = "/dev/davinci_manager";

pub const ALREADY_INITIALISED: u32 = 100_002;
const OUT_OF_MEMORY: [u32; 3] = [207_001, 0xA005_800C, 0xA002_800C];
const NO_DEVICE: u32 = 207_004;
const UNKNOWN_CHIP: u32 = 507_008;
pub const CHANNEL_EXISTS: u32 = 0xA005_8004;
pub const BUFFER_EMPTY: u32 = 0xA005_800E;
pub const BUFFER_FULL: u32 = 0xA005_800F;

#[derive(Debug, thiserror::Error)]
pub struct CallError {
    call: &'static str,
    pub code: u32,
}

pub fn check(call: &'static str, status: i32) -> Result<(), CallError> {
    match status.cast_unsigned() {
        0 => Ok(()),
        code => Err(CallError { call, code }),
    }
}

impl fmt::Display for CallError {
    /// Huawei's manuals list DVPP's codes in hexadecimal and ACL's in decimal.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { call, code } = *self;
        if code >> 28 == 0xA {
            write!(f, "{call} returned {code:#X}")?;
        } else {
            write!(f, "{call} returned {}", code.cast_signed())?;
        }
        name(code).map_or(Ok(()), |name| write!(f, " ({name})"))
    }
}

impl CallError {
    /// CANN on a machine with no card is absent hardware. Any other failure is a broken driver.
    pub fn at_discovery(self) -> Error {
        match self.code {
            NO_DEVICE | UNKNOWN_CHIP if !has_driver() => without_driver(self),
            _ => self.into(),
        }
    }
}

/// CANN's libraries depend on the driver's, and do not load without it.
pub fn absent_without_driver(error: Error) -> Error {
    match error {
        Error::Refused(text) if text.contains("libascend_hal") && !has_driver() => without_driver(text),
        other => other,
    }
}

fn has_driver() -> bool {
    Path::new(DRIVER_NODE).exists()
}

fn without_driver(cause: impl fmt::Display) -> Error {
    Error::Unsupported(format!("{cause}, and there is no {DRIVER_NODE}; install a card and the Ascend driver"))
}

impl From<CallError> for Error {
    fn from(error: CallError) -> Self {
        let kind = if OUT_OF_MEMORY.contains(&error.code) { Self::OutOfMemory } else { Self::Refused };
        kind(error.to_string())
    }
}

impl From<CallError> for DecodeError {
    fn from(error: CallError) -> Self {
        Self::Broken(error.to_string())
    }
}

fn name(code: u32) -> Option<&'static str> {
    Some(match code {
        100_000 | 107_000 | 0xA005_8003 | 0xA002_8003 => "illegal parameter",
        100_001 | 0xA005_8010 | 0xA002_8010 => "not initialised",
        107_001 => "invalid device",
        107_002 => "no context on this thread",
        207_000 | 0xA005_8008 | 0xA002_8008 => "not supported",
        _ if OUT_OF_MEMORY.contains(&code) => "out of memory",
        NO_DEVICE => "no device",
        UNKNOWN_CHIP => "the chip's version cannot be read",
        507_033 => "the device could not be set up",
        507_899 => "internal driver error",
        0xA005_8002 => "invalid channel id",
        CHANNEL_EXISTS => "the channel exists",
        0xA005_8005 | 0xA002_8005 => "no such channel",
        0xA005_8009 | 0xA002_8009 => "not permitted",
        0xA005_800D => "no buffer",
        0xA005_8011 => "bad address",
        0xA005_8012 | 0xA002_8012 => "busy",
        0xA005_8015 | 0xA002_8015 => "system error",
        _ => return None,
    })
}

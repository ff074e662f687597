//! Colour conversion from BGRA to YUV.

use std::time::Duration;

use serde::Deserialize;

use super::Result;
use super::memory::Buffer;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// A Y plane, then one of interleaved U and V with a pair for each 2x2 block.
    Nv12,
    /// Y, U and V planes of full size.
    Yuv444,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Standard {
    #[default]
    Bt601,
    Bt709,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Range {
    /// Y from 16 to 235; U and V from 16 to 240.
    #[default]
    Limited,
    Full,
}

#[derive(Clone, Copy, Debug)]
pub struct Conversion {
    pub format: Format,
    pub standard: Standard,
    pub range: Range,
    pub width: usize,
    pub height: usize,
}

/// Rows of bytes in a buffer.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub buffer: &'a dyn Buffer,
    pub offset: usize,
    pub pitch: usize,
}

pub trait Convert: Sync {
    /// Fills the format's planes, in order, and gives the time taken.
    fn convert(&self, conversion: &Conversion, source: Rows, planes: &[Rows]) -> Result<Duration>;
}

//! Images and samplers.

use std::any::Any;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Result;

pub trait Image: Any + Send + Sync {}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Channels {
    R,
    Rg,
    Rgba,
    Bgra,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChannelType {
    Unorm8,
    Unorm16,
    Snorm8,
    Snorm16,
    I8,
    I16,
    I32,
    U8,
    U16,
    U32,
    F16,
    F32,
}

#[derive(Clone, Debug)]
pub struct ImageFormat {
    pub channels: Channels,
    pub channel_type: ChannelType,
    /// Width, then height and depth if the image has them.
    pub extent: Vec<usize>,
}

impl ImageFormat {
    /// The size of the dense pixels.
    pub fn bytes(&self) -> usize {
        use ChannelType::*;
        let channels = match self.channels {
            Channels::R => 1,
            Channels::Rg => 2,
            Channels::Rgba | Channels::Bgra => 4,
        };
        let channel_bytes: usize = match self.channel_type {
            Unorm8 | Snorm8 | I8 | U8 => 1,
            Unorm16 | Snorm16 | I16 | U16 | F16 => 2,
            I32 | U32 | F32 => 4,
        };
        self.extent.iter().fold(channels * channel_bytes, |bytes, side| bytes.saturating_mul(*side))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Addressing {
    #[default]
    None,
    ClampToEdge,
    Clamp,
    Repeat,
    MirroredRepeat,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Sampler {
    /// Coordinates run from 0 to 1.
    pub normalized: bool,
    pub addressing: Addressing,
    /// Filters linearly instead of taking the nearest pixel.
    pub linear: bool,
}

/// Pixels travel dense, with no row padding.
pub trait Images: Sync {
    /// A format that the device does not list is `Unsupported`.
    fn create(&self, format: &ImageFormat, pixels: &[u8]) -> Result<Box<dyn Image>>;
    fn read(&self, image: &dyn Image, pixels: &mut [u8]) -> Result<()>;
}

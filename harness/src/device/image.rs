//! Images and samplers.

use std::any::Any;

use serde::Deserialize;

use super::Result;
use crate::tensor::ElementType;

pub trait Image: Any + Send + Sync {}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Channels {
    R,
    Rg,
    Rgba,
    Bgra,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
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

impl Channels {
    pub fn count(self) -> usize {
        match self {
            Self::R => 1,
            Self::Rg => 2,
            Self::Rgba | Self::Bgra => 4,
        }
    }
}

impl ChannelType {
    /// Whether kernels see its channels as integers, and not as floats.
    pub fn is_integer(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::U8 | Self::U16 | Self::U32)
    }

    /// The type in which a channel is stored.
    pub fn element(self) -> ElementType {
        match self {
            Self::Unorm8 | Self::U8 => ElementType::U8,
            Self::Unorm16 | Self::U16 => ElementType::U16,
            Self::Snorm8 | Self::I8 => ElementType::I8,
            Self::Snorm16 | Self::I16 => ElementType::I16,
            Self::I32 => ElementType::I32,
            Self::U32 => ElementType::U32,
            Self::F16 => ElementType::F16,
            Self::F32 => ElementType::F32,
        }
    }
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
        self.extent.iter().fold(self.pixel_bytes(), |bytes, side| bytes.saturating_mul(*side))
    }

    pub fn pixel_bytes(&self) -> usize {
        self.channels.count() * self.channel_type.element().size()
    }

    /// Width, height and depth, with 1 for those that the image lacks.
    pub fn sides(&self) -> [usize; 3] {
        std::array::from_fn(|axis| self.extent.get(axis).copied().unwrap_or(1))
    }

    /// The format of the image that a tensor holds: depth, height, width and last the channels.
    pub fn of_tensor(
        channels: Channels,
        channel_type: ChannelType,
        element: ElementType,
        shape: &[usize],
    ) -> Result<Self, String> {
        let stored = channel_type.element();
        let count = channels.count();
        let shapes = format!("[width, {count}], [height, width, {count}] or [depth, height, width, {count}]");
        match shape.split_last() {
            _ if element != stored => Err(format!("this format stores {stored}, and the tensor's type is {element}")),
            Some((last, extent)) if *last == count && (1..=3).contains(&extent.len()) => {
                Ok(Self { channels, channel_type, extent: extent.iter().rev().copied().collect() })
            }
            _ => Err(format!("this image's shape is {shapes}, not {shape:?}")),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Addressing {
    #[default]
    None,
    ClampToEdge,
    Clamp,
    Repeat,
    MirroredRepeat,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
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

//! How a tensor stands for an image.

use crate::device::image::{ChannelType, Channels, ImageFormat};
use crate::tensor::ElementType;

/// The format of the image that a tensor holds: depth, height, width and last the channels.
pub fn format(
    channels: Channels,
    channel_type: ChannelType,
    element: ElementType,
    shape: &[usize],
) -> Result<ImageFormat, String> {
    let stored = match channel_type {
        ChannelType::Unorm8 | ChannelType::U8 => ElementType::U8,
        ChannelType::Unorm16 | ChannelType::U16 => ElementType::U16,
        ChannelType::Snorm8 | ChannelType::I8 => ElementType::I8,
        ChannelType::Snorm16 | ChannelType::I16 => ElementType::I16,
        ChannelType::I32 => ElementType::I32,
        ChannelType::U32 => ElementType::U32,
        ChannelType::F16 => ElementType::F16,
        ChannelType::F32 => ElementType::F32,
    };
    let count = match channels {
        Channels::R => 1,
        Channels::Rg => 2,
        Channels::Rgba | Channels::Bgra => 4,
    };
    match shape.split_last() {
        _ if element != stored => Err(format!("this format stores {stored}, and the tensor's type is {element}")),
        Some((last, extent)) if *last == count && (1..=3).contains(&extent.len()) => {
            Ok(ImageFormat { channels, channel_type, extent: extent.iter().rev().copied().collect() })
        }
        _ => Err(format!(
            "this image's shape is [width, {count}], [height, width, {count}] or [depth, height, width, {count}], not {shape:?}"
        )),
    }
}

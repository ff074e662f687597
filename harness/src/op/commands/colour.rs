//! The pixel that filling an image with a colour must give, by OpenCL's conversion rules.

use crate::device::{ChannelType, Channels, ImageFormat};
use crate::tensor::{ElementType, Tensor};

/// A normalised channel may be this many steps from the true value, so either neighbour of a near tie is right.
const ALLOWED_ERROR: f64 = 0.6;

/// The type in which a fill takes its red, green, blue and alpha.
pub fn element(format: &ImageFormat) -> ElementType {
    use ChannelType::*;
    match format.channel_type {
        I8 | I16 | I32 => ElementType::I32,
        U8 | U16 | U32 => ElementType::U32,
        Unorm8 | Unorm16 | Snorm8 | Snorm16 | F16 | F32 => ElementType::F32,
    }
}

/// An error if the rules leave more than one answer.
pub fn pixel(format: &ImageFormat, colour: &[u8]) -> Result<Vec<u8>, String> {
    let given = element(format);
    if colour.len() != 4 * given.size() {
        return Err("a colour has four values: red, green, blue and alpha".into());
    }
    let order: &[usize] = match format.channels {
        Channels::R => &[0],
        Channels::Rg => &[0, 1],
        Channels::Rgba => &[0, 1, 2, 3],
        Channels::Bgra => &[2, 1, 0, 3],
    };
    let stored = format.channel_type.element();
    let convert = |index: usize| channel(given, stored, given.load(colour, order[index]));
    Ok(Tensor::try_from_fn(stored, &[order.len()], convert)?.bytes)
}

fn channel(given: ElementType, stored: ElementType, bits: u64) -> Result<u64, String> {
    if !given.is_float() {
        return Ok(stored.saturate(given.to_i128(bits)));
    }
    let value = given.to_f64(bits);
    let (nearest, is_only_answer) = if stored.is_float() {
        (stored.round(value), stored.to_f64(stored.round(value)) == value)
    } else {
        let steps =
            value.clamp(if stored.is_signed() { -1.0 } else { 0.0 }, 1.0) * *stored.integer_range().end() as f64;
        let is_beyond_minus_one = stored.is_signed() && value < -1.0;
        let is_clear = 1.0 - (steps - steps.round()).abs() > ALLOWED_ERROR;
        (stored.saturate(steps.round() as i128), is_clear && !is_beyond_minus_one)
    };
    is_only_answer.then_some(nearest).ok_or_else(|| format!("a driver may store {value} in more than one way"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_colour_is_rounded_saturated_and_reordered() {
        let format = ImageFormat { channels: Channels::Bgra, channel_type: ChannelType::Unorm8, extent: vec![1] };
        let pixel = |colour: [f32; 4]| pixel(&format, bytemuck::bytes_of(&colour));
        assert_eq!(pixel([100.9 / 255.0, 7.3 / 255.0, -3.0, 2.0]), Ok(vec![0, 7, 101, 255]));
        assert!(pixel([100.55 / 255.0, 0.0, 0.0, 0.0]).is_err());
        assert!(pixel([f32::NAN, 0.0, 0.0, 0.0]).is_err());
    }
}

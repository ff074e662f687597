//! Lays a software decoder's planes out as a case asks.

use crate::codec::Picture;
use crate::device::decode::{Colours, Frame, Layout};

pub fn arrange(picture: &Picture, layout: Layout, colours: Colours) -> Frame {
    let [y, u, v] = &picture.planes;
    let size = picture.shape.sample_bytes();
    let mut bytes = match layout {
        Layout::Planar | Layout::PlanarHigh => picture.planes.concat(),
        Layout::Nv12 | Layout::P010 | Layout::Nv16 | Layout::P210 => interleave(y, u, v, size),
        Layout::Nv21 => interleave(y, v, u, size),
        Layout::Rgb | Layout::Bgr | Layout::RgbPlanar | Layout::BgrPlanar => to_rgb(picture, layout, colours),
    };
    if matches!(layout, Layout::P010 | Layout::P210 | Layout::PlanarHigh) {
        for pair in bytes.as_chunks_mut().0 {
            *pair = (u16::from_le_bytes(*pair) << (16 - picture.shape.bit_depth)).to_le_bytes();
        }
    }
    Frame { shape: picture.shape, layout, bytes: Box::new(bytes) }
}

fn interleave(luma: &[u8], first: &[u8], second: &[u8], size: usize) -> Vec<u8> {
    let mut bytes = luma.to_vec();
    bytes.resize(luma.len() + first.len() + second.len(), 0);
    let chroma = &mut bytes[luma.len()..];
    for (index, (&a, &b)) in first.iter().zip(second).enumerate() {
        let at = 2 * index - (index & (size - 1));
        chroma[at] = a;
        chroma[at + size] = b;
    }
    bytes
}

/// In fixed point, as hardware does it; the operation's reference is in floating point.
fn to_rgb(picture: &Picture, layout: Layout, colours: Colours) -> Vec<u8> {
    const FRACTION: u8 = 14;
    let shape = picture.shape;
    let (red, blue) = colours.weights();
    let (black, luma_range, chroma_range) = if colours.is_narrow() { (16, 219.0, 224.0) } else { (0, 255.0, 255.0) };
    let fixed = |factor: f64, range: f64| (factor * 255.0 / range * f64::from(1 << FRACTION)) as i64;
    let to_green = |share: f64| fixed(2.0 * share * (1.0 - share) / (1.0 - red - blue), chroma_range);
    let gain = fixed(1.0, luma_range);
    let v_red = fixed(2.0 - 2.0 * red, chroma_range);
    let u_blue = fixed(2.0 - 2.0 * blue, chroma_range);
    let u_green = to_green(blue);
    let v_green = to_green(red);
    let extra = shape.bit_depth - 8;
    let shift = FRACTION + extra;

    let pixels = shape.width * shape.height;
    let (pixel_step, channel_step) = if matches!(layout, Layout::Rgb | Layout::Bgr) { (3, 1) } else { (1, pixels) };
    let mut bytes = vec![0; 3 * pixels];
    for pixel in 0..pixels {
        let [y, u, v] = picture.pixel(pixel % shape.width, pixel / shape.width).map(i64::from);
        let luma = gain * (y - (black << extra)) + (1 << (shift - 1));
        let u = u - (128 << extra);
        let v = v - (128 << extra);
        let mut channels = [luma + v_red * v, luma - u_green * u - v_green * v, luma + u_blue * u];
        if matches!(layout, Layout::Bgr | Layout::BgrPlanar) {
            channels.reverse();
        }
        for (channel, value) in channels.into_iter().enumerate() {
            bytes[pixel * pixel_step + channel * channel_step] = (value >> shift).clamp(0, 255) as u8;
        }
    }
    bytes
}

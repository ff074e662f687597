//! Frames by the software decoder, to hold RGB against and to find where a frame is wrong.
//!
//! They are never the oracle: each counts only if it has the expected digest.

use super::Decoding;
use crate::attempt::Fault;
use crate::codec::{Picture, Software};
use crate::device::decode::{Colours, Layout};

pub type Pictures<'a> = Box<dyn Iterator<Item = Result<Picture, Fault>> + Send + 'a>;

/// The displayed frames, in order.
pub fn pictures(decoding: &Decoding) -> Pictures<'_> {
    let packets = decoding.stream.packets(&decoding.hidden, decoding.loops).map_while(Result::ok);
    let pictures = Software::new(decoding.stream.codec).pictures(packets);
    let displayed = pictures.filter(|picture| picture.as_ref().map_or(true, |picture| picture.display));
    Box::new(displayed.map(|picture| picture.map_err(|error| Fault::Error(error.to_string()))))
}

/// What a frame in `layout` should hold: planes for YUV, and for RGB the layout itself.
pub fn expected(picture: &Picture, layout: Layout, colours: Colours) -> Vec<u8> {
    if !layout.is_rgb() {
        return picture.planes.concat();
    }
    let width = picture.shape.width;
    let pixels = picture.shape.width * picture.shape.height;
    let convert = converter(colours, picture.shape.bit_depth);
    let places = [0, 1, 2].map(|channel| place(layout, pixels, channel));
    let mut bytes = vec![0; 3 * pixels];
    for pixel in 0..pixels {
        for (value, (first, step)) in convert(picture.pixel(pixel % width, pixel / width)).into_iter().zip(places) {
            bytes[first + pixel * step] = value;
        }
    }
    bytes
}

/// Where red (0), green (1) or blue (2) begins in an RGB frame, and the step to the next pixel.
pub fn place(layout: Layout, pixels: usize, channel: usize) -> (usize, usize) {
    let position = if matches!(layout, Layout::Bgr | Layout::BgrPlanar) { 2 - channel } else { channel };
    if matches!(layout, Layout::Rgb | Layout::Bgr) { (position, 3) } else { (position * pixels, 1) }
}

/// The inverse of the equations in ITU-T H.273, 8.3.
fn converter(colours: Colours, bit_depth: u8) -> impl Fn([u16; 3]) -> [u8; 3] {
    let (red_share, blue_share) = colours.weights();
    let scale = f64::from(1 << (bit_depth - 8));
    let peak = f64::from((1 << bit_depth) - 1);
    let (black, luma_range, chroma_range) =
        if colours.is_narrow() { (16.0 * scale, 219.0 * scale, 224.0 * scale) } else { (0.0, peak, peak) };
    move |[y, u, v]| {
        let luma = (f64::from(y) - black) / luma_range;
        let primary =
            |chroma, share: f64| luma + 2.0 * (1.0 - share) * (f64::from(chroma) - 128.0 * scale) / chroma_range;
        let red = primary(v, red_share);
        let blue = primary(u, blue_share);
        let green = (luma - red_share * red - blue_share * blue) / (1.0 - red_share - blue_share);
        // The cast saturates.
        [(red * 255.0 + 0.5) as u8, (green * 255.0 + 0.5) as u8, (blue * 255.0 + 0.5) as u8]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colour_bars_give_their_primaries() {
        assert_eq!(converter(Colours::Bt601Narrow, 8)([235, 128, 128]), [255, 255, 255]);
        assert_eq!(converter(Colours::Bt601Narrow, 8)([81, 90, 240]), [254, 0, 0]);
        assert_eq!(converter(Colours::Bt709Narrow, 10)([691, 167, 105]), [0, 255, 0]);
        assert_eq!(converter(Colours::Bt601Wide, 8)([29, 255, 107]), [0, 0, 254]);
    }
}

//! Frames in the one form that digests cover: Y, U and V planes, deep samples in the low bits.

use crate::device::decode::{Frame, Layout};

/// Rearranges a YUV frame where it lies. No bit is lost, so every wrong bit changes the digest.
pub fn make_planar(frame: &mut Frame) {
    let chroma = &mut frame.bytes[frame.shape.plane_bytes(0)..];
    match frame.layout {
        Layout::Nv12 | Layout::Nv16 => separate::<1>(chroma, 0),
        Layout::Nv21 => separate::<1>(chroma, 1),
        Layout::P010 | Layout::P210 => separate::<2>(chroma, 0),
        _ => {}
    }
    if matches!(frame.layout, Layout::P010 | Layout::P210 | Layout::PlanarHigh) {
        let unused = 16 - u32::from(frame.shape.bit_depth);
        for sample in frame.bytes.as_chunks_mut().0 {
            *sample = u16::from_le_bytes(*sample).rotate_right(unused).to_le_bytes();
        }
    }
    frame.layout = Layout::Planar;
}

/// `u_at` is U's place in each pair.
fn separate<const SIZE: usize>(chroma: &mut [u8], u_at: usize) {
    let samples = chroma.as_chunks_mut::<SIZE>().0;
    let pairs = samples.as_chunks::<2>().0.to_vec();
    let (u, v) = samples.split_at_mut(pairs.len());
    let (firsts, seconds) = if u_at == 0 { (u, v) } else { (v, u) };
    for ((first, second), pair) in firsts.iter_mut().zip(seconds).zip(pairs) {
        [*first, *second] = pair;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::decode::{Chroma, Shape};

    fn planar(layout: Layout, bit_depth: u8, bytes: Vec<u8>) -> Vec<u8> {
        let shape = Shape { width: 4, height: 2, chroma: Chroma::Yuv420, bit_depth };
        let mut frame = Frame { shape, layout, bytes: Box::new(bytes) };
        make_planar(&mut frame);
        frame.bytes.to_vec()
    }

    #[test]
    fn chroma_is_separated() {
        assert_eq!(planar(Layout::Nv12, 8, (0..12).collect())[7..], [7, 8, 10, 9, 11]);
        assert_eq!(planar(Layout::Nv21, 8, (0..12).collect())[7..], [7, 9, 11, 8, 10]);
    }

    #[test]
    fn deep_samples_move_down_and_stray_low_bits_survive() {
        let high = (0..12u16).flat_map(|sample| (sample << 6 | u16::from(sample == 7)).to_le_bytes()).collect();
        assert_eq!(planar(Layout::P010, 10, high)[12..], [6, 0, 7, 4, 8, 0, 10, 0, 9, 0, 11, 0]);
    }
}

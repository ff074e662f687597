//! Writes a picture into a client's buffer, by the 310P's rules for strides.

use proofmark::internals::Picture;

use crate::settings::{Fault, playing};

const NV12: u64 = 1;
const NV21: u64 = 2;
const RGB: u64 = 12;
const BGR: u64 = 13;
const RGB_PLANAR: u64 = 69;
const BGR_PLANAR: u64 = 70;

/// The manual's tables, by matrix number: black, gain, V to R, U to G, V to G, U to B.
const MATRICES: [[f32; 6]; 6] = [
    [0.0, 1.0, 1.402, 0.344, 0.714, 1.772],
    [16.0, 1.16438, 1.59602, 0.39176, 0.81297, 2.01723],
    [0.0, 1.0, 1.5748, 0.18732, 0.46812, 1.8556],
    [16.0, 1.16438, 1.79274, 0.21325, 0.53291, 2.1124],
    [0.0, 1.0, 1.4746, 0.16455, 0.57135, 1.8814],
    [16.0, 1.16438, 1.67868, 0.18733, 0.65042, 2.14177],
];

pub struct Target {
    pub format: u64,
    pub width_stride: usize,
    pub height_stride: usize,
}

impl Target {
    /// The least buffer, or None if the format or a stride is not allowed.
    pub fn size(&self) -> Option<u64> {
        let (alignment, row_pairs, halves) = match self.format {
            NV12 | NV21 => (16, 2, 3),
            RGB | BGR => (48, 1, 2),
            RGB_PLANAR | BGR_PLANAR => (16, 1, 6),
            _ => return None,
        };
        let allowed = (32..=16384).contains(&self.width_stride)
            && (6..=16384).contains(&self.height_stride)
            && self.width_stride.is_multiple_of(alignment)
            && self.height_stride.is_multiple_of(row_pairs);
        allowed.then_some((self.width_stride * self.height_stride * halves / 2) as u64)
    }

    pub fn fits(&self, picture: &Picture) -> bool {
        let pixel_bytes = if matches!(self.format, RGB | BGR) { 3 } else { 1 };
        picture.shape.width * pixel_bytes <= self.width_stride && picture.shape.height <= self.height_stride
    }

    pub fn paint(&self, picture: &Picture, matrix: usize, buffer: &mut [u8]) {
        let shape = picture.shape;
        let [luma, u, v] = picture.planes.each_ref().map(|plane| match shape.bit_depth {
            8 => plane.clone(),
            _ => plane.as_chunks().0.iter().map(|&pair| (u16::from_le_bytes(pair) >> 2) as u8).collect(),
        });
        let stride = self.width_stride;
        let plane = self.width_stride * self.height_stride;
        // Leaves alone what already holds the right value in the client's first poison.
        let lazy = playing(Fault::UnwrittenSamples);
        for (y, luma) in luma.chunks(shape.width).enumerate() {
            let half = shape.width / 2;
            let u = &u[y / 2 * half..][..half];
            let v = &v[y / 2 * half..][..half];
            if let NV12 | NV21 = self.format {
                for (to, &sample) in buffer[y * stride..].iter_mut().zip(luma) {
                    if !(lazy && sample == 0xA5) {
                        *to = sample;
                    }
                }
                let pairs = buffer[plane + y / 2 * stride..].as_chunks_mut().0;
                for (to, (&u, &v)) in pairs.iter_mut().zip(u.iter().zip(v)) {
                    *to = if self.format == NV12 { [u, v] } else { [v, u] };
                }
                continue;
            }
            for (x, &luma) in luma.iter().enumerate() {
                let [red, green, blue] = convert(MATRICES[matrix], luma, u[x / 2], v[x / 2]);
                let (at, step) = match self.format {
                    RGB | BGR => (y * stride + 3 * x, 1),
                    _ => (y * stride + x, plane),
                };
                let (first, last) = if matches!(self.format, RGB | RGB_PLANAR) { (red, blue) } else { (blue, red) };
                buffer[at] = first;
                buffer[at + step] = green;
                buffer[at + 2 * step] = last;
            }
        }
    }
}

fn convert([black, a, b, c, d, e]: [f32; 6], y: u8, u: u8, v: u8) -> [u8; 3] {
    let y = a * (f32::from(y) - black) + 0.5;
    let u = f32::from(u) - 128.0;
    let v = f32::from(v) - 128.0;
    [(y + b * v) as u8, (y - c * u - d * v) as u8, (y + e * u) as u8]
}

/// Changes the luma of the macroblock in column 3, row 2.
pub fn spoil_block(picture: &mut Picture) {
    for row in picture.planes[0].chunks_mut(picture.shape.width).skip(32).take(16) {
        row[48..64].iter_mut().for_each(|sample| *sample ^= 0x20);
    }
}

//! Source pictures. Golden digests depend on these bytes, so they never change.

use rayon::prelude::*;
use serde::Deserialize;

use crate::device::convert::Conversion;
use crate::tensor::mix;

/// White, yellow, cyan, green, magenta, red, blue and black, as `0xRRGGBB`.
const BARS: [u32; 8] = [0xffffff, 0xffff00, 0x00ffff, 0x00ff00, 0xff00ff, 0xff0000, 0x0000ff, 0x000000];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "cli", schemars(rename = "ConvertPattern"))]
pub enum Pattern {
    /// Red rises to the right, green downwards, and blue in a diagonal sawtooth.
    Ramp,
    /// Eight upright bars of the colours at the corners of the RGB cube.
    Bars,
    Random,
    /// Each of the 2^24 colours once.
    AllColours,
}

impl Pattern {
    /// Dense rows of B, G, R and A bytes. Alpha varies, since it must make no difference.
    pub fn draw(self, &Conversion { width, height, .. }: &Conversion, seed: u64) -> Vec<u8> {
        let rise = |at: usize, extent: usize| (at * 255 / (extent - 1).max(1)) as u32;
        let colour = |x: usize, y: usize| match self {
            Self::Ramp => rise(x, width) << 16 | rise(y, height) << 8 | ((x + 3 * y) % 256) as u32,
            Self::Bars => BARS[x * BARS.len() / width],
            Self::Random => mix(seed, (y * width + x) as u64) as u32 & 0xffffff,
            Self::AllColours => (y * 4096 / height * 4096 + x * 4096 / width) as u32,
        };
        let mut pixels = vec![0; width * height * 4];
        pixels.par_chunks_mut(width * 4).enumerate().for_each(|(y, row)| {
            for (x, pixel) in row.as_chunks_mut().0.iter_mut().enumerate() {
                *pixel = (colour(x, y) | (!(x ^ y) as u32) << 24).to_le_bytes();
            }
        });
        pixels
    }
}

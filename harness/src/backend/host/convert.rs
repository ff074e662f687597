//! Colour conversion by look-up tables, which shares no code with the reference.

use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::memory::HostMemory;
use crate::device::convert::{Conversion, Convert, Format, Range, Rows, Standard};
use crate::device::{Memory, Result};

const ONE: f64 = 65536.0;

pub struct Tables;

/// What each value of blue, green and red adds to a component. Blue's table includes the offset and the rounding.
struct Table([[i32; 256]; 3]);

impl Table {
    fn for_yuv(conversion: &Conversion) -> [Self; 3] {
        let (kr, kb) = if conversion.standard == Standard::Bt709 { (0.2126, 0.0722) } else { (0.299, 0.114) };
        let (luma, chroma, black) = match conversion.range {
            Range::Full => (1.0, 1.0, 0.0),
            Range::Limited => (219.0 / 255.0, 224.0 / 255.0, 16.0),
        };
        [
            Self::new([kb, kr, 1.0].map(|weight| weight * luma), black),
            Self::new([0.5, -0.5 * kr / (1.0 - kb), 0.0].map(|weight| weight * chroma), 128.0),
            Self::new([-0.5 * kb / (1.0 - kr), 0.5, 0.0].map(|weight| weight * chroma), 128.0),
        ]
    }

    /// From the weights of blue, of red, and of all three together.
    fn new(weights: [f64; 3], offset: f64) -> Self {
        let [blue, red, all] = weights.map(|weight| (weight * ONE).round() as i32);
        let channels = [(blue, ((offset + 0.5) * ONE) as i32), (all - blue - red, 0), (red, 0)];
        Self(channels.map(|(weight, start)| std::array::from_fn(|value| start + weight * value as i32)))
    }

    #[inline]
    fn look_up(&self, line: &[u8], x: usize) -> i32 {
        let [blue, green, red] = &self.0;
        blue[line[4 * x] as usize] + green[line[4 * x + 1] as usize] + red[line[4 * x + 2] as usize]
    }
}

impl Convert for Tables {
    fn convert(&self, conversion: &Conversion, source: Rows, planes: &[Rows]) -> Result<Duration> {
        let &Conversion { format, width, height, .. } = conversion;
        let tables = Table::for_yuv(conversion);
        let mut pixels = vec![0; (height - 1) * source.pitch + 4 * width];
        HostMemory.read(source.buffer, source.offset, &mut pixels)?;
        let line = |y: usize| &pixels[y.min(height - 1) * source.pitch..][..4 * width];

        let started = Instant::now();
        for (index, plane) in planes.iter().enumerate() {
            if (format, index) != (Format::Nv12, 1) {
                fill(plane, width, height, |y, bytes| {
                    let line = line(y);
                    for (x, byte) in bytes.iter_mut().enumerate() {
                        *byte = (tables[index].look_up(line, x) >> 16).min(255) as u8;
                    }
                })?;
                continue;
            }
            fill(plane, width + width % 2, height.div_ceil(2), |y, bytes| {
                let upper = line(2 * y);
                let lower = line(2 * y + 1);
                for (left, pair) in (0..).step_by(2).zip(bytes.chunks_mut(2)) {
                    for (byte, table) in pair.iter_mut().zip(&tables[1..]) {
                        let column = |x| table.look_up(upper, x) + table.look_up(lower, x);
                        *byte = ((column(left) + column((left + 1).min(width - 1))) >> 18).min(255) as u8;
                    }
                }
            })?;
        }
        Ok(started.elapsed())
    }
}

fn fill(plane: &Rows, row_bytes: usize, rows: usize, row: impl Fn(usize, &mut [u8]) + Sync) -> Result<()> {
    HostMemory.map(plane.buffer, plane.offset, (rows - 1) * plane.pitch + row_bytes, &mut |bytes| {
        bytes.par_chunks_mut(plane.pitch).enumerate().for_each(|(y, bytes)| row(y, &mut bytes[..row_bytes]));
    })
}

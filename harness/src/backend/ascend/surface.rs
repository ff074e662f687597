//! How a picture lies in an output buffer.

use super::abi;
use super::abi::FrameInfo;
use crate::device::decode::{DecodeError, Frame, Layout, Shape};

#[derive(Clone, Copy)]
pub struct Surface {
    shape: Shape,
    layout: Layout,
    pub format: u32,
    /// In bytes.
    pub width_stride: usize,
    pub height_stride: usize,
}

impl Surface {
    /// With the 310P's strides, which every other chip accepts too.
    pub fn new(shape: Shape, layout: Layout) -> Result<Self, DecodeError> {
        let (format, pixel_bytes) = match layout {
            Layout::Nv12 => (abi::FORMAT_NV12, 1),
            Layout::Nv21 => (abi::FORMAT_NV21, 1),
            Layout::Rgb => (abi::FORMAT_RGB, 3),
            Layout::Bgr => (abi::FORMAT_BGR, 3),
            Layout::RgbPlanar => (abi::FORMAT_RGB_PLANAR, 1),
            Layout::BgrPlanar => (abi::FORMAT_BGR_PLANAR, 1),
            _ => return Err(DecodeError::Unsupported(format!("DVPP does not produce {layout}"))),
        };
        let width_stride = shape.width.next_multiple_of(16) * pixel_bytes;
        Ok(Self { shape, layout, format, width_stride, height_stride: shape.height })
    }

    /// The bytes in a row, and for each plane its rows and the rows of the buffer it takes.
    fn planes(&self) -> (usize, Vec<(usize, usize)>) {
        let width = self.shape.width;
        let full = (self.shape.height, self.height_stride);
        match self.layout {
            Layout::Rgb | Layout::Bgr => (3 * width, vec![full]),
            Layout::RgbPlanar | Layout::BgrPlanar => (width, vec![full; 3]),
            _ => (width, vec![full, (full.0.div_ceil(2), full.1.div_ceil(2))]),
        }
    }

    pub fn size(&self) -> usize {
        let rows: usize = self.planes().1.iter().map(|(_, taken)| taken).sum();
        rows.saturating_mul(self.width_stride)
    }

    /// Takes the picture out of `buffer`, by the strides that the decoder reports.
    pub fn frame(&self, info: &FrameInfo, buffer: &[u8]) -> Result<Frame, String> {
        let width = info.width as usize;
        let height = info.height as usize;
        if (width, height, info.pixel_format) != (self.shape.width, self.shape.height, self.format) {
            return Err(format!(
                "came back as {width}x{height} in format {}, not as {}x{} in format {}",
                info.pixel_format, self.shape.width, self.shape.height, self.format
            ));
        }
        let width_stride = info.width_stride[0] as usize;
        let height_stride = info.height_stride[0] as usize;
        let reported = Self { width_stride, height_stride, ..*self };
        let (row_bytes, planes) = reported.planes();
        if width_stride < row_bytes || height_stride < height || reported.size() > buffer.len() {
            return Err(format!(
                "came back with strides {width_stride} and {height_stride}, \
                 which do not fit the picture or its buffer of {} bytes",
                buffer.len()
            ));
        }
        let mut bytes = Vec::with_capacity(self.shape.frame_bytes(self.layout));
        let mut rows = buffer.chunks(width_stride);
        for (used, taken) in planes {
            for (index, row) in rows.by_ref().take(taken).enumerate() {
                if index < used {
                    bytes.extend_from_slice(&row[..row_bytes]);
                }
            }
        }
        Ok(Frame { shape: self.shape, layout: self.layout, bytes: Box::new(bytes) })
    }
}

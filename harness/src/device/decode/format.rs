//! Codecs, the shapes of frames, and the ways in which frames lie in memory.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Codec {
    H264,
    H265,
}

impl fmt::Display for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::H264 => "H.264",
            Self::H265 => "H.265",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Chroma {
    Monochrome,
    Yuv420,
    Yuv422,
    Yuv444,
}

impl Chroma {
    /// How many luma samples share a chroma sample, across and down.
    pub fn subsampling(self) -> (usize, usize) {
        match self {
            Self::Yuv420 => (2, 2),
            Self::Yuv422 => (2, 1),
            Self::Monochrome | Self::Yuv444 => (1, 1),
        }
    }
}

/// The size and samples of a frame as it is displayed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub width: usize,
    pub height: usize,
    pub chroma: Chroma,
    pub bit_depth: u8,
}

impl Shape {
    pub fn sample_bytes(&self) -> usize {
        usize::from(self.bit_depth).div_ceil(8)
    }

    /// The width and height of plane 0 (Y), 1 (U) or 2 (V).
    pub fn plane_size(&self, plane: usize) -> (usize, usize) {
        let (across, down) = if plane == 0 { (1, 1) } else { self.chroma.subsampling() };
        (self.width.div_ceil(across), self.height.div_ceil(down))
    }

    pub fn plane_bytes(&self, plane: usize) -> usize {
        let (width, height) = self.plane_size(plane);
        width * height * self.sample_bytes()
    }

    pub fn frame_bytes(&self, layout: Layout) -> usize {
        if layout.is_rgb() { self.width * self.height * 3 } else { self.plane_bytes(0) + 2 * self.plane_bytes(1) }
    }

    /// The name that ffmpeg and fluster give to these samples in planes.
    pub fn pixel_format(&self) -> String {
        let family = match self.chroma {
            Chroma::Monochrome => "gray",
            Chroma::Yuv420 => "yuv420p",
            Chroma::Yuv422 => "yuv422p",
            Chroma::Yuv444 => "yuv444p",
        };
        match self.bit_depth {
            8 => family.to_owned(),
            depth => format!("{family}{depth}le"),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{} {}", self.width, self.height, self.pixel_format())
    }
}

/// What a sequence parameter set asks of a decoder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sequence {
    pub codec: Codec,
    pub shape: Shape,
    /// The size before cropping.
    pub coded_width: usize,
    pub coded_height: usize,
    pub chroma_bit_depth: u8,
    pub interlaced: bool,
    /// The name of its profile, if that has tools which none of the decoders lists.
    pub special_profile: Option<&'static str>,
}

impl fmt::Display for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let profile = self.special_profile.map(|name| format!(" {name} profile")).unwrap_or_default();
        write!(f, "{}{profile} at {}", self.codec, self.shape)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    /// 8-bit 4:2:0: Y, then U and V interleaved.
    Nv12,
    /// As NV12, with V before U.
    Nv21,
    /// As NV12, with deeper samples in the high bits of 16.
    P010,
    /// As NV12, for 4:2:2.
    Nv16,
    /// As P010, for 4:2:2.
    P210,
    /// Y, U and V planes; deeper samples in the low bits of 16.
    Planar,
    /// As planar, with deeper samples in the high bits of 16.
    PlanarHigh,
    Rgb,
    Bgr,
    RgbPlanar,
    BgrPlanar,
}

impl Layout {
    pub const RGB: [Self; 4] = [Self::Rgb, Self::Bgr, Self::RgbPlanar, Self::BgrPlanar];

    pub fn is_rgb(self) -> bool {
        Self::RGB.contains(&self)
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The matrix and range with which a decoder turns YUV into RGB.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Colours {
    #[default]
    Bt601Narrow,
    Bt601Wide,
    Bt709Narrow,
    Bt709Wide,
    Bt2020Narrow,
    Bt2020Wide,
}

impl Colours {
    /// The shares of red and of blue in luma.
    pub fn weights(self) -> (f64, f64) {
        match self {
            Self::Bt601Narrow | Self::Bt601Wide => (0.299, 0.114),
            Self::Bt709Narrow | Self::Bt709Wide => (0.2126, 0.0722),
            Self::Bt2020Narrow | Self::Bt2020Wide => (0.2627, 0.0593),
        }
    }

    pub fn is_narrow(self) -> bool {
        matches!(self, Self::Bt601Narrow | Self::Bt709Narrow | Self::Bt2020Narrow)
    }
}

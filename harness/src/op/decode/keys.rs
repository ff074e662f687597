//! The keys of a `decode` case.

use serde::Deserialize;

use super::damage::Damage;
use super::stream::Survey;
use super::{Decoding, Stream};
use crate::device::decode::{Chroma, Codec, Colours, Layout, Shape};
use crate::keys::{Files, Mistake, Mistakes, Seconds};
use crate::op::{Operation, OperationKeys};

const MOST_CHANNELS: usize = 256;
const MOST_LOOPS: usize = 1_000_000;
/// Well under half the distance between the two poisons, so that an unwritten byte cannot pass.
const WIDEST_TOLERANCE: usize = 16;

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct Keys {
    /// An Annex B file.
    stream: String,
    /// Taken from the file's extension by default.
    codec: Option<Codec>,
    /// The MD5 of all displayed frames as planar YUV. Without it, each frame has a golden digest.
    md5: Option<Md5>,
    /// How frames come out. By default, the decoder's own YUV layout.
    layout: Option<Layout>,
    /// For RGB: the matrix and range. `bt601_narrow` by default.
    colours: Option<Colours>,
    /// For RGB: how far each channel may be from the host's conversion.
    tolerance: Option<usize>,
    /// Frames to decode without display, counted from 0 in coding order.
    #[serde(default)]
    hidden: Vec<usize>,
    /// How many channels decode the stream at once.
    channels: Option<usize>,
    /// Joins the stream to itself this many times. It must begin with an IDR picture.
    loops: Option<usize>,
    /// First abandons the stream after this many frames, and resets the channel.
    interrupt_after: Option<usize>,
    /// First plays a damaged copy, which must end in an error or a flagged frame.
    damage: Option<Damage>,
    /// Seconds without progress after which a decoder has stalled; 5 by default.
    patience: Option<Seconds>,
}

/// An MD5 digest: 32 hexadecimal digits in either case, with or without `md5:`.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct Md5(pub String);

impl TryFrom<String> for Md5 {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let lower = text.trim().to_ascii_lowercase();
        let digits = lower.trim_start_matches("md5:").trim_start_matches("md5=").trim();
        match hex::decode(digits) {
            Ok(bytes) if bytes.len() == 16 => Ok(Self(digits.into())),
            _ => Err(format!("an MD5 digest has 32 hexadecimal digits, and {text:?} does not")),
        }
    }
}

impl OperationKeys for Keys {
    fn check(self, files: &Files) -> Result<Box<dyn Operation>, Mistakes> {
        let mut mistakes = self.check_numbers();
        let Some(stream) = mistakes.note(self.find_stream(files)) else { return Err(mistakes) };
        match stream.survey() {
            Ok(survey) => self.check_against(survey, &mut mistakes),
            Err(fault) => mistakes.push(Mistake::new("stream", fault.to_string())),
        }
        mistakes.finish()?;
        let plain = Decoding::new(stream, self.md5);
        Ok(Box::new(Decoding {
            layout: self.layout,
            colours: self.colours.unwrap_or_default(),
            tolerance: crate::attempt::Tolerance::absolute(self.tolerance.unwrap_or(0) as u8),
            hidden: self.hidden.into_iter().collect(),
            channels: self.channels.unwrap_or(1),
            loops: self.loops.unwrap_or(1),
            interrupt_after: self.interrupt_after,
            damage: self.damage,
            patience: self.patience.map_or(plain.patience, |seconds| seconds.0),
            ..plain
        }))
    }
}

impl Keys {
    fn find_stream(&self, files: &Files) -> Result<Stream, Mistake> {
        let place = files.find("stream", &self.stream)?.place.clone();
        let extension = place.path().extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let codec = match (self.codec, &*extension) {
            (Some(codec), _) => codec,
            (None, "h264" | "264" | "avc" | "jsv" | "jvt" | "26l") => Codec::H264,
            (None, "h265" | "265" | "hevc") => Codec::H265,
            _ => {
                return Err(Mistake::new("stream", "the file's name does not tell its codec")
                    .help(r#"add codec = "h264" or codec = "h265""#));
            }
        };
        Ok(Stream::new(place, codec))
    }

    fn check_numbers(&self) -> Mistakes {
        let mut mistakes = Mistakes::default();
        for (key, value, range) in [
            ("channels", self.channels, 1..=MOST_CHANNELS),
            ("loops", self.loops, 1..=MOST_LOOPS),
            ("tolerance", self.tolerance, 0..=WIDEST_TOLERANCE),
        ] {
            if let Some(value) = value.filter(|value| !range.contains(value)) {
                mistakes.add(key, format!("`{key}` is {} to {}, not {value}", range.start(), range.end()));
            }
        }
        let rgb = self.layout.is_some_and(Layout::is_rgb);
        if rgb && self.tolerance.is_none() {
            mistakes
                .add("layout", "RGB needs a `tolerance`, since no specification fixes its rounding")
                .advise("Huawei allows DVPP 3");
        }
        for (key, given) in [("tolerance", self.tolerance.is_some()), ("colours", self.colours.is_some())] {
            if given && !rgb {
                mistakes.add(key, format!("`{key}` is for RGB layouts; YUV is exact"));
            }
        }
        for (key, given) in [("md5", self.md5.is_some()), ("interrupt_after", self.interrupt_after.is_some())] {
            if given && self.damage.is_some_and(Damage::is_in_file) {
                mistakes.add(key, format!("a damaged file's frames are not checked, so `{key}` does nothing"));
            }
        }
        mistakes
    }

    fn check_against(&self, survey: &Survey, mistakes: &mut Mistakes) {
        let frames = survey.frames;
        if let Some(index) = self.hidden.iter().position(|frame| *frame >= frames) {
            mistakes.add(format!("hidden.{index}"), format!("the stream's last frame is {}", frames - 1));
        }
        let shown = (0..frames).filter(|frame| !self.hidden.contains(frame)).count();
        if shown == 0 {
            mistakes.add("hidden", "every frame is hidden, so nothing would be checked");
        } else if self.interrupt_after.is_some_and(|after| !(1..=shown).contains(&after)) {
            mistakes.add("interrupt_after", format!("the stream can be interrupted after 1 to {shown} frames"));
        }
        mistakes.note(self.damage.map_or(Ok(()), |damage| damage.check(frames)));
        let misfit = |layout| Some((layout, survey.sequences.iter().find(|sequence| !holds(layout, sequence.shape))?));
        if let Some((layout, sequence)) = self.layout.and_then(misfit) {
            mistakes
                .add("layout", format!("{layout} cannot hold {sequence}"))
                .advise("leave `layout` out for the decoder's own");
        }
    }
}

fn holds(layout: Layout, shape: Shape) -> bool {
    let subsampled = shape.chroma == Chroma::Yuv420;
    let deep = shape.bit_depth > 8;
    match layout {
        Layout::Nv12 | Layout::Nv21 => subsampled && !deep,
        Layout::P010 => subsampled && deep,
        Layout::Nv16 => shape.chroma == Chroma::Yuv422 && !deep,
        Layout::P210 => shape.chroma == Chroma::Yuv422 && deep,
        Layout::PlanarHigh => deep,
        _ => true,
    }
}

//! `decode`: an H.264 or H.265 stream in, and every frame checked.

pub mod annexb;
#[cfg(feature = "video")]
mod checker;
mod damage;
#[cfg(feature = "video")]
mod explain;
mod keys;
#[cfg(feature = "video")]
mod reference;
#[cfg(feature = "video")]
mod samples;
#[cfg(feature = "video")]
mod session;
mod stream;

use std::collections::BTreeSet;
use std::time::Duration;

pub use keys::{Keys, Md5};
pub use stream::Stream;

use self::damage::Damage;
use crate::attempt::{Attempt, Fault, Kind, Tolerance};
use crate::device::decode::{Claim, Colours, DecodeError, Layout};
use crate::device::{Api, Device, Needs, Service, VideoNeeds};
use crate::op::Operation;

pub struct Decoding {
    stream: Stream,
    /// Of all displayed frames, in planes. Without it, each frame has a golden.
    md5: Option<Md5>,
    /// If the stream has several layers, the MD5 may be that of an upper one, which no decoder here gives.
    pub md5_is_of_any_layer: bool,
    /// None takes the decoder's own.
    layout: Option<Layout>,
    colours: Colours,
    /// How far an RGB channel may be from the host's conversion.
    tolerance: Tolerance,
    /// Frames to decode without display, counted in coding order.
    hidden: BTreeSet<usize>,
    channels: usize,
    loops: usize,
    interrupt_after: Option<usize>,
    damage: Option<Damage>,
    patience: Duration,
}

impl Decoding {
    /// Decodes a stream once, in the decoder's own layout.
    pub fn new(stream: Stream, md5: Option<Md5>) -> Self {
        Self {
            stream,
            md5,
            md5_is_of_any_layer: false,
            layout: None,
            colours: Colours::default(),
            tolerance: Tolerance::default(),
            hidden: BTreeSet::new(),
            channels: 1,
            loops: 1,
            interrupt_after: None,
            damage: None,
            patience: Duration::from_secs(5),
        }
    }

    /// False for a file that is damaged already, whose frames no specification fixes.
    fn checks_frames(&self) -> bool {
        !self.damage.is_some_and(Damage::is_in_file)
    }

    fn video_needs(&self) -> Result<VideoNeeds, Fault> {
        Ok(VideoNeeds {
            sequences: self.stream.survey()?.sequences.clone(),
            layout: self.layout,
            channels: self.channels,
        })
    }
}

/// Cases are still read and checked, and their tests skip.
#[cfg(not(feature = "video"))]
impl Operation for Decoding {
    fn needs(&self, api: &Api) -> Option<Needs> {
        let impossible = Some(crate::text::not_compiled_in("video decoding", "video"));
        api.offers(Service::Decoder).then(|| Needs { impossible, ..Needs::default() })
    }

    fn run(&self, _: &dyn Device, _: &mut Attempt) -> Result<(), Fault> {
        unreachable!("no device meets its needs")
    }
}

#[cfg(feature = "video")]
impl Operation for Decoding {
    fn needs(&self, api: &Api) -> Option<Needs> {
        if !api.offers(Service::Decoder) {
            return None;
        }
        // A stream that cannot be read is an error of the test, not a skip.
        let video = self.video_needs().ok();
        let impossible = video.as_ref().filter(|_| self.layout.is_some_and(Layout::is_rgb)).and_then(|video| {
            let claims = crate::codec::claims();
            let sequence = video.sequences.iter().find(|sequence| Claim::covering(&claims, sequence).is_err())?;
            Some(format!("RGB is checked against a software decoder, and none takes {sequence}"))
        });
        let is_layered = self.md5_is_of_any_layer && self.stream.survey().is_ok_and(|survey| survey.has_upper_layers);
        let of_upper_layer = "the stream has several layers, and its MD5 need not be that of the base layer";
        let impossible = impossible.or(is_layered.then(|| of_upper_layer.into()));
        Some(Needs { video, impossible, ..Needs::capability("decode") })
    }

    fn uses_golden(&self) -> bool {
        self.md5.is_none() && self.checks_frames()
    }

    fn run(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault> {
        let decoder = device.decoder()?;
        if attempt.device.decoding.is_empty() {
            return Err(Fault::misbehaviour("the decoder is installed, and did not say what it decodes"));
        }
        let layout = self.video_needs()?.layout(&attempt.device.decoding).map_err(Fault::Skip)?;
        session::run(self, layout, decoder, attempt)
    }
}

impl From<DecodeError> for Fault {
    fn from(error: DecodeError) -> Self {
        let text = error.to_string();
        match error {
            DecodeError::Unsupported(_) => Self::Skip(text),
            DecodeError::Rejected(_) => Self::misbehaviour(format!("the decoder rejected the stream: {text}")),
            DecodeError::Stalled(_) | DecodeError::Broken(_) => Self::because(Kind::Refused, text),
            DecodeError::Device(error) => error.into(),
        }
    }
}

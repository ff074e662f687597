//! A stream on disk. It is read a picture at a time, so its length costs no memory.

use std::collections::BTreeSet;
use std::io::BufReader;
use std::sync::OnceLock;

use anyhow::ensure;

use super::annexb::Packets;
use crate::attempt::Fault;
use crate::device::decode::{Codec, Packet, Role, Sequence};
use crate::keys::Place;

const MOST_SEQUENCES: usize = 1024;

pub struct Stream {
    place: Place,
    pub codec: Codec,
    survey: OnceLock<Result<Survey, Fault>>,
}

/// What the headers say.
#[derive(Default)]
pub struct Survey {
    /// Each different one, once.
    pub sequences: Vec<Sequence>,
    pub frames: usize,
    pub largest_packet: usize,
    pub has_upper_layers: bool,
}

impl Stream {
    pub fn new(place: Place, codec: Codec) -> Self {
        Self { place, codec, survey: OnceLock::new() }
    }

    /// Reads the whole file the first time.
    pub fn survey(&self) -> Result<&Survey, Fault> {
        let read = || {
            let mut survey = Survey::default();
            let mut packets = Packets::new(self.codec, BufReader::new(self.place.open()?));
            for packet in &mut packets {
                let packet = packet?;
                survey.frames += usize::from(packet.role == Role::Frame);
                survey.largest_packet = survey.largest_packet.max(packet.bytes.len());
                if !survey.sequences.contains(&packet.sequence) {
                    ensure!(survey.sequences.len() < MOST_SEQUENCES, "it has more than {MOST_SEQUENCES} formats");
                    survey.sequences.push(packet.sequence);
                }
            }
            ensure!(survey.frames > 0, "it holds no frame");
            Ok(Survey { has_upper_layers: packets.has_upper_layers, ..survey })
        };
        self.survey.get_or_init(|| read().map_err(|error| self.unreadable(error))).as_ref().map_err(Fault::clone)
    }

    /// The stream `loops` times over, with the `hidden` frames of each loop marked as not for display.
    pub fn packets<'a>(
        &'a self,
        hidden: &'a BTreeSet<usize>,
        loops: usize,
    ) -> impl Iterator<Item = Result<Packet, Fault>> + Send + 'a {
        let once = move |_| {
            let (failure, file) = match self.place.open() {
                Ok(file) => (None, Some(BufReader::new(file))),
                Err(error) => (Some(Err(error.into())), None),
            };
            let packets = file.into_iter().flat_map(|file| Packets::new(self.codec, file)).chain(failure);
            let mut frames = 0;
            packets.map(move |packet| {
                let packet = packet.map_err(|error| self.unreadable(error))?;
                frames += usize::from(packet.role == Role::Frame);
                Ok(Packet { display: frames == 0 || !hidden.contains(&(frames - 1)), ..packet })
            })
        };
        (0..loops).flat_map(once).zip(0..).map(|(packet, index)| packet.map(|packet| Packet { index, ..packet }))
    }

    fn unreadable(&self, error: anyhow::Error) -> Fault {
        Fault::Error(format!("cannot read {} as {}: {error:#}", self.place, self.codec))
    }
}

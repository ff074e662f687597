//! One channel. Sending only queues; decoding happens when the client asks for a result.

use std::collections::{BTreeMap, VecDeque};

use proofmark::device::decode::{Codec, Packet, Role};
use proofmark::internals::{Headers, Packets, Picture, Software};

use crate::abi::{self, Status, chn_attr, chn_status, frame_info, pic_info, require, stream};
use crate::job::{DECODED, FAILED, Finished, Job, SECOND_FIELD};
use crate::settings::{Fault, VICTIM, chip, forbid, playing};

/// Short, so that every client meets a full buffer.
const QUEUE_LENGTH: usize = 4;
const UNRELEASED_LIMIT: usize = 2;

pub struct Decoder {
    id: i32,
    attributes: chn_attr::Record,
    codec: Codec,
    pub receiving: bool,
    matrix: usize,
    was_reset: bool,
    stream: Stream,
}

/// What a reset discards.
struct Stream {
    queue: VecDeque<Job>,
    headers: Option<Headers>,
    /// None after damage: every later picture fails.
    software: Option<Software>,
    /// Decoded and held back for display order, by pts.
    held: BTreeMap<u64, Job>,
    finished: VecDeque<Finished>,
    unreleased: Vec<frame_info::Record>,
    ended: bool,
    shown: u64,
    delivered: u64,
}

impl Stream {
    fn new(codec: Codec) -> Self {
        Self {
            queue: VecDeque::new(),
            headers: Some(Headers::new(codec)),
            software: Some(Software::new(codec)),
            held: BTreeMap::new(),
            finished: VecDeque::new(),
            unreleased: Vec::new(),
            ended: false,
            shown: 0,
            delivered: 0,
        }
    }

    fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.queue.iter().chain(self.held.values()).chain(self.finished.iter().map(|done| &done.job))
    }
}

impl Decoder {
    pub fn new(id: i32, attributes: &chn_attr::Record) -> Result<Self, u32> {
        let get = |field| attributes.get(field);
        let codec = match get(chn_attr::TYPE) {
            96 => Codec::H264,
            265 => Codec::H265,
            _ => return Err(abi::NOT_SUPPORTED),
        };
        let sides = 128..=if chip().starts_with("Ascend310B") { 8192 } else { 4096 };
        let width = get(chn_attr::WIDTH);
        let height = get(chn_attr::HEIGHT);
        let allowed = get(chn_attr::MODE) == 1
            && sides.contains(&width)
            && sides.contains(&height)
            && (width * height * 3 / 4..=1 << 30).contains(&get(chn_attr::STREAM_BUF_SIZE))
            && get(chn_attr::REFERENCES) <= 16
            && get(chn_attr::FRAME_BUF_COUNT) > get(chn_attr::REFERENCES)
            && get(chn_attr::TEMPORAL_MVP) == 1
            && get(chn_attr::TMV_BUF_SIZE) >= width * height / 4;
        require(allowed, abi::ILLEGAL_PARAM)?;
        let attributes = attributes.clone();
        let stream = Stream::new(codec);
        Ok(Self { id, attributes, codec, receiving: false, matrix: 0, was_reset: false, stream })
    }

    pub fn set_matrix(&mut self, matrix: usize) -> Status {
        require(self.stream.jobs().next().is_none(), abi::NOT_PERMITTED)?;
        if !playing(Fault::IgnoreMatrix) {
            self.matrix = matrix;
        }
        Ok(())
    }

    pub fn reset(&mut self) -> Status {
        require(!self.receiving, abi::NOT_PERMITTED)?;
        self.stream = Stream::new(self.codec);
        self.was_reset = true;
        Ok(())
    }

    pub fn status(&self) -> chn_status::Record {
        chn_status::Record::with(&[
            (chn_status::LEFT_STREAM_BYTES, self.stream.queue.iter().map(Job::length).sum()),
            (chn_status::LEFT_DECODED_FRAMES, self.stream.finished.len() as u64),
            (chn_status::IS_STARTED, self.receiving.into()),
        ])
    }

    pub fn send(&mut self, input: &stream::Record, output: &pic_info::Record) -> Status {
        let pts = input.get(stream::PTS);
        require(self.receiving && !self.stream.ended, abi::NOT_PERMITTED)?;
        require(!(playing(Fault::SendFails) && pts == VICTIM), abi::SYSTEM_ERROR)?;
        let job = Job::new(input, output)?;
        require(job.length() <= self.attributes.get(chn_attr::STREAM_BUF_SIZE), abi::ILLEGAL_PARAM)?;
        require(self.stream.queue.len() < QUEUE_LENGTH, abi::BUFFER_FULL)?;
        let clashes = |other: &Job| {
            other.input.get(stream::PTS) == pts || (other.address() == job.address() && job.address() != 0)
        };
        if !job.ends_stream() && self.stream.jobs().any(clashes) {
            forbid("two queued packets share a pts or an output buffer");
        }
        self.stream.ended = job.ends_stream();
        self.stream.queue.push_back(job);
        Ok(())
    }

    pub fn receive(&mut self) -> Result<(frame_info::Record, stream::Record), u32> {
        let at_victim = self.stream.delivered == VICTIM;
        require(!(at_victim && playing(Fault::ReceiveFails)), abi::SYSTEM_ERROR)?;
        require(!(at_victim && playing(Fault::Stall)), abi::BUFFER_EMPTY)?;
        require(self.stream.unreleased.len() < UNRELEASED_LIMIT, abi::BUFFER_EMPTY)?;
        let swaps = at_victim && playing(Fault::SwapFrames);
        while self.stream.finished.len() < 1 + usize::from(swaps) {
            let job = self.stream.queue.pop_front().ok_or(abi::BUFFER_EMPTY)?;
            self.decode(job);
        }
        let stream = &mut self.stream;
        let done = stream.finished.remove(swaps.into()).expect("the loop filled it");
        let mut frame = done.frame.clone();
        let input = done.job.input.clone();
        if at_victim && playing(Fault::RepeatResult) {
            // The client is free to reuse the buffers, so the repeat holds none.
            let job = Job::new(&stream::Record::with(&[(stream::END_OF_STREAM, 1)]), &abi::Record::with(&[]))?;
            stream.finished.push_front(Finished { job, frame: done.frame });
        }
        frame.set(frame_info::POOL, self.id as u64);
        stream.unreleased.push(frame.clone());
        stream.delivered += 1;
        Ok((frame, input))
    }

    pub fn release(&mut self, frame: &frame_info::Record) -> Status {
        let unreleased = &mut self.stream.unreleased;
        let position = unreleased.iter().position(|given| given == frame);
        unreleased.remove(position.unwrap_or_else(|| forbid("a released frame was altered, or is not ours")));
        Ok(())
    }

    fn decode(&mut self, job: Job) {
        if job.ends_stream() {
            let mut last = self.stream.software.take().and_then(|mut software| software.finish().ok());
            if playing(Fault::DropLastFrame)
                && let Some(picture) = last.as_mut().and_then(Vec::pop)
            {
                self.stream.held.remove(&picture.packet);
            }
            self.show(last.unwrap_or_default());
            self.fail_held();
            self.stream.finished.extend(playing(Fault::EndHasResult).then(|| job.finish(DECODED)));
            return;
        }
        let packet = self.parse(&job);
        let role = packet.as_ref().map(|packet| packet.role);
        let pictures = packet.zip(self.stream.software.as_mut());
        let pictures = pictures.and_then(|(packet, software)| software.send(&packet).ok());
        match role {
            Some(Role::SecondField) => self.stream.finished.push_back(job.finish(SECOND_FIELD)),
            Some(Role::Withheld) => self.stream.finished.push_back(job.finish(DECODED)),
            _ => drop(self.stream.held.insert(job.input.get(stream::PTS), job)),
        }
        match pictures {
            Some(pictures) => self.show(pictures),
            None => {
                self.stream.software = None;
                self.fail_held();
            }
        }
    }

    /// The packet's first picture, if it suits the channel. Like the device, it drops any others.
    fn parse(&mut self, job: &Job) -> Option<Packet> {
        let bytes = job.bytes();
        let mut packets = Packets::resume(self.stream.headers.take()?, &bytes[..]);
        let first = packets.next();
        self.stream.headers = Some(packets.into_headers());
        let packet = Packet { index: job.input.get(stream::PTS), ..first?.ok()? };
        let width = packet.sequence.coded_width as u64;
        let height = packet.sequence.coded_height as u64;
        let frame_size = width * height * 3 / 2 * packet.sequence.shape.sample_bytes() as u64;
        let fits = width <= self.attributes.get(chn_attr::WIDTH)
            && height <= self.attributes.get(chn_attr::HEIGHT)
            && frame_size <= self.attributes.get(chn_attr::FRAME_BUF_SIZE);
        fits.then_some(packet)
    }

    fn show(&mut self, pictures: Vec<Picture>) {
        let stream = &mut self.stream;
        for picture in pictures {
            if let Some(job) = stream.held.remove(&picture.packet) {
                stream.finished.push_back(job.show(picture, stream.shown, self.matrix, self.was_reset));
                stream.shown += 1;
            }
        }
    }

    fn fail_held(&mut self) {
        let held = std::mem::take(&mut self.stream.held).into_values();
        if !playing(Fault::IgnoreDamage) {
            self.stream.finished.extend(held.map(|job| job.finish(FAILED)));
        }
    }
}

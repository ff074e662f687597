//! Checks one channel's frames as they arrive. Hashing runs on other threads, a few frames behind.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Mutex, MutexGuard, PoisonError};

use md5::Md5;
use sha2::{Digest, Sha256};

use super::reference;
use super::reference::Pictures;
use super::samples::make_planar;
use super::session::Plan;
use crate::attempt::{Attempt, Fault, Golden, Returned};
use crate::device::decode::{Frame, Layout, Output};
use crate::tensor::sha256;

/// Enough to keep pace with any decoder, and all the frames that the check ever holds.
const MOST_HASHED_AT_ONCE: usize = 12;

/// The channels of a test share its attempt.
pub type Shared<'a, 't> = Mutex<&'a mut Attempt<'t>>;

#[derive(Default)]
pub struct Findings {
    pub shown: usize,
    pub hidden: usize,
    pub wrong: usize,
    /// With its number in display order. YUV has been made planar.
    pub first_wrong: Option<(usize, Frame)>,
    /// What ended the stream early.
    pub stop: Option<Fault>,
    /// How many loops had the expected MD5, and the first that was something else.
    pub right_md5s: usize,
    pub wrong_md5: Option<String>,
    /// Covers every frame that the device gave.
    pub digest: Sha256,
}

struct Hashed {
    number: usize,
    digest: String,
    /// Left out where its digest settles the matter.
    frame: Option<Frame>,
}

pub struct Checker<'a, 's, 't> {
    plan: &'a Plan<'a>,
    attempt: &'a Shared<'s, 't>,
    golden: Golden<'t>,
    poison: u8,
    /// With these, frames are compared sample by sample, and the digests vouch for these instead.
    reference: Option<Pictures<'a>>,
    hashing: VecDeque<Receiver<Hashed>>,
    md5: Option<Md5>,
    findings: Findings,
}

pub fn golden_name(frame: usize) -> String {
    format!("frame_{frame}")
}

impl<'a, 's, 't> Checker<'a, 's, 't> {
    pub fn new(plan: &'a Plan, attempt: &'a Shared<'s, 't>, poison: u8, by_samples: bool) -> Self {
        let reference = by_samples.then(|| reference::pictures(plan.decoding));
        let golden = attempt.lock().unwrap_or_else(PoisonError::into_inner).golden;
        let (hashing, findings) = Default::default();
        Self { plan, attempt, golden, poison, reference, hashing, md5: None, findings }
    }

    fn attempt(&self) -> MutexGuard<'a, &'s mut Attempt<'t>> {
        self.attempt.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn shown(&self) -> usize {
        self.findings.shown
    }

    pub fn take(&mut self, output: Output) -> ControlFlow<()> {
        let taken = match output {
            Output::Frame(frame) => self.take_frame(frame),
            Output::Hidden => {
                self.findings.hidden += 1;
                Ok(())
            }
            Output::Flagged(why) => {
                let after = crate::text::count(self.findings.shown, "frame");
                Err(Fault::misbehaviour(format!("after {after}, the decoder flagged one as failed: {why}")))
            }
        };
        self.findings.stop = self.findings.stop.take().or(taken.err());
        if self.findings.stop.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn take_frame(&mut self, mut frame: Frame) -> Result<(), Fault> {
        let number = self.findings.shown;
        self.plan.admit(number, &frame)?;

        let before = &|_| self.poison;
        let element_size = if frame.layout.is_rgb() { 1 } else { frame.shape.sample_bytes() };
        let payload = &mut frame.bytes;
        self.attempt().returned(Returned { name: "frames", payload, guard: &mut [], element_size, before });
        self.findings.shown += 1;
        let vouched_for = if self.reference.is_some() { self.compare(number, frame)? } else { frame };
        self.start_hashing(number, vouched_for);
        self.settle(rayon::current_num_threads().min(MOST_HASHED_AT_ONCE))
    }

    /// Holds the frame against the software decoder's, and gives that one.
    fn compare(&mut self, number: usize, mut frame: Frame) -> Result<Frame, Fault> {
        let decoding = self.plan.decoding;
        let picture = self.reference.iter_mut().flatten().next();
        let picture = picture.ok_or_else(|| Fault::Error(format!("the software decoder has no frame {number}")))??;
        if !frame.layout.is_rgb() {
            make_planar(&mut frame);
        }
        self.findings.digest.update(&**frame.bytes);
        let expected = reference::expected(&picture, frame.layout, decoding.colours);
        let error = expected.iter().zip(frame.bytes.iter()).fold(0, |worst, (a, b)| a.abs_diff(*b).max(worst));
        if picture.shape != frame.shape || f64::from(error) > decoding.tolerance.absolute {
            self.note_wrong(number, frame);
        } else {
            self.attempt().record_error(f64::from(error) / decoding.tolerance.absolute);
        }
        Ok(Frame { shape: picture.shape, layout: Layout::Planar, bytes: Box::new(picture.planes.concat()) })
    }

    fn start_hashing(&mut self, number: usize, mut frame: Frame) {
        let golden = match self.golden {
            Golden::Expected(digests) => digests.get(&golden_name(number % self.plan.shown_per_loop)).cloned(),
            _ => None,
        };
        let (sender, receiver) = sync_channel(1);
        self.hashing.push_back(receiver);
        rayon::spawn(move || {
            make_planar(&mut frame);
            let digest = sha256(&frame.bytes);
            let frame = (golden.as_ref() != Some(&digest)).then_some(frame);
            let _ = sender.send(Hashed { number, digest, frame });
        });
    }

    /// Judges hashed frames, in order, until only `left` are outstanding.
    fn settle(&mut self, left: usize) -> Result<(), Fault> {
        while self.hashing.len() > left {
            let hashed = self.hashing.pop_front().and_then(|receiver| receiver.recv().ok());
            self.judge(hashed.expect("every task sends its result"))?;
        }
        Ok(())
    }

    fn judge(&mut self, Hashed { number, digest, frame }: Hashed) -> Result<(), Fault> {
        let in_loop = number % self.plan.shown_per_loop;
        if self.reference.is_none() {
            self.findings.digest.update(&digest);
        }
        if self.plan.decoding.md5.is_some() {
            self.md5.get_or_insert_default().update(&**frame.expect("no golden settled it").bytes);
            if in_loop + 1 == self.plan.shown_per_loop {
                self.judge_md5();
            }
            return Ok(());
        }
        let judged = self.attempt().check_golden(&golden_name(in_loop), digest);
        match (judged, frame) {
            (Err(Fault::Failed(_)), _) if self.reference.is_some() => Err(Fault::Error(format!(
                "the software decoder's frame {number} differs from the golden, so RGB has nothing to be held against"
            ))),
            (Err(Fault::Failed(_)), Some(frame)) => {
                self.note_wrong(number, frame);
                Ok(())
            }
            (judged, _) => judged,
        }
    }

    fn judge_md5(&mut self) {
        let (Some(md5), Some(expected)) = (self.md5.take(), &self.plan.decoding.md5) else { return };
        match hex::encode(md5.finalize()) {
            md5 if md5 == expected.0 => self.findings.right_md5s += 1,
            md5 => _ = self.findings.wrong_md5.get_or_insert(md5),
        }
    }

    fn note_wrong(&mut self, number: usize, frame: Frame) {
        self.findings.wrong += 1;
        self.findings.first_wrong.get_or_insert((number, frame));
    }

    /// `whole` is false for a stream that was abandoned on purpose, which has no MD5.
    pub fn finish(mut self, whole: bool) -> Findings {
        let settled = self.settle(0);
        if whole {
            self.judge_md5();
        }
        Findings { stop: self.findings.stop.or(settled.err()), ..self.findings }
    }
}

//! One stream through a channel: this thread sends, and another receives.
//!
//! The receiver alone judges stalls, so time spent checking frames never counts as one. Either
//! side's failure stops the other.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;
use std::{panic, ptr, thread};

use bytemuck::Zeroable;

use super::abi::{ChannelStatus, FrameInfo, PictureInfo, Spacious, Stream};
use super::flight::Flight;
use super::runtime::Media;
use super::status::{BUFFER_EMPTY, BUFFER_FULL, check};
use crate::backend::library::call;
use crate::device::decode::{DecodeError, Packet, Playback, Role, Setup, Sink};

/// More than a decoder may hold back for reordering, or it and the sender would wait on each other.
const FRAMES_IN_FLIGHT: usize = 24;
const WAIT_MILLISECONDS: i32 = 10;

pub struct Exchange<'m, 's> {
    media: &'m Media,
    channel: i32,
    setup: &'s Setup,
    state: Mutex<State<'m>>,
    changed: Condvar,
}

#[derive(Default)]
struct State<'m> {
    /// By packet index, which is the pts.
    flights: BTreeMap<u64, Flight<'m>>,
    landed: Vec<Flight<'m>>,
    accepted: u64,
    ended: bool,
    stopped: bool,
}

/// Stops both sides when dropped, which covers a panic too.
struct Stop<'e, 'm, 's>(&'e Exchange<'m, 's>);

impl Drop for Stop<'_, '_, '_> {
    fn drop(&mut self) {
        self.0.state().stopped = true;
        self.0.changed.notify_all();
    }
}

impl<'m, 's> Exchange<'m, 's> {
    pub fn new(media: &'m Media, channel: i32, setup: &'s Setup) -> Self {
        Self { media, channel, setup, state: Mutex::default(), changed: Condvar::new() }
    }

    fn state(&self) -> MutexGuard<'_, State<'m>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Also gives the packets that the decoder still holds.
    pub fn run(self, playback: Playback<'_>) -> (Result<(), DecodeError>, Vec<Flight<'m>>) {
        let Playback { packets, sink, poison } = playback;
        let result = thread::scope(|scope| {
            let receiver = scope.spawn(|| {
                let _stop = Stop(&self);
                self.receive(sink)
            });
            let sent = self.send_all(packets, poison).inspect_err(|_| drop(Stop(&self)));
            receiver.join().unwrap_or_else(|payload| panic::resume_unwind(payload)).and(sent)
        });
        let flights = std::mem::take(&mut self.state().flights);
        (result, flights.into_values().collect())
    }

    fn send_all(&self, packets: &mut dyn Iterator<Item = Packet>, poison: u8) -> Result<(), DecodeError> {
        let fields = if self.setup.sequences.iter().any(|sequence| sequence.interlaced) { 2 } else { 1 };
        let full = |state: &mut State| !state.stopped && state.flights.len() >= FRAMES_IN_FLIGHT * fields;
        for packet in packets {
            let state = self.changed.wait_while(self.state(), full);
            let landed = match &mut *state.unwrap_or_else(PoisonError::into_inner) {
                state if state.stopped => return Ok(()),
                state => state.landed.pop(),
            };
            let flight = Flight::prepare(self.media, packet, self.setup.layout, poison, landed)?;
            let (stream, picture) = flight.request();
            // Registered first: the result can arrive before sending returns.
            self.state().flights.insert(stream.pts, flight);
            self.send(&stream, picture)?;
        }
        self.send(&Stream { end_of_stream: 1, ..Zeroable::zeroed() }, Zeroable::zeroed())?;
        self.state().ended = true;
        Ok(())
    }

    fn send(&self, stream: &Stream, mut picture: PictureInfo) -> Result<(), DecodeError> {
        let dvpp = &self.media.dvpp;
        while !self.state().stopped {
            // SAFETY: both structures outlive the call, and the flight keeps their buffers.
            match unsafe { call!(dvpp, hi_mpi_vdec_send_stream(self.channel, stream, &mut picture, WAIT_MILLISECONDS)) }
            {
                Ok(()) => {
                    self.state().accepted += 1;
                    break;
                }
                Err(error) if error.code == BUFFER_FULL => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    fn receive(&self, sink: Sink<'_>) -> Result<(), DecodeError> {
        self.media.context.bind()?;
        let mut progress = None;
        let mut since = Instant::now();
        while !self.state().stopped {
            // Read before asking, so that a result too many is still seen.
            let finished = {
                let state = self.state();
                state.ended && state.flights.is_empty()
            };
            match self.next_result(sink)? {
                Some(ControlFlow::Break(())) => break,
                Some(ControlFlow::Continue(())) => progress = None,
                None if finished => break,
                None => {
                    let status = self.status()?;
                    let now = Some((self.state().accepted, status.left_stream_bytes));
                    if now != progress {
                        progress = now;
                        since = Instant::now();
                    } else if since.elapsed() > self.setup.patience {
                        return self.give_up(&status);
                    }
                }
            }
        }
        Ok(())
    }

    /// None when nothing is ready.
    fn next_result(&self, sink: Sink<'_>) -> Result<Option<ControlFlow<()>>, DecodeError> {
        let dvpp = &self.media.dvpp;
        let mut frame = Spacious::zeroed();
        let mut stream = Spacious::zeroed();
        // SAFETY: both structures outlive the call; the manual advises a null supplement.
        let status = unsafe {
            (dvpp.hi_mpi_vdec_get_frame)(self.channel, &mut frame, ptr::null_mut(), &mut stream, WAIT_MILLISECONDS)
        };
        match check("hi_mpi_vdec_get_frame", status) {
            Err(error) if error.code == BUFFER_EMPTY => return Ok(None),
            other => other?,
        }
        let info: &FrameInfo = &frame.value;
        let input: &Stream = &stream.value;
        // The end of the stream may have a result of its own, with no buffers.
        let is_end = input.addr == 0 && info.virt_addr[0] == 0;
        let flight = if is_end { None } else { self.state().flights.remove(&info.pts) };
        let output = match &flight {
            Some(flight) => flight.land(info, input),
            None if is_end => Ok(None),
            None => Err(DecodeError::Broken(format!("a result has pts {}, which no waiting packet has", info.pts))),
        };
        // SAFETY: the structure is as the library filled it.
        let released = unsafe { call!(dvpp, hi_mpi_vdec_release_frame(self.channel, &frame)) };
        if let Some(flight) = flight {
            if output.is_ok() && released.is_ok() {
                self.state().landed.push(flight);
                self.changed.notify_all();
            } else {
                self.state().flights.insert(info.pts, flight);
            }
        }
        let output = output?;
        released?;
        Ok(Some(output.map_or(ControlFlow::Continue(()), sink)))
    }

    fn status(&self) -> Result<ChannelStatus, DecodeError> {
        let mut status = Spacious::zeroed();
        // SAFETY: the structure outlives the call.
        unsafe { call!(self.media.dvpp, hi_mpi_vdec_query_status(self.channel, &mut status)) }?;
        Ok(status.value)
    }

    fn give_up(&self, status: &ChannelStatus) -> Result<(), DecodeError> {
        let state = self.state();
        let bytes = status.left_stream_bytes;
        let frames = status.left_decoded_frames;
        let lost_frames = state.flights.values().any(|flight| flight.packet.role == Role::Frame);
        // A decoder that says it is drained has ended, and the frame count will tell the rest.
        if state.ended && (bytes, frames) == (0, 0) && lost_frames {
            return Ok(());
        }
        Err(DecodeError::Stalled(format!(
            "no progress for {:?}, with {} packets unanswered, {bytes} bytes not decoded \
             and {frames} frames not delivered",
            self.setup.patience,
            state.flights.len()
        )))
    }
}

//! Streams, and the events and gates that tie them together.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr;
use std::time::Duration;

use cudarc::driver::sys::{CUevent, CUstream};

use super::abi::{EVENT_DISABLE_TIMING, NOT_READY, Outcome, called, calls, issue};
use crate::backend::commands::{Openers, Signal, misuse};
use crate::backend::cuda::driver::{Status, cu};
use crate::backend::cuda::stream::new_stream;
use crate::device::Result;
use crate::device::commands::{Command, Progress, Work};

#[derive(Clone, Copy)]
enum Event {
    Recorded(CUevent),
    Gate(&'static Signal),
    Call(&'static Signal),
}

pub struct Streams {
    streams: Vec<Option<CUstream>>,
    events: HashMap<usize, Event>,
    openers: Openers,
}

/// CUDA has no event that the host completes, so a gate is a host function that waits.
extern "C" fn hold(gate: *mut c_void) {
    // SAFETY: it is enqueued with a signal.
    unsafe { Signal::from_data(gate) }.hold();
}

extern "C" fn call_back(call: *mut c_void) {
    // SAFETY: it is enqueued with a signal.
    unsafe { Signal::from_data(call) }.raise();
}

/// What a query's status says.
fn progress(call: &str, status: Status) -> Outcome<Progress> {
    if status == NOT_READY { Ok(Progress::Pending) } else { called(call, status).map(|()| Progress::Complete) }
}

impl Streams {
    pub fn new(count: usize) -> Result<Self> {
        let mut all = Self { streams: Vec::new(), events: HashMap::new(), openers: Openers::default() };
        for _ in 0..count {
            all.streams.push(Some(new_stream()?));
        }
        Ok(all)
    }

    pub fn stream(&self, number: usize) -> Result<CUstream> {
        self.streams[number].ok_or_else(|| misuse("the stream is destroyed"))
    }

    fn event(&self, place: usize) -> Result<Event> {
        self.events.get(&place).copied().ok_or_else(|| misuse("there is no such event"))
    }

    /// `work` puts the command itself on the stream, between its waits and its event.
    pub fn enqueue(&mut self, place: usize, command: &Command, work: impl FnOnce(CUstream) -> Outcome) -> Outcome {
        let stream = self.stream(command.queue)?;
        for earlier in &command.after {
            // SAFETY: the stream and the event are alive, and a signal always is.
            unsafe {
                match self.event(*earlier)? {
                    Event::Recorded(event) => issue!(cuStreamWaitEvent(stream, event, 0)),
                    Event::Gate(signal) | Event::Call(signal) => {
                        issue!(cuLaunchHostFunc(stream, hold, signal.as_data()))
                    }
                }
            }?;
        }
        work(stream)?;
        if let Work::Callback = command.work {
            let call = Signal::new();
            self.events.insert(place, Event::Call(call));
            // SAFETY: as above.
            unsafe { issue!(cuLaunchHostFunc(stream, call_back, call.as_data())) }?;
        } else if command.has_event {
            let mut event = ptr::null_mut();
            // SAFETY: the call writes one handle.
            unsafe { cu!(cuEventCreate(&mut event, EVENT_DISABLE_TIMING)) }?;
            self.events.insert(place, Event::Recorded(event));
            // SAFETY: both are alive.
            unsafe { cu!(cuEventRecord(event, stream)) }?;
        }
        if command.is_blocking { self.finish(command.queue) } else { Ok(()) }
    }

    pub fn new_gate(&mut self, place: usize) {
        self.events.insert(place, Event::Gate(Signal::new()));
    }

    pub fn open_gate(&mut self, place: usize, delay: Option<Duration>) -> Result<()> {
        let Event::Gate(gate) = self.event(place)? else { return Err(misuse("that is no gate")) };
        self.openers.open(delay, || {
            gate.raise();
            Ok(())
        })
    }

    pub fn open_all_gates(&mut self) {
        for event in self.events.values() {
            if let Event::Gate(gate) = event {
                gate.raise();
            }
        }
        let _ = self.openers.join();
    }

    /// CUDA has no such call, but a query submits what a driver has kept back.
    pub fn flush(&self, number: usize) -> Outcome {
        // SAFETY: the stream is alive.
        progress("cuStreamQuery", unsafe { calls()?.cuStreamQuery.clone()?(self.stream(number)?) }).map(drop)
    }

    pub fn finish(&self, number: usize) -> Outcome {
        let stream = self.stream(number)?;
        // SAFETY: the stream is alive.
        Ok(unsafe { cu!(cuStreamSynchronize(stream)) }?)
    }

    pub fn wait(&self, place: usize) -> Outcome {
        match self.event(place)? {
            // SAFETY: the event is alive.
            Event::Recorded(event) => unsafe { issue!(cuEventSynchronize(event)) }?,
            Event::Gate(gate) => gate.wait(),
            Event::Call(call) => {
                let mut left = (0..self.streams.len()).filter(|number| self.streams[*number].is_some());
                left.try_for_each(|number| self.flush(number))?;
                call.wait();
            }
        }
        Ok(())
    }

    pub fn progress(&self, place: usize) -> Outcome<Progress> {
        match self.event(place)? {
            // SAFETY: the event is alive.
            Event::Recorded(event) => progress("cuEventQuery", unsafe { calls()?.cuEventQuery.clone()?(event) }),
            Event::Gate(signal) | Event::Call(signal) if signal.is_raised_within(Duration::ZERO) => {
                Ok(Progress::Complete)
            }
            Event::Gate(_) | Event::Call(_) => Ok(Progress::Pending),
        }
    }

    pub fn destroy_stream(&mut self, number: usize) -> Result<()> {
        // SAFETY: the stream is not used again, and the driver keeps it until its work is done.
        self.streams[number].take().map_or(Ok(()), |stream| unsafe { cu!(cuStreamDestroy_v2(stream)) })
    }

    pub fn destroy_event(&mut self, place: usize) -> Result<()> {
        let Some(Event::Recorded(event)) = self.events.remove(&place) else { return Ok(()) };
        // SAFETY: the event is not used again, and the driver keeps it until it is complete.
        unsafe { cu!(cuEventDestroy_v2(event)) }
    }
}

impl Drop for Streams {
    fn drop(&mut self) {
        Vec::from_iter(self.events.keys().copied()).into_iter().for_each(|place| _ = self.destroy_event(place));
        (0..self.streams.len()).for_each(|number| _ = self.destroy_stream(number));
    }
}

//! Streams, and timing by the device's clock.

use std::ptr;
use std::time::Duration;

use cudarc::driver::sys::{CUevent, CUstream, CUstream_flags};

use super::context::{Context, Handle};
use super::driver::cu;
use crate::device::Result;

/// The default stream, which gets all work that has no reason to go elsewhere.
pub const STREAM: CUstream = ptr::null_mut();

/// A stream of the bound context, which does not wait for [`STREAM`]. The caller destroys it.
pub fn new_stream() -> Result<CUstream> {
    let mut stream = ptr::null_mut();
    // SAFETY: the call writes one handle.
    unsafe { cu!(cuStreamCreate(&mut stream, CUstream_flags::CU_STREAM_NON_BLOCKING as u32)) }.map(|()| stream)
}

/// A stream that does not wait for the default one.
pub struct Stream {
    pub context: Handle,
    pub stream: CUstream,
}

// SAFETY: a stream may be used on any thread that has bound its context.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

impl Stream {
    pub fn new(context: &Context) -> Result<Self> {
        context.bind()?;
        Ok(Self { context: context.handle, stream: new_stream()? })
    }

    pub fn finish(&self) -> Result<()> {
        self.context.bind()?;
        // SAFETY: the stream is alive.
        unsafe { cu!(cuStreamSynchronize(self.stream)) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is not used again.
        let _ = self.context.bind().and_then(|()| unsafe { cu!(cuStreamDestroy_v2(self.stream)) });
    }
}

struct Event(CUevent);

impl Event {
    fn new() -> Result<Self> {
        let mut event = ptr::null_mut();
        // SAFETY: the call writes one handle.
        unsafe { cu!(cuEventCreate(&mut event, 0)) }.map(|()| Self(event))
    }

    fn record(&self, stream: CUstream) -> Result<()> {
        // SAFETY: the event is alive, and the driver checks the stream.
        unsafe { cu!(cuEventRecord(self.0, stream)) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is not used again.
        let _ = unsafe { cu!(cuEventDestroy_v2(self.0)) };
    }
}

/// Times what a stream of the bound context does between the start and the stop.
pub struct Stopwatch {
    stream: CUstream,
    start: Event,
    end: Event,
}

impl Stopwatch {
    pub fn start(stream: CUstream) -> Result<Self> {
        let stopwatch = Self { stream, start: Event::new()?, end: Event::new()? };
        stopwatch.start.record(stream).map(|()| stopwatch)
    }

    pub fn stop(&self) -> Result<()> {
        self.end.record(self.stream)
    }

    /// Once the stream has finished.
    pub fn read(&self) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: both events are alive, and the call writes one number.
        unsafe { cu!(cuEventElapsedTime(&mut milliseconds, self.start.0, self.end.0)) }?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }
}

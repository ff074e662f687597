//! A device that only writes down what an operation asks of it in its first round.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::attempt::sabotage::{Mark, Seen};
use crate::attempt::{Attempt, Golden, Settings};
use crate::device::compute::{Argument, Compute, Launch, Program, Source};
use crate::device::memory::{Buffer, Memory, Pinned, Rectangle};
use crate::device::{Device, DeviceInfo, Error, Result};
use crate::suite::{Case, Variant};

/// A folder to send stays small.
const MAX_BYTES: usize = 64 << 20;

/// Buffers and programs go by their place among the calls.
pub enum Call {
    Allocate(usize),
    View {
        whole: usize,
        range: Range<usize>,
    },
    Write {
        to: usize,
        offset: usize,
        bytes: Vec<u8>,
    },
    Build(Source),
    Launch {
        program: usize,
        entry: String,
        global: Vec<usize>,
        local: Option<Vec<usize>>,
        offset: Option<Vec<usize>>,
        arguments: Vec<Passed>,
    },
    Read {
        from: usize,
        range: Range<usize>,
    },
}

pub enum Passed {
    Buffer(usize),
    Null,
    Value(Vec<u8>),
    Local(usize),
}

pub struct Recording {
    pub calls: Vec<Call>,
    /// The reads that are outputs: their place among the calls, and their name.
    pub outputs: Vec<(usize, String, Seen)>,
}

/// `None` if the test needs more than buffers and kernels: a library, an image, a rectangle.
pub fn record(case: &Case, variant: &Variant, device: &DeviceInfo) -> Option<Recording> {
    let recorder = Recorder { info: device.clone(), tape: Mutex::default() };
    let settings = Settings::default();
    let api = crate::run::api_named(&device.api).filter(|api| api.language().is_some())?;
    let mut attempt = Attempt::new(api, device, &settings, &variant.name, case.fingerprint(variant));
    (attempt.brief, attempt.golden) = (true, Golden::Blessing);
    // No kernel runs, so the test fails; only its calls matter.
    let _ = variant.operation.run(&recorder, &mut attempt);
    let Tape { calls, spoilt, reads, .. } = recorder.tape.into_inner().unwrap();
    let place = |seen: &Seen| reads.iter().rfind(|(_, mark)| *mark == seen.mark).map(|(place, _)| *place);
    let outputs: Vec<_> =
        attempt.saboteur.outputs.into_iter().filter_map(|(name, seen)| Some((place(&seen)?, name, seen))).collect();
    (!spoilt && !outputs.is_empty()).then_some(Recording { calls, outputs })
}

struct Recorder {
    info: DeviceInfo,
    tape: Mutex<Tape>,
}

#[derive(Default)]
struct Tape {
    calls: Vec<Call>,
    /// Each read's place among the calls.
    reads: Vec<(usize, Mark)>,
    allocated: usize,
    launched: bool,
    /// The first round's outputs are being read, so the next write or launch begins the second.
    reading: bool,
    over: bool,
    spoilt: bool,
}

struct Numbered {
    number: usize,
    /// The allocation that `range` is part of. OpenCL has no view of a view.
    whole: usize,
    bytes: Arc<Mutex<Vec<u8>>>,
    range: Range<usize>,
}

impl Buffer for Numbered {
    fn size(&self) -> usize {
        self.range.len()
    }
}

struct Built(usize, usize);

impl Program for Built {
    fn group_limit(&self, _: &str) -> Result<usize> {
        Ok(self.1)
    }
}

fn own(buffer: &dyn Buffer) -> &Numbered {
    (buffer as &dyn Any).downcast_ref().expect("the recorder made every buffer")
}

impl Recorder {
    fn note(&self, call: Call) -> Result<usize> {
        let mut tape = self.tape.lock().unwrap();
        let is_read = matches!(call, Call::Read { .. });
        tape.over |= tape.reading && !is_read;
        tape.reading |= tape.launched && is_read;
        tape.launched |= matches!(call, Call::Launch { .. });
        tape.allocated += if let Call::Allocate(size) = call { size } else { 0 };
        tape.spoilt |= tape.allocated > MAX_BYTES;
        if tape.over || tape.spoilt {
            return Err(Error::Setup("the recording is over".into()));
        }
        tape.calls.push(call);
        Ok(tape.calls.len() - 1)
    }

    fn beyond<T>(&self) -> Result<T> {
        let tape = &mut *self.tape.lock().unwrap();
        tape.spoilt |= !tape.over;
        Err(Error::Setup("this call cannot be recorded".into()))
    }
}

impl Device for Recorder {
    fn signature(&self) -> Result<String> {
        self.beyond()
    }

    fn describe(&self) -> Result<DeviceInfo> {
        Ok(self.info.clone())
    }

    fn memory(&self) -> Result<&dyn Memory> {
        Ok(self)
    }

    fn racing_memory(&self) -> Result<&dyn Memory> {
        self.beyond()
    }

    fn compute(&self) -> Result<&dyn Compute> {
        Ok(self)
    }
}

impl Compute for Recorder {
    fn build(&self, source: &Source) -> Result<Arc<dyn Program>> {
        Ok(Arc::new(Built(self.note(Call::Build(source.clone()))?, self.info.limits.group_size)))
    }

    fn launch(&self, program: &dyn Program, launch: &Launch) -> Result<Duration> {
        let Built(program, _) = (program as &dyn Any).downcast_ref().expect("the recorder made every program");
        let passed = |argument: &Argument| match *argument {
            Argument::Buffer(buffer) => Ok(Passed::Buffer(own(buffer).number)),
            Argument::Null => Ok(Passed::Null),
            Argument::Value(bytes) => Ok(Passed::Value(bytes.into())),
            Argument::Local(bytes) => Ok(Passed::Local(bytes)),
            Argument::Image(_) | Argument::Sampler(_) => self.beyond(),
        };
        let arguments = launch.arguments.iter().map(passed).collect::<Result<_>>()?;
        let local = launch.local.map(Vec::from);
        let offset = launch.offset.map(Vec::from);
        self.note(Call::Launch {
            program: *program,
            entry: launch.entry.into(),
            global: launch.global.into(),
            local,
            offset,
            arguments,
        })?;
        Ok(Duration::ZERO)
    }
}

impl Memory for Recorder {
    fn allocate(&self, size: usize) -> Result<Box<dyn Buffer>> {
        let number = self.note(Call::Allocate(size))?;
        Ok(Box::new(Numbered { number, whole: number, bytes: Arc::new(Mutex::new(vec![0; size])), range: 0..size }))
    }

    fn view(&self, whole: &dyn Buffer, offset: usize, size: usize) -> Result<Box<dyn Buffer>> {
        let start = own(whole).range.start + offset;
        let whole = own(whole);
        let number = self.note(Call::View { whole: whole.whole, range: start..start + size })?;
        Ok(Box::new(Numbered { number, whole: whole.whole, bytes: whole.bytes.clone(), range: start..start + size }))
    }

    fn pin(&self, size: usize) -> Result<Box<dyn Pinned>> {
        if size > MAX_BYTES { self.beyond() } else { Ok(Box::new(vec![0u8; size])) }
    }

    fn write(&self, to: &dyn Buffer, offset: usize, bytes: &[u8]) -> Result<()> {
        let to = own(to);
        to.bytes.lock().unwrap()[to.range.clone()][offset..][..bytes.len()].copy_from_slice(bytes);
        self.note(Call::Write { to: to.number, offset, bytes: bytes.into() }).map(drop)
    }

    fn read(&self, from: &dyn Buffer, offset: usize, bytes: &mut [u8]) -> Result<()> {
        let from = own(from);
        bytes.copy_from_slice(&from.bytes.lock().unwrap()[from.range.clone()][offset..][..bytes.len()]);
        let place = self.note(Call::Read { from: from.number, range: offset..offset + bytes.len() })?;
        self.tape.lock().unwrap().reads.push((place, Mark::of(bytes)));
        Ok(())
    }

    fn allocate_pitched(&self, _: usize, _: usize) -> Result<(Box<dyn Buffer>, usize)> {
        self.beyond()
    }

    fn copy(&self, _: &dyn Buffer, _: usize, _: &dyn Buffer, _: usize, _: usize) -> Result<()> {
        self.beyond()
    }

    fn fill(&self, _: &dyn Buffer, _: usize, _: usize, _: &[u8]) -> Result<()> {
        self.beyond()
    }

    fn write_rectangle(&self, _: &[u8], _: &dyn Buffer, _: &Rectangle) -> Result<()> {
        self.beyond()
    }

    fn read_rectangle(&self, _: &dyn Buffer, _: &mut [u8], _: &Rectangle) -> Result<()> {
        self.beyond()
    }

    fn copy_rectangle(&self, _: &dyn Buffer, _: &dyn Buffer, _: &Rectangle) -> Result<()> {
        self.beyond()
    }

    fn allocate_mappable(&self, _: usize) -> Result<Box<dyn Buffer>> {
        self.beyond()
    }

    fn write_mapped(&self, _: &dyn Buffer, _: usize, _: &[u8]) -> Result<()> {
        self.beyond()
    }

    fn read_mapped(&self, _: &dyn Buffer, _: usize, _: &mut [u8]) -> Result<()> {
        self.beyond()
    }
}

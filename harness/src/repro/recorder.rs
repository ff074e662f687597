//! A device that runs no kernel, and writes down what an operation asks of it and what it checks.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::memory::Numbered;
use super::tape::{Call, Output, Passed, Read, Tape};
use crate::attempt::{Allowed, Attempt, Freedom, Golden, Guards, Observer, Repetition, Script, Settings};
use crate::device::{
    Argument, Compute, Device, DeviceInfo, Error, Images, Language, Launch, Memory, Program, Result, Source, own,
};
use crate::language::may_have_variables;
use crate::suite::{Case, Variant};
use crate::tensor::ElementType;

/// A folder to send stays small.
pub const MAX_BYTES: usize = 64 << 20;

/// The error says why there is no recording.
pub fn record(case: &Case, variant: &Variant, device: &DeviceInfo) -> Result<(Tape, Language), String> {
    let api = crate::run::api_named(&device.api);
    let (api, language) = api.and_then(|api| Some((api, api.language()?))).ok_or("its API has no kernels")?;
    if language == Language::VulkanC {
        return Err("proofmark writes C programs only for OpenCL and CUDA".into());
    }
    let recorder = Recorder {
        info: device.clone(),
        language,
        tape: Mutex::default(),
        allocated: AtomicUsize::default(),
        pinned: Mutex::default(),
    };
    let settings = Settings::default();
    let fingerprint = case.fingerprint(variant);
    let mut attempt = Attempt::new(api, device, &settings, &variant.name, fingerprint);
    attempt.leeway = variant.header.leeway();
    attempt.brief = true;
    attempt.golden = case.goldens.current(&variant.name, fingerprint).map_or(Golden::Blessing, Golden::Expected);
    attempt.observer = Some(&recorder);
    let outcome = variant.operation.run(&recorder, &mut attempt);
    let mut tape = recorder.tape.into_inner().unwrap();
    let has_output = tape.reads().any(|read| read.output.is_some());
    let has_launch = tape.calls.iter().any(|call| matches!(call, Call::Launch { .. }));
    tape.doubt = match (outcome, tape.unchecked_output()) {
        (Err(fault), _) if !has_output || fault.kind().is_none() => return Err(fault.to_string()),
        (Ok(()), _) if has_launch && !has_output => return Err("its results are not plain outputs".into()),
        (_, Some(output)) => Some(format!("what `{}` should hold is not known", output.name)),
        (Err(_), None) => Some("the test does not pass by giving the expected values".into()),
        (Ok(()), None) => None,
    };
    Ok((tape, language))
}

pub struct Recorder {
    pub info: DeviceInfo,
    pub language: Language,
    tape: Mutex<Tape>,
    allocated: AtomicUsize,
    /// The addresses of what stands for page-locked memory.
    pub pinned: Mutex<Vec<Range<usize>>>,
}

struct Built {
    number: usize,
    group_limit: usize,
}

impl Program for Built {
    fn group_limit(&self, _: &str) -> Result<usize> {
        Ok(self.group_limit)
    }
}

impl Recorder {
    /// Gives the call's number.
    pub fn note(&self, call: Call) -> usize {
        let calls = &mut self.tape.lock().unwrap().calls;
        calls.push(call);
        calls.len() - 1
    }

    pub fn reserve(&self, size: usize) -> Result<()> {
        if self.allocated.fetch_add(size, Ordering::Relaxed).saturating_add(size) > MAX_BYTES {
            return Err(Error::Unsupported(format!("its data takes more than {} MiB", MAX_BYTES >> 20)));
        }
        Ok(())
    }
}

/// Methods that end the recording.
macro_rules! unrecordable {
    ($(fn $method:ident($($kind:ty),*) -> $output:ty;)*) => {$(
        fn $method(&self, $(_: $kind),*) -> Result<$output> {
            Err(Error::Unsupported("it needs more than buffers, images and kernels".into()))
        }
    )*};
}
pub(super) use unrecordable;

impl Device for Recorder {
    unrecordable! {
        fn signature() -> String;
        fn racing_memory() -> &dyn Memory;
    }

    fn describe(&self) -> Result<DeviceInfo> {
        Ok(self.info.clone())
    }

    fn memory(&self) -> Result<&dyn Memory> {
        Ok(self)
    }

    fn compute(&self) -> Result<&dyn Compute> {
        Ok(self)
    }

    fn images(&self) -> Result<&dyn Images> {
        Ok(self)
    }
}

impl Compute for Recorder {
    fn build(&self, source: &Source) -> Result<Arc<dyn Program>> {
        let is_same = |call: &Call| matches!(call, Call::Build(earlier) if earlier == source);
        let kept = self.tape.lock().unwrap().calls.iter().position(is_same).filter(|_| !may_have_variables(source));
        let number = kept.unwrap_or_else(|| self.note(Call::Build(source.clone())));
        Ok(Arc::new(Built { number, group_limit: self.info.limits.group_size }))
    }

    fn launch(&self, program: &dyn Program, launch: &Launch) -> Result<Duration> {
        let passed = |argument: &Argument| {
            Ok(match *argument {
                Argument::Buffer(buffer) => Passed::Buffer(own::<Numbered>(buffer)?.number),
                Argument::Image(image) => Passed::Buffer(own::<Numbered>(image)?.number),
                Argument::Null => Passed::Null,
                Argument::Value(bytes) => Passed::Value(bytes.into()),
                Argument::Local(bytes) => Passed::Local(bytes),
                Argument::Sampler(sampler) => Passed::Sampler(sampler),
            })
        };
        self.note(Call::Launch {
            program: own::<Built>(program)?.number,
            entry: launch.entry.into(),
            global: launch.global.into(),
            local: launch.local.map(Vec::from),
            offset: launch.offset.map(Vec::from),
            arguments: launch.arguments.iter().map(passed).collect::<Result<_>>()?,
        });
        Ok(Duration::ZERO)
    }
}

impl Observer for Recorder {
    fn output(&self, guards: &Guards, element_size: usize, poison: Option<u64>, padded: bool) {
        let calls = &mut self.tape.lock().unwrap().calls;
        let Some(Call::Read(read)) = calls.last_mut() else { unreachable!("an output has just been read") };
        let size = read.host.bytes.len();
        // An image comes without the guards around the host's copy.
        let parts = if size == guards.size { guards.parts.clone() } else { std::iter::once(0..size).collect() };
        read.output = Some(Output { name: guards.name.clone(), parts, element_size, poison, padded, freedom: None });
    }

    fn freedom(&self, element: ElementType, freedom: &Freedom) {
        if let Some(Call::Read(Read { output: Some(output), .. })) = self.tape.lock().unwrap().calls.last_mut() {
            output.freedom = (freedom.any_order || freedom.defined.is_some()).then(|| (element, freedom.clone()));
        }
    }

    fn values(&self, output: &str, make: &dyn Fn() -> Vec<Allowed>) {
        self.tape.lock().unwrap().values.entry(output.into()).or_insert_with(make);
    }

    fn digest(&self, output: &str, digest: &str, nans: Option<ElementType>) {
        self.tape.lock().unwrap().digests.insert(output.into(), (digest.into(), nans));
    }

    fn scripts(&self, scripts: Vec<Script>, repetition: Repetition) {
        self.tape.lock().unwrap().scripts = Some((scripts, repetition));
    }
}

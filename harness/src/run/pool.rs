//! Workers with an open device, kept between tests.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use super::probe::ProbedDevice;
use super::process::{NoReply, Process};
use super::protocol::{OpenRequest, Request};
use super::{interrupt, shortage};
use crate::attempt::Settings;
use crate::device::Error;
use crate::suite;

/// After this many failures in a row to open a device, its other tests are not tried.
const MAX_FAILED_OPENINGS: usize = 3;

pub struct Worker {
    pub process: Process,
    /// The case of its last test, whose programs it still holds.
    pub last_case: Option<String>,
    scratch: PathBuf,
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.process.end(Duration::ZERO);
        let _ = std::fs::remove_dir_all(&self.scratch);
    }
}

#[derive(Clone)]
pub enum NoWorker {
    Gone(String),
    Busy(String),
    Interrupted,
}

#[derive(Default)]
struct DeviceWorkers {
    idle: Vec<Worker>,
    libraries: BTreeSet<String>,
    failed_openings: Vec<NoWorker>,
    /// See [`ProbedDevice::hardware`].
    hardware: Option<String>,
}

pub struct Pool {
    /// `scratch` is the folder in which each worker gets its own.
    settings: Settings,
    options: suite::Options,
    start_timeout: Duration,
    pub works_in_scratch: bool,
    by_device: Mutex<HashMap<String, DeviceWorkers>>,
    problems: Mutex<indexmap::IndexMap<String, String>>,
}

impl Pool {
    pub fn new(settings: Settings, options: suite::Options, start_timeout: Duration) -> Self {
        let works_in_scratch = false;
        Self {
            settings,
            options,
            start_timeout,
            works_in_scratch,
            by_device: Mutex::default(),
            problems: Mutex::default(),
        }
    }

    fn with_workers<T>(&self, id: &str, visit: impl FnOnce(&mut DeviceWorkers) -> T) -> T {
        visit(self.by_device.lock().unwrap().entry(id.into()).or_default())
    }

    /// An idle worker, by preference one that has run `case`, or else a new one.
    pub fn take(&self, device: &ProbedDevice, case: &str) -> Result<Worker, NoWorker> {
        let idle = self.with_workers(&device.id, |workers| {
            let same_case = workers.idle.iter().position(|worker| worker.last_case.as_deref() == Some(case));
            same_case.or(workers.idle.len().checked_sub(1)).map(|index| workers.idle.remove(index))
        });
        idle.map_or_else(|| self.start(device), Ok)
    }

    pub fn start(&self, device: &ProbedDevice) -> Result<Worker, NoWorker> {
        if let Some(why) =
            self.with_workers(&device.id, |workers| workers.failed_openings.get(MAX_FAILED_OPENINGS - 1).cloned())
        {
            return Err(why);
        }
        self.with_workers(&device.id, |workers| workers.hardware = device.hardware().map(String::from));
        if device.info.exclusive_process {
            self.vacate(device);
        }
        let opened = self.open(device);
        match &opened {
            Ok(worker) => {
                self.note_libraries(&device.id, worker);
                self.with_workers(&device.id, |workers| workers.failed_openings.clear());
            }
            Err(NoWorker::Interrupted) => {}
            Err(failure) => self.with_workers(&device.id, |workers| workers.failed_openings.push(failure.clone())),
        }
        if let Err(NoWorker::Gone(why)) = &opened {
            self.report(format!("{} is gone", device.id), why);
        }
        opened
    }

    fn open(&self, device: &ProbedDevice) -> Result<Worker, NoWorker> {
        // The name is random, since machines that share a scratch folder may have equal process numbers.
        let name = format!("proofmark-scratch-{:016x}", RandomState::new().hash_one(()));
        let scratch = self.settings.scratch.clone().unwrap_or_else(std::env::temp_dir).join(name);
        let stop = |why: String| {
            interrupt::because(&why);
            NoWorker::Interrupted
        };
        let gone =
            |why: String| shortage::behind_complaint(&why, &device.environment).map_or(NoWorker::Gone(why), stop);
        let process =
            Process::start(&device.environment).map_err(|error| stop(format!("cannot start a worker: {error}")))?;
        let mut worker = Worker { process, last_case: None, scratch: scratch.clone() };
        let opening = OpenRequest {
            device: device.listed(),
            settings: Settings { scratch: Some(scratch), ..self.settings.clone() },
            options: self.options.clone(),
            works_in_scratch: self.works_in_scratch,
        };
        match worker.process.ask::<Result<(), Error>>(&Request::Open(Box::new(opening)), self.start_timeout) {
            Ok(Ok(())) => {
                worker.process.take_output();
                Ok(worker)
            }
            Ok(Err(Error::Busy(why))) => Err(NoWorker::Busy(why)),
            Ok(Err(error)) => Err(gone(error.to_string())),
            Err(NoReply::Interrupted) => Err(NoWorker::Interrupted),
            Err(no_reply) => Err(gone(worker.process.with_output(no_reply))),
        }
    }

    pub fn give_back(&self, id: &str, worker: Worker) {
        self.with_workers(id, |workers| workers.idle.push(worker));
    }

    /// Kills a worker whose driver can no longer be trusted.
    pub fn discard(&self, id: &str, worker: Worker) {
        self.note_libraries(id, &worker);
    }

    /// Shuts down idle workers, and leaves at most `spare` on each device.
    pub fn retire(&self, spare: usize) {
        self.retire_where(spare, |_| true);
    }

    /// Shuts down the idle workers that hold the device's card, under any API.
    pub fn vacate(&self, device: &ProbedDevice) {
        self.retire_where(0, |workers| workers.hardware.as_deref() == device.hardware());
    }

    fn retire_where(&self, spare: usize, is_meant: impl Fn(&DeviceWorkers) -> bool) {
        let mut leaving = Vec::new();
        for (id, workers) in self.by_device.lock().unwrap().iter_mut().filter(|(_, workers)| is_meant(workers)) {
            leaving.extend(workers.idle.drain(spare.min(workers.idle.len())..).map(|worker| (id.clone(), worker)));
        }
        std::thread::scope(|scope| {
            for (id, mut worker) in leaving {
                scope.spawn(move || {
                    self.note_libraries(&id, &worker);
                    if let Err(why) = worker.process.quit(self.start_timeout) {
                        self.report(format!("{id} failed as its driver shut down"), &why);
                    }
                });
            }
        });
    }

    fn note_libraries(&self, id: &str, worker: &Worker) {
        let libraries = worker.process.libraries();
        self.with_workers(id, |workers| workers.libraries.extend(libraries));
    }

    pub fn libraries(&self, id: &str) -> BTreeSet<String> {
        self.with_workers(id, |workers| workers.libraries.clone())
    }

    fn report(&self, trouble: String, why: &str) {
        self.problems.lock().unwrap().entry(trouble).or_insert_with(|| why.into());
    }

    /// What went wrong between tests.
    pub fn problems(&self) -> Vec<String> {
        self.problems.lock().unwrap().iter().map(|(trouble, why)| format!("{trouble}: {why}")).collect()
    }
}

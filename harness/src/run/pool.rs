//! Workers with an open device, kept between tests.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use super::probe::Target;
use super::process::{Process, Silence};
use super::protocol::{Found, Opening, Request};
use crate::attempt::Settings;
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

pub enum NoWorker {
    Gone(String),
    Interrupted,
}

#[derive(Default)]
struct Crew {
    idle: Vec<Worker>,
    libraries: BTreeSet<String>,
    failed_openings: Vec<String>,
}

pub struct Pool {
    /// `scratch` is the folder in which each worker gets its own.
    settings: Settings,
    options: suite::Options,
    start_timeout: Duration,
    crews: Mutex<HashMap<String, Crew>>,
    problems: Mutex<indexmap::IndexMap<String, String>>,
}

impl Pool {
    pub fn new(settings: Settings, options: suite::Options, start_timeout: Duration) -> Self {
        Self { settings, options, start_timeout, crews: Mutex::default(), problems: Mutex::default() }
    }

    fn crews(&self) -> MutexGuard<'_, HashMap<String, Crew>> {
        self.crews.lock().unwrap()
    }

    fn with_crew<T>(&self, id: &str, visit: impl FnOnce(&mut Crew) -> T) -> T {
        visit(self.crews().entry(id.into()).or_default())
    }

    /// An idle worker, by preference one that has run `case`, or else a new one.
    pub fn take(&self, target: &Target, case: &str) -> Result<Worker, NoWorker> {
        let idle = self.with_crew(&target.id, |crew| {
            let familiar = crew.idle.iter().position(|worker| worker.last_case.as_deref() == Some(case));
            familiar.or(crew.idle.len().checked_sub(1)).map(|index| crew.idle.remove(index))
        });
        idle.map_or_else(|| self.start(target), Ok)
    }

    pub fn start(&self, target: &Target) -> Result<Worker, NoWorker> {
        if let Some(why) = self.with_crew(&target.id, |crew| crew.failed_openings.get(MAX_FAILED_OPENINGS - 1).cloned())
        {
            return Err(NoWorker::Gone(why));
        }
        let opened = self.open(target);
        match &opened {
            Ok(worker) => {
                self.note_libraries(&target.id, worker);
                self.with_crew(&target.id, |crew| crew.failed_openings.clear());
            }
            Err(NoWorker::Gone(why)) => {
                self.with_crew(&target.id, |crew| crew.failed_openings.push(why.clone()));
                self.report(format!("{} is gone", target.id), why);
            }
            Err(NoWorker::Interrupted) => {}
        }
        opened
    }

    fn open(&self, target: &Target) -> Result<Worker, NoWorker> {
        static STARTED: AtomicU64 = AtomicU64::new(0);
        // Machines that share a scratch folder may have equal process numbers.
        let unique =
            std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), STARTED.fetch_add(1, Ordering::Relaxed));
        let scratch = self
            .settings
            .scratch
            .clone()
            .unwrap_or_else(std::env::temp_dir)
            .join(format!("proofmark-scratch-{unique:016x}"));
        let process = Process::start(&target.environment)
            .map_err(|error| NoWorker::Gone(format!("cannot start a worker: {error}")))?;
        let mut worker = Worker { process, last_case: None, scratch: scratch.clone() };
        let opening = Opening {
            device: Found { index: target.index, signature: target.signature.clone(), info: target.info.clone() },
            settings: Settings { scratch: Some(scratch), ..self.settings.clone() },
            options: self.options.clone(),
        };
        match worker.process.ask::<Result<(), String>>(&Request::Open(Box::new(opening)), self.start_timeout) {
            Ok(Ok(())) => {
                worker.process.take_output();
                Ok(worker)
            }
            Ok(Err(why)) => Err(NoWorker::Gone(why)),
            Err(Silence::Interrupted) => Err(NoWorker::Interrupted),
            Err(silence) => Err(NoWorker::Gone(worker.process.with_output(silence))),
        }
    }

    pub fn give_back(&self, id: &str, worker: Worker) {
        self.with_crew(id, |crew| crew.idle.push(worker));
    }

    /// Kills a worker whose driver can no longer be trusted.
    pub fn discard(&self, id: &str, worker: Worker) {
        self.note_libraries(id, &worker);
    }

    /// Shuts down idle workers, but for `spare` on each device.
    pub fn retire(&self, spare: usize) {
        let mut leaving = Vec::new();
        for (id, crew) in self.crews().iter_mut() {
            leaving.extend(crew.idle.drain(spare.min(crew.idle.len())..).map(|worker| (id.clone(), worker)));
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
        self.with_crew(id, |crew| crew.libraries.extend(libraries));
    }

    pub fn libraries(&self, id: &str) -> BTreeSet<String> {
        self.with_crew(id, |crew| crew.libraries.clone())
    }

    fn report(&self, trouble: String, why: &str) {
        self.problems.lock().unwrap().entry(trouble).or_insert_with(|| why.into());
    }

    /// What went wrong between tests.
    pub fn problems(&self) -> Vec<String> {
        self.problems.lock().unwrap().iter().map(|(trouble, why)| format!("{trouble}: {why}")).collect()
    }
}

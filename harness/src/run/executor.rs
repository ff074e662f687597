//! From one job to its result, through a worker.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::failure_files::FailureFiles;
use super::plant::Plant;
use super::pool::{NoWorker, Pool, Worker};
use super::process::NoReply;
use super::protocol::{Outcome, Purpose, Request, TestRequest};
use super::{Job, Plan};
use super::{interrupt, shortage};
use crate::attempt::Settings;
use crate::results::{Kind, Signature, Status, Test, name};
use crate::text::{shell_word, warn};

pub struct Executor<'a> {
    pub plan: &'a Plan,
    pub purpose: Purpose,
    pub(super) pool: Pool,
    pub(super) reruns: Mutex<HashMap<(String, String), usize>>,
    files: Option<FailureFiles>,
    /// The devices whose drivers have changed the floating-point mode.
    mode_changers: Mutex<HashSet<String>>,
    /// One for each card in exclusive-process mode, held for the length of a test and its reruns.
    turns: HashMap<Option<&'a str>, Mutex<()>>,
}

enum Try {
    First,
    Rerun,
    Again(Plant),
}

impl<'a> Executor<'a> {
    /// `out` is the run's folder, if there is one.
    pub fn new(plan: &'a Plan, purpose: Purpose, out: Option<&Path>) -> Self {
        let options = &plan.options;
        let files = out.map(FailureFiles::new);
        let out = out.map(Path::to_path_buf);
        let store = options.store.clone().filter(|_| purpose == Purpose::Test);
        let settings =
            Settings { scratch: options.scratch.clone().or(out.clone()), out, store, memory: options.memory };
        let pool = Pool::new(settings, options.suite_options(), plan.config.start_timeout());
        let exclusive = plan.inventory.devices.iter().filter(|device| device.info.exclusive_process);
        let turns = exclusive.map(|device| (device.hardware(), Mutex::default())).collect();
        Self { plan, purpose, pool, reruns: Mutex::default(), files, mode_changers: Mutex::default(), turns }
    }

    /// Workers then leave the working folder, where drivers that crash drop dumps. Every path must be absolute.
    pub fn working_in_scratch(mut self) -> Self {
        self.pool.works_in_scratch = true;
        self
    }

    /// The result of a job that needs no worker: a skip, or an error for a busy card or a missing or stale golden.
    pub fn result_without_worker(&self, job: &Job) -> Option<Test> {
        if let Some(reason) = job.skip() {
            return Some(job.result(Status::Skip, Some(reason)));
        }
        if let Some(why) = job.obstacle() {
            return Some(job.result(Status::Error, Some(why)));
        }
        let needs_golden = job.variant().operation.uses_golden() && self.purpose != Purpose::Bless;
        let why = job.case.goldens.current(&job.variant().name, job.fingerprint()).err().filter(|_| needs_golden)?;
        let filter = shell_word(&name::of_variant(&job.case.file.name, ""));
        let remedy = format!("proofmark bless {filter}{}", self.suite_flags());
        Some(job.result(Status::Error, Some(format!("{why}\nif the case is right, run: {remedy}"))))
    }

    /// Runs the job. `None` if the run was interrupted first.
    pub fn execute(&self, job: &Job) -> Option<Test> {
        let _turn = self.turns.get(&job.device.hardware()).map(|turn| turn.lock().unwrap());
        let worker = self.pool.take(&job.device, &job.case.file.name);
        let was_fresh = worker.as_ref().is_ok_and(|worker| worker.last_case.is_none());
        let start = Instant::now();
        let Outcome { status, message, signature, evidence, seen, .. } = self.ask_with(worker, job, Try::First)?;
        let seconds = start.elapsed().as_micros() as f64 / 1e6;
        let mut test = Test { signature, evidence, seconds, ..job.result(status, message) };
        self.files.iter().for_each(|files| files.admit(&mut test.evidence));
        self.settle(job, &mut test, was_fresh);
        if self.purpose == Purpose::Selftest {
            self.selftest(job, &mut test, &seen)?;
        }
        Some(test)
    }

    /// Shuts the workers down, and tells what went wrong between tests.
    pub fn finish(&self) -> Vec<String> {
        self.pool.retire(0);
        self.pool.problems()
    }

    /// A further try, which leaves no files. A rerun's worker is used for nothing else.
    pub(super) fn ask(&self, worker: Result<Worker, NoWorker>, job: &Job, is_rerun: bool) -> Option<Outcome> {
        self.ask_with(worker, job, if is_rerun { Try::Rerun } else { Try::Again(Plant::default()) })
    }

    pub(super) fn plant(&self, job: &Job, plant: &Plant) -> Option<Outcome> {
        self.ask_with(self.pool.take(&job.device, &job.case.file.name), job, Try::Again(plant.clone()))
    }

    fn ask_with(&self, worker: Result<Worker, NoWorker>, job: &Job, which: Try) -> Option<Outcome> {
        let is_rerun = matches!(which, Try::Rerun);
        let brief = !matches!(which, Try::First)
            || self.purpose != Purpose::Test
            || self.plan.known.reason(job, None).is_some();
        let mut worker = match worker {
            Ok(worker) => worker,
            Err(NoWorker::Gone(why)) => return Some(Outcome::of(Status::Error, format!("the device is gone: {why}"))),
            Err(NoWorker::Busy(why)) => {
                return Some(Outcome::of(Status::Error, format!("{} is busy: {why}", job.device.id)));
            }
            Err(NoWorker::Interrupted) => return None,
        };
        let request = TestRequest {
            name: job.name.clone(),
            file: job.case.file.clone(),
            variant: job.index,
            fingerprint: job.fingerprint().into(),
            peer: job.peer.as_ref().map(|peer| peer.listed()),
            purpose: self.purpose,
            brief,
            seed: job.seed,
            room: self.files.as_ref().map(FailureFiles::room).unwrap_or_default(),
            plant: if let Try::Again(plant) = which { plant } else { Plant::default() },
        };
        let mut outcome = match worker.process.ask(&Request::Run(Box::new(request)), self.time_limit(job)) {
            Ok(outcome) => outcome,
            Err(NoReply::Interrupted) => return None,
            Err(no_reply) => {
                let status = match no_reply {
                    NoReply::Overdue(_) => Status::Timeout,
                    NoReply::Shortage(_) => Status::Error,
                    _ => Status::Crash,
                };
                Outcome { spoils_worker: true, ..Outcome::of(status, no_reply.to_string()) }
            }
        };
        match (&mut outcome.message, outcome.status) {
            (Some(message), status) if status != Status::Skip => *message = worker.process.with_output(&message),
            _ if self.purpose == Purpose::Test => {
                let output = Some(worker.process.take_output()).filter(|output| !output.is_empty());
                outcome.evidence.notes.extend(output.map(|output| format!("the driver printed: {output}")));
            }
            _ => _ = worker.process.take_output(),
        }
        if outcome.status.is_failure() && outcome.signature.is_none() {
            let kind = if outcome.status == Status::Timeout { Kind::Timeout } else { Kind::Crash };
            outcome.signature = Some(Signature::of(kind, outcome.message.as_deref().unwrap_or_default()));
        }
        // A signal to the whole job also ends the compiler that a driver has started.
        if interrupt::happened() && shortage::is_complaint(&outcome) {
            return None;
        }
        shortage::acquit(&mut outcome, &job.device);
        self.note_float_mode(job, &mut outcome);
        worker.last_case = Some(job.case.file.name.clone());
        // A test that is known to crash the driver may have damaged it even if the worker survived.
        let may_crash = self.plan.known.reason(job, Some(Status::Crash)).is_some();
        if outcome.spoils_worker || is_rerun || may_crash {
            self.pool.discard(&job.device.id, worker);
        } else {
            self.pool.give_back(&job.device.id, worker);
        }
        Some(outcome)
    }

    fn note_float_mode(&self, job: &Job, outcome: &mut Outcome) {
        let Some(change) = &outcome.float_mode else { return };
        let note = format!("the driver or a library beside it changed the floating-point mode ({change})");
        if self.mode_changers.lock().unwrap().insert(job.device.id.clone()) {
            warn(format!("{}: {note}; results are judged in the default mode", job.device.id));
        }
        outcome.evidence.notes.push(note);
    }

    fn time_limit(&self, job: &Job) -> Duration {
        let variant = job.variant();
        let of_device = self.plan.options.timeout.unwrap_or_else(|| variant.header.time_limit(job.device.info.nature));
        of_device + variant.operation.host_time(self.purpose == Purpose::Bless)
    }

    pub(super) fn suite_flags(&self) -> String {
        let selection = &self.plan.options.selection;
        let flag = |name, path: &Path| format!(" --{name} {}", shell_word(&path.to_string_lossy()));
        let suites = selection.suites.iter().map(|path| flag("suite", path));
        suites.chain(selection.resources.iter().map(|path| flag("resources", path))).collect()
    }
}

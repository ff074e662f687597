//! Runs jobs on threads, one for each worker, as the [`Schedule`] decides.
//!
//! Ordinary tests come first, on all devices side by side. Then each piece of hardware runs its
//! exclusive tests one at a time; the processor comes last, as every other device's tests use it too.
//! Tests of two devices end the run, one at a time, since links share their switches.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use super::Job;
use super::schedule::{Schedule, Work};
use super::{Executor, Purpose, interrupt};
use crate::device::Language;
use crate::results::journal::Event;
use crate::results::{Standing, Test};

/// Told of each event. It may stop the run.
pub type Observer<'a> = &'a (dyn Fn(Event) -> ControlFlow<()> + Sync);

/// Runs `jobs` with no run folder, shows each result as it comes, and returns them all.
pub fn run_unrecorded(executor: &Executor, jobs: &[Job], show: impl Fn(&Test) + Sync) -> Vec<Test> {
    let tests = Mutex::new(Vec::new());
    supervise(executor, jobs, &|event| {
        if let Event::Test(test) = event {
            show(&test);
            tests.lock().unwrap().push(*test);
        }
        ControlFlow::Continue(())
    });
    tests.into_inner().unwrap()
}

/// Returns when every job has a result, or the run was stopped.
pub fn supervise(executor: &Executor, jobs: &[Job], observer: Observer) {
    let supervisor = Supervisor { executor, observer, stopped: AtomicBool::new(false) };
    let mut shared = IndexMap::<_, Vec<_>>::new();
    let mut exclusive = IndexMap::<_, Vec<_>>::new();
    let mut pairs = IndexMap::<_, Vec<_>>::new();
    for job in jobs {
        // Blessing and self-tests time nothing, so only the operation's own need counts there.
        let alone = if executor.purpose == Purpose::Test { job.is_exclusive() } else { job.cannot_share() };
        match executor.result_without_worker(job) {
            Some(test) => supervisor.tell(Event::Test(Box::new(test))),
            None if job.peer.is_some() => pairs.entry(sitting(job)).or_default().push(job),
            None if alone => exclusive.entry(job.device.hardware()).or_default().push(job),
            None => shared.entry(&job.device.id).or_default().push(job),
        }
    }
    supervisor.run_side_by_side(shared.into_values().map(work).collect());
    if !exclusive.is_empty() {
        executor.pool.retire(1);
    }
    let on_processor = exclusive.shift_remove(&None).unwrap_or_default();
    std::thread::scope(|scope| {
        for jobs in exclusive.values_mut() {
            // Such a card needs a new worker whenever the API changes.
            jobs.sort_by_key(|job| job.needs_exclusive_process().then_some(&job.device.id));
            scope.spawn(|| jobs.iter().for_each(|job| supervisor.run(job)));
        }
    });
    on_processor.iter().for_each(|job| supervisor.run(job));
    pairs.values().for_each(|jobs| supervisor.run_pairs(jobs));
}

/// Tests of two devices with the same key share a worker. It keeps each peer open, which an exclusive one cannot bear.
fn sitting(job: &Job) -> (&str, Option<&str>) {
    (&job.device.id, job.peer.as_ref().filter(|_| job.needs_exclusive_process()).map(|peer| peer.id.as_str()))
}

/// `jobs` are those of one device.
fn work(jobs: Vec<&Job>) -> Work<'_, &Job> {
    let device = &jobs[0].device;
    let cases = jobs.chunk_by(|a, b| a.case.file.name == b.case.file.name).map(|case| case.to_vec().into());
    let needs_glsl = |job: &&&Job| job.needs.capabilities.iter().any(|name| name == Language::Glsl.capability());
    let starts_compilers = 2 * jobs.iter().filter(needs_glsl).count() > jobs.len();
    Work {
        hardware: device.hardware(),
        memory_bytes: device.info.limits.memory_bytes,
        starts_compilers,
        cases: cases.collect(),
    }
}

struct Supervisor<'a> {
    executor: &'a Executor<'a>,
    observer: Observer<'a>,
    stopped: AtomicBool,
}

impl Supervisor<'_> {
    fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed) || interrupt::happened()
    }

    fn tell(&self, event: Event) {
        let failed = matches!(&event, Event::Test(test) if test.standing() == Standing::Failed);
        if (self.observer)(event).is_break() || (failed && self.executor.plan.options.fail_fast) {
            self.stopped.store(true, Ordering::Relaxed);
        }
    }

    fn run(&self, job: &Job) {
        if !self.is_stopped() {
            self.tell(Event::Begin(job.name.clone()));
            let result = if self.is_stopped() { None } else { self.executor.execute(job).map(Box::new) };
            self.tell(result.map_or_else(|| Event::Abandon(job.name.clone()), Event::Test));
        }
    }

    /// `jobs` are those of one [`sitting`].
    fn run_pairs(&self, jobs: &[&Job]) {
        let pool = &self.executor.pool;
        jobs[0].peer.iter().filter(|peer| peer.info.exclusive_process).for_each(|peer| pool.vacate(peer));
        jobs.iter().for_each(|job| self.run(job));
        pool.vacate(&jobs[0].device);
    }

    fn run_side_by_side(&self, devices: Vec<Work<&Job>>) {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let schedule = Schedule::new(devices, cores, self.executor.plan.options.jobs);
        let workers = schedule.workers();
        let schedule = Mutex::new(schedule);
        let start = Instant::now();
        let serve = &|device, worker| {
            while !schedule.lock().unwrap().is_done(device) && !self.is_stopped() {
                // The clock is read under the lock, so that the schedule never sees it go back.
                let next = schedule.lock().unwrap().next(device, worker, start.elapsed());
                match next {
                    Some(job) => self.run(job),
                    None => std::thread::sleep(Duration::from_millis(10)),
                }
            }
        };
        std::thread::scope(|scope| {
            for (device, count) in workers.into_iter().enumerate() {
                (0..count).for_each(|worker| _ = scope.spawn(move || serve(device, worker)));
            }
        });
    }
}

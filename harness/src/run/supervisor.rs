//! Spreads jobs over devices and workers.
//!
//! Ordinary tests come first, on all devices side by side. Then each piece of hardware runs its
//! exclusive tests one at a time; the processor comes last, as every other device's tests use it too.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use super::plan::Job;
use super::{Executor, Purpose, interrupt};
use crate::device::Nature;
use crate::results::Standing;
use crate::results::journal::Event;

const MAX_WORKERS: usize = 16;
/// A context and a test's buffers.
const DEVICE_BYTES_A_WORKER: u64 = 2 << 30;
/// Drivers make contexts one at a time, and hold up the other workers meanwhile. So workers join
/// this far apart, and only while their share of the work that is left would take longer.
const STAGGER: Duration = Duration::from_millis(500);
/// A case's remaining variants are shared with an idle worker, which must compile afresh, only
/// if they would take longer than this.
const WORTH_SHARING: Duration = Duration::from_secs(3);

/// Told of each event. It may stop the run.
pub type Observer<'a> = &'a (dyn Fn(Event) -> ControlFlow<()> + Sync);

pub fn supervise(executor: &Executor, jobs: &[Job], observer: Observer) {
    let supervisor = Supervisor { executor, observer, stopped: AtomicBool::new(false) };
    let mut shared = IndexMap::<_, Vec<_>>::new();
    let mut exclusive = IndexMap::<_, Vec<_>>::new();
    for job in jobs {
        // Only a real test is timed.
        let alone = if executor.purpose == Purpose::Test { job.is_exclusive() } else { job.needs.exclusive };
        match executor.foregone(job) {
            Some(test) => supervisor.tell(Event::Test(Box::new(test))),
            None if alone => exclusive.entry(job.target.hardware()).or_default().push(job),
            None => shared.entry(&job.target.id).or_default().push(job),
        }
    }
    supervisor.run_side_by_side(&shared.into_values().map(Lane::new).collect::<Vec<_>>());
    if !exclusive.is_empty() {
        executor.pool.retire(1);
    }
    let on_processor = exclusive.shift_remove(&None).unwrap_or_default();
    std::thread::scope(|scope| {
        for jobs in exclusive.values() {
            scope.spawn(|| jobs.iter().for_each(|job| supervisor.run(job)));
        }
    });
    on_processor.iter().for_each(|job| supervisor.run(job));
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
            self.tell(
                self.executor
                    .execute(job)
                    .map_or_else(|| Event::Abandon(job.name.clone()), |test| Event::Test(Box::new(test))),
            );
        }
    }

    fn run_side_by_side(&self, lanes: &[Lane]) {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let asked = self.executor.plan.options.jobs;
        // As devices finish, the others get their cores.
        let share =
            || asked.unwrap_or_else(|| cores.div_ceil(lanes.iter().filter(|lane| !lane.is_done()).count().max(1)));
        let start = Instant::now();
        let share = &share;
        std::thread::scope(|scope| {
            for (lane, seat) in
                lanes.iter().flat_map(|lane| (0..asked.unwrap_or(cores.min(lane.room))).map(move |seat| (lane, seat)))
            {
                scope.spawn(move || {
                    let mut admitted = seat == 0;
                    while !lane.is_done() && !self.is_stopped() {
                        let elapsed = start.elapsed();
                        admitted |= seat < share()
                            && elapsed >= STAGGER * seat as u32
                            && lane.time_left(elapsed) / (seat as u32 + 1) > STAGGER;
                        match admitted.then(|| lane.next(seat)).flatten() {
                            Some(job) => self.run(job),
                            None => std::thread::sleep(Duration::from_millis(10)),
                        }
                    }
                });
            }
        });
    }
}

/// One device's ordinary tests. A worker takes a whole case, whose variants often share a program.
struct Lane<'a> {
    /// How many workers the device has memory for.
    room: usize,
    tests: usize,
    queue: Mutex<Queue<'a>>,
}

struct Queue<'a> {
    cases: VecDeque<VecDeque<&'a Job>>,
    hands: IndexMap<usize, Hand<'a>>,
    left: usize,
}

/// What one worker has taken on.
struct Hand<'a> {
    jobs: VecDeque<&'a Job>,
    taken: u32,
    /// When the first test, which pays for compiling, ended.
    warm_since: Option<Instant>,
}

impl Hand<'_> {
    fn time_left(&self) -> Duration {
        self.warm_since.map_or(Duration::ZERO, |since| since.elapsed() / (self.taken - 1) * self.jobs.len() as u32)
    }
}

impl<'a> Lane<'a> {
    fn new(jobs: Vec<&'a Job>) -> Self {
        let device = &jobs[0].target.info;
        let room = match (device.nature, device.limits.memory_bytes) {
            (Nature::Hardware, bytes) => ((bytes / DEVICE_BYTES_A_WORKER) as usize).clamp(1, MAX_WORKERS),
            _ => MAX_WORKERS,
        };
        let cases = jobs
            .chunk_by(|a, b| a.case.file.name == b.case.file.name)
            .map(|case| case.iter().copied().collect())
            .collect();
        Self { room, tests: jobs.len(), queue: Mutex::new(Queue { cases, hands: IndexMap::new(), left: jobs.len() }) }
    }

    fn is_done(&self) -> bool {
        self.queue.lock().unwrap().left == 0
    }

    /// At the pace so far.
    fn time_left(&self, elapsed: Duration) -> Duration {
        let left = self.queue.lock().unwrap().left;
        elapsed.mul_f64(left as f64 / (self.tests - left).max(1) as f64)
    }

    fn next(&self, seat: usize) -> Option<&'a Job> {
        let queue = &mut *self.queue.lock().unwrap();
        if queue.hands.get(&seat).is_none_or(|hand| hand.jobs.is_empty()) {
            let jobs = queue.cases.pop_front().or_else(|| {
                let busiest = queue
                    .hands
                    .values_mut()
                    .max_by_key(|hand| hand.time_left())
                    .filter(|hand| hand.time_left() > WORTH_SHARING)?;
                Some(busiest.jobs.split_off(busiest.jobs.len() / 2))
            })?;
            queue.hands.insert(seat, Hand { jobs, taken: 0, warm_since: None });
        }
        let hand = &mut queue.hands[&seat];
        hand.taken += 1;
        if hand.taken == 2 {
            hand.warm_since = Some(Instant::now());
        }
        queue.left -= 1;
        hand.jobs.pop_front()
    }
}

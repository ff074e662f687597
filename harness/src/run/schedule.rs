//! Which worker takes which test, and when another worker joins. There is no thread and no clock
//! here: the caller says how much time has passed.
//!
//! A worker takes a whole case at a time, because its variants often share a compiled program.

use std::collections::VecDeque;
use std::time::Duration;

const MAX_WORKERS: usize = 16;
/// The device memory that is set aside for a worker's context and its test's buffers.
pub const BYTES_PER_WORKER: u64 = 2 << 30;
/// Drivers create contexts one at a time, and stall the other workers meanwhile. So workers join
/// this far apart, and only if their share of the remaining work would take longer than this.
const JOIN_INTERVAL: Duration = Duration::from_millis(500);
/// The same where workers mostly wait for a compiler's process, and have no card to stall.
const SHORT_JOIN_INTERVAL: Duration = Duration::from_millis(20);
/// An idle worker takes half of another's case only if the rest of that case would take longer
/// than this, since it must compile the case's programs again.
const WORTH_SHARING: Duration = Duration::from_secs(3);

/// The tests of one device.
pub struct Work<'a, T> {
    /// Devices with the same key share their memory. `None` is the processor.
    pub hardware: Option<&'a str>,
    pub memory_bytes: u64,
    /// Most of the tests start a compiler that is a program of its own.
    pub starts_compilers: bool,
    pub cases: VecDeque<VecDeque<T>>,
}

/// Devices are numbered in the order of their [`Work`], and each device's workers from 0.
pub struct Schedule<T> {
    queues: Vec<Queue<T>>,
    cores: usize,
    /// The user's number of workers for each device, which overrides cores and memory.
    asked: Option<usize>,
}

struct Queue<T> {
    cases: VecDeque<VecDeque<T>>,
    join_interval: Duration,
    total: usize,
    /// The tests that no worker has started.
    left: usize,
    /// One for each worker; `None` until it joins.
    batches: Vec<Option<Batch<T>>>,
}

/// The part of a case that one worker has taken.
struct Batch<T> {
    tests: VecDeque<T>,
    started: u32,
    /// When its second test started. The first includes compiling, and says little of the pace.
    warm_since: Option<Duration>,
}

impl<T> Batch<T> {
    fn new(tests: VecDeque<T>) -> Self {
        Self { tests, started: 0, warm_since: None }
    }

    fn time_left(&self, now: Duration) -> Duration {
        self.warm_since.map_or(Duration::ZERO, |since| (now - since) / (self.started - 1) * self.tests.len() as u32)
    }
}

impl<T> Schedule<T> {
    pub fn new(devices: Vec<Work<T>>, cores: usize, asked: Option<usize>) -> Self {
        let keys: Vec<_> = devices.iter().map(|work| work.hardware).collect();
        let queue = |Work { hardware, memory_bytes, starts_compilers, cases }: Work<T>| {
            // A card that shows under two APIs is split between them for the whole run, since an
            // idle worker keeps its context.
            let sharers = keys.iter().filter(|key| **key == hardware).count();
            let room = hardware.map_or(MAX_WORKERS, |_| (memory_bytes / BYTES_PER_WORKER) as usize / sharers);
            let workers = asked.unwrap_or(cores.min(room.clamp(1, MAX_WORKERS)));
            let total = cases.iter().map(VecDeque::len).sum();
            let join_interval =
                if starts_compilers && hardware.is_none() { SHORT_JOIN_INTERVAL } else { JOIN_INTERVAL };
            Queue { cases, join_interval, total, left: total, batches: (0..workers).map(|_| None).collect() }
        };
        Self { queues: devices.into_iter().map(queue).collect(), cores, asked }
    }

    /// The most workers that each device may get.
    pub fn workers(&self) -> Vec<usize> {
        self.queues.iter().map(|queue| queue.batches.len()).collect()
    }

    /// Whether all the device's tests have been handed out.
    pub fn is_done(&self, device: usize) -> bool {
        self.queues[device].left == 0
    }

    /// The test that an idle worker is to run, or `None` if it is to wait. `now` counts from the
    /// start, and never goes back.
    pub fn next(&mut self, device: usize, worker: usize, now: Duration) -> Option<T> {
        if self.queues[device].batches[worker].is_none() && !self.may_join(device, worker, now) {
            return None;
        }
        let queue = &mut self.queues[device];
        if queue.batches[worker].as_ref().is_none_or(|batch| batch.tests.is_empty()) {
            let tests = queue.cases.pop_front().or_else(|| queue.split_slowest_batch(now));
            queue.batches[worker] = Some(Batch::new(tests.unwrap_or_default()));
        }
        let batch = queue.batches[worker].as_mut()?;
        let test = batch.tests.pop_front()?;
        batch.started += 1;
        if batch.started == 2 {
            batch.warm_since = Some(now);
        }
        queue.left -= 1;
        Some(test)
    }

    fn may_join(&self, device: usize, worker: usize, now: Duration) -> bool {
        // As devices finish, the others get their cores.
        let unfinished = self.queues.iter().filter(|queue| queue.left > 0).count();
        let has_core = worker < self.asked.unwrap_or(self.cores.div_ceil(unfinished.max(1)));
        let Queue { total, left, join_interval, .. } = self.queues[device];
        let time_left = now.mul_f64(left as f64 / (total - left).max(1) as f64);
        let is_worthwhile = time_left / (worker as u32 + 1) > join_interval;
        worker == 0 || (has_core && now >= join_interval * worker as u32 && is_worthwhile)
    }
}

impl<T> Queue<T> {
    fn split_slowest_batch(&mut self, now: Duration) -> Option<VecDeque<T>> {
        let slowest = self.batches.iter_mut().flatten().max_by_key(|batch| batch.time_left(now))?;
        (slowest.time_left(now) > WORTH_SHARING).then(|| slowest.tests.split_off(slowest.tests.len() / 2))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Test 2 of case 1 is 102.
    fn work(hardware: Option<&str>, gibibytes: u64, cases: u32, variants: u32) -> Work<'_, u32> {
        let cases = (0..cases).map(|case| (100 * case..100 * case + variants).collect()).collect();
        Work { hardware, memory_bytes: gibibytes << 30, starts_compilers: false, cases }
    }

    /// Each step is a device, a worker, the time in milliseconds, and the test that it must get.
    fn play(devices: Vec<Work<u32>>, cores: usize, steps: &[(usize, usize, u64, Option<u32>)]) {
        let mut schedule = Schedule::new(devices, cores, None);
        for &(device, worker, now, test) in steps {
            assert_eq!(schedule.next(device, worker, Duration::from_millis(now)), test, "at {now} ms");
        }
    }

    #[test]
    fn a_card_has_its_memory_booked_once() {
        let workers = |cards: [&str; 2], gibibytes, asked| {
            Schedule::new(cards.map(|card| work(Some(card), gibibytes, 1, 1)).into(), 16, asked).workers()
        };
        assert_eq!(workers(["a", "b"], 8, None), [4, 4]);
        assert_eq!(workers(["a", "a"], 8, None), [2, 2]);
        assert_eq!(workers(["a", "a"], 1, None), [1, 1]);
        assert_eq!(workers(["a", "a"], 74, None), [16, 16]);
        assert_eq!(workers(["a", "a"], 8, Some(20)), [20, 20]);
    }

    #[test]
    fn workers_join_at_intervals_and_take_whole_cases() {
        let steps = [(0, 0, 0, Some(0)), (0, 1, 499, None), (0, 1, 500, Some(100)), (0, 0, 501, Some(1))];
        play(vec![work(None, 0, 9, 9)], 2, &steps);
    }

    #[test]
    fn workers_that_start_compilers_join_sooner_but_not_on_a_card() {
        for (hardware, test) in [(None, Some(100)), (Some("a"), None)] {
            let work = Work { starts_compilers: true, ..work(hardware, 8, 9, 1) };
            play(vec![work], 2, &[(0, 0, 0, Some(0)), (0, 1, 20, test)]);
        }
    }

    #[test]
    fn no_worker_joins_for_little_work() {
        play(vec![work(None, 0, 2, 1)], 2, &[(0, 0, 0, Some(0)), (0, 1, 1000, None), (0, 1, 1001, Some(100))]);
    }

    #[test]
    fn a_finished_device_frees_its_cores() {
        let steps = [(0, 1, 900, None), (1, 0, 901, Some(0)), (0, 1, 902, Some(0))];
        play(vec![work(None, 0, 1, 9), work(None, 0, 1, 1)], 2, &steps);
    }

    #[test]
    fn only_a_slow_case_is_shared_and_compiling_does_not_count() {
        let steps = [(0, 0, 0, Some(0)), (0, 0, 9000, Some(1)), (0, 1, 9750, None), (0, 1, 9751, Some(4))];
        play(vec![work(None, 0, 1, 6)], 2, &steps);
    }
}

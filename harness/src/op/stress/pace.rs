//! How long each launch is, and how long the device rests between launches.

use std::thread;
use std::time::{Duration, Instant};

use crate::attempt::{POISONS, Round};

/// Long enough that the checks between launches take a hundredth of the time, and far below any watchdog's limit.
const LAUNCH: Duration = Duration::from_millis(200);
/// A short launch is timed poorly, so the next is at most this many times as long.
const GROWTH: f64 = 16.0;
const MOST_PASSES: f64 = (1 << 24) as f64;

pub struct Pace<'a> {
    /// The end of the first launch, which may include compiling.
    start: Option<Instant>,
    length: Duration,
    /// In percent.
    steps: &'a [u8],
    rounds: usize,
    /// For each kind of work. All get launches of the same length, so that they end together.
    passes: Vec<u32>,
    /// Whether launches have reached their length.
    is_steady: bool,
    has_timed: bool,
}

impl<'a> Pace<'a> {
    pub fn new(length: Duration, steps: &'a [u8], works: usize) -> Self {
        Self { start: None, length, steps, rounds: 0, passes: vec![1; works], is_steady: false, has_timed: false }
    }

    /// There is one for each poison and, if the test has a length, one of full length.
    pub fn next_round(&mut self) -> Option<Round> {
        let number = self.rounds;
        self.rounds += 1;
        let goes_on = self.start.is_some_and(|start| start.elapsed() < self.length || !self.has_timed);
        self.has_timed |= self.is_steady;
        (number < POISONS.len() || goes_on).then(|| Round::new(number, self.is_steady))
    }

    /// How often the next launch goes through the variants. It is odd, so a receipt loses no bit by it.
    pub fn passes(&self) -> &[u32] {
        &self.passes
    }

    pub fn rest_after(&mut self, launches: &[Duration]) {
        if self.length.is_zero() {
            return;
        }
        self.is_steady = true;
        for (passes, launch) in self.passes.iter_mut().zip(launches) {
            let growth = LAUNCH.div_duration_f64(*launch);
            self.is_steady &= growth < GROWTH || f64::from(*passes) >= MOST_PASSES;
            *passes = (f64::from(*passes) * growth.min(GROWTH)).min(MOST_PASSES) as u32 | 1;
        }
        let now = self.start.get_or_insert_with(Instant::now).elapsed();
        thread::sleep(self.rest(now, launches.iter().copied().max().unwrap_or_default()));
    }

    /// After a launch that ended at `now`.
    fn rest(&self, now: Duration, launch: Duration) -> Duration {
        let step_length = self.length / self.steps.len() as u32;
        let step = now.div_duration_f64(step_length) as usize;
        let Some(&percent) = self.steps.get(step) else { return Duration::ZERO };
        let idle_steps = self.steps[step + 1..].iter().take_while(|percent| **percent == 0).count();
        let until = |steps: usize| (step_length * steps as u32).saturating_sub(now);
        let rest = (launch * u32::from(100 - percent)).checked_div(percent.into());
        rest.filter(|rest| *rest < until(step + 1)).unwrap_or(until(step + 1 + idle_steps))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rests_give_each_step_its_share_and_end_with_it() {
        let pace = Pace::new(Duration::from_secs(5), &[25, 0, 0, 100, 50], 1);
        let rest = |now| pace.rest(Duration::from_millis(now), Duration::from_millis(200)).as_millis();
        assert_eq!([200, 900, 1100, 3500, 4200, 4900, 5100].map(rest), [600, 2100, 1900, 0, 200, 100, 0]);
    }
}

//! What a hunt has done so far, and where its time went.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{HumanCount, HumanDuration, ProgressBar};

use super::search::Quarry;
use crate::results::{Evidence, Status, Test, name};
use crate::text::{count, say, warn};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);

/// Of one device. Times are summed over its workers.
#[derive(Default)]
pub struct Tally {
    pub kernels: usize,
    pub lists: usize,
    pub findings: usize,
    /// Findings that were left, since they may have a cause that has been seen.
    pub unshrunk: usize,
    pub growing: Duration,
    pub running: Duration,
    shrinking: Duration,
    shrunk: u32,
    /// Why a worker could not go on.
    pub error: Option<String>,
}

impl Tally {
    pub fn add_shrinking(&mut self, time: Duration) {
        self.shrinking += time;
        self.shrunk += 1;
    }

    /// Whether shrinking has had its tenth of the time.
    pub fn has_shrunk_enough(&self) -> bool {
        9 * self.shrinking > self.growing + self.running
    }

    pub fn summary(&self, seconds: f64) -> String {
        let total = (self.growing + self.running + self.shrinking).as_secs_f64().max(f64::MIN_POSITIVE);
        let [growing, running, shrinking] =
            [self.growing, self.running, self.shrinking].map(|time| 100.0 * time.as_secs_f64() / total);
        let tried = [(self.kernels, "kernel"), (self.lists, "list")].into_iter().filter(|(number, _)| *number > 0);
        let rates =
            tried.map(|(number, noun)| format!("{}, {:.0} a second; ", count(number, noun), number as f64 / seconds));
        let mut text = rates.collect::<String>() + &count(self.findings, "finding");
        if let Some(each) = self.shrinking.checked_div(self.shrunk) {
            text += &format!(", shrunk in {:.1} s each", each.as_secs_f64());
        }
        if self.unshrunk > 0 {
            text += &format!(", but for {} that hold all that some cause needs", self.unshrunk);
        }
        text +=
            &format!("; time: {growing:.0} % growing, {running:.0} % building and running, {shrinking:.0} % shrinking");
        text + &self.error.as_ref().map_or(String::new(), |error| format!("\n  the search ended early: {error}"))
    }

    /// The search as a test. What it found has tests of its own.
    pub fn test(&self, quarry: &Quarry, first_seed: u32, seconds: f64) -> Test {
        let variant = format!("seed={first_seed}");
        let message = self.error.clone().or((self.kernels + self.lists == 0).then(|| "no kernel was tried".into()));
        Test {
            name: name::of_test("hunt", &variant, &quarry.device.id),
            case: "hunt".into(),
            variant,
            device: quarry.device.id.clone(),
            op: "generate".into(),
            status: if message.is_some() { Status::Error } else { Status::Pass },
            message,
            seconds,
            evidence: Evidence { notes: vec![self.summary(seconds)], ..Evidence::default() },
            ..Test::default()
        }
    }
}

/// A line that changes on a terminal, and now and then a line elsewhere.
pub struct Progress {
    bar: ProgressBar,
    length: Duration,
    /// Seeds, findings, and when the last line was printed.
    state: Mutex<(u64, usize, Instant)>,
}

impl Progress {
    pub fn new(length: Duration) -> Self {
        let bar = ProgressBar::new_spinner();
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_secs(1));
        }
        Self { bar, length, state: Mutex::new((0, 0, Instant::now())) }
    }

    pub fn add(&self, more_seeds: usize, more_findings: usize) {
        let (seeds, findings, last_line) = &mut *self.state.lock().unwrap();
        *seeds += more_seeds as u64;
        *findings += more_findings;
        let left = HumanDuration(self.length.saturating_sub(self.bar.elapsed()));
        let line = format!("{} seeds, {}, {left} to go", HumanCount(*seeds), count(*findings, "finding"));
        if !self.bar.is_hidden() {
            self.bar.set_message(line);
        } else if last_line.elapsed() > PROGRESS_INTERVAL {
            *last_line = Instant::now();
            warn(line);
        }
    }

    pub fn announce(&self, line: String) {
        self.bar.suspend(|| say(line));
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }
}

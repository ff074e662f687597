//! Shows how far a run has come: a bar on a terminal, and now and then a line elsewhere.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::results::{Standing, Test};
use crate::text::{say, warn};

const EXPLAINED_FAILURES: usize = 20;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);

pub struct Progress {
    bar: ProgressBar,
    /// The failures so far, and when the last line was printed.
    state: Mutex<(usize, Instant)>,
}

impl Progress {
    pub fn new(tests: usize) -> Self {
        let style = ProgressStyle::with_template("{elapsed_precise} {bar:30} {pos}/{len} {wide_msg}")
            .expect("the template is valid");
        let bar = ProgressBar::new(tests as u64).with_style(style);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_secs(1));
        }
        Self { bar, state: Mutex::new((0, Instant::now())) }
    }

    /// Counts a test, and explains it if it is among the first failures.
    pub fn show(&self, test: &Test) {
        let (failures, last_line) = &mut *self.state.lock().unwrap();
        self.bar.inc(1);
        if test.standing() == Standing::Failed {
            *failures += 1;
            if *failures <= EXPLAINED_FAILURES {
                self.bar.suspend(|| say(crate::report::summary::failure(test)));
            } else if *failures == EXPLAINED_FAILURES + 1 {
                self.bar.suspend(|| say("further failures are explained in results.json\n"));
            }
        }
        if !self.bar.is_hidden() {
            self.bar.set_message(format!("{failures} failed  {}", crate::text::printable(&test.name)));
        } else if last_line.elapsed() > PROGRESS_INTERVAL {
            *last_line = Instant::now();
            let planned = self.bar.length().unwrap_or(0);
            warn(format!("{} of {planned} tests done, {failures} failed", self.bar.position()));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

//! What follows a test's first try: the known failures, further tries, and the command that repeats a failure.

use super::job::name_on;
use super::known::Listing;
use super::protocol::Outcome;
use super::{Executor, Job, Purpose};
use crate::results::{Kind, Rerun, Status, Test, Tier};
use crate::text::shell_word;

/// A rerun starts a worker and compiles again, which is too slow for a case whose variants all fail.
const MAX_RERUNS_PER_CASE: usize = 3;
/// How often a quick wrong answer is tried again in the workers that there are, to see whether it is racy.
const QUICK_TRIES: usize = 3;
const QUICK_SECONDS: f64 = 2.0;

impl Executor<'_> {
    /// `was_fresh` tells that the test was the first in its worker.
    pub(super) fn settle(&self, job: &Job, test: &mut Test, was_fresh: bool) {
        let status = test.status;
        let judge =
            |test: &Test| test.signature.as_ref().map(|signature| self.plan.known.judge(job, status, signature));
        let Some(first) = judge(test) else {
            test.known_failure = self.plan.known.reason(job, Some(status)).map(String::from);
            return;
        };
        // No earlier test can have caused a time-out in a fresh worker, and repeating one takes long.
        let is_fresh_timeout = was_fresh && status == Status::Timeout;
        if first.excuse().is_none() && !is_fresh_timeout && self.may_rerun(job) {
            test.rerun = self.ask(self.pool.start(&job.device), job, true).map(|again| {
                take_in(test, &again);
                Rerun { status: again.status, message: again.message.filter(|_| again.status != status) }
            });
        }
        if !matches!(first, Listing::Recognised { .. }) {
            self.look_for_a_race(job, test);
        }
        // Against a list, each try must be excused: more of them must not make a failure look better.
        let listing = if let Listing::Worse { .. } = first { first } else { judge(test).unwrap_or(first) };
        test.known_failure = listing.excuse().map(String::from);
        let mut lines = rule_and_rerun(job, status, test.rerun.as_ref());
        match listing {
            Listing::Recognised { recorded, was_seen_here, .. } => {
                // It is not tried again, so the gate learns from the list how it varies.
                if let Some(signature) = &mut test.signature {
                    signature.racy |= recorded.racy;
                    signature.garbage |= recorded.garbage;
                }
                let note = "the known failure is listed for another version or model, and is no worse here";
                test.evidence.notes.extend((!was_seen_here).then(|| note.into()));
            }
            Listing::Worse { reason, how } => {
                lines += &format!("\nworse than its known failure: {how}\nknown: {reason}")
            }
            Listing::Expected { .. } | Listing::Unlisted => {}
        }
        test.message = Some(test.text().to_string() + &lines);
        test.set_repeat(self.repeat_command(job));
    }

    fn look_for_a_race(&self, job: &Job, test: &mut Test) {
        let may_try = self.purpose == Purpose::Test && !self.plan.options.no_rerun && test.seconds < QUICK_SECONDS;
        // From this kind on, each try would cost a worker.
        let is_open = |test: &Test| {
            let signature = test.signature.as_ref();
            signature.is_some_and(|it| !it.racy && it.wrong > 0 && it.kinds.last() < Some(&Kind::OutOfMemory))
        };
        for _ in 0..QUICK_TRIES {
            if may_try
                && is_open(test)
                && let Some(again) = self.ask(self.pool.take(&job.device, &job.case.file.name), job, false)
            {
                take_in(test, &again);
            }
        }
    }

    fn may_rerun(&self, job: &Job) -> bool {
        let mut reruns = self.reruns.lock().unwrap();
        let count = reruns.entry((job.case.file.name.clone(), job.device.id.clone())).or_default();
        *count += 1;
        // Each seed of a soak is a finding of its own.
        self.purpose == Purpose::Test && !self.plan.options.no_rerun && (*count <= MAX_RERUNS_PER_CASE || job.seed != 0)
    }

    fn repeat_command(&self, job: &Job) -> String {
        // Unlike `job.name`, this holds no seed.
        let name = name_on(&job.case, job.variant(), &job.device, job.peer.as_deref());
        let options = &self.plan.options;
        let path = |path: &std::path::Path| shell_word(&path.to_string_lossy());
        let mut flags = self.suite_flags();
        flags.extend((job.variant().header.tier == Tier::Exhaustive).then_some(" --tier exhaustive"));
        flags.extend((job.seed != 0).then(|| format!(" --seed {}", job.seed)));
        flags.extend(options.memory.map(|bytes| format!(" --memory {bytes}")));
        flags.extend(options.timeout.map(|limit| format!(" --timeout {}", limit.as_secs_f64())));
        flags.extend(options.config.as_deref().map(|config| format!(" --config {}", path(config))));
        flags.extend(options.scratch.as_deref().map(|folder| format!(" --scratch {}", path(folder))));
        match shell_word(&name) {
            word if name.starts_with('-') => format!("proofmark run --strict --exact{flags} -- {word}"),
            word => format!("proofmark run --strict --exact {word}{flags}"),
        }
    }
}

/// Adds another try to the test's signature, unless it says nothing of the device.
fn take_in(test: &mut Test, again: &Outcome) {
    if let Some(signature) = test.signature.as_mut().filter(|_| again.status.ran()) {
        signature.merge(&again.signature.clone().unwrap_or_default());
    }
}

/// The lines that follow a failure's own explanation.
fn rule_and_rerun(job: &Job, status: Status, rerun: Option<&Rerun>) -> String {
    let header = &job.variant().header;
    let rule = header.rule.as_ref().or(header.about.as_ref()).map(|rule| format!("\nrule: {}", rule.trim()));
    let rerun = rerun.map(|rerun| match rerun.status {
        again if again == status => format!("{again} again"),
        Status::Pass => "pass, so the fault is intermittent or came from an earlier test".into(),
        other => other.to_string(),
    });
    rule.into_iter().chain(rerun.map(|rerun| format!("\nrerun in a fresh worker: {rerun}"))).collect()
}

//! One run of an operation on a device: what it is given, and what it observes.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::room::{FAILURES, MAX_FILE_BYTES, Room};
use super::sabotage::{Returned, Saboteur};
use super::{Detail, Fault, Kind, Leeway, TimingKeys};
use crate::device::pair::Invitation;
use crate::device::{Api, DeviceInfo, Monitor};
use crate::results::Evidence;
use crate::tensor::Digests;

/// Outputs are filled with one of these bytes before each round. No element can equal both.
pub const POISONS: [u8; 2] = [0xa5, 0x5a];

/// What the user chose for the whole run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    /// The run's folder, where failures leave files.
    pub out: Option<PathBuf>,
    /// A folder of the worker's own, which is removed when the worker ends, however it ends.
    pub scratch: Option<PathBuf>,
    /// Where sweeps keep the digests that they have verified.
    pub store: Option<PathBuf>,
    /// How many bytes a test that fills the device may take.
    pub memory: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum Golden<'a> {
    #[default]
    Unused,
    Expected(&'a Digests),
    /// `bless` is collecting digests.
    Blessing,
}

/// One launch with freshly poisoned outputs. Every round's output is verified.
#[derive(Clone, Copy, Debug)]
pub struct Round {
    pub number: usize,
    pub poison: u8,
    pub timed: bool,
    pub is_last: bool,
}

impl Round {
    /// For an operation that does not know beforehand which round is its last.
    pub fn new(number: usize, timed: bool) -> Self {
        Self { number, poison: POISONS[number % 2], timed, is_last: false }
    }
}

/// What one round does, for rates and tables.
#[derive(Clone, Debug, Default)]
pub struct Work {
    pub flops: Option<f64>,
    pub bytes: Option<f64>,
    /// See [`crate::results::Timing::work`].
    pub label: Option<String>,
    pub implementation: Option<String>,
}

pub struct Attempt<'a> {
    pub api: &'a Api,
    pub device: &'a DeviceInfo,
    /// The second device, in a test of two.
    pub peer: Option<&'a DeviceInfo>,
    pub invitation: Option<Invitation<'a>>,
    pub monitor: Option<&'a dyn Monitor>,
    pub settings: &'a Settings,
    /// The test's name.
    pub name: &'a str,
    /// The variant's fingerprint.
    pub content: &'a str,
    pub golden: Golden<'a>,
    pub leeway: Leeway,
    pub timing: Option<TimingKeys>,
    /// Set for a rerun, a known failure or a self-test, whose explanation nobody reads: skip costly diagnosis.
    /// The failure's signature must not depend on it.
    pub brief: bool,
    /// Added to every seed of random data that no digest depends on. Only `soak` sets it.
    pub seed: u64,
    /// Set if the worker must be replaced for a reason other than the test's own failure.
    pub spoilt_worker: bool,
    pub work: Work,
    pub evidence: Evidence,
    pub saboteur: Saboteur,
    /// Told what is checked. `repro` sets it.
    pub observer: Option<&'a dyn super::Observer>,
    /// For the files that [`Attempt::save`] leaves.
    pub room: Room,
    /// A wrong answer that an [`Output`](super::Output) has yet to report.
    pub(super) deferred: Option<Fault>,
    checked_goldens: HashSet<String>,
    unsteady_outputs: HashSet<String>,
}

impl<'a> Attempt<'a> {
    pub fn new(api: &'a Api, device: &'a DeviceInfo, settings: &'a Settings, name: &'a str, content: &'a str) -> Self {
        Self {
            api,
            device,
            peer: None,
            invitation: None,
            monitor: None,
            settings,
            name,
            content,
            golden: Golden::Unused,
            leeway: Leeway::default(),
            timing: None,
            brief: false,
            seed: 0,
            spoilt_worker: false,
            work: Work::default(),
            evidence: Evidence::default(),
            saboteur: Saboteur::default(),
            observer: None,
            room: Room::default(),
            deferred: None,
            checked_goldens: HashSet::new(),
            unsteady_outputs: HashSet::new(),
        }
    }

    /// At least two, so that both poisons are used; more if the test is timed.
    pub fn rounds(&self) -> Vec<Round> {
        self.rounds_at_least(POISONS.len())
    }

    pub fn rounds_at_least(&self, least: usize) -> Vec<Round> {
        let repeats = self.timing.map_or(0, |timing| timing.repeats());
        let count = least.max(repeats + self.timing.map_or(0, |timing| timing.warmups()));
        let round = |number| Round { is_last: number + 1 == count, ..Round::new(number, number >= count - repeats) };
        (0..count).map(round).collect()
    }

    /// Does `work` with [`Attempt::brief`] set, so that it saves no file.
    pub fn briefly<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let was_brief = std::mem::replace(&mut self.brief, true);
        let outcome = work(self);
        self.brief = was_brief;
        outcome
    }

    /// Call this before verifying the round, so that a failure keeps its sample.
    pub fn record_time(&mut self, round: Round, time: Duration) {
        if round.timed {
            let timing = self.evidence.timing.get_or_insert_default();
            timing.samples.push(time.as_secs_f64());
            timing.clocks = self.monitor.map(|monitor| monitor.clocks(self.device)).unwrap_or_default();
        }
    }

    /// Keeps the largest of the errors, each a fraction of its tolerance.
    pub fn record_error(&mut self, fraction: f64) {
        if fraction.is_finite() {
            self.evidence.worst_error = Some(self.evidence.worst_error.unwrap_or(0.0).max(fraction));
        }
    }

    /// Keeps an output's digest for the gate, which reads a change as drift. So there is none if two calls
    /// give different digests, as rounds may within a tolerance, or if the data had another seed.
    pub fn record_digest(&mut self, output: &str, digest: String) {
        if self.seed != 0 || self.unsteady_outputs.contains(output) {
            return;
        }
        if self.evidence.digests.insert(output.into(), digest.clone()).is_some_and(|earlier| earlier != digest) {
            self.evidence.digests.shift_remove(output);
            self.unsteady_outputs.insert(output.into());
        }
    }

    pub fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.evidence.notes.contains(&note) {
            self.evidence.notes.push(note);
        }
    }

    /// Records the digest and holds it against the golden. The caller should add where the bytes differ.
    pub fn check_golden(&mut self, output: &str, digest: String) -> Result<(), Fault> {
        self.checked_goldens.insert(output.into());
        let earlier = self.evidence.digests.insert(output.into(), digest.clone());
        match (self.golden, earlier) {
            (Golden::Expected(goldens), _) => match goldens.get(output) {
                Some(golden) if *golden == digest => Ok(()),
                Some(golden) => {
                    let detail = Detail::Digest { expected: golden.clone(), actual: digest, is_golden: true };
                    Err(Fault::new(Kind::WrongDigest, output, detail))
                }
                None => Err(Fault::Error(format!("the golden has no digest for `{output}`; bless the case again"))),
            },
            (Golden::Blessing, Some(earlier)) if earlier != digest => Err(Fault::because(
                Kind::Unsteady,
                format!("{output}: two rounds gave different bytes, so no digest can stand for them"),
            )),
            (Golden::Blessing, _) => Ok(()),
            (Golden::Unused, _) => Err(Fault::Error(format!("`{output}` has no golden"))),
        }
    }

    /// Says that `output` is held against the values that a golden lists under the digest `listed`.
    pub fn use_golden_values(&mut self, output: &str, listed: &str, actual: String) {
        self.checked_goldens.insert(output.into());
        self.record_digest(output, if matches!(self.golden, Golden::Blessing) { listed.into() } else { actual });
    }

    /// The digests that went through [`Attempt::check_golden`].
    pub fn blessed_digests(&self) -> Digests {
        let mut digests = self.evidence.digests.clone();
        digests.retain(|output, _| self.checked_goldens.contains(output));
        digests
    }

    /// Hands over each output as it comes back from the device, before any check, in every round.
    /// `selftest` corrupts it here.
    pub fn returned(&mut self, output: Returned) {
        self.saboteur.visit(output);
    }

    /// An empty folder for the test's files, in the place that the user chose to test.
    pub fn scratch(&self) -> Result<tempfile::TempDir, Fault> {
        let folder =
            self.settings.scratch.as_deref().ok_or_else(|| Fault::Error("this run has no scratch folder".into()))?;
        let made = fs::create_dir_all(folder).and_then(|()| tempfile::tempdir_in(folder));
        let chosen = folder.parent().unwrap_or(folder).display();
        let message =
            |error| format!("cannot write in the scratch folder {chosen}: {error}; choose another with --scratch");
        made.map_err(|error| Fault::Error(message(error)))
    }

    /// Leaves a file in the run's folder, and gives its path. Only failures should.
    pub fn save(&mut self, file_name: &str, bytes: &[u8]) -> Option<PathBuf> {
        let out = self.settings.out.as_deref().filter(|_| !self.brief)?;
        let hash = crate::tensor::sha256(self.name.as_bytes());
        let relative = Path::new(FAILURES)
            .join(format!("{}-{}", crate::text::file_name(self.name), &hash[..8]))
            .join(crate::text::file_name(file_name));
        let path = out.join(&relative);
        let kept = &bytes[..bytes.len().min(MAX_FILE_BYTES)];
        if let Err(note) = self.room.take(file_name, kept.len() as u64) {
            self.note(note);
            return None;
        }
        if let Err(error) = fs::create_dir_all(path.parent()?).and_then(|()| fs::write(&path, kept)) {
            // Part of a file would keep the disk full.
            let _ = fs::remove_file(&path);
            self.note(format!("{file_name} could not be kept: {error}"));
            return None;
        }
        if kept.len() < bytes.len() {
            self.note(format!("{file_name} holds only the first {} MiB", MAX_FILE_BYTES >> 20));
        }
        let relative = relative.to_string_lossy().into_owned();
        if !self.evidence.files.contains(&relative) {
            self.evidence.files.push(relative);
        }
        Some(path)
    }

    /// Adds what holds for every operation to the operation's own outcome.
    pub fn conclude(&mut self, outcome: Result<(), Fault>) -> Result<(), Fault> {
        let median = self.evidence.timing.as_ref().and_then(|timing| timing.median()).filter(|median| *median > 0.0);
        let [gflops, gbps] = [self.work.flops, self.work.bytes].map(|amount| Some(amount? / median? / 1e9));
        if let Some(timing) = &mut self.evidence.timing {
            timing.gflops = gflops;
            timing.gbps = gbps;
            timing.work = self.work.label.take();
            timing.implementation = self.work.implementation.take();
        }
        outcome?;
        self.deferred.take().map_or(Ok(()), Err)?;
        if let Golden::Expected(goldens) = self.golden
            && let Some(output) = goldens.keys().find(|output| !self.checked_goldens.contains(*output))
        {
            return Err(Fault::misbehaviour(format!("{output}: the golden expects it, and it was not produced")));
        }
        let limits = self.timing.unwrap_or_default();
        for (least, rate, unit) in [(limits.min_gflops, gflops, "GFLOP/s"), (limits.min_gbps, gbps, "GB/s")] {
            match (least, rate) {
                (Some(_), None) => {
                    return Err(Fault::Error(format!(
                        "the case sets a minimum in {unit}, and this test has no such rate"
                    )));
                }
                (Some(least), Some(rate)) if rate < least => {
                    let text = format!("too slow: {rate:.3} {unit} at the median, and the case asks for {least}");
                    return Err(Fault::because(Kind::TooSlow, text));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

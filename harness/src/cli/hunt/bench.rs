//! One worker, which is handed packs of kernels or lists of commands, and tells how they fail.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use tempfile::TempDir;

use super::Hunt;
use super::search::Quarry;
use crate::keys::Place;
use crate::op::generate::{Elements, Pack, Shape, Solved};
use crate::results::{Kind, Test, name};
use crate::run::{Executor, Job, Plan, ProbedDevice, Purpose, api_named};
use crate::suite::{Case, CaseFile};

/// No program is built twice, so a driver's cache would only grow. All cores have a worker already.
const ENVIRONMENT: [(&str, &str); 4] = [
    ("CUDA_CACHE_DISABLE", "1"),
    ("MESA_SHADER_CACHE_DISABLE", "true"),
    ("POCL_KERNEL_CACHE", "0"),
    ("RAYON_NUM_THREADS", "1"),
];
/// A worker is replaced after this many programs, with all that it and its driver have kept of them.
const TRIALS_PER_WORKER: usize = 100;
/// Nothing is said to hang before this long.
pub const LEAST_HANG: Duration = Duration::from_secs(10);

pub struct Bench<'a> {
    pub quarry: &'a Quarry,
    executor: Executor<'a>,
    /// The quarry's device, with [`ENVIRONMENT`].
    pub device: Arc<ProbedDevice>,
    trials: usize,
    renewed_at: usize,
    /// The longest that each kind of [`Trial`] has lately taken to end.
    slowest: [Option<Duration>; 3],
    scratch: TempDir,
}

#[derive(Clone, Copy)]
pub enum Trial {
    Kernel,
    Kernels,
    List,
}

impl Trial {
    fn of(pack: &Pack) -> Self {
        if pack.kernels.len() > 1 { Self::Kernels } else { Self::Kernel }
    }
}

pub struct Failure {
    pub kind: Kind,
    /// The kernels whose outputs are wrong, if the pack got so far.
    pub wrong: Vec<usize>,
    pub test: Test,
}

impl Failure {
    pub fn of(test: Test) -> Option<Self> {
        Some(Self { kind: kind_of(&test)?, wrong: Vec::new(), test })
    }

    /// What tells this failure's cause from others: the driver's complaint, or else the shape of what failed.
    pub fn marks(&self, shape: impl FnOnce() -> Shape) -> Shape {
        self.complaint().map_or_else(shape, |complaint| [complaint.into()].into())
    }

    pub fn complaint(&self) -> Option<&str> {
        self.test.signature.as_ref().map(|signature| &*signature.gist).filter(|gist| !gist.is_empty())
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.kind == other.kind && self.complaint() == other.complaint()
    }
}

impl<'a> Bench<'a> {
    pub fn new(hunt: &'a Hunt, quarry: &'a Quarry) -> anyhow::Result<Self> {
        let parent = hunt.plan.options.scratch.as_deref().unwrap_or(hunt.folder);
        let scratch = tempfile::Builder::new().prefix("proofmark-scratch-").tempdir_in(std::path::absolute(parent)?);
        let scratch = scratch.with_context(|| format!("cannot write in {}", parent.display()))?;
        let mut device = ProbedDevice::clone(&quarry.device);
        device.environment.extend(ENVIRONMENT.map(|(name, value)| (name.into(), value.into())));
        device.environment.insert("POCL_CACHE_DIR".into(), scratch.path().join("cache").to_string_lossy().into());
        let executor = executor(hunt.plan, scratch.path());
        Ok(Self { quarry, executor, device: Arc::new(device), trials: 0, renewed_at: 0, slowest: [None; 3], scratch })
    }

    pub fn pack<'b>(&self, kernels: &'b [Solved]) -> Pack<'b> {
        Pack::new(kernels, self.quarry.dialect, &self.device.info)
    }

    /// After this long a trial is suspected of hanging. It follows the machine's pace, since each hang costs all of it.
    pub fn time_limit(&self, trial: Trial) -> Duration {
        let slowest = self.slowest[trial as usize].or(self.slowest[Trial::Kernels as usize]);
        slowest.map_or(LEAST_HANG, |slowest| Duration::from_millis(300) + 3 * slowest)
    }

    /// After this long it is taken to hang. A busy machine must not pass for a hang.
    pub fn long_limit(&self, pack: &Pack) -> Duration {
        LEAST_HANG.max(3 * self.time_limit(Trial::of(pack)))
    }

    pub fn attempt(&mut self, pack: &Pack) -> anyhow::Result<Option<Failure>> {
        self.attempt_within(pack, self.time_limit(Trial::of(pack)))
    }

    pub fn attempt_within(&mut self, pack: &Pack, limit: Duration) -> anyhow::Result<Option<Failure>> {
        let test = self.run(Trial::of(pack), &pack.case(Elements::InFiles), pack.files(), limit)?;
        let mut wrong = Vec::new();
        for file in test.evidence.files.iter().map(|file| self.scratch.path().join(file)) {
            let name = file.file_name().and_then(|name| name.to_str()?.strip_suffix(".actual.bin"));
            wrong.extend(pack.wrong_kernels(name.unwrap_or_default(), &fs::read(&file)?));
        }
        wrong.sort_unstable();
        wrong.dedup();
        Ok(Failure::of(test).map(|failure| Failure { wrong, ..failure }))
    }

    /// Runs a case, with the files that it names beside it.
    pub fn run(
        &mut self,
        trial: Trial,
        case: &str,
        mut files: impl Iterator<Item = (String, Vec<u8>)>,
        limit: Duration,
    ) -> anyhow::Result<Test> {
        self.trials += 1;
        // A worker takes a path that it has seen for the same case.
        let folder = self.scratch.path().join(self.trials.to_string());
        let path = folder.join("trial.toml");
        fs::create_dir(&folder)
            .and_then(|()| fs::write(&path, format!("timeout = {:.3}\n{case}", limit.as_secs_f64())))
            .and_then(|()| files.try_for_each(|(name, bytes)| fs::write(folder.join(name), bytes)))
            .with_context(|| format!("cannot write in {}", folder.display()))?;
        let test = execute(&self.executor, &self.device, &path)?;
        fs::remove_dir_all(folder)?;
        if kind_of(&test) != Some(Kind::Timeout) {
            let slowest = &mut self.slowest[trial as usize];
            *slowest = Some(slowest.unwrap_or_default().mul_f64(0.98).max(Duration::from_secs_f64(test.seconds)));
        }
        Ok(test)
    }

    /// Gives what went wrong between trials.
    pub fn renew_if_worn(&mut self) -> Vec<String> {
        if self.trials < self.renewed_at + TRIALS_PER_WORKER { Vec::new() } else { self.renew() }
    }

    pub fn renew(&mut self) -> Vec<String> {
        self.renewed_at = self.trials;
        let problems = self.executor.finish();
        self.executor = executor(self.executor.plan, self.scratch.path());
        let _ = ["cache", "failures"].map(|folder| fs::remove_dir_all(self.scratch.path().join(folder)));
        problems
    }
}

/// Failures leave their files in `out`, which is an absolute path.
pub fn executor<'a>(plan: &'a Plan, out: &Path) -> Executor<'a> {
    Executor::new(plan, Purpose::Test, Some(out)).working_in_scratch()
}

/// The gravest way in which a test failed.
pub fn kind_of(test: &Test) -> Option<Kind> {
    test.signature.as_ref().filter(|_| test.status.is_failure())?.kinds.last().copied()
}

/// Runs the case at `path`. It is an error if that says nothing of the device.
pub fn execute(executor: &Executor, device: &Arc<ProbedDevice>, path: &Path) -> anyhow::Result<Test> {
    let case = Case::load(CaseFile::alone(Place::disk(path)), &executor.plan.options.suite_options())?;
    let variant = &case.variants[0];
    let needs = api_named(&device.info.api).and_then(|api| variant.operation.needs(api));
    let job = Job {
        name: name::of_test(&case.file.name, &variant.name, &device.id),
        needs: Arc::new(needs.context("the case has no source for this device")?),
        case: Arc::new(case),
        index: 0,
        device: device.clone(),
        peer: None,
        seed: 0,
    };
    let test = executor.result_without_worker(&job).or_else(|| executor.execute(&job)).ok_or(anyhow!("interrupted"))?;
    if !test.status.ran() {
        bail!("{}", test.text());
    }
    Ok(test)
}

//! One run, from its first line in the journal to its `results.json`.

use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Instant, SystemTime};

use anyhow::{Context, bail, ensure};

use super::supervisor::supervise;
use super::watch::Watch;
use super::{Executor, Purpose, interrupt, machine, shortage};
use super::{Job, Plan};
use crate::results::journal::{Event, Journal, Replay};
use crate::results::{Device, FORMAT, JOURNAL, JUNIT, RESULTS, Run, Status, Test};

pub struct Session<'a> {
    executor: Executor<'a>,
    folder: Option<PathBuf>,
    record: Mutex<Record>,
    devices: Vec<Device>,
    watch: Option<Watch>,
    start: Instant,
}

struct Record {
    journal: Option<Journal>,
    replay: Replay,
    expected_xids: Vec<u64>,
    /// The first error in writing the journal. No line is written after it, so the journal has no gap.
    failure: Option<io::Error>,
}

impl<'a> Session<'a> {
    /// A folder under `proofmark-runs/` that no run has used.
    pub fn fresh_folder() -> anyhow::Result<PathBuf> {
        let stamp = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace(':', "");
        std::fs::create_dir_all("proofmark-runs")
            .context("cannot make the folder proofmark-runs; choose another with --out")?;
        let mut folder = format!("proofmark-runs/{stamp}");
        let mut number = 1;
        while let Err(error) = std::fs::create_dir(&folder) {
            ensure!(error.kind() == io::ErrorKind::AlreadyExists, "cannot make the folder {folder}: {error}");
            number += 1;
            folder = format!("proofmark-runs/{stamp}-{number}");
        }
        Ok(folder.into())
    }

    /// Starts a run of `planned` tests, kept in `folder` if there is one. `digest` is [`Run::plan`].
    pub fn start(plan: &'a Plan, planned: usize, digest: String, folder: Option<&Path>) -> anyhow::Result<Self> {
        stop_if_probed_in_vain(plan);
        ensure!(!interrupt::happened(), "interrupted before the first test");
        let journal = folder.map(create_journal).transpose()?;
        let mut replay = Replay::default();
        replay.run.devices = plan.devices().iter().map(|device| device.record()).collect();
        let mut session = Self::new(plan, folder, journal, replay);
        let mut absent = plan.inventory.absent.clone();
        absent.retain(|api, _| plan.devices_and_placeholders().iter().any(|device| device.info.api == *api));
        let trouble = session.read_health(|device| &mut device.health_before);
        let options = plan.options.absolute();
        let run = Run {
            format: FORMAT,
            proofmark: env!("CARGO_PKG_VERSION").into(),
            started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            command: std::env::args_os().map(|argument| argument.to_string_lossy().into()).collect(),
            machine: machine::describe(),
            selection: options.selection.clone(),
            planned,
            plan: digest,
            content: plan.content.clone(),
            devices: session.devices.clone(),
            absent,
            ..Run::default()
        };
        let _ = session.record(Event::Start { run: Box::new(run), options: serde_json::to_value(options)? });
        session.add_problems(plan.problems().into_iter().chain(trouble));
        Ok(session)
    }

    /// Continues the run whose journal was read into `replay`.
    pub fn resume(plan: &'a Plan, folder: &Path, journal: Journal, replay: Replay) -> Self {
        // If the run were cut off again, readers would take these stale files in place of the journal.
        let _ = [RESULTS, JUNIT].map(|file| std::fs::remove_file(folder.join(file)));
        let mut session = Self::new(plan, Some(folder), Some(journal), replay);
        stop_if_probed_in_vain(plan);
        let trouble = session.read_health(|device| &mut device.health_after);
        // A card that has only now joined the run is judged from here on.
        for device in session.devices.iter_mut().filter(|device| device.health_before.is_none()) {
            device.health_before.clone_from(&device.health_after);
        }
        session.add_problems(plan.inventory.broken.iter().cloned().chain(trouble));
        session
    }

    fn new(plan: &'a Plan, folder: Option<&Path>, journal: Option<Journal>, replay: Replay) -> Self {
        let devices = replay.run.devices.clone();
        Self {
            executor: Executor::new(plan, Purpose::Test, folder),
            folder: folder.map(PathBuf::from),
            record: Mutex::new(Record { journal, replay, expected_xids: Vec::new(), failure: None }),
            watch: Watch::start(&devices, plan.config.start_timeout()),
            devices,
            start: Instant::now(),
        }
    }

    /// Runs those of `jobs` that have no verdict yet, and shows each result to `observer`.
    /// It may be called again with other jobs; the workers stay.
    pub fn run(&self, jobs: &[Job], observer: &(dyn Fn(&Test) -> ControlFlow<()> + Sync)) {
        let open: Vec<_> = {
            let mut record = self.record.lock().unwrap();
            record.expected_xids.extend(jobs.iter().flat_map(|job| &job.variant().header.expected_xids));
            jobs.iter().filter(|job| record.replay.result(&job.name).is_none()).cloned().collect()
        };
        supervise(&self.executor, &open, &|event| {
            let verdict = if let Event::Test(test) = &event { observer(test) } else { ControlFlow::Continue(()) };
            self.record(event)?;
            verdict
        });
    }

    /// Writes an event down. Breaks if the journal cannot take it.
    pub fn record(&self, event: Event) -> ControlFlow<()> {
        let record = &mut *self.record.lock().unwrap();
        if let (Some(journal), None) = (&record.journal, &record.failure) {
            record.failure = journal.append(&event).err();
        }
        record.replay.apply(event);
        if record.failure.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// For what was found before the tests. A probe that was interrupted has found nothing.
    pub fn add_problems(&self, problems: impl IntoIterator<Item = String>) {
        self.record_problems(problems.into_iter().filter(|_| !interrupt::happened()));
    }

    fn record_problems(&self, problems: impl IntoIterator<Item = String>) {
        problems.into_iter().for_each(|problem| _ = self.record(Event::Problem(problem)));
    }

    fn read_health(&mut self, slot: fn(&mut Device) -> &mut Option<crate::device::Health>) -> Option<String> {
        match self.watch.as_mut()?.read(&self.devices) {
            Ok(healths) => self.devices.iter_mut().zip(healths).for_each(|(device, health)| *slot(device) = health),
            Err(why) => {
                self.watch = None;
                return Some(why).filter(|_| !interrupt::happened());
            }
        }
        None
    }

    /// Shuts the workers down, judges the run as a whole, and writes its files.
    pub fn finish(mut self) -> anyhow::Result<Run> {
        let mut problems = self.executor.finish();
        problems.extend(self.read_health(|device| &mut device.health_after));
        let plan = self.executor.plan;
        let record = self.record.get_mut().unwrap();
        for device in &mut self.devices {
            let mut libraries = self.executor.pool.libraries(&device.id);
            libraries.extend(device.libraries.drain(..));
            device.libraries.extend(libraries);
            problems.extend(crate::verdict::health::problems(device, &record.expected_xids));
        }
        let tests: Vec<_> = record.replay.tests().collect();
        if tests.len() >= record.replay.run.planned {
            // Those that were unmet before the run are among its problems already.
            let devices = plan.devices();
            let others = plan.requirements.iter().filter(|it| it.unmet_before(&devices, &plan.inventory).is_none());
            // A problem stays, and a test that could not be carried out may yet meet the requirement on a resume.
            let has_error = |id: &str| tests.iter().any(|test| test.status == Status::Error && test.device == id);
            let settled =
                others.filter(|it| !devices.iter().any(|on| on.is_named_by(&it.selector) && has_error(&on.id)));
            problems.extend(settled.filter_map(|requirement| requirement.unmet_after(&devices, &tests)));
        }
        self.record_problems(problems);
        let _ = self.record(Event::End { devices: self.devices.clone(), seconds: self.start.elapsed().as_secs_f64() });
        if interrupt::happened() {
            let _ = self.record(Event::Interrupted);
        }

        let Record { journal, replay, failure, .. } = self.record.into_inner().unwrap();
        let run = replay.into_run();
        if let (Some(folder), Some(journal)) = (&self.folder, journal) {
            let path = folder.join(JOURNAL).display().to_string();
            let kept = || format!("the results so far are in {path}; make room, and finish the run with --resume");
            failure.map_or_else(|| journal.sync(), Err).context("cannot write to the journal").with_context(kept)?;
            Self::write_reports(&run, folder).with_context(kept)?;
        }
        Ok(run)
    }

    pub fn write_reports(run: &Run, folder: &Path) -> anyhow::Result<()> {
        crate::disk::write_whole(&folder.join(JUNIT), |file| crate::report::junit::write(run, file))?;
        Ok(run.save(folder)?)
    }
}

/// A driver that could not list its devices on a full disk is not broken.
fn stop_if_probed_in_vain(plan: &Plan) {
    let explain = |why: &String| shortage::behind_complaint(why, &Default::default());
    plan.inventory.broken.iter().find_map(explain).inspect(|why| interrupt::because(why));
}

fn create_journal(folder: &Path) -> anyhow::Result<Journal> {
    if let Some(file) = [JOURNAL, RESULTS, JUNIT].iter().find(|file| folder.join(file).exists()) {
        let folder = folder.display();
        bail!("{folder} already holds a run ({file}); choose another folder, or finish that run with --resume");
    }
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    Journal::create(folder)
}

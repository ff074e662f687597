//! nextest lists the tests in one process and runs each in another.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use crate::results::journal::{Event, Journal};
use crate::results::{JOURNAL, Run, Status, Test};
use crate::run::{Inventory, Job, Options, Plan, ProbedDevice, Session};

/// Whom the stored devices were found for.
#[derive(Serialize, Deserialize)]
struct Key {
    run: Option<String>,
    parent: Option<String>,
    selectors: Vec<String>,
}

impl Key {
    /// Before 0.9.138, nextest gives a listing no id. Its run is then known by the process that started it.
    fn serves(&self, other: &Self) -> bool {
        let is_same_run = if self.run.is_some() {
            self.run == other.run
        } else {
            self.parent.is_some() && self.parent == other.parent
        };
        is_same_run && self.selectors == other.selectors
    }
}

/// Its number and the time of its start, since numbers are used again.
fn parent() -> Option<String> {
    let number = std::os::unix::process::parent_id();
    let status = fs::read_to_string(format!("/proc/{number}/stat")).ok()?;
    let started = status.rsplit_once(") ")?.1.split(' ').nth(19)?;
    Some(format!("{number} {started}"))
}

/// Probes once, while nextest lists the tests, and stores the devices beside the test binary for the
/// run's other processes. If a device then drops out, no id shifts, and its tests fail to open it.
pub fn probe_once(plan: &mut Plan, listing: bool) {
    let file = std::env::current_exe().map(|program| program.with_extension("devices.json")).ok();
    let is_nextest = plan.options.nextest_run.is_some() || super::variables::text("NEXTEST").is_some();
    let Some(file) = file.filter(|_| is_nextest) else { return plan.probe() };
    let key = Key {
        run: plan.options.nextest_run.clone(),
        parent: parent(),
        selectors: plan.options.selection.devices.clone(),
    };
    // Two probes at once would find each other's cards busy, in exclusive-process mode.
    let _turn = listing.then(|| lock_program(true));
    let bytes = fs::read(&file).unwrap_or_default();
    let kept = serde_json::from_slice::<(Key, Inventory)>(&bytes).ok();
    match kept.filter(|(kept_for, _)| kept_for.serves(&key)) {
        Some((_, inventory)) => plan.inventory = inventory,
        None => {
            plan.probe();
            if listing {
                // Without the file, each process probes for itself.
                let _ = crate::disk::write_whole(&file, |to| Ok(serde_json::to_writer(to, &(&key, &plan.inventory))?));
            }
        }
    }
}

/// Locks the test binary until the file is dropped: exclusively for an exclusive test, and shared otherwise.
pub fn take_turn(jobs: &[Job]) -> Option<File> {
    lock_program(jobs.iter().any(Job::is_exclusive))
}

fn lock_program(is_exclusive: bool) -> Option<File> {
    let program = File::open("/proc/self/exe").ok()?;
    if is_exclusive { program.lock() } else { program.lock_shared() }.ok()?;
    Some(program)
}

/// Why the test is listed as ignored. Otherwise nextest would show a skip or a known failure as a pass.
pub fn reason_to_ignore(job: &Job, plan: &Plan) -> Option<String> {
    job.skip().or_else(|| Some(format!("known failure: {}", plan.known.reason(job, None)?)))
}

/// The plan without filters. A process that runs one test has read only that test's case.
fn whole_plan(options: &Options) -> anyhow::Result<Plan> {
    let mut options = options.clone();
    options.selection.filters.clear();
    let mut plan = Plan::without_devices(options)?;
    probe_once(&mut plan, false);
    Ok(plan)
}

/// Requirements whose devices would skip every test, or every kernel.
pub fn idle_requirements(plan: &Plan) -> anyhow::Result<Vec<String>> {
    let whole = whole_plan(&plan.options)?;
    let jobs = whole.every_job();
    let is_busy = |device: &ProbedDevice| jobs.iter().any(|job| job.device.id == device.id && job.skip().is_none());
    let shortfall = |device: &ProbedDevice| (!is_busy(device)).then(|| "has no test to run".into());
    let idle = plan.requirements.iter().filter_map(|requirement| requirement.unmet(&plan.devices(), shortfall));
    Ok(whole.problems().into_iter().chain(idle).collect())
}

/// Adds this process's results to the run folder that all of them share.
pub fn record(options: &Options, out: &Path, part: &Run) -> anyhow::Result<()> {
    let turn = fs::create_dir_all(out).and_then(|()| File::open(out)).and_then(|folder| folder.lock().map(|()| folder));
    let _turn = turn.with_context(|| format!("cannot use the folder {}", out.display()))?;
    if !out.join(JOURNAL).exists() {
        begin(options, out)?;
    }
    let (journal, mut replay) = Journal::reopen(out)?;
    let stored: Options = serde_json::from_value(replay.options.clone())?;
    ensure!(
        stored.nextest_run == options.nextest_run,
        "{} already holds another run; set PROOFMARK_OUT to a new folder",
        out.display()
    );
    // A retry by nextest does not turn a failure green.
    let has_failed = |test: &Test| replay.result(&test.name).is_some_and(|earlier| earlier.status.is_failure());
    let fresh = part.tests.iter().filter(|test| !has_failed(test)).map(|test| Event::Test(Box::new(test.clone())));
    let mut events: Vec<_> = fresh.chain(part.problems.iter().cloned().map(Event::Problem)).collect();
    events.push(Event::End { devices: replay.run.devices.clone(), seconds: part.seconds });
    for event in events {
        journal.append(&event)?;
        replay.apply(event);
    }
    Session::write_reports(&replay.into_run(), out)
}

/// Starts the journal, with the tests that nextest will not start.
fn begin(options: &Options, out: &Path) -> anyhow::Result<()> {
    let mut plan = whole_plan(options)?;
    let jobs = plan.every_job();
    let problems = plan.problems();
    plan.requirements.clear();
    let session = Session::start(&plan, jobs.len(), String::new(), Some(out))?;
    session.add_problems(problems);
    for (job, reason) in jobs.iter().filter_map(|job| Some((job, reason_to_ignore(job, &plan)?))) {
        let _ = session.record(Event::Test(Box::new(job.result(Status::Skip, Some(reason)))));
    }
    session.finish().map(drop)
}

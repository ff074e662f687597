//! A suite as a test target for `cargo test` and nextest.
//!
//! It turns `run/`'s jobs into libtest's trials, and reads variables in place of flags. It does not use `cli/`.

mod harness;
mod nextest;
mod outcomes;
mod variables;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::anyhow;
use libtest_mimic::{Arguments, Completion, Trial};

pub use self::harness::{Embedded, Harness};
use self::outcomes::Outcomes;
use crate::device::DeviceInfo;
use crate::results::{Run, Standing, Test, name, selector};
use crate::run::{Job, Plan, Session, interrupt, path_from};
use crate::text::{printable, warn};

/// The status with which libtest fails.
const FAILED: u8 = 101;

impl Harness {
    fn test(self, mut arguments: Arguments) -> anyhow::Result<ExitCode> {
        let mut plan = Plan::without_devices(variables::options(self, &arguments)?)?;
        let under_nextest = variables::text("NEXTEST").is_some();
        nextest::probe_once(&mut plan, arguments.list);
        let mut jobs = plan.every_job();
        // Exclusive tests run last, so libtest's threads should wait for them last.
        jobs.sort_by_key(Job::is_exclusive);
        if arguments.exact && jobs.is_empty() && !arguments.list {
            refuse_vanished(&plan, under_nextest)?;
        }
        if plan.problems().is_empty() {
            plan.check_selectors()?;
        }

        let outcomes = Arc::new(Outcomes::default());
        // The plan has applied the filter, whose wildcards libtest would take literally.
        arguments.filter = None;
        let mut trials: Vec<_> =
            jobs.iter().map(|job| trial(job, &plan, &arguments, under_nextest, outcomes.clone())).collect();
        let mut wanted = trials.iter().map(|trial| !arguments.is_filtered_out(trial) && !arguments.is_ignored(trial));
        jobs.retain(|_| wanted.next() == Some(true));
        if plan.options.selection.wants(READINESS) {
            trials.insert(0, readiness(&plan, under_nextest));
        }
        if arguments.list || jobs.is_empty() {
            return Ok(libtest_mimic::run(&arguments, trials).exit_code());
        }

        interrupt::listen();
        let out = path_from("PROOFMARK_OUT");
        out.as_deref().map(crate::disk::check_utf8).transpose()?;
        let _turn = under_nextest.then(|| nextest::take_turn(&jobs));
        if under_nextest {
            // One process sees one test, and cannot tell what the others ran.
            plan.requirements.clear();
            plan.inventory.broken.clear();
        }
        let session = Session::start(&plan, jobs.len(), String::new(), out.as_deref().filter(|_| !under_nextest))?;
        let (conclusion, run) = std::thread::scope(|scope| {
            let supervisor = scope.spawn(|| outcomes.fill(session, &jobs));
            (libtest_mimic::run(&arguments, trials), supervisor.join().expect("the supervisor does not panic"))
        });
        let run = run?;
        if let (Some(out), true) = (&out, under_nextest) {
            nextest::record(&plan.options, out, &run)?;
        }
        print_warnings(&run);
        Ok(if run.problems.is_empty() { conclusion.exit_code() } else { FAILED.into() })
    }
}

/// libtest reports success when an exact name matches nothing, which would hide a device that has dropped out.
fn refuse_vanished(plan: &Plan, under_nextest: bool) -> anyhow::Result<()> {
    let is_ours = |name: &&String| {
        let variant = name::parts(name).nth(1).unwrap_or_default();
        let mut variants = plan.suite.cases.iter().flat_map(|case| &case.variants);
        variants.any(|own| [variant, name::without_peer(variant)].contains(&own.name.as_str()))
    };
    let selection = &plan.options.selection;
    let mut asked = selection.filters.iter().filter(|name| *name != READINESS && selection.wants(name));
    match asked.find(|name| under_nextest || is_ours(name)) {
        Some(name) => Err(anyhow!("there is no test {name} now: its device is gone, or is not selected")),
        None => Ok(()),
    }
}

const READINESS: &str = "drivers_work_and_required_devices_are_present";

fn readiness(plan: &Plan, under_nextest: bool) -> Trial {
    let mut problems = plan.problems();
    // The test of one variant must not pay for reading the whole suite.
    let is_unfiltered = plan.options.selection.filters.iter().all(|name| name == READINESS);
    if problems.is_empty() && is_unfiltered && !plan.requirements.is_empty() {
        problems.extend(nextest::idle_requirements(plan).unwrap_or_else(|error| vec![format!("{error:#}")]));
    }
    let unjudged = plan.requirements.iter().filter(|required| under_nextest && required.names_a_path());
    problems.extend(unjudged.map(|required| {
        format!("`{required}` is met by a test's result, which no other test sees under nextest; use cargo test")
    }));
    Trial::test(
        READINESS,
        move || if problems.is_empty() { Ok(()) } else { Err(printable(&problems.join("\n")).into()) },
    )
}

fn trial(job: &Job, plan: &Plan, arguments: &Arguments, under_nextest: bool, outcomes: Arc<Outcomes>) -> Trial {
    let is_required = || plan.requirements.iter().any(|it| selector::is_for_api(&it.selector, &job.device.info.api));
    if let Some(why) = job.device.absent.clone().filter(|_| is_required()) {
        return Trial::test(&job.name, move || Err(format!("a device is required, and there is {why}").into()));
    }
    // nextest counts a skip at run time as a pass, so it must learn of skips from the listing.
    let listed_as_ignored =
        (arguments.list || under_nextest || arguments.ignored) && nextest::reason_to_ignore(job, plan).is_some();
    let name = job.name.clone();
    let judge = move || {
        let test = outcomes.wait_for(&name).ok_or("the run was stopped before this test")?;
        match (test.standing(), ignored_because(&test)) {
            (_, Some(why)) if !under_nextest => Ok(Completion::ignored_with(why)),
            (_, Some(why)) => Err(format!("failed because nextest cannot skip a running test: {why}").into()),
            (Standing::Failed, _) => Err(printable(&format!("{}: {}", test.status, test.text())).into()),
            _ => Ok(Completion::Completed),
        }
    };
    Trial::ignorable_test(&job.name, judge).with_ignored_flag(listed_as_ignored)
}

fn ignored_because(test: &Test) -> Option<String> {
    let why = match test.standing() {
        Standing::Skipped => test.message.clone()?,
        Standing::KnownFailure => format!("known failure ({}): {}", test.status, test.known_failure.as_ref()?),
        _ => return None,
    };
    Some(printable(&why).replace('\n', " "))
}

fn print_warnings(run: &Run) {
    for test in run.tests.iter().filter(|test| test.standing() == Standing::NowPasses) {
        warn(format!("{} now passes, so take it off the known failures", test.name));
    }
    run.problems.iter().for_each(|problem| warn(format!("problem: {problem}")));
    if !run.tested(DeviceInfo::is_accelerator) {
        warn("no accelerator was tested");
    }
}

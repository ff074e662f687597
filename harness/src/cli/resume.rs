//! `proofmark run --resume`

use std::path::Path;

use anyhow::{Context, bail, ensure};

use super::Exit;
use super::resume_devices::{check_environment, find_again};
use super::resume_flags::Flags;
use crate::results::Status;
use crate::results::journal::{Event, Journal, Replay};
use crate::run::{Options, Plan, Session, interrupt, machine};

pub fn run(folder: &Path, given: &Flags) -> anyhow::Result<Exit> {
    let (journal, mut replay) = Journal::reopen(folder)?;
    let stored: Options =
        serde_json::from_value(replay.options.clone()).context("the journal's options are damaged")?;
    if let Some(flag) = given.other_than(&stored) {
        bail!(
            "the run in {} was not started with this {flag}; leave it out to finish the run, or start a new one",
            folder.display()
        );
    }
    let options = Options {
        fail_fast: given.options.fail_fast,
        timeout: given.options.timeout.or(stored.timeout),
        jobs: given.options.jobs.or(stored.jobs),
        ..stored
    };
    let is_shard = options.selection.shard.is_some();
    check_environment(&replay.run.machine.environment, &machine::describe().environment, is_shard)?;

    let mut plan = Plan::new(options)?;
    let found = replay.run.devices.iter_mut().map(|device| find_again(device, &plan.inventory.devices, is_shard));
    plan.inventory.devices = found.collect::<anyhow::Result<_>>()?;
    plan.inventory.absent.clone_from(&replay.run.absent);
    // An alias may be for a device that the run left out, and that is no longer in the inventory.
    plan.config.aliases.clear();
    let (mut jobs, digest) = plan.prepare_run()?;
    let changed = jobs.iter().any(|job| replay.result(&job.name).is_some_and(|test| test.content != job.fingerprint()));
    let same_content = replay.run.content.is_empty() || replay.run.content == plan.content;
    ensure!(
        digest == replay.run.plan && jobs.len() == replay.run.planned && !changed && same_content,
        "the suite has changed since the run in {} began (a case, one of its files, a golden, or proofmark's version); \
         start a new run",
        folder.display()
    );

    let cut_off = jobs.iter().filter(|job| replay.running.contains(&job.name));
    let blamed: Vec<_> = cut_off.map(|job| job.result(Status::Crash, Some(blame(&replay)))).collect();
    jobs.retain(|job| replay.result(&job.name).is_none() && !replay.running.contains(&job.name));
    interrupt::listen();
    let session = Session::resume(&plan, folder, journal, replay);
    // proofmark.toml may have gained a requirement.
    session.add_problems(plan.problems());
    for test in blamed {
        crate::text::say(crate::report::summary::failure(&test));
        let _ = session.record(Event::Test(Box::new(test)));
    }
    super::run::carry_out(session, &jobs, folder)
}

fn blame(replay: &Replay) -> String {
    let others = Some(replay.running.len().saturating_sub(1)).filter(|others| *others > 0);
    let company = others.map(|others| format!(", beside {}", crate::text::count(others, "other")));
    format!("the machine or the run went down while this test was running{}", company.unwrap_or_default())
}

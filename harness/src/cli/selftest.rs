//! `proofmark selftest`

use std::collections::{BTreeMap, BTreeSet};

use anyhow::ensure;

use super::Exit;
use super::progress::Progress;
use super::selection::{SelectionFlags, WorkerFlags};
use crate::results::{Status, Test};
use crate::run::{Executor, Plan, Purpose, interrupt, run_unrecorded};
use crate::text::{count, say};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    workers: WorkerFlags,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let plan = Plan::new(args.workers.apply(args.selection.options())?)?;
    let (mut jobs, _) = plan.jobs()?;
    let selected = jobs.len();
    jobs.retain(|job| plan.known.reason(job, None).is_none());
    interrupt::listen();
    let executor = Executor::new(&plan, Purpose::Selftest, None);
    let progress = Progress::new(jobs.len());
    let mut tried = run_unrecorded(&executor, &jobs, |test| progress.show(test));
    drop(progress);
    // The exit status is about the cases alone, so trouble with drivers is only printed.
    Exit::after_printing(&[plan.inventory.broken.clone(), executor.finish()].concat());
    ensure!(!interrupt::happened(), "interrupted");
    tried.retain(|test| test.status == Status::Pass);
    ensure!(!tried.is_empty(), "no selected test passes here, so there is nothing to corrupt");
    tried.sort_by(|a, b| a.name.cmp(&b.name));

    let mut unnoticing = BTreeMap::<_, Vec<&Test>>::new();
    for test in tried.iter().filter(|test| !test.evidence.unnoticed.is_empty()) {
        unnoticing.entry(&test.case).or_default().push(test);
    }
    for (case, tests) in &unnoticing {
        let missed: BTreeSet<_> = tests.iter().flat_map(|test| &test.evidence.unnoticed).collect();
        say(format!("{case} does not notice {}", crate::text::some_of(missed, usize::MAX)));
        say(format!("  in {}, such as {}", count(tests.len(), "test"), tests[0].name));
    }
    let cases = tried.iter().map(|test| &test.case).collect::<BTreeSet<_>>().len();
    let word = if unnoticing.is_empty() { "ok" } else { "FAILED" };
    let noticing = format!("{} of {}", cases - unnoticing.len(), count(cases, "case"));
    let left_out = selected - tried.len();
    let tried = count(tried.len(), "test");
    say(format!("{word}: {noticing} noticed every corruption ({tried} tried; {left_out} skip or fail here)"));
    Ok(Exit::good_if(unnoticing.is_empty()))
}

//! `proofmark selftest`

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::sync::Mutex;

use anyhow::ensure;

use super::Exit;
use super::progress::Progress;
use super::selection::{SelectionFlags, WorkerFlags};
use crate::results::journal::Event;
use crate::results::{Status, Test};
use crate::run::{Executor, Plan, Purpose, interrupt, supervise};
use crate::text::{count, say, warn};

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
    let tried = Mutex::new(Vec::new());
    supervise(&executor, &jobs, &|event| {
        if let Event::Test(test) = event {
            progress.show(&test);
            tried.lock().unwrap().extend((test.status == Status::Pass).then_some(*test));
        }
        ControlFlow::Continue(())
    });
    drop(progress);
    plan.inventory.broken.iter().chain(&executor.finish()).for_each(|problem| warn(format!("problem: {problem}")));
    ensure!(!interrupt::happened(), "interrupted");
    let mut tried = tried.into_inner().unwrap();
    ensure!(!tried.is_empty(), "no selected test passes here, so there is nothing to corrupt");
    tried.sort_by(|a, b| a.name.cmp(&b.name));

    let mut blind = BTreeMap::<_, Vec<&Test>>::new();
    for test in tried.iter().filter(|test| !test.evidence.notes.is_empty()) {
        blind.entry(&test.case).or_default().push(test);
    }
    for (case, tests) in &blind {
        let missed: BTreeSet<_> = tests.iter().flat_map(|test| &test.evidence.notes).map(String::as_str).collect();
        say(format!(
            "{case} does not notice {}\n  in {}, such as {}",
            Vec::from_iter(missed).join(", "),
            count(tests.len(), "test"),
            tests[0].name
        ));
    }
    let cases = tried.iter().map(|test| &test.case).collect::<BTreeSet<_>>().len();
    let word = if blind.is_empty() { "ok" } else { "FAILED" };
    say(format!(
        "{word}: {} of {} noticed every corruption ({} tried; {} skip or fail here)",
        cases - blind.len(),
        count(cases, "case"),
        count(tried.len(), "test"),
        selected - tried.len()
    ));
    Ok(if blind.is_empty() { Exit::Good } else { Exit::Bad })
}

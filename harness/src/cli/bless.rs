//! `proofmark bless`

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{bail, ensure};

use super::Exit;
use super::selection::{SelectionFlags, WorkerFlags};
use crate::results::journal::Event;
use crate::results::{Status, Test, Tier};
use crate::run::{Executor, Plan, Purpose, interrupt, supervise};
use crate::suite::golden::{Golden, Goldens};
use crate::suite::{Case, Variant};
use crate::tensor::Digests;
use crate::text::{count, say, warn};

#[derive(clap::Args)]
#[command(mut_arg("tier", |tier| tier.help("Each tier includes the one before [default: exhaustive]")))]
#[command(mut_arg("devices", |devices| devices.help("The device to take digests from, where there is no host reference")))]
pub struct Args {
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    workers: WorkerFlags,
}

/// Why a variant could not be blessed.
type Refusal = (Exit, String);

pub fn run(mut args: Args) -> anyhow::Result<Exit> {
    args.selection.tier.get_or_insert(Tier::Exhaustive);
    if args.selection.suite.suites.is_empty() {
        ensure!(
            Path::new("cases").is_dir(),
            "the bundled suite is part of the program; name a suite on disk with --suite"
        );
        args.selection.suite.suites.push(".".into());
    }
    let mut plan = Plan::without_devices(args.workers.apply(args.selection.options())?)?;
    let selection = plan.options.selection.clone();
    // A golden holds for every device, so a filter's device part does not matter.
    let filters =
        selection.filters.iter().map(|filter| filter.splitn(3, "::").take(2).collect::<Vec<_>>().join("::")).collect();
    let selection = crate::results::Selection { filters, ..selection };
    plan.options.selection.filters.clear();
    if !selection.devices.is_empty() {
        plan.probe();
        plan.check_selectors()?;
    }
    let wanted = |case: &Case, variant: &Variant| {
        variant.operation.uses_golden()
            && variant.header.tier <= selection.tier
            && selection.wants(&format!("{}::{}", case.file.name, variant.name))
    };
    if !plan.suite.cases.iter().any(|case| case.variants.iter().any(|variant| wanted(case, variant))) {
        bail!("no selected variant uses a golden");
    }

    interrupt::listen();
    let executor = Executor::new(&plan, Purpose::Bless, None);
    let mut exit = Exit::Good;
    for case in &plan.suite.cases {
        let variants: Vec<_> = case.variants.iter().filter(|variant| wanted(case, variant)).collect();
        if !variants.is_empty() && !interrupt::happened() {
            exit = exit.max(bless_case(case, &variants, &executor)?);
        }
    }
    for problem in executor.finish() {
        warn(format!("problem: {problem}"));
        exit = exit.max(Exit::Bad);
    }
    ensure!(
        !interrupt::happened(),
        "interrupted; the goldens named above were written, and the others are as they were"
    );
    Ok(exit)
}

fn bless_case(case: &Case, variants: &[&Variant], executor: &Executor) -> anyhow::Result<Exit> {
    let place = case.file.golden();
    let mut goldens = Goldens::load(&place)?;
    let before = goldens.variants.clone();
    goldens.variants.retain(|name, _| case.variants.iter().any(|variant| variant.name == *name));
    let references: Vec<_> = variants
        .iter()
        .take_while(|_| !interrupt::happened())
        .map(|variant| (*variant, variant.operation.reference_digests()))
        .collect();
    let without: Vec<_> =
        references.iter().filter(|(_, reference)| reference.is_none()).map(|(variant, _)| *variant).collect();
    let mut results = run_on_devices(case, &without, executor);

    let mut exit = Exit::Good;
    let mut changed = 0;
    for (variant, reference) in references {
        let found = match reference {
            Some(reference) => reference
                .map(|digests| ("reference".into(), digests))
                .map_err(|fault| (Exit::Unable, fault.to_string())),
            None => agreed(results.remove(&variant.name).unwrap_or_default(), executor.plan),
        };
        match found {
            Ok((from, digests)) => {
                let golden = Golden { case: case.fingerprint(variant).into(), from, digests };
                changed += usize::from(
                    before
                        .get(&variant.name)
                        .is_none_or(|old| old.digests != golden.digests || old.case != golden.case),
                );
                goldens.variants.insert(variant.name.clone(), golden);
            }
            Err((code, why)) => {
                warn(format!("error: {}::{} was not blessed: {why}", case.file.name, variant.name));
                exit = exit.max(code);
            }
        }
    }
    if goldens.variants != before && !interrupt::happened() {
        goldens.save(place.path())?;
    }
    if !interrupt::happened() {
        say(format!("{place}: {changed} of {} new or changed", count(variants.len(), "golden")));
    }
    Ok(exit)
}

fn run_on_devices(case: &Case, variants: &[&Variant], executor: &Executor) -> HashMap<String, Vec<Test>> {
    let results = Mutex::new(HashMap::<_, Vec<_>>::new());
    if !variants.is_empty() {
        let mut jobs = executor.plan.every_job();
        jobs.retain(|job| {
            job.case.file == case.file && variants.iter().any(|variant| variant.name == job.variant().name)
        });
        supervise(executor, &jobs, &|event| {
            if let Event::Test(test) = event {
                results.lock().unwrap().entry(test.variant.clone()).or_default().push(*test);
            }
            ControlFlow::Continue(())
        });
    }
    results.into_inner().unwrap()
}

/// The digests on which all the named devices agree, and where they came from.
fn agreed(mut tests: Vec<Test>, plan: &Plan) -> Result<(String, Digests), Refusal> {
    tests.sort_by(|a, b| (a.status == Status::Skip, &a.device).cmp(&(b.status == Status::Skip, &b.device)));
    let Some(first) = tests.first() else {
        return Err((
            Exit::Unable,
            "it has no host reference; name a device that you trust, and that can run it, with --device".into(),
        ));
    };
    let ran: Vec<_> = tests.iter().filter(|test| test.status != Status::Skip).collect();
    if let Some(test) = ran.iter().copied().chain([first]).find(|test| test.status != Status::Pass) {
        let code = if test.status.is_failure() { Exit::Bad } else { Exit::Unable };
        return Err((
            code,
            format!("{} on {}: {}", test.status, test.device, test.message.as_deref().unwrap_or_default()),
        ));
    }
    if let Some(other) = ran.iter().find(|test| test.evidence.digests != first.evidence.digests) {
        return Err((Exit::Bad, format!("{} and {} disagree; find out which is right", first.device, other.device)));
    }
    let sources = plan.inventory.devices.iter().filter(|device| ran.iter().any(|test| test.device == device.id));
    Ok((
        sources.map(|device| crate::report::summary::describe(&device.record())).collect::<Vec<_>>().join("; "),
        first.evidence.digests.clone(),
    ))
}

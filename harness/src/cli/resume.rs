//! `proofmark run --resume`

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};

use super::Exit;
use crate::device::DeviceInfo;
use crate::results::journal::{Event, Journal, Replay};
use crate::results::{Device, Selection, Status, Tier};
use crate::run::{Options, Plan, ProbedDevice, Session, interrupt};

/// `given` are the flags of this command, which may repeat those of the run.
pub fn run(folder: &Path, given: &Options) -> anyhow::Result<Exit> {
    let (journal, replay) = Journal::reopen(folder)?;
    let stored: Options =
        serde_json::from_value(replay.options.clone()).context("the journal's options are damaged")?;
    let selection = given.absolute().selection;
    let unselective = Selection { tier: Tier::Standard, ..Selection::default() };
    ensure!(
        selection == unselective || selection == stored.selection,
        "the run in {} chose other tests; leave the selection out to finish it",
        folder.display()
    );
    let options = Options {
        fail_fast: given.fail_fast,
        timeout: given.timeout.or(stored.timeout),
        jobs: given.jobs.or(stored.jobs),
        ..stored
    };

    let mut plan = Plan::new(options)?;
    plan.inventory.devices =
        replay.run.devices.iter().map(|device| find_again(device, &plan)).collect::<anyhow::Result<_>>()?;
    plan.inventory.absent.clone_from(&replay.run.absent);
    let (mut jobs, digest) = plan.jobs()?;
    let changed = jobs.iter().any(|job| replay.result(&job.name).is_some_and(|test| test.content != job.fingerprint()));
    ensure!(
        digest == replay.run.plan && jobs.len() == replay.run.planned && !changed,
        "the suite has changed since the run in {} began; start a new run",
        folder.display()
    );

    let cut_off = jobs.iter().filter(|job| replay.running.contains(&job.name));
    let blamed: Vec<_> = cut_off.map(|job| job.result(Status::Crash, Some(blame(&replay)))).collect();
    jobs.retain(|job| replay.result(&job.name).is_none() && !replay.running.contains(&job.name));
    interrupt::listen();
    let session = Session::resume(&plan, folder, journal, replay);
    for test in blamed {
        crate::text::say(crate::report::summary::failure(&test));
        let _ = session.record(Event::Test(Box::new(test)));
    }
    super::run::carry_out(session, &jobs, folder)
}

/// The stored device among those that are present now. One that is gone stays in the plan, so that
/// its remaining tests end as errors.
fn find_again(device: &Device, plan: &Plan) -> anyhow::Result<Arc<ProbedDevice>> {
    let old = &device.info;
    let is_same = |now: &DeviceInfo| {
        let same_stack =
            old.stack.iter().all(|(part, version)| version.is_none() || now.stack.get(part) == Some(version));
        now.name == old.name && now.driver == old.driver && now.identity == old.identity && same_stack
    };
    match plan.inventory.devices.iter().find(|now| now.id == device.id) {
        Some(now) if is_same(&now.info) => Ok(now.clone()),
        Some(now) => bail!(
            "{} or its stack has changed (driver {}, now {}), and one run cannot mix the results of both; start a new run",
            device.id,
            device.info.driver,
            now.info.driver
        ),
        None => Ok(Arc::new(ProbedDevice {
            id: device.id.clone(),
            plain_id: device.id.clone(),
            info: device.info.clone(),
            environment: device.environment.clone(),
            ..ProbedDevice::default()
        })),
    }
}

fn blame(replay: &Replay) -> String {
    let others = Some(replay.running.len().saturating_sub(1)).filter(|others| *others > 0);
    let company = others.map(|others| format!(", beside {}", crate::text::count(others, "other")));
    format!("the machine or the run went down while this test was running{}", company.unwrap_or_default())
}

//! Tries generated lists of commands, and shrinks those that fail.

use std::time::{Duration, Instant};

use super::Hunt;
use super::bench::{Bench, Failure, LEAST_HANG, Trial};
use super::leave::{Specimen, file};
use crate::op::commands::Draft;
use crate::results::Kind;
use crate::text::count;

pub fn try_list(hunt: &Hunt, bench: &mut Bench, seed: u32) -> anyhow::Result<()> {
    let quarry = bench.quarry;
    let start = Instant::now();
    let draft = Draft::grow(seed, seed % 2 == 1 && quarry.device.info.has("out_of_order"));
    let failure = attempt(bench, &draft, LEAST_HANG)?;
    {
        let mut tally = quarry.tally();
        tally.lists += 1;
        tally.findings += usize::from(failure.is_some());
        tally.running += start.elapsed();
    }
    hunt.progress.add(1, failure.is_some().into());
    let Some(failure) = failure else { return Ok(()) };
    if hunt.can_pass_over(quarry, &failure, &failure.marks(|| draft.shape())) {
        return Ok(());
    }
    let start = Instant::now();
    let outcome = examine(hunt, bench, seed, draft, failure);
    quarry.tally().add_shrinking(start.elapsed());
    outcome
}

fn attempt(bench: &mut Bench, draft: &Draft, limit: Duration) -> anyhow::Result<Option<Failure>> {
    Ok(Failure::of(bench.run(Trial::List, &draft.case(), std::iter::empty(), limit)?))
}

fn examine(hunt: &Hunt, bench: &mut Bench, seed: u32, whole: Draft, first: Failure) -> anyhow::Result<()> {
    let patience = hunt.patience();
    let start = Instant::now();
    let mut draft = whole.clone();
    let mut latest = None;
    let searched = draft.shrink(|candidate| {
        if start.elapsed() > patience {
            return Err(None);
        }
        // Each step that still hangs costs all of its limit.
        let limit = if first.kind == Kind::Timeout { bench.time_limit(Trial::List) } else { LEAST_HANG };
        let alike = attempt(bench, candidate, limit)?.filter(|failure| failure.is_like(&first));
        Ok(alike.map(|failure| latest = Some(failure)).is_some())
    });
    // A time-out under the short limit is only a suspicion.
    if first.kind == Kind::Timeout && latest.is_some() {
        latest = attempt(bench, &draft, LEAST_HANG)?;
    }
    let is_shrunk = searched.is_ok() && latest.is_some();
    let (draft, failure) = latest.map_or((whole, first), |failure| (draft, failure));
    let specimen = Specimen {
        origin: format!("Seed {seed} of the lists of commands"),
        is_shrunk,
        shape: draft.shape(),
        remark: format!("It has {}", count(draft.length(), "command")),
        case: draft.case(),
        hang_limit: LEAST_HANG,
    };
    file(hunt, &bench.device, specimen, failure).and(searched.err().flatten().map_or(Ok(()), Err))
}

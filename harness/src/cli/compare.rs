//! `proofmark compare`: the gate.

use std::path::{Path, PathBuf};

use super::Exit;
use super::report::Outputs;
use crate::report::outline::Outline;
use crate::report::{json, junit};
use crate::verdict::fleet::Fleet;
use crate::verdict::gate;
use crate::verdict::gate::{Pair, Policy};

#[derive(clap::Args)]
pub struct Args {
    /// The run before the update, or a folder of runs: shards or a fleet
    before: PathBuf,
    /// The same after the update
    after: PathBuf,
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    outputs: Outputs,
}

#[derive(clap::Args)]
pub struct Rules {
    /// A TOML file that sets what else blocks, the versions that AFTER must have, and waivers
    #[arg(long, value_name = "FILE", requires = "before")]
    policy: Option<PathBuf>,
    /// Say which device became which, by their ids (repeats)
    #[arg(long, value_name = "BEFORE=AFTER", requires = "before")]
    pair: Vec<Pair>,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let after = [args.after];
    compare(&args.before, &after, &Fleet::find(&after)?, &args.rules, &args.outputs)
}

pub fn compare(
    before: &Path,
    after_paths: &[PathBuf],
    after: &Fleet,
    rules: &Rules,
    outputs: &Outputs,
) -> anyhow::Result<Exit> {
    let policy = rules.policy.as_deref().map(Policy::load).transpose()?.unwrap_or_default();
    let comparison = gate::compare(&Fleet::find(&[before.into()])?, after, &policy, &rules.pair)?;
    let subject =
        format!("{} → {}", before.display(), crate::text::some_of(after_paths.iter().map(|path| path.display()), 3));
    outputs.write(
        &Outline::of_comparison(&comparison, subject),
        &|to| json::write_comparison(&comparison, to),
        &|to| junit::verdicts::write_comparison(&comparison, to),
        &[],
    )?;
    let passes = comparison.passes();
    // The process is about to end, and freeing each result would take a good part of its time.
    std::mem::forget(comparison);
    Ok(Exit::good_if(passes))
}

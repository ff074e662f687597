//! `proofmark repro`

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};

use super::Exit;
use crate::disk::folder_of;
use crate::results::{Run, Test};
use crate::text::say;

#[derive(clap::Args)]
pub struct Args {
    /// The run's folder
    run: PathBuf,
    /// The test's name, or a part that only one test or one failure has
    test: String,
    /// The folder to write, which must be new or empty [default: named after the test]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Where the run's suite is now, if it has moved (repeats)
    #[arg(long = "suite", value_name = "PATH")]
    suites: Vec<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let mut run = Run::load(&args.run)?;
    if !args.suites.is_empty() {
        run.selection.suites = args.suites;
    }
    let test = find(&run, &args.test)?;
    let out =
        args.out.unwrap_or_else(|| format!("repro-{}", crate::text::file_name(&test.name.replace("::", "-"))).into());
    ensure!(
        !out.exists() || out.read_dir().is_ok_and(|mut entries| entries.next().is_none()),
        "{} exists; choose another folder with --out",
        out.display()
    );

    // The folder appears whole or not at all.
    let parent = folder_of(&out);
    let draft = std::fs::create_dir_all(parent)
        .and_then(|()| tempfile::tempdir_in(parent))
        .with_context(|| format!("cannot write in {}", parent.display()))?;
    let run_folder = if args.run.is_dir() { &args.run } else { folder_of(&args.run) };
    crate::repro::write(&run, run_folder, test, draft.path())?;
    std::fs::rename(draft.path(), &out).with_context(|| format!("cannot make {}", out.display()))?;
    say(format!("wrote {}; its README.txt says how to run it", out.display()));
    Ok(Exit::Good)
}

fn find<'a>(run: &'a Run, part: &str) -> anyhow::Result<&'a Test> {
    let matching: Vec<_> = run.tests.iter().filter(|test| test.name.contains(part)).collect();
    let failures: Vec<_> = matching.iter().copied().filter(|test| test.status.is_failure()).collect();
    match (matching.iter().find(|test| test.name == part), &matching[..], &failures[..]) {
        (Some(test), ..) | (_, [test], _) | (.., [test]) => Ok(test),
        (_, [], _) => bail!("the run has no test with `{part}` in its name"),
        _ => {
            let candidates = if failures.is_empty() { &matching } else { &failures };
            let names: Vec<_> = candidates.iter().take(10).map(|test| test.name.as_str()).collect();
            bail!("`{part}` matches {} tests; name one, such as:\n  {}", matching.len(), names.join("\n  "))
        }
    }
}

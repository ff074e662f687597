//! A small folder that shows one test's failure, and needs nothing from the suite that it came from.
//!
//! It reads a run and its suite, and runs the operation on a recorder. It opens no device.

mod commands;
mod data;
mod excerpt;
mod memory;
mod program;
mod recorder;
mod spelling;
mod tape;

use std::fmt::Write;
use std::fs;
use std::path::{Component, Path};

use anyhow::{Context, ensure};

use crate::results::{Device, Run, Status, Test, Tier};
use crate::suite;
use crate::suite::{Case, Suite, Variant};
use crate::text::{indent, shell_word};

const ABOUT_THE_PROGRAM: &str = "\
It makes the test's calls and checks, prints the wrong elements, and writes each
output to a file. It exits with 0 if all is right, 1 if not, and 125 if it cannot
judge, so it can drive `git bisect run`. Add a word of the platform's name (OpenCL)
or a device's number (CUDA) to choose the device. REPRO_TIMEOUT sets the time limit
in seconds; use 0 under a debugger.
";

/// The command that builds the C program and why that cannot judge, or why there is no program.
type Alone = Result<(String, Option<String>), String>;

/// Writes into `folder`, which is empty. `run_folder` holds what the failure left behind.
pub fn write(run: &Run, run_folder: &Path, test: &Test, folder: &Path) -> anyhow::Result<()> {
    let options = suite::Options { resources: run.selection.resources.clone() };
    let suite = Suite::load(&run.selection.suites, &options, &|name| name == test.case)?;
    let case = suite
        .cases
        .first()
        .with_context(|| format!("the suite no longer has the case {}; name the suite with --suite", test.case))?;
    let variant = case.variants.iter().find(|variant| case.fingerprint(variant) == test.content);
    let variant = variant
        .with_context(|| format!("{} has changed since the run, so it would not show the same", case.file.place))?;
    let device = run.devices.iter().find(|device| device.id == test.device).context("this test had no device")?;

    excerpt::write(case, variant, folder)?;
    for file in &test.evidence.files {
        ensure!(
            Path::new(file).components().all(|part| matches!(part, Component::Normal(_))),
            "{file} is not inside the run's folder"
        );
        let bytes = fs::read(run_folder.join(file))
            .with_context(|| format!("cannot read {file} in {}", run_folder.display()))?;
        let name = Path::new(file).file_name().unwrap_or_default();
        put(&folder.join("actual").join(name), &bytes)?;
    }
    let stack = serde_json::json!({ "proofmark": run.proofmark, "started": run.started, "machine": run.machine, "device": device, "test": test });
    put(&folder.join("stack.json"), &serde_json::to_vec_pretty(&stack)?)?;
    let limit = variant.header.time_limit(device.info.nature);
    let recording = match test.status {
        Status::Skip => Err("the device skips it".into()),
        _ => recorder::record(case, variant, &device.info),
    };
    let alone = match recording {
        Ok((tape, language)) => Ok((program::write(&tape, language, limit, &folder.join("standalone"))?, tape.doubt)),
        Err(why) => Err(why),
    };
    put(&folder.join("README.txt"), crate::text::printable(&readme(run, device, test, case, variant, alone)).as_bytes())
}

fn put(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    Ok(crate::disk::write_whole(path, |file| file.write_all(bytes))?)
}

fn readme(run: &Run, device: &Device, test: &Test, case: &Case, variant: &Variant, alone: Alone) -> String {
    let message = test.text_without_repeat();
    let mut text = format!("{}: {}\n\n{}\n\n", test.name, test.status, indent(message, "    "));
    let system = run.machine.os.as_deref().unwrap_or("an unknown system");
    let seen_on = crate::report::summary::describe(device);
    let _ = writeln!(text, "Seen on {seen_on}\nwith {system}, {}.\n", run.machine.kernel);
    text += "cases/ holds the test. stack.json has every version and setting.\n";
    text.extend((!test.evidence.files.is_empty()).then_some("actual/ holds what the device returned.\n"));
    let tier = if variant.header.tier == Tier::Exhaustive { " --tier exhaustive" } else { "" };
    let filter = shell_word(&crate::results::name::of_test(&case.file.name, &variant.name, ""));
    let _ = writeln!(
        text,
        "\nTo run it with proofmark {}, in this folder:\n\n    proofmark run {filter} --suite . --device {}{tier}",
        run.proofmark, device.info.api
    );
    let _ = match alone {
        Ok((command, doubt)) => {
            let doubt = doubt.map(|doubt| format!("\nThis one cannot judge: {doubt}.\n")).unwrap_or_default();
            write!(
                text,
                "\nWithout proofmark:\n\n    cd standalone && {command} && ./repro\n\n{ABOUT_THE_PROGRAM}{doubt}"
            )
        }
        Err(why) => writeln!(text, "\nThere is no C program, since this test cannot be recorded: {why}."),
    };
    text
}

//! The `proofmark` program, with one file for each command.
//!
//! It reads flags, calls the other folders, prints, and chooses the exit status. Nothing imports it but `main.rs`.

mod baseline;
mod bless;
mod check;
mod compare;
mod devices;
mod hunt;
mod init;
mod inspect;
mod list;
mod progress;
mod report;
mod repro;
mod resume;
mod resume_devices;
mod resume_flags;
mod run;
mod selection;
mod selftest;
mod soak;
mod starter;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::text::say;

/// A declarative conformance test suite for accelerators.
#[derive(Parser)]
#[command(
    name = "proofmark",
    version,
    after_help = "Exit status: 0 good; 1 the device or the update is not good; 2 proofmark could not do the job."
)]
enum Command {
    /// Show the devices, and what was looked for where there is none
    Devices(devices::Args),
    /// Find every mistake in a suite, without opening a device
    Check(check::Args),
    /// Name the tests that `run` would run
    List(list::Args),
    /// Run tests, and write results.json and junit.xml
    Run(run::Args),
    /// Write golden digests, from the host reference or a device that you trust
    Bless(bless::Args),
    /// Corrupt what devices return, and name the cases that do not notice
    Selftest(selftest::Args),
    /// Decide from the runs before and after an update whether it is safe
    Compare(compare::Args),
    /// Merge runs and write reports
    Report(report::Args),
    /// Print a list of known failures that excuses those of some runs, and nothing worse
    Baseline(baseline::Args),
    /// Hunt for silent corruption for a length of time
    Soak(soak::Args),
    /// Search for miscompilations with generated kernels, and leave a small case for each cause
    Hunt(hunt::Args),
    /// Describe a network binary graph, with no driver
    Inspect(inspect::Args),
    /// Write a small folder that shows one failure, to send to a vendor
    Repro(repro::Args),
    /// Start a suite with a working case, or a case from a kernel's parameters
    Init(init::Args),
    /// Print the JSON Schema of case files, for editors
    Schema,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Good = 0,
    /// The device or the update is not good.
    Bad = 1,
    /// proofmark could not do the job.
    Unable = 2,
}

impl Exit {
    fn good_if(is_good: bool) -> Self {
        if is_good { Self::Good } else { Self::Bad }
    }

    /// Prints the problems, which make the outcome bad if there are any.
    fn after_printing(problems: &[String]) -> Self {
        problems.iter().for_each(|problem| crate::text::warn(format!("problem: {problem}")));
        Self::good_if(problems.is_empty())
    }
}

pub fn main() -> ExitCode {
    crate::run::worker::serve_if_asked();
    let outcome = match Command::parse() {
        Command::Devices(args) => devices::run(args),
        Command::Check(args) => check::run(args),
        Command::List(args) => list::run(args),
        Command::Run(args) => run::run(args),
        Command::Bless(args) => bless::run(args),
        Command::Selftest(args) => selftest::run(args),
        Command::Compare(args) => compare::run(args),
        Command::Report(args) => report::run(args),
        Command::Baseline(args) => baseline::run(args),
        Command::Soak(args) => soak::run(args),
        Command::Hunt(args) => hunt::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Repro(args) => repro::run(args),
        Command::Init(args) => init::run(args),
        Command::Schema => {
            say(format!("{:#}", crate::suite::schema::case_schema()));
            Ok(Exit::Good)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "proofmark", &mut script);
            say(String::from_utf8_lossy(&script));
            Ok(Exit::Good)
        }
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        crate::keys::print_error(&error);
        Exit::Unable
    }) as u8)
}

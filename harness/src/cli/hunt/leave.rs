//! Files a finding under its cause, and writes its case.

use std::fs;
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::Context;
use clap::ValueEnum;

use super::Hunt;
use super::bench::{Bench, Failure, execute, executor, kind_of};
use super::causes::{Cause, Filed};
use crate::op::generate::{Elements, Grammar, Pack, Shape, Solved, shape};
use crate::results::{Evidence, Kind, Rerun, Test, name};
use crate::run::ProbedDevice;
use crate::tensor::sha256;
use crate::text::{file_name, shell_word};

/// One case for each cause.
pub const FOUND: &str = "found";
/// Cases of other shapes that were put down to those causes.
const ALIKE: &str = "alike";

pub struct Finding {
    pub kernels: Vec<Solved>,
    pub failure: Failure,
    /// What the first kernel was grown from.
    pub origin: (Grammar, u32),
    /// The shrinker came to its end.
    pub is_shrunk: bool,
}

/// What has failed, as a case.
pub struct Specimen {
    /// What it was grown from, in words.
    pub origin: String,
    pub is_shrunk: bool,
    pub shape: Shape,
    /// What else is known of it, in a sentence.
    pub remark: String,
    /// Without `about` and `timeout`.
    pub case: String,
    pub hang_limit: Duration,
}

pub fn leave(hunt: &Hunt, bench: &mut Bench, finding: Finding) -> anyhow::Result<()> {
    let Finding { kernels, failure, origin: (grammar, seed), is_shrunk } = finding;
    let shape = shape(&kernels);
    // This spares the builds without optimisation.
    if hunt.causes.lock().unwrap().count_again(&bench.device.id, failure.kind, &failure.marks(|| shape.clone())) {
        return Ok(());
    }
    let pack = bench.pack(&kernels);
    let grammar = grammar.to_possible_value().expect("no grammar is hidden");
    let specimen = Specimen {
        origin: format!("Seed {seed} of the {} grammar", grammar.get_name()),
        is_shrunk,
        shape,
        hang_limit: bench.long_limit(&pack),
        remark: unoptimised(bench, &pack),
        case: pack.case(Elements::Listed),
    };
    file(hunt, &bench.device, specimen, failure)
}

pub fn file(hunt: &Hunt, device: &Arc<ProbedDevice>, specimen: Specimen, failure: Failure) -> anyhow::Result<()> {
    let Specimen { origin, is_shrunk, shape, remark, case, hang_limit } = specimen;
    let kind = failure.kind;
    let marks = failure.marks(|| shape.clone());
    let name = case_name(&device.id, kind, &shape, &marks);
    let about = format!(
        "{origin}, {}, on {} with driver {}: {kind}. {remark}.",
        if is_shrunk { "shrunk" } else { "not fully shrunk" },
        device.info.name,
        device.info.driver,
    );
    let timeout = if kind == Kind::Timeout { format!("timeout = {}\n", hang_limit.as_secs()) } else { String::new() };
    let case = format!("about = {}\n{timeout}{case}", toml::Value::from(about));
    let path = hunt.folder.join(FOUND).join(format!("{name}.toml"));
    let known = hunt.known.reason(&device.id, kind, &marks);
    let seconds = hunt.start.elapsed().as_secs_f64();
    let test = Test {
        name: name::of_test(&name, "", &device.id),
        case: name,
        known_failure: known,
        evidence: Evidence::default(),
        ..failure.test
    };
    let cause = Cause::new(kind, marks, remark, seconds, with_repeat(test, &path));

    // The lock also keeps two threads from writing or moving one file.
    let mut causes = hunt.causes.lock().unwrap();
    let replaced = match causes.file(cause.clone()) {
        Filed::Again => return Ok(()),
        Filed::Alike => return write(&alike(hunt, &cause.test.case), &case),
        Filed::New { replaced } => replaced,
    };
    write(&path, &case)?;
    for name in replaced {
        let path = hunt.folder.join(FOUND).join(format!("{name}.toml"));
        write(&alike(hunt, &name), &fs::read_to_string(&path)?)?;
        fs::remove_file(path)?;
    }
    drop(causes);
    hunt.progress.announce(format!("after {seconds:.0} s: {cause}"));
    hunt.stopped.fetch_or(hunt.args.run.fail_fast && cause.test.is_new_failure(), Ordering::Relaxed);

    // The case itself is run in a fresh worker. If it was moved meanwhile, it no longer stands for a cause.
    let executor = executor(hunt.plan, &path::absolute(hunt.folder)?);
    if let Ok(again) = execute(&executor, device, &path::absolute(&path)?) {
        let test = match kind_of(&again) {
            Some(_) => Test { known_failure: cause.test.known_failure, ..with_repeat(again, &path) },
            None => Test { rerun: Some(Rerun { status: again.status, message: None }), ..cause.test },
        };
        hunt.causes.lock().unwrap().confirm(test);
    }
    Ok(())
}

/// Where the shape does not tell the cause, or is cut short, a digest keeps the name apart from others.
fn case_name(device: &str, kind: Kind, shape: &Shape, marks: &Shape) -> String {
    const LONGEST: usize = 90;
    let kind = kind.to_string().replace(' ', "-");
    let words = [device, &kind].into_iter().chain(shape.iter().map(String::as_str));
    let name = file_name(&Vec::from_iter(words).join("-"));
    if name.len() <= LONGEST && shape == marks {
        return name;
    }
    format!("{name:.LONGEST$}-{:.8}", sha256(format!("{marks:?}").as_bytes()))
}

/// Says whether turning optimisation off mends the kernels.
fn unoptimised(bench: &mut Bench, pack: &Pack) -> String {
    let options = pack.dialect.unoptimised_builds;
    if options.is_empty() {
        return "No option turns optimisation off".into();
    }
    for option in options {
        match bench.attempt_within(&Pack { options: &[option.to_string()], ..*pack }, bench.long_limit(pack)) {
            Ok(None) => return format!("Passes with {option}"),
            Ok(Some(_)) => {}
            Err(_) => return "Not tried with optimisation off".into(),
        }
    }
    format!("Fails with {} too", options.join(" or "))
}

fn with_repeat(mut test: Test, case: &Path) -> Test {
    test.message = Some(test.text_without_repeat().into());
    let suite = shell_word(&case.to_string_lossy());
    test.set_repeat(format!("proofmark run --suite {suite} --device {}", shell_word(&test.device)));
    test
}

fn alike(hunt: &Hunt, name: &str) -> PathBuf {
    hunt.folder.join(ALIKE).join(format!("{name}.toml"))
}

fn write(path: &Path, case: &str) -> anyhow::Result<()> {
    fs::create_dir_all(crate::disk::folder_of(path))
        .and_then(|()| crate::disk::write_whole(path, |file| file.write_all(case.as_bytes())))
        .with_context(|| format!("cannot write {}", path.display()))
}

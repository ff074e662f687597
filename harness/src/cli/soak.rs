//! `proofmark soak`

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use anyhow::bail;
use indicatif::{HumanBytes, HumanDuration};

use super::Exit;
use super::selection::{RunFlags, SelectionFlags};
use crate::device::Nature;
use crate::keys::{Value, evaluate};
use crate::op::pattern::GRAIN;
use crate::report::{load, summary};
use crate::results::journal::Event;
use crate::results::{Run, Standing, Test, Tier, name};
use crate::run::{Job, Options, Plan, Session, interrupt};
use crate::text::{count, indent, say, shell_word, warn};

const BUNDLED_CASES: &str = "soak/";
const PROGRESS_INTERVAL: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    /// How long to go on, such as 90s, 30m or 12h. Tests that have started are finished
    #[arg(long = "for", value_name = "DURATION", value_parser = duration)]
    length: Duration,
    #[command(flatten)]
    selection: SelectionFlags,
    /// How much of each device's memory to fill, such as 512MiB [default: most of it]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<u64>,
    /// The first test's seed [default: a fresh one]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..1 << 63))]
    seed: Option<u64>,
    #[command(flatten)]
    run: RunFlags,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let tier = args.selection.tier.unwrap_or(Tier::Exhaustive);
    let mut options = Options { memory: args.memory, ..args.run.apply(args.selection.options())? };
    options.selection.tier = tier;
    if options.selection.suites.is_empty() && options.selection.filters.is_empty() {
        options.selection.filters.push(BUNDLED_CASES.into());
    }
    let plan = Plan::new(options)?;
    let (mut jobs, digest) = plan.jobs()?;
    jobs.retain(|job| !job.device.info.is_host() || !plan.options.selection.devices.is_empty());
    if plan.problems().is_empty() && jobs.iter().all(|job| job.skip().is_some()) {
        let why = jobs.first().and_then(Job::skip).unwrap_or_else(|| "`proofmark devices` shows what is there".into());
        bail!("there is no device to soak: {why}");
    }

    interrupt::listen();
    let folder = args.run.out.map_or_else(Session::fresh_folder, Ok)?;
    let session = Session::start(&plan, 0, digest, Some(&folder))?;
    let first_seed = args.seed.unwrap_or_else(fresh_seed);
    say(format!("soaking for {}, from seed {first_seed}", humantime::format_duration(args.length)));
    let watcher =
        Watcher { start: Instant::now(), length: args.length, fail_fast: args.run.fail_fast, state: Mutex::default() };
    let mut seeds = first_seed..;
    while !jobs.is_empty() && !watcher.is_over() {
        let cycle: Vec<_> = jobs.iter().zip(&mut seeds).map(|(job, seed)| seeded(job, seed)).collect();
        session.run(&cycle, &|test| watcher.observe(test));
        let state = watcher.state.lock().unwrap();
        jobs.retain(|job| !state.unrunnable.contains(&(job.fingerprint().into(), job.device.id.clone())));
    }
    let cut_short = watcher.start.elapsed() < args.length;
    // A soak runs for a time and not for a number of tests, so it counts what it ran as planned.
    let _ = session.record(Event::Planned(watcher.state.lock().unwrap().tests));
    let run = session.finish()?;

    say(format!("results: {}\n", shell_word(&folder.to_string_lossy())));
    run.problems.iter().for_each(|problem| say(format!("problem: {problem}")));
    say(totals(&run));
    let failures = run.tests.iter().filter(|test| test.is_new_failure()).count();
    let (exit, verdict) = match failures {
        1.. => (Exit::Bad, format!("FAILED: {} went wrong", count(failures, "test"))),
        _ if !run.problems.is_empty() => (Exit::Bad, "FAILED: see the problems above".into()),
        _ if cut_short || !run.is_good() || !run.tests.iter().any(|test| test.status.ran()) => {
            (Exit::Unable, "incomplete: the soak was cut short, or some tests could not be carried out".into())
        }
        _ => (Exit::Good, "no corruption found".into()),
    };
    let on_hardware = run.tested(|device| device.nature == Nature::Hardware);
    let caveat = if on_hardware { "" } else { "; no hardware accelerator was tested" };
    say(format!("{verdict} in {:.0} s{caveat}", run.seconds));
    Ok(exit)
}

fn seeded(job: &Job, seed: u64) -> Job {
    let name = name::of_test(&job.case.file.name, &format!("{},seed={seed}", job.variant().name), &job.device.id);
    Job { name, seed, ..job.clone() }
}

/// It has 40 bits, so that a JSON reader which stores numbers as doubles does not round it.
pub(super) fn fresh_seed() -> u64 {
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    1 + (crate::tensor::mix(now.as_nanos() as u64, std::process::id().into()) >> 24)
}

fn verified_bytes(test: &Test) -> u64 {
    test.evidence.sweep.as_ref().map_or(0, |sweep| sweep.bytes)
}

/// Prints failures as they come, and says when to stop.
struct Watcher {
    start: Instant,
    length: Duration,
    fail_fast: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    tests: usize,
    failures: usize,
    bytes: u64,
    last_line: Duration,
    /// The fingerprint and device of each test that could not run. Later cycles leave these out.
    unrunnable: Vec<(String, String)>,
}

impl Watcher {
    fn is_over(&self) -> bool {
        let failed = self.fail_fast && self.state.lock().unwrap().failures > 0;
        failed || self.start.elapsed() >= self.length || interrupt::happened()
    }

    fn observe(&self, test: &Test) -> ControlFlow<()> {
        let mut state = self.state.lock().unwrap();
        let now = self.start.elapsed();
        state.tests += 1;
        state.bytes += verified_bytes(test);
        state.failures += usize::from(test.is_new_failure());
        if !test.status.ran() {
            state.unrunnable.push((test.content.clone(), test.device.clone()));
        }
        if test.standing() == Standing::Failed {
            say(summary::failure(test));
        }
        if now > state.last_line + PROGRESS_INTERVAL {
            state.last_line = now;
            let left = HumanDuration(self.length.saturating_sub(now));
            warn(format!("{} verified, {} failed, {left} to go", HumanBytes(state.bytes), state.failures));
        }
        drop(state);
        if self.is_over() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

/// A line for each device, and below it how hard it was worked.
fn totals(run: &Run) -> String {
    let mut devices = BTreeMap::<_, Vec<_>>::new();
    run.tests.iter().for_each(|test| devices.entry(&test.device).or_default().push(test));
    let line = |(device, tests): (&String, Vec<&Test>)| {
        let bytes = tests.iter().map(|test| verified_bytes(test)).sum();
        let statuses = summary::occurrences(tests.iter().map(|test| test.status));
        let statuses: Vec<_> = statuses.iter().map(|(status, count)| format!("{count} {status}")).collect();
        let short = tests.iter().filter_map(|test| test.evidence.unallocated_bytes).max().map(HumanBytes);
        let short = short.map_or(String::new(), |bytes| format!("; up to {bytes} could not be allocated"));
        let details = indent(&load::text(&tests), "  ");
        format!("{device}: {} verified; {}{short}\n{details}", HumanBytes(bytes), statuses.join(", "))
            .trim_end()
            .to_string()
    };
    devices.into_iter().map(line).collect::<Vec<_>>().join("\n")
}

/// A bare number counts seconds.
pub(super) fn duration(text: &str) -> Result<Duration, String> {
    let length = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    length.ok().filter(|length| !length.is_zero()).ok_or("give a time above 0, such as 90s, 30m or 12h".into())
}

pub(super) fn size(text: &str) -> Result<u64, String> {
    match evaluate(text, &[]) {
        Ok(Value::Integer(bytes)) if (GRAIN.into()..=u64::MAX.into()).contains(&bytes) => Ok(bytes as u64),
        _ => Err("give 64KiB or more, in bytes, KiB, MiB or GiB".into()),
    }
}

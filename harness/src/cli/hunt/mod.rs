//! `proofmark hunt`
//!
//! Kernels are grown, interpreted and shrunk in this process. Workers get them as ordinary `kernel` cases, so a
//! kernel that crashes or hangs a driver can be shrunk like any other. The same goes for lists of commands.

mod bench;
mod causes;
mod examine;
mod known;
mod leave;
mod lists;
mod search;
mod tally;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use self::bench::Failure;
use self::causes::Causes;
use self::known::KnownShapes;
use self::search::{Game, Quarry};
use self::tally::Progress;
use super::Exit;
use super::selection::RunFlags;
use super::soak::{duration, fresh_seed};
use crate::device::Nature;
use crate::op::generate::Shape;
use crate::results::journal::Event;
use crate::results::{Run, Selection};
use crate::run::{Options, Plan, Session, interrupt};
use crate::text::{count, say, shell_word};

#[derive(clap::Args)]
pub struct Args {
    /// How long to go on, such as 90s, 30m or 12h. What has been found by then is still shrunk
    #[arg(long = "for", value_name = "DURATION", value_parser = duration)]
    length: Duration,
    /// Only devices such as opencl, opencl-pocl or cuda-nvidia-0 (repeats)
    #[arg(long = "device", value_name = "SELECTOR", value_delimiter = ',')]
    devices: Vec<String>,
    /// Only kernels of this kind, or lists of commands (repeats) [default: all]
    #[arg(long = "grammar", value_name = "GRAMMAR", value_delimiter = ',')]
    grammars: Vec<Game>,
    /// The first seed [default: a fresh one]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// The longest time to spend on shrinking one finding
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "30s")]
    shrink: Duration,
    /// An earlier hunt, whose causes count as known (repeats)
    #[arg(long, value_name = "DIR")]
    known: Vec<PathBuf>,
    /// Count known causes as new
    #[arg(long, conflicts_with = "known")]
    strict: bool,
    /// The runner's settings [default: PROOFMARK_CONFIG, or ./proofmark.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    run: RunFlags,
}

/// What all the searching threads share.
struct Hunt<'a> {
    args: &'a Args,
    plan: &'a Plan,
    folder: &'a Path,
    known: KnownShapes,
    start: Instant,
    first_seed: u32,
    seeds_taken: AtomicU32,
    stopped: AtomicBool,
    causes: Mutex<Causes>,
    progress: Progress,
}

impl Hunt<'_> {
    fn is_over(&self) -> bool {
        self.start.elapsed() >= self.args.length || self.stopped.load(Ordering::Relaxed) || interrupt::happened()
    }

    /// Seeds that no other thread gets.
    fn take_seeds(&self, count: u32) -> impl Iterator<Item = u32> + use<> {
        let first = self.first_seed.wrapping_add(self.seeds_taken.fetch_add(count, Ordering::Relaxed));
        (0..count).map(move |index| first.wrapping_add(index))
    }

    /// Counts a finding that need not be shrunk: its complaint has been seen, or time is short and a cause may explain it.
    fn can_pass_over(&self, quarry: &Quarry, failure: &Failure, marks: &Shape) -> bool {
        let device = &quarry.device.id;
        if failure.complaint().is_some() && self.causes.lock().unwrap().count_again(device, failure.kind, marks) {
            return true;
        }
        let is_pressed = self.is_over() || quarry.tally().has_shrunk_enough();
        let is_left = is_pressed && self.causes.lock().unwrap().may_explain(device, failure.kind, marks);
        quarry.tally().unshrunk += usize::from(is_left);
        is_left
    }

    /// How long a finding may be shrunk. Several may be in hand when the time is up, and together they get one's time.
    fn patience(&self) -> Duration {
        let left = self.args.length.saturating_add(self.args.shrink).saturating_sub(self.start.elapsed());
        self.args.shrink.min(left)
    }
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let selection = Selection { devices: args.devices.clone(), ..Selection::default() };
    let options =
        Options { selection, config: args.config.clone(), strict: args.strict, no_rerun: true, ..Options::default() };
    let plan = Plan::new(args.run.apply(options)?.absolute())?;
    let known = KnownShapes::load(&plan, &args.known)?;
    let quarries = Quarry::among(&plan);
    if plan.problems().is_empty() {
        plan.check_selectors()?;
        if let Some(busy) = plan.devices().iter().find_map(|device| device.obstacle()) {
            anyhow::bail!("{busy}; leave it out with --device");
        }
        ensure!(!quarries.is_empty(), "no selected device builds kernels; `proofmark devices` shows what is there");
    }

    interrupt::listen();
    let folder = args.run.out.clone().map_or_else(Session::fresh_folder, Ok)?;
    let session = Session::start(&plan, 0, String::new(), Some(&folder))?;
    let found = folder.join(leave::FOUND);
    std::fs::create_dir_all(&found).with_context(|| format!("cannot make the folder {}", found.display()))?;
    let first_seed = args.seed.unwrap_or_else(|| fresh_seed() as u32);
    say(format!("hunting for {}, from seed {first_seed}", humantime::format_duration(args.length)));
    let hunt = Hunt {
        args: &args,
        plan: &plan,
        folder: &folder,
        known,
        start: Instant::now(),
        first_seed,
        seeds_taken: AtomicU32::new(0),
        stopped: AtomicBool::new(false),
        causes: Mutex::default(),
        progress: Progress::new(args.length),
    };
    std::thread::scope(|scope| {
        for quarry in quarries.iter().flat_map(|quarry| std::iter::repeat_n(quarry, quarry.workers)) {
            scope.spawn(|| session.add_problems(search::search(&hunt, quarry)));
        }
    });
    let seconds = hunt.start.elapsed().as_secs_f64();
    hunt.progress.finish();

    let causes = hunt.causes.into_inner().unwrap();
    let searches = quarries.iter().map(|quarry| quarry.tally().test(quarry, first_seed, seconds));
    let tests: Vec<_> = searches.chain(causes.tests()).collect();
    let _ = session.record(Event::Planned(tests.len()));
    tests.into_iter().for_each(|test| _ = session.record(Event::Test(Box::new(test))));
    let run = session.finish()?;
    known::save(&causes, &folder)?;

    say(format!("results: {}\n", shell_word(&folder.to_string_lossy())));
    run.problems.iter().for_each(|problem| say(format!("problem: {problem}")));
    quarries.iter().for_each(|quarry| say(format!("{}: {}", quarry.device.id, quarry.tally().summary(seconds))));
    causes.iter().for_each(|cause| say(format!("  {cause}")));
    Ok(verdict(&run))
}

fn verdict(run: &Run) -> Exit {
    let new = run.tests.iter().filter(|test| test.is_new_failure()).count();
    let known = run.tests.iter().filter(|test| test.known_failure.is_some()).count();
    let (exit, verdict) = match new {
        1.. => (Exit::Bad, format!("FAILED: {}, {known} known", count(new, "new cause"))),
        _ if !run.problems.is_empty() => (Exit::Bad, "FAILED: see the problems above".into()),
        _ if interrupt::happened() || !run.is_good() => {
            (Exit::Unable, "incomplete: the hunt was cut short, or could not be carried out".into())
        }
        _ => (Exit::Good, format!("nothing new, and {}", count(known, "known cause"))),
    };
    let on_hardware = run.tested(|device| device.nature == Nature::Hardware);
    let caveat = if on_hardware { "" } else { "; no hardware accelerator was tested" };
    say(format!("{verdict}, in {:.0} s{caveat}", run.seconds));
    exit
}

//! Tries fresh seeds on one device until the time is up.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use clap::ValueEnum;
use clap::builder::PossibleValue;

use super::Hunt;
use super::bench::Bench;
use super::examine::{Suspect, examine, isolate};
use super::lists::try_list;
use super::tally::Tally;
use crate::device::{Nature, Service};
use crate::language::Dialect;
use crate::op::generate::Grammar::{self, Arithmetic, ControlFlow, Mixed};
use crate::op::generate::shape;
use crate::run::{BYTES_PER_WORKER, Plan, ProbedDevice, api_named, interrupt};

const LISTS_PER_TURN: u32 = 8;

/// A device that is hunted on.
pub struct Quarry {
    pub device: Arc<ProbedDevice>,
    pub dialect: &'static Dialect,
    pub workers: usize,
    tally: Mutex<Tally>,
}

impl Quarry {
    /// The plan's devices that build kernels, with the cores shared among them.
    pub fn among(plan: &Plan) -> Vec<Self> {
        let with_dialect = |device: Arc<ProbedDevice>| {
            let dialect = Dialect::of(api_named(&device.info.api)?)?;
            ControlFlow.needs(dialect).unmet(&device.info).is_none().then_some((device, dialect))
        };
        let devices: Vec<_> = plan.devices().into_iter().filter_map(with_dialect).collect();
        let share = std::thread::available_parallelism().map_or(1, usize::from).div_ceil(devices.len().max(1));
        let quarry = |(device, dialect): (Arc<ProbedDevice>, _)| {
            let room =
                device.hardware().map_or(share, |_| (device.info.limits.memory_bytes / BYTES_PER_WORKER) as usize);
            let workers = plan.options.jobs.unwrap_or(share.min(room).max(1));
            Self { device, dialect, workers, tally: Mutex::default() }
        };
        devices.into_iter().map(quarry).collect()
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap()
    }

    pub fn is_hardware(&self) -> bool {
        self.device.info.nature == Nature::Hardware
    }

    /// What to try in turn, with the sizes of packs. Compilers for GPUs mostly go wrong in arithmetic. Those for
    /// processors go wrong around barriers, and so often that a large pack would seldom get through.
    fn rotation(&self, chosen: &[Game]) -> Vec<(Game, u32)> {
        let packs = match self.is_hardware() {
            true => [vec![(Arithmetic, 128); 6], vec![(Mixed, 32), (Mixed, 32), (ControlFlow, 8)]].concat(),
            false => vec![(ControlFlow, 4), (Mixed, 4), (ControlFlow, 4), (Arithmetic, 32)],
        };
        let packs =
            packs.into_iter().filter(|(grammar, _)| grammar.needs(self.dialect).unmet(&self.device.info).is_none());
        let has_queues = api_named(&self.device.info.api).is_some_and(|api| api.offers(Service::Queues));
        let lists = has_queues.then_some((Game::Lists, LISTS_PER_TURN));
        let all = packs.map(|(grammar, size)| (Game::Kernels(grammar), size)).chain(lists);
        all.filter(|(game, _)| chosen.is_empty() || chosen.contains(game)).collect()
    }
}

/// What is generated.
#[derive(Clone, Copy, PartialEq)]
pub enum Game {
    Kernels(Grammar),
    Lists,
}

impl ValueEnum for Game {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Kernels(ControlFlow), Self::Kernels(Arithmetic), Self::Kernels(Mixed), Self::Lists]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::Kernels(grammar) => grammar.to_possible_value(),
            Self::Lists => Some(PossibleValue::new("commands").help("Lists of commands on several queues")),
        }
    }
}

/// Gives what went wrong with the driver between trials.
pub fn search(hunt: &Hunt, quarry: &Quarry) -> Vec<String> {
    let mut problems = Vec::new();
    let searched = Bench::new(hunt, quarry).and_then(|mut bench| {
        let rotation = quarry.rotation(&hunt.args.grammars);
        // However short the hunt, each worker tries one pack.
        let mut packs = rotation.iter().take(1).chain(rotation.iter().cycle().skip(1).take_while(|_| !hunt.is_over()));
        let searched = packs.try_for_each(|(game, size)| {
            bench.renew_if_worn();
            match game {
                Game::Kernels(grammar) => try_pack(hunt, &mut bench, *grammar, *size),
                Game::Lists => hunt.take_seeds(*size).try_for_each(|seed| try_list(hunt, &mut bench, seed)),
            }
        });
        problems = bench.renew();
        searched
    });
    if let (Err(error), false) = (searched, interrupt::happened()) {
        quarry.tally().error.get_or_insert(format!("{error:#}"));
    }
    problems
}

fn try_pack(hunt: &Hunt, bench: &mut Bench, grammar: Grammar, size: u32) -> anyhow::Result<()> {
    let quarry = bench.quarry;
    let start = Instant::now();
    let grown = hunt.take_seeds(size).map(|seed| (seed, grammar.grow(seed.into(), quarry.dialect.language)));
    let (seeds, kernels): (Vec<_>, Vec<_>) =
        grown.filter(|(_, solved)| solved.kernel.group_size <= quarry.device.info.limits.group_size).unzip();
    let growing = start.elapsed();
    let suspects = isolate(bench, &kernels, 0)?;
    {
        let mut tally = quarry.tally();
        tally.kernels += kernels.len();
        tally.findings += suspects.len();
        tally.growing += growing;
        tally.running += start.elapsed() - growing;
    }
    hunt.progress.add(kernels.len(), suspects.len());

    for Suspect { range, failure } in suspects {
        let origin = (grammar, seeds[range.start]);
        let kernels = &kernels[range];
        if hunt.can_pass_over(quarry, &failure, &failure.marks(|| shape(kernels))) {
            continue;
        }
        let start = Instant::now();
        examine(hunt, bench, kernels, failure, origin, hunt.patience())?;
        quarry.tally().add_shrinking(start.elapsed());
    }
    Ok(())
}

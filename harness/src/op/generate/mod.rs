//! `generate`: small race-free kernels grown from a seed, with a host interpreter as the oracle.

mod compute;
mod edges;
mod exchange;
mod form;
mod grammar;
mod grow;
mod interpret;
mod meanings;
mod mix;
mod operator;
mod pack;
mod palette;
mod print;
mod reproduce;
mod shape;
mod shrink;
mod solved;
mod spell;
mod syntax;
mod target;
#[cfg(test)]
mod tests;
mod trim;
mod walk;

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::Deserialize;

pub use self::grammar::Grammar;
pub use self::pack::{Elements, Pack};
pub use self::shape::{Shape, shape};
pub use self::shrink::shrink;
pub use self::solved::Solved;
use self::target::Target;
use super::{Operation, OperationKeys};
use crate::attempt::{Attempt, Fault};
use crate::device::{Api, Device, Language, Needs};
use crate::keys::{Files, Mistake, Mistakes};
use crate::language::Dialect;

const MAX_BATCH: u64 = 256;

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "cli", schemars(rename = "GenerateCase"))]
pub struct Keys {
    /// Picks the kernel. A seed gives the same one on every machine.
    seed: u32,
    /// What the kernel is made of; `control_flow` by default.
    #[serde(default)]
    grammar: Grammar,
    /// How many seeds, from `seed` on, this one test runs; 1 by default.
    count: Option<u64>,
    /// How many neighbouring seeds share one program; 16 by default.
    batch: Option<u64>,
    /// Seconds to spend on making a failing kernel smaller; 20 by default. Keep it below `timeout`.
    shrink: Option<u16>,
    #[serde(default)]
    opencl_options: Vec<String>,
    #[serde(default)]
    cuda_options: Vec<String>,
}

impl OperationKeys for Keys {
    fn check(self, _: &Files) -> Result<Box<dyn Operation>, Mistakes> {
        let seed = u64::from(self.seed);
        let size = self.batch.unwrap_or(16);
        if !(1..=MAX_BATCH).contains(&size) {
            return Err(Mistake::new("batch", format!("a program holds 1 to {MAX_BATCH} kernels")).into());
        }
        let batch = match self.count {
            None => seed - seed % size..seed - seed % size + size,
            Some(_) if self.batch.is_some() => {
                return Err(Mistake::new("batch", "the seeds of `count` share a program; leave `batch` out").into());
            }
            Some(count @ 1..=MAX_BATCH) => seed..seed + count,
            Some(_) => return Err(Mistake::new("count", format!("a test runs 1 to {MAX_BATCH} seeds")).into()),
        };
        let patience = Duration::from_secs(self.shrink.unwrap_or(20).into());
        let options = vec![(Language::OpenclC, self.opencl_options), (Language::CudaCpp, self.cuda_options)];
        Ok(Box::new(Generate {
            grammar: self.grammar,
            seed: self.count.is_none().then_some(seed),
            batch,
            patience,
            options,
        }))
    }
}

struct Generate {
    grammar: Grammar,
    /// The seed of the batch that this test runs, unless it runs them all.
    seed: Option<u64>,
    batch: Range<u64>,
    patience: Duration,
    /// The compiler's options, for each language that has a key for them.
    options: Vec<(Language, Vec<String>)>,
}

impl Generate {
    /// The batch's kernels. Its tests run one after another, so the latest batch is kept.
    fn kernels(&self, language: Language) -> Arc<[Solved]> {
        type Batch = ((Grammar, Language, Range<u64>), Arc<[Solved]>);
        static LATEST: Mutex<Option<Batch>> = Mutex::new(None);
        let wanted = (self.grammar, language, self.batch.clone());
        let grow = |seed| self.grammar.grow(seed, language);
        let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
        latest.take_if(|(kept, _)| *kept != wanted);
        latest.get_or_insert_with(|| (wanted, self.batch.clone().map(grow).collect())).1.clone()
    }
}

impl Operation for Generate {
    fn needs(&self, api: &Api) -> Option<Needs> {
        Some(self.grammar.needs(Dialect::of(api)?))
    }

    fn run(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault> {
        let dialect = Dialect::of(attempt.api).expect("a test exists only on APIs that have a dialect");
        let options = self.options.iter().find(|(language, _)| *language == dialect.language);
        let target = Target { device, dialect, options: options.map_or(&[], |(_, options)| options) };
        let kernels = self.kernels(dialect.language);
        let index = self.seed.map(|seed| (seed - self.batch.start) as usize);
        let pack = Pack::new(index.map_or(&kernels, |index| &kernels[index..=index]), dialect, attempt.device);
        let pack = Pack { options: target.options, ..pack };
        attempt.evidence.path = Some("kernel".into());

        // Saved beforehand, since a crash or a hang leaves no chance to.
        let saved = attempt.save("generated.toml", pack.case(Elements::Listed).as_bytes());
        let outcome = match index {
            Some(index) => target.run(&*target.build(&kernels)?, &kernels, index, attempt),
            None => target.run_together(&pack, attempt),
        };
        match outcome {
            Err(mut fault) if fault.is_wrong_answer() => {
                let Some(wrong) = index.or_else(|| pack.first_blamed(&fault)) else { return Err(fault) };
                if index.is_none() {
                    fault = fault.noting(format!("seed {} is among the wrong ones", self.batch.start + wrong as u64));
                }
                if attempt.brief || self.patience.is_zero() {
                    return Err(fault);
                }
                Err(reproduce::reproduce(&target, &kernels[wrong], fault, self.patience, attempt))
            }
            Err(fault) if fault.status().is_failure() => Err(fault),
            outcome => {
                if let Some(path) = saved.filter(|path| std::fs::remove_file(path).is_ok()) {
                    attempt.evidence.files.clear();
                    let _ = path.parent().map(std::fs::remove_dir);
                }
                outcome
            }
        }
    }
}

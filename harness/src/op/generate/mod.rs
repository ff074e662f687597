//! `generate`: small race-free kernels grown from a seed, with a host interpreter as the oracle.

mod grow;
mod interpret;
mod operator;
mod print;
mod reproduce;
mod shrink;
mod syntax;
mod target;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::Deserialize;

use self::interpret::Solved;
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
        let first = seed - seed % size;
        let patience = Duration::from_secs(self.shrink.unwrap_or(20).into());
        let options = vec![(Language::OpenclC, self.opencl_options), (Language::CudaCpp, self.cuda_options)];
        Ok(Box::new(Generate { seed, batch: first..first + size, patience, options }))
    }
}

struct Generate {
    seed: u64,
    batch: Range<u64>,
    patience: Duration,
    /// The compiler's options, for each language that has a key for them.
    options: Vec<(Language, Vec<String>)>,
}

impl Generate {
    /// The batch's kernels. Its tests run one after another, so the latest batch is kept.
    fn kernels(&self) -> Arc<[Solved]> {
        type Batch = (Range<u64>, Arc<[Solved]>);
        static LATEST: Mutex<Option<Batch>> = Mutex::new(None);
        let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
        latest.take_if(|(seeds, _)| *seeds != self.batch);
        latest.get_or_insert_with(|| (self.batch.clone(), self.batch.clone().map(grow::grow).collect())).1.clone()
    }
}

impl Operation for Generate {
    fn needs(&self, api: &Api) -> Option<Needs> {
        Some(Needs::compiler(Dialect::of(api)?.language))
    }

    fn run(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault> {
        let dialect = Dialect::of(attempt.api).expect("a test exists only on APIs that have a dialect");
        let options = self.options.iter().find(|(language, _)| *language == dialect.language);
        let target = Target { device, dialect, options: options.map_or(&[], |(_, options)| options) };
        let kernels = self.kernels();
        let index = (self.seed - self.batch.start) as usize;
        attempt.evidence.path = Some("kernel".into());

        // Saved beforehand, since a crash or a hang leaves no chance to.
        let saved = attempt.save("generated.toml", target.case(&kernels[index]).as_bytes());
        let program = target.build(&kernels)?;
        match target.run(&*program, &kernels, index, attempt) {
            Err(fault) if fault.is_wrong_answer() && !attempt.brief && !self.patience.is_zero() => {
                Err(reproduce::reproduce(&target, &kernels[index], fault, self.patience, attempt))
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

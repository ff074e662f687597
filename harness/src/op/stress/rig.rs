//! The kernel and its buffers, and the two launches that each batch gets.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::batch::{Batch, VARIANTS};
use super::corruption::{Corruption, Record};
use super::work::Work;
use crate::attempt::{Attempt, Fault, Guarded, Location, Log, Output, Round};
use crate::device::{Argument, Compute, Device, Launch, Program};
use crate::results::{Unit, UnitKind};
use crate::tensor::ElementType;
use crate::text::some_of;

/// How often a batch that went wrong is launched again.
const REPEATS: usize = 3;

/// A bit that the kernel flips in a work-item's first result.
#[derive(Clone, Copy)]
pub enum Plant {
    None,
    /// In every group: in this work-item of the first, the next of the second, and so on.
    Proof {
        item: usize,
        bit: u8,
    },
    /// In one work-item on this unit.
    Drill {
        unit: Unit,
        bit: u8,
    },
}

pub struct Rig<'a> {
    work: Work,
    compute: &'a dyn Compute,
    program: Arc<dyn Program>,
    items: usize,
    receipts: Output<'a, Guarded<'a>>,
    units: Guarded<'a>,
    log: Log<'a>,
    inputs: Guarded<'a>,
    digests: Guarded<'a>,
    pub kind: UnitKind,
    /// The units that have given a wrong result.
    pub faulty: BTreeSet<Unit>,
}

impl<'a> Rig<'a> {
    pub fn new(device: &'a dyn Device, attempt: &Attempt, work: Work) -> Result<Self, Fault> {
        let memory = device.memory()?;
        let compute = device.compute()?;
        let shape = work.shape();
        let groups = attempt.device.limits.compute_units.max(1) * shape.groups_in_sm;
        let items = groups * shape.group;
        let buffer = |name, size| Guarded::new(memory, attempt, name, size);
        Ok(Self {
            work,
            compute,
            program: compute.build(&work.source(attempt.api))?,
            items,
            receipts: Output::new(buffer("receipts", 4 * items)?, ElementType::U32, &[items]),
            units: buffer("units", 4 * items)?,
            // There is room for the faults of the proof, and as many real ones.
            log: Log::new(memory, attempt, 2 * groups.max(32), Record::HEADER_WORDS + work.words())?,
            inputs: buffer("inputs", work.input_bytes())?,
            digests: buffer("digests", 4 * VARIANTS * shape.team)?,
            kind: if let Work::Tensor(_) = work { UnitKind::TensorCore } else { UnitKind::ordinary(attempt.device) },
            faulty: BTreeSet::new(),
        })
    }

    pub fn results_in_a_pass(&self) -> usize {
        self.items * VARIANTS * self.work.shape().results()
    }

    /// Gives the time of the main launch, and how many results each unit verified.
    pub fn try_batch(
        &mut self,
        attempt: &mut Attempt,
        round: Round,
        batch: &Batch,
        passes: u32,
        drill: Plant,
    ) -> Result<(Duration, BTreeMap<Unit, u64>), Fault> {
        let inputs = batch.inputs();
        self.inputs.write(&inputs)?;
        self.digests.write(bytemuck::cast_slice(&batch.digests))?;
        let mut found = self.prove_checker(batch)?;

        self.receipts.prepare(round)?;
        let time = self.launch(passes, drill)?;
        let logged = self.log.take()?;
        let units: Vec<_> = self.units.words(0..self.items)?.into_iter().map(Unit).collect();
        found.add_logged(&logged);
        let receipts = batch.receipts(passes);
        self.receipts.check(attempt, round, |_, bytes| {
            found.check_receipts(&receipts, &bytemuck::pod_collect_to_vec(bytes), &units);
            Ok(())
        })?;

        let mut results = BTreeMap::new();
        let of_one_item = u64::from(passes) * (self.results_in_a_pass() / self.items) as u64;
        units.chunk_by(Unit::eq).for_each(|run| *results.entry(run[0]).or_default() += run.len() as u64 * of_one_item);
        if found.is_empty() {
            if let Plant::Drill { unit, .. } = drill {
                return Err(Fault::Error(format!("no bit could be planted: no work ran on {}", unit.name(self.kind))));
            }
            self.units.check_guards_of_first(4 * self.items)?;
            return self.inputs.check_unchanged(&inputs).map(|()| (time, results));
        }
        self.faulty = found.units();
        let repeat = |_| self.launch(passes, drill).and_then(|_| self.log.take());
        let repeats: Result<Vec<_>, _> = (0..if attempt.brief { 0 } else { REPEATS }).map(repeat).collect();
        let total = passes as usize * self.results_in_a_pass();
        let wrong = found.report(attempt, self.kind, total, results.len(), repeats.as_deref().unwrap_or_default());
        let later = repeats.and_then(|_| self.inputs.check_unchanged(&inputs)).err();
        Err(later.into_iter().fold(wrong, Fault::and))
    }

    /// Has the checker report a planted fault in every group. Those reports carry all of a work-item's results, so
    /// the host sees a sample of them too. Gives what is wrong beyond the planted bits.
    fn prove_checker<'b>(&self, batch: &'b Batch) -> Result<Corruption<'b>, Fault> {
        let group = self.work.shape().group;
        let item = batch.seed as usize % group;
        let bit = (batch.seed >> 59) as u8;
        self.launch(1, Plant::Proof { item, bit })?;
        let mut logged = self.log.take()?;
        let mut missed: BTreeSet<_> = (0..self.items / group).collect();
        logged.records.retain_mut(|words| {
            let record = Record::read(words);
            let number = record.item / group;
            let is_planted = record.item % group == (item + number) % group && record.variant == VARIANTS - 1;
            if !is_planted || !missed.remove(&number) {
                return true;
            }
            words[Record::HEADER_WORDS] ^= 1 << bit;
            let is_wrong = !Record::read(words).is_right(batch);
            logged.count -= u32::from(!is_wrong);
            is_wrong
        });
        let mut found = Corruption::new(batch);
        found.add_logged(&logged);
        if found.is_empty() && !missed.is_empty() {
            let groups = some_of(missed, 8);
            return Err(Fault::misbehaviour(format!("the checker did not report the fault planted in group {groups}")));
        }
        Ok(found)
    }

    fn launch(&self, passes: u32, plant: Plant) -> Result<Duration, Fault> {
        let (proof, drill, flip) = match plant {
            Plant::None => (u32::MAX, u32::MAX, 0),
            Plant::Proof { item, bit } => (item as u32, u32::MAX, 1 << bit),
            Plant::Drill { unit, bit } => (u32::MAX, unit.0, 1 << bit),
        };
        let variants = VARIANTS as u32;
        let values = [self.log.capacity as u32, passes * variants, variants, proof, drill, flip].map(u32::to_le_bytes);
        let buffers = [
            self.receipts.location.buffer(),
            self.units.buffer(),
            self.log.buffer(),
            self.inputs.buffer(),
            self.digests.buffer(),
        ];
        let mut arguments = Vec::from(buffers.map(Argument::Buffer));
        arguments.extend(values.iter().map(|value| Argument::Value(value)));
        arguments.extend(matches!(self.work, Work::Tensor(_)).then(|| Argument::Local(self.work.input_bytes())));
        let local = Some(&[self.work.shape().group][..]);
        let launch = Launch { entry: "stress", global: &[self.items], local, offset: None, arguments: &arguments };
        Ok(self.compute.launch(&*self.program, &launch)?)
    }
}

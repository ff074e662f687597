//! `gemm`: C = alpha A B + beta C, by a library or by a kernel.

mod bound;
mod checksums;
mod implementation;
mod inputs;
mod judge;
mod keys;
mod model;
mod overlay;
mod problem;
mod reference;
mod storage;
mod terms;
mod tuning;
mod types;

pub use keys::Keys;

use self::implementation::Implementation;
use self::inputs::{Data, Inputs};
use self::judge::Judge;
use self::problem::Problem;
use self::storage::{Place, Storage};
use super::Operation;
use crate::attempt::{Attempt, Fault, Guarded, Location, Output, Work};
use crate::device::{Api, Device, DeviceInfo, Needs};

const LARGE_BYTES: usize = 256 << 20;

struct Gemm {
    problem: Problem,
    inputs: Inputs,
    implementation: Implementation,
    label: Option<String>,
}

impl Operation for Gemm {
    fn needs(&self, api: &Api) -> Option<Needs> {
        let mut needs = self.implementation.needs(api, &self.problem)?;
        self.problem.sizes().into_iter().for_each(|size| needs.add_buffer(Guarded::size_with_guards(size)));
        Some(Needs { exclusive: self.is_large(), ..needs })
    }

    fn needs_on(&self, api: &Api, device: &DeviceInfo) -> Option<Needs> {
        let mut needs = self.needs(api)?;
        if self.inputs.data == Data::Modelled && model::rule(&self.problem, device).is_none() {
            needs.impossible.get_or_insert("needs a card whose tensor cores have a confirmed model".into());
        }
        Some(needs)
    }

    fn timed_by_default(&self) -> bool {
        true
    }

    fn run(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault> {
        let problem = &self.problem;
        let memory = device.memory()?;
        let api = attempt.api;
        let element = problem.c.element;
        let inputs = self.inputs.reseeded(attempt.seed);
        let path = self.implementation.name(api, problem);
        attempt.work = Work {
            flops: Some(2.0 * problem.steps()),
            bytes: None,
            label: Some(problem.to_string()),
            implementation: Some(self.label.clone().unwrap_or_else(|| path.clone())),
        };
        attempt.evidence.path = Some(path);

        let a_bytes = make(problem.a, &inputs, Inputs::a);
        let b_bytes = make(problem.b, &inputs, Inputs::b);
        let c_bytes = problem.reads_c().then(|| make(problem.c.dense(), &inputs, Inputs::c));
        let a = Guarded::holding(memory, attempt, "a", &a_bytes)?;
        let b = Guarded::holding(memory, attempt, "b", &b_bytes)?;
        let c = Guarded::in_parts(memory, attempt, "c", problem.c.parts(), problem.c.line_word())?;
        let mut c = Output::new(c, element, &[problem.c.all_lines(), problem.c.width]);
        c.place = Box::new(|index| problem.c.name(index));
        c.initial = c_bytes.as_deref();
        // With beta 0 nothing of C may reach the result, so one poison is a NaN.
        c.poisons[0] |= element.quiet_nan();

        attempt.saboteur.work_is_optional = problem.alpha == [0.0; 2] && problem.beta == [1.0, 0.0];

        let mut judge = Judge::new(problem, &inputs, attempt);
        for round in attempt.rounds() {
            c.prepare(round)?;
            let buffers = [&a, &b, &c.location].map(Guarded::buffer);
            attempt.record_time(round, self.implementation.multiply(device, api, problem, buffers)?);
            // Large inputs are read back once. A change that a later round undoes still spoils that round's result.
            if !self.is_large() || round.is_last {
                let (of_a, of_b) = rayon::join(|| a.check_unchanged(&a_bytes), || b.check_unchanged(&b_bytes));
                of_a.and(of_b)?;
            }
            c.check(attempt, round, |attempt, bytes| judge.judge(attempt, bytes))?;
        }
        Ok(())
    }
}

/// `value` gives an element by its row and column.
fn make(storage: Storage, inputs: &Inputs, value: impl Fn(&Inputs, usize, usize) -> f64 + Copy + Sync) -> Vec<u8> {
    storage.make(|member| {
        let parts = inputs.parts(member);
        move |Place { row, column, part }| value(&parts[part], row, column)
    })
}

impl Gemm {
    fn is_large(&self) -> bool {
        self.problem.sizes().iter().sum::<usize>() > LARGE_BYTES
    }
}

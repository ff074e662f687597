//! `gemm`: C = alpha A B + beta C, by a library or by a kernel.

mod bound;
mod checksums;
mod implementation;
mod inputs;
mod keys;
mod output;
mod overlay;
mod problem;
mod reference;
mod storage;
mod tuning;
mod verdict;

pub use keys::Keys;

use self::implementation::Implementation;
use self::inputs::Inputs;
use self::output::Output;
use self::problem::Problem;
use self::verdict::Verdict;
use super::Operation;
use crate::attempt::guarded::Guarded;
use crate::attempt::{Attempt, Fault, Round, Work};
use crate::device::{Api, Device, Needs};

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

    fn timed_by_default(&self) -> bool {
        true
    }

    fn run(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault> {
        let problem = &self.problem;
        let memory = device.memory()?;
        let api = attempt.api;
        let element = problem.element;
        let inputs = self.inputs.reseeded(attempt.seed);
        let path = self.implementation.name(api);
        attempt.work = Work {
            flops: Some(2.0 * problem.steps()),
            bytes: None,
            label: Some(problem.to_string()),
            implementation: Some(self.label.clone().unwrap_or_else(|| path.clone())),
        };
        attempt.evidence.path = Some(path);

        // Bytes of all ones are NaN in every type, so padding that gets read shows in the result.
        let [mut a_bytes, mut b_bytes, mut before] = problem.sizes().map(|size| vec![0; size]);
        problem.a.fill_padding(&mut a_bytes, 0xff);
        problem.b.fill_padding(&mut b_bytes, 0xff);
        problem.a.fill(&mut a_bytes, |row, step| element.round(inputs.a(row, step)));
        problem.b.fill(&mut b_bytes, |step, column| element.round(inputs.b(step, column)));
        let guarded = |name, bytes: &[u8]| Guarded::new(memory, attempt, name, bytes.len());
        let a = guarded("a", &a_bytes)?;
        let b = guarded("b", &b_bytes)?;
        let mut c = Output::new(memory, attempt, before.len())?;
        a.write(&a_bytes)?;
        b.write(&b_bytes)?;

        let mut verdict = Verdict::new(problem, &inputs, attempt);
        let rounds = attempt.rounds();
        for &round in &rounds {
            self.prepare_c(&inputs, round, &mut before);
            c.guarded.write(&before)?;
            let time = self.implementation.multiply(device, api, problem, [&a, &b, &c.guarded].map(Guarded::buffer))?;
            attempt.record_time(round, time);
            c.fetch()?;
            // Large inputs are read back once. A change that a later round undoes still spoils that round's result.
            if !self.is_large() || round.number + 1 == rounds.len() {
                let check_inputs = || rayon::join(|| a.check_input(&a_bytes), || b.check_input(&b_bytes));
                let (of_c, (of_a, of_b)) = rayon::join(|| c.check_guards(), check_inputs);
                of_c.and(of_a).and(of_b)?;
            }
            let after = c.hand_over(attempt, element.size(), &before)?;
            problem.c.check_padding(&before, after)?;
            // A timed test goes on after a wrong round, so that it has all its samples.
            if !verdict.observe(attempt, &before, after) && (attempt.brief || attempt.timing.is_none()) {
                break;
            }
        }
        verdict.conclude(attempt)
    }
}

impl Gemm {
    fn is_large(&self) -> bool {
        self.problem.sizes().iter().sum::<usize>() > LARGE_BYTES
    }
    /// With beta 0 nothing of C may reach the result, so it holds NaN and the poison in turn.
    fn prepare_c(&self, inputs: &Inputs, round: Round, bytes: &mut [u8]) {
        let Problem { element, beta, c, .. } = &self.problem;
        let poison = u64::from_le_bytes([round.poison; 8]) & element.mask();
        c.fill_padding(bytes, round.poison);
        match (*beta == 0.0, round.number % 2) {
            (true, 0) => c.fill(bytes, |_, _| poison | element.quiet_nan()),
            (true, _) => c.fill(bytes, |_, _| poison),
            (false, _) => c.fill(bytes, |row, column| element.round(inputs.c(row, column))),
        }
    }
}

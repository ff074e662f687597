//! Holds one output against its expectation, round after round.

use std::ops::Range;

use super::Expectation;
use super::expectation::Oracle;
use crate::attempt::compare::{SHOWN, compare};
use crate::attempt::guarded::Unwritten;
use crate::attempt::{Attempt, Fault, Round};
use crate::tensor::Tensor;

/// How many inputs a failure quotes beside an element.
const QUOTED: usize = 4;

pub struct Verifier<'a> {
    name: &'a str,
    expectation: &'a Expectation,
    expected: Option<Tensor>,
    /// `None` for a buffer that is also an input, and so is never poisoned.
    unwritten: Option<Unwritten>,
    /// A first round's failure, kept until the second poison shows whether elements were left unwritten.
    held: Option<(Fault, Tensor)>,
    first_digest: Option<String>,
}

impl<'a> Verifier<'a> {
    /// `reseed` is what the inputs were made with. `poisoned` says that each round starts from its poison.
    pub fn new(name: &'a str, expectation: &'a Expectation, reseed: u64, poisoned: bool) -> Result<Self, Fault> {
        let expected = if expectation.uses_golden() { None } else { expectation.values(reseed).transpose()? };
        Ok(Self {
            name,
            expectation,
            expected,
            unwritten: poisoned.then(Unwritten::default),
            held: None,
            first_digest: None,
        })
    }

    /// Call it in every one of `attempt.rounds()`. `inputs` are quoted in a failure.
    pub fn check(
        &mut self,
        attempt: &mut Attempt,
        round: Round,
        bytes: Vec<u8>,
        inputs: &[(&str, &Tensor)],
    ) -> Result<(), Fault> {
        let Expectation { element, ref shape, padded, .. } = *self.expectation;
        if bytes.len() != self.expectation.byte_size() {
            let needed = self.expectation.byte_size();
            return Err(Fault::Wrong(format!(
                "{}: {element} {shape:?} takes {needed} bytes, and {} came back",
                self.name,
                bytes.len()
            )));
        }
        let mut actual = Tensor { element, shape: shape.clone(), bytes };
        if padded {
            let size = element.size();
            for tensor in self.expected.iter_mut().chain([&mut actual]) {
                tensor.bytes.chunks_exact_mut(4 * size).for_each(|vector| vector[3 * size..].fill(0));
            }
        }
        let unwritten = self
            .unwritten
            .as_mut()
            .map_or(Vec::new(), |tracker| tracker.observe(round.poison, element.size(), &actual.bytes));
        let judged = self.judge(attempt, &actual, &unwritten, inputs);
        let (fault, actual) = match (self.held.take(), judged) {
            (_, judged) if !unwritten.is_empty() => {
                let difference = judged.err().map_or(String::new(), |fault| format!("\n{fault}"));
                (Fault::Wrong(self.explain_unwritten(&actual, &unwritten) + &difference), actual)
            }
            (Some(held), _) => held,
            (None, Ok(())) => return Ok(()),
            (None, Err(fault))
                if round.number == 0 && self.unwritten.is_some() && holds_poison(&actual, round.poison) =>
            {
                self.held = Some((fault, actual));
                return Ok(());
            }
            (None, Err(fault)) if round.number == 0 => (fault, actual),
            (None, Err(fault)) => (
                fault.reworded(|text| format!("{text}\n  in round {}; the rounds before were right", round.number + 1)),
                actual,
            ),
        };
        attempt.save(&format!("{}.actual.bin", self.name), &actual.bytes);
        Err(fault)
    }

    fn judge(
        &mut self,
        attempt: &mut Attempt,
        actual: &Tensor,
        unwritten: &[Range<usize>],
        inputs: &[(&str, &Tensor)],
    ) -> Result<(), Fault> {
        let name = self.name;
        let digest = self.expectation.digest(actual);
        let by_digest = match &self.expectation.oracle {
            Oracle::Golden(_) => attempt.check_golden(name, digest),
            Oracle::Digest(expected) if *expected != digest => {
                attempt.record_digest(name, digest.clone());
                Err(Fault::Wrong(format!("{name}: the digest differs\n  expected {expected}\n  got      {digest}")))
            }
            _ => {
                self.record_if_repeatable(attempt, digest);
                Ok(())
            }
        };
        if by_digest.is_err() && !attempt.brief {
            self.expected = self.expectation.values(0).transpose()?;
        }
        let Some(expected) = &self.expected else {
            return by_digest.map_err(|fault| fault.reworded(|text| format!("{text}\n  {}", opening(actual))));
        };
        let tolerance = &self.expectation.tolerance;
        let found = compare(expected, actual, tolerance);
        if found.differing == 0 {
            if !tolerance.is_exact() {
                attempt.record_error(found.worst);
            }
            return by_digest;
        }
        let remark = |index: usize| match unwritten.iter().any(|run| run.contains(&index)) {
            true => "never written".into(),
            false => quote(inputs, name, index, actual.len()),
        };
        let difference = found.explain(name, expected, actual, tolerance, &remark);
        Err(Fault::Wrong(by_digest.err().map_or(String::new(), |fault| format!("{fault}\n")) + &difference))
    }

    /// Within a tolerance, rounds may differ. Such a digest would show drift where there is none.
    fn record_if_repeatable(&mut self, attempt: &mut Attempt, digest: String) {
        match &self.first_digest {
            None => attempt.record_digest(self.name, self.first_digest.insert(digest).clone()),
            Some(first) if *first == digest => {}
            Some(_) => _ = attempt.evidence.digests.shift_remove(self.name),
        }
    }

    fn explain_unwritten(&self, actual: &Tensor, runs: &[Range<usize>]) -> String {
        let place = |run: &Range<usize>| match run.len() {
            1 => actual.coordinates(run.start),
            _ => format!("{} to {}", actual.coordinates(run.start), actual.coordinates(run.end - 1)),
        };
        let places: Vec<_> =
            runs.iter().take(SHOWN).map(place).chain((runs.len() > SHOWN).then(|| "...".into())).collect();
        let count: usize = runs.iter().map(Range::len).sum();
        format!("{}: {count} of {} elements were never written: {}", self.name, actual.len(), places.join(", "))
    }
}

fn holds_poison(tensor: &Tensor, poison: u8) -> bool {
    tensor.bytes.chunks_exact(tensor.element.size()).any(|element| element.iter().all(|byte| *byte == poison))
}

/// The first elements, which is all that can be said of an output known only by its digest.
fn opening(tensor: &Tensor) -> String {
    let first: Vec<_> = (0..tensor.len().min(QUOTED)).map(|index| tensor.element.show(tensor.bits(index))).collect();
    format!("its {} elements begin {}", tensor.len(), first.join(", "))
}

/// The inputs that line up with an output of `count` elements: those of its size, and single values.
fn quote(inputs: &[(&str, &Tensor)], output: &str, index: usize, count: usize) -> String {
    let aligned = inputs.iter().filter(|(_, tensor)| [1, count].contains(&tensor.len())).take(QUOTED);
    let quoted: Vec<_> = aligned
        .map(|(name, tensor)| {
            format!(
                "{name} {} {}",
                if *name == output { "was" } else { "=" },
                tensor.element.show(tensor.bits(index % tensor.len()))
            )
        })
        .collect();
    quoted.join(", ")
}

//! An output: what it should hold, and the check of each run.

use super::bounds::{Bounds, Expected};
use super::keys::ResultKeys;
use super::values::Values;
use crate::attempt::compare::Tolerance;
use crate::attempt::guarded::Unwritten;
use crate::attempt::{Attempt, Fault, Round};
use crate::device::network::Port;
use crate::keys::{Files, Mistake, Mistakes};
use crate::tensor::Tensor;
use crate::workload::data::{Data, Expectation, OutputKeys, Verifier};

pub struct Output {
    pub port: Port,
    pub oracle: Oracle,
    bounds: Bounds,
}

pub enum Oracle {
    Reference,
    Given(Values),
    Digest(Expectation),
}

/// What an output is held against in one test.
pub enum Target {
    Bits(Expectation),
    Near(Expected),
}

impl Output {
    pub(super) fn check(
        mut keys: ResultKeys,
        at: &str,
        port: Port,
        has_reference: bool,
        files: &Files,
    ) -> Result<Self, Mistakes> {
        let described = keys.take_described();
        let bounds = Bounds::check(&keys, at, &port)?;
        described.check_pins(at, &port)?;
        let wrong = |message: &str, help: &str| Err(Mistake::new(at, message).help(help).into());
        let oracle = match (described.has_elements(), keys.golden || keys.sha256.is_some()) {
            (true, true) => return wrong("there are both elements and a digest", "give one of them"),
            (true, false) => Oracle::Given(described.values(at, &port, files)?),
            (false, false) if has_reference => Oracle::Reference,
            (false, false) => {
                return wrong(
                    "nothing says what this output should hold",
                    "add `values`, `file`, `sha256` or `golden = true`",
                );
            }
            (false, true) if !bounds.is_exact() => {
                return wrong("a digest allows no tolerance", "give the values or a file");
            }
            (false, true) if keys.golden && has_reference => {
                return wrong("a layer needs no golden", "remove `golden`, and the host reference is used");
            }
            (false, true) => {
                let element = Some(port.element);
                let shape = Some(port.shape.clone());
                let digest =
                    OutputKeys { element, shape, sha256: keys.sha256, golden: keys.golden, ..OutputKeys::default() };
                Oracle::Digest(digest.check(at, &Default::default(), files)?)
            }
        };
        Ok(Self { port, oracle, bounds })
    }

    /// `reference` holds the real values by the host reference, where that is the oracle.
    pub fn target(&self, reference: Vec<f64>) -> Result<Target, Fault> {
        let expected = match &self.oracle {
            Oracle::Digest(expectation) => return Ok(Target::Bits(expectation.clone())),
            Oracle::Reference => Expected::from_reals(&self.port, reference),
            Oracle::Given(values) => Expected::from_raw(&self.port, values.make(&self.port, 0)?),
        };
        if !self.bounds.is_exact() {
            return Ok(Target::Near(expected));
        }
        let bits = (0..expected.raw.len()).map(|index| expected.raw.bits(index)).collect();
        Ok(Target::Bits(Expectation::of(
            Data::cycle(self.port.element, self.port.shape.clone(), bits),
            Tolerance::default(),
        )))
    }
}

pub enum Judge<'a> {
    Bits(Verifier<'a>),
    Near(NearJudge<'a>),
}

impl<'a> Judge<'a> {
    pub fn new(output: &'a Output, target: &'a Target) -> Result<Self, Fault> {
        Ok(match target {
            Target::Bits(expectation) => Self::Bits(Verifier::new(&output.port.name, expectation, 0, true)?),
            Target::Near(expected) => {
                Self::Near(NearJudge { output, expected, unwritten: Unwritten::default(), held: None })
            }
        })
    }

    /// Call it in every round. `inputs` are quoted in a failure.
    pub fn check(
        &mut self,
        attempt: &mut Attempt,
        round: Round,
        bytes: Vec<u8>,
        inputs: &[(&str, &Tensor)],
    ) -> Result<(), Fault> {
        match self {
            Self::Bits(verifier) => verifier.check(attempt, round, bytes, inputs),
            Self::Near(judge) => judge.check(attempt, round, bytes, inputs),
        }
    }
}

pub struct NearJudge<'a> {
    output: &'a Output,
    expected: &'a Expected,
    unwritten: Unwritten,
    /// The first round's failure, kept until the second poison shows whether elements were left unwritten.
    held: Option<(String, Tensor)>,
}

impl NearJudge<'_> {
    fn check(
        &mut self,
        attempt: &mut Attempt,
        round: Round,
        bytes: Vec<u8>,
        inputs: &[(&str, &Tensor)],
    ) -> Result<(), Fault> {
        let Output { port, bounds, .. } = self.output;
        let actual = Tensor { element: port.element, shape: port.shape.clone(), bytes };
        let unwritten = self.unwritten.observe(round.poison, port.element.size(), &actual.bytes);
        record_digest(attempt, &port.name, round, actual.digest());
        let (message, actual) =
            match (unwritten.first(), self.held.take(), bounds.judge(port, self.expected, &actual, inputs)) {
                (Some(first), ..) => {
                    let count = unwritten.iter().map(|run| run.len()).sum::<usize>();
                    let place = actual.coordinates(first.start);
                    (format!("{count} of {} elements were never written, first at {place}", actual.len()), actual)
                }
                (_, Some(held), _) => held,
                (.., Ok(worst)) => {
                    attempt.record_error(worst);
                    return Ok(());
                }
                (.., Err(message)) if round.number == 0 => {
                    self.held = Some((message, actual));
                    return Ok(());
                }
                (.., Err(message)) => {
                    (format!("{message}\n  in run {}; the runs before were right", round.number + 1), actual)
                }
            };
        attempt.save(&format!("{}.actual.bin", port.name), &actual.bytes);
        Err(Fault::Wrong(format!("{}: {message}", port.name)))
    }
}

/// Keeps the digest only if every round gives it.
fn record_digest(attempt: &mut Attempt, name: &str, round: Round, digest: String) {
    if round.number == 0 {
        attempt.record_digest(name, digest);
    } else if attempt.evidence.digests.get(name) != Some(&digest) {
        attempt.evidence.digests.shift_remove(name);
    }
}

//! Runs a loaded network round after round, and checks all that comes back.

use std::time::Instant;

use super::model::{COMPILED_FILE, Loaded, Model, compile};
use super::output::{Judge, Oracle, Target};
use super::{NetworkTest, POISONS, reference};
use crate::attempt::guarded::{changes, guard_bytes};
use crate::attempt::sabotage::Returned;
use crate::attempt::{Attempt, Fault, Round};
use crate::device::network::{Network, Networks, Port};
use crate::tensor::Tensor;
use crate::text::count;

const GUARD_BYTES: usize = 256;

impl NetworkTest {
    pub(super) fn run_on(&self, networks: &dyn Networks, attempt: &mut Attempt) -> Result<(), Fault> {
        let follows_inputs = self.outputs.iter().all(|output| matches!(output.oracle, Oracle::Reference));
        let reseed = if follows_inputs { attempt.seed } else { 0 };
        let inputs: Vec<_> =
            self.inputs.iter().map(|input| input.values.make(&input.port, reseed)).collect::<Result<_, _>>()?;
        let (Loaded { network, compiled, .. }, reals) = &mut match &self.model {
            Model::Binaries(binaries) => {
                let binary = binaries.iter().find(|binary| binary.nbg.chip.is_in(attempt.device));
                let binary = binary.ok_or_else(|| Fault::Error("no NBG is for this device's chip".into()))?;
                (binary.load(networks, self.load, attempt)?, vec![Vec::new(); self.outputs.len()])
            }
            Model::Graph { graph, constants } => {
                let made = constants
                    .iter()
                    .zip(&graph.constants)
                    .map(|(values, value)| values.make(&graph.values[*value], reseed));
                let constants: Vec<_> = made.collect::<Result<_, _>>()?;
                (
                    compile(networks, graph, &constants, self.load, attempt)?,
                    reference::evaluate(graph, &inputs, &constants),
                )
            }
        };
        let targets: Vec<_> = self
            .outputs
            .iter()
            .zip(reals.drain(..))
            .map(|(output, reals)| output.target(reals))
            .collect::<Result<_, _>>()?;
        let outcome = self.run_rounds(&mut **network, &inputs, &targets, attempt);
        if let (Err(_), Some(bytes)) = (&outcome, compiled) {
            attempt.save(COMPILED_FILE, bytes);
        }
        outcome
    }

    fn run_rounds(
        &self,
        network: &mut dyn Network,
        inputs: &[Tensor],
        targets: &[Target],
        attempt: &mut Attempt,
    ) -> Result<(), Fault> {
        attempt.note("the driver owns the tensors, so guards surround only their copies on the host");
        let ports = self.inputs.iter().map(|input| &input.port).chain(self.outputs.iter().map(|output| &output.port));
        attempt.work.bytes = Some(ports.map(Port::byte_size).sum::<usize>() as f64);
        let mut judges: Vec<_> = self
            .outputs
            .iter()
            .zip(targets)
            .map(|(output, target)| Judge::new(output, target))
            .collect::<Result<_, _>>()?;
        let named: Vec<_> = self.inputs.iter().map(|input| input.port.name.as_str()).zip(inputs).collect();
        let spread: Vec<_> = self.inputs.iter().zip(inputs).map(|(input, tensor)| input.spread(tensor)).collect();
        let outputs = || (inputs.len()..).zip(self.outputs.iter().map(|output| &output.port));

        for round in self.rounds(attempt) {
            for (index, input) in self.inputs.iter().enumerate() {
                network.write(index, &spread[index], &input.strides)?;
            }
            for (index, port) in outputs() {
                network.write(index, &vec![round.poison; port.byte_size()], &port.dense_strides())?;
            }
            let start = Instant::now();
            network.run()?;
            attempt.record_time(round, start.elapsed());
            for (index, input) in self.inputs.iter().enumerate() {
                check_unchanged(&input.port, &inputs[index], &fetch(network, index, &input.port, round, None)?)?;
            }
            for ((index, port), judge) in outputs().zip(&mut judges) {
                let bytes = fetch(network, index, port, round, Some(attempt))?;
                judge.check(attempt, round, bytes, &named)?;
            }
        }
        Ok(())
    }

    /// The attempt's rounds, after as many untimed ones as make up `runs`.
    fn rounds(&self, attempt: &Attempt) -> Vec<Round> {
        let timed: Vec<_> = attempt.rounds().iter().map(|round| round.timed).collect();
        let all = std::iter::repeat_n(false, self.runs.saturating_sub(timed.len())).chain(timed);
        all.enumerate().map(|(number, timed)| Round { number, poison: POISONS[number % 2], timed }).collect()
    }
}

/// Copies a tensor to the host, between guards. An output is shown to `attempt` on the way.
fn fetch(
    network: &mut dyn Network,
    index: usize,
    port: &Port,
    round: Round,
    attempt: Option<&mut Attempt>,
) -> Result<Vec<u8>, Fault> {
    let guard = guard_bytes(&port.name, GUARD_BYTES);
    let payload = GUARD_BYTES..GUARD_BYTES + port.byte_size();
    let mut bytes = [&guard[..], &vec![round.poison; payload.len()], &guard].concat();
    network.read(index, &mut bytes[payload.start..], &port.dense_strides())?;
    if let Some(attempt) = attempt {
        let name = &port.name;
        let element_size = port.element.size();
        attempt.returned(Returned {
            name,
            bytes: &mut bytes,
            payload: payload.clone(),
            element_size,
            before: &|_| round.poison,
        });
    }
    match changes(&guard, &bytes[payload.end..]).or(changes(&guard, &bytes[..payload.start])) {
        Some((changed, _)) => Err(Fault::Damage(format!(
            "{}: copying it to the host changed {} of the guard",
            port.name,
            count(changed, "byte")
        ))),
        None => Ok(bytes[payload].into()),
    }
}

fn check_unchanged(port: &Port, written: &Tensor, found: &[u8]) -> Result<(), Fault> {
    let Some((changed, at)) = changes(&written.bytes, found) else { return Ok(()) };
    let element = port.element;
    let index = at / port.element.size();
    Err(Fault::Wrong(format!(
        "{}: this input came back changed in {}, first at {}, from {} to {}",
        port.name,
        count(changed, "byte"),
        written.coordinates(index),
        element.show(written.bits(index)),
        element.show(element.load(found, index))
    )))
}

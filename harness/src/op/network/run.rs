//! Runs a loaded network round after round, and checks all that comes back.

use std::cell::RefCell;
use std::time::Instant;

use super::bounds::Expected;
use super::model::{COMPILED_FILE, Model, compile};
use super::output::{Oracle, OutputPort};
use super::{NetworkTest, reference};
use crate::attempt::{Attempt, Fault, Guards, Location, Output};
use crate::device::network::{Network, Networks, Port};
use crate::tensor::Tensor;

impl NetworkTest {
    pub(super) fn run_on(&self, networks: &dyn Networks, attempt: &mut Attempt) -> Result<(), Fault> {
        let follows_inputs = self.outputs.iter().all(|output| matches!(output.oracle, Oracle::Reference));
        let reseed = if follows_inputs { attempt.seed } else { 0 };
        let inputs: Vec<_> =
            self.inputs.iter().map(|input| input.values.make(&input.port, reseed)).collect::<Result<_, _>>()?;
        let (mut loaded, reals) = match &self.model {
            Model::Binaries(binaries) => {
                let binary = binaries.iter().find(|binary| binary.nbg.chip.is_in(attempt.device));
                let binary = binary.ok_or_else(|| Fault::Error("no NBG is for this device's chip".into()))?;
                (binary.load(networks, self.load, attempt)?, vec![Vec::new(); self.outputs.len()])
            }
            Model::Graph { graph, constants } => {
                let made = constants.iter().zip(&graph.constants);
                let made = made.map(|(values, value)| values.make(&graph.values[*value], reseed));
                let constants: Vec<_> = made.collect::<Result<_, _>>()?;
                let loaded = compile(networks, graph, &constants, self.load, attempt)?;
                (loaded, reference::evaluate(graph, &inputs, &constants))
            }
        };
        let expected = self.outputs.iter().zip(reals).map(|(output, reals)| output.expected(reals));
        let expected: Vec<_> = expected.collect::<Result<_, _>>()?;
        let outcome = self.run_rounds(&RefCell::new(&mut *loaded.network), &inputs, &expected, attempt);
        if let (Err(_), Some(bytes)) = (&outcome, &loaded.compiled) {
            attempt.save(COMPILED_FILE, bytes);
        }
        outcome
    }

    fn run_rounds(
        &self,
        network: &RefCell<&mut dyn Network>,
        inputs: &[Tensor],
        expected: &[Option<Expected>],
        attempt: &mut Attempt,
    ) -> Result<(), Fault> {
        attempt.note("the driver owns the tensors, so guards surround only their copies on the host");
        let ports = self.inputs.iter().map(|input| &input.port).chain(self.outputs.iter().map(|output| &output.port));
        attempt.work.bytes = Some(ports.map(Port::byte_size).sum::<usize>() as f64);
        let tensor = |index: usize, port| DriverTensor::new(network, index, port);
        let quoted: Vec<_> = self.inputs.iter().map(|input| input.port.name.as_str()).zip(inputs).collect();
        let spread: Vec<_> = self.inputs.iter().zip(inputs).map(|(input, tensor)| input.spread(tensor)).collect();
        let mut checkers = Vec::new();
        for (index, OutputPort { port, .. }) in (inputs.len()..).zip(&self.outputs) {
            checkers.push(Output::new(tensor(index, port), port.element, &port.shape));
        }
        for round in attempt.rounds_at_least(self.runs) {
            for (index, input) in self.inputs.iter().enumerate() {
                network.borrow_mut().write(index, &spread[index], &input.strides)?;
            }
            checkers.iter_mut().try_for_each(|checker| checker.prepare(round))?;
            let start = Instant::now();
            network.borrow_mut().run()?;
            attempt.record_time(round, start.elapsed());
            for (index, input) in self.inputs.iter().enumerate() {
                tensor(index, &input.port).check_unchanged(&inputs[index].bytes)?;
            }
            for ((checker, output), expected) in checkers.iter_mut().zip(&self.outputs).zip(expected) {
                checker
                    .check(attempt, round, |attempt, bytes| output.judge(attempt, expected.as_ref(), bytes, &quoted))?;
            }
        }
        Ok(())
    }
}

/// One of a network's tensors, in the driver's own memory.
struct DriverTensor<'a, 'n> {
    network: &'a RefCell<&'n mut dyn Network>,
    index: usize,
    strides: Vec<usize>,
    guards: Guards,
}

impl<'a, 'n> DriverTensor<'a, 'n> {
    fn new(network: &'a RefCell<&'n mut dyn Network>, index: usize, port: &Port) -> Self {
        Self { network, index, strides: port.dense_strides(), guards: Guards::on_host(&port.name, port.byte_size()) }
    }
}

impl Location for DriverTensor<'_, '_> {
    fn guards(&self) -> &Guards {
        &self.guards
    }

    fn write(&mut self, payload: &[u8]) -> Result<(), Fault> {
        Ok(self.network.borrow_mut().write(self.index, payload, &self.strides)?)
    }

    fn read(&self, image: &mut [u8]) -> Result<(), Fault> {
        self.guards.paint(image);
        Ok(self.network.borrow_mut().read(self.index, &mut image[self.guards.span().start..], &self.strides)?)
    }
}

//! Runs generated kernels on a device, and writes one as a case of its own.

use std::sync::Arc;

use super::interpret::Solved;
use super::print;
use super::syntax::Kernel;
use crate::attempt::{Attempt, Fault, Tolerance};
use crate::device::{Device, Nature, Program, Source};
use crate::language::Dialect;
use crate::tensor::ElementType;
use crate::workload::{Data, Expectation, Parameter, Step, Stored, Workload};

pub struct Target<'a> {
    pub device: &'a dyn Device,
    pub dialect: &'a Dialect,
    pub options: &'a [String],
}

fn entry(index: usize) -> String {
    format!("k{index}")
}

impl Target<'_> {
    /// One program that holds all of `kernels`.
    pub fn build(&self, kernels: &[Solved]) -> Result<Arc<dyn Program>, Fault> {
        let print = |(index, solved): (usize, &Solved)| print::source(&solved.kernel, &entry(index), self.dialect);
        let text = kernels.iter().enumerate().map(print).collect::<String>().into();
        let source = Source { text, language: self.dialect.language, options: self.options.to_vec() };
        Ok(self.device.compute()?.build(&source)?)
    }

    /// Runs and checks one of the kernels that `program` was built from.
    pub fn run(
        &self,
        program: &dyn Program,
        kernels: &[Solved],
        index: usize,
        attempt: &mut Attempt,
    ) -> Result<(), Fault> {
        let Solved { kernel, output } = &kernels[index];
        let data = |values: &[i32]| {
            Data::cycle(
                ElementType::I32,
                vec![values.len()],
                values.iter().map(|value| value.cast_unsigned().into()).collect(),
            )
        };
        let buffer = |input: &[i32], output| {
            Parameter::Memory(Box::new(Stored { input: Some(data(input)), output, image: None }))
        };
        let parameters = [
            (
                "o".to_string(),
                buffer(&vec![0; output.len()], Some(Expectation::of(data(output), Tolerance::default()))),
            ),
            ("a".to_string(), buffer(&kernel.inputs, None)),
        ];
        let step = Step {
            entry: entry(index),
            global: vec![kernel.items()],
            local: Some(vec![kernel.group_size]),
            offset: None,
            args: parameters.iter().map(|(name, _)| name.clone()).collect(),
            times: 1,
        };
        let work = Workload { parameters: parameters.into(), steps: vec![step], no_leading_guard: false };
        let run = |attempt: &mut Attempt| work.run(self.device, program, attempt);
        // Drivers for processors compile at the launch, and PoCL leaves dumps in the working folder when that aborts.
        let may_litter = attempt.device.nature == Nature::Cpu && attempt.settings.scratch.is_some();
        if may_litter { crate::attempt::in_scratch(attempt, run)? } else { run(attempt) }
    }

    /// The kernel as a `kernel` case that needs no other file.
    pub fn case(&self, Solved { kernel, output }: &Solved) -> String {
        let key = self.dialect.key;
        let entry = entry(0);
        let items = kernel.items();
        let options = match self.options {
            [] => String::new(),
            options => format!(" options = {},", toml::Value::from(options.to_vec())),
        };
        let Kernel { inputs, group_size, .. } = kernel;
        let source = print::source(kernel, &entry, self.dialect);
        format!(
            r#"op = "kernel"
inputs.a = {{ type = "i32", values = {inputs:?} }}
inputs.o = {{ type = "i32", shape = [{items}], fill = 0 }}
outputs.o = {{ type = "i32", values = {output:?} }}
kernel = {{ entry = "{entry}", global = [{items}], local = [{group_size}], args = ["o", "a"],{options} {key}_source = '''
{source}''' }}
"#
        )
    }
}

//! Runs generated kernels on a device, and writes one as a case of its own.

use std::sync::Arc;

use super::aside::aside;
use super::interpret::Solved;
use super::print;
use crate::attempt::compare::Tolerance;
use crate::attempt::{Attempt, Fault};
use crate::device::compute::{Program, Source};
use crate::device::{Api, Device};
use crate::tensor::ElementType;
use crate::workload::data::{Data, Expectation};
use crate::workload::{Parameter, Step, Stored, Workload};

pub struct Target<'a> {
    pub device: &'a dyn Device,
    pub api: &'a Api,
    pub options: &'a [String],
}

fn entry(index: usize) -> String {
    format!("k{index}")
}

impl Target<'_> {
    /// One program that holds all of `kernels`.
    pub fn build(&self, kernels: &[Solved]) -> Result<Arc<dyn Program>, Fault> {
        let text: String = kernels
            .iter()
            .enumerate()
            .map(|(index, solved)| print::source(&solved.kernel, &entry(index), self.api.languages[0]))
            .collect();
        Ok(self.device.compute()?.build(&Source {
            text: text.into(),
            language: self.api.languages[0],
            options: self.options.to_vec(),
        })?)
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
        aside(attempt, |attempt| work.run(self.device, program, attempt))
    }

    /// The kernel as a `kernel` case that needs no other file.
    pub fn case(&self, Solved { kernel, output }: &Solved) -> String {
        let api = self.api.name;
        let entry = entry(0);
        let items = kernel.items();
        let options = match self.options {
            [] => String::new(),
            options => format!(" options = {},", toml::Value::from(options.to_vec())),
        };
        let launch = format!(
            r#"entry = "{entry}", global = [{items}], local = [{}], args = ["o", "a"],{options}"#,
            kernel.group_size
        );
        [
            r#"op = "kernel""#.to_string(),
            format!(r#"inputs.a = {{ type = "i32", values = {:?} }}"#, kernel.inputs),
            format!(r#"inputs.o = {{ type = "i32", shape = [{items}], fill = 0 }}"#),
            format!(r#"outputs.o = {{ type = "i32", values = {output:?} }}"#),
            format!(
                "kernel = {{ {launch} {api}_source = '''\n{}''' }}\n",
                print::source(kernel, &entry, self.api.languages[0])
            ),
        ]
        .join("\n")
    }
}

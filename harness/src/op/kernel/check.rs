//! From a case's keys to a [`Kernel`].

use indexmap::IndexMap;

use super::Kernel;
use super::keys::{Keys, LaunchKeys};
use super::step::Extras;
use crate::keys::{Files, Mistake, Mistakes};
use crate::op::{Operation, OperationKeys};
use crate::text::suggest;
use crate::workload::{Parameter, Step, Workload, is_literal};

pub(super) const NULL: &str = "null";

impl OperationKeys for Keys {
    fn check(mut self, files: &Files) -> Result<Box<dyn Operation>, Mistakes> {
        let mut mistakes = Mistakes::default();
        let program = mistakes.note(self.kernel.program(files));
        let mut extras = Extras::default();
        extras.sizes.non_uniform = self.kernel.non_uniform;
        let steps = self.steps(&mut extras, &mut mistakes);
        self.check_names(steps.as_deref(), &mut mistakes);
        let mut parameters = self.take_parameters(files, &mut extras.sizes, &mut mistakes);
        parameters.extend(extras.literals.into_iter().map(|(name, data)| (name, Parameter::Value(data))));
        let kernel = self.kernel;
        for (key, amount) in [("kernel.flops", kernel.flops), ("kernel.bytes", kernel.bytes)] {
            if amount.is_some_and(|amount| !(amount > 0.0 && amount.is_finite())) {
                mistakes.add(key, "an amount of work is finite and above 0");
            }
        }
        mistakes.finish()?;
        Ok(Box::new(Kernel {
            program: program.unwrap_or_default(),
            work: Workload {
                parameters,
                steps: steps.unwrap_or_default(),
                no_leading_guard: kernel.leading_guard == Some(false),
            },
            sizes: extras.sizes,
            flops: kernel.flops,
            bytes: kernel.bytes,
        }))
    }
}

impl Keys {
    /// Each table of things that arguments name, and the names in it.
    fn declared(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let inputs = self.inputs.keys().map(|name| ("inputs", name));
        let outputs = self.outputs.keys().map(|name| ("outputs", name));
        let scratch = self.scratch.keys().map(|name| ("scratch", name));
        let local = self.local_memory.keys().map(|name| ("local_memory", name));
        inputs.chain(outputs).chain(scratch).chain(local).chain(self.samplers.keys().map(|name| ("samplers", name)))
    }

    fn steps(&self, extras: &mut Extras, mistakes: &mut Mistakes) -> Option<Vec<Step>> {
        let names: indexmap::IndexSet<_> = self.declared().map(|(_, name)| name.as_str()).chain([NULL]).collect();
        let names: Vec<_> = names.into_iter().collect();
        let mut read = |number, launch| mistakes.note(super::step::read(number, launch, &self.kernel, &names, extras));
        if self.launch.is_empty() {
            return read(None, &LaunchKeys::default()).map(|step| vec![step]);
        }
        let steps: Vec<_> = self.launch.iter().enumerate().map(|(index, launch)| read(Some(index), launch)).collect();
        steps.into_iter().collect()
    }

    fn check_names(&self, steps: Option<&[Step]>, mistakes: &mut Mistakes) {
        if self.outputs.is_empty() {
            mistakes.add("outputs", "there is no output, so nothing would be checked");
        }
        let mut seen = IndexMap::new();
        for (table, name) in self.declared() {
            let wrong = |message: String| Mistake::new(format!("{table}.{name}"), message);
            let passed = steps.is_none_or(|steps| steps.iter().any(|step| step.args.contains(name)));
            let referenced = table == "inputs"
                && !self.outputs.contains_key(name)
                && (self.outputs.values().any(|output| output.reads(name))
                    || self.inputs.values().any(|input| input.reads(name)));
            match seen.insert(name, table) {
                _ if name == NULL => mistakes.push(wrong("the name `null` stands for a null pointer".into())),
                _ if is_literal(name) => mistakes.push(wrong("this name is kept for values in `args`".into())),
                Some(other) if other != "inputs" || !matches!(table, "outputs" | "scratch") => {
                    mistakes.push(wrong(format!("the name `{name}` is taken in [{other}]")))
                }
                None if !passed && !referenced => {
                    mistakes.push(wrong(format!("no launch is given `{name}`")).help("add it to `args`"))
                }
                _ => {}
            }
        }
        let tensors = || self.inputs.keys().chain(self.outputs.keys()).chain(self.scratch.keys()).map(String::as_str);
        for name in self.images.keys().filter(|name| tensors().all(|tensor| tensor != *name)) {
            mistakes
                .add(format!("images.{name}"), format!("there is no input or output `{name}`"))
                .advise(suggest(name, tensors()));
        }
    }
}

//! What several operations share above `attempt/`: tensors as cases describe them, what is expected of
//! outputs, kernel sources, and launches over guarded buffers.
//!
//! It reaches a device only through the traits of `device/`, and knows no operation.

mod argument;
mod data;
mod headers;
mod program;
mod run;
mod source;
mod step;

pub use argument::{Argument, is_literal, literal_name};
pub use data::*;
use indexmap::IndexMap;
pub(crate) use program::program_keys;
pub use program::{CaseProgram, Settings};
pub use source::*;
pub use step::Step;

use crate::attempt::Guarded;
use crate::device::{Api, ImageFormat, Needs, Sampler, Service};

/// What is done with a program once it is built.
#[derive(Clone)]
pub struct Workload {
    pub parameters: IndexMap<String, Parameter>,
    pub steps: Vec<Step>,
    pub no_leading_guard: bool,
}

/// Something that a launch can name as an argument.
#[derive(Clone)]
pub enum Parameter {
    Memory(Box<Stored>),
    Value(Data),
    Local(usize),
    Sampler(Sampler),
    Null,
}

/// A buffer or an image. It is an input, an output or both.
#[derive(Clone)]
pub struct Stored {
    pub input: Option<Data>,
    pub output: Option<Expectation>,
    pub image: Option<ImageFormat>,
}

impl Workload {
    fn stored(&self) -> impl Iterator<Item = (&String, &Stored)> {
        self.parameters.iter().filter_map(|(name, parameter)| match parameter {
            Parameter::Memory(stored) => Some((name, &**stored)),
            _ => None,
        })
    }

    pub fn outputs(&self) -> impl Iterator<Item = (&String, &Expectation)> {
        self.stored().filter_map(|(name, stored)| Some((name, stored.output.as_ref()?)))
    }

    /// What it takes to run this once the program is built.
    pub fn needs(&self, api: &Api) -> Needs {
        let mut needs = Needs::default();
        for parameter in self.parameters.values() {
            match parameter {
                Parameter::Memory(stored) if stored.image.is_none() => {
                    needs.add_buffer(Guarded::size_with_guards(stored.byte_size()));
                }
                Parameter::Memory(_) | Parameter::Sampler(_) => needs.add_capability("images"),
                Parameter::Value(_) | Parameter::Local(_) | Parameter::Null => {}
            }
        }
        for step in &self.steps {
            let local_bytes = step.args.iter().fold(0usize, |total, name| match self.parameters[name] {
                Parameter::Local(bytes) => total.saturating_add(bytes),
                _ => total,
            });
            needs.local_bytes = needs.local_bytes.max(local_bytes);
            needs.groups.extend(step.local.clone());
            if !step.is_uniform() {
                needs.add_capability("non_uniform_groups");
            }
            if step.offset.is_some() && !api.offers(Service::GlobalOffsets) {
                needs.impossible = Some(format!("needs a global offset, which {} does not have", api.title));
            }
        }
        needs
    }
}

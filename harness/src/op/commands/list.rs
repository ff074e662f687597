//! A list that has been read: its names are resolved, and its steps are those that a device takes.

use super::memory::Memories;
use crate::attempt::{Expected, Guarded, Repetition};
use crate::device::Service::{EarlyRelease, Graphs, MemoryObjects, Printing, QueuedImages, Refusals, UnorderedQueues};
use crate::device::commands::{Command, Dispatch, Object, Operand, Queue, Residence, Route, Step, Subject, Work};
use crate::device::{Api, Needs, Service};
use crate::workload::{CaseProgram, Data};

pub struct List {
    pub queues: Vec<Queue>,
    pub memory: Memories,
    /// With the options of the first build.
    pub program: Option<CaseProgram>,
    pub entries: Vec<Entry>,
    pub own_context: bool,
    pub repetition: Repetition,
}

pub struct Entry {
    /// Where it stands in the case, such as `commands.3.copy`.
    pub key: String,
    /// How messages name it, such as ``step 4 (copy `x` to `y`)``.
    pub title: String,
    pub step: Step,
    /// The model adds what memory should hold.
    pub expected: Expected,
    /// What a launch writes, and the formula for it.
    pub gives: Vec<(usize, Data)>,
    /// The commands of the graph that it records.
    pub nodes: Vec<Entry>,
}

impl Entry {
    /// Whether the call is meant to be refused, and so to do nothing.
    pub fn is_refused(&self) -> bool {
        matches!(self.expected, Expected::Refusal(_))
    }

    pub fn command(&self) -> Option<&Command> {
        if let Step::Enqueue(command) = &self.step { Some(command) } else { None }
    }
}

/// The memory that a kernel is given.
pub fn memory_of(dispatch: &Dispatch) -> impl Iterator<Item = usize> {
    dispatch.operands.iter().filter_map(|operand| match operand {
        Operand::Memory(memory) | Operand::Texture(memory, _) => Some(*memory),
        Operand::TensorMap(map) => Some(map.memory),
        Operand::Value(_) | Operand::Answer(_) => None,
    })
}

/// What a list asks of an API and of a device, beyond what every list may.
#[derive(Default)]
struct Demands {
    services: Vec<Service>,
    needs: Needs,
}

impl Demands {
    fn add(&mut self, service: Service, capability: Option<&str>) {
        self.services.push(service);
        self.needs.capabilities.extend(capability.map(String::from));
    }
}

impl List {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.entries.iter().flat_map(|entry| entry.nodes.iter().chain([entry])).map(|entry| &entry.step)
    }

    pub fn dispatches(&self) -> impl Iterator<Item = &Dispatch> {
        self.steps().filter_map(|step| match step {
            Step::Enqueue(Command { work: Work::Launch(dispatch), .. }) => Some(dispatch),
            _ => None,
        })
    }

    /// After that, the context may be of no more use.
    pub fn fails_a_gate(&self) -> bool {
        self.steps().any(|step| matches!(step, Step::Fail(_)))
    }

    /// Whether a command waits for a gate that fails.
    pub fn is_terminated(&self, command: &Command) -> bool {
        self.entries.iter().any(|entry| matches!(&entry.step, Step::Fail(gate) if command.after.contains(gate)))
    }

    pub fn profiles(&self) -> bool {
        self.steps().any(|step| matches!(step, Step::Ask(question) if question.query.subject == Subject::Profile))
    }

    /// Whether it uses what only CUDA has, and what it lacks.
    pub fn fits_no_api(&self) -> bool {
        let services = self.demands().services;
        services.contains(&Graphs) && [MemoryObjects, UnorderedQueues].iter().any(|other| services.contains(other))
    }

    pub fn needs_of(&self, api: &Api) -> Option<Needs> {
        let Demands { services, mut needs } = self.demands();
        if let Some(program) = &self.program {
            needs.capabilities.extend(program.capabilities(api)?);
        }
        if api.offers(MemoryObjects) && services.contains(&QueuedImages) {
            needs.add_capability("images");
        }
        // Other tests would move the figure for the device's free memory.
        needs.exclusive = self.repetition.leak_limit.is_some();
        services.into_iter().chain([Service::Queues]).all(|service| api.offers(service)).then_some(needs)
    }

    fn demands(&self) -> Demands {
        let mut demands = Demands::default();
        if self.queues.contains(&Queue::OutOfOrder) {
            demands.add(UnorderedQueues, Some("out_of_order"));
        }
        demands.services.extend(self.entries.iter().any(Entry::is_refused).then_some(Refusals));
        for memory in &self.memory.0 {
            demands.services.extend(memory.residence.image().map(|_| QueuedImages));
            match &memory.residence {
                Residence::Within { whole, .. } if matches!(self.memory[*whole].residence, Residence::Virtual) => {}
                Residence::Within { .. } => demands.add(MemoryObjects, None),
                Residence::Svm { is_fine: false } => demands.add(MemoryObjects, Some("svm")),
                Residence::Svm { is_fine: true } => demands.add(MemoryObjects, Some("fine_svm")),
                Residence::Pool => demands.add(Graphs, Some("memory_pools")),
                Residence::Virtual => demands.add(Graphs, Some("virtual_memory")),
                residence if !residence.flags().is_empty() => demands.add(MemoryObjects, None),
                Residence::Host | Residence::Buffer(_) | Residence::Image(..) => {}
            }
            if !matches!(memory.residence, Residence::Host | Residence::Within { .. }) {
                demands.needs.add_buffer(Guarded::size_with_guards(memory.data.byte_size()));
            }
        }
        for step in self.steps() {
            match step {
                Step::Enqueue(command) => self.add_work(&command.work, &mut demands),
                Step::Build { route: Route::Linked { .. }, .. } => demands.add(MemoryObjects, Some("linker")),
                Step::Build { route: Route::Again | Route::Binary, .. }
                | Step::Release(Object::Memory(_) | Object::Program)
                | Step::Fail(_)
                | Step::Ask(_) => demands.add(MemoryObjects, None),
                Step::Release(_) => demands.add(EarlyRelease, None),
                Step::Printed => demands.add(Printing, None),
                Step::Record(_) => demands.add(Graphs, None),
                _ => {}
            }
        }
        demands
    }

    fn add_work(&self, work: &Work, demands: &mut Demands) {
        let is_image = |memory: usize| self.memory[memory].residence.image().is_some();
        match work {
            Work::Map(..) | Work::Unmap(_) | Work::Migrate { .. } => demands.add(MemoryObjects, None),
            Work::Fill { to, .. } if is_image(to.memory) => demands.add(MemoryObjects, None),
            Work::Fill { pattern, .. } if pattern.len() > 4 => demands.add(Service::WideFills, None),
            Work::Launch(dispatch) => {
                demands.needs.groups.extend(dispatch.local.clone());
                let uses = [
                    (dispatch.is_cloned, MemoryObjects, None),
                    (dispatch.is_cooperative, Graphs, Some("cooperative")),
                    (dispatch.cluster.is_some(), Graphs, Some("sm_90")),
                ];
                for (_, service, capability) in uses.into_iter().filter(|(is_used, ..)| *is_used) {
                    demands.add(service, capability);
                }
                for operand in &dispatch.operands {
                    match operand {
                        Operand::Memory(memory) if is_image(*memory) => demands.add(MemoryObjects, None),
                        Operand::Texture(..) => demands.add(Graphs, None),
                        Operand::TensorMap(_) => demands.add(Graphs, Some("sm_90")),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
}

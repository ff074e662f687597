//! Refuses a list that has more than one right outcome: one with a race, a wait that may never end, or a use of what
//! is gone. In a list that passes, the order of the steps is one that a driver may take, and all others give the same.

mod waits;

use std::collections::HashMap;

use super::list::{Entry, List, memory_of};
use super::order::{Order, Places};
use crate::device::commands::{Access, Command, Object, Residence, Step, Subject, Work};
use crate::keys::Mistake;

/// Drivers may move a whole object for any use of it, so two uses of one object meet wherever they lie in it.
#[derive(Clone, Copy)]
struct Use {
    memory: usize,
    writes: bool,
}

struct Mapping {
    access: Access,
    /// After a mapping that invalidates, until the host has stored.
    is_undefined: bool,
}

struct Rules<'a> {
    list: &'a List,
    entries: &'a [Entry],
    order: Order,
    /// With the place of each one's step.
    uses: Vec<(usize, Use)>,
    /// What each graph uses, as it was last recorded.
    graphs: HashMap<usize, Vec<Use>>,
    mappings: HashMap<usize, Mapping>,
    gone: Vec<Object>,
    closed_gates: Places,
    failed_gate: Option<usize>,
    flushed: Places,
}

pub fn check(list: &List) -> Result<(), Mistake> {
    let pooled = (0..list.memory.0.len()).filter(|number| matches!(list.memory[*number].residence, Residence::Pool));
    let rules = Rules::follow(list, &list.entries, pooled.map(Object::Memory).collect())?;
    rules.check_released_queues()?;
    let closed = rules.closed_gates.first().map(|gate| (list.entries[*gate].key.as_str(), "this gate is never opened"));
    let mapped = rules.mappings.keys().next().map(|_| ("commands", "the list ends with memory still mapped"));
    closed.or(mapped).map_or(Ok(()), |(key, why)| Err(Mistake::new(key, why)))
}

impl<'a> Rules<'a> {
    /// For the list's own steps, or a graph's. `gone` is what does not exist at first.
    fn follow(list: &'a List, entries: &'a [Entry], gone: Vec<Object>) -> Result<Self, Mistake> {
        let mut rules = Self {
            list,
            entries,
            order: Order::new(&list.queues),
            uses: Vec::new(),
            graphs: HashMap::new(),
            mappings: HashMap::new(),
            gone,
            closed_gates: Places::new(),
            failed_gate: None,
            flushed: Places::new(),
        };
        for (place, entry) in entries.iter().enumerate() {
            if let Step::Record(graph) = &entry.step {
                let uses = Self::follow(list, &entry.nodes, Vec::new())?.uses;
                rules.graphs.insert(graph.number, uses.into_iter().map(|(_, it)| it).collect());
            }
            rules.step(place, entry).map_err(|why| Mistake::new(&entry.key, why))?;
        }
        Ok(rules)
    }

    fn step(&mut self, place: usize, entry: &Entry) -> Result<(), String> {
        self.check_after_failure(entry)?;
        match &entry.step {
            Step::Enqueue(command) => return self.command(place, entry, command),
            Step::Gate => {
                self.closed_gates.insert(place);
                self.order.add_event([]);
                return Ok(());
            }
            Step::Release(object) => return self.release(object),
            Step::Open { gate, delay } => {
                self.end_gate(*gate)?;
                self.order.over.extend(delay.is_none().then_some(*gate));
            }
            Step::Fail(gate) => self.fail(*gate)?,
            Step::Flush(queue) => self.flush(*queue)?,
            Step::Finish(queue) => {
                self.exists(Object::Queue(*queue))?;
                self.wait_for(self.order.on_queue(*queue).clone())?;
            }
            Step::Wait(events) => {
                events.iter().try_for_each(|event| self.exists(Object::Event(*event)))?;
                self.wait_for(events.iter().copied())?;
            }
            Step::Status(event) => self.status(*event, &entry.expected)?,
            Step::Ask(question) => {
                self.exists(if let Object::Kernel(_) = question.of { Object::Program } else { question.of.clone() })?;
                let is_pending = matches!(question.of, Object::Event(event) if !self.order.over.contains(&event));
                if question.query.subject == Subject::Profile && is_pending && !entry.is_refused() {
                    return Err("a command has times only once it is complete; wait for it".into());
                }
            }
            Step::Build { .. } | Step::Printed => self.check_no_launch_is_running()?,
            Step::Record(graph) => {
                self.graphs[&graph.number].iter().try_for_each(|it| self.exists(Object::Memory(it.memory)))?
            }
            Step::Store { .. } | Step::Look(_) | Step::Pause(_) | Step::Fetch(_) => {}
        }
        self.order.add_host_step();
        match &entry.step {
            Step::Store { to, .. } => self.host_use(place, Use { memory: to.memory, writes: true }),
            Step::Look(region) => self.host_use(place, Use { memory: region.memory, writes: false }),
            Step::Build { .. } if !entry.is_refused() => self.exists(Object::Program),
            _ => Ok(()),
        }
    }

    fn command(&mut self, place: usize, entry: &Entry, command: &Command) -> Result<(), String> {
        self.exists(Object::Queue(command.queue))?;
        command.after.iter().try_for_each(|event| self.exists(Object::Event(*event)))?;
        if let Work::Launch(_) = command.work {
            self.exists(Object::Program)?;
        }
        let mut uses = self.uses_of(entry, &command.work);
        if let Work::Allocate(memory) = command.work {
            let at = self.gone.iter().position(|gone| *gone == Object::Memory(memory));
            self.gone.remove(at.ok_or("this memory is allocated already")?);
        }
        uses.iter().try_for_each(|it| self.exists(Object::Memory(it.memory)))?;
        if entry.is_refused() {
            self.order.add_host_step();
            return Ok(());
        }
        self.order.add_command(command);
        if self.list.is_terminated(command) {
            return if command.is_blocking { Err("a command that is terminated may not block".into()) } else { Ok(()) };
        }
        if let Work::Unmap(memory) = command.work {
            match self.mappings.remove(&memory) {
                None => return Err("this memory is not mapped".into()),
                Some(mapping) if mapping.is_undefined => return Err("nothing was stored in this mapping".into()),
                Some(_) => {}
            }
        }
        // On OpenCL a write may take its bytes at the call. By version 1.2, one that blocks may then return at once.
        let is_source = |it: &Use| !it.writes && matches!(self.list.memory[it.memory].residence, Residence::Host);
        if let Work::Copy { .. } = command.work {
            let mut sources = uses.iter().filter(|it| is_source(it));
            sources
                .try_for_each(|source| self.check_race(place, *source, &self.order.over))
                .map_err(|race| format!("{race}; a write may take its bytes at the call, so the host must wait"))?;
        }
        let taken_at_once = uses.extract_if(.., |it| command.is_blocking && is_source(it)).last();
        for it in uses {
            if let Some(mapped) = self.mappings.keys().find(|mapped| self.list.memory.overlap(**mapped, it.memory)) {
                return Err(format!("`{}` is mapped", self.list.memory[*mapped].name));
            }
            self.add_use(place, it)?;
        }
        match command.work {
            Work::Map(region, access) => {
                let is_undefined = access == Access::WriteInvalidate;
                self.mappings.insert(region.memory, Mapping { access, is_undefined });
            }
            Work::Free(memory) => self.gone.push(Object::Memory(memory)),
            _ => {}
        }
        if command.is_blocking { self.wait_for(taken_at_once.is_none().then_some(place)) } else { Ok(()) }
    }

    fn uses_of(&self, entry: &Entry, work: &Work) -> Vec<Use> {
        let read = |memory| Use { memory, writes: false };
        let write = |memory| Use { memory, writes: true };
        match work {
            Work::Copy { from, to } => vec![read(from.memory), write(to.memory)],
            Work::Fill { to: region, .. } | Work::Map(region, _) => vec![write(region.memory)],
            Work::Unmap(memory) | Work::Migrate { memory, .. } | Work::Allocate(memory) | Work::Free(memory) => {
                vec![write(*memory)]
            }
            Work::Launch(dispatch) => {
                memory_of(dispatch).map(read).chain(entry.gives.iter().map(|(memory, _)| write(*memory))).collect()
            }
            Work::Replay { graph, .. } => self.graphs[graph].clone(),
            Work::Marker | Work::Barrier | Work::Callback => Vec::new(),
        }
    }

    fn add_use(&mut self, place: usize, new: Use) -> Result<(), String> {
        self.check_race(place, new, self.order.before(place))?;
        self.uses.push((place, new));
        Ok(())
    }

    fn check_race(&self, place: usize, new: Use, before: &Places) -> Result<(), String> {
        let races = |(earlier, old): &&(usize, Use)| {
            let is_ordered = *earlier == place || before.contains(earlier);
            !is_ordered && (old.writes || new.writes) && self.list.memory.overlap(old.memory, new.memory)
        };
        if let Some((earlier, old)) = self.uses.iter().rfind(races) {
            let verb = if old.writes { "writes" } else { "reads" };
            let name = &self.list.memory[old.memory].name;
            return Err(format!("a race: nothing orders this after {}, which {verb} `{name}`", self.title(*earlier)));
        }
        Ok(())
    }

    fn host_use(&mut self, place: usize, new: Use) -> Result<(), String> {
        self.exists(Object::Memory(new.memory))?;
        match self.mappings.get_mut(&new.memory) {
            None if self.list.memory[new.memory].residence.is_on_host() => {}
            None => return Err("the host cannot reach this memory; map it, or copy it to the host".into()),
            Some(Mapping { access: Access::Read, .. }) if new.writes => return Err("it is mapped for reading".into()),
            Some(mapping) if new.writes => mapping.is_undefined = false,
            Some(Mapping { is_undefined: true, .. }) => return Err("nothing has been stored in this mapping".into()),
            Some(_) => {}
        }
        self.add_use(place, new)
    }

    fn title(&self, place: usize) -> &str {
        &self.entries[place].title
    }

    fn exists(&self, object: Object) -> Result<(), String> {
        let what = match object {
            _ if !self.gone.contains(&object) => return Ok(()),
            Object::Memory(number) => return Err(format!("`{}` does not exist here", self.list.memory[number].name)),
            Object::Queue(_) => "queue",
            Object::Event(_) => "event",
            Object::Context | Object::Program | Object::Kernel(_) => "program",
        };
        Err(format!("the {what} has been released"))
    }

    /// The destructor of memory is called after every command that uses it.
    fn release(&mut self, object: &Object) -> Result<(), String> {
        self.exists(object.clone())?;
        match *object {
            Object::Memory(memory) if self.mappings.contains_key(&memory) => return Err("it is mapped".into()),
            Object::Memory(memory) => {
                let users = self.uses.iter().filter(|(_, it)| it.memory == memory).map(|(place, _)| *place);
                self.order.add_event(users.collect::<Vec<_>>());
            }
            Object::Queue(queue) => {
                self.flush(queue)?;
                self.order.add_host_step();
            }
            _ => self.order.add_host_step(),
        }
        self.gone.push(object.clone());
        Ok(())
    }
}

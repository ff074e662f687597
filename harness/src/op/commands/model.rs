//! The host's model of a list: it takes the steps one after another, and so learns what each look must find.

use std::collections::HashMap;

use super::colour;
use super::list::{Entry, List};
use crate::attempt::{Contents, Expected, Fault, GUARD_BYTES, Line, Script, guard_bytes};
use crate::device::Api;
use crate::device::commands::{Allocation, Object, Region, Residence, Scene, Step, Work};
use crate::tensor::Tensor;

struct Model<'a> {
    list: &'a List,
    /// For each memory that has bytes of its own, without its guard.
    first: Vec<Vec<u8>>,
    now: Vec<Vec<u8>>,
    exists: Vec<bool>,
    mappings: HashMap<usize, Region>,
    graphs: HashMap<usize, &'a [Entry]>,
}

/// One round. Memory that the case gives no contents starts as `poison`, and `reseed` varies what is random.
pub fn script(list: &List, api: &Api, poison: u8, reseed: u64) -> Result<Script, Fault> {
    let mut model = Model::new(list, poison, reseed)?;
    let mut lines = list.entries.iter().map(|entry| model.line(entry)).collect::<Result<Vec<_>, _>>()?;
    lines.extend(model.ending());
    let allocation = |(number, bytes): (usize, &Vec<u8>)| Allocation {
        residence: list.memory[number].residence.clone(),
        contents: [bytes.clone(), model.guard(number)].concat(),
    };
    let scene = Scene {
        queues: list.queues.clone(),
        memory: model.first.iter().enumerate().map(allocation).collect(),
        source: list.program.as_ref().map(|program| program.source(api)),
        entries: list.dispatches().map(|dispatch| dispatch.entry.clone()).collect(),
        own_context: list.own_context || list.fails_a_gate(),
        profiles: list.profiles(),
        prints: list.steps().any(|step| matches!(step, Step::Printed)),
    };
    Ok(Script { scene, lines })
}

impl<'a> Model<'a> {
    fn new(list: &'a List, poison: u8, reseed: u64) -> Result<Self, Fault> {
        let mut first = Vec::new();
        for memory in &list.memory.0 {
            first.push(match memory.residence {
                Residence::Within { .. } => Vec::new(),
                _ if memory.is_poisoned => vec![poison; memory.data.byte_size()],
                _ => memory.data.make(reseed)?.bytes,
            });
        }
        let exists = list.memory.0.iter().map(|memory| !matches!(memory.residence, Residence::Pool)).collect();
        Ok(Self { list, now: first.clone(), first, exists, mappings: HashMap::new(), graphs: HashMap::new() })
    }

    fn guard(&self, memory: usize) -> Vec<u8> {
        match self.list.memory[memory].residence {
            Residence::Within { .. } | Residence::Image(..) => Vec::new(),
            _ => guard_bytes(&self.list.memory[memory].name, GUARD_BYTES),
        }
    }

    fn line(&mut self, entry: &'a Entry) -> Result<Line, Fault> {
        let mut line = Line { title: entry.title.clone(), step: entry.step.clone(), expected: entry.expected.clone() };
        match &mut line.step {
            // A driver may refuse a command outright if its gate has already failed.
            Step::Enqueue(command) if self.list.is_terminated(command) && !command.has_event => {
                line.expected = Expected::Anything;
            }
            Step::Enqueue(command) if self.list.is_terminated(command) || entry.is_refused() => {}
            Step::Enqueue(_) => self.carry_out(entry)?,
            Step::Store { to, pattern } => {
                *to = self.reachable(to);
                self.write(to, pattern);
            }
            Step::Look(region) => {
                *region = self.reachable(region);
                line.expected = Expected::Contents(self.contents(region));
            }
            Step::Record(graph) => _ = self.graphs.insert(graph.number, &entry.nodes),
            Step::Release(Object::Memory(memory)) => self.exists[*memory] = false,
            _ => {}
        }
        Ok(line)
    }

    fn carry_out(&mut self, entry: &Entry) -> Result<(), Fault> {
        let memories = &self.list.memory;
        match &entry.command().expect("only commands are carried out").work {
            Work::Copy { from, to } => self.write(to, &self.read(&self.now, from)),
            Work::Fill { to, pattern } => match memories[to.memory].residence.image() {
                Some(format) => self.write(to, &colour::pixel(format, pattern).map_err(Fault::Error)?),
                None => self.write(to, pattern),
            },
            Work::Launch(_) => {
                let input = |name: &str| self.tensor(&memories.whole(memories.find(name).expect("it is an argument")));
                let results = entry.gives.iter().map(|(memory, formula)| Ok((*memory, formula.make_from(&input)?)));
                for (memory, result) in results.collect::<Result<Vec<_>, Fault>>()? {
                    self.write(&memories.whole(memory), &result.bytes);
                }
            }
            Work::Map(region, _) => _ = self.mappings.insert(region.memory, *region),
            Work::Unmap(memory) => _ = self.mappings.remove(memory),
            Work::Allocate(memory) => {
                self.exists[*memory] = true;
                self.now[*memory].clone_from(&self.first[*memory]);
            }
            Work::Free(memory) => self.exists[*memory] = false,
            Work::Replay { graph, times } => {
                let nodes = self.graphs[graph];
                (0..*times).flat_map(|_| nodes).try_for_each(|node| self.carry_out(node))?;
            }
            Work::Migrate { .. } | Work::Marker | Work::Barrier | Work::Callback => {}
        }
        Ok(())
    }

    /// Waits for every queue, and looks at all memory. After a failed gate, only the host's can still be reached.
    fn ending(&self) -> Vec<Line> {
        let list = self.list;
        let is_sound = !list.fails_a_gate();
        let is_released =
            |queue| list.steps().any(|step| matches!(step, Step::Release(it) if *it == Object::Queue(queue)));
        let finishes = (0..list.queues.len()).filter(|queue| is_sound && !is_released(*queue));
        let is_fetched = |memory: &usize| match list.memory[*memory].residence {
            Residence::Host => true,
            Residence::Within { whole, .. } => is_sound && self.exists[*memory] && !self.exists[whole],
            _ => is_sound && self.exists[*memory],
        };
        let fetches = (0..self.now.len()).filter(is_fetched).map(|memory| {
            let contents = Contents { guard: self.guard(memory), ..self.contents(&list.memory.whole(memory)) };
            (Step::Fetch(memory), Expected::Contents(contents))
        });
        let steps = finishes.map(|queue| (Step::Finish(queue), Expected::Success)).chain(fetches);
        steps.map(|(step, expected)| Line { title: "after the last step".into(), step, expected }).collect()
    }

    /// All that the host can reach of some memory.
    fn reachable(&self, whole: &Region) -> Region {
        *self.mappings.get(&whole.memory).unwrap_or(whole)
    }

    fn contents(&self, region: &Region) -> Contents {
        let name = self.list.memory[region.memory].name.clone();
        Contents { name, elements: self.tensor(region), before: self.read(&self.first, region), guard: Vec::new() }
    }

    /// A part of some memory is flat.
    fn tensor(&self, region: &Region) -> Tensor {
        let data = &self.list.memory[region.memory].data;
        let bytes = self.read(&self.now, region);
        let is_whole = bytes.len() == data.byte_size();
        let shape = if is_whole { data.shape.clone() } else { vec![bytes.len() / data.element.size()] };
        Tensor { element: data.element, shape, bytes }
    }

    fn read(&self, state: &[Vec<u8>], region: &Region) -> Vec<u8> {
        let root = &state[self.list.memory.root(region.memory).0];
        self.list.memory.rows(region).into_iter().map(|row| &root[row]).collect::<Vec<_>>().concat()
    }

    /// Repeats `pattern` over the region.
    fn write(&mut self, region: &Region, pattern: &[u8]) {
        let root = &mut self.now[self.list.memory.root(region.memory).0];
        let mut bytes = pattern.iter().cycle();
        for row in self.list.memory.rows(region) {
            root[row].iter_mut().zip(&mut bytes).for_each(|(slot, byte)| *slot = *byte);
        }
    }
}

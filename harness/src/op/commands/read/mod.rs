//! From a case's keys to a [`List`]. This resolves names and sizes; `rules` then judges the order of the steps.

mod command;
mod host;
mod launch;

use std::collections::HashSet;

use indexmap::IndexMap;

use super::keys::{Keys, ProgramKeys, StepKeys, Verb};
use super::list::{Entry, List};
use super::memory::Memories;
use crate::attempt::{Expected, POISONS, Repetition};
use crate::device::commands::{Form, Step};
use crate::keys::{Files, Mistake, Mistakes};
use crate::text::suggest;
use crate::workload::CaseProgram;

/// The check for races takes a time that grows with the square of this.
const MAX_STEPS: usize = 1000;
const MAX_ROUNDS: usize = 100_000;

/// The portable sources that are known to suit every API. They go by their text, since a hunt's find and a reproducer
/// hold copies.
const OWN_KERNELS: [&str; 3] = [
    super::draft::STIR,
    include_str!("../../../../../kernels/commands/stir.cl"),
    include_str!("../../../../../kernels/commands/scale.cl"),
];

pub fn list(keys: &Keys, files: &Files) -> Result<List, Mistakes> {
    let mut mistakes = Mistakes::default();
    let program = keys.kernel.as_ref().and_then(|keys| mistakes.note(program(keys, files)));
    let repetition = mistakes.note(repetition(keys));
    if keys.queues.is_empty() || keys.memory.is_empty() {
        mistakes.add("commands", "a list needs a queue in `queues`, and something in `memory`");
    }
    let memory = mistakes.note(Memories::read(&keys.memory, files));
    mistakes.finish()?;
    let (memory, repetition) = memory.zip(repetition).expect("there was no mistake");
    let entries = Reader::new(keys, &memory, files).entries("commands", &keys.commands)?;
    let queues = keys.queues.values().copied().collect();
    let list = List { queues, memory, program, entries, own_context: keys.own_context, repetition };
    if list.fits_no_api() {
        return Err(Mistake::new("commands", "this uses what only OpenCL has, and what only CUDA has").into());
    }
    Ok(list)
}

fn program(keys: &ProgramKeys, files: &Files) -> Result<CaseProgram, Mistakes> {
    let mut program = keys.program(files)?;
    if program.sources.portable_text().is_some_and(|text| OWN_KERNELS.contains(&text)) {
        program.sources.serve_everywhere();
    }
    Ok(program)
}

fn repetition(keys: &Keys) -> Result<Repetition, Mistake> {
    let least = if keys.leak_limit.is_some() { 2 * Repetition::WARMING_ROUNDS } else { POISONS.len() };
    match keys.rounds.unwrap_or(least) {
        rounds if (least..=MAX_ROUNDS).contains(&rounds) => Ok(Repetition { rounds, leak_limit: keys.leak_limit }),
        _ => Err(Mistake::new("rounds", format!("this list is played {least} to {MAX_ROUNDS} times"))),
    }
}

/// What a step has given a name to.
#[derive(Clone, Copy, PartialEq)]
enum Named {
    Event,
    Gate,
    /// A call of the host's, which only the host can wait for.
    Call,
    Answer(Form),
}

/// Reads one list of steps: the case's own, or a graph's.
struct Reader<'a> {
    keys: &'a Keys,
    memory: &'a Memories,
    files: &'a Files<'a>,
    /// With the place of the step that gave each.
    names: IndexMap<&'a str, (usize, Named)>,
    recorded: HashSet<usize>,
    /// The step in hand: its place, and its key in the case.
    place: usize,
    key: String,
}

impl<'a> Reader<'a> {
    fn new(keys: &'a Keys, memory: &'a Memories, files: &'a Files<'a>) -> Self {
        Self { keys, memory, files, names: IndexMap::new(), recorded: HashSet::new(), place: 0, key: String::new() }
    }

    fn entries(mut self, at: &str, steps: &'a [StepKeys]) -> Result<Vec<Entry>, Mistakes> {
        if !(1..=MAX_STEPS).contains(&steps.len()) {
            return Err(Mistake::new(at, format!("a list has 1 to {MAX_STEPS} steps")).into());
        }
        let mut mistakes = Mistakes::default();
        let mut entries = Vec::new();
        for (place, keys) in steps.iter().enumerate() {
            self.place = place;
            let [(key, verb)] = keys.verbs()[..] else {
                mistakes.add(format!("{at}.{place}"), "a step has one key, such as `copy` or `finish`");
                continue;
            };
            self.key = format!("{at}.{place}.{key}");
            entries.extend(mistakes.note(self.step(verb)));
        }
        mistakes.finish().map(|()| entries)
    }

    fn step(&mut self, verb: Verb<'a>) -> Result<Entry, Mistakes> {
        Ok(match verb {
            Verb::Copy(keys) => self.enqueue(keys.enqueued(), Named::Event, |reader| reader.copy(keys))?,
            Verb::Fill(keys) => self.enqueue(keys.enqueued(), Named::Event, |reader| reader.fill(keys))?,
            Verb::Launch(keys) => self.launch(keys)?,
            Verb::Map(keys) => self.enqueue(keys.enqueued(), Named::Event, |reader| reader.map(keys))?,
            Verb::Unmap(keys) => self.enqueue(keys.enqueued(), Named::Event, |reader| reader.unmap(keys))?,
            Verb::Migrate(keys) => self.enqueue(keys.enqueued(), Named::Event, |reader| reader.migrate(keys))?,
            Verb::Allocate(keys) => self.enqueue(keys.enqueued(), Named::Event, |reader| reader.allocate(keys))?,
            Verb::Free(keys) => self.enqueue(keys.enqueued(), Named::Event, |reader| reader.free(keys))?,
            Verb::Marker(keys) => self.enqueue(keys.enqueued(), Named::Event, |_| Ok(command::MARKER))?,
            Verb::Barrier(keys) => self.enqueue(keys.enqueued(), Named::Event, |_| Ok(command::BARRIER))?,
            Verb::Callback(keys) => self.enqueue(keys.enqueued(), Named::Call, |_| Ok(command::CALLBACK))?,
            Verb::Replay(keys) => self.enqueue(keys.enqueued(), Named::Event, |reader| reader.replay(keys))?,
            Verb::Gate(name) => self.gate(name)?,
            Verb::Open(keys) => self.open(keys)?,
            Verb::Fail(gate) => self.entry(gate, Step::Fail(self.find("", gate, &[Named::Gate])?)),
            Verb::Flush(queue) => self.entry(queue, Step::Flush(self.queue("", queue)?)),
            Verb::Finish(queue) => self.entry(queue, Step::Finish(self.queue("", queue)?)),
            Verb::Wait(events) => self.wait(events)?,
            Verb::Pause(time) => self.entry("", Step::Pause(time.0)),
            Verb::Status(keys) => self.status(keys)?,
            Verb::Store(keys) => self.store(keys)?,
            Verb::Check(name) => self.entry(name, Step::Look(self.memory.whole(self.memory("", name)?))),
            Verb::Query(keys) => self.query(keys)?,
            Verb::Build(keys) => self.build(keys)?,
            Verb::Record(keys) => self.record(keys)?,
            Verb::Release(keys) => self.release(keys)?,
            Verb::Printed(text) => Entry { expected: Expected::Text(text.clone()), ..self.entry("", Step::Printed) },
        })
    }

    /// `object` follows the verb in the entry's title.
    fn entry(&self, object: &str, step: Step) -> Entry {
        let verb = self.key.rsplit('.').next().unwrap_or_default();
        let title = format!("step {} ({})", self.place + 1, format!("{verb} {object}").trim_end());
        Entry { key: self.key.clone(), title, step, expected: Expected::Success, gives: Vec::new(), nodes: Vec::new() }
    }

    /// A mistake at one of the step's keys, or with no key at the step.
    fn wrong(&self, key: &str, message: impl Into<String>) -> Mistake {
        Mistake::new(format!("{}.{key}", self.key), message)
    }

    fn place_in<T>(&self, key: &str, name: &str, table: &IndexMap<String, T>, what: &str) -> Result<usize, Mistake> {
        table.get_index_of(name).ok_or_else(|| {
            self.wrong(key, format!("`{name}` is not in [{what}]"))
                .help(suggest(name, table.keys().map(String::as_str)))
        })
    }

    fn queue(&self, key: &str, name: &str) -> Result<usize, Mistake> {
        self.place_in(key, name, &self.keys.queues, "queues")
    }

    fn memory(&self, key: &str, name: &str) -> Result<usize, Mistake> {
        self.place_in(key, name, &self.keys.memory, "memory")
    }

    fn needs_program(&self) -> Result<(), Mistake> {
        self.keys.kernel.as_ref().map(drop).ok_or_else(|| self.wrong("", "this needs a program; add [kernel]"))
    }

    fn name(&mut self, name: Option<&'a str>, named: Named) -> Result<(), Mistake> {
        let Some(name) = name else { return Ok(()) };
        let is_declared = self.keys.queues.contains_key(name) || self.keys.memory.contains_key(name);
        if is_declared || self.names.insert(name, (self.place, named)).is_some() {
            return Err(self.wrong("name", format!("the name `{name}` is taken")));
        }
        Ok(())
    }

    /// The place of the earlier step that gave this name to one of `kinds`.
    fn find(&self, key: &str, name: &str, kinds: &[Named]) -> Result<usize, Mistake> {
        let fitting = || self.names.iter().filter(|(_, (_, named))| kinds.contains(named));
        fitting().find(|(known, _)| **known == name).map(|(_, (place, _))| *place).ok_or_else(|| {
            let what = match kinds[0] {
                Named::Event | Named::Call => "event",
                Named::Gate => "gate",
                Named::Answer(_) => "answer",
            };
            let mistake = self.wrong(key, format!("`{name}` is no earlier {what} that can be used here"));
            if fitting().count() == 0 { mistake } else { mistake.help(suggest(name, fitting().map(|(name, _)| *name))) }
        })
    }

    /// What a step's `error` expects.
    fn outcome(&self, statuses: &[String]) -> Result<Expected, Mistake> {
        let is_status = |name: &&String| {
            let is_word = name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
            is_word && (name.starts_with("CL_") || name.starts_with("CUDA_ERROR_"))
        };
        match statuses.iter().find(|name| !is_status(name)) {
            Some(name) => Err(self.wrong("error", format!("`{name}` is not a status, as `CL_INVALID_VALUE` is"))),
            None if statuses.is_empty() => Ok(Expected::Success),
            None => Ok(Expected::Refusal(statuses.into())),
        }
    }
}

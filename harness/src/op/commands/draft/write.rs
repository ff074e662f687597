//! Writes a draft as the keys of a case, with the dependencies that keep it free of races.

use std::collections::BTreeSet;

use super::{Action, BUFFERS, Draft, Move, Waiting};
use crate::device::commands::Queue;

/// Each element depends on what both buffers held, so no two orders of launches give the same.
pub const STIR: &str = "\
KERNEL void stir(GLOBAL uint *to, GLOBAL const uint *from, uint salt) {
    size_t i = get_global_id(0);
    to[i] = 3 * to[i] + from[i] + salt;
}
";

/// In seconds. The host is waiting by then, and whatever is not held back has had time to run.
const GATE_DELAY: f64 = 0.005;

impl Draft {
    pub(in crate::op::commands) fn keys(&self) -> String {
        let mut writer = Writer { draft: self, steps: Vec::new(), awaited: BTreeSet::new(), closed_gate: None };
        let awaited_by = |place| self.dependencies(place).into_iter().chain(self.source_of_write(place));
        writer.awaited = (0..self.moves.len()).flat_map(awaited_by).collect();
        (0..self.moves.len()).for_each(|place| writer.add(place));
        writer.open_gate();

        let mut text = String::new();
        for queue in BTreeSet::from_iter(self.moves.iter().map(|it| it.queue)) {
            let kind = if self.queues[queue] == Queue::InOrder { "in_order" } else { "out_of_order" };
            text += &format!("queues.q{queue} = \"{kind}\"\n");
        }
        let used = self.moves.iter().flat_map(|it| <[_; 2]>::from(it.action.memory())).flatten();
        // A list needs some memory, even if it uses none.
        for memory in Some(BTreeSet::from_iter(used)).filter(|used| !used.is_empty()).unwrap_or([0].into()) {
            let place = if memory < BUFFERS { "" } else { "in = \"host\", " };
            let tensor = format!("type = \"u32\", shape = [{}], random = {{ seed = {memory} }}", self.elements);
            text += &format!("memory.{} = {{ {place}{tensor} }}\n", name(memory));
        }
        let steps: String = writer.steps.iter().map(|step| format!("  {{ {step} }},\n")).collect();
        let launches = self.moves.iter().any(|it| matches!(it.action, Action::Stir { .. }));
        let kernel = launches.then(|| format!("[kernel]\nportable_source = '''\n{STIR}'''\n"));
        format!("{text}commands = [\n{steps}]\n{}", kernel.unwrap_or_default())
    }

    fn last_write(&self, memory: usize, before: usize) -> Option<usize> {
        (0..before).rfind(|earlier| self.moves[*earlier].action.memory().1 == Some(memory))
    }

    /// For a write: the read that gave it its bytes. A write may take them at the call, so the host waits for that.
    fn source_of_write(&self, place: usize) -> Option<usize> {
        let Action::Copy { from: host @ BUFFERS.., .. } = self.moves[place].action else { return None };
        self.last_write(host, place)
    }

    /// The earlier commands that a move must wait for, unless its own queue sees to that.
    fn dependencies(&self, place: usize) -> Vec<usize> {
        let Move { queue, action, .. } = &self.moves[place];
        let is_command = |action: &Action| !matches!(action, Action::Check { .. });
        let (read, written) = action.memory();
        let last_write = |memory| self.last_write(memory, place);
        let reads_since = |memory| {
            let later = last_write(memory).map_or(0, |write| write + 1)..place;
            later.filter(move |it| {
                self.moves[*it].action.memory().0 == Some(memory) && is_command(&self.moves[*it].action)
            })
        };
        let all =
            read.into_iter().chain(written).filter_map(last_write).chain(written.into_iter().flat_map(reads_since));
        let is_implied = |earlier: usize| {
            let is_barrier = |it: &Move| it.queue == *queue && matches!(it.action, Action::Barrier) && !it.is_held;
            let is_fenced = self.queues[*queue] == Queue::InOrder || self.moves[earlier..place].iter().any(is_barrier);
            is_command(action) && self.moves[earlier].queue == *queue && is_fenced
        };
        BTreeSet::from_iter(all).into_iter().filter(|earlier| !is_implied(*earlier)).collect()
    }
}

fn name(memory: usize) -> String {
    if memory < BUFFERS { format!("b{memory}") } else { format!("h{}", memory - BUFFERS) }
}

struct Writer<'a> {
    draft: &'a Draft,
    steps: Vec<String>,
    /// The moves whose events need a name.
    awaited: BTreeSet<usize>,
    closed_gate: Option<String>,
}

impl Writer<'_> {
    fn add(&mut self, place: usize) {
        let Move { queue, action, .. } = &self.draft.moves[place];
        match action {
            Action::Copy { from, to, from_origin, part, is_blocking } => {
                let mut keys = format!(", from = \"{}\", to = \"{}\"", name(*from), name(*to));
                if part.len() < self.draft.elements {
                    keys += &format!(
                        ", from_origin = [{from_origin}], origin = [{}], extent = [{}]",
                        part.start,
                        part.len()
                    );
                }
                keys.extend(is_blocking.then_some(", blocking = true"));
                self.draft.source_of_write(place).into_iter().for_each(|read| self.wait(place, read, Waiting::Event));
                self.enqueue(place, "copy", &keys, *is_blocking);
            }
            Action::Fill { to, part, value } => {
                let part = format!("origin = [{}], extent = [{}]", part.start, part.len());
                self.enqueue(place, "fill", &format!(", to = \"{}\", value = [{value}], {part}", name(*to)), false);
            }
            Action::Stir { from, to, salt } => {
                let [from, to] = [from, to].map(|memory| name(*memory));
                let launch = format!("entry = \"stir\", global = [{}]", self.draft.elements);
                let args = format!("args = [\"{to}\", \"{from}\", {{ u32 = {salt} }}]");
                let gives = format!("gives.{to} = \"(3 * {to}[i] + {from}[i] + {salt}) % (1 << 32)\"");
                self.enqueue(place, "launch", &format!(", {launch}, {args}, {gives}"), false);
            }
            Action::Barrier => self.enqueue(place, "barrier", "", false),
            Action::Flush => {
                // No rule forbids a flush to wait, as Oclgrind's does.
                self.open_gate();
                self.steps.push(format!("flush = \"q{queue}\""));
            }
            Action::Check { memory, by } => {
                self.draft.dependencies(place).into_iter().for_each(|write| self.wait(place, write, *by));
                self.steps.push(format!("check = \"{}\"", name(*memory)));
            }
        }
    }

    fn enqueue(&mut self, place: usize, verb: &str, keys: &str, is_blocking: bool) {
        let Move { queue, is_held, .. } = self.draft.moves[place];
        let mut after: Vec<_> = self.draft.dependencies(place).iter().map(|earlier| format!("e{earlier}")).collect();
        after.extend(is_held.then(|| self.gate(place)));
        if is_blocking {
            self.open_gate();
        }
        let mut step = format!("{verb} = {{ on = \"q{queue}\"{keys}");
        step.extend((!after.is_empty()).then(|| format!(", after = {after:?}")));
        step.extend(self.awaited.contains(&place).then(|| format!(", name = \"e{place}\"")));
        self.steps.push(step + " }");
    }

    fn wait(&mut self, place: usize, write: usize, by: Waiting) {
        let moves = &self.draft.moves;
        if let Waiting::Callback = by {
            let keys = format!("on = \"q{}\", after = [\"e{write}\"], name = \"c{place}\"", moves[place].queue);
            self.steps.push(format!("callback = {{ {keys} }}"));
        }
        self.open_gate();
        self.steps.push(match by {
            Waiting::Event => format!("wait = [\"e{write}\"]"),
            Waiting::Finish => format!("finish = \"q{}\"", moves[write].queue),
            Waiting::Callback => format!("wait = [\"c{place}\"]"),
        });
    }

    /// The gate that is closed, or else a new one.
    fn gate(&mut self, place: usize) -> String {
        let steps = &mut self.steps;
        let new = || {
            steps.push(format!("gate = \"g{place}\""));
            format!("g{place}")
        };
        self.closed_gate.get_or_insert_with(new).clone()
    }

    fn open_gate(&mut self) {
        let open = |gate| format!("open = {{ gate = \"{gate}\", delay = {GATE_DELAY} }}");
        self.steps.extend(self.closed_gate.take().map(open));
    }
}

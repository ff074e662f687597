//! What is sure to have happened before what, by the rules of queues and events.

use std::collections::BTreeSet;

use crate::device::commands::{Command, Queue, Work};

/// Steps, by their places in their list.
pub type Places = BTreeSet<usize>;

pub struct Order {
    queues: Vec<Line>,
    /// For each step so far, all that is over before it begins.
    before: Vec<Places>,
    /// What the host knows to be over.
    pub over: Places,
}

/// What has been put on one queue.
struct Line {
    kind: Queue,
    all: Places,
    /// What every later command waits for.
    fence: Places,
}

impl Order {
    pub fn new(queues: &[Queue]) -> Self {
        let line = |kind: &Queue| Line { kind: *kind, all: Places::new(), fence: Places::new() };
        Self { queues: queues.iter().map(line).collect(), before: Vec::new(), over: Places::new() }
    }

    /// Adds a step that is over when its call returns.
    pub fn add_host_step(&mut self) {
        self.before.push(self.over.clone());
        self.over.insert(self.before.len() - 1);
    }

    /// Adds an event that is on no queue, and comes after `earlier`.
    pub fn add_event(&mut self, earlier: impl IntoIterator<Item = usize>) {
        self.before.push(&self.up_to(earlier) | &self.over);
    }

    pub fn add_command(&mut self, command: &Command) {
        let place = self.before.len();
        let line = &self.queues[command.queue];
        let is_mark = matches!(command.work, Work::Marker | Work::Barrier | Work::Callback);
        let on_queue = if is_mark && command.after.is_empty() { &line.all } else { &line.fence };
        self.add_event(on_queue.iter().chain(&command.after).copied().collect::<Vec<_>>());
        let line = &mut self.queues[command.queue];
        line.all.insert(place);
        if line.kind == Queue::InOrder || matches!(command.work, Work::Barrier) {
            line.fence = [place].into();
        }
    }

    pub fn before(&self, place: usize) -> &Places {
        &self.before[place]
    }

    /// These steps, and all that comes before them.
    pub fn up_to(&self, places: impl IntoIterator<Item = usize>) -> Places {
        let mut all = Places::new();
        // The latest come first, since they often cover the others.
        for place in Places::from_iter(places).into_iter().rev() {
            if all.insert(place) {
                all.extend(&self.before[place]);
            }
        }
        all
    }

    pub fn on_queue(&self, queue: usize) -> &Places {
        &self.queues[queue].all
    }
}

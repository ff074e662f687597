//! Lists that are grown from a seed.
//!
//! A draft says only what is done, and on which queue. The dependencies are worked out when it is written down, so
//! it has no race, and neither has any part of it. That is what lets it be shrunk by leaving moves out.
//!
//! Test names and known failures hold seeds, so a change to what a seed gives is a change to the suite.

mod write;

use std::collections::BTreeSet;
use std::ops::Range;

pub(super) use write::STIR;

use crate::device::commands::Queue;
use crate::tensor::RandomStream;

const BUFFERS: usize = 4;
const HOST_AREAS: usize = 2;

#[derive(Clone)]
pub struct Draft {
    queues: Vec<Queue>,
    /// In each piece of memory.
    elements: usize,
    moves: Vec<Move>,
}

#[derive(Clone)]
struct Move {
    queue: usize,
    /// It waits for a gate, so that whatever fails to wait for it comes too early.
    is_held: bool,
    action: Action,
}

/// Memory goes by its number: first the buffers, and then the host's.
#[derive(Clone)]
enum Action {
    Copy {
        from: usize,
        to: usize,
        from_origin: usize,
        part: Range<usize>,
        is_blocking: bool,
    },
    Fill {
        to: usize,
        part: Range<usize>,
        value: u32,
    },
    Stir {
        from: usize,
        to: usize,
        salt: u32,
    },
    Barrier,
    Flush,
    /// The host waits for the last write of its memory, and looks.
    Check {
        memory: usize,
        by: Waiting,
    },
}

#[derive(Clone, Copy)]
enum Waiting {
    Event,
    Finish,
    Callback,
}

impl Draft {
    pub fn grow(seed: u32, out_of_order: bool) -> Self {
        let random = &mut RandomStream::new(seed.into());
        let queue = |place| if out_of_order && place % 2 == 0 { Queue::OutOfOrder } else { Queue::InOrder };
        let queues: Vec<_> = (0..2 + random.below(3)).map(queue).collect();
        let elements = random.pick(&[1, 64, 257, 1000]);
        let length = 12 + random.below(30);
        let mut one = |_| Move {
            queue: random.below(queues.len()),
            is_held: random.chance(25),
            action: action(random, elements),
        };
        let moves = (0..length).map(&mut one).collect();
        Self { queues, elements, moves }
    }

    /// The text of a case, without `about` or `timeout`.
    pub fn case(&self) -> String {
        format!("op = \"commands\"\n{}", self.keys())
    }

    pub fn length(&self) -> usize {
        self.moves.len()
    }

    /// The kinds of step that it is made of, which tell its cause from others once it is shrunk.
    pub fn shape(&self) -> BTreeSet<String> {
        let words = self.moves.iter().flat_map(|it| {
            let is_out_of_order = self.queues[it.queue] == Queue::OutOfOrder;
            [Some(it.action.word()), it.is_held.then_some("gate"), is_out_of_order.then_some("out_of_order")]
        });
        words.flatten().map(String::from).collect()
    }

    /// Makes it as small as it can be while `fails` holds. After an error it is the smallest so far.
    pub fn shrink<E>(&mut self, mut fails: impl FnMut(&Self) -> Result<bool, E>) -> Result<(), E> {
        let mut tried = 0;
        // A pass goes on where it last gained, and the search ends when a whole pass gains nothing.
        let mut in_vain = 0;
        loop {
            let mut smaller = self.smaller();
            if in_vain >= smaller.len() {
                return Ok(());
            }
            let candidate = smaller.swap_remove(tried % smaller.len());
            if fails(&candidate)? {
                *self = candidate;
                in_vain = 0;
            } else {
                tried += 1;
                in_vain += 1;
            }
        }
    }

    /// The drafts that are one cut smaller, the boldest first.
    fn smaller(&self) -> Vec<Self> {
        let changed = |change: &dyn Fn(&mut Self)| {
            let mut draft = self.clone();
            change(&mut draft);
            draft
        };
        let length = self.moves.len();
        let sizes = std::iter::successors(Some(length / 2), |size| Some(size / 2)).take_while(|size| *size > 0);
        let cuts = sizes.flat_map(|size| (0..length).step_by(size).map(move |start| start..length.min(start + size)));
        let shorter = cuts.map(|cut| changed(&|draft| _ = draft.moves.drain(cut.clone())));
        let held = (0..length).filter(|place| self.moves[*place].is_held);
        let freer = held.map(|place| changed(&|draft| draft.moves[place].is_held = false));
        let unordered = (0..self.queues.len()).filter(|queue| self.queues[*queue] == Queue::OutOfOrder);
        let plainer = unordered.map(|queue| changed(&|draft| draft.queues[queue] = Queue::InOrder));
        shorter.chain(freer).chain(plainer).collect()
    }
}

fn action(random: &mut RandomStream, elements: usize) -> Action {
    let buffer = random.below(BUFFERS);
    let other = (buffer + 1 + random.below(BUFFERS - 1)) % BUFFERS;
    let host = BUFFERS + random.below(HOST_AREAS);
    let length = if random.chance(50) { elements } else { 1 + random.below(elements) };
    let from_origin = random.below(elements - length + 1);
    let start = random.below(elements - length + 1);
    let part = start..start + length;
    // Only a read, since a write that blocks need not wait before it takes its bytes.
    let is_blocking = random.chance(10);
    match random.below(20) {
        0..=2 => Action::Copy { from: host, to: buffer, from_origin, part, is_blocking: false },
        3..=5 => Action::Copy { from: buffer, to: host, from_origin, part, is_blocking },
        6..=8 => Action::Copy { from: buffer, to: other, from_origin, part, is_blocking: false },
        9 | 10 => Action::Fill { to: buffer, part, value: random.word() as u32 },
        11..=16 => Action::Stir { from: buffer, to: other, salt: random.below(1000) as u32 },
        17 => Action::Barrier,
        18 => Action::Flush,
        _ => Action::Check { memory: host, by: random.pick(&[Waiting::Event, Waiting::Finish, Waiting::Callback]) },
    }
}

impl Action {
    fn word(&self) -> &'static str {
        match self {
            Self::Copy { from: BUFFERS.., .. } => "write",
            Self::Copy { to: BUFFERS.., .. } => "read",
            Self::Copy { .. } => "copy",
            Self::Fill { .. } => "fill",
            Self::Stir { .. } => "launch",
            // A kernel's shape has the plain word.
            Self::Barrier => "queue_barrier",
            Self::Flush => "flush",
            Self::Check { by: Waiting::Event, .. } => "wait",
            Self::Check { by: Waiting::Finish, .. } => "finish",
            Self::Check { by: Waiting::Callback, .. } => "callback",
        }
    }

    /// The memory that it only reads, and that which it writes.
    fn memory(&self) -> (Option<usize>, Option<usize>) {
        match *self {
            Self::Copy { from, to, .. } | Self::Stir { from, to, .. } => (Some(from), Some(to)),
            Self::Fill { to, .. } => (None, Some(to)),
            Self::Check { memory, .. } => (Some(memory), None),
            Self::Barrier | Self::Flush => (None, None),
        }
    }
}

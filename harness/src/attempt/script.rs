//! A list of commands with all that is expected of it, as data. The test plays it, and so does its reproducer.

use std::time::Duration;

use crate::device::commands::{Progress, Scene, Step};
use crate::tensor::Tensor;

#[derive(Clone)]
pub struct Script {
    pub scene: Scene,
    pub lines: Vec<Line>,
}

#[derive(Clone)]
pub struct Line {
    /// How a failure names the step.
    pub title: String,
    pub step: Step,
    pub expected: Expected,
}

#[derive(Clone)]
pub enum Expected {
    Success,
    /// One of these statuses.
    Refusal(Vec<String>),
    /// Success or a refusal, where no rule says which.
    Anything,
    /// The step is repeated for as long as `patience`, while its event is pending.
    Progress {
        is: Progress,
        patience: Duration,
    },
    Number {
        is: Option<Amount>,
        at_least: Option<Amount>,
    },
    Text(String),
    Contents(Contents),
}

#[derive(Clone, Copy)]
pub enum Amount {
    Fixed(u64),
    /// The answer to the query at this place.
    Answer(usize),
}

#[derive(Clone)]
pub struct Contents {
    /// Of the memory.
    pub name: String,
    pub elements: Tensor,
    /// What the elements were before the list began.
    pub before: Vec<u8>,
    /// What follows them.
    pub guard: Vec<u8>,
}

/// How often the scripts of a test are played in turn, and how much memory the driver may keep over all that.
#[derive(Clone, Copy)]
pub struct Repetition {
    pub rounds: usize,
    pub leak_limit: Option<u64>,
}

impl Repetition {
    /// Drivers fill their caches and pools in the first rounds, so a leak is measured from the end of these.
    pub const WARMING_ROUNDS: usize = 4;
}

//! One step of a list.

use std::time::Duration;

use serde::Deserialize;

use super::Query;
use crate::device::Sampler;

#[derive(Clone, Debug)]
pub enum Step {
    Enqueue(Command),
    /// An event that the host completes: a user event on OpenCL.
    Gate,
    /// With a delay, another thread opens the gate, and the list goes on meanwhile.
    Open {
        gate: usize,
        delay: Option<Duration>,
    },
    Fail(usize),
    Flush(usize),
    Finish(usize),
    /// For a callback, this waits until it has been called.
    Wait(Vec<usize>),
    Pause(Duration),
    Status(usize),
    /// The host repeats the pattern over memory that it can reach, or over a mapping.
    Store {
        to: Region,
        pattern: Vec<u8>,
    },
    /// The host reads such memory.
    Look(Region),
    /// All of some memory that no command is using, by whatever calls it takes.
    Fetch(usize),
    Ask(Question),
    /// Replaces the program.
    Build {
        route: Route,
        options: Vec<String>,
    },
    Record(Graph),
    /// The event of a release of memory is the call of its destructor.
    Release(Object),
    /// What kernels have printed since this was last asked.
    Printed,
}

#[derive(Clone, Debug)]
pub struct Command {
    pub queue: usize,
    pub after: Vec<usize>,
    /// Whether a later step uses its event.
    pub has_event: bool,
    pub is_blocking: bool,
    pub work: Work,
}

#[derive(Clone, Debug)]
pub enum Work {
    /// A write, a read or a copy, as its ends demand.
    Copy {
        from: Region,
        to: Region,
    },
    /// An image's pattern is a colour: four floats or integers of 32 bits.
    Fill {
        to: Region,
        pattern: Vec<u8>,
    },
    Launch(Dispatch),
    Map(Region, Access),
    Unmap(usize),
    Migrate {
        memory: usize,
        to_host: bool,
    },
    /// Also writes the first contents.
    Allocate(usize),
    Free(usize),
    Marker,
    Barrier,
    /// A marker that calls the host.
    Callback,
    Replay {
        graph: usize,
        times: u32,
    },
}

/// Pixels of an image. Of other memory, one row of bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Region {
    pub memory: usize,
    pub origin: [usize; 3],
    pub extent: [usize; 3],
}

impl Region {
    pub fn holds(&self, part: &Self) -> bool {
        let end = |region: &Self, axis: usize| region.origin[axis].saturating_add(region.extent[axis]);
        (0..3).all(|axis| self.origin[axis] <= part.origin[axis] && end(part, axis) <= end(self, axis))
    }
}

/// The values are OpenCL's `CL_MAP_` flags.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Read = 1,
    Write = 2,
    ReadWrite = 3,
    WriteInvalidate = 4,
}

#[derive(Clone, Debug)]
pub struct Dispatch {
    pub entry: String,
    pub global: Vec<usize>,
    pub local: Option<Vec<usize>>,
    pub operands: Vec<Operand>,
    /// A clone of the kernel is launched, which has only the arguments that it inherits.
    pub is_cloned: bool,
    pub is_cooperative: bool,
    /// Groups in a cluster, along each axis.
    pub cluster: Option<[u32; 3]>,
}

#[derive(Clone, Debug)]
pub enum Operand {
    Memory(usize),
    Value(Vec<u8>),
    /// A query's answer, in 64 bits.
    Answer(usize),
    Texture(usize, Sampler),
    TensorMap(TensorMap),
}

/// How the tensor memory accelerator cuts memory into tiles. Sizes count elements, innermost first.
#[derive(Clone, Debug)]
pub struct TensorMap {
    pub memory: usize,
    pub element_size: usize,
    pub extent: Vec<usize>,
    pub tile: Vec<usize>,
}

impl TensorMap {
    /// The bytes from one index to the next, for each axis but the innermost.
    pub fn strides(&self) -> Vec<usize> {
        (1..self.extent.len()).map(|axis| self.element_size * self.extent[..axis].iter().product::<usize>()).collect()
    }
}

#[derive(Clone, Debug)]
pub struct Question {
    pub query: &'static Query,
    pub of: Object,
    /// The size of a group, for questions about its sub-groups.
    pub local: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Object {
    Context,
    Queue(usize),
    Memory(usize),
    Event(usize),
    /// With its kernels.
    Program,
    Kernel(String),
}

/// How a program comes to be.
#[derive(Clone, Debug)]
pub enum Route {
    /// A new program from the same text.
    Source,
    /// The same program, built once more.
    Again,
    /// A new program from the binary of the present one.
    Binary,
    /// The text is compiled once for each list of options, and the objects are linked.
    Linked { units: Vec<Vec<String>>, through_library: bool },
}

#[derive(Clone, Debug)]
pub struct Graph {
    pub number: usize,
    /// Captured from the queues, and not built node by node.
    pub is_captured: bool,
    /// It updates the graph of that number, which has the same shape.
    pub is_update: bool,
    /// Their `after` counts within this list.
    pub commands: Vec<Command>,
}

impl Graph {
    /// What the command at `place` directly follows: those that it names, and the one before it on its queue.
    pub fn dependencies(&self, place: usize) -> Vec<usize> {
        let command = &self.commands[place];
        let previous = self.commands[..place].iter().rposition(|earlier| earlier.queue == command.queue);
        (0..place).filter(|earlier| command.after.contains(earlier) || previous == Some(*earlier)).collect()
    }
}

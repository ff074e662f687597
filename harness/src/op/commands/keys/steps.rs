//! The keys of one step. A step is a table with one key, which says what is done.

use std::fmt;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::{self, Deserializer, Visitor};

use crate::device::commands::{Access, Progress};
use crate::keys::{FormulaText, Seconds};
use crate::tensor::Scalar;
use crate::workload::Argument;

/// Declares a step's table, and the choice that it stands for. Serde's own enums report mistakes poorly.
macro_rules! steps {
    ($($(#[$about:meta])* $key:ident: $verb:ident($keys:ty),)*) => {
        #[derive(Deserialize)]
        #[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
        #[cfg_attr(feature = "cli", schemars(rename = "CommandStep"))]
        pub struct StepKeys {
            $($(#[$about])* $key: Option<Box<$keys>>,)*
        }

        #[derive(Clone, Copy)]
        pub enum Verb<'a> {
            $($verb(&'a $keys),)*
        }

        impl StepKeys {
            /// The keys that are given. A step has one.
            pub fn verbs(&self) -> Vec<(&'static str, Verb<'_>)> {
                [$(self.$key.as_deref().map(|keys| (stringify!($key), Verb::$verb(keys))),)*].into_iter().flatten().collect()
            }
        }
    };
}

steps! {
    /// A write, a read or a copy, as its two ends demand.
    copy: Copy(CopyKeys),
    fill: Fill(FillKeys),
    launch: Launch(DispatchKeys),
    map: Map(MapKeys),
    unmap: Unmap(UseKeys),
    migrate: Migrate(MigrateKeys),
    /// Makes memory that is `in = "pool"`, and writes its first contents.
    allocate: Allocate(UseKeys),
    /// Frees shared virtual memory, or memory of the pool.
    free: Free(UseKeys),
    marker: Marker(MarkKeys),
    barrier: Barrier(MarkKeys),
    /// A marker that calls the host. `wait` waits for that call.
    callback: Callback(MarkKeys),
    replay: Replay(ReplayKeys),
    /// Names a new event, which holds back the commands that come `after` it.
    gate: Gate(String),
    open: Open(OpenKeys),
    /// Ends a gate with an error, so that the commands after it must not run.
    fail: Fail(String),
    flush: Flush(String),
    finish: Finish(String),
    /// The host waits for these events.
    wait: Wait(Vec<String>),
    /// The host sleeps for so many seconds.
    pause: Pause(Seconds),
    status: Status(StatusKeys),
    /// The host writes to memory that it can reach, or has mapped.
    store: Store(StoreKeys),
    /// The host reads such memory, which must hold what the list has put there.
    check: Check(String),
    query: Query(QueryKeys),
    build: Build(BuildKeys),
    record: Record(RecordKeys),
    release: Release(ReleaseKeys),
    /// What kernels have printed since the last such step.
    printed: Printed(String),
}

/// The keys that every enqueued command has.
pub struct Enqueued<'a> {
    pub on: &'a str,
    pub after: &'a [String],
    pub name: Option<&'a str>,
    pub error: &'a [String],
}

/// Declares structs with those keys and some more. Serde's `flatten` would lose positions.
macro_rules! enqueued_keys {
    ($($name:ident { $($more:tt)* })*) => {$(
        #[derive(Deserialize)]
        #[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
        pub struct $name {
            /// The queue.
            on: String,
            /// The events that it waits for.
            #[serde(default)]
            after: Vec<String>,
            /// Names its event.
            name: Option<String>,
            /// The call must be refused, with one of these statuses.
            #[serde(default)]
            error: Vec<String>,
            $($more)*
        }

        impl $name {
            pub fn enqueued(&self) -> Enqueued<'_> {
                Enqueued { on: &self.on, after: &self.after, name: self.name.as_deref(), error: &self.error }
            }
        }
    )*};
}

enqueued_keys! {
    CopyKeys {
        pub from: String,
        pub to: String,
        /// Where it starts in `from`: an element, or a pixel's x, y and z.
        pub from_origin: Option<Vec<usize>>,
        /// Where it starts in `to`.
        pub origin: Option<Vec<usize>>,
        /// Elements, or pixels if an end is an image. By default, the rest of that image or else of `from`.
        pub extent: Option<Vec<usize>>,
        #[serde(default)]
        pub blocking: bool,
    }
    FillKeys {
        pub to: String,
        /// Elements that repeat. For an image: red, green, blue and alpha.
        pub value: Vec<Scalar>,
        pub origin: Option<Vec<usize>>,
        pub extent: Option<Vec<usize>>,
    }
    DispatchKeys {
        pub entry: String,
        pub global: Vec<usize>,
        pub local: Option<Vec<usize>>,
        /// Names of memory, textures, tensor maps and queries, or values such as `{ u32 = 1 }`.
        pub args: Vec<Argument>,
        /// For each memory that the kernel writes, a formula over the arguments' contents before the launch.
        #[serde(default)]
        pub gives: IndexMap<String, FormulaText>,
        /// Launches a clone of the kernel, made once its arguments are set. OpenCL only.
        #[serde(default)]
        pub clone: bool,
        /// All groups run at once. CUDA only.
        #[serde(default)]
        pub cooperative: bool,
        /// Groups in a cluster, along each axis. CUDA only.
        pub cluster: Option<Vec<u32>>,
    }
    MapKeys {
        pub of: String,
        pub access: Access,
        pub origin: Option<Vec<usize>>,
        pub extent: Option<Vec<usize>>,
        #[serde(default)]
        pub blocking: bool,
    }
    UseKeys {
        pub of: String,
    }
    MigrateKeys {
        pub of: String,
        #[serde(default)]
        pub to_host: bool,
    }
    MarkKeys {}
    ReplayKeys {
        pub graph: String,
        /// How many times, back to back; 1 by default.
        pub times: Option<u32>,
    }
}

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct OpenKeys {
    pub gate: String,
    /// Another thread opens it after so many seconds, while the list goes on.
    pub delay: Option<Seconds>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct StatusKeys {
    /// An event.
    pub of: String,
    pub is: Progress,
    /// The host asks again and again, for so many seconds, until the event is no longer pending.
    pub within: Option<Seconds>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct StoreKeys {
    pub to: String,
    /// Elements that repeat over all of the memory, or all that is mapped.
    pub value: Vec<Scalar>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct QueryKeys {
    /// As OpenCL's header spells it, such as `CL_MEM_SIZE`.
    pub ask: String,
    /// A queue, memory, an event or a kernel. The context and the program need no name.
    pub of: Option<String>,
    /// The size of a group, for questions about its sub-groups.
    #[serde(default)]
    pub local: Vec<usize>,
    /// Names the answer, for a later query or a launch's `args`.
    pub name: Option<String>,
    /// A number, a text, or the name of an earlier answer.
    pub is: Option<Answer>,
    pub at_least: Option<Answer>,
    /// The call must be refused, with one of these statuses.
    #[serde(default)]
    pub error: Vec<String>,
}

#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "cli", schemars(untagged))]
pub enum Answer {
    Number(u64),
    Text(String),
}

impl<'de> Deserialize<'de> for Answer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl Visitor<'_> for Either {
            type Value = Answer;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a whole number that is not negative, or text in quotes")
            }
            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Answer, E> {
                Ok(Answer::Number(number))
            }
            fn visit_str<E: de::Error>(self, text: &str) -> Result<Answer, E> {
                Ok(Answer::Text(text.into()))
            }
        }
        deserializer.deserialize_any(Either)
    }
}

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct BuildKeys {
    pub from: Origin,
    #[serde(default)]
    pub options: Vec<String>,
    /// For `objects` and `library`: the text is compiled once with each of these lists of options.
    #[serde(default)]
    pub units: Vec<Vec<String>>,
    /// The build must be refused, with one of these statuses.
    #[serde(default)]
    pub error: Vec<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "cli", schemars(rename = "ProgramOrigin"))]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// A new program from the same text.
    Source,
    /// The same program, built once more.
    Itself,
    /// A new program from the binary of the present one.
    Binary,
    /// The `units`, linked.
    Objects,
    /// The first of the `units`, linked with a library of the others.
    Library,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct RecordKeys {
    pub graph: String,
    /// Captures it from the streams. Otherwise it is built node by node.
    #[serde(default)]
    pub captured: bool,
    /// A recorded graph of the same shape, which does this one's work from now on.
    pub updates: Option<String>,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct ReleaseKeys {
    /// A queue, a buffer, an image, an event, or `program`.
    pub of: String,
    /// For memory: names the call of its destructor, for `wait`.
    pub name: Option<String>,
}

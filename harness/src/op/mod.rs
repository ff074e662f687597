//! Operations: one folder each, with its keys, its reference and its check.

mod attempt;
pub mod builtin;
pub mod convert;
pub mod copy;
pub mod data;
pub mod decode;
mod detour;
mod fault;
pub mod gemm;
pub mod generate;
pub mod guarded;
pub mod kernel;
pub mod network;
pub mod pattern;
pub mod picture;
pub mod sabotage;
pub mod source;
pub mod storage;
pub mod sweep;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;

pub use attempt::{Attempt, Golden, POISONS, Round, Settings, Work};
pub use fault::Fault;

use crate::backend::{Api, Device, DeviceInfo};
use crate::suite::matrix::Point;
use crate::suite::tree::Node;
use crate::suite::{Digests, Files, Located, Mistakes, header, keys};

pub const KINDS: [Kind; 11] = [
    Kind::of::<kernel::Keys>("kernel"),
    Kind::of::<copy::Keys>("copy"),
    Kind::of::<convert::Keys>("convert"),
    Kind::of::<gemm::Keys>("gemm"),
    Kind::of::<storage::Keys>("storage"),
    Kind::of::<decode::Keys>("decode"),
    Kind::of::<network::Keys>("network"),
    Kind::of::<builtin::Keys>("builtin"),
    Kind::of::<generate::Keys>("generate"),
    Kind::of::<sweep::Keys>("sweep"),
    Kind::of::<pattern::Keys>("pattern"),
];

/// One variant, checked and ready to run. It holds recipes, not data: a suite has very many.
pub trait Operation: Send + Sync {
    /// Whether there is a test on this API at all.
    fn applies_to(&self, api: Api) -> bool;

    /// Why this device cannot run the test, as far as its description tells. Only skips found here
    /// show as skips under nextest, so [`Fault::Skip`] is for what cannot be known sooner.
    fn skip(&self, _device: &DeviceInfo) -> Option<String> {
        None
    }

    /// Whether `run` calls [`Attempt::check_golden`].
    fn uses_golden(&self) -> bool {
        false
    }

    /// The goldens by the host reference. Without one, `bless` needs a device.
    fn reference_digests(&self) -> Option<Result<Digests, Fault>> {
        None
    }

    /// Whether the test is timed even without `[timing]`.
    fn timed_by_default(&self) -> bool {
        false
    }

    /// Whether the test needs the device to itself even untimed, as for most of its memory.
    fn exclusive(&self) -> bool {
        false
    }

    fn run(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault>;
}

/// An operation's keys as a case writes them, with matrix values filled in.
/// Doc comments on the fields become the editor's help.
pub trait OperationKeys: DeserializeOwned + JsonSchema {
    /// Finds every mistake that can be found without a device. It runs for each variant, so it is quick.
    fn check(self, files: &Files) -> Result<Box<dyn Operation>, Mistakes>;
}

type Read = fn(&Node, &Point, &Files) -> Result<Box<dyn Operation>, Vec<Located>>;

pub struct Kind {
    pub name: &'static str,
    pub read: Read,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
}

impl Kind {
    const fn of<K: OperationKeys>(name: &'static str) -> Self {
        let read: Read = |body, point, files| {
            keys::read::<K>(body, point, &header::KEYS)?.check(files).map_err(|mistakes| {
                let locate = |mistake: crate::suite::Mistake| Located {
                    span: body.span_of(&mistake.key),
                    message: mistake.message,
                    help: mistake.help,
                };
                mistakes.0.into_iter().map(locate).collect()
            })
        };
        Self { name, read, schema: K::json_schema }
    }
}

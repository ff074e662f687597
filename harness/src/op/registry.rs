//! The operations that a case can name.

// Only the program writes the schema, whose code is a seventh of the crate's. Without it, any type will do.
#[cfg(not(feature = "cli"))]
use std::any::Any as JsonSchema;

#[cfg(feature = "cli")]
use schemars::JsonSchema;

use super::{
    Operation, OperationKeys, builtin, commands, convert, copy, decode, gemm, generate, kernel, mma, network, pair,
    pattern, storage, stress, sweep,
};
use crate::keys::{self, Files, Located, Node, Point};

pub const KINDS: [Kind; 15] = [
    Kind::of::<kernel::Keys>("kernel"),
    Kind::of::<copy::Keys>("copy"),
    Kind::of::<commands::Keys>("commands"),
    Kind::of::<pair::Keys>("pair"),
    Kind::of::<convert::Keys>("convert"),
    Kind::of::<gemm::Keys>("gemm"),
    Kind::of::<storage::Keys>("storage"),
    Kind::of::<decode::Keys>("decode"),
    Kind::of::<network::Keys>("network"),
    Kind::of::<builtin::Keys>("builtin"),
    Kind::of::<generate::Keys>("generate"),
    Kind::of::<sweep::Keys>("sweep"),
    Kind::of::<pattern::Keys>("pattern"),
    Kind::of::<mma::Keys>("mma"),
    Kind::of::<stress::Keys>("stress"),
];

/// Reads a case's keys at one point of its matrix. The list names the keys that every case has, for suggestions.
type Read = fn(&Node, &Point, &[&str], &Files) -> Result<Box<dyn Operation>, Vec<Located>>;

pub struct Kind {
    pub name: &'static str,
    pub read: Read,
    #[cfg(feature = "cli")]
    pub schema: fn(&mut schemars::SchemaGenerator) -> schemars::Schema,
}

impl Kind {
    const fn of<K: OperationKeys + JsonSchema>(name: &'static str) -> Self {
        let read: Read = |body, point, header_keys, files| {
            keys::read::<K>(body, point, header_keys)?.check(files).map_err(|mistakes| {
                let locate = |mistake: keys::Mistake| {
                    let span = body.span_of(&mistake.key);
                    mistake.at(&span)
                };
                mistakes.0.into_iter().map(locate).collect()
            })
        };
        Self {
            name,
            read,
            #[cfg(feature = "cli")]
            schema: K::json_schema,
        }
    }
}

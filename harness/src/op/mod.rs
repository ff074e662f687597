//! Operations: one folder each, with its keys, its reference and its check.
//!
//! An operation names no API and imports no other operation. It states its [`Needs`](crate::device::Needs)
//! as data, asks a device for small capabilities, and hands what comes back to `attempt/`.

pub mod builtin;
pub mod commands;
pub mod convert;
pub mod copy;
pub mod decode;
pub mod gemm;
pub mod generate;
pub mod kernel;
pub mod mma;
pub mod network;
mod operation;
pub mod pair;
pub mod pattern;
mod registry;
pub mod storage;
pub mod stress;
pub mod sweep;

pub use operation::{Operation, OperationKeys, Traffic};
pub use registry::KINDS;

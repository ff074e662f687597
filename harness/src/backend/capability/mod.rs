//! The small interfaces through which operations reach devices.

pub mod compute;
pub mod convert;
pub mod decode;
pub mod gemm;
pub mod image;
pub mod lazy;
pub mod memory;
pub mod network;
pub mod one_at_a_time;
pub mod storage;

//! Matrix instructions: their forms, what is promised of their results, and a model that gives every bit of NVIDIA's.

mod form;
mod generation;
mod model;
mod promise;
#[cfg(test)]
mod tests;

pub use form::{Form, Instruction, Operand};
pub use generation::Generation;
pub use model::{Factor, Rule};
pub use promise::Promise;

//! NVIDIA's matrix instructions: their forms, what PTX promises of their results, and a model that gives every bit.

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

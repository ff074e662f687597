//! From results and verdicts to text for the terminal, JUnit, HTML and other formats.
//!
//! It reads `results/` and `verdict/`, and decides nothing itself.

pub mod html;
pub mod json;
pub mod junit;
pub mod markdown;
pub mod ocp;
pub mod outline;
pub mod summary;
pub mod terminal;
pub mod timing;

//! From results and verdicts to text for the terminal, JUnit, HTML and other formats.
//!
//! It reads `results/` and `verdict/`, and decides nothing itself. Every run's folder has a JUnit file;
//! the other reports are the program's.

pub mod junit;

#[cfg(feature = "cli")]
pub mod causes;
#[cfg(feature = "cli")]
mod coverage;
#[cfg(feature = "cli")]
pub mod html;
#[cfg(feature = "cli")]
pub mod json;
#[cfg(feature = "cli")]
pub mod load;
#[cfg(feature = "cli")]
pub mod markdown;
#[cfg(feature = "cli")]
pub mod ocp;
#[cfg(feature = "cli")]
pub mod outline;
#[cfg(feature = "cli")]
pub mod summary;
#[cfg(feature = "cli")]
pub mod terminal;
#[cfg(feature = "cli")]
pub mod timing;

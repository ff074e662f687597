//! A scratch folder as the working folder, for drivers that leave dumps wherever they run.

use std::env;

use super::{Attempt, Fault};

/// Nothing is saved meanwhile, since the run's folder may be a relative path.
pub fn in_scratch<T>(attempt: &mut Attempt, work: impl FnOnce(&mut Attempt) -> T) -> Result<T, Fault> {
    let scratch = attempt.scratch()?;
    let home = env::current_dir()?;
    env::set_current_dir(scratch.path())?;
    let outcome = attempt.briefly(work);
    env::set_current_dir(home)?;
    Ok(outcome)
}

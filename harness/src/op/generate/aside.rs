//! PoCL writes debugging files into the working folder when its compiler aborts, as on some seeds.

use crate::attempt::working_folder::in_scratch;
use crate::attempt::{Attempt, Fault};

/// On PoCL, does `work` in a scratch folder, if the run has one.
pub fn aside(attempt: &mut Attempt, work: impl FnOnce(&mut Attempt) -> Result<(), Fault>) -> Result<(), Fault> {
    if attempt.device.family == "pocl" && attempt.settings.scratch.is_some() {
        in_scratch(attempt, work)?
    } else {
        work(attempt)
    }
}

//! PoCL writes debugging files into the working folder when its compiler aborts, as on some seeds.

use std::mem;

use crate::attempt::Attempt;
use crate::attempt::working_folder::Detour;

/// On PoCL, does `work` in a scratch folder, where it saves nothing: the run's folder may be a relative path.
pub fn aside<T>(attempt: &mut Attempt, work: impl FnOnce(&mut Attempt) -> T) -> T {
    let Some(Ok(detour)) = (attempt.device.family == "pocl").then(|| Detour::enter(attempt)) else {
        return work(attempt);
    };
    let brief = mem::replace(&mut attempt.brief, true);
    let outcome = work(attempt);
    attempt.brief = brief;
    let _ = detour.leave();
    outcome
}

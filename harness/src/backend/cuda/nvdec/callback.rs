//! Carries errors and panics out of the parser's callbacks, which can only return a number.

use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::device::decode::DecodeError;

/// How a callback ended the stream early, if one has.
#[derive(Default)]
pub struct Ending(Option<std::thread::Result<Result<(), DecodeError>>>);

impl Ending {
    /// Runs a callback's work, unless the stream has ended, and gives its answer to the parser, for which
    /// 0 means failure. Work that gives no answer ends the stream without an error.
    ///
    /// A panic is caught, because unwinding into the parser would abort the process.
    pub fn run(&mut self, work: impl FnOnce() -> Result<Option<c_int>, DecodeError>) -> c_int {
        if self.0.is_some() {
            return 0;
        }
        match catch_unwind(AssertUnwindSafe(work)) {
            Ok(Ok(Some(answer))) => return answer,
            ending => self.0 = Some(ending.map(|result| result.map(drop))),
        }
        matches!(self.0, Some(Ok(Ok(())))).into()
    }

    pub fn has_come(&self) -> bool {
        self.0.is_some()
    }

    /// The stream's result. A panic that was caught goes on from here.
    pub fn result(self) -> Option<Result<(), DecodeError>> {
        self.0.map(|ending| ending.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_in_a_callback_goes_on_after_the_parser_returns() {
        extern "C" fn callback(ending: &mut Ending) -> c_int {
            ending.run(|| panic!("in the sink"))
        }
        let mut ending = Ending::default();
        assert_eq!([ending.run(|| Ok(Some(7))), callback(&mut ending), ending.run(|| Ok(Some(7)))], [7, 0, 0]);
        let panic = catch_unwind(AssertUnwindSafe(|| ending.result())).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"in the sink"));
    }
}

//! Results on their way from the supervisor, which sets the order, to libtest's threads.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::{Condvar, Mutex};

use crate::results::{Run, Test};
use crate::run::{Job, Session};

#[derive(Default)]
pub struct Outcomes {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    tests: HashMap<String, Test>,
    closed: bool,
}

/// Releases the waiting threads however the supervisor ends.
struct Closer<'a>(&'a Outcomes);

impl Drop for Closer<'_> {
    fn drop(&mut self) {
        self.0.change(|state| state.closed = true);
    }
}

impl Outcomes {
    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock().unwrap());
        self.changed.notify_all();
    }

    pub fn fill(&self, session: Session, jobs: &[Job]) -> anyhow::Result<Run> {
        let _closer = Closer(self);
        session.run(jobs, &|test| {
            self.change(|state| _ = state.tests.insert(test.name.clone(), test.clone()));
            ControlFlow::Continue(())
        });
        let run = session.finish();
        if crate::run::interrupt::happened() {
            // libtest would list every test that did not run as a failure.
            crate::text::warn("interrupted");
            std::process::exit(super::FAILED.into());
        }
        run
    }

    /// `None` if the run ended without that test.
    pub fn wait_for(&self, name: &str) -> Option<Test> {
        let pending = |state: &mut State| !state.closed && !state.tests.contains_key(name);
        self.changed.wait_while(self.state.lock().unwrap(), pending).unwrap().tests.remove(name)
    }
}

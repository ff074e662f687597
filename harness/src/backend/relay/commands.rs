//! Lists of commands.

use super::float_mode::as_driver;
use super::{Held, Relay, Work, Worklog};
use crate::device::Result;
use crate::device::commands::{self, Command, Commands, Refusal, Reply, Scene, Session, Step};

impl Commands for Relay<'_> {
    fn start<'a>(&'a self, scene: &'a Scene) -> Result<Box<dyn Session + 'a>> {
        let session = Held::new(as_driver(|| self.device.commands()?.start(scene))?);
        Ok(Box::new(RelayedSession { session, log: self.log }))
    }

    fn bytes_in_use(&self) -> Result<u64> {
        as_driver(|| self.device.commands()?.bytes_in_use())
    }
}

struct RelayedSession<'a> {
    session: Box<Held<Box<dyn Session + 'a>>>,
    log: &'a Worklog,
}

impl RelayedSession<'_> {
    fn drops(&self, command: &Command) -> bool {
        use commands::Work::{Copy, Fill, Launch, Replay};
        match command.work {
            Launch(_) | Replay { .. } => self.log.drops(Work::Launch),
            Copy { .. } | Fill { .. } => self.log.drops(Work::Transfer),
            _ => false,
        }
    }
}

impl Session for RelayedSession<'_> {
    /// Work that is left out becomes a marker, since later steps may wait for its event.
    fn take(&mut self, place: usize, step: &Step) -> Result<Reply, Refusal> {
        let marker = match step {
            Step::Enqueue(command) if self.drops(command) => {
                Some(Step::Enqueue(Command { work: commands::Work::Marker, ..command.clone() }))
            }
            _ => None,
        };
        as_driver(|| self.session.get_mut().take(place, marker.as_ref().unwrap_or(step)))
    }
}

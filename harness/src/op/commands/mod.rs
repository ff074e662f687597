//! `commands`: a list of asynchronous commands on queues, with a host model as the oracle.
//!
//! `read` makes a [`List`] of a case's keys, and `rules` refuses one whose outcome is open. `model` then works out all
//! that the host must see, and `play` holds a device to it.

mod colour;
mod draft;
mod keys;
mod list;
mod memory;
mod model;
mod order;
mod play;
mod read;
mod rules;
#[cfg(test)]
mod tests;

pub use draft::Draft;
use keys::GeneratedKeys;
pub use keys::Keys;
use list::List;

use super::{Operation, OperationKeys};
use crate::attempt::{Attempt, Fault, POISONS};
use crate::device::commands::Residence;
use crate::device::{Api, Device, DeviceInfo, Needs};
use crate::keys::{Files, Mistake, Mistakes, Node};

impl OperationKeys for Keys {
    fn check(self, files: &Files) -> Result<Box<dyn Operation>, Mistakes> {
        let Some(GeneratedKeys { seed, out_of_order }) = self.generated else { return Ok(Box::new(self.list(files)?)) };
        if !self.is_only_generated() {
            return Err(Mistake::new("generated", "a generated list takes no other keys").into());
        }
        let keys = Draft::grow(seed, out_of_order).keys();
        let list = Node::parse(&keys).and_then(|root| crate::keys::read::<Self>(&root, &[], &[]));
        Ok(Box::new(list.expect("a draft writes valid keys").list(files)?))
    }
}

impl Keys {
    fn list(&self, files: &Files) -> Result<List, Mistakes> {
        let list = read::list(self, files)?;
        rules::check(&list)?;
        Ok(list)
    }

    fn is_only_generated(&self) -> bool {
        let sizes = [self.queues.len(), self.memory.len(), self.commands.len(), self.graphs.len()];
        let has_arguments = !self.textures.is_empty() || !self.tensor_maps.is_empty();
        let has_plan = self.rounds.is_some() || self.leak_limit.is_some() || self.own_context;
        sizes == [0; 4] && self.kernel.is_none() && !has_arguments && !has_plan
    }
}

impl Operation for List {
    fn needs(&self, api: &Api) -> Option<Needs> {
        self.needs_of(api)
    }

    fn needs_on(&self, api: &Api, device: &DeviceInfo) -> Option<Needs> {
        let alignment = device.limits.view_alignment.max(1);
        let misaligned = self.memory.0.iter().find(
            |memory| matches!(&memory.residence, Residence::Within { bytes, .. } if !bytes.start.is_multiple_of(alignment)),
        );
        let impossible = misaligned.map(|memory| format!("needs `{}` at a multiple of {alignment} bytes", memory.name));
        Some(Needs { impossible, ..self.needs_of(api)? })
    }

    fn run(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault> {
        let script = |poison: &u8| model::script(self, attempt.api, *poison, attempt.seed);
        let scripts = POISONS.iter().map(script).collect::<Result<Vec<_>, _>>()?;
        if let Some(observer) = attempt.observer {
            observer.scripts(scripts, self.repetition);
            return Ok(());
        }
        attempt.evidence.path = Some("commands".into());
        attempt.note("memory has no leading guard, and images have none");
        let outcome = play::rounds(device.commands()?, &scripts, self.repetition, attempt);
        // A driver that loses track of its commands may go on with them at any time.
        let is_planted = attempt.saboteur.plan.is_some();
        attempt.spoilt_worker |=
            self.fails_a_gate() || (!is_planted && outcome.as_ref().is_err_and(|it| it.kind().is_some()));
        outcome
    }
}

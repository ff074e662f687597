//! One direction of a test: a source, a destination, and the bytes that must pass from one to the other.

use super::Keys;
use crate::attempt::{Attempt, Fault, Guarded, Guards, Kind, Location, Mismatches, Output, Round, differing};
use crate::device::Memory;
use crate::device::pair::Crossing;
use crate::tensor::{ElementType, mix, random_bytes};

/// On either side of the data. A copy between cards moves whole packets, and may overrun by as much.
const GUARD_BYTES: usize = 4096;

pub struct Lane<'a> {
    is_from_peer: bool,
    offset: usize,
    sent: Vec<u8>,
    source: Guarded<'a>,
    destination: Output<'a, Guarded<'a>>,
}

/// The search for poison is much quicker by words, where they fit.
fn element_of(size: usize) -> ElementType {
    if size.is_multiple_of(ElementType::U64.size()) { ElementType::U64 } else { ElementType::U8 }
}

impl<'a> Lane<'a> {
    pub fn bytes_in_a_buffer(keys: &Keys) -> usize {
        keys.offset + keys.size + 2 * GUARD_BYTES
    }

    pub fn new(
        keys: &Keys,
        [sender, receiver]: [&'a dyn Memory; 2],
        is_from_peer: bool,
        attempt: &Attempt,
    ) -> Result<Self, Fault> {
        let devices = [Some(attempt.device), attempt.peer].into_iter().flatten();
        let lead = devices.fold(GUARD_BYTES, |lead, device| lead.next_multiple_of(device.limits.view_alignment.max(1)));
        let data = lead + keys.offset..lead + keys.offset + keys.size;
        let guarded = |memory: &'a dyn Memory, name| {
            let guards = Guards::between(name, data.end + GUARD_BYTES, vec![data.clone()], "part");
            Guarded::over(memory, memory.allocate(guards.size)?, lead, guards)
        };
        let [source, destination] =
            if is_from_peer { ["return source", "return destination"] } else { ["source", "destination"] };
        let element = element_of(keys.size);
        let mut destination = Output::new(guarded(receiver, destination)?, element, &[keys.size / element.size()]);
        destination.place = Box::new(move |index| format!("byte {}", index * element.size()));
        Ok(Self {
            is_from_peer,
            offset: keys.offset,
            sent: vec![0; keys.size],
            source: guarded(sender, source)?,
            destination,
        })
    }

    /// Each round has its own bytes, so a stale copy cannot pass.
    pub fn prepare(&mut self, round: Round, seed: u64) -> Result<(), Fault> {
        random_bytes(mix(seed, 2 * round.number as u64 + u64::from(self.is_from_peer)), &mut self.sent);
        if element_of(self.sent.len()) == ElementType::U8 {
            // A byte that is by chance the poison in two rounds would count as never written.
            self.sent.iter_mut().filter(|byte| **byte == round.poison).for_each(|byte| *byte = !*byte);
        }
        self.source.write(&self.sent)?;
        self.destination.prepare(round)
    }

    pub fn crossing(&self) -> Crossing<'_> {
        Crossing {
            is_from_peer: self.is_from_peer,
            from: self.source.buffer(),
            to: self.destination.location.buffer(),
            offset: self.offset,
            size: self.sent.len(),
        }
    }

    pub fn check(&mut self, attempt: &mut Attempt, round: Round) -> Result<(), Fault> {
        let name = self.destination.location.guards().name.clone();
        let sent = &self.sent;
        self.destination.check(attempt, round, |_, arrived| {
            let mut wrong = Mismatches::among(sent.len(), "byte");
            differing(sent, arrived).for_each(|at| wrong.add_byte(at, sent[at], arrived[at], || format!("byte {at}")));
            wrong.verdict(Kind::WrongValues, &name)
        })?;
        if round.is_last { self.source.check_unchanged(sent) } else { Ok(()) }
    }
}

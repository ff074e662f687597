//! The rules of gates, waits and statuses: what is sure to end, and what the host may conclude from that.

use super::Rules;
use crate::attempt::Expected;
use crate::device::commands::{Command, Object, Progress, Step, Work};
use crate::keys::Mistake;
use crate::op::commands::list::Entry;

impl Rules<'_> {
    /// A driver may run its queues one after another, so anything may be stuck behind a command that is held back.
    pub(super) fn wait_for(&mut self, places: impl IntoIterator<Item = usize>) -> Result<(), String> {
        if let Some(gate) = self.closed_gates.first() {
            return Err(format!("this may wait for ever, since the gate of {} is closed", self.title(*gate)));
        }
        let awaited = self.order.up_to(places);
        self.order.over.extend(awaited);
        Ok(())
    }

    pub(super) fn flush(&mut self, queue: usize) -> Result<(), String> {
        self.flushed.extend(self.order.on_queue(queue));
        self.exists(Object::Queue(queue))
    }

    pub(super) fn end_gate(&mut self, gate: usize) -> Result<(), String> {
        self.closed_gates.remove(&gate).then_some(()).ok_or_else(|| "this gate is no longer closed".into())
    }

    /// The commands that may not be over yet.
    fn running(&self) -> impl Iterator<Item = (usize, &Command)> {
        let pending = (0..self.list.queues.len()).flat_map(|queue| self.order.on_queue(queue) - &self.order.over);
        pending.filter_map(|place| Some((place, self.entries[place].command()?)))
    }

    pub(super) fn check_no_launch_is_running(&self) -> Result<(), String> {
        let launch = self.running().find(|(_, command)| matches!(command.work, Work::Launch(_) | Work::Replay { .. }));
        launch.map_or(Ok(()), |(place, _)| Err(format!("{} may still be running; wait for it", self.title(place))))
    }

    pub(super) fn fail(&mut self, gate: usize) -> Result<(), String> {
        self.end_gate(gate)?;
        self.failed_gate = Some(gate);
        let bystander = self.running().find(|(_, command)| !command.after.contains(&gate));
        bystander.map_or(Ok(()), |(place, _)| Err(format!("no rule says what now becomes of {}", self.title(place))))
    }

    /// Once a command is terminated, what its context does is up to the driver.
    pub(super) fn check_after_failure(&self, entry: &Entry) -> Result<(), String> {
        let Some(gate) = self.failed_gate else { return Ok(()) };
        match &entry.step {
            Step::Enqueue(command) if command.after.contains(&gate) && !command.has_event => Ok(()),
            Step::Flush(_) | Step::Pause(_) | Step::Status(_) | Step::Look(_) => Ok(()),
            _ => Err("after a gate has failed, only `flush`, `pause`, `status`, `check` and unnamed commands that \
                      wait for that gate have a defined outcome"
                .into()),
        }
    }

    pub(super) fn status(&mut self, event: usize, expected: &Expected) -> Result<(), String> {
        let Expected::Progress { is, patience } = *expected else { unreachable!("a status expects progress") };
        self.exists(Object::Event(event))?;
        let awaited = self.order.up_to([event]);
        let is_flushed = |place: &usize| self.entries[*place].command().is_none() || self.flushed.contains(place);
        let is_in_time = !patience.is_zero() && awaited.difference(&self.order.over).all(is_flushed);
        let is_failed = self.failed_gate.is_some_and(|gate| awaited.contains(&gate));
        match is {
            Progress::Pending if !awaited.is_disjoint(&self.closed_gates) && !is_failed && patience.is_zero() => Ok(()),
            Progress::Failed if is_failed && (is_in_time || self.failed_gate == Some(event)) => Ok(()),
            Progress::Complete if self.order.over.contains(&event) => Ok(()),
            Progress::Complete if is_in_time && !is_failed => self.wait_for([event]),
            _ => Err(format!("nothing makes sure that it is {is} by now")),
        }
    }

    /// The list ends with a wait for every queue that is left.
    pub(super) fn check_released_queues(&self) -> Result<(), Mistake> {
        let is_left = |queue: &usize| !self.gone.contains(&Object::Queue(*queue));
        let left = (0..self.list.queues.len()).filter(is_left).flat_map(|queue| self.order.on_queue(queue));
        let awaited = self.order.up_to(left.copied());
        let lost = self.running().find(|(place, _)| !awaited.contains(place));
        let why = "its queue is released, and nothing waits for this";
        lost.map_or(Ok(()), |(place, _)| Err(Mistake::new(&self.entries[place].key, why)))
    }
}

//! Two devices in one context, each with its own queue.

use std::ptr;
use std::sync::Arc;

use opencl3::command_queue::{enqueue_copy_buffer, enqueue_migrate_mem_object};
use opencl3::event::Event;
use opencl3::types::cl_event;

use super::context::{Checked, Context, wait};
use super::memory::handle;
use crate::device::pair::{Crossing, Link, Means, Route};
use crate::device::{Result, within};

pub struct Peers {
    pub own: Arc<Context>,
    pub peer: Context,
}

impl Peers {
    /// Gives the event of the copy that ends the crossing.
    fn start(&self, means: Means, crossing: &Crossing) -> Result<cl_event> {
        let Crossing { from, to, offset, size, .. } = *crossing;
        within(from.size().min(to.size()), offset, size)?;
        let from = handle(from)?;
        let to = handle(to)?;
        let [sender, receiver] = crossing.ends([&*self.own, &self.peer]);
        let queue = if means == Means::Migration { &receiver.queue } else { &sender.queue };
        if means == Means::Migration {
            // SAFETY: the list holds one live buffer. The queue is in order, so the copy waits for it.
            let enqueued = unsafe { enqueue_migrate_mem_object(queue.get(), 1, &from, 0, 0, ptr::null()) };
            drop(Event::new(enqueued.checked("clEnqueueMigrateMemObjects")?));
        }
        // SAFETY: both ranges lie in their buffers, which the driver keeps for as long as the command needs them.
        let enqueued = unsafe { enqueue_copy_buffer(queue.get(), from, to, offset, offset, size, 0, ptr::null()) };
        let copy = enqueued.checked("clEnqueueCopyBuffer")?;
        queue.flush().checked("clFlush").map(|()| copy)
    }
}

impl Link for Peers {
    fn connect(&self, _: bool) -> Result<Route> {
        Ok(Route::OneContext)
    }

    fn carry(&self, means: Means, crossings: &[Crossing]) -> Result<()> {
        let started: Vec<_> = crossings.iter().map(|crossing| self.start(means, crossing)).collect();
        let finished = started.into_iter().map(|copy| wait("clEnqueueCopyBuffer", Ok(copy?)).map(drop));
        finished.fold(Ok(()), Result::and)
    }
}

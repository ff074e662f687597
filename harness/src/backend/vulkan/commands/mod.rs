//! Lists of commands: command buffers on several queues, tied together by timeline semaphores.

mod queues;
mod semaphore;
mod work;

use queues::Queues;
use work::Objects;

use super::context::{Context, OwnContext};
use super::physical::Physical;
use crate::backend::commands::{check_gates_held, misuse, process_bytes};
use crate::backend::lazy::Lazy;
use crate::device::commands::{Commands, Refusal, Reply, Route, Scene, Session, Step};
use crate::device::{Result, Source};

/// Each queue costs a driver time and memory, and a generated list has no more.
const MOST_QUEUES: u32 = 4;

/// Lists have a logical device of their own, so that other tests do not pay for its queues.
pub struct Lists {
    physical: &'static Physical,
    family: u32,
    queues: u32,
    usual: Lazy<Context>,
}

/// The fields are released in this order.
struct VulkanSession<'a> {
    queues: Queues,
    objects: Objects<'a>,
    lists: &'a Lists,
    own_context: Option<OwnContext>,
}

impl Lists {
    pub fn new(physical: &'static Physical) -> Self {
        let (family, queues) = physical.widest_family;
        Self { physical, family, queues: queues.min(MOST_QUEUES), usual: Lazy::default() }
    }

    fn context<'a>(&'a self, own: Option<&'a OwnContext>) -> Result<&'a Context> {
        let usual = || self.usual.get(|| Context::new(self.physical, self.family, self.queues));
        own.map_or_else(usual, |own| Ok(own.get()))
    }
}

impl Commands for Lists {
    fn start<'a>(&'a self, scene: &'a Scene) -> Result<Box<dyn Session + 'a>> {
        // SAFETY: only the session makes objects of it, and it releases them first.
        let own_context =
            scene.own_context.then(|| unsafe { OwnContext::new(self.physical, self.family, self.queues) });
        let own_context = own_context.transpose()?;
        let context = self.context(own_context.as_ref())?;
        let objects = Objects::new(scene, context)?;
        let queues = Queues::new(context, &scene.queues)?;
        Ok(Box::new(VulkanSession { queues, objects, lists: self, own_context }))
    }

    fn bytes_in_use(&self) -> Result<u64> {
        self.physical.heap_usage().map_or_else(process_bytes, Ok)
    }
}

impl VulkanSession<'_> {
    fn step(&mut self, place: usize, step: &Step) -> Result<Reply> {
        let Self { queues, objects, lists, own_context } = self;
        let context = lists.context(own_context.as_ref())?;
        match step {
            Step::Enqueue(command) => {
                let work = objects.prepare(&command.work)?;
                // SAFETY: the objects keep all that the work names, and are released after the queues.
                unsafe { queues.enqueue(place, command, work) }?;
            }
            Step::Gate => queues.new_gate(place)?,
            Step::Open { gate, delay } => queues.open_gate(*gate, *delay)?,
            Step::Flush(number) => queues.flush(*number)?,
            Step::Finish(number) => queues.finish(*number)?,
            Step::Wait(events) => events.iter().try_for_each(|event| queues.wait(*event))?,
            Step::Pause(time) => std::thread::sleep(*time),
            Step::Status(event) => return queues.progress(*event).map(Reply::Progress),
            Step::Store { to, pattern } => objects.store(to, pattern)?,
            Step::Look(region) => return objects.read(context, region).map(Reply::Bytes),
            Step::Fetch(memory) => return objects.read(context, &objects.scene.whole(*memory)).map(Reply::Bytes),
            Step::Build { route: Route::Source, options } => {
                let source = objects.scene.source.clone().ok_or_else(|| misuse("there is no program"))?;
                objects.build(context, &Source { options: options.clone(), ..source })?;
            }
            Step::Fail(_) | Step::Ask(_) | Step::Build { .. } | Step::Record(_) | Step::Release(_) | Step::Printed => {
                return Err(misuse("Vulkan does not have it"));
            }
        }
        Ok(Reply::Done)
    }
}

impl Session for VulkanSession<'_> {
    fn take(&mut self, place: usize, step: &Step) -> Result<Reply, Refusal> {
        let reply = self.step(place, step);
        check_gates_held()?;
        Ok(reply?)
    }
}

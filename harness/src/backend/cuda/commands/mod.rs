//! Lists of commands: streams, events and graphs.

mod abi;
mod graph;
mod memory;
mod streams;
mod work;

use std::collections::HashMap;
use std::ptr;
use std::sync::Arc;

use abi::{Executable, Outcome, issue};
use memory::Memory;
use streams::Streams;

use super::context::{Context, Handle};
use super::stream::STREAM;
use crate::backend::commands::{Printed, check_gates_held, misuse};
use crate::device::commands::{Command, Commands, Object, Queue, Reply, Route, Scene, Session, Step};
use crate::device::{Compute, DeviceInfo, Program, Result, Source, own};

/// What gives back the driver's objects, the latest first.
#[derive(Default)]
struct Cleanup(Vec<Box<dyn FnOnce() -> Outcome>>);

impl Cleanup {
    fn add(&mut self, release: impl FnOnce() -> Outcome + 'static) {
        self.0.push(Box::new(release));
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        self.0.drain(..).rev().for_each(|release| _ = release());
    }
}

/// The fields are released in this order.
struct CudaSession<'a> {
    streams: Streams,
    objects: Objects<'a>,
    printed: Option<Printed>,
    _own_context: Cleanup,
}

/// What commands work on, whether they go to a stream or into a graph. The fields are released in this order.
struct Objects<'a> {
    scene: &'a Scene,
    memory: Vec<Memory>,
    graphs: HashMap<usize, Executable>,
    cleanup: Cleanup,
    /// The last is the present one. A graph may still hold kernels of the others.
    programs: Vec<Arc<dyn Program>>,
    context: Arc<Context>,
}

pub fn describe(context: &Context, info: &mut DeviceInfo) {
    let claims = [
        ("cooperative", abi::ATTRIBUTE_COOPERATIVE_LAUNCH),
        ("virtual_memory", abi::ATTRIBUTE_VIRTUAL_MEMORY),
        ("memory_pools", abi::ATTRIBUTE_MEMORY_POOLS),
    ];
    for (name, attribute) in claims {
        let mut value = 0;
        // SAFETY: the call writes one integer. A driver that is older than the attribute refuses, and so claims nothing.
        let _ = unsafe { issue!(cuDeviceGetAttribute(&mut value, attribute, context.device)) };
        info.capabilities.extend((value != 0).then(|| name.into()));
    }
}

impl Commands for Arc<Context> {
    fn start<'a>(&'a self, scene: &'a Scene) -> Result<Box<dyn Session + 'a>> {
        if scene.queues.contains(&Queue::OutOfOrder) {
            return Err(misuse("a stream is in order"));
        }
        let mut own_context = Cleanup::default();
        let context = if scene.own_context { new_context(self, &mut own_context)? } else { self.clone() };
        context.bind()?;
        let objects = Objects::new(scene, context)?;
        Ok(Box::new(CudaSession {
            streams: Streams::new(scene.queues.len())?,
            objects,
            printed: scene.prints.then(Printed::collect).transpose()?,
            _own_context: own_context,
        }))
    }

    fn bytes_in_use(&self) -> Result<u64> {
        let mut free = 0;
        let mut total = 0;
        self.bind()?;
        // SAFETY: the call writes two sizes.
        unsafe { issue!(cuMemGetInfo_v2(&mut free, &mut total)) }?;
        Ok(total.saturating_sub(free) as u64)
    }
}

fn new_context(primary: &Context, cleanup: &mut Cleanup) -> Result<Arc<Context>> {
    let mut context = Context::new(primary.device)?;
    let mut handle = ptr::null_mut();
    // SAFETY: the call writes one handle.
    unsafe { issue!(cuCtxCreate_v2(&mut handle, 0, primary.device)) }?;
    // SAFETY: this comes last, when all that has a copy of the handle is gone.
    cleanup.add(move || unsafe { issue!(cuCtxDestroy_v2(handle)) });
    context.handle = Handle(handle);
    Ok(Arc::new(context))
}

impl<'a> Objects<'a> {
    fn new(scene: &'a Scene, context: Arc<Context>) -> Outcome<Self> {
        let mut objects = Self {
            scene,
            memory: Vec::new(),
            graphs: HashMap::new(),
            cleanup: Cleanup::default(),
            programs: Vec::new(),
            context,
        };
        scene.source.iter().try_for_each(|source| objects.build(source))?;
        scene.memory.iter().try_for_each(|allocation| objects.allocate(allocation))?;
        // The streams do not wait for the default one, which has written the first contents.
        objects.context.finish("writing the first contents")?;
        Ok(objects)
    }

    /// Also loads the kernels. A driver may otherwise put that off until a launch, and then wait for the whole device.
    fn build(&mut self, source: &Source) -> Result<()> {
        let program = self.context.build(source)?;
        for entry in &self.scene.entries {
            own::<super::program::Module>(&*program)?.kernel(entry)?;
        }
        self.programs.push(program);
        Ok(())
    }
}

impl CudaSession<'_> {
    fn enqueue(&mut self, place: usize, command: &Command) -> Outcome {
        self.streams.enqueue(place, command, |stream| self.objects.enqueue(stream, &command.work))
    }

    fn step(&mut self, place: usize, step: &Step) -> Outcome<Reply> {
        let Self { streams, objects, printed, .. } = self;
        match step {
            Step::Enqueue(command) => self.enqueue(place, command)?,
            Step::Gate => streams.new_gate(place),
            Step::Open { gate, delay } => streams.open_gate(*gate, *delay)?,
            Step::Flush(number) => streams.flush(*number)?,
            Step::Finish(number) => streams.finish(*number)?,
            Step::Wait(events) => events.iter().try_for_each(|event| streams.wait(*event))?,
            Step::Pause(time) => std::thread::sleep(*time),
            Step::Status(event) => return streams.progress(*event).map(Reply::Progress),
            // SAFETY: a window shows only memory that is there.
            Step::Store { to, pattern } => unsafe { objects.window(to)?.store(pattern) },
            // SAFETY: as above.
            Step::Look(region) => return Ok(Reply::Bytes(unsafe { objects.window(region)?.read() })),
            Step::Fetch(memory) => return objects.fetch(*memory).map(Reply::Bytes),
            Step::Build { route: Route::Source, options } => {
                let source = objects.scene.source.clone().ok_or_else(|| misuse("there is no program"))?;
                objects.build(&Source { options: options.clone(), ..source })?;
            }
            Step::Record(graph) => objects.record(graph)?,
            Step::Release(Object::Queue(number)) => streams.destroy_stream(*number)?,
            Step::Release(Object::Event(event)) => streams.destroy_event(*event)?,
            Step::Printed => {
                // Only a wait empties the device's buffer, and the list may have asked for a status instead.
                objects.context.finish("printing")?;
                return Ok(Reply::Text(printed.as_mut().ok_or_else(|| misuse("nothing prints"))?.take()?));
            }
            Step::Fail(_) | Step::Ask(_) | Step::Build { .. } | Step::Release(_) => {
                return Err(misuse("only OpenCL has it").into());
            }
        }
        Ok(Reply::Done)
    }
}

impl Session for CudaSession<'_> {
    fn take(&mut self, place: usize, step: &Step) -> Outcome<Reply> {
        let reply = self.step(place, step);
        check_gates_held()?;
        reply
    }
}

impl Drop for CudaSession<'_> {
    fn drop(&mut self) {
        self.streams.open_all_gates();
        let _ = self.objects.context.finish("the end of a list");
        // What is left in the pool. Other memory refuses this, and is freed with the objects.
        (0..self.objects.memory.len()).for_each(|number| _ = self.objects.free_in_stream(number, STREAM));
    }
}

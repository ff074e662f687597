//! Lists of commands: one session of queues and events for each.

mod enqueue;
mod objects;
mod program;
mod query;

use std::collections::{BTreeSet, HashMap};
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use objects::Memory;
use opencl3::command_queue::{self as queue, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE};
use opencl3::device::{CL_DEVICE_SVM_COARSE_GRAIN_BUFFER, CL_DEVICE_SVM_FINE_GRAIN_BUFFER, Device};
use opencl3::error_codes::ClError;
use opencl3::event::{self, CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS};
use opencl3::types::{cl_command_queue, cl_event, cl_int};
use program::Program;

use super::context::{Checked, Context};
use super::describe::version_in;
use crate::backend::commands::{Openers, Printed, Signal, misuse, process_bytes};
use crate::device::commands::{Commands, Object, Progress, Queue, Refusal, Reply, Scene, Session, Step};
use crate::device::{DeviceInfo, Result};

/// Any negative status fails a user event.
const FAILED: cl_int = -1;

type Outcome<T = ()> = Result<T, Refusal>;

trait Called<T> {
    /// Like [`Checked::checked`], and keeps the status.
    fn called(self, call: &str) -> Outcome<T>;
}

impl<T> Called<T> for Result<T, cl_int> {
    fn called(self, call: &str) -> Outcome<T> {
        let status = self.as_ref().err().map(|status| ClError(*status).to_string());
        self.checked(call).map_err(|error| Refusal { status, error })
    }
}

/// One reference to an object of the driver's, which is given up on drop.
struct Owned {
    handle: *mut c_void,
    release: unsafe fn(*mut c_void) -> Result<(), cl_int>,
}

// SAFETY: OpenCL's objects belong to no thread.
unsafe impl Send for Owned {}
// SAFETY: only an event is shared, and calls on events are thread-safe.
unsafe impl Sync for Owned {}

impl Owned {
    /// For a release that is a step of its own, and so may fail.
    fn release(self, call: &str) -> Outcome {
        let this = ManuallyDrop::new(self);
        // SAFETY: the reference is given up only here, since `this` is not dropped.
        unsafe { (this.release)(this.handle) }.called(call)
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: this holds one reference, and `release` is the call for its kind of object.
        let _ = unsafe { (self.release)(self.handle) };
    }
}

struct Event {
    /// The thread that opens a gate has it too.
    owned: Arc<Owned>,
    /// `None` for a gate.
    queue: Option<usize>,
}

impl Event {
    fn new(handle: cl_event, queue: Option<usize>) -> Self {
        Self { owned: Arc::new(Owned { handle, release: event::release_event }), queue }
    }
}

/// The fields are released in this order.
struct State<'a> {
    scene: &'a Scene,
    events: HashMap<usize, Event>,
    closed_gates: BTreeSet<usize>,
    openers: Openers,
    calls: HashMap<usize, &'static Signal>,
    answers: HashMap<usize, u64>,
    program: Option<Program>,
    memory: Vec<Option<Memory>>,
    queues: Vec<Option<Owned>>,
    /// The queues whose commands something else waits for. They must be flushed, and are when the host next waits.
    owing: BTreeSet<usize>,
    has_failed_gate: bool,
    context: Arc<Context>,
}

struct ClSession<'a> {
    state: Option<State<'a>>,
    printed: Option<Printed>,
}

pub fn describe(device: &Device, info: &mut DeviceInfo) {
    let svm = device.svm_mem_capability();
    let queues = device.queue_on_host_properties().unwrap_or_default();
    let claims = [
        ("out_of_order", queues & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0),
        ("svm", svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER != 0),
        ("fine_svm", svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0),
        ("linker", device.linker_available().unwrap_or_default()),
    ];
    info.capabilities.extend(claims.into_iter().filter(|(_, is_claimed)| *is_claimed).map(|(name, _)| name.into()));
}

impl Commands for Arc<Context> {
    fn start<'a>(&'a self, scene: &'a Scene) -> Result<Box<dyn Session + 'a>> {
        let context = if scene.own_context { Arc::new(Context::new(self.device)?) } else { self.clone() };
        let mut state = State {
            scene,
            events: HashMap::new(),
            closed_gates: BTreeSet::new(),
            openers: Openers::default(),
            calls: HashMap::new(),
            answers: HashMap::new(),
            program: scene.source.as_ref().map(|source| Program::kept(&context, source)).transpose()?,
            memory: Vec::new(),
            queues: scene
                .queues
                .iter()
                .map(|kind| new_queue(&context, *kind, scene).map(Some))
                .collect::<Result<_>>()?,
            owing: BTreeSet::new(),
            has_failed_gate: false,
            context,
        };
        for allocation in &scene.memory {
            state.memory.push(Some(state.allocate(allocation)?));
        }
        Ok(Box::new(ClSession { state: Some(state), printed: scene.prints.then(Printed::collect).transpose()? }))
    }

    /// OpenCL has no query for this.
    fn bytes_in_use(&self) -> Result<u64> {
        process_bytes()
    }
}

fn new_queue(context: &Context, kind: Queue, scene: &Scene) -> Result<Owned> {
    let order = if kind == Queue::OutOfOrder { CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE } else { 0 };
    let properties = order | if scene.profiles { CL_QUEUE_PROFILING_ENABLE } else { 0 };
    let device = context.device.id();
    let handle = if version_in(&context.device.version().checked("clGetDeviceInfo")?) >= (2, 0) {
        let list = [queue::CL_QUEUE_PROPERTIES.into(), properties, 0];
        // SAFETY: the list ends with a zero.
        unsafe { queue::create_command_queue_with_properties(context.context.get(), device, list.as_ptr()) }
            .checked("clCreateCommandQueueWithProperties")
    } else {
        // SAFETY: the context and its device are alive.
        #[allow(deprecated)]
        unsafe { queue::create_command_queue(context.context.get(), device, properties) }
            .checked("clCreateCommandQueue")
    };
    Ok(Owned { handle: handle?, release: queue::release_command_queue })
}

impl Session for ClSession<'_> {
    fn take(&mut self, place: usize, step: &Step) -> Outcome<Reply> {
        let state = self.state.as_mut().expect("it is there until the session is dropped");
        match step {
            Step::Enqueue(command) => state.enqueue(place, command)?,
            Step::Gate => state.new_gate(place)?,
            Step::Open { gate, delay } => state.end_gate(*gate, CL_COMPLETE, *delay)?,
            Step::Fail(gate) => state.end_gate(*gate, FAILED, None)?,
            Step::Flush(number) => queue::flush(state.queue(*number)?).called("clFlush")?,
            Step::Finish(number) => state.finish(*number)?,
            Step::Wait(events) => state.wait(events)?,
            Step::Pause(time) => std::thread::sleep(*time),
            Step::Status(event) => return state.progress(*event).map(Reply::Progress),
            // SAFETY: a window shows only memory that is there.
            Step::Store { to, pattern } => unsafe { state.window(to)?.store(pattern) },
            // SAFETY: as above.
            Step::Look(region) => return Ok(Reply::Bytes(unsafe { state.window(region)?.read() })),
            Step::Fetch(memory) => return state.fetch(*memory).map(Reply::Bytes),
            Step::Ask(question) => return state.ask(place, question),
            Step::Build { route, options } => state.build(route, options)?,
            Step::Release(object) => state.release(place, object)?,
            Step::Printed => {
                return Ok(Reply::Text(self.printed.as_mut().ok_or_else(|| misuse("nothing prints"))?.take()?));
            }
            Step::Record(_) => return Err(misuse("OpenCL has no graphs").into()),
        }
        Ok(Reply::Done)
    }
}

impl Drop for ClSession<'_> {
    fn drop(&mut self) {
        let Some(mut state) = self.state.take() else { return };
        // No rule says that such a context still answers, so it is left as it is, with all that it may yet write to.
        if state.has_failed_gate {
            return std::mem::forget(state);
        }
        for gate in state.closed_gates.clone() {
            let _ = state.end_gate(gate, CL_COMPLETE, None);
        }
        let _ = state.openers.join();
        (0..state.queues.len()).for_each(|number| _ = state.drain(number));
    }
}

impl State<'_> {
    fn queue(&self, number: usize) -> Result<cl_command_queue> {
        self.queues[number].as_ref().map(|queue| queue.handle).ok_or_else(|| misuse("the queue is released"))
    }

    fn event(&self, place: usize) -> Result<&Event> {
        self.events.get(&place).ok_or_else(|| misuse("there is no such event"))
    }

    fn new_gate(&mut self, place: usize) -> Outcome {
        let handle = event::create_user_event(self.context.context.get()).called("clCreateUserEvent")?;
        self.events.insert(place, Event::new(handle, None));
        self.closed_gates.insert(place);
        Ok(())
    }

    fn end_gate(&mut self, gate: usize, status: cl_int, delay: Option<std::time::Duration>) -> Result<()> {
        let event = self.event(gate)?.owned.clone();
        self.closed_gates.remove(&gate);
        self.has_failed_gate |= status == FAILED;
        self.openers
            .open(delay, move || event::set_user_event_status(event.handle, status).checked("clSetUserEventStatus"))
    }

    fn flush_owing(&mut self) -> Outcome {
        let owing = std::mem::take(&mut self.owing);
        let mut queues = owing.into_iter().filter_map(|number| self.queue(number).ok());
        queues.try_for_each(|queue| queue::flush(queue).called("clFlush"))
    }

    fn finish(&mut self, number: usize) -> Outcome {
        self.owing.remove(&number);
        self.flush_owing()?;
        queue::finish(self.queue(number)?).called("clFinish")
    }

    /// Memory is freed next, so this does not take a finish's word for it.
    fn drain(&mut self, number: usize) -> Outcome {
        self.finish(number)?;
        // SAFETY: the queue is alive, and the wait list is empty.
        let marker = unsafe { queue::enqueue_marker_with_wait_list(self.queue(number)?, 0, std::ptr::null()) };
        Ok(super::context::wait("clEnqueueMarkerWithWaitList", marker).map(drop)?)
    }

    fn wait(&mut self, places: &[usize]) -> Outcome {
        let (calls, events): (Vec<_>, Vec<_>) = places.iter().partition(|place| self.calls.contains_key(place));
        // Waiting for a call flushes nothing by itself.
        self.owing.extend(0..if calls.is_empty() { 0 } else { self.queues.len() });
        self.flush_owing()?;
        let handles =
            events.into_iter().map(|place| Ok(self.event(place)?.owned.handle)).collect::<Result<Vec<_>>>()?;
        if !handles.is_empty() {
            event::wait_for_events(&handles).called("clWaitForEvents")?;
        }
        calls.iter().for_each(|place: &usize| self.calls[place].wait());
        Ok(())
    }

    fn progress(&self, place: usize) -> Outcome<Progress> {
        let status = event::get_event_info(self.event(place)?.owned.handle, CL_EVENT_COMMAND_EXECUTION_STATUS);
        Ok(match status.called("clGetEventInfo")?.to_int() {
            CL_COMPLETE => Progress::Complete,
            ..CL_COMPLETE => Progress::Failed,
            _ => Progress::Pending,
        })
    }

    fn release(&mut self, place: usize, object: &Object) -> Outcome {
        let gone = || misuse("it is released already");
        match object {
            Object::Queue(number) => self.queues[*number].take().ok_or_else(gone)?.release("clReleaseCommandQueue"),
            Object::Memory(number) => {
                let call = *self.calls.entry(place).or_insert_with(Signal::new);
                self.memory[*number].take().ok_or_else(gone)?.release(call)
            }
            Object::Event(place) => {
                let event = self.events.remove(place).and_then(|event| Arc::into_inner(event.owned));
                event.ok_or_else(gone)?.release("clReleaseEvent")
            }
            Object::Program => self.program.take().ok_or_else(gone)?.release(),
            Object::Context | Object::Kernel(_) => Err(misuse("that cannot be released").into()),
        }
    }
}

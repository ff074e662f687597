//! A list's queues, and the events and gates that tie them together.
//!
//! Commands gather in one command buffer until a wait, an event or a flush ends their batch. A command with an event
//! is thus submitted at once, and no batch waits for a later one. So queues that share a `VkQueue` cannot block each
//! other for ever: only a gate is signalled after its wait, and the host waits for nothing while one is closed.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use ash::vk::{self, PipelineStageFlags as Stage};

use super::semaphore::{Gate, Point, Timeline};
use super::work::Recording;
use crate::backend::commands::{Openers, misuse};
use crate::backend::vulkan::context::{Context, show_writes_to_device};
use crate::backend::vulkan::status::Checked;
use crate::device::Result;
use crate::device::commands::{Command, Progress, Queue, Work};

enum Event {
    Reached(Point),
    Gate(Arc<Gate>),
    /// Vulkan never calls the host, so a callback is a marker with a fence.
    Call(vk::Fence),
}

/// One of the list's queues.
struct Line {
    queue: vk::Queue,
    /// Vulkan orders nothing by itself, so here a barrier comes before each command.
    is_in_order: bool,
    /// Its events are the values of this.
    timeline: Timeline,
    /// What the next batch waits for, and its commands so far.
    waits: BTreeMap<vk::Semaphore, u64>,
    commands: Option<vk::CommandBuffer>,
}

/// Only one thread uses the queues and the pool. Dropping it opens every gate, and waits for the device.
pub struct Queues {
    device: &'static ash::Device,
    pool: vk::CommandPool,
    lines: Vec<Line>,
    events: HashMap<usize, Event>,
    fences: Vec<vk::Fence>,
    openers: Openers,
}

impl Queues {
    pub fn new(context: &Context, kinds: &[Queue]) -> Result<Self> {
        let device = context.owner.device;
        let line = |(kind, queue): (&Queue, &vk::Queue)| {
            let is_in_order = *kind == Queue::InOrder;
            Ok(Line {
                queue: *queue,
                is_in_order,
                timeline: Timeline::new(device)?,
                waits: BTreeMap::new(),
                commands: None,
            })
        };
        let lines = kinds.iter().zip(context.queues.iter().cycle()).map(line).collect::<Result<_>>()?;
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(context.family);
        // SAFETY: the device has queues of this family, and the description outlives the call.
        let pool = unsafe { device.create_command_pool(&pool, None) }.checked("vkCreateCommandPool")?;
        Ok(Self { device, pool, lines, events: HashMap::new(), fences: Vec::new(), openers: Openers::default() })
    }

    fn event(&self, place: usize) -> Result<&Event> {
        self.events.get(&place).ok_or_else(|| misuse("there is no such event"))
    }

    fn point(&self, place: usize) -> Result<Point> {
        match self.event(place)? {
            Event::Reached(point) => Ok(*point),
            Event::Gate(gate) => Ok(gate.point()),
            Event::Call(_) => Err(misuse("a callback can only be waited for, by the host")),
        }
    }

    /// # Safety
    /// All that `work` names must outlive the queues.
    pub unsafe fn enqueue(&mut self, place: usize, command: &Command, work: Option<&Recording>) -> Result<()> {
        let number = command.queue;
        if !command.after.is_empty() {
            // What came before must not wait too.
            self.flush(number)?;
        }
        for earlier in &command.after {
            let Point { semaphore, value, .. } = self.point(*earlier)?;
            let awaited = self.lines[number].waits.entry(semaphore).or_default();
            *awaited = value.max(*awaited);
        }
        if let Some(work) = work {
            let commands = self.command_buffer(number)?;
            // SAFETY: the buffer is being recorded, and the caller vouches for the work.
            unsafe {
                if self.lines[number].is_in_order {
                    show_writes_to_device(self.device, commands);
                }
                work.record(self.device, commands);
            }
        }

        let is_call = matches!(command.work, Work::Callback);
        let event = (command.has_event && !is_call).then(|| self.lines[number].timeline.at(place as u64 + 1));
        let fence = (command.is_blocking || is_call).then(|| self.new_fence()).transpose()?;
        if event.is_some() || fence.is_some() {
            self.submit(number, event, fence)?;
        }
        self.events.extend(event.map(Event::Reached).or(fence.map(Event::Call)).map(|event| (place, event)));
        fence.filter(|_| command.is_blocking).map_or(Ok(()), |fence| self.wait_for_fence(fence))
    }

    /// The one that is being recorded for this queue.
    fn command_buffer(&mut self, number: usize) -> Result<vk::CommandBuffer> {
        if let Some(commands) = self.lines[number].commands {
            return Ok(commands);
        }
        let one = vk::CommandBufferAllocateInfo::default().command_pool(self.pool).command_buffer_count(1);
        let once = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the pool is alive, and each description outlives its call.
        unsafe {
            let commands = self.device.allocate_command_buffers(&one).checked("vkAllocateCommandBuffers")?[0];
            self.device.begin_command_buffer(commands, &once).checked("vkBeginCommandBuffer")?;
            Ok(*self.lines[number].commands.insert(commands))
        }
    }

    fn new_fence(&mut self) -> Result<vk::Fence> {
        // SAFETY: the description outlives the call.
        let fence = unsafe { self.device.create_fence(&vk::FenceCreateInfo::default(), None) };
        self.fences.push(fence.checked("vkCreateFence")?);
        Ok(self.fences[self.fences.len() - 1])
    }

    /// A signal comes after all that its `VkQueue` was given before, and a wait holds back all that it is given later.
    fn submit(&mut self, number: usize, event: Option<Point>, fence: Option<vk::Fence>) -> Result<()> {
        let line = &mut self.lines[number];
        let commands = line.commands.take();
        let (waits, wait_values): (Vec<_>, Vec<_>) = std::mem::take(&mut line.waits).into_iter().unzip();
        let (signals, signal_values): (Vec<_>, Vec<_>) = event.iter().map(|it| (it.semaphore, it.value)).unzip();
        let stages = vec![Stage::ALL_COMMANDS; waits.len()];
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&wait_values)
            .signal_semaphore_values(&signal_values);
        let batch = vk::SubmitInfo::default()
            .wait_semaphores(&waits)
            .wait_dst_stage_mask(&stages)
            .command_buffers(commands.as_slice())
            .signal_semaphores(&signals)
            .push_next(&mut values);
        // SAFETY: all that the batch names is alive, the fence is new, and a timeline's values grow with the steps.
        unsafe {
            commands.iter().try_for_each(|it| self.device.end_command_buffer(*it)).checked("vkEndCommandBuffer")?;
            self.device.queue_submit(line.queue, &[batch], fence.unwrap_or_default()).checked("vkQueueSubmit")
        }
    }

    pub fn flush(&mut self, number: usize) -> Result<()> {
        let Line { waits, commands, .. } = &self.lines[number];
        if waits.is_empty() && commands.is_none() { Ok(()) } else { self.submit(number, None, None) }
    }

    pub fn finish(&mut self, number: usize) -> Result<()> {
        self.flush(number)?;
        // SAFETY: the queue is alive. The supervisor ends a wait that does not.
        unsafe { self.device.queue_wait_idle(self.lines[number].queue) }.checked("vkQueueWaitIdle")
    }

    fn wait_for_fence(&self, fence: vk::Fence) -> Result<()> {
        // SAFETY: the fence is alive, and has been submitted.
        unsafe { self.device.wait_for_fences(&[fence], true, u64::MAX) }.checked("vkWaitForFences")
    }

    pub fn wait(&self, place: usize) -> Result<()> {
        if let Event::Call(fence) = self.event(place)? {
            self.wait_for_fence(*fence)
        } else {
            self.point(place)?.wait()
        }
    }

    pub fn progress(&self, place: usize) -> Result<Progress> {
        self.point(place)?.progress()
    }

    pub fn new_gate(&mut self, place: usize) -> Result<()> {
        let gate = Arc::new(Gate::new(self.device)?);
        self.events.insert(place, Event::Gate(gate.clone()));
        self.openers.open(Some(Duration::ZERO), move || gate.keep())
    }

    pub fn open_gate(&mut self, place: usize, delay: Option<Duration>) -> Result<()> {
        let Event::Gate(gate) = self.event(place)? else { return Err(misuse("that is no gate")) };
        let gate = gate.clone();
        self.openers.open(delay, move || gate.open())
    }
}

impl Drop for Queues {
    fn drop(&mut self) {
        for event in self.events.values() {
            if let Event::Gate(gate) = event {
                let _ = gate.open();
            }
        }
        let _ = self.openers.join();
        // SAFETY: after the wait, nothing is in use. The pool frees its command buffers.
        unsafe {
            let _ = self.device.device_wait_idle();
            self.device.destroy_command_pool(self.pool, None);
            self.fences.iter().for_each(|fence| self.device.destroy_fence(*fence, None));
        }
    }
}

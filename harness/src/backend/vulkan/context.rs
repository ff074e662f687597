//! The logical device, and the queue through which its blocking calls go.

use std::mem::ManuallyDrop;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};

use super::buffer::{PinnedList, Span};
use super::physical::Physical;
use super::status::Checked;
use crate::backend::program_cache::ProgramCache;
use crate::device::Result;

/// What every object keeps of its device. Both last until the process ends, but see [`OwnContext`].
#[derive(Clone, Copy)]
pub struct Owner {
    pub physical: &'static Physical,
    pub device: &'static ash::Device,
}

pub struct Context {
    pub owner: Owner,
    pub programs: ProgramCache,
    pub pinned: PinnedList,
    /// Pageable memory passes through this, which is made at its first use.
    pub staging: Mutex<Option<Span>>,
    pub family: u32,
    /// The first is also that of [`Self::submit`].
    pub queues: Vec<vk::Queue>,
    queue: Mutex<Queue>,
}

/// A context whose logical device ends with it.
pub struct OwnContext {
    context: ManuallyDrop<Context>,
    device: *mut ash::Device,
}

/// Vulkan lets only one thread at a time use each of these.
struct Queue {
    queue: vk::Queue,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    done: vk::Fence,
    timestamps: vk::QueryPool,
}

/// The family must compute, and have that many queues.
fn new_device(physical: &Physical, family: u32, queues: u32) -> Result<Box<ash::Device>> {
    let priorities = vec![1.0; queues as usize];
    let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&priorities)];
    let mut features = physical.features;
    let has_matrices = features.has_matrices();
    let extensions = Vec::from_iter(has_matrices.then_some(ash::khr::cooperative_matrix::NAME.as_ptr()));
    let mut chain = features.chain(physical.properties.v1_0.api_version, has_matrices);
    let description = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .push_next(&mut chain);
    // SAFETY: the device has these queues, extensions and features, and the description outlives the call.
    unsafe { physical.instance.create_device(physical.handle, &description, None) }
        .checked("vkCreateDevice")
        .map(Box::new)
}

impl Context {
    pub fn new(physical: &'static Physical, family: u32, queues: u32) -> Result<Self> {
        Self::of(Owner { physical, device: Box::leak(new_device(physical, family, queues)?) }, family, queues)
    }

    fn of(owner: Owner, family: u32, queues: u32) -> Result<Self> {
        // SAFETY: the device was made with these.
        let queues: Vec<_> =
            (0..queues).map(|number| unsafe { owner.device.get_device_queue(family, number) }).collect();
        Ok(Self {
            owner,
            programs: ProgramCache::default(),
            pinned: PinnedList::default(),
            staging: Mutex::default(),
            queue: Queue::new(owner.device, family, queues[0])?.into(),
            family,
            queues,
        })
    }

    /// Runs the commands that `record` writes, and waits for them. They see all earlier work, and the host sees theirs.
    ///
    /// # Safety
    /// The commands must be valid, and all that they name must outlive this call.
    pub unsafe fn submit(&self, record: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        // SAFETY: the caller vouches for the commands.
        unsafe { self.queue.lock().unwrap().run(self.owner.device, record) }
    }

    /// Like [`Self::submit`], and gives the commands' time: by the device's clock, if it has one.
    ///
    /// # Safety
    /// As for [`Self::submit`].
    pub unsafe fn submit_timed(&self, record: impl FnOnce(vk::CommandBuffer)) -> Result<Duration> {
        let Owner { physical, device } = self.owner;
        let queue = self.queue.lock().unwrap();
        if physical.timestamp_bits == 0 {
            let start = Instant::now();
            // SAFETY: the caller vouches for the commands.
            return unsafe { queue.run(device, record) }.map(|()| start.elapsed());
        }
        let mut ticks = [0u64; 2];
        // SAFETY: as above. The pool has two queries, which are reset, written and only then read.
        unsafe {
            queue.run(device, |commands| {
                device.cmd_reset_query_pool(commands, queue.timestamps, 0, 2);
                device.cmd_write_timestamp(commands, Stage::TOP_OF_PIPE, queue.timestamps, 0);
                record(commands);
                device.cmd_write_timestamp(commands, Stage::BOTTOM_OF_PIPE, queue.timestamps, 1);
            })?;
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            device.get_query_pool_results(queue.timestamps, 0, &mut ticks, flags).checked("vkGetQueryPoolResults")?;
        }
        let passed = ticks[1].wrapping_sub(ticks[0]) & u64::MAX >> 64u32.saturating_sub(physical.timestamp_bits);
        Ok(Duration::from_nanos((passed as f64 * f64::from(physical.limits().timestamp_period)) as u64))
    }
}

impl OwnContext {
    /// # Safety
    /// All that is made of the context must be gone, and its queues idle, before this is dropped.
    pub unsafe fn new(physical: &'static Physical, family: u32, queues: u32) -> Result<Self> {
        let device = Box::into_raw(new_device(physical, family, queues)?);
        // SAFETY: only `drop` frees it, and the caller vouches that no reference is left by then.
        let context = Context::of(Owner { physical, device: unsafe { &*device } }, family, queues)?;
        Ok(Self { context: ManuallyDrop::new(context), device })
    }

    pub fn get(&self) -> &Context {
        &self.context
    }
}

impl Drop for OwnContext {
    fn drop(&mut self) {
        let Queue { pool, done, timestamps, .. } = *self.context.queue.lock().unwrap();
        // SAFETY: once the context has released its programs and buffers, nothing refers to the device.
        unsafe {
            ManuallyDrop::drop(&mut self.context);
            let device = Box::from_raw(self.device);
            device.destroy_command_pool(pool, None);
            device.destroy_fence(done, None);
            device.destroy_query_pool(timestamps, None);
            device.destroy_device(None);
        }
    }
}

/// Later commands of the queue wait for the earlier ones, and see what they wrote.
///
/// # Safety
/// `commands` must be being recorded.
pub unsafe fn show_writes_to_device(device: &ash::Device, commands: vk::CommandBuffer) {
    // SAFETY: the caller vouches for the buffer.
    unsafe { show_writes(device, commands, Stage::ALL_COMMANDS, Access::MEMORY_READ | Access::MEMORY_WRITE) };
}

/// Once it has waited for them, the host sees what earlier commands wrote. This holds no command back.
///
/// # Safety
/// `commands` must be being recorded.
pub unsafe fn show_writes_to_host(device: &ash::Device, commands: vk::CommandBuffer) {
    // SAFETY: the caller vouches for the buffer.
    unsafe { show_writes(device, commands, Stage::HOST, Access::HOST_READ | Access::HOST_WRITE) };
}

unsafe fn show_writes(device: &ash::Device, commands: vk::CommandBuffer, stage: Stage, access: Access) {
    let barrier = vk::MemoryBarrier::default().src_access_mask(Access::MEMORY_WRITE).dst_access_mask(access);
    let none = vk::DependencyFlags::empty();
    // SAFETY: the caller vouches for the buffer.
    unsafe { device.cmd_pipeline_barrier(commands, Stage::ALL_COMMANDS, stage, none, &[barrier], &[], &[]) };
}

impl Queue {
    fn new(device: &ash::Device, family: u32, queue: vk::Queue) -> Result<Self> {
        let reusable = vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER;
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(family).flags(reusable);
        let timestamps = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        // SAFETY: the device was made with queues of this family, and each description outlives its call.
        unsafe {
            let pool = device.create_command_pool(&pool, None).checked("vkCreateCommandPool")?;
            let one = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            Ok(Self {
                queue,
                pool,
                commands: device.allocate_command_buffers(&one).checked("vkAllocateCommandBuffers")?[0],
                done: device.create_fence(&vk::FenceCreateInfo::default(), None).checked("vkCreateFence")?,
                timestamps: device.create_query_pool(&timestamps, None).checked("vkCreateQueryPool")?,
            })
        }
    }

    /// # Safety
    /// As for [`Context::submit`].
    unsafe fn run(&self, device: &ash::Device, record: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        let Self { queue, commands, done, .. } = *self;
        let once = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        let batch = vk::SubmitInfo::default().command_buffers(std::slice::from_ref(&self.commands));
        // SAFETY: the buffer is idle, since it is always waited for. The supervisor ends a wait that does not.
        unsafe {
            device.begin_command_buffer(commands, &once).checked("vkBeginCommandBuffer")?;
            show_writes_to_device(device, commands);
            record(commands);
            show_writes_to_host(device, commands);
            device.end_command_buffer(commands).checked("vkEndCommandBuffer")?;
            device.reset_fences(&[done]).checked("vkResetFences")?;
            device.queue_submit(queue, &[batch], done).checked("vkQueueSubmit")?;
            device.wait_for_fences(&[done], true, u64::MAX).checked("vkWaitForFences")
        }
    }
}

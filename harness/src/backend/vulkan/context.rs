//! The logical device, and the one queue through which all its work goes.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};

use super::buffer::{PinnedList, Span};
use super::physical::Physical;
use super::status::Checked;
use crate::backend::program_cache::ProgramCache;
use crate::device::Result;

/// What every object keeps of its device. Both last until the process ends.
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
    queue: Mutex<Queue>,
}

/// Vulkan lets only one thread at a time use each of these.
struct Queue {
    queue: vk::Queue,
    commands: vk::CommandBuffer,
    done: vk::Fence,
    timestamps: vk::QueryPool,
}

impl Context {
    pub fn new(physical: &'static Physical) -> Result<Self> {
        let queues =
            [vk::DeviceQueueCreateInfo::default().queue_family_index(physical.queue_family).queue_priorities(&[1.0])];
        let mut features = physical.features;
        let has_matrices = features.has_matrices();
        let extensions = Vec::from_iter(has_matrices.then_some(ash::khr::cooperative_matrix::NAME.as_ptr()));
        let mut chain = features.chain(physical.properties.v1_0.api_version, has_matrices);
        let description = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut chain);
        // SAFETY: the device has this queue, these extensions and these features, and the description outlives the call.
        let device = unsafe { physical.instance.create_device(physical.handle, &description, None) };
        let device = &*Box::leak(Box::new(device.checked("vkCreateDevice")?));
        Ok(Self {
            owner: Owner { physical, device },
            programs: ProgramCache::default(),
            pinned: PinnedList::default(),
            staging: Mutex::default(),
            queue: Queue::new(device, physical.queue_family)?.into(),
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

impl Queue {
    fn new(device: &ash::Device, family: u32) -> Result<Self> {
        let reusable = vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER;
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(family).flags(reusable);
        let timestamps = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        // SAFETY: the device was made with one queue of this family, and each description outlives its call.
        unsafe {
            let pool = device.create_command_pool(&pool, None).checked("vkCreateCommandPool")?;
            let one = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            Ok(Self {
                queue: device.get_device_queue(family, 0),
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
        let show_writes_to = |stage, access| {
            let barrier = vk::MemoryBarrier::default().src_access_mask(Access::MEMORY_WRITE).dst_access_mask(access);
            let none = vk::DependencyFlags::empty();
            // SAFETY: it is called only while the commands are being recorded.
            unsafe { device.cmd_pipeline_barrier(commands, Stage::ALL_COMMANDS, stage, none, &[barrier], &[], &[]) };
        };
        let once = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        let batch = vk::SubmitInfo::default().command_buffers(std::slice::from_ref(&self.commands));
        // SAFETY: the queue is idle, since every submission is waited for. The supervisor ends a wait that does not.
        unsafe {
            device.begin_command_buffer(commands, &once).checked("vkBeginCommandBuffer")?;
            show_writes_to(Stage::ALL_COMMANDS, Access::MEMORY_READ | Access::MEMORY_WRITE);
            record(commands);
            show_writes_to(Stage::HOST, Access::HOST_READ | Access::HOST_WRITE);
            device.end_command_buffer(commands).checked("vkEndCommandBuffer")?;
            device.reset_fences(&[done]).checked("vkResetFences")?;
            device.queue_submit(queue, &[batch], done).checked("vkQueueSubmit")?;
            device.wait_for_fences(&[done], true, u64::MAX).checked("vkWaitForFences")
        }
    }
}

//! Timeline semaphores, and the gates that are made of them.

use std::sync::Mutex;

use ash::vk;

use crate::backend::commands::Signal;
use crate::backend::vulkan::status::Checked;
use crate::device::Result;
use crate::device::commands::Progress;

pub struct Timeline {
    device: &'static ash::Device,
    handle: vk::Semaphore,
}

/// A value that a timeline will reach. It must not outlive that.
#[derive(Clone, Copy)]
pub struct Point {
    device: &'static ash::Device,
    pub semaphore: vk::Semaphore,
    pub value: u64,
}

impl Timeline {
    pub fn new(device: &'static ash::Device) -> Result<Self> {
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        // SAFETY: the feature is turned on, and the description outlives the call.
        let handle = unsafe { device.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None) };
        Ok(Self { device, handle: handle.checked("vkCreateSemaphore")? })
    }

    /// It starts at 0.
    pub fn at(&self, value: u64) -> Point {
        Point { device: self.device, semaphore: self.handle, value }
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        // SAFETY: its owner has waited for the device.
        unsafe { self.device.destroy_semaphore(self.handle, None) };
    }
}

impl Point {
    pub fn wait(self) -> Result<()> {
        let Self { device, semaphore, value } = &self;
        let wanted = vk::SemaphoreWaitInfo::default()
            .semaphores(std::slice::from_ref(semaphore))
            .values(std::slice::from_ref(value));
        // SAFETY: the semaphore is alive. The supervisor ends a wait that does not.
        unsafe { device.wait_semaphores(&wanted, u64::MAX) }.checked("vkWaitSemaphores")
    }

    pub fn progress(self) -> Result<Progress> {
        // SAFETY: the semaphore is alive.
        let now = unsafe { self.device.get_semaphore_counter_value(self.semaphore) };
        Ok(if now.checked("vkGetSemaphoreCounterValue")? < self.value { Progress::Pending } else { Progress::Complete })
    }
}

/// A timeline that the host signals.
pub struct Gate {
    timeline: Timeline,
    is_signalled: Mutex<bool>,
    opening: Signal,
}

impl Gate {
    pub fn new(device: &'static ash::Device) -> Result<Self> {
        Ok(Self { timeline: Timeline::new(device)?, is_signalled: false.into(), opening: Signal::default() })
    }

    pub fn point(&self) -> Point {
        self.timeline.at(1)
    }

    /// A second call does nothing.
    pub fn open(&self) -> Result<()> {
        let mut is_signalled = self.is_signalled.lock().unwrap();
        self.opening.raise();
        if std::mem::replace(&mut *is_signalled, true) {
            return Ok(());
        }
        let Point { device, semaphore, value } = self.point();
        // SAFETY: the semaphore is alive, and nothing else signals it.
        unsafe { device.signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(value)) }
            .checked("vkSignalSemaphore")
    }

    /// Opens it if the list takes too long to.
    pub fn keep(&self) -> Result<()> {
        self.opening.hold();
        self.open()
    }
}

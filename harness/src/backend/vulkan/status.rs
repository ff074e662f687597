//! Vulkan's statuses, sorted by whose fault they are.

use ash::vk;

use crate::device::{Error, Result};

pub trait Checked<T> {
    fn checked(self, call: &str) -> Result<T>;
}

impl<T> Checked<T> for Result<T, vk::Result> {
    fn checked(self, call: &str) -> Result<T> {
        self.map_err(|status| {
            let message = format!("{call} gave {status:?} ({})", status.as_raw());
            match status {
                vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => {
                    Error::OutOfMemory(message)
                }
                vk::Result::ERROR_DEVICE_LOST => Error::Poisoned(message),
                _ => Error::Refused(message),
            }
        })
    }
}

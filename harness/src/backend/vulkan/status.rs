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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lost_device_poisons_its_worker_and_a_full_one_is_not_blamed() {
        let error = |status| Err::<(), _>(status).checked("vkQueueSubmit").unwrap_err();
        assert!(matches!(error(vk::Result::ERROR_DEVICE_LOST), Error::Poisoned(_)));
        assert!(matches!(error(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY), Error::OutOfMemory(_)));
        assert!(matches!(error(vk::Result::ERROR_UNKNOWN), Error::Refused(_)));
    }
}

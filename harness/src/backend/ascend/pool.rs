//! The device's decoder: which channel ids are in use.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::abi::ChannelAttributes;
use super::channel::VideoChannel;
use super::chip::Chip;
use super::runtime::Media;
use super::status::{CHANNEL_EXISTS, CallError, check};
use crate::backend::library::call;
use crate::device::decode::{Channel, Decode, DecodeError, Setup};

pub struct Pool {
    pub media: Media,
    chip: Chip,
    taken: Mutex<BTreeSet<i32>>,
}

impl Pool {
    pub fn new(media: Media, chip: Chip) -> Self {
        Self { media, chip, taken: Mutex::default() }
    }

    fn taken(&self) -> MutexGuard<'_, BTreeSet<i32>> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Creates a channel under the first free id. Another process may hold any of them.
    pub fn create(&self, attributes: &ChannelAttributes) -> Result<i32, DecodeError> {
        let mut taken = self.taken();
        for id in 0..self.chip.channel_ids {
            if taken.contains(&id) {
                continue;
            }
            // SAFETY: the attributes outlive the call.
            match unsafe { call!(self.media.dvpp, hi_mpi_vdec_create_chn(id, attributes)) } {
                Ok(()) => {
                    taken.insert(id);
                    return Ok(id);
                }
                Err(error) if error.code == CHANNEL_EXISTS => {}
                Err(error) => {
                    return Err(DecodeError::Broken(format!(
                        "{error} with {} channels open; a virtual instance may have few \
                         decoders or none",
                        taken.len()
                    )));
                }
            }
        }
        Err(DecodeError::Broken(format!("all {} channel ids are in use", self.chip.channel_ids)))
    }

    /// An id whose channel would not go stays taken.
    pub fn destroy(&self, id: i32) -> Result<(), CallError> {
        // SAFETY: takes a number.
        unsafe { call!(self.media.dvpp, hi_mpi_vdec_destroy_chn(id)) }?;
        self.taken().remove(&id);
        Ok(())
    }
}

impl Decode for Pool {
    fn path(&self) -> &'static str {
        "dvpp"
    }

    fn unguarded(&self) -> Option<&'static str> {
        Some("the padding after each row is the decoder's to use, and is not guarded")
    }

    fn open(&self, setup: &Setup) -> Result<Box<dyn Channel + '_>, DecodeError> {
        Ok(Box::new(VideoChannel::open(self, setup)?))
    }
}

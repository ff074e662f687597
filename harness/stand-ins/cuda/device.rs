//! libcuda: the list of cards, and what each says of itself.

use std::ffi::c_char;
use std::sync::LazyLock;

use crate::memory::INVALID_VALUE;
use crate::node::{self, NODE};
use crate::{export, give, give_text};

const NO_DEVICE: u32 = 100;
const INVALID_DEVICE: u32 = 101;
const NOT_SUPPORTED: u32 = 801;

/// The cards that this process sees. One that was lost before it started is not among them.
static VISIBLE: LazyLock<Vec<usize>> = LazyLock::new(|| {
    let present: Vec<_> = (0..NODE.cards.len()).filter(|card| !node::is_lost(*card)).collect();
    match std::env::var("CUDA_VISIBLE_DEVICES") {
        Ok(list) => list.split(',').map_while(|place| present.get(place.parse::<usize>().ok()?).copied()).collect(),
        Err(_) => present,
    }
});

/// The card that a `CUdevice` stands for.
pub fn card(device: i32) -> Result<usize, u32> {
    VISIBLE.get(device as usize).copied().ok_or(INVALID_DEVICE)
}

/// By the numbers of `CUdevice_attribute`.
fn attribute(card: &node::Card, number: u32) -> Option<i32> {
    Some(match number {
        1..=3 => 1024,
        4 => 64,
        8 => 48 << 10,
        16 => 132,
        18 => card.is_integrated.into(),
        20 => card.mode,
        41 | 125 => (!card.is_integrated).into(),
        75 => card.architecture / 10,
        76 => card.architecture % 10,
        _ => return None,
    })
}

export! {
    fn cuInit(_flags: u32) {
        match NODE.init_status {
            0 if VISIBLE.is_empty() => Err(NO_DEVICE),
            0 => Ok(()),
            status => Err(status),
        }
    }

    fn cuGetErrorName(status: u32, name: *mut *const c_char) {
        let known = match status {
            2 => c"CUDA_ERROR_OUT_OF_MEMORY",
            46 => c"CUDA_ERROR_DEVICE_UNAVAILABLE",
            700 => c"CUDA_ERROR_ILLEGAL_ADDRESS",
            802 => c"CUDA_ERROR_SYSTEM_NOT_READY",
            999 => c"CUDA_ERROR_UNKNOWN",
            _ => return Err(INVALID_VALUE),
        };
        give(name, known.as_ptr())
    }

    // A real NVRTC 13 calls this without asking whether it is there.
    fn cuGetExportTable(_table: usize, _id: usize) {
        Err(NOT_SUPPORTED)
    }

    fn cuDriverGetVersion(version: *mut i32) {
        give(version, NODE.cuda.unwrap_or(13000))
    }

    fn cuDeviceGetCount(count: *mut i32) {
        give(count, VISIBLE.len() as i32)
    }

    fn cuDeviceGet(device: *mut i32, ordinal: i32) {
        card(ordinal).and_then(|_| give(device, ordinal))
    }

    fn cuDeviceGetAttribute(value: *mut i32, number: u32, device: i32) {
        give(value, attribute(&NODE.cards[card(device)?], number).ok_or(INVALID_VALUE)?)
    }

    fn cuDeviceGetName(name: *mut u8, room: u32, _device: i32) {
        give_text(name, room, "Stand-in GPU")
    }

    fn cuDeviceGetPCIBusId(address: *mut u8, room: u32, device: i32) {
        give_text(address, room, &node::pci_address(card(device)?))
    }

    fn cuDeviceGetUuid_v2(uuid: *mut [u8; 16], device: i32) {
        let card = card(device)?;
        give(uuid, node::uuid(card, NODE.cards[card].mig_instance.is_some()))
    }

    fn cuDeviceGetUuid(uuid: *mut [u8; 16], device: i32) {
        give(uuid, node::uuid(card(device)?, false))
    }

    fn cuDeviceTotalMem_v2(bytes: *mut usize, _device: i32) {
        give(bytes, 16 << 30)
    }

}

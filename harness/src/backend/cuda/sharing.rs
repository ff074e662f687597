//! Buffers that processes share.

use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED;
use cudarc::driver::sys::CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;

use super::context::Context;
use super::driver::{IpcHandle, cu};
use super::memory::{allocation_of, imported};
use crate::backend::describe::record_capability;
use crate::device::pair::{Exported, Sharing};
use crate::device::{Buffer, DeviceInfo, Error, Result};

pub fn describe(context: &Context, info: &mut DeviceInfo) {
    let lacks = |why: &str| Err(Error::Unsupported(why.into()));
    // cuda.h names this attribute as the test for sharing memory too. Tegra has it for events alone.
    let is_supported = context.attribute(CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED).is_ok_and(|answer| answer != 0);
    let claim = if info.exclusive_process {
        lacks("in exclusive-process mode, no second process may open the card")
    } else if !is_supported || info.shares_host_memory {
        lacks("the device shares no buffers between processes")
    } else {
        Ok(())
    };
    record_capability(info, "ipc", claim);
}

impl Sharing for Context {
    fn export(&self, buffer: &dyn Buffer) -> Result<Exported> {
        let (start, offset) = allocation_of(buffer)?;
        let mut handle = IpcHandle([0; _]);
        self.bind()?;
        // SAFETY: the address is the start of an allocation, and the call writes one handle.
        unsafe { cu!(cuIpcGetMemHandle(&mut handle, start)) }?;
        Ok(Exported { handle: handle.0.into(), offset, size: buffer.size() })
    }

    fn import(&self, Exported { handle, offset, size }: &Exported) -> Result<Box<dyn Buffer>> {
        let handle = handle[..].try_into().map_err(|_| Error::Setup("this is no handle of CUDA's".into()))?;
        let mut start = 0;
        self.bind()?;
        // SAFETY: the call writes one address.
        unsafe {
            cu!(cuIpcOpenMemHandle_v2(&mut start, IpcHandle(handle), CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as u32))
        }?;
        Ok(imported(self, start, *offset, *size))
    }
}

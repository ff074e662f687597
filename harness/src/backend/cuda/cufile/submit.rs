//! cuFile's three ways to move bytes: blocking calls, batches and streams.

use std::ffi::c_uint;
use std::io;

use cudarc::driver::sys::CUdeviceptr;

use super::abi::{BatchEntry, BatchEvent, Functions, check, moved};
use super::{Registered, abi};
use crate::backend::cuda::driver::cu;
use crate::backend::cuda::memory::address;
use crate::backend::cuda::stream::new_stream;
use crate::backend::library::{Opaque, call};
use crate::device::storage::{Direction, Moved, Request};
use crate::device::{Error, Result, own, within};

/// cuFile's reference allows a buffer offset only with a registered buffer. With any other, the pointer takes it.
fn buffer_offset(request: &Request) -> usize {
    if request.registered { request.buffer_offset } else { 0 }
}

fn ends(request: &Request) -> Result<(Opaque, CUdeviceptr)> {
    within(request.buffer.size(), request.buffer_offset, request.size)?;
    let base = address(request.buffer)? + (request.buffer_offset - buffer_offset(request)) as CUdeviceptr;
    Ok((own::<Registered>(request.file)?.handle, base))
}

pub fn blocking(cufile: &Functions, request: &Request) -> Result<Moved> {
    let (file, base) = ends(request)?;
    let transfer = if request.direction == Direction::Read { &cufile.cuFileRead } else { &cufile.cuFileWrite };
    // SAFETY: the range lies in the buffer.
    let result = unsafe { transfer.clone()?(file, base, request.size, request.file_offset, buffer_offset(request)) };
    Ok(if result == -1 { Err(io::Error::last_os_error()) } else { moved(result) })
}

/// After an error the batch is left alone, since entries may be in flight. The worker is replaced then.
pub fn batch(cufile: &Functions, requests: &[Request]) -> Result<Vec<Moved>> {
    let entry = |(cookie, request): (usize, &Request)| {
        let Request { file_offset, size, .. } = *request;
        let (file, base) = ends(request)?;
        let buffer_offset = buffer_offset(request);
        let opcode = (request.direction == Direction::Write).into();
        Ok(BatchEntry { mode: abi::BATCH_MODE, base, file_offset, buffer_offset, size, file, opcode, cookie })
    };
    let mut entries = requests.iter().enumerate().map(entry).collect::<Result<Vec<_>>>()?;
    let mut batch = Opaque::default();
    let count = entries.len() as c_uint;
    let mut answers: Vec<Option<Moved>> = requests.iter().map(|_| None).collect();
    // SAFETY: every range lies in its buffer, and both lists have `count` items.
    unsafe {
        call!(cufile, cuFileBatchIOSetUp?(&mut batch, count))?;
        call!(cufile, cuFileBatchIOSubmit?(batch, count, entries.as_mut_ptr(), 0))?;
        // A batch that never ends is the supervisor's to time out.
        while answers.iter().any(Option::is_none) {
            let mut events = vec![BatchEvent::default(); entries.len()];
            let mut ready = count;
            let mut patience = libc::timespec { tv_sec: 1, tv_nsec: 0 };
            call!(cufile, cuFileBatchIOGetStatus?(batch, 1, &mut ready, events.as_mut_ptr(), &mut patience))?;
            events.iter().take(ready as usize).try_for_each(|event| record(event, &mut answers))?;
        }
        cufile.cuFileBatchIODestroy.clone()?(batch);
    }
    Ok(answers.into_iter().flatten().collect())
}

fn record(&BatchEvent { cookie, status, result }: &BatchEvent, answers: &mut [Option<Moved>]) -> Result<()> {
    let unknown =
        || Error::Refused(format!("cuFileBatchIOGetStatus reports the cookie {cookie}, which was not submitted"));
    let answer = answers.get_mut(cookie).ok_or_else(unknown)?;
    if status == abi::COMPLETE || result < 0 {
        *answer = Some(moved(result));
    } else if status & abi::UNFINISHED == 0 {
        *answer = Some(Err(io::Error::other(format!("the batch entry ended with status {status}"))));
    }
    Ok(())
}

/// What cuFile reads and writes when the stream gets to a request, long after the call.
struct Slot {
    size: usize,
    file_offset: usize,
    buffer_offset: usize,
    result: isize,
}

pub fn stream(cufile: &Functions, requests: &[Request]) -> Result<Vec<Moved>> {
    const UNANSWERED: isize = isize::MIN;
    let slot = |request: &Request| Slot {
        size: request.size,
        file_offset: request.file_offset,
        buffer_offset: buffer_offset(request),
        result: UNANSWERED,
    };
    // Never freed after an error, when the stream may still use them.
    let mut slots = std::mem::ManuallyDrop::new(requests.iter().map(slot).collect::<Vec<_>>());
    let stream = new_stream()?;
    let first = slots.as_mut_ptr();
    // SAFETY: every range lies in its buffer, and the slots outlive the stream.
    unsafe {
        call!(cufile, cuFileStreamRegister?(stream, 0))?;
        for (index, request) in requests.iter().enumerate() {
            let (name, enqueue) = match request.direction {
                Direction::Read => ("cuFileReadAsync", &cufile.cuFileReadAsync),
                Direction::Write => ("cuFileWriteAsync", &cufile.cuFileWriteAsync),
            };
            let (file, base) = ends(request)?;
            let Slot { size, file_offset, buffer_offset, result } = &mut *first.add(index);
            check(name, enqueue.clone()?(file, base, size, file_offset, buffer_offset, result, stream))?;
        }
        cu!(cuStreamSynchronize(stream))?;
        call!(cufile, cuFileStreamDeregister?(stream))?;
        cu!(cuStreamDestroy_v2(stream))?;
    }
    let answer = |slot: Slot| match slot.result {
        UNANSWERED => Err(io::Error::other("the stream finished, and no count was stored")),
        result => moved(result),
    };
    Ok(std::mem::ManuallyDrop::into_inner(slots).into_iter().map(answer).collect())
}

//! libacl_dvpp_mpi.so: the exported calls, and the order in which they are allowed.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::abi::{self, Status, chn_attr, chn_status, code, frame_info, pic_buf_attr, pic_info, require, stream};
use crate::decoder::Decoder;
use crate::settings::{Fault, chip, forbid, log, playing};
use crate::{acl, memory};

static STARTED: AtomicBool = AtomicBool::new(false);
static CHANNELS: Mutex<BTreeMap<i32, Arc<Mutex<Decoder>>>> = Mutex::new(BTreeMap::new());

fn ready() -> Status {
    acl::context()?;
    require(STARTED.load(SeqCst), abi::NOT_READY)
}

fn on_channel(id: i32, work: impl FnOnce(&mut Decoder) -> Status) -> Status {
    ready()?;
    let channel = CHANNELS.lock().unwrap().get(&id).cloned().ok_or(abi::UNEXIST)?;
    work(&mut channel.lock().unwrap())
}

/// Repeats `work` while it fails with `transient`, for `timeout` milliseconds.
fn wait(id: i32, timeout: i32, transient: u32, mut work: impl FnMut(&mut Decoder) -> Status) -> i32 {
    let Ok(timeout) = u64::try_from(timeout) else { forbid("an endless time-out would hang on a stall") };
    let deadline = Instant::now() + Duration::from_millis(timeout);
    loop {
        match on_channel(id, &mut work) {
            Err(error) if error == transient && Instant::now() < deadline => {
                std::thread::sleep(Duration::from_millis(1));
            }
            status => return code(|| status),
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn hi_mpi_sys_init() -> i32 {
    code(|| {
        acl::context()?;
        require(!playing(Fault::SysInitFails), abi::SYS_ERROR)?;
        STARTED.store(true, SeqCst);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hi_mpi_sys_exit() -> i32 {
    let channels = CHANNELS.lock().unwrap().len();
    log(&format!("exit with {channels} channels and {} buffers", memory::count()));
    STARTED.store(false, SeqCst);
    code(acl::context)
}

#[unsafe(no_mangle)]
pub extern "C" fn hi_mpi_dvpp_malloc(_device: u32, address: &mut u64, size: u64) -> i32 {
    code(|| {
        ready()?;
        require(size > 0, abi::ILLEGAL_PARAM)?;
        require(!playing(Fault::OutOfMemory) || memory::count() < 7, abi::NO_MEMORY)?;
        *address = memory::allocate(size);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hi_mpi_dvpp_free(address: u64) -> i32 {
    code(|| ready().and_then(|()| memory::free(address)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hi_vdec_get_pic_buf_size(_payload: u32, buffer: &pic_buf_attr::Record) -> u32 {
    let samples = buffer.get(pic_buf_attr::WIDTH) * buffer.get(pic_buf_attr::HEIGHT) * 3 / 2;
    match buffer.get(pic_buf_attr::BIT_WIDTH) {
        width @ (0 | 1) if !playing(Fault::ZeroBufferSize) => (samples << width) as u32,
        _ => 0,
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn hi_vdec_get_tmv_buf_size(_payload: u32, width: u32, height: u32) -> u32 {
    width * height / 4
}

#[unsafe(no_mangle)]
pub extern "C" fn hi_mpi_vdec_create_chn(id: i32, attributes: &chn_attr::Record) -> i32 {
    code(|| {
        ready()?;
        let (ids, most) = match chip() {
            name if name.starts_with("Ascend310P") => (256, 256),
            name if name.starts_with("Ascend310B") => (128, 128),
            _ => (256, 32),
        };
        require((0..ids).contains(&id), abi::INVALID_CHANNEL)?;
        let mut channels = CHANNELS.lock().unwrap();
        let in_another_process = playing(Fault::IdsTaken) && id < 3;
        require(!channels.contains_key(&id) && !in_another_process, abi::EXIST)?;
        require(channels.len() < most && !playing(Fault::NoDecoders), abi::NOT_SUPPORTED)?;
        channels.insert(id, Arc::new(Mutex::new(Decoder::new(id, attributes)?)));
        log(&format!("create {id}"));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hi_mpi_vdec_destroy_chn(id: i32) -> i32 {
    code(|| {
        on_channel(id, |decoder| require(!decoder.receiving, abi::NOT_PERMITTED))?;
        require(!playing(Fault::DestroyFails), abi::BUSY)?;
        CHANNELS.lock().unwrap().remove(&id);
        log(&format!("destroy {id}"));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hi_mpi_sys_set_chn_csc_matrix(module: u32, id: i32, matrix: u32, _: *mut c_void) -> i32 {
    code(|| {
        require(module == 5 && matrix <= 5, abi::ILLEGAL_PARAM)?;
        on_channel(id, |decoder| decoder.set_matrix(matrix as usize))
    })
}

fn set_receiving(id: i32, receiving: bool) -> Status {
    on_channel(id, |decoder| {
        decoder.receiving = receiving;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hi_mpi_vdec_start_recv_stream(id: i32) -> i32 {
    code(|| set_receiving(id, true))
}

#[unsafe(no_mangle)]
pub extern "C" fn hi_mpi_vdec_stop_recv_stream(id: i32) -> i32 {
    code(|| set_receiving(id, false))
}

#[unsafe(no_mangle)]
pub extern "C" fn hi_mpi_vdec_reset_chn(id: i32) -> i32 {
    code(|| on_channel(id, Decoder::reset).map(|()| log(&format!("reset {id}"))))
}

#[unsafe(no_mangle)]
pub extern "C" fn hi_mpi_vdec_query_status(id: i32, status: &mut chn_status::Record) -> i32 {
    code(|| {
        on_channel(id, |decoder| {
            *status = decoder.status();
            Ok(())
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hi_mpi_vdec_send_stream(
    id: i32,
    input: &stream::Record,
    output: Option<&pic_info::Record>,
    timeout: i32,
) -> i32 {
    wait(id, timeout, abi::BUFFER_FULL, |decoder| decoder.send(input, output.ok_or(abi::NULL_POINTER)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn hi_mpi_vdec_get_frame(
    id: i32,
    frame: &mut frame_info::Record,
    _supplement: *mut c_void,
    input: &mut stream::Record,
    timeout: i32,
) -> i32 {
    wait(id, timeout, abi::BUFFER_EMPTY, |decoder| decoder.receive().map(|result| (*frame, *input) = result))
}

#[unsafe(no_mangle)]
pub extern "C" fn hi_mpi_vdec_release_frame(id: i32, frame: &frame_info::Record) -> i32 {
    code(|| on_channel(id, |decoder| decoder.release(frame)))
}

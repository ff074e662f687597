//! Finds CANN's two libraries, and lists their functions.

use std::env;
use std::ffi::{c_char, c_void};

use super::abi::{BufferAttributes, ChannelAttributes, ChannelStatus, FrameInfo, PictureInfo, Spacious, Stream};
use crate::backend::library::{Library, Opaque, functions};
use crate::device::{Error, Result};

/// Set by CANN's set_env.sh.
const HOME_VARIABLES: [&str; 2] = ["ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME"];
const USUAL_HOMES: [&str; 2] = ["/usr/local/Ascend/cann", "/usr/local/Ascend/ascend-toolkit/latest"];

pub fn open(name: &'static str) -> Result<Library> {
    let homes = HOME_VARIABLES.into_iter().filter_map(|variable| env::var(variable).ok());
    let paths = homes.chain(USUAL_HOMES.map(String::from)).map(|home| &*format!("{home}/lib64/{name}").leak());
    Library::open(&[name].into_iter().chain(paths).collect::<Vec<_>>(), "").map_err(|error| match error {
        Error::Unsupported(_) => Error::Unsupported(format!(
            "{name} not found on the library path, under $ASCEND_HOME_PATH or under /usr/local/Ascend; \
             install CANN and source its set_env.sh"
        )),
        broken => broken,
    })
}

functions! {
    /// From libascendcl.
    struct Acl {
        aclInit: fn(*const c_char) -> i32;
        aclrtGetDeviceCount: fn(*mut u32) -> i32;
        aclrtSetDevice | aclrtResetDevice: fn(i32) -> i32;
        aclrtCreateContext: fn(*mut Opaque, i32) -> i32;
        aclrtSetCurrentContext | aclrtDestroyContext: fn(Opaque) -> i32;
        aclrtMemcpy: fn(*mut c_void, usize, *const c_void, usize, u32) -> i32;
        aclrtMemset: fn(*mut c_void, usize, i32, usize) -> i32;
        aclrtGetSocName: fn() -> *const c_char;
        aclrtGetRunMode: fn(*mut u32) -> i32;
        aclFinalize: fn() -> i32;
    } optional {
        aclrtGetVersion: fn(*mut i32, *mut i32, *mut i32) -> i32;
        aclrtDeviceGetUuid: fn(i32, *mut [u8; 16]) -> i32;
    };

    /// From libacl_dvpp_mpi.
    struct Dvpp {
        hi_mpi_sys_init | hi_mpi_sys_exit: fn() -> i32;
        hi_mpi_dvpp_malloc: fn(u32, *mut *mut c_void, u64) -> i32;
        hi_mpi_dvpp_free: fn(*mut c_void) -> i32;
        hi_vdec_get_pic_buf_size: fn(u32, *mut BufferAttributes) -> u32;
        hi_vdec_get_tmv_buf_size: fn(u32, u32, u32) -> u32;
        hi_mpi_vdec_create_chn: fn(i32, *const ChannelAttributes) -> i32;
        hi_mpi_vdec_destroy_chn: fn(i32) -> i32;
        hi_mpi_sys_set_chn_csc_matrix: fn(u32, i32, u32, *mut c_void) -> i32;
        hi_mpi_vdec_start_recv_stream | hi_mpi_vdec_stop_recv_stream: fn(i32) -> i32;
        hi_mpi_vdec_reset_chn: fn(i32) -> i32;
        hi_mpi_vdec_query_status: fn(i32, *mut Spacious<ChannelStatus>) -> i32;
        hi_mpi_vdec_send_stream: fn(i32, *const Stream, *mut PictureInfo, i32) -> i32;
        hi_mpi_vdec_get_frame: fn(i32, *mut Spacious<FrameInfo>, *mut c_void, *mut Spacious<Stream>, i32) -> i32;
        hi_mpi_vdec_release_frame: fn(i32, *const Spacious<FrameInfo>) -> i32;
    } optional {
        hi_mpi_dvpp_get_version: fn(*mut i32, *mut i32, *mut i32) -> i32;
    };
}

//! Finds CANN's two libraries and binds every function at once.

use std::env;
use std::ffi::{c_char, c_void};

use super::abi::{BufferAttributes, ChannelAttributes, ChannelStatus, FrameInfo, PictureInfo, Spacious, Stream};
use crate::backend::library::Library;
use crate::device::{Error, Result};

/// Set by CANN's set_env.sh.
const HOME_VARIABLES: [&str; 2] = ["ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME"];
const USUAL_HOMES: [&str; 2] = ["/usr/local/Ascend/cann", "/usr/local/Ascend/ascend-toolkit/latest"];

fn open(name: &'static str) -> Result<Library> {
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

macro_rules! library {
    ($name:ident = $file:literal { $($function:ident($($argument:ty),*) -> $result:ty;)* }) => {
        #[allow(non_snake_case)]
        pub struct $name {
            $(pub $function: unsafe extern "C" fn($($argument),*) -> $result,)*
            pub library: Library,
        }

        impl $name {
            pub fn load() -> Result<Self> {
                let library = open($file)?;
                // SAFETY: each signature is the one in CANN's header.
                unsafe { Ok(Self { $($function: library.function(stringify!($function))?,)* library }) }
            }
        }
    };
}

library!(Acl = "libascendcl.so" {
    aclInit(*const c_char) -> i32;
    aclrtGetDeviceCount(*mut u32) -> i32;
    aclrtSetDevice(i32) -> i32;
    aclrtResetDevice(i32) -> i32;
    aclrtCreateContext(*mut *mut c_void, i32) -> i32;
    aclrtSetCurrentContext(*mut c_void) -> i32;
    aclrtDestroyContext(*mut c_void) -> i32;
    aclrtMemcpy(*mut c_void, usize, *const c_void, usize, u32) -> i32;
    aclrtMemset(*mut c_void, usize, i32, usize) -> i32;
    aclrtGetSocName() -> *const c_char;
    aclrtGetRunMode(*mut u32) -> i32;
    aclFinalize() -> i32;
});

library!(Dvpp = "libacl_dvpp_mpi.so" {
    hi_mpi_sys_init() -> i32;
    hi_mpi_sys_exit() -> i32;
    hi_mpi_dvpp_malloc(u32, *mut *mut c_void, u64) -> i32;
    hi_mpi_dvpp_free(*mut c_void) -> i32;
    hi_vdec_get_pic_buf_size(u32, *mut BufferAttributes) -> u32;
    hi_vdec_get_tmv_buf_size(u32, u32, u32) -> u32;
    hi_mpi_vdec_create_chn(i32, *const ChannelAttributes) -> i32;
    hi_mpi_vdec_destroy_chn(i32) -> i32;
    hi_mpi_sys_set_chn_csc_matrix(u32, i32, u32, *mut c_void) -> i32;
    hi_mpi_vdec_start_recv_stream(i32) -> i32;
    hi_mpi_vdec_stop_recv_stream(i32) -> i32;
    hi_mpi_vdec_reset_chn(i32) -> i32;
    hi_mpi_vdec_query_status(i32, *mut Spacious<ChannelStatus>) -> i32;
    hi_mpi_vdec_send_stream(i32, *const Stream, *mut PictureInfo, i32) -> i32;
    hi_mpi_vdec_get_frame(i32, *mut Spacious<FrameInfo>, *mut c_void, *mut Spacious<Stream>, i32) -> i32;
    hi_mpi_vdec_release_frame(i32, *const Spacious<FrameInfo>) -> i32;
});

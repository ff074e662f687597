//! The structures and functions of libnvcuvid, as in NVIDIA's Video Codec SDK 11 to 13.

use std::ffi::{c_int, c_ulong, c_void};

use bytemuck::Zeroable;

use crate::backend::library::{Opaque, functions};

pub const CODEC_H264: u32 = 4;
pub const CODEC_HEVC: u32 = 8;

pub const CHROMA_420: u32 = 1;
pub const CHROMA_422: u32 = 2;
pub const CHROMA_444: u32 = 3;

pub const SURFACE_NV12: u32 = 0;
pub const SURFACE_P016: u32 = 1;
pub const SURFACE_YUV444: u32 = 2;
pub const SURFACE_YUV444_16: u32 = 3;
pub const SURFACE_NV16: u32 = 4;
pub const SURFACE_P216: u32 = 5;

pub const USE_VIDEO_ENGINES: c_ulong = 4;
pub const END_OF_STREAM: c_ulong = 1;
pub const END_OF_PICTURE: c_ulong = 8;

pub const STATUS_IN_PROGRESS: u32 = 1;
pub const STATUS_SUCCESS: u32 = 2;
pub const STATUS_ERROR: u32 = 8;
pub const STATUS_CONCEALED: u32 = 9;

/// CUVIDDECODECAPS
#[repr(C)]
#[derive(Zeroable)]
pub struct Caps {
    pub codec: u32,
    pub chroma: u32,
    pub bit_depth_minus_8: u32,
    pub reserved: [u32; 3],
    pub supported: u8,
    pub engines: u8,
    pub surface_mask: u16,
    pub max_width: u32,
    pub max_height: u32,
    pub max_macroblocks: u32,
    pub min_width: u16,
    pub min_height: u16,
    pub unused: [u32; 11],
}

/// CUVIDDECODECREATEINFO. Deinterlace mode 0 weaves the fields, which changes no sample.
#[repr(C)]
#[derive(Zeroable, PartialEq)]
pub struct CreateInfo {
    pub width: c_ulong,
    pub height: c_ulong,
    pub decode_surfaces: c_ulong,
    pub codec: u32,
    pub chroma: u32,
    pub flags: c_ulong,
    pub bit_depth_minus_8: c_ulong,
    pub intra_only: c_ulong,
    pub max_width: c_ulong,
    pub max_height: c_ulong,
    pub reserved: c_ulong,
    /// Left, top, right, bottom.
    pub display_area: [i16; 4],
    pub surface: u32,
    pub deinterlace_mode: u32,
    pub target_width: c_ulong,
    pub target_height: c_ulong,
    pub output_surfaces: c_ulong,
    pub unused: [u64; 7],
}

/// The start of CUVIDPICPARAMS, which is only ever passed on.
#[repr(C)]
pub struct PictureParameters {
    pub size_in_macroblocks: [c_int; 2],
    pub index: c_int,
    pub is_field: c_int,
    pub is_bottom_field: c_int,
    pub is_second_field: c_int,
}

/// CUVIDPROCPARAMS
#[repr(C)]
#[derive(Zeroable)]
pub struct MapParameters {
    pub progressive_frame: c_int,
    pub second_field: c_int,
    pub top_field_first: c_int,
    pub unpaired_field: c_int,
    pub raw: [u64; 5],
    pub stream: *mut c_void,
    pub unused: [u64; 25],
}

/// CUVIDGETDECODESTATUS
#[repr(C)]
#[derive(Zeroable)]
pub struct DecodeStatus {
    pub status: u32,
    pub unused: [u64; 23],
}

/// CUVIDEOFORMAT
#[repr(C)]
pub struct Format {
    pub codec: u32,
    pub frame_rate: [u32; 2],
    pub progressive: u8,
    pub bit_depth_minus_8: u8,
    pub chroma_bit_depth_minus_8: u8,
    pub min_decode_surfaces: u8,
    pub coded_width: u32,
    pub coded_height: u32,
    pub display_area: [c_int; 4],
    pub chroma: u32,
    pub unused: [u32; 5],
}

/// CUVIDSOURCEDATAPACKET
#[repr(C)]
pub struct SourcePacket {
    pub flags: c_ulong,
    pub size: c_ulong,
    pub payload: *const u8,
    pub timestamp: i64,
}

/// CUVIDPARSERDISPINFO
#[repr(C)]
pub struct DisplayInfo {
    pub index: c_int,
    pub progressive_frame: c_int,
    pub top_field_first: c_int,
    pub repeat_first_field: c_int,
    pub timestamp: i64,
}

pub type Callback<T> = unsafe extern "C" fn(*mut c_void, *mut T) -> c_int;

/// CUVIDPARSERPARAMS
#[repr(C)]
pub struct ParserParameters {
    pub codec: u32,
    pub decode_surfaces: u32,
    pub clock_rate: u32,
    /// The percentage of a picture that may be damaged for it still to be decoded.
    pub error_threshold: u32,
    pub display_delay: u32,
    pub reserved: [u32; 5],
    pub user_data: *mut c_void,
    pub on_sequence: Callback<Format>,
    pub on_picture: Callback<PictureParameters>,
    pub on_display: Callback<DisplayInfo>,
    pub unused: [u64; 8],
}

#[cfg(target_pointer_width = "64")]
const _: () = {
    use std::mem::offset_of;
    assert!(size_of::<Caps>() == 88 && offset_of!(Caps, min_width) == 40);
    assert!(size_of::<CreateInfo>() == 176 && offset_of!(CreateInfo, display_area) == 80);
    assert!(size_of::<MapParameters>() == 264 && offset_of!(MapParameters, stream) == 56);
    assert!(size_of::<DecodeStatus>() == 192);
    assert!(size_of::<Format>() == 64 && offset_of!(Format, chroma) == 40);
    assert!(size_of::<SourcePacket>() == 32 && size_of::<DisplayInfo>() == 24);
    assert!(size_of::<ParserParameters>() == 136 && offset_of!(ParserParameters, user_data) == 40);
};

functions! {
    /// They return the CUDA driver's statuses.
    struct Cuvid {
        cuvidGetDecoderCaps: fn(*mut Caps) -> u32;
        cuvidCreateVideoParser: fn(*mut Opaque, *mut ParserParameters) -> u32;
        cuvidParseVideoData: fn(Opaque, *mut SourcePacket) -> u32;
        cuvidCreateDecoder: fn(*mut Opaque, *mut CreateInfo) -> u32;
        cuvidDecodePicture: fn(Opaque, *mut PictureParameters) -> u32;
        cuvidGetDecodeStatus: fn(Opaque, c_int, *mut DecodeStatus) -> u32;
        cuvidMapVideoFrame64: fn(Opaque, c_int, *mut u64, *mut u32, *mut MapParameters) -> u32;
        cuvidUnmapVideoFrame64: fn(Opaque, u64) -> u32;
        cuvidDestroyVideoParser | cuvidDestroyDecoder: fn(Opaque) -> u32;
    };
}

//! The part of the OpenVX ABI that networks need: Khronos's core, and Vivante's extensions.

use std::ffi::{c_char, c_void};

use crate::backend::library::functions;

pub type Handle = *mut c_void;
pub type Status = i32;
pub type Enum = i32;
pub type Release = unsafe extern "C" fn(*mut Handle) -> Status;
pub type Query = unsafe extern "C" fn(Handle, Enum, *mut c_void, usize) -> Status;

pub const NOT_SUPPORTED: Status = -3;
pub const NO_MEMORY: Status = -8;

pub const CONTEXT_VERSION: Enum = 0x80101;
pub const KERNEL_PARAMETERS: Enum = 0x80400;
pub const PARAMETER_DIRECTION: Enum = 0x80501;
pub const PARAMETER_META_FORMAT: Enum = 0x80505;
pub const TENSOR_NUMBER_OF_DIMS: Enum = 0x81500;
pub const TENSOR_DIMS: Enum = 0x81501;
pub const TENSOR_DATA_TYPE: Enum = 0x81502;
pub const TENSOR_FIXED_POINT_POSITION: Enum = 0x81503;
pub const TENSOR_QUANT_FORMAT: Enum = 0x781500;
pub const TENSOR_ZERO_POINT: Enum = 0x781501;
pub const TENSOR_SCALE: Enum = 0x781502;
pub const TENSOR_LIFETIME: Enum = 0x781505;
pub const TENSOR_VALUE: Enum = 0x781506;

pub const DIRECTION_INPUT: Enum = 0;
pub const LIFETIME_STATIC: Enum = 0;
pub const READ_ONLY: Enum = 0x11001;
pub const WRITE_ONLY: Enum = 0x11002;
pub const MEMORY_HOST: Enum = 0xe001;
pub const SATURATE: Enum = 0xa001;
pub const ROUND_TO_NEAREST_EVEN: Enum = 0x12002;
pub const SIZE_FLOOR: Enum = 0x1a000;
pub const PAD_CONSTANT: Enum = 0x70c000;
pub const POOLING_MAX: Enum = 0x1b000;
pub const POOLING_AVERAGE: Enum = 0x1b001;
pub const ACTIVATION_LOGISTIC: Enum = 0x1d000;
pub const ACTIVATION_TANH: Enum = 0x1d001;
pub const ACTIVATION_RELU: Enum = 0x1d002;
pub const ACTIVATION_ABS: Enum = 0x1d005;
pub const ACTIVATION_RELU6: Enum = 0x71d001;
pub const QUANT_NONE: Enum = 0;
pub const QUANT_FIXED_POINT: Enum = 1;
pub const QUANT_AFFINE: Enum = 2;
pub const TYPE_FLOAT32: Enum = 10;

/// `vx_tensor_create_params_t`, with zeroes after it for the fields that newer drivers append.
#[repr(C)]
pub struct TensorParams {
    pub rank: u32,
    pub dims: *const u32,
    pub data_type: Enum,
    pub quant_format: Enum,
    /// A union: an i8 position, or an f32 scale and an i32 zero point.
    pub quant: [u8; 32],
    pub later_fields: [u8; 72],
}

pub const TENSOR_PARAMS_BYTES: usize = std::mem::offset_of!(TensorParams, later_fields);
/// In drivers that have quantisation by groups, which widens the union, and a kind of sparsity after it.
pub const NEWER_TENSOR_PARAMS_BYTES: usize = 72;

/// `vx_nn_convolution_params_ext2_t`, with its nested structs flattened.
#[repr(C)]
pub struct ConvolutionParams {
    pub pad_left: usize,
    pub pad_top: usize,
    pub overflow: Enum,
    pub rounding: Enum,
    pub size_rounding: Enum,
    /// Gaps between taps, so 0 is a dense filter.
    pub gap_x: usize,
    pub gap_y: usize,
    pub pad_right: usize,
    pub pad_bottom: usize,
    pub pad_mode: Enum,
    pub pad_value: Handle,
    pub stride_x: u32,
    pub stride_y: u32,
    /// 0 for a full convolution.
    pub depth_multiplier: i32,
}

/// `vx_nn_pooling_params_ext_t`, flattened.
#[repr(C)]
pub struct PoolingParams {
    pub kind: Enum,
    pub size_x: u32,
    pub size_y: u32,
    pub pad_left: u32,
    pub pad_right: u32,
    pub pad_top: u32,
    pub pad_bottom: u32,
    pub size_rounding: Enum,
    pub stride_x: u32,
    pub stride_y: u32,
}

// The driver tells a struct's version by its size.
#[cfg(target_pointer_width = "64")]
const _: () = {
    assert!(TENSOR_PARAMS_BYTES == 56);
    assert!(size_of::<ConvolutionParams>() == 96);
    assert!(size_of::<PoolingParams>() == 40);
};

functions! {
    /// What it takes to run a binary graph.
    struct Runtime {
        vxCreateContext: fn() -> Handle;
        vxCreateGraph: fn(Handle) -> Handle;
        vxCreateGenericNode: fn(Handle, Handle) -> Handle;
        vxCreateTensor2: fn(Handle, *const TensorParams, usize) -> Handle;
        vxImportKernelFromURL: fn(Handle, *const c_char, *const c_char) -> Handle;
        vxGetKernelParameterByIndex: fn(Handle, u32) -> Handle;
        vxGetStatus: fn(Handle) -> Status;
        vxQueryContext | vxQueryKernel | vxQueryParameter: fn(Handle, Enum, *mut c_void, usize) -> Status;
        vxQueryHardwareCaps: fn(Handle, *mut c_void, usize) -> Status;
        vxSetParameterByIndex: fn(Handle, u32, Handle) -> Status;
        vxVerifyGraph: fn(Handle) -> Status;
        vxProcessGraph: fn(Handle) -> Status;
        vxCopyTensorPatch: fn(
            Handle, usize, *const usize, *const usize, *const usize, *mut c_void, Enum, Enum,
        ) -> Status;
        vxReleaseContext | vxReleaseGraph | vxReleaseKernel: fn(*mut Handle) -> Status;
        vxReleaseNode | vxReleaseParameter | vxReleaseTensor: fn(*mut Handle) -> Status;
    };

    /// New in OpenVX 1.3.
    struct MetaFormats {
        vxQueryMetaFormatAttribute: fn(Handle, Enum, *mut c_void, usize) -> Status;
    };

    /// What it takes to build a graph and compile it to a binary one.
    struct Compiler {
        vxCreateScalar: fn(Handle, Enum, *const c_void) -> Handle;
        vxCreateVirtualTensor2: fn(Handle, *const TensorParams, usize) -> Handle;
        vxSetTensorAttribute: fn(Handle, Enum, *const c_void, usize) -> Status;
        vxTensorAddNode | vxTensorSubtractNode: fn(Handle, Handle, Handle, Enum, Handle) -> Handle;
        vxTensorMultiplyNode: fn(Handle, Handle, Handle, Handle, Enum, Enum, Handle) -> Handle;
        vxActivationLayer: fn(Handle, Handle, Enum, f32, f32, Handle) -> Handle;
        vxSoftmaxLayer: fn(Handle, Handle, Handle) -> Handle;
        vxPoolingLayer2: fn(Handle, Handle, *const PoolingParams, usize, Handle) -> Handle;
        vxConvolutionLayer: fn(Handle, Handle, Handle, Handle, *const ConvolutionParams, usize, Handle) -> Handle;
        vxFullyConnectedLayer: fn(Handle, Handle, Handle, Handle, Enum, Enum, Handle) -> Handle;
        vxIdentifyGraphInputsAndOutputs: fn(Handle, u32, *mut Handle, u32, *mut Handle) -> Status;
        vxGenerateNBG: fn(Handle, *mut c_void, *mut usize) -> Status;
        vxReleaseScalar: fn(*mut Handle) -> Status;
    };
}

pub fn status_name(status: Status) -> &'static str {
    match status {
        -1 => "VX_FAILURE",
        -2 => "VX_ERROR_NOT_IMPLEMENTED",
        NOT_SUPPORTED => "VX_ERROR_NOT_SUPPORTED",
        -4 => "VX_ERROR_NOT_SUFFICIENT",
        -5 => "VX_ERROR_NOT_ALLOCATED",
        -6 => "VX_ERROR_NOT_COMPATIBLE",
        -7 => "VX_ERROR_NO_RESOURCES",
        NO_MEMORY => "VX_ERROR_NO_MEMORY",
        -9 => "VX_ERROR_OPTIMIZED_AWAY",
        -10 => "VX_ERROR_INVALID_PARAMETERS",
        -11 => "VX_ERROR_INVALID_MODULE",
        -12 => "VX_ERROR_INVALID_REFERENCE",
        -13 => "VX_ERROR_INVALID_LINK",
        -14 => "VX_ERROR_INVALID_FORMAT",
        -15 => "VX_ERROR_INVALID_DIMENSION",
        -16 => "VX_ERROR_INVALID_VALUE",
        -17 => "VX_ERROR_INVALID_TYPE",
        -18 => "VX_ERROR_INVALID_GRAPH",
        -19 => "VX_ERROR_INVALID_NODE",
        -20 => "VX_ERROR_INVALID_SCOPE",
        -21 => "VX_ERROR_GRAPH_SCHEDULED",
        -22 => "VX_ERROR_GRAPH_ABANDONED",
        -23 => "VX_ERROR_MULTIPLE_WRITERS",
        -24 => "VX_ERROR_REFERENCE_NONZERO",
        -1001 => "job cancelled",
        _ => "unknown status",
    }
}

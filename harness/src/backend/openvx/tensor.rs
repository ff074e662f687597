//! Tensors. OpenVX lists the fastest dimension first, so shapes and strides are reversed here.

use std::ffi::c_void;

use super::context::{Context, Object, check, query};
use super::ffi;
use super::ffi::{Enum, Handle, Query, TensorParams};
use crate::device::network::{MAX_RANK, Port, Quantisation};
use crate::device::{Error, Result};
use crate::tensor::ElementType;

pub type Create = unsafe extern "C" fn(Handle, *const TensorParams, usize) -> Handle;

pub struct VxTensor<'a> {
    context: &'a Context,
    object: Object<'a>,
    port: Port,
}

impl<'a> VxTensor<'a> {
    pub fn new(context: &'a Context, port: &Port) -> Result<Self> {
        // SAFETY: this function takes a context.
        unsafe { Self::create(context, context.vx.vxCreateTensor2, context.handle, port) }
    }

    /// # Safety
    /// `parent` is alive and of the kind that `create` takes.
    pub unsafe fn create(context: &'a Context, create: Create, parent: Handle, port: &Port) -> Result<Self> {
        let dims: Vec<_> = port.shape.iter().rev().map(|extent| narrow(*extent)).collect::<Result<_>>()?;
        let mut quant = [0; 32];
        let quant_format = match port.quantisation {
            Quantisation::None => ffi::QUANT_NONE,
            Quantisation::FixedPoint { fraction_bits } => {
                quant[0] = fraction_bits.cast_unsigned();
                ffi::QUANT_FIXED_POINT
            }
            Quantisation::Affine { scale, zero_point } => {
                quant[..4].copy_from_slice(&scale.to_ne_bytes());
                quant[4..8].copy_from_slice(&zero_point.to_ne_bytes());
                ffi::QUANT_AFFINE
            }
        };
        let params = TensorParams {
            rank: narrow(dims.len())?,
            dims: dims.as_ptr(),
            data_type: type_code(port.element)
                .ok_or_else(|| Error::Unsupported(format!("OpenVX has no tensors of {}", port.element)))?,
            quant_format,
            quant,
            later_fields: [0; 72],
        };
        // SAFETY: `params` and the dimensions it points to outlive the call.
        let handle = unsafe { create(parent, &params, context.tensor_params_bytes) };
        let object = context.own(&format!("creating a tensor of {port}"), handle, context.vx.vxReleaseTensor)?;
        Ok(Self { context, object, port: port.clone() })
    }

    pub fn handle(&self) -> Handle {
        self.object.handle
    }

    pub fn write(&self, bytes: &[u8], strides: &[usize]) -> Result<()> {
        self.copy(bytes.as_ptr().cast_mut().cast(), bytes.len(), strides, ffi::WRITE_ONLY)
    }

    pub fn read(&self, bytes: &mut [u8], strides: &[usize]) -> Result<()> {
        self.copy(bytes.as_mut_ptr().cast(), bytes.len(), strides, ffi::READ_ONLY)
    }

    fn copy(&self, host: *mut c_void, length: usize, strides: &[usize], usage: Enum) -> Result<()> {
        let shape = &self.port.shape;
        let size = self.port.element.size();
        // The driver reports success for a last stride that it does not obey.
        assert!(strides.len() == shape.len() && strides.last() == Some(&size));
        assert!(
            size + shape.iter().zip(strides).map(|(extent, stride)| (extent - 1) * stride).sum::<usize>() <= length
        );
        let rank = shape.len();
        let start = vec![0; rank];
        let end: Vec<_> = shape.iter().rev().copied().collect();
        let strides: Vec<_> = strides.iter().rev().copied().collect();
        let copy = self.context.vx.vxCopyTensorPatch;
        // SAFETY: the three arrays have the tensor's rank, and the host buffer covers the last
        // element. The driver writes to it only for `read`, which borrows it mutably.
        check("vxCopyTensorPatch", unsafe {
            copy(self.handle(), rank, start.as_ptr(), end.as_ptr(), strides.as_ptr(), host, usage, ffi::MEMORY_HOST)
        })
    }
}

/// The tensor that a kernel wants for one parameter.
///
/// # Safety
/// `meta` is a live meta format, and `ask` is `vxQueryMetaFormatAttribute`.
pub unsafe fn describe(ask: Query, meta: Handle) -> Result<Port> {
    // SAFETY: the caller vouches for the handle, and each attribute has its documented type.
    unsafe {
        let rank: usize = query(ask, meta, ffi::TENSOR_NUMBER_OF_DIMS)?;
        let dims: [usize; MAX_RANK] = query(ask, meta, ffi::TENSOR_DIMS)?;
        let dims =
            dims.get(..rank).ok_or_else(|| Error::Refused(format!("the driver reports a tensor of rank {rank}")))?;
        let code: Enum = query(ask, meta, ffi::TENSOR_DATA_TYPE)?;
        let element = ElementType::ALL.into_iter().find(|element| type_code(*element) == Some(code));
        let element =
            element.ok_or_else(|| Error::Refused(format!("the driver reports elements of type {code:#x}")))?;
        let quantisation = match query(ask, meta, ffi::TENSOR_QUANT_FORMAT)? {
            ffi::QUANT_NONE => Quantisation::None,
            ffi::QUANT_FIXED_POINT => {
                Quantisation::FixedPoint { fraction_bits: query(ask, meta, ffi::TENSOR_FIXED_POINT_POSITION)? }
            }
            ffi::QUANT_AFFINE => Quantisation::Affine {
                scale: query(ask, meta, ffi::TENSOR_SCALE)?,
                zero_point: query(ask, meta, ffi::TENSOR_ZERO_POINT)?,
            },
            other => return Err(Error::Refused(format!("the driver reports quantisation of kind {other}"))),
        };
        Ok(Port { name: String::new(), element, shape: dims.iter().rev().copied().collect(), quantisation })
    }
}

pub fn narrow(size: usize) -> Result<u32> {
    size.try_into().map_err(|_| Error::Refused(format!("{size} does not fit the driver's 32-bit sizes")))
}

fn type_code(element: ElementType) -> Option<Enum> {
    Some(match element {
        ElementType::I8 => 2,
        ElementType::U8 => 3,
        ElementType::I16 => 4,
        ElementType::U16 => 5,
        ElementType::I32 => 6,
        ElementType::U32 => 7,
        ElementType::I64 => 8,
        ElementType::U64 => 9,
        ElementType::F32 => ffi::TYPE_FLOAT32,
        ElementType::F64 => 11,
        ElementType::F16 => 15,
        ElementType::Bf16 => 0x81a,
        ElementType::E4m3 | ElementType::E5m2 => return None,
    })
}

//! Images and samplers.

use std::ffi::c_void;
use std::ptr;

use opencl3::command_queue::enqueue_read_image;
use opencl3::memory as cl;
use opencl3::types::{CL_BLOCKING, cl_mem, cl_mem_flags};

use super::context::{Checked, Context, wait};
use super::memory::Object;
use crate::device::{Addressing, ChannelType, Channels, Error, Image, ImageFormat, Images, Result, Sampler, own};

struct ClImage {
    object: Object,
    format: ImageFormat,
}

impl Image for ClImage {}

pub fn handle(image: &dyn Image) -> Result<cl_mem> {
    Ok(own::<ClImage>(image)?.object.0)
}

pub fn sampler(context: &Context, sampler: Sampler) -> Result<cl::Sampler> {
    let addressing = match sampler.addressing {
        Addressing::None => cl::CL_ADDRESS_NONE,
        Addressing::ClampToEdge => cl::CL_ADDRESS_CLAMP_TO_EDGE,
        Addressing::Clamp => cl::CL_ADDRESS_CLAMP,
        Addressing::Repeat => cl::CL_ADDRESS_REPEAT,
        Addressing::MirroredRepeat => cl::CL_ADDRESS_MIRRORED_REPEAT,
    };
    let filter = if sampler.linear { cl::CL_FILTER_LINEAR } else { cl::CL_FILTER_NEAREST };
    // The call that replaces this one is missing from OpenCL 1.2 drivers.
    #[allow(deprecated)]
    cl::Sampler::create(&context.context, sampler.normalized.into(), addressing, filter).checked("clCreateSampler")
}

fn layout(format: &ImageFormat) -> cl::cl_image_format {
    let image_channel_order = match format.channels {
        Channels::R => cl::CL_R,
        Channels::Rg => cl::CL_RG,
        Channels::Rgba => cl::CL_RGBA,
        Channels::Bgra => cl::CL_BGRA,
    };
    let image_channel_data_type = match format.channel_type {
        ChannelType::Unorm8 => cl::CL_UNORM_INT8,
        ChannelType::Unorm16 => cl::CL_UNORM_INT16,
        ChannelType::Snorm8 => cl::CL_SNORM_INT8,
        ChannelType::Snorm16 => cl::CL_SNORM_INT16,
        ChannelType::I8 => cl::CL_SIGNED_INT8,
        ChannelType::I16 => cl::CL_SIGNED_INT16,
        ChannelType::I32 => cl::CL_SIGNED_INT32,
        ChannelType::U8 => cl::CL_UNSIGNED_INT8,
        ChannelType::U16 => cl::CL_UNSIGNED_INT16,
        ChannelType::U32 => cl::CL_UNSIGNED_INT32,
        ChannelType::F16 => cl::CL_HALF_FLOAT,
        ChannelType::F32 => cl::CL_FLOAT,
    };
    cl::cl_image_format { image_channel_order, image_channel_data_type }
}

/// Width, height and depth, once `pixels` is seen to hold exactly that many.
fn region(format: &ImageFormat, pixels: &[u8]) -> Result<[usize; 3]> {
    if !(1..=3).contains(&format.extent.len()) || pixels.len() != format.bytes() {
        return Err(Error::Setup(format!("{} bytes are not an image of {:?} pixels", pixels.len(), format.extent)));
    }
    Ok(format.sides())
}

/// A format that the device does not list is `Unsupported`.
///
/// # Safety
/// `pixels` must have the image's size, for as long as `flags` has the driver use them.
pub unsafe fn create(
    context: &Context,
    format: &ImageFormat,
    flags: cl_mem_flags,
    pixels: *mut c_void,
) -> Result<cl_mem> {
    let [width, height, depth] = format.sides();
    let layout = layout(format);
    let dimensions = format.extent.len();
    let kind = [cl::CL_MEM_OBJECT_IMAGE1D, cl::CL_MEM_OBJECT_IMAGE2D, cl::CL_MEM_OBJECT_IMAGE3D][dimensions - 1];
    let listed = context.context.get_supported_image_formats(cl::CL_MEM_READ_WRITE, kind);
    let pair = |layout: &cl::cl_image_format| (layout.image_channel_order, layout.image_channel_data_type);
    if !listed.checked("clGetSupportedImageFormats")?.iter().any(|listed| pair(listed) == pair(&layout)) {
        let name = format!("{:?} {:?}", format.channels, format.channel_type).to_lowercase();
        return Err(Error::Unsupported(format!("the device lists no {name} format for {dimensions}D images")));
    }
    // SAFETY: the description is integers and a pointer, for which zero is valid.
    let mut description: cl::cl_image_desc = unsafe { std::mem::zeroed() };
    description.image_type = kind;
    description.image_width = width;
    description.image_height = height;
    description.image_depth = depth;
    // SAFETY: the caller vouches for the pixels.
    unsafe { cl::create_image(context.context.get(), flags, &layout, &description, pixels) }.checked("clCreateImage")
}

impl Images for Context {
    fn create(&self, format: &ImageFormat, pixels: &[u8]) -> Result<Box<dyn Image>> {
        region(format, pixels)?;
        let flags = cl::CL_MEM_READ_WRITE | cl::CL_MEM_COPY_HOST_PTR;
        // SAFETY: the pixels have the image's size, and are only read.
        let created = unsafe { create(self, format, flags, pixels.as_ptr().cast_mut().cast()) }?;
        Ok(Box::new(ClImage { object: Object(created), format: format.clone() }))
    }

    fn read(&self, image: &dyn Image, pixels: &mut [u8]) -> Result<()> {
        let ClImage { object: Object(image), format } = own(image)?;
        let origin = [0; 3];
        let region = region(format, pixels)?;
        let queue = self.queue();
        let to = pixels.as_mut_ptr().cast();
        // SAFETY: the pixels have the image's size, and the call blocks.
        wait("clEnqueueReadImage", unsafe {
            enqueue_read_image(queue, *image, CL_BLOCKING, origin.as_ptr(), region.as_ptr(), 0, 0, to, 0, ptr::null())
        })
        .map(drop)
    }
}

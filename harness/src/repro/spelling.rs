//! Values as C spells them.

use super::tape::{Host, Passed};
use crate::device::{Addressing, ChannelType, Channels, ImageFormat, Placement, Sampler};
use crate::tensor::ElementType;

/// A C string. Octal escapes have a fixed length, so no text can run on into code.
pub fn literal(text: &str) -> String {
    let escaped = text.bytes().map(|byte| {
        if byte.is_ascii_alphanumeric() || b" _-=.,+/:()`".contains(&byte) {
            char::from(byte).into()
        } else {
            format!("\\{byte:03o}")
        }
    });
    format!("\"{}\"", escaped.collect::<String>())
}

pub fn bytes(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>())
}

/// A list of C strings that ends with a null.
pub fn texts<'a>(texts: impl IntoIterator<Item = &'a String>) -> String {
    format!("(const char *[]){{{}NULL}}", texts.into_iter().map(|text| literal(text) + ", ").collect::<String>())
}

pub fn list(sizes: &[usize]) -> String {
    format!("{{{}}}", sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", "))
}

pub fn sizes(sizes: Option<&[usize]>) -> String {
    sizes.map_or("NULL".into(), |sizes| format!("(size_t[]){}", list(sizes)))
}

/// Width, height and depth.
pub fn extent(sides: &[usize]) -> String {
    sizes(Some(&[0, 1, 2].map(|axis| sides.get(axis).copied().unwrap_or(1))))
}

pub fn placement(Placement { origin, row_pitch, slice_pitch }: Placement) -> String {
    format!("(Placement){{{}, {row_pitch}, {slice_pitch}}}", list(&origin))
}

/// What `stage` and `blank` take after the data.
pub fn host(host: &Host) -> String {
    format!("{}, {}", if host.pinned { "PINNED" } else { "PAGEABLE" }, host.skew)
}

pub fn element(element: ElementType) -> String {
    let (kind, fraction_bits, first_nan) = match element.format() {
        Some(format) => ("FLOAT", element.fraction_bits(), format.first_nan()),
        None => (if element.is_signed() { "SIGNED" } else { "UNSIGNED" }, 0, 0),
    };
    format!("(Type){{{kind}, {}, {fraction_bits}, {first_nan:#x}, {:#x}}}", element.size(), element.quiet_nan())
}

pub fn argument(argument: &Passed) -> String {
    match argument {
        Passed::Buffer(number) => format!("{{VALUE, sizeof(Buffer), &b{number}}}"),
        Passed::Null => "{VALUE, sizeof(Buffer), &(Buffer){0}}".into(),
        Passed::Value(value) => format!("{{VALUE, {}, {}}}", value.len(), bytes(value)),
        Passed::Local(bytes) => format!("{{LOCAL, {bytes}, NULL}}"),
        Passed::Sampler(settings) => format!("{{VALUE, sizeof(cl_sampler), &(cl_sampler){{{}}}}}", sampler(*settings)),
    }
}

fn sampler(Sampler { normalized, addressing, linear }: Sampler) -> String {
    let addressing = match addressing {
        Addressing::None => "NONE",
        Addressing::ClampToEdge => "CLAMP_TO_EDGE",
        Addressing::Clamp => "CLAMP",
        Addressing::Repeat => "REPEAT",
        Addressing::MirroredRepeat => "MIRRORED_REPEAT",
    };
    let normalized = if normalized { "TRUE" } else { "FALSE" };
    let filter = if linear { "LINEAR" } else { "NEAREST" };
    format!("sampler(CL_{normalized}, CL_ADDRESS_{addressing}, CL_FILTER_{filter})")
}

/// What `image` takes before the pixels.
pub fn image(format: &ImageFormat) -> String {
    let channels = match format.channels {
        Channels::R => "R",
        Channels::Rg => "RG",
        Channels::Rgba => "RGBA",
        Channels::Bgra => "BGRA",
    };
    let channel_type = match format.channel_type {
        ChannelType::Unorm8 => "UNORM_INT8",
        ChannelType::Unorm16 => "UNORM_INT16",
        ChannelType::Snorm8 => "SNORM_INT8",
        ChannelType::Snorm16 => "SNORM_INT16",
        ChannelType::I8 => "SIGNED_INT8",
        ChannelType::I16 => "SIGNED_INT16",
        ChannelType::I32 => "SIGNED_INT32",
        ChannelType::U8 => "UNSIGNED_INT8",
        ChannelType::U16 => "UNSIGNED_INT16",
        ChannelType::U32 => "UNSIGNED_INT32",
        ChannelType::F16 => "HALF_FLOAT",
        ChannelType::F32 => "FLOAT",
    };
    let dimensions = format.extent.len();
    format!("CL_MEM_OBJECT_IMAGE{dimensions}D, CL_{channels}, CL_{channel_type}, {}", extent(&format.extent))
}

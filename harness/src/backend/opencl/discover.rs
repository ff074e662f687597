//! Lists the devices that the loader shows, and tells an absent driver from a broken one.

use opencl3::device::{CL_DEVICE_TYPE_ALL, Device};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, ClError};
use opencl3::platform::{Platform, get_platforms};

use super::context::Checked;
use super::icd::FILENAMES;
use crate::backend::library::Library;
use crate::device::{Error, Result};

const INSTALL: &str = "install an OpenCL driver, such as pocl-opencl-icd";

/// A word of the platform's name, and the family that it marks.
const FAMILIES: [(&str, &str); 6] = [
    ("portable computing language", "pocl"),
    ("rusticl", "rusticl"),
    ("clover", "clover"),
    ("nvidia", "nvidia"),
    ("intel", "intel"),
    ("amd", "amd"),
];

#[derive(Clone)]
pub struct Found {
    pub platform: Platform,
    pub device: Device,
    pub family: String,
    /// Among the platform's devices.
    pub ordinal: usize,
}

pub fn devices() -> Result<Vec<Found>> {
    Library::open(&["libOpenCL.so.1"], "install an OpenCL loader, such as ocl-icd-libopencl1, and a driver")?;
    let named = std::env::var(FILENAMES).unwrap_or_default();
    named.split(':').filter(|name| !name.is_empty()).try_for_each(check_driver)?;
    let platforms = match get_platforms() {
        Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => Vec::new(),
        platforms => platforms.checked("clGetPlatformIDs")?,
    };
    let mut found = Vec::<Found>::new();
    let mut empty = Vec::new();
    for platform in platforms {
        // A loader may list a driver twice when both a variable and an .icd file name it.
        if found.iter().any(|earlier| earlier.platform.id() == platform.id()) {
            continue;
        }
        let name = platform.name().checked("clGetPlatformInfo")?;
        let family = family(&name);
        let ids = platform.get_devices(CL_DEVICE_TYPE_ALL).checked("clGetDeviceIDs")?;
        if ids.is_empty() {
            empty.push(format!("the platform {name} has no device; {}", remedy(&family)));
        }
        let device = |(ordinal, id)| Found { platform, device: Device::new(id), family: family.clone(), ordinal };
        found.extend(ids.into_iter().enumerate().map(device));
    }
    if !found.is_empty() {
        return Ok(found);
    }
    Err(Error::Unsupported(match (empty.is_empty(), named.is_empty()) {
        (false, _) => empty.join("; "),
        (true, false) => format!("{named} shows no OpenCL platform; check that its device is present"),
        (true, true) => format!("no OpenCL platform found; {INSTALL}"),
    }))
}

/// Loaders pass over a driver that does not load without a word.
fn check_driver(name: &str) -> Result<()> {
    Library::open(&[String::leak(name.into())], INSTALL)?.require("clGetExtensionFunctionAddress")
}

fn family(platform: &str) -> String {
    let name = platform.to_lowercase();
    let known = FAMILIES.iter().find(|(mark, _)| name.contains(mark)).map(|(_, family)| *family);
    let first_word =
        name.split(|c: char| !c.is_ascii_alphanumeric()).find(|word| word.starts_with(char::is_alphabetic));
    known.or(first_word).unwrap_or("unknown").into()
}

fn remedy(family: &str) -> &'static str {
    match family {
        "rusticl" => "name a Mesa driver in RUSTICL_ENABLE, such as llvmpipe",
        "clover" => "set LP_CL=1 to use the processor",
        _ => "check that the device is present and that this user may open it",
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_family_is_one_lower_case_word() {
        let names = ["Portable Computing Language", "Intel(R) OpenCL", "NVIDIA CUDA", "Oclgrind", "ARM Platform", "3"];
        assert_eq!(names.map(super::family), ["pocl", "intel", "nvidia", "oclgrind", "arm", "unknown"]);
    }
}

//! Lists the devices that the loader shows, and tells an absent driver from a broken one.

use std::path::Path;
use std::sync::LazyLock;

use ash::vk;

use super::manifests;
use super::physical::Physical;
use super::status::Checked;
use crate::backend::Environment;
use crate::backend::library::Library;
use crate::device::{Error, Result};

const INSTALL: &str = "install a Vulkan driver, such as mesa-vulkan-drivers";

/// There is at least one.
pub fn devices() -> Result<&'static [Physical]> {
    static DEVICES: LazyLock<Result<Vec<Physical>>> = LazyLock::new(list);
    DEVICES.as_deref().map_err(Error::clone)
}

fn list() -> Result<Vec<Physical>> {
    let Some(Ok(manifest)) = manifests::find(&Environment::new()).pop() else {
        return Err(Error::Unsupported(format!("no Vulkan driver found; {INSTALL}")));
    };
    let loader = Library::open(&["libvulkan.so.1"], "install the Vulkan loader, such as libvulkan1")?;
    // SAFETY: the loader declares the function with this type, and is never unloaded.
    let entry = unsafe {
        ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr: loader.function("vkGetInstanceProcAddr")? })
    };
    let application = vk::ApplicationInfo::default().application_name(c"proofmark").api_version(vk::API_VERSION_1_3);
    // SAFETY: the description outlives the call.
    let instance =
        match unsafe { entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None) }
        {
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => return Err(why_passed_over(&manifest)),
            made => &*Box::leak(Box::new(made.checked("vkCreateInstance")?)),
        };
    // SAFETY: the instance is never destroyed.
    let handles = match unsafe { instance.enumerate_physical_devices() } {
        // Mesa installs drivers for all hardware, and this is how the loader says that one has found none.
        Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Vec::new(),
        listed => listed.checked("vkEnumeratePhysicalDevices")?,
    };
    let devices: Vec<_> = handles
        .into_iter()
        .filter_map(|handle| Physical::read(&entry, instance, handle).transpose())
        .collect::<Result<_>>()?;
    if devices.is_empty() {
        return Err(Error::Unsupported(format!(
            "{} shows no device that computes with Vulkan 1.2",
            manifest.display()
        )));
    }
    Ok(devices)
}

/// The loader passes over a driver that it cannot use without a word.
///
/// Manifests come unasked, with a desktop's 32-bit libraries and into containers that lack the libraries for graphics.
/// So a driver that lacks a file, or is for another processor, counts as absent.
fn why_passed_over(manifest: &Path) -> Error {
    let opened =
        manifests::library(manifest).map_err(Error::Refused).and_then(|name| Library::open(&[name.leak()], INSTALL));
    match opened {
        Err(Error::Refused(why)) if why.contains("No such file") || why.contains("ELF class") => {
            Error::Unsupported(why)
        }
        Err(error) => error,
        Ok(_) => Error::Unsupported(format!(
            "the driver of {} does not start; check that its device is present, and for NVIDIA's install libegl1",
            manifest.display()
        )),
    }
}

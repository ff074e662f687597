//! What the installed cuFile can do. Nothing here opens its driver.

use std::fs;
use std::path::Path;

use super::abi::Functions;
use super::routes;
use crate::backend::describe::{record_capability, record_library};
use crate::device::{DeviceInfo, Error, Result};
use crate::system::loaded_library;

const KERNEL_MODULE: &str = "/proc/driver/nvidia-fs";

pub fn describe(device: &mut DeviceInfo) {
    let loaded = Functions::load();
    record_library(device, "cufile", loaded.as_ref().map(version).map_err(Error::clone));
    if Path::new(KERNEL_MODULE).exists() {
        let version = fs::read_to_string("/sys/module/nvidia_fs/version").ok();
        device.stack.insert("nvidia_fs".into(), version.map(|version| version.trim().into()));
    }
    record_capability(device, "direct", loaded.as_ref().map_err(Error::clone).and_then(direct_path));
    // A library that is installed and broken claims these too, so that their tests fail.
    if device.has("cufile") {
        let has = |check: fn(&Functions) -> Result<()>| loaded.as_ref().map_or(Ok(()), check);
        record_capability(device, "cufile_batches", has(|cufile| present(&cufile.cuFileBatchIOSubmit)));
        record_capability(device, "cufile_streams", has(|cufile| present(&cufile.cuFileReadAsync)));
    }
}

/// Old releases have no call for it. Their file's real name may hold it, and else its digest tells one from another.
fn version(cufile: &Functions) -> Option<String> {
    if let Ok((major, minor)) = cufile.version() {
        return Some(format!("{major}.{minor}"));
    }
    let file = loaded_library("libcufile.so")?;
    match file.rsplit_once("libcufile.so.") {
        Some((_, version)) if version.contains('.') => Some(version.into()),
        _ => Some(format!("sha256 {:.16}", crate::tensor::sha256(&fs::read(file).ok()?))),
    }
}

fn present<F>(function: &Result<F>) -> Result<()> {
    function.as_ref().map(drop).map_err(|why| Error::Unsupported(format!("{why}; install a newer cuFile")))
}

fn direct_path(cufile: &Functions) -> Result<()> {
    let lacks = |why: &str| Err(Error::Unsupported(why.into()));
    if !Path::new(KERNEL_MODULE).exists() && !uses_peer_to_peer_dma() {
        lacks("load the nvidia-fs kernel module, or set `use_pci_p2pdma` in cufile.json")
    } else if !routes::are_counted(cufile) {
        lacks("proofmark can tell the direct path from the fallback only with cuFile 1.15 to 1.20")
    } else {
        Ok(())
    }
}

/// The kernel's own DMA between devices needs no module.
fn uses_peer_to_peer_dma() -> bool {
    if let Ok(choice) = std::env::var("CUFILE_USE_PCIP2PDMA") {
        return choice.eq_ignore_ascii_case("true");
    }
    let file = std::env::var_os("CUFILE_ENV_PATH_JSON").unwrap_or_else(|| "/etc/cufile.json".into());
    fs::read_to_string(file).is_ok_and(|settings| turns_it_on(&settings))
}

/// The file is JSON with `//` comments, and has this key for the whole and for each kind of storage.
fn turns_it_on(settings: &str) -> bool {
    let code = settings.lines().filter_map(|line| line.split("//").next());
    code.flat_map(str::split_whitespace).collect::<String>().contains(r#""use_pci_p2pdma":true"#)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_in_a_comment_does_not_count() {
        assert!(turns_it_on("{ \"properties\": {\n  \"use_pci_p2pdma\" : true, // on\n} }"));
        assert!(!turns_it_on("{ // \"use_pci_p2pdma\": true,\n \"use_pci_p2pdma\": false }"));
    }
}

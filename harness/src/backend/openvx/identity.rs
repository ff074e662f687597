//! Which chip this is, which build of the driver, and whether the chip is simulated.

use std::fs;
use std::path::Path;

use super::context::{Context, check, query};
use super::ffi;
use crate::device::network::Chip;
use crate::device::{DeviceInfo, Error, Nature, Result};
use crate::system::loaded_library;

/// What the simulator becomes when it does not know the chip that it is asked for.
const FALLBACK_CHIP: Chip = Chip(0x1000_0020);

pub struct Identity {
    chip: Chip,
    /// The simulator's name for the chip; several can share a number.
    simulated: Option<String>,
    build: Option<String>,
    openvx: u16,
}

impl Identity {
    pub fn of(context: &Context) -> Result<Self> {
        let simulated = is_simulator().then(|| std::env::var("VSIMULATOR_CONFIG").unwrap_or_default());
        let chip = ask_chip(context)?;
        if let Some(name) = &simulated
            && chip == FALLBACK_CHIP
            && !name.is_empty()
            && !name.to_ascii_uppercase().ends_with(&format!("{:X}", chip.0))
        {
            return Err(Error::Setup(format!(
                "the simulator knows no chip `{name}`; docs/network.md lists values for VSIMULATOR_CONFIG"
            )));
        }
        // The context's own name and version are the same in every build.
        let build =
            ["libGAL.", "libOpenVX."].into_iter().find_map(|name| build_in(&fs::read(loaded_library(name)?).ok()?));
        // SAFETY: the context is alive.
        let openvx = unsafe { query(context.vx.vxQueryContext, context.handle, ffi::CONTEXT_VERSION) }?;
        Ok(Self { chip, simulated, build, openvx })
    }

    pub fn signature(&self) -> String {
        let DeviceInfo { name, driver, .. } = self.describe();
        format!("{name}, driver {driver}")
    }

    pub fn describe(&self) -> DeviceInfo {
        let mut device = DeviceInfo {
            api: "openvx".into(),
            family: "vivante".into(),
            name: format!("Vivante NPU {}", self.chip),
            driver: self.build.clone().unwrap_or_else(|| "unknown".into()),
            nature: if self.simulated.is_some() { Nature::Simulator } else { Nature::Hardware },
            ..DeviceInfo::default()
        };
        device.stack.insert(Chip::KEY.into(), Some(self.chip.to_string()));
        device.stack.insert("openvx".into(), Some(format!("{}.{}", self.openvx >> 8, self.openvx & 0xff)));
        match self.simulated.as_deref() {
            Some("") => {}
            Some(name) => device.name += &format!(" ({name})"),
            None => _ = device.stack.insert("galcore".into(), kernel_driver()),
        }
        device
    }
}

/// A driver that finds no device node would wait for seconds and then end the process.
pub fn find_device() -> Result<()> {
    let nodes = match std::env::var("GAL_DEVICE_NAME") {
        Ok(node) => vec![node],
        Err(_) => vec!["/dev/galcore".into(), "/dev/graphics/galcore".into()],
    };
    if is_simulator() || nodes.iter().any(|node| Path::new(node).exists()) {
        return Ok(());
    }
    let node = &nodes[0];
    Err(Error::Unsupported(format!("the OpenVX driver is installed, and there is no {node}; load the galcore module")))
}

fn ask_chip(context: &Context) -> Result<Chip> {
    let mut caps = [0u32; 5];
    // The struct has grown, and a driver takes only its own size.
    // SAFETY: the context is alive, and `caps` has room for either size.
    let mut ask = |size| unsafe { (context.vx.vxQueryHardwareCaps)(context.handle, caps.as_mut_ptr().cast(), size) };
    check("vxQueryHardwareCaps", ask(16)).or_else(|_| check("vxQueryHardwareCaps", ask(20)))?;
    Ok(Chip(caps[1]))
}

fn is_simulator() -> bool {
    loaded_library("libEmulator.").is_some()
}

/// `$VERSION$6.4.6:769531$` as `6.4.6.769531`.
fn build_in(library: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(library);
    let (build, _) = text.split_once("$VERSION$")?.1.split_once('$')?;
    (build.len() < 64 && build.starts_with(|c: char| c.is_ascii_digit())).then(|| build.replace(':', "."))
}

fn kernel_driver() -> Option<String> {
    let files = ["/sys/kernel/debug/gc/version", "/sys/module/galcore/version"];
    files.into_iter().find_map(|file| Some(fs::read_to_string(file).ok()?.lines().next()?.trim().into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_build_is_found_among_other_bytes() {
        assert_eq!(build_in(b"\xff$V\0\n$VERSION$6.4.11.p2:745085$\n\xfe").unwrap(), "6.4.11.p2.745085");
        assert_eq!(build_in(b"$VERSION$%s$"), None);
    }
}

//! Huawei Ascend: video decoding on DVPP, through CANN's libraries.
//!
//! Devices are known by ACL's own numbers, which `ASCEND_RT_VISIBLE_DEVICES` has already chosen among.

mod abi;
mod channel;
mod chip;
mod exchange;
mod flight;
mod library;
mod memory;
mod pool;
mod runtime;
mod status;
mod surface;

use std::sync::Arc;
use std::{env, fs};

use self::chip::Chip;
use self::library::Dvpp;
use self::pool::Pool;
use self::runtime::{Context, Media};
use self::status::CallError;
use super::describe::record_capability;
use super::lazy::Lazy;
use crate::device::decode::Decode;
use crate::device::{Device, DeviceInfo, Error, Nature, Result};

pub fn count() -> Result<usize> {
    // The manual does not say what ACL makes of an empty list.
    if env::var_os("ASCEND_RT_VISIBLE_DEVICES").is_some_and(|list| list.is_empty()) {
        return Err(Error::Unsupported("ASCEND_RT_VISIBLE_DEVICES hides every device".into()));
    }
    match runtime::acl()?.device_count().map_err(CallError::at_discovery)? {
        0 => Err(Error::Unsupported("CANN shows no device; see `npu-smi info` and ASCEND_RT_VISIBLE_DEVICES".into())),
        count => Ok(count as usize),
    }
}

pub fn open(index: usize) -> Result<Box<dyn Device>> {
    let context = Context::open(runtime::acl()?, index as i32)?;
    let name = context.acl.chip_name().ok_or_else(|| Error::Refused("aclrtGetSocName returned null".into()))?;
    Ok(Box::new(Ascend { pool: Lazy::default(), context: Arc::new(context), name }))
}

struct Ascend {
    pool: Lazy<Pool>,
    context: Arc<Context>,
    name: String,
}

impl Ascend {
    fn dvpp(&self) -> Result<(Dvpp, Chip)> {
        let too_old =
            || Error::Unsupported(format!("the {} has only the first version of DVPP's interface", self.name));
        let chip = Chip::named(&self.name).ok_or_else(too_old)?;
        Ok((Dvpp::find(library::open("libacl_dvpp_mpi.so")?)?, chip))
    }

    fn uuid(&self) -> Option<String> {
        self.context.acl.uuid(self.context.device)
    }
}

impl Device for Ascend {
    fn signature(&self) -> Result<String> {
        Ok(format!("{} {} {:?} {:?}", self.context.device, self.name, self.uuid(), installed_version("driver")))
    }

    fn describe(&self) -> Result<DeviceInfo> {
        let acl = self.context.acl;
        let interface = interface_version(&acl.aclrtGetVersion);
        let driver = installed_version("driver");
        let mut info = DeviceInfo {
            api: "ascend".into(),
            family: "huawei".into(),
            name: self.name.clone(),
            driver: driver.clone().or(interface.clone()).unwrap_or_default(),
            nature: if runtime::is_stand_in() { Nature::StandIn } else { Nature::Hardware },
            identity: self.uuid().map(|uuid| ("uuid".into(), uuid)).into_iter().collect(),
            ..DeviceInfo::default()
        };
        let stack = [("acl", interface), ("driver", driver), ("firmware", installed_version("firmware"))];
        info.stack.extend(stack.map(|(part, version)| (part.into(), version)));
        if let Some((dvpp, chip)) = record_capability(&mut info, "decode", self.dvpp()) {
            info.stack.insert("dvpp".into(), interface_version(&dvpp.hi_mpi_dvpp_get_version));
            info.decoding = chip.claims();
        }
        Ok(info)
    }

    fn decoder(&self) -> Result<&dyn Decode> {
        let start = || {
            let (dvpp, chip) = self.dvpp()?;
            Ok(Pool::new(Media::start(dvpp, self.context.clone())?, chip))
        };
        Ok(self.pool.get(start)?)
    }
}

fn interface_version(get: &Result<unsafe extern "C" fn(*mut i32, *mut i32, *mut i32) -> i32>) -> Option<String> {
    let mut major = 0;
    let mut minor = 0;
    let mut patch = 0;
    // SAFETY: the pointers are to live integers.
    let status = unsafe { get.as_ref().ok()?(&mut major, &mut minor, &mut patch) };
    (status == 0).then(|| format!("{major}.{minor}.{patch}"))
}

/// As the installer of the `driver` or the `firmware` recorded it.
fn installed_version(part: &str) -> Option<String> {
    let record = fs::read_to_string(format!("/usr/local/Ascend/{part}/version.info")).ok()?;
    record.lines().find_map(|line| line.strip_prefix("Version=")).map(|version| version.trim().into())
}

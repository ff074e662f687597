//! NVIDIA's run-time compiler.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_int};
use std::path::PathBuf;
use std::ptr;

use super::context::{Context, cuda_version};
use super::driver::refuse_stub;
use crate::backend::library::{Library, Opaque, c_text, functions};
use crate::device::{Error, Result, Source};

/// Every release from 11.2 to 11.8 has the third name.
const NAMES: [&str; 4] = ["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"];
const REMEDY: &str = "install the CUDA toolkit's NVRTC, or add its folder to LD_LIBRARY_PATH";
const OUT_OF_MEMORY: c_int = 1;
const INVALID_OPTION: c_int = 5;
const COMPILATION_FAILED: c_int = 6;
const INVALID_NAME: c_int = 10;

type Texts = *const *const c_char;

functions! {
    struct Functions optional {
        nvrtcGetErrorString: fn(c_int) -> *const c_char;
        nvrtcVersion: fn(*mut c_int, *mut c_int) -> c_int;
        nvrtcGetNumSupportedArchs | nvrtcGetSupportedArchs: fn(*mut c_int) -> c_int;
        nvrtcCreateProgram: fn(*mut Opaque, *const c_char, *const c_char, c_int, Texts, Texts) -> c_int;
        nvrtcAddNameExpression: fn(Opaque, *const c_char) -> c_int;
        nvrtcGetLoweredName: fn(Opaque, *const c_char, *mut *const c_char) -> c_int;
        nvrtcCompileProgram: fn(Opaque, c_int, Texts) -> c_int;
        nvrtcGetProgramLogSize | nvrtcGetCUBINSize | nvrtcGetPTXSize: fn(Opaque, *mut usize) -> c_int;
        nvrtcGetProgramLog | nvrtcGetCUBIN | nvrtcGetPTX: fn(Opaque, *mut u8) -> c_int;
        nvrtcDestroyProgram: fn(*mut Opaque) -> c_int;
    };
}

pub struct Nvrtc {
    functions: Functions,
    /// Major and minor.
    pub release: (c_int, c_int),
    /// The device's architecture, or the newest before it that NVRTC knows.
    pub architecture: usize,
    /// The option that picks that architecture.
    target: String,
}

pub struct Compiled {
    /// For the driver to load: machine code, or PTX that ends with a zero byte.
    pub image: Vec<u8>,
    /// The image's name for each of the source's C++ names, or the compiler's log if it refused them.
    pub names: Result<HashMap<String, CString>, String>,
}

impl Functions {
    fn check(&self, call: &str, status: c_int) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: the call gives a static text for any status.
        let name = unsafe { CStr::from_ptr(self.nvrtcGetErrorString.clone()?(status)) };
        let message = format!("{call} failed: {} ({status})", name.to_string_lossy());
        Err(if status == OUT_OF_MEMORY { Error::OutOfMemory(message) } else { Error::Refused(message) })
    }
}

/// The toolkit's headers, such as cuda_fp16.h, where they are installed.
fn include_option() -> Option<String> {
    let roots = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(std::env::var_os).chain(["/usr/local/cuda".into()]);
    let folder = roots.map(|root| PathBuf::from(root).join("include")).find(|folder| folder.is_dir())?;
    Some(format!("--include-path={}", folder.display()))
}

impl Nvrtc {
    pub fn open(context: &Context) -> Result<Self> {
        let (driver_major, _) = cuda_version()?;
        let architecture = context.architecture()?;
        let nvrtc = Functions::find(Library::open(context.usable(&NAMES)?, REMEDY)?)?;
        refuse_stub("libnvrtc.so")?;
        let mut major = 0;
        let mut minor = 0;
        let mut count = 0;
        // SAFETY: the calls write integers, and the list has the length that the library gave.
        let known = unsafe {
            nvrtc.check("nvrtcVersion", nvrtc.nvrtcVersion.clone()?(&mut major, &mut minor))?;
            nvrtc.check("nvrtcGetNumSupportedArchs", nvrtc.nvrtcGetNumSupportedArchs.clone()?(&mut count))?;
            let mut known = vec![0; count as usize];
            nvrtc.check("nvrtcGetSupportedArchs", nvrtc.nvrtcGetSupportedArchs.clone()?(known.as_mut_ptr()))?;
            known
        };
        let version = format!("{major}.{minor}");
        let newest = known.into_iter().map(|known| known as usize).filter(|known| *known <= architecture).max();
        let Some(newest) = newest.filter(|_| major <= driver_major) else {
            let device = format!("sm_{architecture} with a CUDA {driver_major} driver");
            return Err(Error::Unsupported(format!("NVRTC {version} is too new for {device}; install an older one")));
        };
        // Machine code loads on an older driver of the same major release, where PTX would not.
        let kind = if newest == architecture { "sm" } else { "compute" };
        let target = format!("--gpu-architecture={kind}_{newest}");
        Ok(Self { functions: nvrtc, release: (major, minor), architecture: newest, target })
    }

    pub fn version(&self) -> String {
        format!("{}.{}", self.release.0, self.release.1)
    }

    pub fn compile(&self, source: &Source) -> Result<Compiled> {
        match self.compile_naming(source, &source.cpp_names) {
            // If it builds without them, the names are wrong, which is no fault of the compiler's.
            Err(Error::Build(log)) if !source.cpp_names.is_empty() => {
                Ok(Compiled { names: Err(log), ..self.compile_naming(source, &[])? })
            }
            compiled => compiled,
        }
    }

    fn compile_naming(&self, source: &Source, names: &[String]) -> Result<Compiled> {
        let names = names.iter().map(|name| c_text(name)).collect::<Result<Vec<_>>>()?;
        let mut options: Vec<_> = source.options.iter().cloned().chain(include_option()).collect();
        if !options.iter().any(|option| option.starts_with("-arch") || option.starts_with("--gpu-architecture")) {
            options.push(self.target.clone());
        }
        // Release 11 starts from C++03, and later ones from this.
        if self.release.0 < 12 && !options.iter().any(|option| option.trim_start_matches('-').starts_with("std")) {
            options.push("--std=c++17".into());
        }
        let options = options.iter().map(|option| c_text(option)).collect::<Result<Vec<_>>>()?;
        let nvrtc = &self.functions;
        let text = c_text(&source.text)?;
        let create = nvrtc.nvrtcCreateProgram.clone()?;
        let destroy = nvrtc.nvrtcDestroyProgram.clone()?;
        let mut unit = Opaque::default();
        // SAFETY: the texts outlive the call, and the unit lives from its creation to the last line.
        unsafe {
            let status = create(&mut unit, text.as_ptr(), c"kernel.cu".as_ptr(), 0, ptr::null(), ptr::null());
            nvrtc.check("nvrtcCreateProgram", status)?;
            let add = |name: &CString| {
                nvrtc.check("nvrtcAddNameExpression", nvrtc.nvrtcAddNameExpression.clone()?(unit, name.as_ptr()))
            };
            let compiled = names.iter().try_for_each(add).and_then(|()| {
                let image = self.compile_unit(unit, &options)?;
                let names = names.iter().map(|name| Ok((name.to_string_lossy().into(), self.lowered(unit, name)?)));
                Ok(Compiled { image, names: Ok(names.collect::<Result<_>>()?) })
            });
            destroy(&mut unit);
            compiled
        }
    }

    /// # Safety
    /// `unit` must be alive, and compiled.
    unsafe fn lowered(&self, unit: Opaque, name: &CStr) -> Result<CString> {
        let mut lowered = ptr::null();
        // SAFETY: the call points to a terminated text, which lives as long as the unit.
        unsafe {
            match self.functions.nvrtcGetLoweredName.clone()?(unit, name.as_ptr(), &mut lowered) {
                INVALID_NAME => return Err(Error::Build(format!("{name:?} does not name a kernel"))),
                status => self.functions.check("nvrtcGetLoweredName", status)?,
            }
            Ok(CStr::from_ptr(lowered).into())
        }
    }

    /// # Safety
    /// `unit` must be alive.
    unsafe fn compile_unit(&self, unit: Opaque, options: &[CString]) -> Result<Vec<u8>> {
        type Getter<T> = Result<unsafe extern "C" fn(Opaque, *mut T) -> c_int>;
        let nvrtc = &self.functions;
        let options = options.iter().map(|option| option.as_ptr()).collect::<Vec<_>>();
        // SAFETY: each output has the size that the library gave for it.
        let output = |name: &str, size_of: &Getter<usize>, fetch: &Getter<u8>| unsafe {
            let mut size = 0;
            nvrtc.check(&format!("{name}Size"), size_of.clone()?(unit, &mut size))?;
            let mut bytes = vec![0; size];
            if size > 0 {
                nvrtc.check(name, fetch.clone()?(unit, bytes.as_mut_ptr()))?;
            }
            Ok::<_, Error>(bytes)
        };
        // SAFETY: the options outlive the call.
        let status = unsafe { nvrtc.nvrtcCompileProgram.clone()?(unit, options.len() as c_int, options.as_ptr()) };
        if matches!(status, INVALID_OPTION | COMPILATION_FAILED) {
            let log = output("nvrtcGetProgramLog", &nvrtc.nvrtcGetProgramLogSize, &nvrtc.nvrtcGetProgramLog)?;
            return Err(Error::Build(String::from_utf8_lossy(&log).trim_end_matches('\0').trim().into()));
        }
        nvrtc.check("nvrtcCompileProgram", status)?;
        let cubin = output("nvrtcGetCUBIN", &nvrtc.nvrtcGetCUBINSize, &nvrtc.nvrtcGetCUBIN)?;
        if cubin.is_empty() { output("nvrtcGetPTX", &nvrtc.nvrtcGetPTXSize, &nvrtc.nvrtcGetPTX) } else { Ok(cubin) }
    }
}

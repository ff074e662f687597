//! NVIDIA's run-time compiler. cudarc's own loader misses `libnvrtc.so.13`.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::PathBuf;
use std::ptr;

use crate::backend::library::Library;
use crate::device::compute::Source;
use crate::device::{Error, Result};

const NAMES: [&str; 3] = ["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"];
const REMEDY: &str = "install the CUDA toolkit's NVRTC, or add its folder to LD_LIBRARY_PATH";
const INVALID_OPTION: c_int = 5;
const COMPILATION_FAILED: c_int = 6;

type Unit = *mut c_void;
type Texts = *const *const c_char;
type Create = unsafe extern "C" fn(*mut Unit, *const c_char, *const c_char, c_int, Texts, Texts) -> c_int;

pub struct Nvrtc {
    library: Library,
    pub version: String,
    /// The option that picks the device's architecture, or the newest before it that NVRTC knows.
    target: String,
}

fn c_text(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Setup("a source or an option holds a zero byte".into()))
}

fn check(library: Library, call: &str, status: c_int) -> Result<()> {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: this is the declared type, and it gives a static text for any status.
    let name = unsafe {
        CStr::from_ptr(library.function::<unsafe extern "C" fn(c_int) -> *const c_char>("nvrtcGetErrorString")?(status))
    };
    Err(Error::Refused(format!("{call} failed: {} ({status})", name.to_string_lossy())))
}

/// The toolkit's headers, such as cuda_fp16.h, where they are installed.
fn include_option() -> Option<String> {
    let roots = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(std::env::var_os).chain(["/usr/local/cuda".into()]);
    let folder = roots.map(|root| PathBuf::from(root).join("include")).find(|folder| folder.is_dir())?;
    Some(format!("--include-path={}", folder.display()))
}

impl Nvrtc {
    pub fn open(driver_major: i32, architecture: usize) -> Result<Self> {
        // A driver runs no code from a newer major release, and release 13 dropped all before sm_75.
        let library = Library::open(if driver_major < 13 || architecture < 75 { &NAMES[1..] } else { &NAMES }, REMEDY)?;
        let mut major = 0;
        let mut minor = 0;
        let mut count = 0;
        // SAFETY: these are the declared types, and the list has the length that the library gave.
        let known = unsafe {
            let version = library.function::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>("nvrtcVersion")?;
            check(library, "nvrtcVersion", version(&mut major, &mut minor))?;
            let query = |name, to| {
                check(library, name, library.function::<unsafe extern "C" fn(*mut c_int) -> c_int>(name)?(to))
            };
            query("nvrtcGetNumSupportedArchs", &raw mut count)?;
            let mut known = vec![0; count as usize];
            query("nvrtcGetSupportedArchs", known.as_mut_ptr())?;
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
        Ok(Self { library, version, target: format!("--gpu-architecture={kind}_{newest}") })
    }

    /// An image for the driver to load: machine code, or PTX that ends with a zero byte.
    pub fn compile(&self, source: &Source) -> Result<Vec<u8>> {
        let mut options: Vec<_> = source.options.iter().cloned().chain(include_option()).collect();
        if !options.iter().any(|option| option.starts_with("-arch") || option.starts_with("--gpu-architecture")) {
            options.push(self.target.clone());
        }
        let options = options.iter().map(|option| c_text(option)).collect::<Result<Vec<_>>>()?;
        let library = self.library;
        let text = c_text(&source.text)?;
        let mut unit = ptr::null_mut();
        // SAFETY: these are the declared types. The unit lives from its creation to the last line.
        unsafe {
            let destroy = library.function::<unsafe extern "C" fn(*mut Unit) -> c_int>("nvrtcDestroyProgram")?;
            let create = library.function::<Create>("nvrtcCreateProgram")?;
            let status = create(&mut unit, text.as_ptr(), c"kernel.cu".as_ptr(), 0, ptr::null(), ptr::null());
            check(library, "nvrtcCreateProgram", status)?;
            let image = self.compile_unit(unit, &options);
            destroy(&mut unit);
            image
        }
    }

    /// # Safety
    /// `unit` must be alive.
    unsafe fn compile_unit(&self, unit: Unit, options: &[CString]) -> Result<Vec<u8>> {
        let library = self.library;
        let options = options.iter().map(|option| option.as_ptr()).collect::<Vec<_>>();
        // SAFETY: these are the declared types, and each output has the size that the library gave.
        let output = |name: &str| unsafe {
            let size_name = format!("{name}Size");
            let mut size = 0;
            let size_of = library.function::<unsafe extern "C" fn(Unit, *mut usize) -> c_int>(&size_name)?;
            check(library, &size_name, size_of(unit, &mut size))?;
            let mut bytes = vec![0; size];
            if size > 0 {
                let fetch = library.function::<unsafe extern "C" fn(Unit, *mut u8) -> c_int>(name)?;
                check(library, name, fetch(unit, bytes.as_mut_ptr()))?;
            }
            Ok::<_, Error>(bytes)
        };
        // SAFETY: this is the declared type, and the options outlive the call.
        let status = unsafe {
            let compile =
                library.function::<unsafe extern "C" fn(Unit, c_int, Texts) -> c_int>("nvrtcCompileProgram")?;
            compile(unit, options.len() as c_int, options.as_ptr())
        };
        if matches!(status, INVALID_OPTION | COMPILATION_FAILED) {
            let log = output("nvrtcGetProgramLog")?;
            return Err(Error::Build(String::from_utf8_lossy(&log).trim_end_matches('\0').trim().into()));
        }
        check(library, "nvrtcCompileProgram", status)?;
        let machine_code = output("nvrtcGetCUBIN")?;
        if machine_code.is_empty() { output("nvrtcGetPTX") } else { Ok(machine_code) }
    }
}

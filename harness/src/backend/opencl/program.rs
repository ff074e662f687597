//! Builds OpenCL C and SPIR-V, and launches their kernels.

use std::collections::HashMap;
use std::ptr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use opencl3::command_queue::enqueue_nd_range_kernel;
use opencl3::device::Device;
use opencl3::error_codes::{
    CL_BUILD_PROGRAM_FAILURE, CL_INVALID_ARG_SIZE, CL_INVALID_BUILD_OPTIONS, CL_INVALID_KERNEL_NAME, ClError,
};
use opencl3::kernel::{
    CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ADDRESS_LOCAL,
    CL_KERNEL_ARG_ADDRESS_PRIVATE, Kernel, set_kernel_arg,
};
use opencl3::memory::Sampler;
use opencl3::program::build_program;
use opencl3::types::{cl_mem, cl_program};

use super::context::{Checked, Context, elapsed, wait};
use super::{image, memory};
use crate::backend::library::c_text;
use crate::device::{Argument, Compute, Declared, Error, Language, Launch, Program, Result, Source, own};
use crate::language::parameters::KEEP_PARAMETERS;
use crate::text::count;

struct ClProgram {
    /// A kernel holds its arguments, so only one thread may use it at a time.
    kernels: Mutex<HashMap<String, Kernel>>,
    program: opencl3::program::Program,
    device: Device,
    /// Whether the driver may be asked for the types of parameters.
    keeps_types: bool,
}

impl ClProgram {
    fn build(context: &Context, source: &Source) -> Result<Self> {
        let options = c_text(&source.options.join(" "))?;
        // A length of zero would mean that the text ends with a zero byte.
        let text = if source.text.is_empty() { "\n" } else { &source.text };
        let program = if source.language == Language::Spirv {
            opencl3::program::Program::create_from_il(&context.context, &source.binary)
                .checked("clCreateProgramWithIL")?
        } else {
            opencl3::program::Program::create_from_source(&context.context, text)
                .checked("clCreateProgramWithSource")?
        };
        let device = context.device;
        let keeps_types = source.options.iter().any(|option| option == KEEP_PARAMETERS);
        match build_program(program.get(), &[device.id()], &options, None, ptr::null_mut()) {
            Err(status @ (CL_BUILD_PROGRAM_FAILURE | CL_INVALID_BUILD_OPTIONS)) => {
                let log = program.get_build_log(device.id()).unwrap_or_default();
                Err(Error::Build(if log.trim().is_empty() { ClError(status).to_string() } else { log.trim().into() }))
            }
            built => built.checked("clBuildProgram").map(|()| Self {
                kernels: Mutex::default(),
                program,
                device,
                keeps_types,
            }),
        }
    }

    fn with_kernel<T>(&self, entry: &str, visit: impl FnOnce(&Kernel) -> Result<T>) -> Result<T> {
        let mut kernels = self.kernels.lock().unwrap();
        if !kernels.contains_key(entry) {
            let kernel = match (!entry.contains('\0')).then(|| Kernel::create(&self.program, entry)) {
                None | Some(Err(ClError(CL_INVALID_KERNEL_NAME))) => {
                    let names = self.program.get_kernel_names().unwrap_or_default().replace(';', ", ");
                    if names.split(", ").any(|name| name == entry) {
                        let refusal = ClError(CL_INVALID_KERNEL_NAME);
                        return Err(Error::Build(format!("the driver lists `{entry}`, and then answers {refusal}")));
                    }
                    let names = if names.is_empty() { "none" } else { &names };
                    return Err(Error::Setup(format!("the program has no kernel `{entry}`; it has {names}")));
                }
                Some(created) => created.checked("clCreateKernel")?,
            };
            kernels.insert(entry.into(), kernel);
        }
        visit(&kernels[entry])
    }
}

impl Program for ClProgram {
    fn group_limit(&self, entry: &str) -> Result<usize> {
        self.with_kernel(entry, |kernel| {
            kernel.get_work_group_size(self.device.id()).checked("clGetKernelWorkGroupInfo")
        })
    }

    fn parameters(&self, entry: &str) -> Result<Option<Vec<Declared>>> {
        self.with_kernel(entry, |kernel| {
            let describe =
                |index| self.keeps_types.then(|| declared(kernel, index)).flatten().unwrap_or(Declared::Unknown);
            Ok(Some((0..kernel.num_args().checked("clGetKernelInfo")?).map(describe).collect()))
        })
    }
}

pub fn handle(program: &dyn Program) -> Result<cl_program> {
    Ok(own::<ClProgram>(program)?.program.get())
}

fn declared(kernel: &Kernel, index: u32) -> Option<Declared> {
    let name = kernel.get_arg_type_name(index).ok().filter(|name| !name.is_empty())?;
    match kernel.get_arg_address_qualifier(index).ok()? {
        CL_KERNEL_ARG_ADDRESS_GLOBAL | CL_KERNEL_ARG_ADDRESS_CONSTANT => Some(Declared::Global(name)),
        CL_KERNEL_ARG_ADDRESS_LOCAL => Some(Declared::Local(name)),
        CL_KERNEL_ARG_ADDRESS_PRIVATE => Some(Declared::Private(name)),
        _ => None,
    }
}

impl Context {
    /// Gives the samplers that it made, which must outlive the launch.
    fn set_arguments(&self, kernel: &Kernel, Launch { entry, arguments, .. }: &Launch) -> Result<Vec<Sampler>> {
        let wanted = kernel.num_args().checked("clGetKernelInfo")? as usize;
        if wanted != arguments.len() {
            let wanted = count(wanted, "argument");
            return Err(Error::Setup(format!("`{entry}` takes {wanted}, not {}", arguments.len())));
        }
        let mut samplers = Vec::new();
        for (index, argument) in (0..).zip(*arguments) {
            let handle: cl_mem = match argument {
                Argument::Buffer(buffer) => memory::handle(*buffer)?,
                Argument::Image(image) => image::handle(*image)?,
                Argument::Sampler(sampler) => {
                    samplers.push(image::sampler(self, *sampler)?);
                    samplers[samplers.len() - 1].get()
                }
                Argument::Null | Argument::Value(_) | Argument::Local(_) => ptr::null_mut(),
            };
            let (size, value) = match argument {
                Argument::Value(bytes) => (bytes.len(), bytes.as_ptr().cast()),
                Argument::Local(size) => (*size, ptr::null()),
                _ => (size_of::<cl_mem>(), (&raw const handle).cast()),
            };
            // SAFETY: the value is null or has `size` bytes, which the driver copies.
            match unsafe { set_kernel_arg(kernel.get(), index, size, value) } {
                Err(CL_INVALID_ARG_SIZE) => {
                    let place = index + 1;
                    let size = count(size, "byte");
                    return Err(Error::Setup(format!("argument {place} of `{entry}` does not take {size}")));
                }
                set => set.checked("clSetKernelArg")?,
            }
        }
        Ok(samplers)
    }
}

impl Compute for Context {
    fn build(&self, source: &Source) -> Result<Arc<dyn Program>> {
        self.programs.get(source, || ClProgram::build(self, source))
    }

    fn launch(&self, program: &dyn Program, launch: &Launch) -> Result<Duration> {
        launch.check_dimensions()?;
        let sizes = |sizes: Option<&[usize]>| sizes.map_or(ptr::null(), <[usize]>::as_ptr);
        let offset = sizes(launch.offset);
        let global = launch.global.as_ptr();
        let local = sizes(launch.local);
        own::<ClProgram>(program)?.with_kernel(launch.entry, |kernel| {
            let _samplers = self.set_arguments(kernel, launch)?;
            let dimensions = launch.global.len() as u32;
            let started = Instant::now();
            // SAFETY: each list has one size a dimension. What the kernel does is the worker's risk.
            let event = wait("clEnqueueNDRangeKernel", unsafe {
                enqueue_nd_range_kernel(self.queue(), kernel.get(), dimensions, offset, global, local, 0, ptr::null())
            })?;
            let by_host = started.elapsed();
            Ok(elapsed(event.profiling_command_start(), event.profiling_command_end(), by_host))
        })
    }
}

//! A list's program: the ways of building it, and its kernels.

use std::collections::HashMap;
use std::ptr;

use opencl3::error_codes::{CL_INVALID_ARG_SIZE, CL_INVALID_KERNEL_NAME};
use opencl3::kernel::{self, CL_KERNEL_NUM_ARGS, set_kernel_arg, set_kernel_arg_svm_pointer};
use opencl3::program::{self as cl, CL_PROGRAM_BINARIES, CL_PROGRAM_BUILD_LOG};
use opencl3::types::{cl_int, cl_kernel, cl_program};

use super::objects::Home;
use super::{Called, Outcome, Owned, State};
use crate::backend::commands::misuse;
use crate::backend::library::c_text;
use crate::backend::opencl::context::{Checked, Context};
use crate::device::commands::{Dispatch, Operand, Refusal, Route};
use crate::device::{Compute, Error, Language, Result, Source};
use crate::text::count;

pub struct Program {
    /// Each is launched again and again, so a driver must take its arguments when it is enqueued.
    kernels: HashMap<String, Owned>,
    owned: Owned,
    /// The context's cache has it too, so it must stay as it is.
    is_shared: bool,
}

fn owned(handle: cl_program) -> Owned {
    Owned { handle, release: cl::release_program }
}

impl Program {
    pub fn kept(context: &Context, source: &Source) -> Result<Self> {
        let built = context.build(source)?;
        let handle = crate::backend::opencl::program::handle(&*built)?;
        // SAFETY: `built` keeps the program alive.
        unsafe { cl::retain_program(handle) }.checked("clRetainProgram")?;
        Ok(Self { kernels: HashMap::new(), owned: owned(handle), is_shared: true })
    }

    pub fn handle(&self) -> cl_program {
        self.owned.handle
    }

    pub fn kernel(&mut self, entry: &str) -> Outcome<cl_kernel> {
        if !self.kernels.contains_key(entry) {
            let handle = match kernel::create_kernel(self.handle(), &c_text(entry)?) {
                // The first program is the case's own, and any later one the driver's making.
                made @ Err(CL_INVALID_KERNEL_NAME) if self.is_shared => {
                    made.called("clCreateKernel").map_err(|refusal| Refusal {
                        error: Error::Setup(format!("the program has no kernel `{entry}`")),
                        ..refusal
                    })
                }
                made => made.called("clCreateKernel"),
            }?;
            self.kernels.insert(entry.into(), Owned { handle, release: kernel::release_kernel });
        }
        Ok(self.kernels[entry].handle)
    }

    pub fn release(self) -> Outcome {
        self.owned.release("clReleaseProgram")?;
        self.kernels.into_values().try_for_each(|kernel| kernel.release("clReleaseKernel"))
    }
}

impl State<'_> {
    pub(super) fn program(&mut self) -> Result<&mut Program> {
        self.program.as_mut().ok_or_else(|| misuse("there is no program"))
    }

    /// A program that fails to build leaves the present one in its place.
    pub(super) fn build(&mut self, route: &Route, options: &[String]) -> Outcome {
        let owned = match route {
            Route::Source => self.built(self.unbuilt()?, options)?,
            Route::Again => return self.build_again(options),
            Route::Binary => {
                let present = self.program()?.handle();
                self.built(self.with_binary_of(present)?, options)?
            }
            Route::Linked { units, through_library } => {
                let mut objects = units.iter().map(|options| self.compiled(options)).collect::<Outcome<Vec<_>>>()?;
                if *through_library {
                    let library = self.linked(&objects.split_off(1), &["-create-library".into()])?;
                    objects.push(library);
                }
                self.linked(&objects, options)?
            }
        };
        self.program = Some(Program { kernels: HashMap::new(), owned, is_shared: false });
        Ok(())
    }

    fn build_again(&mut self, options: &[String]) -> Outcome {
        if self.program()?.is_shared {
            self.build(&Route::Source, &self.source()?.options.clone())?;
        }
        // A program that has kernels cannot be built.
        self.program()?.kernels.clear();
        let program = self.program()?.handle();
        self.build_in_place(program, options)
    }

    fn source(&self) -> Result<&Source> {
        self.scene.source.as_ref().ok_or_else(|| misuse("there is no program"))
    }

    fn unbuilt(&self) -> Outcome<Owned> {
        let source = self.source()?;
        let context = self.context.context.get();
        Ok(owned(match source.language {
            Language::Spirv => cl::create_program_with_il(context, &source.binary).called("clCreateProgramWithIL")?,
            _ => cl::create_program_with_source(context, &[&source.text]).called("clCreateProgramWithSource")?,
        }))
    }

    fn with_binary_of(&self, program: cl_program) -> Outcome<Owned> {
        let binaries =
            cl::get_program_info(program, CL_PROGRAM_BINARIES).called("clGetProgramInfo")?.to_vec_vec_uchar();
        let binary = binaries.first().map_or(&[][..], Vec::as_slice);
        // SAFETY: there is one device and one binary.
        unsafe { cl::create_program_with_binary(self.context.context.get(), &[self.context.device.id()], &[binary]) }
            .called("clCreateProgramWithBinary")
            .map(owned)
    }

    fn built(&self, program: Owned, options: &[String]) -> Outcome<Owned> {
        self.build_in_place(program.handle, options).map(|()| program)
    }

    fn build_in_place(&self, program: cl_program, options: &[String]) -> Outcome {
        let options = c_text(&options.join(" "))?;
        let status = cl::build_program(program, &[self.context.device.id()], &options, None, ptr::null_mut());
        self.with_log(status, "clBuildProgram", program)
    }

    fn compiled(&self, options: &[String]) -> Outcome<Owned> {
        let program = self.unbuilt()?;
        let options = c_text(&options.join(" "))?;
        let device = [self.context.device.id()];
        let status = cl::compile_program(program.handle, &device, &options, &[], &[], None, ptr::null_mut());
        self.with_log(status, "clCompileProgram", program.handle).map(|()| program)
    }

    fn linked(&self, inputs: &[Owned], options: &[String]) -> Outcome<Owned> {
        let options = c_text(&options.join(" "))?;
        let inputs: Vec<_> = inputs.iter().map(|input| input.handle).collect();
        let device = [self.context.device.id()];
        // SAFETY: the inputs are alive, and with no callback the call blocks.
        let linked =
            unsafe { cl::link_program(self.context.context.get(), &device, &options, &inputs, None, ptr::null_mut()) };
        linked.called("clLinkProgram").map(owned).map_err(|refusal| as_build_error(refusal, ""))
    }

    fn with_log(&self, status: Result<(), cl_int>, call: &str, program: cl_program) -> Outcome {
        status.called(call).map_err(|refusal| {
            let log = cl::get_program_build_info(program, self.context.device.id(), CL_PROGRAM_BUILD_LOG);
            as_build_error(refusal, &log.map(String::from).unwrap_or_default())
        })
    }

    /// The kernel to launch. If that is a clone, it is the second result too.
    pub(super) fn kernel_with_arguments(&mut self, dispatch: &Dispatch) -> Outcome<(cl_kernel, Option<Owned>)> {
        let Dispatch { entry, operands, .. } = dispatch;
        let kernel = self.program()?.kernel(entry)?;
        let wanted = kernel::get_kernel_info(kernel, CL_KERNEL_NUM_ARGS).called("clGetKernelInfo")?.to_uint() as usize;
        if wanted != operands.len() {
            return Err(
                Error::Setup(format!("`{entry}` takes {}, not {}", count(wanted, "argument"), operands.len())).into()
            );
        }
        (0..).zip(operands).try_for_each(|(index, operand)| self.set_argument(kernel, index, operand))?;
        if !dispatch.is_cloned {
            return Ok((kernel, None));
        }
        let handle = kernel::clone_kernel(kernel).called("clCloneKernel")?;
        Ok((handle, Some(Owned { handle, release: kernel::release_kernel })))
    }

    fn set_argument(&self, kernel: cl_kernel, index: u32, operand: &Operand) -> Outcome {
        let bytes = match operand {
            Operand::Memory(number) => match &self.memory(*number)?.home {
                Home::Svm(svm) => {
                    // SAFETY: the memory outlives the session's commands.
                    return unsafe { set_kernel_arg_svm_pointer(kernel, index, svm.start.cast()) }
                        .called("clSetKernelArgSVMPointer");
                }
                _ => self.memory(*number)?.handle()?.expose_provenance().to_ne_bytes().into(),
            },
            Operand::Value(bytes) => bytes.clone(),
            Operand::Answer(place) => {
                self.answers.get(place).ok_or_else(|| misuse("there is no answer"))?.to_ne_bytes().into()
            }
            Operand::Texture(..) | Operand::TensorMap(_) => return Err(misuse("OpenCL has no such argument").into()),
        };
        // SAFETY: the value has that many bytes, which the driver copies.
        let status = unsafe { set_kernel_arg(kernel, index, bytes.len(), bytes.as_ptr().cast()) };
        status.called("clSetKernelArg").map_err(|refusal| match status {
            Err(CL_INVALID_ARG_SIZE) => {
                let why = format!("argument {} does not take {}", index + 1, count(bytes.len(), "byte"));
                Refusal { error: Error::Setup(why), ..refusal }
            }
            _ => refusal,
        })
    }
}

fn as_build_error(refusal: Refusal, log: &str) -> Refusal {
    match refusal.error {
        Error::Refused(why) => Refusal { error: Error::Build(format!("{why}\n{log}").trim().into()), ..refusal },
        _ => refusal,
    }
}

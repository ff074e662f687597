//! Puts a list's questions to the driver.

use std::ffi::c_void;

use opencl3::command_queue::get_command_queue_data;
use opencl3::context::context::get_context_data;
use opencl3::event::{get_event_data, get_event_profiling_data};
use opencl3::kernel::{get_kernel_data, get_kernel_sub_group_info, get_kernel_work_group_data};
use opencl3::memory::{get_image_data, get_mem_object_data};
use opencl3::program::{get_program_build_data, get_program_data};

use super::{Called, Outcome, State};
use crate::device::commands::{Form, Object, Question, Reply, Subject};

impl State<'_> {
    pub(super) fn ask(&mut self, place: usize, question: &Question) -> Outcome<Reply> {
        let bytes = self.answer(question)?;
        if question.query.form == Form::Text {
            let text = bytes.split(|byte| *byte == 0).next().unwrap_or_default();
            return Ok(Reply::Text(String::from_utf8_lossy(text).into()));
        }
        let number = bytes.iter().take(size_of::<u64>()).rev().fold(0, |number, byte| number << 8 | u64::from(*byte));
        self.answers.insert(place, number);
        Ok(Reply::Number(number))
    }

    fn answer(&mut self, Question { query, of, local }: &Question) -> Outcome<Vec<u8>> {
        let object = self.handle(of)?;
        let device = self.context.device.id();
        let code = query.code;
        match query.subject {
            Subject::Context => get_context_data(object, code).called("clGetContextInfo"),
            Subject::Queue => get_command_queue_data(object, code).called("clGetCommandQueueInfo"),
            Subject::Memory => get_mem_object_data(object, code).called("clGetMemObjectInfo"),
            Subject::Image => get_image_data(object, code).called("clGetImageInfo"),
            Subject::Event => get_event_data(object, code).called("clGetEventInfo"),
            Subject::Profile => get_event_profiling_data(object, code).called("clGetEventProfilingInfo"),
            Subject::Program => get_program_data(object, code).called("clGetProgramInfo"),
            Subject::Build => get_program_build_data(object, device, code).called("clGetProgramBuildInfo"),
            Subject::Kernel => get_kernel_data(object, code).called("clGetKernelInfo"),
            Subject::Group => get_kernel_work_group_data(object, device, code).called("clGetKernelWorkGroupInfo"),
            Subject::SubGroup => {
                get_kernel_sub_group_info(object, device, code, size_of_val(&local[..]), local.as_ptr().cast())
                    .called("clGetKernelSubGroupInfo")
                    .map(|size| size.to_size().to_le_bytes().into())
            }
        }
    }

    fn handle(&mut self, object: &Object) -> Outcome<*mut c_void> {
        Ok(match object {
            Object::Context => self.context.context.get(),
            Object::Queue(number) => self.queue(*number)?,
            Object::Memory(number) => self.memory(*number)?.handle()?,
            Object::Event(place) => self.event(*place)?.owned.handle,
            Object::Program => self.program()?.handle(),
            Object::Kernel(entry) => self.program()?.kernel(entry)?,
        })
    }
}

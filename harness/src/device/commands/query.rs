//! The questions that a list can put to a driver, by their names in OpenCL's header.

use Form::*;
use Subject::*;

#[derive(Debug)]
pub struct Query {
    pub name: &'static str,
    pub code: u32,
    pub subject: Subject,
    pub form: Form,
}

/// What is asked about. Each has a call of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    Context,
    Queue,
    Memory,
    Image,
    Event,
    Profile,
    Program,
    Build,
    Kernel,
    Group,
    SubGroup,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// Of several numbers, the first.
    Number,
    Text,
}

const fn query(name: &'static str, code: u32, subject: Subject, form: Form) -> Query {
    Query { name, code, subject, form }
}

static ALL: &[Query] = &[
    query("CL_CONTEXT_NUM_DEVICES", 0x1083, Context, Number),
    query("CL_QUEUE_PROPERTIES", 0x1093, Queue, Number),
    query("CL_MEM_TYPE", 0x1100, Memory, Number),
    query("CL_MEM_FLAGS", 0x1101, Memory, Number),
    query("CL_MEM_SIZE", 0x1102, Memory, Number),
    query("CL_MEM_OFFSET", 0x1108, Memory, Number),
    query("CL_MEM_MAP_COUNT", 0x1104, Memory, Number),
    query("CL_IMAGE_ELEMENT_SIZE", 0x1111, Image, Number),
    query("CL_IMAGE_WIDTH", 0x1114, Image, Number),
    query("CL_IMAGE_HEIGHT", 0x1115, Image, Number),
    query("CL_IMAGE_DEPTH", 0x1116, Image, Number),
    query("CL_EVENT_COMMAND_TYPE", 0x11d1, Event, Number),
    query("CL_PROFILING_COMMAND_QUEUED", 0x1280, Profile, Number),
    query("CL_PROFILING_COMMAND_SUBMIT", 0x1281, Profile, Number),
    query("CL_PROFILING_COMMAND_START", 0x1282, Profile, Number),
    query("CL_PROFILING_COMMAND_END", 0x1283, Profile, Number),
    query("CL_PROGRAM_NUM_KERNELS", 0x1167, Program, Number),
    query("CL_PROGRAM_KERNEL_NAMES", 0x1168, Program, Text),
    query("CL_PROGRAM_BUILD_STATUS", 0x1181, Build, Number),
    query("CL_PROGRAM_BUILD_OPTIONS", 0x1182, Build, Text),
    query("CL_PROGRAM_BINARY_TYPE", 0x1184, Build, Number),
    query("CL_KERNEL_FUNCTION_NAME", 0x1190, Kernel, Text),
    query("CL_KERNEL_NUM_ARGS", 0x1191, Kernel, Number),
    query("CL_KERNEL_WORK_GROUP_SIZE", 0x11b0, Group, Number),
    query("CL_KERNEL_COMPILE_WORK_GROUP_SIZE", 0x11b1, Group, Number),
    query("CL_KERNEL_LOCAL_MEM_SIZE", 0x11b2, Group, Number),
    query("CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE", 0x2033, SubGroup, Number),
    query("CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE", 0x2034, SubGroup, Number),
];

impl Query {
    /// The error is help for a name that is unknown.
    pub fn named(name: &str) -> Result<&'static Self, String> {
        let found = ALL.iter().find(|query| query.name == name);
        found.ok_or_else(|| crate::text::suggest(name, ALL.iter().map(|query| query.name)))
    }
}

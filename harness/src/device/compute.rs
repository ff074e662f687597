//! Building and launching kernels.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::image::{Image, Sampler};
use super::memory::Buffer;
use super::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// One of the API's languages.
    pub language: super::Language,
    pub text: Arc<str>,
    /// In place of `text`, for SPIR-V.
    pub binary: Arc<[u8]>,
    pub options: Vec<String>,
    /// The kernels that will be launched by their names in C++. The compiler must be told, to make and to name them.
    pub cpp_names: Vec<String>,
    pub shader: ShaderSettings,
}

/// What Vulkan is told of a shader, besides its code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ShaderSettings {
    /// The bytes of specialisation constants, by their ids.
    pub constants: BTreeMap<u32, Vec<u8>>,
    /// The set and the binding of each buffer of a launch. If there are none, the buffers bind in order, in set 0.
    /// Buffers that share a binding are the elements of an array.
    pub bindings: Vec<[u32; 2]>,
    /// For a binding that is dynamic: how much of each buffer's offset is given only when the set is bound.
    pub dynamic_offsets: BTreeMap<[u32; 2], Vec<u32>>,
    /// For a binding of texel buffers: their format, such as `R32_UINT`.
    pub texel_formats: BTreeMap<[u32; 2], String>,
    /// The minor version of SPIR-V that GLSL is compiled to, if not the usual one.
    pub spirv_minor: Option<u8>,
    /// A launch's `global` counts groups, whose size only the module knows.
    pub counts_groups: bool,
}

impl Source {
    pub fn new(language: super::Language, text: Arc<str>, options: Vec<String>) -> Self {
        Self {
            language,
            text,
            binary: Arc::default(),
            options,
            cpp_names: Vec::new(),
            shader: ShaderSettings::default(),
        }
    }
}

pub trait Program: Any + Send + Sync {
    /// The largest group that `entry` can be launched with.
    fn group_limit(&self, entry: &str) -> Result<usize>;

    /// What `entry` takes, if the driver tells.
    fn parameters(&self, _entry: &str) -> Result<Option<Vec<Declared>>> {
        Ok(None)
    }
}

/// A kernel's parameter, as far as the driver describes it. A text is the name of its type.
#[derive(Clone, Debug)]
pub enum Declared {
    Unknown,
    Bytes(usize),
    /// In global or constant memory.
    Global(String),
    Local(String),
    Private(String),
}

#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Buffer(&'a dyn Buffer),
    /// A null pointer.
    Null,
    /// A scalar, vector or struct, as its bytes.
    Value(&'a [u8]),
    /// Bytes of local memory. On CUDA they are dynamic shared memory, and take no parameter.
    Local(usize),
    Image(&'a dyn Image),
    Sampler(Sampler),
}

#[derive(Clone, Copy, Default)]
pub struct Launch<'a> {
    pub entry: &'a str,
    /// Work-items in 1 to 3 dimensions, on CUDA too.
    pub global: &'a [usize],
    /// On CUDA, `None` picks a block size that divides `global`.
    pub local: Option<&'a [usize]>,
    /// OpenCL only.
    pub offset: Option<&'a [usize]>,
    pub arguments: &'a [Argument<'a>],
}

impl Launch<'_> {
    /// Drivers read as many sizes as there are dimensions, without asking how many were given.
    pub fn check_dimensions(&self) -> Result<()> {
        let dimensions = self.global.len();
        let agree = [self.local, self.offset].into_iter().flatten().all(|sizes| sizes.len() == dimensions);
        if (1..=3).contains(&dimensions) && agree {
            return Ok(());
        }
        Err(Error::Setup("a launch needs 1 to 3 dimensions, as many in `local` and `offset` as in `global`".into()))
    }
}

pub trait Compute: Sync {
    /// Keeps recent programs, so building one again is free, but a program with variables always starts afresh.
    /// Several threads may build at once.
    fn build(&self, source: &Source) -> Result<Arc<dyn Program>>;

    /// Waits for the kernel, and gives its time by the device's own clock.
    fn launch(&self, program: &dyn Program, launch: &Launch) -> Result<Duration>;

    /// The same for kernels that are to share the device's units. Where they cannot, they run in turn.
    fn launch_together(&self, launches: &[(&dyn Program, Launch)]) -> Result<Vec<Duration>> {
        launches.iter().map(|(program, launch)| self.launch(*program, launch)).collect()
    }
}

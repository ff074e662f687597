//! The kernel under test, bundled or the user's, and how it is called.

use std::num::NonZeroU16;
use std::sync::LazyLock;
use std::time::Duration;

use serde::Deserialize;

use crate::attempt::Fault;
use crate::device::convert::{Conversion, Format, Range, Rows, Standard};
use crate::device::{Api, Argument, Device, Launch};
use crate::keys::{Files, Mistakes};
use crate::workload::{SourceKeys, Sources};

static BUNDLED: LazyLock<Sources> =
    LazyLock::new(|| Sources::everywhere(include_str!("../../../../kernels/convert/bgra_to_yuv.cl")));

#[derive(Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "cli", schemars(rename = "ConvertKernel"))]
pub struct KernelKeys {
    /// An OpenCL C file.
    opencl: Option<String>,
    /// A CUDA C++ or PTX file.
    cuda: Option<String>,
    /// One file for both APIs.
    portable: Option<String>,
    /// The kernel's name.
    entry: String,
    /// What the kernel takes, in order; by default, what the bundled one does.
    arguments: Option<Vec<Parameter>>,
    /// The pixels that one work-item converts, across and down; by default 2x2 for NV12, and else 1x1.
    pixels_per_item: Option<[NonZeroU16; 2]>,
    /// The size of a group. The grid is rounded up to whole groups.
    local: Option<[NonZeroU16; 2]>,
    /// For the compiler.
    #[serde(default)]
    options: Vec<String>,
}

/// Pointers to bytes, and 32-bit integers.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "cli", schemars(rename = "ConvertArgument"))]
enum Parameter {
    Source,
    SourcePitch,
    /// All planes in one allocation, each `height` rows after the one before.
    Destination,
    /// The Y plane in an allocation of its own.
    Y,
    U,
    V,
    Uv,
    /// Of `destination`, or of `y`.
    Pitch,
    ChromaPitch,
    Width,
    Height,
    /// 1 for BT.709, 0 for BT.601.
    Bt709,
    /// 1 for full range, 0 for limited.
    FullRange,
}

use Parameter::*;

const USUAL: [Parameter; 8] = [Source, SourcePitch, Destination, Pitch, Width, Height, Bt709, FullRange];

pub struct Kernel {
    pub sources: Sources,
    pub bundled: bool,
    entry: String,
    parameters: Vec<Parameter>,
    pixels_per_item: [usize; 2],
    local: Option<[usize; 2]>,
    options: Vec<String>,
}

impl KernelKeys {
    pub fn check(self, format: Format, files: &Files) -> Result<Kernel, Mistakes> {
        let usual = Kernel::bundled(format);
        let mut mistakes = Mistakes::default();
        let parameters = self.arguments.unwrap_or(usual.parameters);
        let pointers: Vec<_> =
            [Source, Destination, Y, U, V, Uv].into_iter().filter(|pointer| parameters.contains(pointer)).collect();
        let (apart, names) = match format {
            Format::Nv12 => (&[Source, Y, Uv][..], "`y` and `uv`"),
            Format::Yuv444 => (&[Source, Y, U, V][..], "`y`, `u` and `v`"),
        };
        if pointers != [Source, Destination] && pointers != apart {
            mistakes
                .add("kernel.arguments", "these are not the pictures of this format")
                .advise(format!("list `source`, and either `destination` or {names}"));
        }
        let [opencl, cuda, portable] = [&self.opencl, &self.cuda, &self.portable].map(Option::as_deref);
        let options = &self.options;
        let keys = SourceKeys {
            opencl,
            cuda,
            portable,
            opencl_options: options,
            cuda_options: options,
            ..SourceKeys::default()
        };
        let sources = Sources::read(keys, "kernel", files).and_then(|read| Ok(read.only_text("kernel", "convert")?));
        let Some(sources) = mistakes.note(sources).filter(|_| mistakes.0.is_empty()) else { return Err(mistakes) };
        let sizes = |pair: [NonZeroU16; 2]| pair.map(|size| size.get().into());
        Ok(Kernel {
            sources,
            bundled: false,
            entry: self.entry,
            parameters,
            pixels_per_item: self.pixels_per_item.map_or(usual.pixels_per_item, sizes),
            local: self.local.map(sizes),
            options: self.options,
        })
    }
}

impl Kernel {
    pub fn bundled(format: Format) -> Self {
        let (entry, side) = if format == Format::Nv12 { ("bgra_to_nv12", 2) } else { ("bgra_to_yuv444", 1) };
        Self {
            sources: BUNDLED.clone(),
            bundled: true,
            entry: entry.into(),
            parameters: USUAL.into(),
            pixels_per_item: [side; 2],
            local: None,
            options: Vec::new(),
        }
    }

    pub fn label(&self) -> &str {
        if self.bundled { "bundled kernel" } else { &self.entry }
    }

    pub fn takes_planes_apart(&self) -> bool {
        !self.parameters.contains(&Destination)
    }

    pub fn launch(
        &self,
        device: &dyn Device,
        api: &Api,
        conversion: &Conversion,
        source: Rows,
        planes: &[Rows],
    ) -> Result<Duration, Fault> {
        let compute = device.compute()?;
        let program = compute.build(&self.sources.for_api(api, self.options.clone()))?;
        let limit = program.group_limit(&self.entry)?.max(1);
        let local = self.local.unwrap_or([limit.min(32), (limit / 32).clamp(1, 4)]);
        if local[0] * local[1] > limit {
            return Err(Fault::Skip(format!("the device runs this kernel in groups of up to {limit}; lower `local`")));
        }
        let size = [conversion.width, conversion.height];
        let global = [0, 1].map(|axis| size[axis].div_ceil(self.pixels_per_item[axis]).next_multiple_of(local[axis]));

        let [source_pitch, pitch, chroma_pitch, width, height, no, yes] =
            [source.pitch, planes[0].pitch, planes[1].pitch, size[0], size[1], 0, 1].map(|n| (n as i32).to_le_bytes());
        let flag = |set: bool| Argument::Value(if set { &yes } else { &no });
        let bind = |parameter: &Parameter| match parameter {
            Source => Argument::Buffer(source.buffer),
            Destination | Y => Argument::Buffer(planes[0].buffer),
            U | Uv => Argument::Buffer(planes[1].buffer),
            V => Argument::Buffer(planes[2].buffer),
            SourcePitch => Argument::Value(&source_pitch),
            Pitch => Argument::Value(&pitch),
            ChromaPitch => Argument::Value(&chroma_pitch),
            Width => Argument::Value(&width),
            Height => Argument::Value(&height),
            Bt709 => flag(conversion.standard == Standard::Bt709),
            FullRange => flag(conversion.range == Range::Full),
        };
        let arguments = &self.parameters.iter().map(bind).collect::<Vec<_>>();
        let launch = Launch { entry: &self.entry, global: &global, local: Some(&local), offset: None, arguments };
        Ok(compute.launch(&*program, &launch)?)
    }
}

//! A program as a case gives it: its sources, and what each API is told besides.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::{Argument, SourceKeys, Sources};
use crate::device::{Api, DeviceInfo, Language, ShaderSettings, Source, misspelt_capability};
use crate::keys::{Files, Mistake, Mistakes};
use crate::language::parameters::KEEP_PARAMETERS;
use crate::language::{Dialect, is_cpp_name};

/// Where the keys stand in a case.
const TABLE: &str = "kernel";

/// Declares a struct with a program's keys and some more. Serde's `flatten` would lose positions.
macro_rules! program_keys {
    ($(#[$about:meta])* $name:ident { $($more:tt)* }) => {
        $(#[$about])*
        #[derive(Default, serde::Deserialize)]
        #[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
        #[serde(default)]
        pub struct $name {
            /// A file of OpenCL C, or of SPIR-V if its name ends in `.spv`.
            opencl: Option<String>,
            opencl_source: Option<String>,
            /// A file of CUDA C++, or of PTX if its name ends in `.ptx`.
            cuda: Option<String>,
            cuda_source: Option<String>,
            /// For Vulkan: a file of SPIR-V.
            spirv: Option<String>,
            /// For Vulkan: a file of GLSL, which glslangValidator or glslc compiles.
            glsl: Option<String>,
            glsl_source: Option<String>,
            /// For Vulkan: a file in the subset of OpenCL C that proofmark translates by itself.
            vulkan: Option<String>,
            vulkan_source: Option<String>,
            /// A file that serves OpenCL and CUDA, written with the macros of `portable.h`.
            portable: Option<String>,
            portable_source: Option<String>,
            /// Build options for every API, such as `-DN=4`.
            options: Vec<String>,
            opencl_options: Vec<String>,
            cuda_options: Vec<String>,
            vulkan_options: Vec<String>,
            /// Like `requires`, for OpenCL devices only.
            opencl_requires: Vec<String>,
            /// Like `requires`, for CUDA devices only.
            cuda_requires: Vec<String>,
            /// Like `requires`, for Vulkan devices only.
            vulkan_requires: Vec<String>,
            /// For Vulkan: specialisation constants by their ids, such as `{ 0 = { u32 = 64 } }`.
            constants: indexmap::IndexMap<String, $crate::workload::Argument>,
            $($more)*
        }

        impl $name {
            pub fn program(
                &self,
                files: &$crate::keys::Files,
            ) -> Result<$crate::workload::CaseProgram, $crate::keys::Mistakes> {
                use $crate::language::{CUDA, OPENCL, VULKAN};
                use $crate::workload::{CaseProgram, Settings, SourceKeys};

                let settings = |dialect, options: &[String], requires: &[String]| Settings {
                    dialect,
                    options: [&self.options, options].concat(),
                    requires: requires.into(),
                };
                let opencl = settings(&OPENCL, &self.opencl_options, &self.opencl_requires);
                let cuda = settings(&CUDA, &self.cuda_options, &self.cuda_requires);
                let vulkan = settings(&VULKAN, &self.vulkan_options, &self.vulkan_requires);
                let sources = SourceKeys {
                    opencl: self.opencl.as_deref(),
                    opencl_source: self.opencl_source.as_deref(),
                    cuda: self.cuda.as_deref(),
                    cuda_source: self.cuda_source.as_deref(),
                    spirv: self.spirv.as_deref(),
                    glsl: self.glsl.as_deref(),
                    glsl_source: self.glsl_source.as_deref(),
                    vulkan: self.vulkan.as_deref(),
                    vulkan_source: self.vulkan_source.as_deref(),
                    portable: self.portable.as_deref(),
                    portable_source: self.portable_source.as_deref(),
                    opencl_options: &opencl.options,
                    cuda_options: &cuda.options,
                };
                CaseProgram::read(sources, &[&opencl, &cuda, &vulkan], &self.constants, files)
            }
        }
    };
}
pub(crate) use program_keys;

/// What a case gives only to the APIs that have this dialect.
#[derive(Clone)]
pub struct Settings {
    pub dialect: &'static Dialect,
    pub options: Vec<String>,
    pub requires: Vec<String>,
}

#[derive(Default)]
pub struct CaseProgram {
    pub sources: Sources,
    settings: Vec<Settings>,
    shader: ShaderSettings,
}

impl CaseProgram {
    pub fn read(
        keys: SourceKeys,
        settings: &[&Settings],
        constants: &IndexMap<String, Argument>,
        files: &Files,
    ) -> Result<Self, Mistakes> {
        let mut mistakes = Mistakes::default();
        let sources = mistakes.note(Sources::read(keys, TABLE, files)).unwrap_or_default();
        let shader = shader_settings(keys, constants, &mut mistakes);
        for Settings { dialect, requires, .. } in settings {
            for (index, name) in requires.iter().enumerate() {
                let key = format!("{TABLE}.{}_requires.{index}", dialect.key);
                let unknown = |help| Mistake::new(key, format!("unknown capability `{name}`")).help(help);
                mistakes.0.extend(misspelt_capability(name).map(unknown));
            }
        }
        mistakes.finish().map(|()| Self { sources, settings: settings.iter().copied().cloned().collect(), shader })
    }

    fn settings(&self, api: &Api) -> impl Iterator<Item = &Settings> {
        self.settings.iter().filter(|settings| settings.dialect.is_for(api))
    }

    /// What a device must claim to build it. `None` if `api` has no source.
    pub fn capabilities(&self, api: &Api) -> Option<Vec<String>> {
        let required = self.settings(api).flat_map(|settings| settings.requires.clone());
        Some(required.chain(self.sources.capabilities(api)?).collect())
    }

    pub fn source(&self, api: &Api) -> Source {
        let options = self.settings(api).flat_map(|settings| settings.options.clone()).collect();
        let source = self.sources.for_api(api, options);
        let is_shader = matches!(source.language, Language::Glsl | Language::VulkanSpirv);
        if is_shader { Source { shader: self.shader.clone(), ..source } } else { source }
    }

    /// Like [`Self::source`], and has the compiler keep the names and the parameters of these kernels.
    pub fn source_with_entries<'a>(
        &self,
        api: &Api,
        device: &DeviceInfo,
        entries: impl Iterator<Item = &'a String>,
    ) -> Source {
        let mut source = self.source(api);
        if source.language == Language::OpenclC && device.has("CL1.2") {
            source.options.push(KEEP_PARAMETERS.into());
        } else if source.language == Language::CudaCpp {
            let names: BTreeSet<_> = entries.filter(|entry| is_cpp_name(entry, &source.text)).cloned().collect();
            source.cpp_names = names.into_iter().collect();
        }
        source
    }
}

fn shader_settings(
    keys: SourceKeys,
    constants: &IndexMap<String, Argument>,
    mistakes: &mut Mistakes,
) -> ShaderSettings {
    let has_constants = keys.spirv.or(keys.glsl).or(keys.glsl_source).is_some();
    let mut settings = ShaderSettings::default();
    for (id, value) in constants {
        let bytes = if let Argument::Literal(data) = value { data.make(0).ok() } else { None };
        let why = match (id.parse(), bytes) {
            _ if !has_constants => "only a shader in `spirv`, `glsl` or `glsl_source` has constants",
            (Err(_), _) => "a constant's id is a whole number",
            (_, None) => "a constant is a value with its type, such as { u32 = 64 }",
            (Ok(id), Some(value)) => {
                settings.constants.insert(id, value.bytes);
                continue;
            }
        };
        mistakes.add(format!("{TABLE}.constants.{id}"), why);
    }
    settings
}

//! `kernel`: any OpenCL, CUDA or Vulkan kernel, with its inputs and the outputs that it should give.

mod check;
mod keys;
mod parameters;
mod signature;
mod sizes;
mod step;

use std::collections::BTreeSet;
use std::time::Duration;

pub use keys::Keys;

use super::Operation;
use crate::attempt::{Attempt, Fault};
use crate::device::{Api, Device, DeviceInfo, Language, Needs, ShaderSettings, Source};
use crate::language::is_cpp_name;
use crate::language::parameters::KEEP_PARAMETERS;
use crate::tensor::Digests;
use crate::workload::{Expectation, Sources, Workload};

struct Kernel {
    sources: Sources,
    settings: Vec<LanguageSettings>,
    shader: ShaderSettings,
    work: Workload,
    sizes: sizes::DeviceSizes,
    flops: Option<f64>,
    bytes: Option<f64>,
}

/// What a case gives only to the APIs that have `language`.
struct LanguageSettings {
    language: Language,
    options: Vec<String>,
    requires: Vec<String>,
}

impl Kernel {
    fn settings(&self, api: &Api) -> impl Iterator<Item = &LanguageSettings> {
        self.settings.iter().filter(|settings| api.languages.contains(&settings.language))
    }

    fn needs_of(&self, work: &Workload, api: &Api) -> Option<Needs> {
        let language = self.sources.language(api)?;
        let module = self.sources.spirv_capability.clone().filter(|_| language == Language::Spirv);
        let required = self.settings(api).flat_map(|settings| settings.requires.clone()).chain(module);
        let mut needs = work.needs(api);
        needs.capabilities = required.chain([language.capability().into()]).chain(needs.capabilities).collect();
        Some(needs)
    }

    fn source(&self, api: &Api, device: &DeviceInfo) -> Source {
        let options = self.settings(api).flat_map(|settings| settings.options.clone()).collect();
        let mut source = self.sources.for_api(api, options);
        match source.language {
            Language::OpenclC if device.has("CL1.2") => source.options.push(KEEP_PARAMETERS.into()),
            Language::CudaCpp => {
                let entries = self.work.steps.iter().map(|step| &step.entry);
                let names: BTreeSet<_> = entries.filter(|entry| is_cpp_name(entry, &source.text)).cloned().collect();
                source.cpp_names = names.into_iter().collect();
            }
            Language::Glsl | Language::VulkanSpirv | Language::VulkanC => source.shader = self.shader.clone(),
            Language::OpenclC | Language::Ptx | Language::Spirv => {}
        }
        source
    }
}

impl Operation for Kernel {
    fn needs(&self, api: &Api) -> Option<Needs> {
        self.needs_of(&self.work, api)
    }

    fn needs_on(&self, api: &Api, device: &DeviceInfo) -> Option<Needs> {
        // A size that has no value on this device is reported by the test.
        self.needs_of(self.sizes.apply(&self.work, &device.limits).as_deref().unwrap_or(&self.work), api)
    }

    fn uses_golden(&self) -> bool {
        self.work.outputs().any(|(_, output)| output.uses_golden())
    }

    fn reference_digests(&self) -> Option<Result<Digests, Fault>> {
        Expectation::reference_digests(self.work.outputs())
    }

    fn golden_values(&self) -> Vec<&str> {
        self.work.outputs().filter_map(|(name, output)| output.golden_values().map(|_| name.as_str())).collect()
    }

    fn host_time(&self, is_blessing: bool) -> Duration {
        self.work.host_time(is_blessing)
    }

    fn leeway_key(&self) -> Option<&'static str> {
        Some("recorded")
    }

    fn run(&self, device: &dyn Device, attempt: &mut Attempt) -> Result<(), Fault> {
        let work = self.sizes.apply(&self.work, &attempt.device.limits).map_err(Fault::Error)?;
        let source = self.source(attempt.api, attempt.device);
        let path = match source.language {
            Language::Ptx => "ptx",
            Language::Spirv | Language::VulkanSpirv => "spir-v",
            Language::Glsl => "glsl",
            Language::OpenclC | Language::CudaCpp | Language::VulkanC => "kernel",
        };
        attempt.evidence.path = Some(path.into());
        attempt.work.flops = self.flops;
        attempt.work.bytes = self.bytes;
        let program = device.compute()?.build(&source)?;
        signature::check(&work, &*program, attempt.api)?;
        work.run_afresh(device, &*program, &source, attempt)
    }
}

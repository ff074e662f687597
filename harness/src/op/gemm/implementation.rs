//! What computes the product: a device's library, or a kernel.

use std::time::Duration;

use super::overlay::Overlay;
use super::problem::Problem;
use super::tuning;
use crate::backend::capability::gemm::{Arithmetic, Product, Tuning};
use crate::backend::capability::memory::Buffer;
use crate::backend::{Api, Device, DeviceInfo};
use crate::op::Fault;
use crate::suite::{Files, Mistake, Mistakes, suggest};
use crate::tensor::ElementType;

/// Each with the one API that it is for.
const LIBRARIES: [(&str, Option<Api>); 6] = [
    ("library", None),
    ("cublas", Some(Api::Cuda)),
    ("clblast", Some(Api::Opencl)),
    ("clblast-direct", Some(Api::Opencl)),
    ("clblast-indirect", Some(Api::Opencl)),
    ("host", Some(Api::Host)),
];
const BUNDLED_KERNELS: [&str; 2] = ["simple", "tiled"];

pub enum Implementation {
    Library { name: &'static str, api: Option<Api>, tuning: Tuning },
    Kernel(Box<Overlay>),
}

impl Implementation {
    /// `free_local` is the most that a `?` in an overlay's group may be.
    pub fn named(name: &str, mut tuning: Tuning, free_local: usize, files: &Files) -> Result<Self, Mistakes> {
        if let Some(&(name, api)) = LIBRARIES.iter().find(|(known, _)| *known == name) {
            if let Some(kernel) = name.strip_prefix("clblast-") {
                tuning::force(&mut tuning, kernel == "direct");
            }
            return Ok(Self::Library { name, api, tuning });
        }
        let bundled = format!("bundled:gemm/{name}.json");
        let path = if BUNDLED_KERNELS.contains(&name) { &bundled } else { name };
        let Some(stem) = [".json", ".cl", ".cu"].iter().find_map(|extension| path.strip_suffix(extension)) else {
            let help = suggest(name, LIBRARIES.map(|(name, _)| name).into_iter().chain(BUNDLED_KERNELS));
            let message = format!("`{name}` is neither a known implementation nor an overlay's file");
            return Err(Mistake::new("implementation", message).help(help).into());
        };
        Ok(Self::Kernel(Box::new(Overlay::read(stem, free_local, files)?)))
    }

    pub fn applies_to(&self, here: Api) -> bool {
        match self {
            Self::Library { api: Some(api), .. } => *api == here,
            Self::Library { api: None, .. } => matches!(here, Api::Cuda | Api::Opencl | Api::Host),
            Self::Kernel(overlay) => overlay.sources.covers(here),
        }
    }

    pub fn name(&self, api: Api) -> String {
        match (self, api) {
            (Self::Kernel(overlay), _) => overlay.name.clone(),
            (_, Api::Host) => "matrixmultiply".into(),
            (_, Api::Cuda) => "cublas".into(),
            (Self::Library { name, tuning, .. }, _) => {
                let tuned = if tuning::group_size(tuning) > 0 { ", tuned" } else { "" };
                format!("{}{tuned}", name.replace("library", "clblast"))
            }
        }
    }

    pub fn skip(&self, problem: &Problem, device: &DeviceInfo) -> Option<String> {
        let needs = |capability: &str, needed: bool| needed.then(|| device.lacks(capability)).flatten();
        let is = |element| problem.element == element;
        let own = match (self, device.api) {
            (_, Api::Host) => return None,
            (Self::Kernel(overlay), api) => {
                device.lacks(overlay.sources.needs(api)).or_else(|| overlay.skip(problem, &device.limits))
            }
            (Self::Library { .. }, Api::Cuda) => (device.lacks("cublas"))
                .or_else(|| needs("fp16", is(ElementType::F16)))
                .or_else(|| needs("bf16", is(ElementType::Bf16)))
                .or_else(|| needs("tf32", problem.arithmetic == Arithmetic::Tf32)),
            (Self::Library { tuning, .. }, _) => (device.lacks("clblast"))
                .or_else(|| needs("fp16", is(ElementType::F16)))
                .or_else(|| beyond_clblast(problem, tuning, device)),
        };
        own.or_else(|| needs("fp64", is(ElementType::F64)))
    }

    /// `buffers` are those of A, B and C.
    pub fn multiply(
        &self,
        device: &dyn Device,
        api: Api,
        problem: &Problem,
        buffers: [&dyn Buffer; 3],
    ) -> Result<Duration, Fault> {
        let tuning = match self {
            Self::Kernel(overlay) => return overlay.launch(device, api, problem, buffers),
            Self::Library { tuning, .. } => tuning,
        };
        let &Problem { element, arithmetic, m, n, k, alpha, beta, a, b, c } = problem;
        let a = a.in_buffer(buffers[0]);
        let b = b.in_buffer(buffers[1]);
        let c = c.in_buffer(buffers[2]);
        let column_major = problem.column_major();
        let product = Product { element, arithmetic, column_major, m, n, k, alpha, beta, a, b, c, tuning };
        Ok(device.gemm()?.multiply(&product)?)
    }
}

fn beyond_clblast(problem: &Problem, tuning: &Tuning, device: &DeviceInfo) -> Option<String> {
    let group = tuning::group_size(tuning);
    let limit = device.limits.group_size;
    match (problem.element, problem.arithmetic) {
        (ElementType::Bf16, _) => Some("CLBlast has no bf16".into()),
        (_, Arithmetic::Tf32) => Some("CLBlast has no TF32".into()),
        (ElementType::F16, Arithmetic::F32) => {
            Some("CLBlast sums f16 in f16, which a case allows with arithmetic = \"f16\"".into())
        }
        _ => (group > limit).then(|| format!("the tuning needs groups of {group}, and the device allows {limit}")),
    }
}

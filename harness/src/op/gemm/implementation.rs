//! What computes the product: a device's library, or a kernel.

use std::time::Duration;

use super::overlay::Overlay;
use super::problem::Problem;
use super::tuning;
use crate::attempt::Fault;
use crate::device::{Api, Arithmetic, Buffer, Device, Needs, Product, Service, Tuning};
use crate::keys::{Files, Mistake, Mistakes};
use crate::tensor::ElementType;
use crate::text::suggest;

/// The names that a case may give, each with the libraries that it stands for.
const LIBRARIES: [(&str, &[Service]); 6] = [
    ("library", &[Service::Cublas, Service::Clblast, Service::HostGemm]),
    ("cublas", &[Service::Cublas]),
    ("clblast", &[Service::Clblast]),
    ("clblast-direct", &[Service::Clblast]),
    ("clblast-indirect", &[Service::Clblast]),
    ("host", &[Service::HostGemm]),
];
const BUNDLED_KERNELS: [&str; 2] = ["simple", "tiled"];

pub enum Implementation {
    Library { name: &'static str, libraries: &'static [Service], tuning: Tuning },
    Kernel(Box<Overlay>),
}

impl Implementation {
    /// `free_local` is the most that a `?` in an overlay's group may be.
    pub fn named(name: &str, mut tuning: Tuning, free_local: usize, files: &Files) -> Result<Self, Mistakes> {
        if let Some(&(name, libraries)) = LIBRARIES.iter().find(|(known, _)| *known == name) {
            if let Some(kernel) = name.strip_prefix("clblast-") {
                tuning::force(&mut tuning, kernel == "direct");
            }
            return Ok(Self::Library { name, libraries, tuning });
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

    /// What results call it on `api`.
    pub fn name(&self, api: &Api) -> String {
        match self {
            Self::Kernel(overlay) => overlay.name.clone(),
            Self::Library { .. } if api.offers(Service::HostGemm) => "matrixmultiply".into(),
            Self::Library { .. } if api.offers(Service::Cublas) => "cublas".into(),
            Self::Library { name, tuning, .. } => {
                let tuned = if tuning::groups(tuning).is_empty() { "" } else { ", tuned" };
                format!("{}{tuned}", name.replace("library", "clblast"))
            }
        }
    }

    pub fn needs(&self, api: &Api, problem: &Problem) -> Option<Needs> {
        let mut needs = match self {
            Self::Kernel(overlay) => overlay.needs(api, problem)?,
            Self::Library { libraries, tuning, .. } => match libraries.iter().find(|library| api.offers(**library))? {
                Service::Cublas => cublas_needs(problem),
                Service::Clblast => clblast_needs(problem, tuning),
                _ => Needs::default(),
            },
        };
        if problem.element == ElementType::F64 {
            needs.add_capability("fp64");
        }
        Some(needs)
    }

    /// `buffers` are those of A, B and C.
    pub fn multiply(
        &self,
        device: &dyn Device,
        api: &Api,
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

fn cublas_needs(problem: &Problem) -> Needs {
    let capabilities = [
        ("cublas", true),
        ("fp16", problem.element == ElementType::F16),
        ("bf16", problem.element == ElementType::Bf16),
        ("tf32", problem.arithmetic == Arithmetic::Tf32),
    ];
    let needed = capabilities.into_iter().filter(|(_, needed)| *needed);
    Needs { capabilities: needed.map(|(name, _)| name.into()).collect(), ..Needs::default() }
}

fn clblast_needs(problem: &Problem, tuning: &Tuning) -> Needs {
    let is_f16 = problem.element == ElementType::F16;
    let gaps = [
        (problem.element == ElementType::Bf16, "CLBlast has no bf16"),
        (problem.arithmetic == Arithmetic::Tf32, "CLBlast has no TF32"),
        (
            is_f16 && problem.arithmetic == Arithmetic::F32,
            "CLBlast sums f16 in f16, which a case allows with arithmetic = \"f16\"",
        ),
    ];
    let impossible = gaps.into_iter().find(|(applies, _)| *applies).map(|(_, why)| why.into());
    let mut needs = Needs { impossible, groups: tuning::groups(tuning), ..Needs::capability("clblast") };
    needs.capabilities.extend(is_f16.then(|| "fp16".into()));
    needs
}

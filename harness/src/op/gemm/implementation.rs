//! What computes the product: a device's library, or a kernel.

use std::time::Duration;

use super::overlay::Overlay;
use super::problem::Problem;
use super::storage::Storage;
use super::tuning;
use crate::attempt::Fault;
use crate::device::{Api, Arithmetic, Batching, Buffer, Device, Needs, Product, Service, Tuning};
use crate::keys::{Files, Mistake, Mistakes};
use crate::tensor::ElementType;
use crate::text::suggest;

/// The names that a case may give, each with the libraries that it stands for.
const LIBRARIES: [(&str, &[Service]); 7] = [
    ("library", &[Service::Cublas, Service::Clblast, Service::HostGemm]),
    ("cublas", &[Service::Cublas]),
    ("cublaslt", &[Service::CublasLt]),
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

    /// `None` for a kernel, and where the API has none of the libraries.
    fn library(&self, api: &Api, problem: &Problem) -> Option<Service> {
        let Self::Library { libraries, .. } = self else { return None };
        let library = *libraries.iter().find(|library| api.offers(**library))?;
        let is_bytes = problem.a.element.size() == 1;
        Some(if library == Service::Cublas && is_bytes { Service::CublasLt } else { library })
    }

    /// What results call it on `api`.
    pub fn name(&self, api: &Api, problem: &Problem) -> String {
        match (self, self.library(api, problem)) {
            (Self::Kernel(overlay), _) => overlay.name.clone(),
            (_, Some(Service::HostGemm)) => "matrixmultiply".into(),
            (_, Some(Service::Cublas)) => "cublas".into(),
            (_, Some(Service::CublasLt)) => "cublaslt".into(),
            (Self::Library { name, tuning, .. }, _) => {
                let tuned = if tuning::groups(tuning).is_empty() { "" } else { ", tuned" };
                format!("{}{tuned}", name.replace("library", "clblast"))
            }
        }
    }

    pub fn needs(&self, api: &Api, problem: &Problem) -> Option<Needs> {
        let mut needs = match self {
            Self::Kernel(overlay) => overlay.needs(api, problem)?,
            Self::Library { tuning, .. } => match self.library(api, problem)? {
                Service::Cublas => cublas_needs("cublas", problem),
                Service::CublasLt => cublaslt_needs(problem),
                Service::Clblast => clblast_needs(problem, tuning),
                _ => Needs::default(),
            },
        };
        if problem.a.element == ElementType::F64 {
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
        let &Problem { arithmetic, batching, m, n, k, alpha, beta, a, b, c } = problem;
        let product = Product {
            library: self.library(api, problem).expect("the API has a library, or there would be no test"),
            arithmetic,
            is_complex: problem.is_complex(),
            column_major: problem.column_major(),
            m,
            n,
            k,
            count: c.count,
            batching,
            alpha,
            beta,
            a: a.in_buffer(buffers[0]),
            b: b.in_buffer(buffers[1]),
            c: c.in_buffer(buffers[2]),
            tuning,
        };
        Ok(device.gemm()?.multiply(&product)?)
    }
}

/// The reason of the first that applies.
fn first_gap<const COUNT: usize>(gaps: [(bool, &str); COUNT]) -> Option<String> {
    gaps.into_iter().find(|(applies, _)| *applies).map(|(_, why)| why.into())
}

fn cublas_needs(library: &str, problem: &Problem) -> Needs {
    let element = problem.a.element;
    let capabilities = [
        (library, true),
        ("fp16", element == ElementType::F16),
        ("bf16", element == ElementType::Bf16),
        ("tf32", problem.arithmetic == Arithmetic::Tf32),
        ("fp8", problem.is_fp8()),
        ("sm_80", element == ElementType::I8),
    ];
    let needed = capabilities.into_iter().filter(|(_, needed)| *needed);
    Needs { capabilities: needed.map(|(name, _)| name.into()).collect(), ..Needs::default() }
}

/// The restrictions are those of cuBLAS's manual, under `cublasLtMatmul`.
fn cublaslt_needs(problem: &Problem) -> Needs {
    let Problem { a, b, c, alpha, beta, .. } = problem;
    let is_bytes = a.element.size() == 1;
    let is_aligned = |it: &&Storage| {
        [it.width, it.padding, it.offset, it.gap].iter().all(|numbers| (numbers * it.element.size()).is_multiple_of(16))
    };
    let is_switch = |scalar: &[f64; 2]| [0.0, 1.0].contains(&scalar[0]);
    let impossible = first_gap([
        (problem.batching == Some(Batching::Listed), "cuBLASLt is only given strided batches"),
        (is_bytes && (a.by_columns || !b.by_columns), "cuBLASLt needs 8-bit operands with k along their lines"),
        (is_bytes && ![a, b, c].iter().all(is_aligned), "cuBLASLt needs an 8-bit product's lines in whole 16 bytes"),
        ([a.element, b.element] == [ElementType::E5m2; 2], "cuBLASLt does not multiply e5m2 by e5m2"),
        (
            c.element == ElementType::I32 && ![alpha, beta].into_iter().all(is_switch),
            "cuBLASLt scales i32 only by 0 or 1",
        ),
    ]);
    Needs { impossible, ..cublas_needs("cublaslt", problem) }
}

fn clblast_needs(problem: &Problem, tuning: &Tuning) -> Needs {
    let element = problem.a.element;
    let is_f16 = element == ElementType::F16;
    let impossible = first_gap([
        (element == ElementType::Bf16 || element.size() == 1, &format!("CLBlast has no {element}")),
        (problem.arithmetic == Arithmetic::Tf32, "CLBlast has no TF32"),
        (
            is_f16 && problem.arithmetic == Arithmetic::F32,
            "CLBlast sums f16 in f16, which a case allows with arithmetic = \"f16\"",
        ),
    ]);
    let mut needs = Needs { impossible, groups: tuning::groups(tuning), ..Needs::capability("clblast") };
    needs.capabilities.extend(is_f16.then(|| "fp16".into()));
    needs
}

//! An overlay's JSON file. Its first four keys are those of gemmbench's Lift data set.

use serde::Deserialize;

use super::grid::Expression;
use crate::keys::{Files, Mistake, Mistakes};
use crate::op::gemm::keys::Layout;
use crate::tensor::ElementType;
use crate::workload::{SourceKeys, Sources};

/// The key of a case that names an overlay.
const KEY: &str = "implementation";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parameter {
    A,
    B,
    C,
    M,
    N,
    K,
    Alpha,
    Beta,
    Lda,
    Ldb,
    Ldc,
    OffsetA,
    OffsetB,
    OffsetC,
    TransposeA,
    TransposeB,
    ColumnMajor,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub kernel_name: String,
    pub argument_order: Vec<Parameter>,
    pub global_size: Vec<Expression>,
    pub local_size: Option<Vec<Expression>>,
    #[serde(default)]
    pub conditions: Vec<Expression>,
    #[serde(default = "only_f32")]
    pub types: Vec<ElementType>,
    #[serde(default)]
    pub layout: Layout,
    #[serde(default)]
    pub transpose_a: bool,
    pub transpose_b: Option<bool>,
    #[serde(default)]
    pub options: Vec<String>,
    /// The kernel file's name, where it is not the JSON file's.
    source: Option<String>,
    /// The `.cl` file serves CUDA too.
    #[serde(default)]
    portable: bool,
}

fn only_f32() -> Vec<ElementType> {
    vec![ElementType::F32]
}

impl Description {
    pub fn read(stem: &str, files: &Files) -> Result<Self, Mistake> {
        let file = format!("{stem}.json");
        let read = serde_json::from_str(&files.text(KEY, &file)?).map_err(|error| error.to_string());
        read.and_then(Self::checked).map_err(|message| Mistake::new(KEY, format!("{file}: {message}")))
    }

    fn checked(self) -> Result<Self, String> {
        if ![Parameter::A, Parameter::B, Parameter::C].iter().all(|matrix| self.argument_order.contains(matrix)) {
            return Err("argument_order must have a, b and c".into());
        }
        let dimensions = self.global_size.len();
        if !(1..=3).contains(&dimensions) || self.local_size.as_ref().is_some_and(|local| local.len() != dimensions) {
            return Err("global_size has 1 to 3 sizes, and local_size as many".into());
        }
        let sizes = self.global_size.iter().chain(self.local_size.iter().flatten().filter(|size| !size.is_free()));
        sizes.into_iter().try_for_each(|size| size.check(false))?;
        self.conditions.iter().try_for_each(|condition| condition.check(true))?;
        Ok(self)
    }

    pub fn sources(&self, folder: &str, name: &str, files: &Files) -> Result<Sources, Mistakes> {
        let name = self.source.as_deref().map_or(name, |file| file.rsplit_once('.').map_or(file, |(stem, _)| stem));
        let [cl, cu] = ["cl", "cu"].map(|extension| files.source(KEY, &format!("{folder}{name}.{extension}")));
        let exists = |extension: &str| files.find(KEY, &format!("{folder}{name}.{extension}")).is_ok();
        let (cl, cu) = match (cl, cu) {
            (Ok(cl), Ok(cu)) => (Some(cl), Some(cu)),
            (Ok(cl), Err(_)) if !exists("cu") => (Some(cl), None),
            (Err(_), Ok(cu)) if !exists("cl") => (None, Some(cu)),
            (Err(mistake), _) if !exists("cl") && !exists("cu") => {
                return Err(mistake.help(format!("put {name}.cl or {name}.cu beside the JSON file")).into());
            }
            (Err(mistake), _) | (_, Err(mistake)) => return Err(mistake.into()),
        };
        let (opencl_source, portable_source) =
            if self.portable { (None, cl.as_deref()) } else { (cl.as_deref(), None) };
        let keys = SourceKeys { opencl_source, portable_source, cuda_source: cu.as_deref(), ..SourceKeys::default() };
        let mut sources = Sources::read(keys, KEY, files)?;
        if folder.starts_with("bundled:") {
            sources.serve_everywhere();
        }
        Ok(sources)
    }
}

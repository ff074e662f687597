//! How cases name the languages in which proofmark writes kernels.

use serde::Deserialize;

use super::{CUDA, Dialect, OPENCL, VULKAN};

/// A language in which proofmark writes kernels, as cases name it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "cli", schemars(rename = "Language"))]
pub enum LanguageKey {
    #[default]
    Opencl,
    Cuda,
    Vulkan,
}

impl LanguageKey {
    pub fn dialect(self) -> &'static Dialect {
        match self {
            Self::Opencl => &OPENCL,
            Self::Cuda => &CUDA,
            Self::Vulkan => &VULKAN,
        }
    }
}

/// Declares a struct with these keys, and then an optional table for each dialect.
macro_rules! keys_with_dialect_tables {
    ($name:ident { $($own:tt)* } and $table:ty) => {
        #[derive(serde::Deserialize)]
        #[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
        pub struct $name {
            $($own)*
            /// Makes a test on OpenCL.
            opencl: Option<$table>,
            /// Makes a test on CUDA.
            cuda: Option<$table>,
            /// Makes a test on Vulkan.
            vulkan: Option<$table>,
        }

        impl $name {
            /// For messages.
            const TABLES: &str = "an [opencl], [cuda] or [vulkan] table";

            /// Those that the case has.
            fn tables(&self) -> impl Iterator<Item = (&'static $crate::language::Dialect, &$table)> {
                use $crate::language::{CUDA, OPENCL, VULKAN};
                let all = [(&OPENCL, &self.opencl), (&CUDA, &self.cuda), (&VULKAN, &self.vulkan)];
                all.into_iter().filter_map(|(dialect, table)| Some((dialect, table.as_ref()?)))
            }
        }
    };
}
pub(crate) use keys_with_dialect_tables;

/// The schema's help for a key that goes to [`super::Rules::ulp`].
pub const ABOUT_ULP: &str = "The bound: from the true result on OpenCL and Vulkan, from the rounded one on CUDA. 0 or none: the bits must match.";

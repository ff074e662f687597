//! The languages in which proofmark writes kernels, one file each: how things are spelt, and what the
//! language's specification promises of results.
//!
//! An operation that writes source asks a [`Dialect`], and never which language it has. This folder uses
//! `tensor/`, `math/` and the descriptions in `device/`; it builds and runs nothing.

mod call;
mod cuda;
#[cfg(feature = "cli")]
pub mod declarations;
pub mod directives;
mod keys;
pub mod mma;
pub mod opencl;
pub mod parameters;
#[cfg(feature = "vulkan")]
pub mod shader;
pub mod spirv;
mod tokens;
mod variables;
mod vulkan;

pub use call::{ARGUMENT_NAMES, Call, Code, RESULT_NAMES, Vector};
pub use cuda::{CUDA, is_cpp_name};
pub(crate) use keys::keys_with_dialect_tables;
pub use keys::{ABOUT_ULP, LanguageKey};
pub use opencl::OPENCL;
pub use variables::may_have_variables;
pub use vulkan::VULKAN;

use crate::device::{Api, DeviceInfo, Language, Needs};
use crate::math::{Arguments, Bound, Conversion, Function, Specified};
use crate::tensor::{ElementKind, ElementType, FloatFormat};

/// What comes before a portable source.
pub const PORTABLE: &str = include_str!("../../../kernels/portable.h");

static DIALECTS: [&Dialect; 3] = [&OPENCL, &CUDA, &VULKAN];

/// All that proofmark knows of one language. Where a function gives `None`, the language has no such thing.
pub struct Dialect {
    pub language: Language,
    /// What the keys of a case call it, as in `opencl_source`.
    pub key: &'static str,
    pub file_extension: &'static str,
    /// What results give as the path that ran.
    pub compiler: &'static str,
    /// Whether it is OpenCL C with parts left out. [`Self::call`] then tells which functions it keeps, and it takes a
    /// case's portable source only if that is known to suit it.
    pub is_subset: bool,

    /// What comes before a kernel's `void`.
    pub kernel: &'static str,
    /// What comes before the type in a pointer to a buffer, with its trailing space.
    pub global: &'static str,
    /// What comes before the type of an array that a group shares.
    pub local: &'static str,
    pub local_id: &'static str,
    pub group_id: &'static str,
    pub global_id: &'static str,
    pub global_size: &'static str,
    /// A statement that waits for the group, and orders its accesses to local memory.
    pub barrier: &'static str,

    /// A type that is not listed does not exist in the language.
    types: &'static [(ElementType, &'static str)],
    /// The types that only some devices have: the capability, and the line that a source needs to use it.
    optional_types: &'static [(ElementType, &'static str, &'static str)],
    /// The type of an array of such vectors' elements, and the type of one vector.
    pub vector: fn(Vector) -> Option<(&'static str, String)>,
    /// The expression for this work-item's vector of the named argument. See [`Code`] for the variables.
    pub load: fn(Vector, &str) -> String,
    /// The statements that store the named result.
    pub store: fn(Vector, &str) -> String,
    /// Lines that declare [`Code`]'s `shared` for a group of this size.
    pub declare_shared: fn(usize) -> String,

    /// The expression that applies a function, given by its name in cases, to arguments of a type.
    pub call: fn(&str, ElementType, &[&str]) -> Option<String>,
    /// The expression that converts a vector of so many lanes.
    pub convert: fn(Conversion, usize, &str) -> Option<String>,
    /// The expression for the `float` value of a half whose bits are in this variable, if not by `convert`.
    pub load_half: fn(&str) -> Option<String>,
    /// The statement that stores a value, at an index of an array, as a half's bits, if not by `convert`.
    pub store_half: fn(Conversion, &str, &str, &str) -> Option<String>,
    /// Each way to call one overload of a function.
    pub statements: fn(&Call) -> Vec<Code>,
    /// Whether a function has more overloads for a type than its plainest one.
    pub has_overloads: bool,

    /// The option that picks a version of the language, which a device must then claim as a capability.
    version_option: Option<&'static str>,
    /// Options that each turn optimisation off, from the last stage of the compiler alone to all of it.
    pub unoptimised_builds: &'static [&'static str],
    pub rules: Rules,
}

/// Where the languages' specifications differ on what a result may be.
pub struct Rules {
    /// What a bound of so many ULPs is measured from.
    pub ulp: fn(f64) -> Bound,
    /// How much is specified of a function's result, for these arguments.
    pub specified: fn(&Function, Arguments, FloatFormat) -> Specified,
    /// The capability from which saturating NaN must give [`Self::converted`]. Without it, that is only recommended.
    pub saturated_nan_from: Option<&'static str>,
    /// The types whose denormals a device may flush unless it claims this capability.
    optional_denormals: &'static [(ElementType, &'static str)],
    /// The compiler options that allow flushing, and for which types.
    flush_options: &'static [(&'static str, &'static [ElementType])],
    /// The bits that a conversion must give, if they are specified.
    pub converted: fn(Conversion, u64) -> Option<u64>,
    /// `remquo`'s quotient is right modulo this.
    pub quotient_modulus: i32,
    /// Whether `frexp`'s exponent and `remquo`'s quotient are specified where the first result is not finite.
    pub second_result_of_non_finite: bool,
    /// Whether macros say what `ilogb` gives for zero and NaN.
    pub has_ilogb_macros: bool,
}

impl Dialect {
    /// The dialect of the kernels that proofmark writes for `api`. Without one, those kernels make no test there.
    pub fn of(api: &Api) -> Option<&'static Self> {
        DIALECTS.into_iter().find(|dialect| dialect.is_for(api))
    }

    /// See [`Self::is_subset`].
    pub fn subsets() -> impl Iterator<Item = &'static Self> {
        DIALECTS.into_iter().filter(|dialect| dialect.is_subset)
    }

    pub fn is_for(&self, api: &Api) -> bool {
        api.language() == Some(self.language)
    }

    pub fn types(&self) -> impl Iterator<Item = ElementType> {
        self.types.iter().map(|(element, _)| *element)
    }

    pub fn type_named(&self, name: &str) -> Option<ElementType> {
        self.types.iter().find(|(_, listed)| *listed == name).map(|(element, _)| *element)
    }

    /// Panics unless `element` is one of [`Self::types`].
    pub fn type_name(&self, element: ElementType) -> &'static str {
        self.types.iter().find(|(listed, _)| *listed == element).expect("the type was checked with the case").1
    }

    /// The expression for the value with these bits, which are a `ulong`, in a source after `kernels/portable.h`.
    pub fn reinterpret(&self, element: ElementType, bits: &str) -> String {
        let name = self.type_name(element);
        let unsigned = element.as_integer(ElementKind::Unsigned);
        if !element.is_float() || name == self.type_name(unsigned) {
            format!("({name}){bits}")
        } else if element.bits() == 64 {
            format!("as_{name}({bits})")
        } else {
            format!("as_{name}(({}){bits})", OPENCL.type_name(unsigned))
        }
    }

    /// The lines that must start a source with variables of these types.
    pub fn preamble(&self, types: &[ElementType]) -> String {
        self.optional_types.iter().filter(|(element, ..)| types.contains(element)).map(|(.., line)| *line).collect()
    }

    /// What a device needs to build a source with variables of these types, under these compiler options.
    pub fn needs(&self, types: &[ElementType], options: &[String]) -> Needs {
        let mut needs = Needs::compiler(self.language);
        let optional = self.optional_types.iter().filter(|(element, ..)| types.contains(element));
        let versions = options.iter().filter_map(|option| option.strip_prefix(self.version_option?));
        optional.map(|(_, capability, _)| *capability).chain(versions).for_each(|name| needs.add_capability(name));
        needs
    }
}

impl Rules {
    /// Whether `device` may flush denormals of this type to zero, in a program built with these options.
    pub fn may_flush(&self, element: ElementType, device: &DeviceInfo, options: &[String]) -> bool {
        let is_given = |option: &str| options.iter().any(|given| given.split_whitespace().any(|word| word == option));
        self.optional_denormals.iter().any(|(listed, capability)| *listed == element && !device.has(capability))
            || self.flush_options.iter().any(|(option, types)| is_given(option) && types.contains(&element))
    }
}

//! Lowers a subset of OpenCL C to SPIR-V for Vulkan, so that proofmark's own kernels need no shader compiler.
//!
//! Nothing is optimised: an operator or a built-in function becomes the instruction that matches it, and the driver
//! does the rest. docs/vulkan.md describes the subset. Text goes through `lex`, `macros` and `parse` to a [`Unit`],
//! from which `lower` writes one module for each kernel. `interface` reads any module, whoever wrote it.

mod interface;
mod lex;
mod lower;
mod macros;
mod module;
mod parse;
mod syntax;
#[cfg(test)]
mod tests;
mod types;

use std::collections::BTreeSet;

pub use interface::{Extent, Interface, Member, Resource, capability_name, mode_name};
pub use syntax::Unit;

use self::syntax::Function;
use self::types::Type;
use super::opencl::vector_name;
use super::{PORTABLE, Vector};
use crate::device::Declared;

/// Functions that are not one instruction.
const LIBRARY: &str = include_str!("../../../../kernels/vulkan/library.cl");

/// The error says what is wrong with the source, and where.
type Result<T> = std::result::Result<T, String>;

/// What a module depends on, besides its source.
pub struct Target<'a> {
    pub group: [u32; 3],
    /// The launch is cut into several dispatches. Two more values then follow the kernel's own, each a `uint4`:
    /// the dispatch's first group, and the groups of the whole launch.
    pub is_split: bool,
    /// The device's capabilities. Beyond the float controls that it needs, the module asks for each among these
    /// that brings it nearer to IEEE 754.
    pub claims: &'a BTreeSet<String>,
}

impl Unit {
    /// `options` may define macros, as `-DNAME` or `-DNAME=VALUE`.
    pub fn read(source: &str, options: &[String]) -> Result<Self> {
        let mut text = [LIBRARY, PORTABLE].concat();
        for option in options.iter().flat_map(|option| option.split_whitespace()) {
            let definition = option.strip_prefix("-D").ok_or_else(|| format!("`{option}` is no -D option"))?;
            let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
            text += &format!("#define {name} {value}\n");
        }
        text += &format!("#line 1\n{source}\n");
        parse::unit(&macros::preprocess(&lex::tokens(&text))?)
    }

    /// A module whose one entry point is the kernel `entry`.
    pub fn lower(&self, entry: &str, target: &Target) -> Result<Vec<u32>> {
        lower::kernel(self, entry, target)
    }

    pub fn parameters(&self, entry: &str) -> Result<Vec<Declared>> {
        let name =
            |of: &Type| of.number().map(|(element, lanes)| vector_name(Vector { element, lanes: lanes as usize }));
        let declared = |(_, of): &(String, Type)| match of {
            Type::Pointer(to) => name(to).map(|name| Declared::Global(name + "*")),
            _ => name(of).map(Declared::Private),
        };
        Ok(self.kernel(entry)?.parameters.iter().map(|it| declared(it).unwrap_or(Declared::Unknown)).collect())
    }

    fn kernel(&self, entry: &str) -> Result<&Function> {
        self.functions.get(entry).filter(|function| function.is_kernel).ok_or_else(|| {
            let kernels = self.functions.iter().filter(|(_, function)| function.is_kernel);
            let help = crate::text::suggest(entry, kernels.map(|(name, _)| name.as_str()));
            format!("the program has no kernel `{entry}`; {help}")
        })
    }
}

//! Vulkan C: the subset of OpenCL C that `shader/` lowers to SPIR-V, under the rules of Vulkan's appendix
//! "Vulkan Environment for SPIR-V".
//!
//! A module that rounds asks for `RoundingModeRTE`, and one with floats for `SignedZeroInfNanPreserve`. A device that
//! does not claim them skips it. So `+`, `-`, `*` and conversions are those of IEEE 754, but for denormals.

use super::call::{operator, plain_call};
use super::opencl::{conversion_name, conversion_named};
use super::{Call, Code, Dialect, OPENCL, Rules};
use crate::device::Language;
use crate::math::{Arguments, Bound, Conversion, Function, Specified};
use crate::tensor::ElementType::{self, *};
use crate::tensor::FloatFormat;

pub static VULKAN: Dialect = Dialect {
    language: Language::VulkanC,
    key: "vulkan",
    compiler: "spir-v",
    is_subset: true,
    optional_types: &[
        (I8, "SPV_Int8", ""),
        (U8, "SPV_Int8", ""),
        (I16, "SPV_Int16", ""),
        (U16, "SPV_Int16", ""),
        (I64, "SPV_Int64", ""),
        (U64, "SPV_Int64", ""),
        (F16, "SPV_Float16", ""),
        (F64, "SPV_Float64", ""),
    ],
    vector: |vector| (OPENCL.vector)(vector).filter(|_| vector.lanes <= 4),
    declare_shared: |_| String::new(),
    call,
    convert,
    load_half: |_| None,
    store_half: |_, _, _, _| None,
    statements: |overload| Vec::from_iter(statement(overload)),
    has_overloads: false,
    version_option: None,
    unoptimised_builds: &[],
    rules: Rules {
        ulp: Bound::Ulp,
        specified,
        saturated_nan_from: None,
        optional_denormals: &[
            (F16, "SPV_DenormPreserve_16"),
            (F32, "SPV_DenormPreserve_32"),
            (F64, "SPV_DenormPreserve_64"),
        ],
        flush_options: &[],
        converted: Conversion::apply,
        ..OPENCL.rules
    },
    ..OPENCL
};

/// The functions that are one instruction, or nearly, by the types that Vulkan has them for.
const OF_FLOATS: &str = "fabs sign floor ceil trunc rint sqrt rsqrt min max clamp step fma ldexp isnan isinf isequal \
    isnotequal isless islessequal isgreater isgreaterequal islessgreater";
const OF_NARROW_FLOATS: &str = "exp exp2 log log2 sin cos atan atan2";
const OF_INTEGERS: &str = "abs min max clamp mul_hi";
const OF_WORDS: &str = "popcount clz ctz bit_reverse bitfield_insert bitfield_extract_signed bitfield_extract_unsigned";

fn call(name: &str, element: ElementType, arguments: &[&str]) -> Option<String> {
    let lists: &[&str] = match (element.is_float(), element.bits()) {
        (true, 64) => &[OF_FLOATS],
        (true, _) => &[OF_FLOATS, OF_NARROW_FLOATS],
        (false, 32) => &[OF_INTEGERS, OF_WORDS],
        (false, _) => &[OF_INTEGERS],
    };
    let is_listed = lists.iter().flat_map(|list| list.split_whitespace()).any(|listed| listed == name);
    is_listed.then(|| plain_call(name, arguments)).or_else(|| operator(name, element, arguments))
}

/// No conversion saturates, or has a rounding mode of its own.
fn convert(conversion: Conversion, lanes: usize, argument: &str) -> Option<String> {
    let is_plain = !conversion.saturate && conversion.rounding.is_none();
    is_plain.then(|| plain_call(&conversion_name(conversion, lanes), &[argument]))
}

fn statement(overload: &Call) -> Option<Code> {
    let first = overload.arguments[0];
    let expression = match (overload.substitute, conversion_named(overload.function, first.element)) {
        (Some(name), _) => plain_call(name, overload.argument_names()),
        (None, Some(conversion)) => convert(conversion, first.lanes, "a")?,
        (None, None) => call(overload.function, first.element, overload.argument_names())?,
    };
    Some(Code::assign(&expression))
}

/// The float controls bind few functions. The others may assume that there is no infinity, NaN or negative zero, and
/// may flush denormals. A margin at either end of the range keeps their errors from reaching those, and is also
/// where Vulkan bounds a quotient.
fn specified(function: &Function, arguments: Arguments, format: FloatFormat) -> Specified {
    let is_ordinary = |x: f64| x == 0.0 || (2.0 * format.smallest_normal()..=format.largest() / 4.0).contains(&x.abs());
    let [x, y, _] = arguments;
    let is_defined = match function.name {
        "add" | "subtract" | "multiply" => return Specified::Everything,
        "fma" => is_ordinary(x * y),
        "ldexp" => y.abs() < format.max_exponent().into(),
        // The sign of a zero decides the one, and the other is defined as 1 / inversesqrt(x).
        "atan2" | "sqrt" => x != 0.0,
        _ => true,
    };
    let mut values = arguments[..function.arity].iter().copied().chain([function.exact(arguments, format)]);
    if is_defined && values.all(is_ordinary) { Specified::Bound } else { Specified::Nothing }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_operators_are_bound_at_the_edges() {
        let of = |name, x, y| specified(Function::named(name).unwrap(), [x, y, 0.0], FloatFormat::F32);
        assert_eq!(of("multiply", f64::INFINITY, 0.0), Specified::Everything);
        assert_eq!([of("exp", 0.0, 0.0), of("divide", 1e30, 1e37)], [Specified::Bound; 2]);
        let unbound = [of("exp", 89.0, 0.0), of("log", 1e-40, 0.0), of("min", f64::NAN, 1.0), of("divide", 1e38, 1e38)];
        assert_eq!(unbound, [Specified::Nothing; 4]);
    }
}

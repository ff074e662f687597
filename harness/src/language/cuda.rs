//! CUDA C++, as NVRTC compiles it: with no header, not even `cuda_fp16.h`, so a half is held as its bits.

use super::call::{operator, plain_call};
use super::opencl::conversion_named;
use super::{Call, Code, Dialect, Rules, Vector};
use crate::device::Language;
use crate::math::{Bound, Conversion, Specified};
use crate::tensor::ElementType::{self, *};
use crate::tensor::Rounding;

pub static CUDA: Dialect = Dialect {
    language: Language::CudaCpp,
    key: "cuda",
    file_extension: "cu",
    compiler: "nvrtc",
    is_subset: false,
    kernel: r#"extern "C" __global__"#,
    global: "",
    local: "__shared__",
    local_id: "threadIdx.x",
    group_id: "blockIdx.x",
    global_id: "blockIdx.x * blockDim.x + threadIdx.x",
    global_size: "gridDim.x * blockDim.x",
    barrier: "__syncthreads();",
    types: &[
        (I8, "signed char"),
        (U8, "unsigned char"),
        (I16, "short"),
        (U16, "unsigned short"),
        (I32, "int"),
        (U32, "unsigned"),
        (I64, "long long"),
        (U64, "unsigned long long"),
        (F16, "unsigned short"),
        (F32, "float"),
        (F64, "double"),
    ],
    optional_types: &[],
    vector: |vector| {
        let fits = vector.lanes == 1 || vector.lanes * vector.element.size() == 4;
        fits.then(|| (vector_name(vector), vector_name(vector).into()))
    },
    load: |vector, name| format!("((const {} *)all_{name})[i]", vector_name(vector)),
    store: |vector, name| format!("(({} *)all_{name})[i] = {name};", vector_name(vector)),
    declare_shared: |_| String::new(),
    call,
    convert: |conversion, lanes, argument| convert(conversion, argument).filter(|_| lanes == 1),
    load_half: |_| None,
    store_half: |_, _, _, _| None,
    statements: |overload| Vec::from_iter(statements(overload)),
    has_overloads: false,
    version_option: None,
    unoptimised_builds: &["--ptxas-options=-O0", "-G"],
    rules: Rules {
        ulp: Bound::UlpFromRounded,
        specified: |_, _, _| Specified::Everything,
        saturated_nan_from: None,
        optional_denormals: &[],
        flush_options: &[
            ("--ftz=true", &[F32]),
            ("-ftz=true", &[F32]),
            ("--use_fast_math", &[F32]),
            ("-use_fast_math", &[F32]),
        ],
        converted,
        quotient_modulus: 8,
        second_result_of_non_finite: false,
        has_ilogb_macros: false,
    },
};

/// The functions that CUDA's library has under their OpenCL names, with `f` appended for f32.
const LIBRARY: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi \
    erf erfc exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod hypot ilogb ldexp lgamma log log10 \
    log1p log2 logb nextafter pow remainder rint round rsqrt sin sinh sinpi sqrt tan tanh tgamma trunc";

/// What follows the name of a library function, for the types that the library has.
fn library_suffix(element: ElementType) -> Option<&'static str> {
    [(F32, "f"), (F64, "")].into_iter().find(|(listed, _)| *listed == element).map(|(_, suffix)| suffix)
}

/// The only vectors with functions of their own are those packed into 32 bits.
fn vector_name(vector: Vector) -> &'static str {
    CUDA.type_name(if vector.lanes == 1 { vector.element } else { U32 })
}

fn statements(overload: &Call) -> Option<Code> {
    let first = overload.arguments[0];
    let arguments = overload.argument_names();
    let modulus = CUDA.rules.quotient_modulus;
    if let Some(name) = overload.substitute {
        let pointer = if overload.results.len() == 2 { ", &s" } else { "" };
        return Some(
            format!("r = {name}({}{pointer});{}", arguments.join(", "), overload.reduce_quotient(modulus)).into(),
        );
    }
    // The functions of packed vectors have names of their own, which a case must give.
    if first.lanes > 1 {
        return None;
    }
    let name = overload.function;
    let suffix = library_suffix(first.element);
    let expression = match (name, conversion_named(name, first.element)) {
        (_, Some(conversion)) => convert(conversion, "a")?,
        ("sincos" | "sincospi", _) => format!("({name}{}(a, &r, &s), r)", suffix?),
        ("modf" | "frexp", _) => format!("{name}{}(a, &s)", suffix?),
        ("remquo", _) => format!("(r = remquo{}(a, b, &s), s %= {modulus}, r)", suffix?),
        _ => call(name, first.element, arguments)?,
    };
    Some(Code::assign(&expression))
}

fn call(name: &str, element: ElementType, arguments: &[&str]) -> Option<String> {
    if element == F16 {
        return half_instruction(name, arguments);
    }
    if !element.is_float() {
        return match name {
            "max" | "min" => Some(plain_call(name, arguments)),
            // Not the shifts: C++ does not reduce their count.
            "divide" | "modulo" => operator(name, element, arguments),
            _ => None,
        };
    }
    let suffix = library_suffix(element)?;
    match name {
        // True is any value but 0.
        "isfinite" | "isinf" | "isnan" | "signbit" => Some(plain_call(name, arguments) + " != 0"),
        _ if LIBRARY.split(' ').any(|known| known == name) => Some(plain_call(&format!("{name}{suffix}"), arguments)),
        _ => operator(name, element, arguments),
    }
}

/// The half-precision instructions of PTX whose results are exactly specified.
fn half_instruction(name: &str, arguments: &[&str]) -> Option<String> {
    let instruction = match name {
        "add" => "add.rn.f16",
        "subtract" => "sub.rn.f16",
        "multiply" => "mul.rn.f16",
        "fma" => "fma.rn.f16",
        "fabs" => "abs.f16",
        "rint" => "cvt.rni.f16.f16",
        "trunc" => "cvt.rzi.f16.f16",
        "ceil" => "cvt.rpi.f16.f16",
        "floor" => "cvt.rmi.f16.f16",
        _ => return None,
    };
    Some(ptx(instruction, F16, F16, arguments))
}

/// A cast for the default mode, an intrinsic where one has the rounding mode, and otherwise PTX's `cvt`.
/// `None` for a rounding mode that can have no effect, which CUDA has no way to ask for.
fn convert(conversion: Conversion, argument: &str) -> Option<String> {
    let Conversion { from, to, saturate, rounding } = conversion;
    let rounds = if to.is_float() { !from.is_float() || to.bits() < from.bits() } else { from.is_float() };
    if rounding.is_some() && !rounds {
        return None;
    }
    let cast = format!("({})({argument})", CUDA.type_name(to));
    let is_native = |element: ElementType| !element.is_float() || library_suffix(element).is_some();
    if rounding.is_none() && !saturate && (from == to || is_native(from) && is_native(to)) {
        return Some(cast);
    }
    let (intrinsic_mode, ptx_mode) = match conversion.mode() {
        Rounding::NearestEven => ("rn", "rn"),
        Rounding::TowardZero => ("rz", "rz"),
        Rounding::Up => ("ru", "rp"),
        Rounding::Down => ("rd", "rm"),
    };
    if let (Some(a), Some(b), false) = (intrinsic_word(from), intrinsic_word(to), saturate)
        && (to != F64 || from.bits() == 64)
    {
        return Some(format!("__{a}2{b}_{intrinsic_mode}({argument})"));
    }
    let fits = from.largest() <= to.largest() && (to.is_signed() || !from.is_signed());
    let modifier = match (from.is_float(), to.is_float()) {
        (true, false) => format!(".{ptx_mode}i"),
        (_, true) if rounds => format!(".{ptx_mode}"),
        (_, true) => String::new(),
        // PTX refuses `.sat` where nothing can saturate.
        (false, false) if fits => return Some(cast),
        (false, false) => ".sat".to_owned(),
    };
    let ptx_type = |element: ElementType| element.name().replace('i', "s");
    Some(ptx(&format!("cvt{modifier}.{}.{}", ptx_type(to), ptx_type(from)), to, from, &[argument]))
}

/// PTX's `cvt` turns NaN into the top bit alone where the argument is an f64 or the result has 64 bits.
fn converted(conversion: Conversion, bits: u64) -> Option<u64> {
    let wide = conversion.from == F64 || conversion.to.bits() == 64;
    if conversion.saturate && wide && conversion.from.is_nan(bits) {
        return Some(conversion.to.sign_bit());
    }
    conversion.apply(bits)
}

/// What the names of the conversion intrinsics, such as `__float2ull_rz`, call a type, if they have it.
fn intrinsic_word(element: ElementType) -> Option<&'static str> {
    let words = [(I32, "int"), (U32, "uint"), (I64, "ll"), (U64, "ull"), (F32, "float"), (F64, "double")];
    words.into_iter().find(|(listed, _)| *listed == element).map(|(_, word)| word)
}

/// An expression that runs one PTX instruction.
fn ptx(instruction: &str, result: ElementType, argument: ElementType, arguments: &[&str]) -> String {
    // There is no 8-bit register, so a byte is held in a 16-bit one.
    let register = |element: ElementType| match (element, element.bits()) {
        (F32, _) => ('f', "float"),
        (F64, _) => ('d', "double"),
        (_, ..=16) => ('h', "unsigned short"),
        (_, 17..=32) => ('r', "unsigned"),
        (_, 33..) => ('l', "unsigned long long"),
    };
    let (out, out_type) = register(result);
    let (class, in_type) = register(argument);
    let operands: String = (1..=arguments.len()).map(|n| format!(", %{n}")).collect();
    let inputs: Vec<_> = arguments.iter().map(|a| format!("\"{class}\"(({in_type})({a}))")).collect();
    format!(
        "[&] {{ {out_type} r_; asm(\"{instruction} %0{operands};\" : \"={out}\"(r_) : {}); \
         return ({})r_; }}()",
        inputs.join(", "),
        CUDA.type_name(result)
    )
}

/// Whether the compiler may give the kernel `entry` of this source another name than that.
pub fn is_cpp_name(entry: &str, source: &str) -> bool {
    let is_word = entry.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    let declares_in_cpp = |line: &str| line.contains("__global__") && !line.contains("extern \"C\"");
    !is_word || (!entry.starts_with("_Z") && source.lines().any(declares_in_cpp))
}

//! OpenCL C. Cases name every function as it does, whatever their language, so its names are also read here.

use super::call::{operator, plain_call};
use super::{Call, Code, Dialect, Rules, Vector};
use crate::device::Language;
use crate::math::{Bound, Conversion, Specified};
use crate::tensor::ElementType::{self, *};
use crate::tensor::Rounding;

pub static OPENCL: Dialect = Dialect {
    language: Language::OpenclC,
    key: "opencl",
    file_extension: "cl",
    compiler: "opencl-c",
    is_subset: false,
    kernel: "kernel",
    global: "global ",
    local: "local",
    local_id: "get_local_id(0)",
    group_id: "get_group_id(0)",
    global_id: "get_global_id(0)",
    global_size: "get_global_size(0)",
    barrier: "barrier(CLK_LOCAL_MEM_FENCE);",
    types: &[
        (I8, "char"),
        (U8, "uchar"),
        (I16, "short"),
        (U16, "ushort"),
        (I32, "int"),
        (U32, "uint"),
        (I64, "long"),
        (U64, "ulong"),
        (F16, "half"),
        (F32, "float"),
        (F64, "double"),
    ],
    optional_types: &[
        (F16, "fp16", "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"),
        (F64, "fp64", "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"),
        (I64, "int64", ""),
        (U64, "int64", ""),
    ],
    vector: |vector| Some((OPENCL.type_name(vector.element), vector_name(vector))),
    load,
    store,
    declare_shared: |group| {
        format!("  local uint16 memory[{}];\n  local uint16 *shared = memory + 4 * get_local_id(0);\n", 4 * group)
    },
    call: |name, element, arguments| Some(call(name, element, arguments)),
    convert: |conversion, lanes, argument| Some(plain_call(&conversion_name(conversion, lanes), &[argument])),
    load_half: |variable| Some(format!("vload_half(0, (const half *)&{variable})")),
    store_half: |conversion, value, index, array| {
        Some(format!("vstore_half{}({value}, {index}, (GLOBAL half *){array});", rounding_suffix(conversion.rounding)))
    },
    statements,
    has_overloads: true,
    version_option: Some("-cl-std="),
    unoptimised_builds: &["-cl-opt-disable"],
    rules: Rules {
        ulp: Bound::Ulp,
        specified: |_, _, _| Specified::Everything,
        saturated_nan_from: Some("CL3.1"),
        optional_denormals: &[(F16, "fp16_denormals"), (F32, "fp32_denormals")],
        flush_options: &[
            ("-cl-denorms-are-zero", &[F16, F32, F64]),
            // Each of these includes the one before.
            ("-cl-unsafe-math-optimizations", &[F16, F32, F64]),
            ("-cl-fast-relaxed-math", &[F16, F32, F64]),
        ],
        converted: Conversion::apply,
        quotient_modulus: 128,
        second_result_of_non_finite: true,
        has_ilogb_macros: true,
    },
};

/// What follows the name of a type or a function for this many lanes.
fn width_suffix(lanes: usize) -> String {
    if lanes == 1 { String::new() } else { lanes.to_string() }
}

/// Such as `float4`.
pub fn vector_name(vector: Vector) -> String {
    format!("{}{}", OPENCL.type_name(vector.element), width_suffix(vector.lanes))
}

/// What follows a function's name to ask for this rounding mode.
pub fn rounding_suffix(mode: Option<Rounding>) -> &'static str {
    mode.map_or("", |mode| match mode {
        Rounding::NearestEven => "_rte",
        Rounding::TowardZero => "_rtz",
        Rounding::Up => "_rtp",
        Rounding::Down => "_rtn",
    })
}

/// Splits `convert_int_rte` into `convert_int` and the mode.
pub fn split_rounding(name: &str) -> (&str, Option<Rounding>) {
    let split = |mode| Some((name.strip_suffix(rounding_suffix(mode))?, mode));
    Rounding::ALL.into_iter().map(Some).find_map(split).unwrap_or((name, None))
}

/// Reads a name such as `convert_uchar_sat_rte`.
pub fn conversion_named(name: &str, from: ElementType) -> Option<Conversion> {
    let (name, rounding) = split_rounding(name.strip_prefix("convert_")?);
    let (name, saturate) = name.strip_suffix("_sat").map_or((name, false), |rest| (rest, true));
    let to = OPENCL.type_named(name)?;
    (!saturate || !to.is_float()).then_some(Conversion { from, to, saturate, rounding })
}

pub fn conversion_name(conversion: Conversion, lanes: usize) -> String {
    let to = vector_name(Vector { element: conversion.to, lanes });
    format!("convert_{to}{}{}", if conversion.saturate { "_sat" } else { "" }, rounding_suffix(conversion.rounding))
}

/// Reads a name such as `vload_half` or `vstorea_half_rtz`, for a function whose other type is `element`.
/// These hold a half as its bits, and so need no `cl_khr_fp16`.
pub fn half_storage_named(name: &str, element: ElementType) -> Option<Conversion> {
    let (name, rounding) = split_rounding(name);
    let (from, to) = match (name, element, rounding) {
        ("vload_half" | "vloada_half", F32, None) => (F16, element),
        ("vstore_half" | "vstorea_half", F32 | F64, _) => (element, F16),
        _ => return None,
    };
    Some(Conversion { from, to, saturate: false, rounding })
}

/// Three lanes take the room of four in a vector, but not in the arrays, so they are reached one by one.
fn three_lanes(name: &str) -> [String; 3] {
    [0, 1, 2].map(|lane| format!("all_{name}[3 * i + {lane}]"))
}

/// This and [`store`] avoid `vload` and `vstore`, since a defect in those must not show in every function.
fn load(vector: Vector, name: &str) -> String {
    let whole = vector_name(vector);
    match vector.lanes {
        3 => format!("({whole})({})", three_lanes(name).join(", ")),
        _ => format!("((global const {whole} *)all_{name})[i]"),
    }
}

fn store(vector: Vector, name: &str) -> String {
    let [x, y, z] = three_lanes(name);
    match vector.lanes {
        3 => format!("{x} = {name}.x; {y} = {name}.y; {z} = {name}.z;"),
        _ => format!("((global {} *)all_{name})[i] = {name};", vector_name(vector)),
    }
}

fn call(name: &str, element: ElementType, arguments: &[&str]) -> String {
    operator(name, element, arguments).unwrap_or_else(|| plain_call(name, arguments))
}

fn statements(overload: &Call) -> Vec<Code> {
    let name = overload.name();
    let first = overload.arguments[0];
    let code = match split_rounding(overload.function).0 {
        "vload" => return vector_loads(first),
        "vstore" => return vector_stores(first),
        "vload_half" | "vloada_half" | "vstore_half" | "vstorea_half" => return half_storage(overload),
        "dot_4x8packed" | "dot_acc_sat_4x8packed" => packed_dot(overload),
        // The second result says whether zero and NaN gave what the driver's own macros promise.
        "ilogb" => format!("r = {name}(a); s = ((r == FP_ILOGB0) & 1) + ((r == FP_ILOGBNAN) & 1) * 2;").into(),
        _ if overload.results.len() == 2 => return through_pointers(overload),
        _ => {
            let conversion = conversion_named(overload.function, first.element);
            let name = conversion.map_or(name.into(), |conversion| conversion_name(conversion, first.lanes));
            Code::assign(&call(&name, first.element, overload.argument_names()))
        }
    };
    vec![code]
}

fn packed_dot(overload: &Call) -> Code {
    let [first, second] = [0, 1].map(|index| if overload.arguments[index].element.is_signed() { 's' } else { 'u' });
    let sum = vector_name(overload.results[0]);
    let addend = if overload.arguments.len() == 3 { ", c" } else { "" };
    Code::assign(&format!("{}_{first}{second}_{sum}(as_uint(a), as_uint(b){addend})", overload.function))
}

/// With the second result in private, local and global memory.
fn through_pointers(overload: &Call) -> Vec<Code> {
    let start = format!("r = {}({}", overload.name(), overload.argument_names().join(", "));
    let pointee = vector_name(overload.results[1]);
    let through =
        |space, pointer| format!("{space} {pointee} *p = ({space} {pointee} *){pointer}; {start}, p); s = *p;");
    let mut texts = vec![format!("{start}, &s);"), through("local", "shared")];
    // A vector of three takes the room of four, which the packed array of results does not have.
    texts.extend((overload.results[1].lanes != 3).then(|| through("global", "all_s + i")));
    texts.into_iter().map(|text| (text + &overload.reduce_quotient(OPENCL.rules.quotient_modulus)).into()).collect()
}

/// Declarations of an array `t`, in private and in local memory, where `t + 1` is aligned only for one element.
fn unaligned_arrays(vector: Vector) -> [String; 2] {
    let element = OPENCL.type_name(vector.element);
    [format!("{element} t[{}];", vector.lanes + 1), format!("local {element} *t = (local {element} *)shared;")]
}

fn vector_loads(vector: Vector) -> Vec<Code> {
    let n = vector.lanes;
    let fill: String = (0..n).map(|lane| format!(" t[{}] = a.s{lane:x};", lane + 1)).collect();
    let [private, local] = unaligned_arrays(vector).map(|array| format!("{array}{fill} r = vload{n}(0, t + 1);"));
    vec![format!("r = vload{n}(i, all_a);").into(), private.into(), local.into()]
}

fn vector_stores(vector: Vector) -> Vec<Code> {
    let n = vector.lanes;
    let lanes: Vec<_> = (1..=n).map(|lane| format!("t[{lane}]")).collect();
    let gather = format!("r = ({})({});", vector_name(vector), lanes.join(", "));
    let [private, local] = unaligned_arrays(vector).map(|array| format!("{array} vstore{n}(a, 0, t + 1); {gather}"));
    vec![Code { text: format!("vstore{n}(a, i, all_r);"), stores: true }, private.into(), local.into()]
}

/// With the halves in global and in private memory.
fn half_storage(overload: &Call) -> Vec<Code> {
    let lanes = overload.arguments[0].lanes;
    let (stem, rounding) = split_rounding(overload.function);
    let name = format!("{stem}{}{}", width_suffix(lanes), rounding_suffix(rounding));
    // Vector types may alias a half; a plain `ushort` may not.
    let pair = if lanes == 1 { "ushort2 t[1]".into() } else { format!("ushort{lanes} t[2]") };
    let second = if lanes == 1 { "t[0].y" } else { "t[1]" };
    let mut both: Vec<Code> = if stem.starts_with("vload") {
        let private = format!("{pair}; {second} = a; r = {name}(1, (const half *)t);");
        vec![format!("r = {name}(i, (global const half *)all_a);").into(), private.into()]
    } else {
        let private = format!("{pair}; {name}(a, 1, (half *)t); r = {second};");
        vec![Code { text: format!("{name}(a, i, (global half *)all_r);"), stores: true }, private.into()]
    };
    // Three halves are packed in the global arrays, and take the room of four in the private one. Only the
    // latter suits the aligned functions, and only the former suits the others.
    if lanes == 3 {
        both.remove(if stem.ends_with("a_half") { 0 } else { 1 });
    }
    both
}

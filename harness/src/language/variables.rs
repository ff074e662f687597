//! Whether a program may have variables that outlive a launch. Such a program is built anew for each use.
//!
//! The text decides, since the driver is under test. Macros are not expanded, so where there is doubt the answer is
//! yes: that costs only a build.

use std::collections::HashMap;

use super::tokens::tokens;
use crate::device::{Language, Source};

const CONSTANT: [&str; 5] = ["constant", "__constant", "__constant__", "const", "constexpr"];

/// Each macro's definitions.
type Macros<'a> = HashMap<&'a str, Vec<&'a [&'a str]>>;

pub fn may_have_variables(source: &Source) -> bool {
    let words = || source.options.iter().flat_map(|option| option.split_whitespace());
    let text = source.text.replace("\\\r\n", "").replace("\\\n", "");
    match source.language {
        Language::Ptx => return declares_in_ptx(&text),
        Language::Spirv => return true,
        Language::VulkanC | Language::Glsl | Language::VulkanSpirv => return false,
        // Before OpenCL C 2.0, they must be constant.
        Language::OpenclC if words().any(|word| word.starts_with("-cl-std=CL1.")) => return false,
        Language::CudaCpp if declares_in_ptx(&text) => return true,
        Language::OpenclC | Language::CudaCpp => {}
    }
    // The headers that proofmark finds are in the text by now. Any other may hold anything.
    let has_option = |flags: &[&str]| words().any(|word| flags.iter().any(|flag| word.starts_with(flag)));
    let has_only_toolkit = source.language == Language::CudaCpp && !has_option(&["-I", "--include-path"]);
    if has_option(&["-include", "--include=", "--pre-include"])
        || words().any(|word| word.contains(';') || word.ends_with("=static"))
    {
        return true;
    }
    let tokens = tokens(&text);
    let mut code = Vec::new();
    let mut macros = Macros::new();
    for line in tokens.split(|token| *token == "\n") {
        match line {
            ["#", "include", "<", ..] if has_only_toolkit => {}
            ["#", "include", ..] => return true,
            ["#", "define", body @ ..] if body.contains(&"static") && !body.contains(&"inline") => return true,
            ["#", "define", name, body @ ..] => macros.entry(*name).or_default().push(body),
            ["#", ..] => {}
            _ => code.extend_from_slice(line),
        }
    }
    let means_constant =
        |bodies: &Vec<&[&str]>| bodies.iter().all(|body| matches!(body, [word] if CONSTANT.contains(word)));
    code.iter_mut().filter(|word| macros.get(**word).is_some_and(means_constant)).for_each(|word| *word = "const");

    // A macro that only functions use holds statements, whose semicolons declare nothing lasting.
    let mut pending = vec![&code[..]];
    while let Some(piece) = pending.pop() {
        if declares(piece) {
            return true;
        }
        let mut depth = 0;
        for token in piece {
            depth += i32::from(*token == "{") - i32::from(*token == "}");
            pending.extend((depth == 0).then(|| macros.remove(token)).flatten().into_iter().flatten());
        }
    }
    false
}

/// `.global` as a word of its own, and not as in `ld.global`.
fn declares_in_ptx(text: &str) -> bool {
    let follows_instruction =
        |before: &str| before.ends_with(char::is_alphanumeric) && !before.ends_with("\\n") && !before.ends_with("\\t");
    text.match_indices(".global").any(|(at, _)| !follows_instruction(&text[..at]))
}

fn declares(tokens: &[&str]) -> bool {
    let mut depth = 0usize;
    // The declaration so far, without what its brackets hold.
    let mut outline = Vec::new();
    for &token in tokens {
        match token {
            "static" if depth > 0 => return true,
            "namespace" => return true,
            "{" if outline.ends_with(&["extern", "\""]) => return true,
            "(" | "[" | "{" => {
                outline.extend((depth == 0).then_some(token));
                depth += 1;
            }
            ")" | "]" | "}" if depth == 0 => return true,
            ")" | "]" | "}" => {
                depth -= 1;
                let ends_function = outline.ends_with(&["(", "{"]) && !outline.contains(&"=") && !is_type(&outline);
                if depth == 0 && ends_function {
                    outline.clear();
                }
            }
            _ if depth > 0 => {}
            ";" if is_harmless(&outline) => outline.clear(),
            ";" => return true,
            _ => outline.push(token),
        }
    }
    depth > 0
}

fn is_type(outline: &[&str]) -> bool {
    matches!(outline.first(), Some(&("typedef" | "struct" | "union" | "enum" | "class")))
}

/// Whether a declaration outside any function makes nothing that a kernel can change.
fn is_harmless(outline: &[&str]) -> bool {
    let head = outline.split(|token| *token == "=").next().unwrap_or_default();
    let has = |words: &[&str]| head.iter().any(|token| words.contains(token));
    outline.is_empty()
        || has(&["typedef", "using", "__shared__", "static_assert", "_Static_assert"])
        || (is_type(outline) && head.len() == outline.len() && outline.ends_with(&["{"]))
        || (has(&CONSTANT) && !has(&["*", "<"]) && !outline.windows(2).any(|pair| pair == [",", "*"]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use Language::{CudaCpp, OpenclC, Ptx};

    fn has(language: Language, text: &str) -> bool {
        may_have_variables(&Source::new(language, text.into(), Vec::new()))
    }

    #[test]
    fn each_way_to_declare_a_variable_is_found() {
        for (language, text) in [
            (OpenclC, "global int calls = 40;"),
            (OpenclC, "kernel void k() {} int calls;"),
            (OpenclC, "kernel void k() { static global int calls; }"),
            (OpenclC, "constant int *cursor;"),
            (OpenclC, "constant int one = 1, *cursor;"),
            (OpenclC, "struct S { int a; } s;"),
            (OpenclC, "struct __attribute__((packed)) { const int a; } s = { 1 };"),
            (OpenclC, "#define COUNTER(name) \\\n global int name;\nCOUNTER(a)\nkernel void k() {}"),
            (OpenclC, "#define KEPT static global\nkernel void k() { KEPT int calls; }"),
            (OpenclC, "#define A global int a;\n#define B A\nB"),
            (OpenclC, "#ifdef X\n#define C constant\n#else\n#define C global\n#endif\nC int a = 1;"),
            (OpenclC, "#include \"state.h\""),
            (OpenclC, "constant char s[] = \"/*\"; global int calls; /**/"),
            (CudaCpp, "__device__ int calls;"),
            (CudaCpp, "namespace a { __managed__ int calls; }"),
            (CudaCpp, "extern \"C\" { __device__ int calls; }"),
            (CudaCpp, "__global__ void k() { asm(\".global .u32 calls;\"); }"),
            (Ptx, ".visible .global .align 4 .u32 calls;"),
        ] {
            assert!(has(language, text), "{text}");
        }
    }

    #[test]
    fn plain_programs_have_none() {
        for (language, text) in [
            (OpenclC, include_str!("../../../kernels/portable.h")),
            (
                OpenclC,
                "// global int a;\nstatic int f(int a) { return a; }\nkernel void k(global int *o) { *o = ';'; }",
            ),
            (OpenclC, "typedef struct { int a; } S; struct T { int b; }; constant int table[] = { 1, 2 * 3 };"),
            (OpenclC, "#define C constant\n#define STEP int a = 1;\nC int b = 2; kernel void k() { STEP }"),
            (CudaCpp, "#include <cuda_fp16.h>\nextern __shared__ float s[]; extern \"C\" __global__ void k() {}"),
            (Ptx, "ld.global.u32 %r1, [%rd1];"),
        ] {
            assert!(!has(language, text), "{text}");
        }
    }
}

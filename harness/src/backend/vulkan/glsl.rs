//! Compiles GLSL with a compiler that the user has installed.

use std::fs;
use std::io::{self, ErrorKind};
use std::process::{Command, Output, Stdio};

use crate::device::{Error, Result, Source};

const SHADER: &str = "shader.comp";
const MODULE: &str = "shader.spv";

/// The newest minor version of SPIR-V that every device with Vulkan 1.2 takes.
const USUAL_SPIRV: u8 = 5;

/// A compiler spends most of its short life on a table of built-in functions, and a third of that time on the faults
/// of small pages. This makes glibc use large ones. A user's own setting stays.
const ALLOCATOR: (&str, &str) = ("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=33554432");

struct Compiler {
    program: &'static str,
    /// The arguments that choose a minor version of Vulkan, and one of SPIR-V.
    target: fn(u8, u8) -> String,
}

const COMPILERS: [Compiler; 2] = [
    Compiler {
        program: "glslangValidator",
        target: |vulkan, spirv| format!("--target-env vulkan1.{vulkan} --target-env spirv1.{spirv}"),
    },
    Compiler {
        program: "glslc",
        target: |vulkan, spirv| format!("--target-env=vulkan1.{vulkan} --target-spv=spv1.{spirv}"),
    },
];

/// Runs the first compiler that is installed.
fn run(prepare: impl Fn(&Compiler, &mut Command)) -> Result<(&'static str, Output)> {
    for compiler in &COMPILERS {
        let mut command = Command::new(compiler.program);
        command.envs(std::env::var_os(ALLOCATOR.0).is_none().then_some(ALLOCATOR));
        prepare(compiler, command.stdin(Stdio::null()));
        match command.output() {
            Ok(output) => return Ok((compiler.program, output)),
            // The latter is also what a folder of the PATH gives that this user may not enter.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {}
            Err(error) => return Err(Error::Setup(format!("cannot run {}: {error}", compiler.program))),
        }
    }
    Err(Error::Unsupported(
        "neither glslangValidator nor glslc is on the PATH; install one, such as glslang-tools".into(),
    ))
}

pub fn version() -> Result<Option<String>> {
    let (_, output) = run(|_, command| _ = command.arg("--version"))?;
    Ok(String::from_utf8_lossy(&output.stdout).lines().next().map(String::from))
}

/// The compiler is not the device's, so what it refuses is the case's fault.
pub fn compile(source: &Source) -> Result<Vec<u8>> {
    let trouble = |error: io::Error| Error::Setup(format!("cannot compile the shader: {error}"));
    let folder = tempfile::tempdir().map_err(trouble)?;
    let [shader, module] = [SHADER, MODULE].map(|name| folder.path().join(name));
    fs::write(&shader, &*source.text).map_err(trouble)?;
    let spirv = source.shader.spirv_minor.unwrap_or(USUAL_SPIRV);
    let vulkan = match spirv {
        0 => 0,
        1..=4 => 1,
        5 => 2,
        6.. => 3,
    };
    let (program, output) = run(|compiler, command| {
        command
            .args((compiler.target)(vulkan, spirv).split(' '))
            .args(&source.options)
            .arg(&shader)
            .arg("-o")
            .arg(&module);
    })?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
            .replace(&*shader.to_string_lossy(), SHADER);
        return Err(Error::Setup(format!("{program} refuses the shader:\n{}", log.trim())));
    }
    fs::read(module).map_err(trouble)
}

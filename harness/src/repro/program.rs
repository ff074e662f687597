//! A recording as a C program, which needs only the vendor's own headers.

use std::fmt::Write;
use std::path::Path;

use super::put;
use super::recorder::{Call, Passed};
use crate::device::Language;

const COMMON: &str = include_str!("common.h");

/// Writes the program and its data, and gives the command that builds it.
pub fn write(recording: &[Call], language: Language, folder: &Path) -> anyhow::Result<&'static str> {
    let (calls, choice, command) = match language {
        Language::CudaCpp | Language::Ptx => (
            include_str!("cuda.h"),
            "0",
            "cc repro.c -o repro -I/usr/local/cuda/include -L/usr/local/cuda/lib64 -lcuda -lnvrtc",
        ),
        Language::OpenclC => (include_str!("opencl.h"), "", "cc repro.c -o repro -lOpenCL"),
    };
    let mut body = format!("open_device(argc > 1 ? argv[1] : {});\n", literal(choice));
    for (place, call) in recording.iter().enumerate() {
        let file = |extension: &str, bytes: &[u8]| {
            let name = format!("{place}.{extension}");
            put(&folder.join(&name), bytes).map(|()| literal(&name))
        };
        let _ = match call {
            Call::Allocate(size) => writeln!(body, "Buffer b{place} = allocate({size});"),
            Call::View { whole, range } => {
                writeln!(body, "Buffer b{place} = view(b{whole}, {}, {});", range.start, range.len())
            }
            Call::Write { to, offset, bytes } => writeln!(body, "upload(b{to}, {offset}, {});", file("bin", bytes)?),
            Call::Build(source) => {
                let extension = match source.language {
                    Language::Ptx => "ptx",
                    Language::CudaCpp => "cu",
                    Language::OpenclC => "cl",
                };
                let options: String = source.options.iter().map(|option| literal(option) + ", ").collect();
                writeln!(
                    body,
                    "Program p{place} = build({}, (const char *[]){{{options}NULL}});",
                    file(extension, source.text.as_bytes())?
                )
            }
            Call::Launch { program, entry, global, local, offset, arguments } => {
                let arguments: String =
                    arguments.iter().map(|argument| format!("    {},\n", passed(argument))).collect();
                let [global_list, local, offset] = [Some(global), local.as_ref(), offset.as_ref()].map(sizes);
                writeln!(
                    body,
                    "launch(p{program}, {}, {}, {global_list}, {local}, {offset}, (Argument[]){{\n{arguments}    {{END}}}});",
                    literal(entry),
                    global.len()
                )
            }
            Call::Read { .. } => Ok(()),
            Call::Output { name, from, range, element_size } => {
                let name = literal(&format!("{}.out", crate::text::file_name(name)));
                let size = range.len();
                writeln!(body, "show({name}, download(b{from}, {}, {size}), {size}, {element_size});", range.start)
            }
        };
    }
    let main = format!(
        "#include \"calls.h\"\n\nint main(int argc, char **argv) {{\n{}\n    return 0;\n}}\n",
        crate::text::indent(&body, "    ")
    );
    put(&folder.join("repro.c"), main.as_bytes())?;
    put(&folder.join("calls.h"), format!("{COMMON}\n{calls}").as_bytes())?;
    Ok(command)
}

fn sizes(sizes: Option<&Vec<usize>>) -> String {
    sizes.map_or("NULL".into(), |sizes| {
        format!("(size_t[]){{{}}}", sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", "))
    })
}

fn passed(argument: &Passed) -> String {
    match argument {
        Passed::Buffer(number) => format!("{{VALUE, sizeof(Buffer), &b{number}}}"),
        Passed::Null => "{VALUE, sizeof(Buffer), &(Buffer){0}}".into(),
        Passed::Value(bytes) => format!(
            "{{VALUE, {}, \"{}\"}}",
            bytes.len(),
            bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>()
        ),
        Passed::Local(bytes) => format!("{{LOCAL, {bytes}, NULL}}"),
    }
}

/// A C string. Octal escapes have a fixed length, so no text can run on into code.
fn literal(text: &str) -> String {
    let escaped = text.bytes().map(|byte| {
        if byte.is_ascii_alphanumeric() || b" _-=.,+/:".contains(&byte) {
            char::from(byte).into()
        } else {
            format!("\\{byte:03o}")
        }
    });
    format!("\"{}\"", escaped.collect::<String>())
}

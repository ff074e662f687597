//! A recording as a C program, which needs only the vendor's own headers.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use indexmap::IndexSet;

use super::data::DataFiles;
use super::put;
use super::spelling::{self, extent, host, literal, placement, sizes};
use super::tape::{Call, Output, Read, Region, Tape};
use crate::attempt::Freedom;
use crate::device::{Language, Source};
use crate::text::indent;

/// What a program needs of its API.
pub struct Toolkit {
    pub calls: &'static str,
    /// The device that is opened unless the user names one.
    device: &'static str,
    pub command: &'static str,
}

impl Toolkit {
    pub fn of(language: Language) -> anyhow::Result<Self> {
        Ok(match language {
            Language::CudaCpp | Language::Ptx => Self {
                calls: include_str!("cuda.h"),
                device: "0",
                command: "cc repro.c -o repro -I/usr/local/cuda/include -L/usr/local/cuda/lib64 -lcuda -lnvrtc",
            },
            Language::OpenclC | Language::Spirv => {
                Self { calls: include_str!("opencl.h"), device: "", command: "cc repro.c -o repro -lOpenCL" }
            }
            Language::VulkanC | Language::Glsl | Language::VulkanSpirv => {
                anyhow::bail!("there is no C program for Vulkan")
            }
        })
    }

    /// The first lines of `main`.
    pub fn opening(&self, limit: Duration) -> String {
        let seconds = limit.as_secs_f64().ceil();
        format!("begin(argv[0], {seconds});\nopen_device(argc > 1 ? argv[1] : {});", literal(self.device))
    }
}

/// Gives the file's name, as a C string.
pub fn source_file(source: &Source, files: &mut DataFiles) -> anyhow::Result<String> {
    let extension = match source.language {
        Language::Ptx => "ptx",
        Language::CudaCpp => "cu",
        Language::OpenclC | Language::VulkanC => "cl",
        Language::Spirv | Language::VulkanSpirv => "spv",
        Language::Glsl => "comp",
    };
    files.add(extension, &[source.text.as_bytes(), &source.binary].concat())
}

pub fn build_call(source: &Source, files: &mut DataFiles) -> anyhow::Result<String> {
    Ok(format!("build({}, {})", source_file(source, files)?, spelling::texts(&source.options)))
}

/// Writes the program and its data, and gives the command that builds it.
pub fn write(tape: &Tape, language: Language, limit: Duration, folder: &Path) -> anyhow::Result<String> {
    if let Some((scripts, repetition)) = &tape.scripts {
        return super::commands::write(scripts, *repetition, language, limit, folder);
    }
    let toolkit = Toolkit::of(language)?;
    let files = DataFiles::new(folder);
    let mut writer = Writer { tape, files, output_bytes: tape.output_bytes(), outputs: IndexSet::new() };
    let mut lines = vec![toolkit.opening(limit)];
    for (number, call) in tape.calls.iter().enumerate() {
        lines.push(writer.call(number, call)?);
    }
    lines.push(tape.doubt.as_ref().map_or("conclude();".into(), |doubt| format!("cannot_judge({});", literal(doubt))));
    let declare = |(number, name): (usize, &&str)| {
        let file = literal(&format!("{}.out", crate::text::file_name(name)));
        format!("static Output o{number} = {{.name = {}, .file = {file}}};\n", literal(name))
    };
    let outputs: String = writer.outputs.iter().enumerate().map(declare).collect();
    let body = indent(&lines.join("\n"), "    ");
    let main = format!(
        "#include \"common.h\"\n#include \"calls.h\"\n#include \"judge.h\"\n\n{outputs}\nint main(int argc, char **argv) {{\n{body}\n}}\n"
    );
    let sources = [
        ("repro.c", &*main),
        ("common.h", include_str!("common.h")),
        ("calls.h", toolkit.calls),
        ("judge.h", include_str!("judge.h")),
        ("sha256.h", include_str!("sha256.h")),
    ];
    sources.iter().try_for_each(|(name, text)| put(&folder.join(name), text.as_bytes()))?;
    Ok(toolkit.command.into())
}

struct Writer<'a> {
    tape: &'a Tape,
    files: DataFiles<'a>,
    output_bytes: HashMap<usize, Vec<bool>>,
    outputs: IndexSet<&'a str>,
}

impl<'a> Writer<'a> {
    fn call(&mut self, number: usize, call: &'a Call) -> anyhow::Result<String> {
        Ok(match call {
            Call::Allocate(size) => format!("Buffer b{number} = allocate({size});"),
            Call::AllocatePitched { row_bytes, rows, pitch } => {
                format!("Buffer b{number} = allocate_pitched({row_bytes}, {rows}, {pitch});")
            }
            Call::View { whole, range } => {
                format!("Buffer b{number} = view(b{whole}, {}, {});", range.start, range.len())
            }
            Call::Image { format, pixels } => {
                format!("Buffer b{number} = image({}, {});", spelling::image(format), self.files.add("bin", pixels)?)
            }
            Call::Write { to, region, host: from } => {
                let file = self.files.add("bin", &from.bytes)?;
                let upload = transfer("upload", *to, region, &format!("stage({file}, {})", host(from)));
                format!("{upload}\nstill_staged({file});")
            }
            Call::Build(source) => {
                let names: String =
                    source.cpp_names.iter().map(|name| format!("name_kernel({});\n", literal(name))).collect();
                format!("{names}Program p{number} = {};", build_call(source, &mut self.files)?)
            }
            Call::Launch { program, entry, global, local, offset, arguments } => {
                let arguments: String =
                    arguments.iter().map(|one| format!("    {},\n", spelling::argument(one))).collect();
                let lists = [Some(&global[..]), local.as_deref(), offset.as_deref()].map(sizes).join(", ");
                let entry = literal(entry);
                format!(
                    "launch(p{program}, {entry}, {}, {lists}, (Argument[]){{\n{arguments}    {{END}}}});",
                    global.len()
                )
            }
            Call::Read(read) => self.read(read)?.join("\n"),
        })
    }

    fn read(&mut self, read: &'a Read) -> anyhow::Result<Vec<String>> {
        let bytes = &read.host.bytes;
        // Whatever the read should bring starts out different, so that a read which does nothing is noticed.
        let target = if matches!(read.region, Region::Rectangle(_)) {
            let mut before = bytes.clone();
            read.runs
                .iter()
                .for_each(|(start, run)| before[*start..][..run.len()].iter_mut().for_each(|byte| *byte = !*byte));
            format!("stage({}, {})", self.files.add("bin", &before)?, host(&read.host))
        } else {
            format!("blank({}, {})", bytes.len(), host(&read.host))
        };
        let parts = read.steady_parts(&self.output_bytes);
        let steady = parts.iter().map(|part| &bytes[part.clone()]).collect::<Vec<_>>().concat();
        let buffer = format!("b{}", read.from);
        let title = read.output.as_ref().map_or(buffer.clone(), |output| format!("{buffer}, around {}", output.name));
        let files = [self.files.add_parts(&parts)?, self.files.add("bin", &steady)?].join(", ");
        let mut lines = vec![
            transfer("download", read.from, &read.region, &target),
            format!("as_written({}, {files});", literal(&title)),
        ];
        if let Some(output) = &read.output {
            lines.extend(self.judge(output)?);
        }
        Ok(lines)
    }

    fn judge(&mut self, output: &'a Output) -> anyhow::Result<Vec<String>> {
        let Output { name, parts, element_size, poison, padded, freedom } = output;
        let variable = format!("&o{}", self.outputs.insert_full(name).0);
        let mut lines = vec![format!("take({variable}, {});", self.files.add_parts(parts)?)];
        lines.extend(padded.then(|| format!("clear_fourth_lanes({variable}, {element_size});")));
        if let Some((element, Freedom { defined, any_order })) = freedom {
            let marks = defined.as_ref().map(|defined| defined.iter().map(|it| u8::from(*it)).collect::<Vec<_>>());
            let file = marks.map_or(Ok("NULL".into()), |marks| self.files.add("defined", &marks))?;
            let order = if *any_order { "ANY_ORDER" } else { "SAME_ORDER" };
            lines.push(format!("arrange({variable}, {}, {file}, {order});", spelling::element(*element)));
        }
        // Among values that may move, an unwritten element shows as a wrong one.
        let poison = poison.filter(|_| !freedom.as_ref().is_some_and(|(_, freedom)| freedom.any_order));
        lines.extend(poison.map(|poison| format!("all_written({variable}, {element_size}, {poison:#x});")));
        let mut offset = 0;
        for allowed in self.tape.values.get(name).into_iter().flatten() {
            let files = [self.files.add("expected", &allowed.expected)?, self.files.add_others(allowed)?].join(", ");
            let element = spelling::element(allowed.element);
            let count = allowed.expected.len() / allowed.element.size();
            lines.push(format!(
                "compare({variable}, {offset}, {count}, {}, {element}, {files});",
                literal(&allowed.title)
            ));
            offset += allowed.expected.len();
        }
        if let Some((digest, nans)) = self.tape.digests.get(name) {
            let element = spelling::element(nans.unwrap_or(crate::tensor::ElementType::U8));
            lines.push(format!("has_digest({variable}, {element}, {});", literal(digest)));
        }
        Ok(lines)
    }
}

fn transfer(verb: &str, buffer: usize, region: &Region, host: &str) -> String {
    match region {
        Region::From(offset) => format!("{verb}(b{buffer}, {offset}, {host});"),
        Region::Image(sides) => format!("{verb}_image(b{buffer}, {}, {host});", extent(sides)),
        Region::Rectangle(rectangle) => {
            let ends = [rectangle.from, rectangle.to].map(placement).join(", ");
            format!("{verb}_rectangle(b{buffer}, {}, {ends}, {host});", extent(&rectangle.extent))
        }
    }
}

//! A list of commands as a C program: one line for each step, with the check of its reply.

mod steps;

use std::path::Path;
use std::time::Duration;

use super::data::DataFiles;
use super::program::{Toolkit, build_call};
use super::put;
use super::spelling::{self, extent, literal};
use crate::attempt::{Amount, Contents, Expected, Line, Repetition, Script};
use crate::device::Language;
use crate::device::commands::{Allocation, Flag, Progress, Queue, Residence, Scene};
use crate::text::indent;

/// Writes the program and its data, and gives the command that builds it.
pub fn write(
    scripts: &[Script],
    repetition: Repetition,
    language: Language,
    limit: Duration,
    folder: &Path,
) -> anyhow::Result<String> {
    let toolkit = Toolkit::of(language)?;
    let is_cuda = matches!(language, Language::CudaCpp | Language::Ptx);
    let mut writer = Writer { files: DataFiles::new(folder), is_cuda };
    let mut main =
        String::from("#include \"common.h\"\n#include \"list.h\"\n#include \"objects.h\"\n#include \"queues.h\"\n");
    let mut names = Vec::new();
    for (number, script) in scripts.iter().enumerate() {
        main += &format!("\nstatic void round{number}(void) {{\n{}\n}}\n", indent(&writer.round(script)?, "    "));
        names.push(format!("round{number}"));
    }
    let Repetition { rounds, leak_limit } = repetition;
    let warming = if leak_limit.is_some() { Repetition::WARMING_ROUNDS } else { 0 };
    let lines = [
        toolkit.opening(limit),
        format!(
            "play((Round[]){{{}}}, {}, {rounds}, {warming}, {});",
            names.join(", "),
            names.len(),
            leak_limit.unwrap_or(0)
        ),
        "conclude();".into(),
    ];
    main += &format!("\nint main(int argc, char **argv) {{\n{}\n}}\n", indent(&lines.join("\n"), "    "));
    let sources = [
        ("repro.c", &*main),
        ("common.h", include_str!("../common.h")),
        ("calls.h", toolkit.calls),
        ("list.h", include_str!("list.h")),
        ("objects.h", if is_cuda { include_str!("cuda/objects.h") } else { include_str!("opencl/objects.h") }),
        ("queues.h", if is_cuda { include_str!("cuda/queues.h") } else { include_str!("opencl/queues.h") }),
    ];
    sources.iter().try_for_each(|(name, text)| put(&folder.join(name), text.as_bytes()))?;
    Ok(format!("{} -pthread", toolkit.command))
}

struct Writer<'a> {
    files: DataFiles<'a>,
    is_cuda: bool,
}

impl Writer<'_> {
    fn round(&mut self, Script { scene, lines }: &Script) -> anyhow::Result<String> {
        let mut code = self.scene(scene)?;
        for (place, line) in lines.iter().enumerate() {
            code.push(format!("at({place}, {});", literal(&line.title)));
            code.push(self.line(scene, line)?);
        }
        code.push("end_round();".into());
        Ok(code.join("\n"))
    }

    fn scene(&mut self, scene: &Scene) -> anyhow::Result<Vec<String>> {
        let Scene { own_context, profiles, prints, .. } = scene;
        let mut code = vec![format!(
            "begin_round((Scene){{.own_context = {own_context}, .profiles = {profiles}, .prints = {prints}, .memory = {}, .queues = {}}});",
            scene.memory.len(),
            scene.queues.len()
        )];
        if let Some(source) = &scene.source {
            let entries = spelling::texts(&scene.entries);
            code.push(format!("use_program({}, {entries});", build_call(source, &mut self.files)?));
        }
        for (number, kind) in scene.queues.iter().enumerate() {
            code.push(format!(
                "new_queue({number}, {});",
                if *kind == Queue::InOrder { "IN_ORDER" } else { "OUT_OF_ORDER" }
            ));
        }
        for (number, allocation) in scene.memory.iter().enumerate() {
            code.push(self.allocation(number, allocation)?);
        }
        code.push("scene_is_set();".into());
        Ok(code)
    }

    fn allocation(&mut self, number: usize, Allocation { residence, contents }: &Allocation) -> anyhow::Result<String> {
        let flags = Flag::word(residence.flags());
        let (kind, more) = match residence {
            Residence::Within { whole, bytes } => {
                return Ok(format!("new_part({number}, {whole}, {}, {});", bytes.start, bytes.len()));
            }
            Residence::Host => ("host", String::new()),
            Residence::Buffer(_) => ("buffer", format!(", {flags:#x}")),
            Residence::Image(format, _) if self.is_cuda => {
                let channels = format.channels.count();
                let shape = format!("{}, {}, {channels}", format.extent.len(), extent(&format.extent));
                ("array", format!(", {}, {shape}, {}", format.pixel_bytes(), steps::array_format(format.channel_type)))
            }
            Residence::Image(format, _) => {
                ("image", format!(", {flags:#x}, {}, {}", format.pixel_bytes(), spelling::image(format)))
            }
            Residence::Svm { is_fine } => ("svm", format!(", {is_fine}")),
            Residence::Pool => ("pool", String::new()),
            Residence::Virtual => ("virtual", String::new()),
        };
        Ok(format!("new_{kind}({number}, {}{more});", self.files.add("bin", contents)?))
    }

    fn line(&mut self, scene: &Scene, Line { step, expected, .. }: &Line) -> anyhow::Result<String> {
        let call = steps::call(step, scene, &mut self.files)?;
        Ok(match expected {
            Expected::Success => format!("succeeds({call});"),
            Expected::Anything => format!("(void){call};"),
            Expected::Refusal(statuses) => {
                let own = statuses.iter().filter(|status| status.starts_with("CUDA_") == self.is_cuda);
                format!(
                    "is_refused({call}, (int[]){{{}0}});",
                    own.map(|status| format!("{status}, ")).collect::<String>()
                )
            }
            Expected::Progress { is, patience } => {
                let is = match is {
                    Progress::Pending => "PENDING",
                    Progress::Complete => "COMPLETE",
                    Progress::Failed => "FAILED",
                };
                format!("while (is_still_pending({call}, {is}, {})) continue;", patience.as_secs_f64())
            }
            Expected::Number { is, at_least } => {
                let amount = |amount: Amount| match amount {
                    Amount::Fixed(number) => format!("{number}u"),
                    Amount::Answer(place) => format!("answers[{place}]"),
                };
                let bounds = [("is_number", is), ("is_at_least", at_least)];
                let checks =
                    bounds.into_iter().filter_map(|(check, bound)| Some(format!(" {check}({});", amount((*bound)?))));
                format!("gives_number({call});{}", checks.collect::<String>())
            }
            Expected::Text(text) => format!("gives_text({call}, {});", literal(text)),
            Expected::Contents(Contents { name, elements, guard, .. }) => {
                let file = self.files.add("expected", &[&elements.bytes[..], guard].concat())?;
                format!("gives_bytes({call}, {}, {}, {file});", literal(name), elements.element.size())
            }
        })
    }
}

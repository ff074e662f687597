//! The `[config]` and `[test]` sections of a piglit file.

use std::ops::Range;

use regex_lite::Regex;

use super::argument::Argument;
use super::lines::{Content, Line};
use super::{argument, number};
use crate::keys::Located;
use crate::text::suggest;

const LAUNCH_KEYS: [&str; 7] =
    ["name", "kernel_name", "expect_test_fail", "dimensions", "global_size", "local_size", "global_offset"];
const TEST_KEYS: [&str; 2] = ["arg_in", "arg_out"];
const CONFIG_KEYS: [&str; 10] = [
    "clc_version_min",
    "clc_version_max",
    "platform_regex",
    "device_regex",
    "require_platform_extensions",
    "require_device_extensions",
    "need_image_support",
    "build_options",
    "expect_build_fail",
    "program_source_file",
];

#[derive(Debug, Default)]
pub struct Description {
    pub config: Config,
    /// The name of the whole file, and what its tests inherit.
    pub defaults: Test,
    pub tests: Vec<Test>,
}

#[derive(Clone, Debug, Default)]
pub struct Config {
    /// OpenCL C versions as piglit writes them: 12 is 1.2.
    pub version_min: Option<usize>,
    pub version_max: Option<usize>,
    pub platform: Option<Regex>,
    pub device: Option<Regex>,
    pub extensions: Vec<String>,
    pub needs_images: bool,
    pub options: String,
    pub expect_build_fail: bool,
    pub programs: Vec<(Program, Range<usize>)>,
}

#[derive(Clone, Debug)]
pub enum Program {
    File(String),
    Text(String),
}

#[derive(Clone, Debug)]
pub struct Test {
    pub span: Range<usize>,
    pub name: Option<String>,
    pub kernel: Option<String>,
    pub expect_fail: bool,
    pub dimensions: usize,
    pub global: [usize; 3],
    pub local: Option<[usize; 3]>,
    pub offset: Option<[usize; 3]>,
    pub inputs: Vec<(Argument, Range<usize>)>,
    pub outputs: Vec<(Argument, Range<usize>)>,
}

impl Default for Test {
    /// piglit's manual gives NULL as the default local size, but its runner uses 1 1 1.
    fn default() -> Self {
        Self {
            span: 0..0,
            name: None,
            kernel: None,
            expect_fail: false,
            dimensions: 1,
            global: [1; 3],
            local: Some([1; 3]),
            offset: None,
            inputs: vec![],
            outputs: vec![],
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    None,
    Config,
    Test,
}

pub fn parse(lines: Vec<Line>) -> Result<Description, Vec<Located>> {
    let mut description = Description::default();
    let mut mistakes = Vec::new();
    let mut section = Section::None;
    let mut has_config = false;
    for Line { content, span } in lines {
        let at_line = |message: String| Located::new(span.clone(), message);
        match content {
            Content::Source(text) => {
                description.config.programs.push((Program::Text(text), span));
                section = Section::None;
            }
            Content::Section(name) if name == "config" && !has_config => {
                section = Section::Config;
                has_config = true;
            }
            Content::Section(name) if name == "test" && has_config => {
                description.tests.push(Test { span, name: None, ..description.defaults.clone() });
                section = Section::Test;
            }
            Content::Section(name) if name == "config" || name == "test" => {
                return Err(at_line("one [config] comes first, then any number of [test]".into()).into());
            }
            Content::Section(name) => {
                let help = suggest(&name, ["config", "test", "program source"]);
                return Err(at_line(format!("unknown section [{name}]")).help(help).into());
            }
            Content::Setting { key, value } => mistakes.extend(description.set(section, &key, &value, &span).err()),
        }
    }
    if let (true, Some(test)) = (description.config.expect_build_fail, description.tests.first()) {
        mistakes.push(Located::new(test.span.clone(), "a program that must not build cannot have tests"));
    }
    if mistakes.is_empty() { Ok(description) } else { Err(mistakes) }
}

impl Description {
    fn set(&mut self, section: Section, key: &str, value: &str, span: &Range<usize>) -> Result<(), Located> {
        let at_line = |message: String| Located::new(span.clone(), message);
        let (test, own_keys) = match (section, self.tests.last_mut()) {
            (Section::Config, _) => (&mut self.defaults, CONFIG_KEYS.as_slice()),
            (Section::Test, Some(test)) => (test, TEST_KEYS.as_slice()),
            _ => return Err(at_line(format!("`{key}` belongs to no section"))),
        };
        if key == "program_binary_file" {
            return Err(at_line("program binaries are not supported: one fits a single driver".into()));
        }
        let known = || LAUNCH_KEYS.iter().chain(own_keys).copied();
        if !known().any(|name| name == key) {
            return Err(at_line(format!("unknown key `{key}` in this section")).help(suggest(key, known())));
        }
        if CONFIG_KEYS.contains(&key) { self.config.set(key, value, span) } else { test.set(key, value, span) }
            .map_err(at_line)
    }
}

impl Config {
    fn set(&mut self, key: &str, value: &str, span: &Range<usize>) -> Result<(), String> {
        let pattern =
            |flags: &str| Regex::new(&format!("{flags}{value}")).map_err(|error| format!("bad pattern: {error}"));
        match key {
            "clc_version_min" => self.version_min = Some(version(value)?),
            "clc_version_max" => self.version_max = Some(version(value)?),
            "platform_regex" => self.platform = Some(pattern("(?i)")?),
            "device_regex" => self.device = Some(pattern("")?),
            "need_image_support" => self.needs_images = number::boolean(value)?,
            "build_options" => self.options = value.into(),
            "expect_build_fail" => self.expect_build_fail = number::boolean(value)?,
            "program_source_file" => self.programs.push((Program::File(value.into()), span.clone())),
            // A device lists its platform's extensions too.
            _ => self.extensions.extend(value.split_whitespace().map(String::from)),
        }
        Ok(())
    }
}

impl Test {
    fn set(&mut self, key: &str, value: &str, span: &Range<usize>) -> Result<(), String> {
        let given = (!value.eq_ignore_ascii_case("null")).then_some(value);
        match key {
            "name" => self.name = Some(value.into()),
            "kernel_name" => self.kernel = given.map(String::from),
            "expect_test_fail" => self.expect_fail = number::boolean(value)?,
            "dimensions" => {
                self.dimensions = Some(number::size(value)?)
                    .filter(|count| (1..=3).contains(count))
                    .ok_or("a launch has 1, 2 or 3 dimensions")?
            }
            "global_size" => self.global = sizes(value)?,
            "local_size" => self.local = given.map(sizes).transpose()?,
            "global_offset" => self.offset = given.map(sizes).transpose()?,
            "arg_in" => self.inputs.push((argument::parse(value)?, span.clone())),
            _ => self.outputs.push((argument::parse(value)?, span.clone())),
        }
        Ok(())
    }
}

fn version(value: &str) -> Result<usize, String> {
    Some(number::size(value)?)
        .filter(|version| (10..100).contains(version))
        .ok_or_else(|| format!("expected a version such as 12 for OpenCL C 1.2, found {value}"))
}

fn sizes(value: &str) -> Result<[usize; 3], String> {
    let sizes: Vec<_> = value.split_whitespace().map(number::size).collect::<Result<_, _>>()?;
    sizes.try_into().map_err(|found: Vec<_>| format!("expected three sizes, found {}", found.len()))
}

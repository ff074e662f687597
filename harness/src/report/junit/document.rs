//! The elements of a JUnit file.

use std::io;

use indexmap::IndexMap;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

/// Suites in the order of their first mention.
#[derive(Default)]
pub struct Document(IndexMap<String, Suite>);

#[derive(Default)]
pub struct Suite {
    pub properties: Vec<(&'static str, String)>,
    cases: Vec<Case>,
}

pub struct Case {
    class: String,
    name: String,
    outcome: Outcome,
    pub seconds: Option<f64>,
}

pub enum Outcome {
    Pass,
    /// A pass with something to say.
    Remark(String),
    Other {
        element: &'static str,
        kind: String,
        message: String,
    },
}

pub fn failure(kind: &str, message: &str) -> Outcome {
    Outcome::Other { element: "failure", kind: kind.into(), message: message.into() }
}

pub fn skipped(kind: &str, message: &str) -> Outcome {
    Outcome::Other { element: "skipped", kind: kind.into(), message: message.into() }
}

pub fn error(message: &str) -> Outcome {
    Outcome::Other { element: "error", kind: "error".into(), message: message.into() }
}

type Xml<'a> = Writer<&'a mut dyn io::Write>;

impl Document {
    pub fn suite(&mut self, name: &str) -> &mut Suite {
        self.0.entry(name.into()).or_default()
    }

    pub fn add(&mut self, suite: &str, class: &str, name: &str, outcome: Outcome) -> &mut Case {
        let cases = &mut self.suite(suite).cases;
        cases.push(Case { class: class.into(), name: name.into(), outcome, seconds: None });
        cases.last_mut().expect("one was just added")
    }

    pub fn write(self, name: &str, to: &mut dyn io::Write) -> io::Result<()> {
        let mut xml = Writer::new_with_indent(to, b' ', 4);
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        let cases: Vec<_> = self.0.values().flat_map(|suite| &suite.cases).collect();
        group(&mut xml, "testsuites", name, &cases, |xml| {
            self.0.iter().try_for_each(|(name, suite)| suite.write(name, xml))
        })?;
        writeln!(xml.into_inner())
    }
}

impl Suite {
    fn write(&self, name: &str, xml: &mut Xml) -> io::Result<()> {
        group(xml, "testsuite", name, &Vec::from_iter(&self.cases), |xml| {
            if !self.properties.is_empty() {
                xml.create_element("properties").write_inner_content(|xml| {
                    self.properties.iter().try_for_each(|(name, value)| {
                        let attributes = [("name", *name), ("value", &text(value))];
                        xml.create_element("property").with_attributes(attributes).write_empty().map(drop)
                    })
                })?;
            }
            self.cases.iter().try_for_each(|case| case.write(xml))
        })
    }
}

/// An element that starts with the counts of its cases.
fn group(
    xml: &mut Xml,
    tag: &str,
    name: &str,
    cases: &[&Case],
    inside: impl FnOnce(&mut Xml) -> io::Result<()>,
) -> io::Result<()> {
    let mut group =
        xml.create_element(tag).with_attributes([("name", &*text(name)), ("tests", &cases.len().to_string())]);
    for (attribute, counted) in [("skipped", "skipped"), ("errors", "error"), ("failures", "failure")] {
        let is_counted = |case: &&&Case| matches!(case.outcome, Outcome::Other { element, .. } if element == counted);
        group = group.with_attribute((attribute, &*cases.iter().filter(is_counted).count().to_string()));
    }
    group.write_inner_content(inside).map(drop)
}

impl Case {
    fn write(&self, xml: &mut Xml) -> io::Result<()> {
        let time = self.seconds.map(|seconds| format!("{seconds:.3}"));
        let case = xml
            .create_element("testcase")
            .with_attributes([("name", &*text(&self.name)), ("classname", &text(&self.class))])
            .with_attributes(time.as_deref().map(|time| ("time", time)));
        let (element, attributes, message) = match &self.outcome {
            Outcome::Pass => return case.write_empty().map(drop),
            Outcome::Remark(remark) => ("system-out", Vec::new(), remark),
            Outcome::Other { element, kind, message } => (
                *element,
                vec![("message", text(message.lines().next().unwrap_or(kind))), ("type", text(kind))],
                message,
            ),
        };
        let attributes = attributes.iter().map(|(name, value)| (*name, value.as_str()));
        let inside = |xml: &mut Xml| {
            xml.create_element(element)
                .with_attributes(attributes)
                .write_text_content(BytesText::new(&text(message)))
                .map(drop)
        };
        case.write_inner_content(inside).map(drop)
    }
}

/// Spells out what XML cannot hold.
fn text(text: &str) -> String {
    crate::text::printable(text).replace('\t', "    ").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

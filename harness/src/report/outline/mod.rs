//! What a report says, before it is terminal text, Markdown or a page.

mod comparison;
mod devices;
mod survey;

use serde::Serialize;

use crate::results::Test;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Bad,
    Warning,
    News,
    Good,
    Quiet,
}

pub struct Outline<'a> {
    pub verdict: &'static str,
    pub tone: Tone,
    /// What was judged.
    pub subject: String,
    /// What bears on the verdict apart from single tests, gravest first.
    pub points: Vec<(Tone, String)>,
    pub tables: Vec<Table>,
    /// Gravest first.
    pub kinds: Vec<Kind>,
    pub entries: Vec<Entry<'a>>,
    /// Entries have a result before and one after.
    pub paired: bool,
    /// Timed tests as a text table, or nothing.
    pub timing: String,
}

pub struct Table {
    pub title: &'static str,
    pub header: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
    /// Only the page has it, folded.
    pub is_detail: bool,
}

#[derive(Serialize)]
pub struct Kind {
    pub name: String,
    pub tone: Tone,
    /// A large fleet has entries for only some of them.
    pub count: usize,
    /// Short reports name its tests.
    #[serde(skip)]
    pub is_listed: bool,
}

pub struct Entry<'a> {
    pub kind: usize,
    pub device: &'a str,
    /// The result after, or else the only one.
    pub test: &'a Test,
    /// In a comparison, the results before and after.
    pub sides: [Option<&'a Test>; 2],
    pub remarks: Vec<&'a str>,
}

impl Outline<'_> {
    /// `2 regressed, 40 unchanged`.
    pub fn tally(&self) -> String {
        tally(self.kinds.iter().map(|kind| (kind.count, kind.name.as_str())))
    }

    /// For short reports: each kind worth listing, with its first entries.
    pub fn listed(&self, limit: usize) -> impl Iterator<Item = (&Kind, Vec<&Entry<'_>>)> {
        let kinds = self.kinds.iter().enumerate().filter(|(_, kind)| kind.is_listed);
        kinds.map(move |(index, kind)| {
            (kind, self.entries.iter().filter(|entry| entry.kind == index).take(limit).collect())
        })
    }
}

impl Entry<'_> {
    pub fn name(&self) -> String {
        self.test.name_on(self.device)
    }

    /// The message that explains a grave entry.
    pub fn explanation(&self, kind: &Kind) -> Option<&str> {
        let is_current = self.sides[1].is_some() || self.sides[0].is_none();
        self.test.message.as_deref().filter(|_| is_current && kind.tone <= Tone::Warning)
    }
}

fn tally<'a>(counts: impl Iterator<Item = (usize, &'a str)>) -> String {
    let parts: Vec<_> = counts.map(|(count, name)| format!("{count} {name}")).collect();
    if parts.is_empty() { "no tests".into() } else { parts.join(", ") }
}

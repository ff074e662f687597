//! The content of a report, which terminal text, Markdown and the HTML page each lay out in their own way.

mod comparison;
mod devices;
mod links;
mod survey;

use std::collections::HashMap;

use serde::Serialize;

use super::causes::Sorted;
use crate::results::Test;
use crate::text::{abridged, count};

/// Short reports explain this many tests of each category, in at most this many characters each.
const EXPLAINED: usize = 5;
const EXPLANATION_LENGTH: usize = 1200;

/// How serious something is, most serious first. The page's colours follow it.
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
    /// What bears on the verdict apart from single tests, most serious first.
    pub points: Vec<(Tone, String)>,
    pub causes: Sorted<'a>,
    pub tables: Vec<Table>,
    /// Most serious first.
    pub kinds: Vec<Category>,
    pub entries: Vec<Entry<'a>>,
    /// Entries have a result before and one after.
    pub paired: bool,
    /// Timed tests as a text table, or nothing.
    pub timing: String,
}

pub struct Table {
    pub title: &'static str,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// The cells that the page colours, by row and column.
    pub tones: HashMap<[usize; 2], Tone>,
    /// Only the HTML page shows it, and folds it at first.
    pub is_detail: bool,
    /// Only the HTML page has room for it.
    pub is_wide: bool,
}

impl Table {
    fn new(title: &'static str, header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Self {
        let header = header.iter().map(ToString::to_string).collect();
        Self { title, header, rows: rows.collect(), tones: HashMap::new(), is_detail: false, is_wide: false }
    }

    fn detail(self) -> Self {
        Self { is_detail: true, ..self }
    }
}

/// Tests with the same outcome, such as "regressed" or "skipped".
#[derive(Serialize)]
pub struct Category {
    pub name: String,
    pub tone: Tone,
    /// A large fleet has entries for only some of them.
    pub count: usize,
    /// Short reports name its tests, which no cause does.
    #[serde(skip)]
    pub is_listed: bool,
}

pub struct Entry<'a> {
    /// An index into [`Outline::kinds`].
    pub kind: usize,
    pub device: &'a str,
    /// The result after, or else the only one.
    pub test: &'a Test,
    /// In a comparison, the results before and after.
    pub sides: [Option<&'a Test>; 2],
    pub remarks: Vec<&'a str>,
}

impl Outline<'_> {
    /// `2 regressed, 40 unchanged; 1 cause`.
    pub fn tally(&self) -> String {
        let tests = tally(self.kinds.iter().map(|kind| (kind.count, kind.name.as_str())));
        match self.causes.open.len() {
            0 => tests,
            causes => format!("{tests}; {}", count(causes, "cause")),
        }
    }

    /// How many tests there are, with an entry or without.
    pub fn total(&self) -> usize {
        self.kinds.iter().map(|kind| kind.count).sum()
    }

    /// The tables that short reports show.
    pub fn main_tables(&self) -> impl Iterator<Item = &Table> {
        self.tables.iter().filter(|table| !table.is_detail && !table.is_wide && !table.rows.is_empty())
    }

    /// For short reports: each category worth listing, with its first `limit` tests.
    pub fn listed(&self, limit: usize) -> impl Iterator<Item = (&Category, Vec<Listed>)> {
        self.kinds.iter().enumerate().filter(|(_, kind)| kind.is_listed).map(move |(index, kind)| {
            let entries = self.entries.iter().filter(|entry| entry.kind == index).take(limit).enumerate();
            (
                kind,
                entries.map(|(place, entry)| entry.listed(place < EXPLAINED && kind.tone <= Tone::Warning)).collect(),
            )
        })
    }
}

/// A test in a short report.
pub struct Listed {
    pub name: String,
    pub remarks: String,
    /// Only the first few tests of a serious category have one.
    pub message: Option<String>,
}

impl Entry<'_> {
    fn listed(&self, explain: bool) -> Listed {
        // The message from before an update does not explain why a test is missing after it.
        let is_current = self.sides[1].is_some() || self.sides[0].is_none();
        let message = self.test.message.as_deref().filter(|_| explain && is_current);
        let message = message.map(|message| abridged(message, EXPLANATION_LENGTH));
        Listed { name: self.test.name_on(self.device), remarks: self.remarks.join("; "), message }
    }
}

fn tally<'a>(counts: impl Iterator<Item = (usize, &'a str)>) -> String {
    let parts: Vec<_> = counts.map(|(count, name)| format!("{count} {name}")).collect();
    if parts.is_empty() { "no tests".into() } else { parts.join(", ") }
}

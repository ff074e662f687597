//! The tests as the page's script reads them. Each text is stored once.

use std::borrow::Cow;
use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexSet;
use serde::Serialize;

use super::load::Load;
use crate::report::outline::{Category, Entry, Outline};
use crate::results::{Status, Test, name};
use crate::text::{abridged, printable, some_of};
use crate::verdict::speed::Spread;

/// How many bytes of pictures one page embeds. The most serious tests are served first.
const PICTURE_BUDGET: u64 = 24 << 20;
const LONGEST_NOTE: usize = 8000;

#[derive(Default, Serialize)]
pub struct Data<'a> {
    paired: bool,
    kinds: &'a [Category],
    cases: IndexSet<&'a str>,
    columns: IndexSet<&'a str>,
    texts: IndexSet<String>,
    /// Case, variant, column, kind and the rest.
    tests: Vec<(usize, &'a str, usize, usize, Shown<'a>)>,
    loads: Vec<Load<'a>>,
    #[serde(skip)]
    picture_bytes: u64,
}

#[derive(Default, Serialize)]
struct Shown<'a> {
    /// Title and text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<[usize; 2]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    error: Vec<f32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    time: Vec<[f32; 3]>,
    /// Title and PNG in base 64.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pictures: Vec<(String, String)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    histograms: Vec<(String, &'a [(String, u64)])>,
}

impl<'a> Data<'a> {
    pub fn of(outline: &'a Outline) -> Self {
        let mut data =
            Self { paired: outline.paired, kinds: &outline.kinds, loads: Load::all(outline), ..Self::default() };
        let mut entries: Vec<_> = outline.entries.iter().collect();
        entries.sort_by_key(|entry| entry.kind);
        for entry in entries {
            let case = data.cases.insert_full(&entry.test.case).0;
            let column = data.columns.insert_full(entry.device).0;
            let variant = name::parts(entry.test.variant_name()).nth(1).unwrap_or_default();
            let shown = data.show(entry);
            data.tests.push((case, variant, column, entry.kind, shown));
        }
        data
    }

    fn show(&mut self, entry: &Entry<'a>) -> Shown<'a> {
        let mut shown = Shown::default();
        self.note(&mut shown, "", "Change", entry.remarks.join("\n").into());
        let only = Some(entry.test).filter(|_| !self.paired);
        let sides = [("Before: ", entry.sides[0]), ("After: ", entry.sides[1]), ("", only)];
        for (side, test) in sides.into_iter().filter_map(|(side, test)| Some((side, test?))) {
            shown.error.extend(test.evidence.worst_error.map(|error| error as f32));
            shown.time.extend(Spread::of(test).map(|it| [it.low, it.median, it.high].map(|seconds| seconds as f32)));
            for (title, text) in notes(test) {
                self.note(&mut shown, side, title, text);
            }
            if let Some(sweep) = test.evidence.sweep.as_ref().filter(|sweep| !sweep.histogram.is_empty()) {
                shown.histograms.push((format!("{side}Inputs by their error, in {}", sweep.unit), &sweep.histogram));
            }
            self.add_pictures(&mut shown, side, test);
        }
        shown
    }

    fn note(&mut self, shown: &mut Shown, side: &str, title: &str, text: Cow<str>) {
        if !text.is_empty() {
            let text = if text.len() > LONGEST_NOTE { abridged(&text, LONGEST_NOTE).into() } else { text };
            let texts = [format!("{side}{title}"), printable(&text).into()];
            shown.notes.push(texts.map(|text| self.texts.insert_full(text).0));
        }
    }

    fn add_pictures(&mut self, shown: &mut Shown, side: &str, test: &Test) {
        let mut others = Vec::new();
        for file in &test.evidence.files {
            let path = Path::new(file);
            match self.picture(path) {
                Some(png) => {
                    let title = path.file_stem().unwrap_or_default().to_string_lossy().replace('.', " ");
                    shown.pictures.push((format!("{side}{title}"), BASE64_STANDARD.encode(png)));
                }
                None => others.push(file),
            }
        }
        self.note(shown, side, "Files", some_of(others, 20).into());
    }

    fn picture(&mut self, path: &Path) -> Option<Vec<u8>> {
        path.extension().filter(|ending| *ending == "png")?;
        let file = fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file)?;
        self.picture_bytes = Some(self.picture_bytes + file.len()).filter(|total| *total <= PICTURE_BUDGET)?;
        fs::read(path).ok()
    }
}

fn notes(test: &Test) -> [(&'static str, Cow<'_, str>); 6] {
    let evidence = &test.evidence;
    let outcome = match test.status {
        Status::Pass => "Message",
        Status::Fail => "Failure",
        Status::Crash => "Crash",
        Status::Timeout => "Time-out",
        Status::Error => "Error",
        Status::Skip => "Skip",
    };
    let rerun = test.rerun.as_ref().map(|rerun| rerun.status.to_string());
    [
        (outcome, test.text().into()),
        ("Known failure", test.known_failure.as_deref().unwrap_or_default().into()),
        ("Second try, in a fresh worker", rerun.unwrap_or_default().into()),
        ("Path", evidence.path.as_deref().unwrap_or_default().into()),
        ("Notes", evidence.notes.join("\n").into()),
        ("Sweep", evidence.sweep.as_ref().map(|sweep| sweep.summary()).unwrap_or_default().into()),
    ]
}

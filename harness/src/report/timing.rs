//! Timed tests, with implementations side by side.

use std::io;

use console::{Alignment, measure_text_width, pad_str, truncate_str};
use indexmap::{IndexMap, IndexSet};

use crate::results::{Run, Status, Test, Timing, name};
use crate::text::printable;

/// More implementations than this go on in another table.
const MOST_COLUMNS: usize = 6;
/// Generated kernels are named by long digests.
const LONGEST_HEADING: usize = 24;

struct Timed<'a> {
    test: &'a Test,
    timing: &'a Timing,
    work: String,
    implementation: &'a str,
}

impl<'a> Timed<'a> {
    fn all(run: &'a Run) -> impl Iterator<Item = Self> {
        run.tests.iter().filter_map(|test| {
            let timing = test.evidence.timing.as_deref().filter(|timing| !timing.samples.is_empty())?;
            let work = timing.work.clone().or_else(|| Some(test.variant_name_towards(test.peer.as_ref()?)));
            let work = work.unwrap_or_else(|| name::of_variant(&test.case, &test.variant));
            let implementation = timing.implementation.as_deref().or(test.evidence.path.as_deref());
            Some(Self { test, timing, work, implementation: implementation.unwrap_or(&test.op) })
        })
    }

    fn figure(&self) -> (f64, &'static str) {
        figure(self.timing)
    }

    /// The speed of a wrong answer is never shown without its status.
    fn cell(&self) -> String {
        let (figure, _) = self.figure();
        let decimals = [1000.0, 10.0, 1.0, 0.1].iter().filter(|limit| figure < **limit).count();
        match self.test.status {
            Status::Pass => format!("{figure:.decimals$}"),
            status => format!("{figure:.decimals$} ({status})"),
        }
    }
}

/// The rate if there is one, and else the time, with its unit.
pub(super) fn figure(timing: &Timing) -> (f64, &'static str) {
    let rate = timing.gflops.map(|rate| (rate, "GFLOP/s")).or(timing.gbps.map(|rate| (rate, "GB/s")));
    rate.unwrap_or_else(|| (timing.median().unwrap_or(0.0) * 1e3, "ms"))
}

/// Empty if no test was timed.
pub fn table(run: &Run) -> String {
    let mut groups: IndexMap<_, Vec<Timed>> = IndexMap::new();
    for timed in Timed::all(run) {
        groups.entry((&timed.test.device, &timed.test.op, timed.figure().1)).or_default().push(timed);
    }
    groups.sort_keys();
    let mut tables = Vec::new();
    for ((device, op, unit), tests) in &groups {
        let implementations: IndexSet<_> = tests.iter().map(|timed| timed.implementation).collect();
        for columns in Vec::from_iter(implementations).chunks(MOST_COLUMNS) {
            tables.push(aligned(&rows(&format!("{op} on {device}, median {unit}"), columns, tests)));
        }
    }
    tables.join("\n")
}

/// A heading, then a row for each piece of work; or more, if one implementation did it several times.
fn rows(title: &str, columns: &[&str], tests: &[Timed]) -> Vec<Vec<String>> {
    let mut cells: IndexMap<&str, Vec<Vec<String>>> = IndexMap::new();
    for timed in tests {
        if let Some(column) = columns.iter().position(|name| *name == timed.implementation) {
            cells.entry(&timed.work).or_insert_with(|| vec![Vec::new(); columns.len()])[column].push(timed.cell());
        }
    }
    let headings = columns.iter().map(|name| truncate_str(name, LONGEST_HEADING, "...").into_owned());
    let mut rows = vec![[title.to_string()].into_iter().chain(headings).collect()];
    for (work, columns) in cells {
        for repeat in 0..columns.iter().map(Vec::len).max().unwrap_or(0) {
            let cells = columns.iter().map(|cells| cells.get(repeat).map_or("-", String::as_str).into());
            rows.push([format!("  {work}")].into_iter().chain(cells).collect());
        }
    }
    rows
}

pub(super) fn aligned(rows: &[Vec<String>]) -> String {
    let one_line = |cell: &String| printable(cell).replace(['\n', '\t'], " ");
    let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(one_line).collect()).collect();
    let width = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let side = |column| if column == 0 { Alignment::Left } else { Alignment::Right };
    let line = |row: &Vec<String>| {
        let cells = row.iter().enumerate().map(|(column, cell)| pad_str(cell, widths[column], side(column), None));
        cells.collect::<Vec<_>>().join("  ") + "\n"
    };
    rows.iter().map(line).collect()
}

/// A record for each timed test, with those that did the same work together.
pub fn write_csv(run: &Run, to: &mut dyn io::Write) -> io::Result<()> {
    let mut tests: Vec<_> = Timed::all(run).collect();
    tests.sort_by(|a, b| (&a.test.device, &a.test.op, &a.work).cmp(&(&b.test.device, &b.test.op, &b.work)));
    let mut writer = csv::Writer::from_writer(to);
    writer
        .write_record("device op work implementation status gflops gbps seconds samples clocks_mhz test".split(' '))?;
    for Timed { test, timing, work, implementation } in &tests {
        let words = [&test.device, &test.op, work, *implementation, &test.status.to_string()].map(inert);
        let numbers = [timing.gflops, timing.gbps, timing.median()]
            .map(|number| number.map(|n| n.to_string()).unwrap_or_default());
        let samples: Vec<_> = timing.samples.iter().map(f64::to_string).collect();
        let clocks: Vec<_> = timing.clocks.iter().map(|(clock, mhz)| format!("{clock}={mhz}")).collect();
        let rest = [&samples.join(" "), &clocks.join(" "), &test.name].map(|text| inert(text));
        writer.write_record(words.iter().chain(&numbers).chain(&rest))?;
    }
    writer.flush()
}

/// Text that a spreadsheet will not take for a formula.
fn inert(text: &str) -> String {
    let text = printable(text);
    let quote = if text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with('\t') { "'" } else { "" };
    format!("{quote}{text}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run() -> Run {
        let test = |work: &str, implementation: &str, gflops, status| {
            let work = Some(work.into());
            let implementation = Some(implementation.into());
            let timing =
                Timing { samples: vec![0.5, 1.5], gflops: Some(gflops), work, implementation, ..Timing::default() };
            let mut test =
                Test { name: "t".into(), device: "gpu".into(), op: "gemm".into(), status, ..Test::default() };
            test.evidence.timing = Some(timing.into());
            test
        };
        let tests = vec![
            test("large", "cublas", 51000.4, Status::Pass),
            test("small", "cublas", 1.5, Status::Pass),
            test("large", "=1+1", 20.0, Status::Fail),
            test("small", "cublas", 0.25, Status::Pass),
            Test::default(),
        ];
        Run { tests, ..Run::default() }
    }

    #[test]
    fn implementations_stand_side_by_side() {
        assert_eq!(table(&Run::default()), "");
        insta::assert_snapshot!(table(&run()), @r"
        gemm on gpu, median GFLOP/s  cublas         =1+1
          large                       51000  20.0 (fail)
          small                        1.50            -
          small                       0.250            -
        ");
    }

    #[test]
    fn a_formula_stays_text() {
        let mut csv = Vec::new();
        write_csv(&run(), &mut csv).unwrap();
        assert_eq!(String::from_utf8(csv).unwrap().lines().nth(2), Some("gpu,gemm,large,'=1+1,fail,20,,1,0.5 1.5,,t"));
    }
}

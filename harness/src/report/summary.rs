//! A run in a few lines, for the terminal.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::causes::Sorted;
use crate::device::DeviceInfo;
use crate::results::{Device, Run, Standing, Status, Test};
use crate::text::{count, indent};
use crate::verdict::cause::Causes;
use crate::verdict::links::Links;

const SHOWN_TESTS: usize = 10;
const SHOWN_REASONS: usize = 6;

/// One failure in full.
pub fn failure(test: &Test) -> String {
    format!("{} {}\n{}\n", test.status.to_string().to_uppercase(), test.name, indent(test.text(), "    "))
}

pub fn describe(device: &Device) -> String {
    let info = &device.info;
    let state = info.unavailable.as_ref().map(|why| format!(", {why}")).unwrap_or_default();
    format!("{}: {}, driver {} ({}){state}", device.id, info.name, info.driver, info.nature)
}

/// The causes, each device's counts and skips, then the problems. The last line is the verdict.
pub fn text(run: &Run) -> String {
    let causes = Causes::among(&run.tests);
    let causes = Sorted::of_run(&causes);
    let mut text: String = causes.paragraphs().iter().map(|paragraph| format!("{paragraph}\n\n")).collect();
    let tests_of = |id: &str| run.tests.iter().filter(|test| test.device == id).collect::<Vec<_>>();
    for device in &run.devices {
        let _ =
            writeln!(text, "{}\n{}", describe(device), indent(&device_lines(&tests_of(&device.id)).join("\n"), "  "));
    }
    for (api, why) in &run.absent {
        let skips = tests_of(api).len();
        let skipped = if skips > 0 { format!(", {skips} skipped") } else { String::new() };
        let _ = writeln!(text, "{api}: no device{skipped}\n{}", indent(why, "  "));
    }
    let links = Links::of(run);
    let odd_links = links.odd().map(|link| format!("odd link: {link}")).collect();
    text.extend(abridge(odd_links, SHOWN_TESTS).iter().map(|line| format!("{line}\n")));
    for problem in &run.problems {
        let _ = writeln!(text, "\nproblem: {}", indent(problem, "  ").trim_start());
    }
    format!("{text}\n{}", verdict(run, &causes))
}

fn device_lines(tests: &[&Test]) -> Vec<String> {
    let mut lines = vec![counts(tests)];
    let paths = occurrences(tests.iter().filter(|test| test.status.ran()).filter_map(|it| it.evidence.path.as_ref()));
    let paths: Vec<_> = paths.iter().map(|(path, tests)| format!("{path} ({tests})")).collect();
    if !paths.is_empty() {
        lines.push(format!("paths: {}", paths.join(", ")));
    }
    let fixed = occurrences(tests.iter().filter(|test| test.standing() == Standing::NowPasses).map(|test| &test.name));
    let fixed = fixed.iter().map(|(name, _)| format!("now passes, so take it off the known failures: {name}"));
    lines.extend(abridge(fixed.collect(), SHOWN_TESTS));
    let mut reasons = occurrences(tests.iter().filter(|test| test.status == Status::Skip).map(|test| test.text()));
    reasons.sort_by_key(|(_, tests)| std::cmp::Reverse(*tests));
    let reasons = reasons.iter().map(|(reason, tests)| format!("{tests} skipped: {reason}"));
    lines.extend(abridge(reasons.collect(), SHOWN_REASONS));
    lines
}

/// Each distinct item in ascending order, with how often it occurs.
pub fn occurrences<T: Ord>(items: impl Iterator<Item = T>) -> Vec<(T, usize)> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts.into_iter().collect()
}

fn abridge(mut lines: Vec<String>, shown: usize) -> Vec<String> {
    if lines.len() > shown + 1 {
        let hidden = lines.split_off(shown).len();
        lines.push(format!("and {hidden} more, in results.json"));
    }
    lines
}

fn counts(tests: &[&Test]) -> String {
    let having = |standing| tests.iter().filter(move |test| test.standing() == standing);
    let failed = |status| having(Standing::Failed).filter(|test| test.status == status).count();
    let known = having(Standing::KnownFailure).count();
    let fixed = having(Standing::NowPasses).count();
    let others = [
        (failed(Status::Fail), "failed"),
        (failed(Status::Crash), "crashed"),
        (failed(Status::Timeout), "timed out"),
        (failed(Status::Error), "could not run"),
        (known, if known == 1 { "known failure" } else { "known failures" }),
        (fixed, "passed though listed as failing"),
        (having(Standing::Skipped).count(), "skipped"),
    ];
    let others = others.iter().filter(|(tests, _)| *tests > 0).map(|(tests, word)| format!(", {tests} {word}"));
    format!("{} passed{}", having(Standing::Passed).count(), others.collect::<String>())
}

fn verdict(run: &Run, causes: &Sorted) -> String {
    let failed = !run.problems.is_empty() || run.tests.iter().any(|test| test.standing() == Standing::Failed);
    let word = match (failed, run.finished) {
        (true, _) => "FAILED".into(),
        (false, true) if causes.known.is_empty() => "ok".into(),
        (false, true) => format!("ok apart from {}", causes.known_heading()),
        (false, false) => "UNFINISHED".into(),
    };
    let mut line = format!("{word}: {}", counts(&run.tests.iter().collect::<Vec<_>>()));
    line.extend((!run.problems.is_empty()).then(|| format!(", {}", count(run.problems.len(), "problem"))));
    line.extend((!run.finished).then(|| format!(", {} not run", run.planned.saturating_sub(run.tests.len()))));
    let _ = write!(line, " in {:.1} s", run.seconds);
    line + if run.tested(DeviceInfo::is_accelerator) { "" } else { "; no accelerator was tested" }
}

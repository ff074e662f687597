//! JUnit XML for a fleet and for a comparison.

use std::io;

use quick_junit::TestCaseStatus;

use super::{Document, failure, of_run, skipped, test_case, text};
use crate::results::{Standing, Status};
use crate::verdict::fleet::peers::Aspect;
use crate::verdict::fleet::survey::Survey;
use crate::verdict::gate::{Change, Comparison, Effect};

/// A large fleet does not list its passes, so a test for each device stands for them.
pub fn write_survey(survey: &Survey, to: &mut dyn io::Write) -> io::Result<()> {
    let mut document = of_run(&survey.run, survey.tests());
    if survey.run.tests.len() < survey.tests() {
        for (device, counts) in &survey.counts {
            let status = match counts.get(&Standing::Failed) {
                Some(failed) => failure("fail", &format!("{} failed", crate::text::count(*failed, "test"))),
                None if counts.contains_key(&Standing::Passed) => TestCaseStatus::success(),
                None => skipped("skip", "no test passed"),
            };
            document.add(device, "fleet", &format!("fleet::verdict::{device}"), status);
        }
    }
    for odd in survey.outliers.iter().filter(|odd| odd.aspect == Aspect::Output) {
        let name = format!("fleet::peers::{}", odd.device);
        document.add(&odd.device, "fleet", &name, failure("odd one out", &odd.example));
    }
    document.write("proofmark", to)
}

/// What blocks the update is a failure. A test that fails or does not run, and does not block, is a skip.
pub fn write_comparison(comparison: &Comparison, to: &mut dyn io::Write) -> io::Result<()> {
    let mut document = Document::default();
    for (number, notice) in (1..).zip(&comparison.notices) {
        let status = match notice.effect {
            Effect::Block => failure("problem", &notice.text),
            Effect::Warn | Effect::Allow => skipped("warning", &notice.text),
        };
        document.add("gate", "gate", &format!("gate::notice-{number}"), status);
    }
    for pair in &comparison.devices {
        let status = match pair.effect {
            Effect::Block => failure("blocked", "the update is blocked on this device"),
            _ if pair.was_compared() => TestCaseStatus::success(),
            _ => skipped("not compared", "no test ran on this device both before and after"),
        };
        document.add("gate", "gate", &format!("gate::verdict::{}", pair.label), status);
    }
    for row in &comparison.rows {
        let kind = row.kind();
        let after = row.after.as_deref();
        let findings = row.findings.iter().map(|finding| format!("{}: {}", finding.kind.label(), finding.detail));
        let message = || findings.chain(after.and_then(|test| test.message.clone())).collect::<Vec<_>>().join("\n");
        let passes = after.is_some_and(|test| test.status == Status::Pass) && kind.change != Change::NotComparable;
        let mut case = test_case(&row.latest().case, &row.name(), TestCaseStatus::success());
        match kind.effect {
            Effect::Block => case.status = failure(kind.change.label(), &message()),
            _ if !passes => case.status = skipped(kind.change.label(), &message()),
            _ if kind.change != Change::Unchanged => _ = case.set_system_out(text(&message())),
            _ => {}
        }
        document.suite(&row.device).add_test_case(case);
    }
    document.write("proofmark compare", to)
}

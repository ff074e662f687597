//! Verdicts as JSON, for scripts.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};

use crate::results::{Standing, Status, Test};
use crate::verdict::cause::{Cause, Causes};
use crate::verdict::fleet::survey::{Counts, Survey};
use crate::verdict::gate::{Comparison, Finding};

const FORMAT: u32 = 1;

#[derive(Serialize)]
struct Document<T> {
    #[serde(flatten)]
    head: Value,
    tests: Vec<T>,
}

#[derive(Serialize)]
struct ComparedTest<'a> {
    name: String,
    device: &'a str,
    before: Option<Status>,
    after: Option<Status>,
    #[serde(flatten)]
    finding: &'a Finding,
    #[serde(skip_serializing_if = "Option::is_none")]
    also: Option<&'a Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'a str>,
}

pub fn write_comparison(comparison: &Comparison, to: &mut dyn Write) -> io::Result<()> {
    let mut counts = BTreeMap::<_, usize>::new();
    comparison.counts.iter().for_each(|(kind, count)| *counts.entry(kind.change).or_default() += count);
    let stack = (comparison.stack.iter())
        .map(|(change, places)| json!({ "where": places, "what": change.what, "before": change.before, "after": change.after }));
    let devices = comparison.devices.iter().map(|pair| {
        let [before, after] = [&pair.before, &pair.after].map(|device| {
            device.as_ref().map(|it| json!({ "id": it.id, "name": it.info.name, "driver": it.info.driver, "identity": it.info.identity }))
        });
        json!({ "device": pair.label, "verdict": pair.verdict(), "before": before, "after": after, "counts": pair.counts })
    });
    let head = json!({
        "format": FORMAT,
        "verdict": if comparison.passes() { "passed" } else { "blocked" },
        "counts": counts,
        "notices": comparison.notices,
        "causes": causes(&comparison.causes),
        "stack": Vec::from_iter(stack),
        "devices": Vec::from_iter(devices),
    });
    let tests = comparison.rows.iter().map(|row| ComparedTest {
        name: row.name(),
        device: &row.device,
        before: row.before.as_ref().map(|test| test.status),
        after: row.after.as_ref().map(|test| test.status),
        finding: &row.findings[0],
        also: row.findings.get(1),
        message: row.after.as_ref().and_then(|test| test.message.as_deref()),
    });
    write(head, tests.collect(), to)
}

pub fn write_survey(survey: &Survey, to: &mut dyn Write) -> io::Result<()> {
    let no_tests = Counts::new();
    let devices = survey.run.devices.iter().map(|device| {
        let of_device = survey.counts.get(&device.id).unwrap_or(&no_tests);
        let counts = counts(|standing| of_device.get(&standing).copied().unwrap_or(0));
        let info = &device.info;
        json!({ "id": device.id, "api": info.api, "name": info.name, "driver": info.driver, "identity": info.identity, "counts": counts })
    });
    let head = json!({
        "format": FORMAT,
        "verdict": if survey.is_good() { "passed" } else { "failed" },
        "finished": survey.run.finished,
        "counts": counts(|standing| survey.total(standing)),
        "problems": survey.run.problems,
        "causes": causes(&survey.causes),
        "machines": survey.machines,
        "machines_with_no_accelerator": survey.idle_machines,
        "groups": survey.groups,
        "odd_ones_out": survey.outliers,
        "odd_resources": survey.odd_resources,
        "odd_links": Vec::from_iter(survey.odd_links()),
        "devices": Vec::from_iter(devices),
    });
    write(head, survey.run.tests.iter().collect(), to)
}

fn causes(causes: &Causes) -> Vec<Value> {
    let describe = |cause: &Cause| {
        let Test { name, status, message, signature, .. } = &cause.example;
        json!({
            "title": cause.title(),
            "gravity": cause.gravity(),
            "known_failure": cause.reason,
            "count": cause.count,
            "example": { "name": name, "status": status, "signature": signature, "message": message },
            "tests": cause.tests,
        })
    };
    causes.gravest_first().into_iter().map(describe).collect()
}

fn counts(count: impl Fn(Standing) -> usize) -> Value {
    json!({
        "passed": count(Standing::Passed) + count(Standing::NowPasses),
        "failed": count(Standing::Failed),
        "known_failures": count(Standing::KnownFailure),
        "skipped": count(Standing::Skipped),
    })
}

fn write(head: Value, tests: Vec<impl Serialize>, to: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *to, &Document { head, tests })?;
    writeln!(to)
}

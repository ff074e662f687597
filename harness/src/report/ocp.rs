//! The Open Compute Project's Test and Validation output, version 2.0: one JSON record a line.

use std::collections::HashSet;
use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::device::is_firmware;
use crate::results::{Device, Standing, Status, Test};
use crate::verdict::fleet::peers::Aspect;
use crate::verdict::fleet::survey::Survey;
use crate::verdict::fleet::{Fleet, machine_of};

/// Each test is a step. They are read again from `fleet`, since the survey may not hold them all.
pub fn write(survey: &Survey, fleet: &Fleet, to: &mut dyn Write) -> io::Result<()> {
    let run = &survey.run;
    let started = humantime::parse_rfc3339_weak(&run.started).unwrap_or(SystemTime::UNIX_EPOCH);
    let devices = run.devices.iter().map(|device| device.id.as_str()).collect();
    let mut stream = Stream { to, devices, records: 0, steps: 0, time: humantime::format_rfc3339(started).to_string() };
    stream.record("schemaVersion", json!({ "major": 2, "minor": 0 }))?;
    stream.about_run("testRunStart", start(survey))?;
    let written = fleet.each_run(|_, run| Ok(run.tests.iter().try_for_each(|test| stream.test(test))?));
    written.map_err(|error| error.downcast().unwrap_or_else(io::Error::other))?;
    for odd in &survey.outliers {
        let kind = if odd.aspect == Aspect::Output { "FAIL" } else { "UNKNOWN" };
        let diagnosis = json!({ "verdict": "odd-one-out", "type": kind, "message": odd.example });
        let name = format!("fleet::peers::{}", odd.device);
        stream.step(&name, &odd.device, vec![("diagnosis", diagnosis)], "COMPLETE")?;
    }
    for problem in &run.problems {
        stream.about_run("error", json!({ "symptom": "run-problem", "message": problem }))?;
    }
    let ended = started + Duration::try_from_secs_f64(run.seconds.min(1e9)).unwrap_or_default();
    stream.time = humantime::format_rfc3339_seconds(ended).to_string();
    // The specification allows a result only with the status COMPLETE, and keeps FAIL for hardware that was found wanting.
    let (status, result) = match (survey.is_good(), run.finished && shows_a_fault(survey)) {
        (false, false) => ("ERROR", "NOT_APPLICABLE"),
        (false, true) => ("COMPLETE", "FAIL"),
        _ if survey.idle_machines == survey.machines => ("SKIP", "NOT_APPLICABLE"),
        _ => ("COMPLETE", "PASS"),
    };
    stream.about_run("testRunEnd", json!({ "status": status, "result": result }))
}

/// A run in which no test ran shows none, nor does one that is bad only for tests that could not be carried out.
fn shows_a_fault(survey: &Survey) -> bool {
    let has_passes =
        [Standing::Passed, Standing::NowPasses, Standing::KnownFailure].iter().any(|it| survey.total(*it) > 0);
    let has_failures = survey.causes.gravest_first().iter().any(|cause| cause.example.is_new_failure());
    let disagrees = survey.outliers.iter().any(|odd| odd.aspect == Aspect::Output);
    has_failures || disagrees || (has_passes && !survey.run.problems.is_empty())
}

fn start(survey: &Survey) -> Value {
    let run = &survey.run;
    let command: Vec<_> = run.command.iter().map(|word| crate::text::shell_word(word)).collect();
    let machine = |device: &Device| machine_of(device).unwrap_or(&survey.machines[0]).to_string();
    let hardware = run.devices.iter().map(|device| {
        let mut entry = json!({
            "hardwareInfoId": device.id,
            "name": device.info.name,
            "partType": device.info.nature,
            "computerSystem": machine(device),
        });
        let identity = |key| device.info.identity.get(key);
        for (field, value) in [("serialNumber", identity("serial").or(identity("uuid"))), ("location", identity("pci"))]
        {
            value.into_iter().for_each(|value| entry[field] = json!(value));
        }
        entry
    });
    let software = run.devices.iter().flat_map(|device| {
        let known = device.info.stack.iter().filter_map(|(name, version)| Some((name.as_str(), version.as_ref()?)));
        [("driver", &device.info.driver)].into_iter().chain(known).map(move |(name, version)| {
            json!({
                "softwareInfoId": format!("{}/{name}", device.id),
                "name": name,
                "version": version,
                "softwareType": if is_firmware(name) { "FIRMWARE" } else { "SYSTEM" },
                "computerSystem": machine(device),
            })
        })
    });
    json!({
        "name": "proofmark",
        "version": run.proofmark,
        "commandLine": command.join(" "),
        "parameters": run.selection,
        "dutInfo": {
            "dutInfoId": crate::text::some_of(&survey.machines, 1),
            "hardwareInfos": Vec::from_iter(hardware),
            "softwareInfos": Vec::from_iter(software),
        },
    })
}

struct Stream<'a> {
    to: &'a mut dyn Write,
    devices: HashSet<&'a str>,
    records: u64,
    steps: u64,
    time: String,
}

impl Stream<'_> {
    fn record(&mut self, kind: &str, content: Value) -> io::Result<()> {
        writeln!(self.to, r#"{{"{kind}":{content},"sequenceNumber":{},"timestamp":"{}"}}"#, self.records, self.time)?;
        self.records += 1;
        Ok(())
    }

    fn about_run(&mut self, kind: &str, content: Value) -> io::Result<()> {
        self.record("testRunArtifact", json!({ kind: content }))
    }

    fn step(&mut self, name: &str, device: &str, body: Vec<(&str, Value)>, status: &str) -> io::Result<()> {
        let start = ("testStepStart", json!({ "name": name }));
        let end = ("testStepEnd", json!({ "status": status }));
        for (kind, mut content) in [start].into_iter().chain(body).chain([end]) {
            if ["measurement", "diagnosis"].contains(&kind) && self.devices.contains(device) {
                content["hardwareInfoId"] = json!(device);
            }
            self.record("testStepArtifact", json!({ "testStepId": self.steps.to_string(), kind: content }))?;
        }
        self.steps += 1;
        Ok(())
    }

    fn test(&mut self, test: &Test) -> io::Result<()> {
        let timing = test.evidence.timing.as_deref();
        let measured = [
            ("worst-error", test.evidence.worst_error, "tolerances"),
            ("median-time", timing.and_then(|timing| timing.median()), "s"),
            ("compute-rate", timing.and_then(|timing| timing.gflops), "GFLOP/s"),
            ("data-rate", timing.and_then(|timing| timing.gbps), "GB/s"),
        ];
        let measurement =
            |(name, value, unit): (_, Option<f64>, _)| Some(json!({ "name": name, "value": value?, "unit": unit }));
        let mut body: Vec<_> = measured.into_iter().filter_map(measurement).map(|it| ("measurement", it)).collect();
        let message = test.text();
        let diagnosis =
            |verdict: &str, kind| ("diagnosis", json!({ "verdict": verdict, "type": kind, "message": message }));
        let (outcome, status) = match test.status {
            Status::Skip => (("log", json!({ "severity": "INFO", "message": message })), "SKIP"),
            Status::Error => (("error", json!({ "symptom": "test-not-carried-out", "message": message })), "ERROR"),
            Status::Pass => (diagnosis("conformance-pass", "PASS"), "COMPLETE"),
            // A FAIL diagnosis would contradict a run that passes.
            _ if test.standing() == Standing::KnownFailure => {
                (diagnosis("conformance-known-failure", "UNKNOWN"), "COMPLETE")
            }
            status => (diagnosis(&format!("conformance-{status}"), "FAIL"), "COMPLETE"),
        };
        body.push(outcome);
        self.step(&test.name, &test.device, body, status)
    }
}

//! JUnit XML. Only a test that ran and was right shows as a pass.

#[cfg(feature = "cli")]
pub mod verdicts;

use std::io;
use std::time::Duration;

use indexmap::IndexMap;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::results::{Run, Standing, Status, Test};

pub fn write(run: &Run, to: &mut dyn io::Write) -> io::Result<()> {
    of_run(run, run.tests.len()).write("proofmark", to)
}

fn of_run(run: &Run, results: usize) -> Document {
    let mut document = Document::default();
    for device in &run.devices {
        let info = &device.info;
        for (name, value) in [("name", &info.name), ("driver", &info.driver), ("nature", &info.nature.to_string())] {
            document.suite(&device.id).add_property((name, &*text(value)));
        }
    }
    let unfinished = format!("the run is unfinished: {results} of {} tests have a result", run.planned);
    for (number, problem) in (!run.finished).then_some(&unfinished).into_iter().chain(&run.problems).enumerate() {
        document.add("run", "run", &format!("run::problem-{}", number + 1), failure("problem", problem));
    }
    for test in &run.tests {
        let mut case = test_case(&test.case, &test.name, status(test));
        case.set_time(Duration::try_from_secs_f64(test.seconds).unwrap_or_default());
        document.suite(&test.device).add_test_case(case);
    }
    document
}

fn status(test: &Test) -> TestCaseStatus {
    let message = test.text();
    match (test.standing(), &test.known_failure) {
        (Standing::Passed | Standing::NowPasses, _) => TestCaseStatus::success(),
        (Standing::Skipped, _) => skipped("skip", message),
        (_, Some(reason)) => skipped("known failure", &format!("known failure: {reason}\n{message}")),
        _ if test.status == Status::Error => {
            explained(TestCaseStatus::non_success(NonSuccessKind::Error), "error", message)
        }
        _ => failure(&test.status.to_string(), message),
    }
}

/// Suites in the order of their first mention.
#[derive(Default)]
struct Document(IndexMap<String, TestSuite>);

impl Document {
    fn suite(&mut self, name: &str) -> &mut TestSuite {
        self.0.entry(name.into()).or_insert_with(|| TestSuite::new(text(name)))
    }

    fn add(&mut self, suite: &str, class: &str, name: &str, status: TestCaseStatus) {
        self.suite(suite).add_test_case(test_case(class, name, status));
    }

    fn write(self, name: &str, to: &mut dyn io::Write) -> io::Result<()> {
        let mut report = Report::new(name);
        report.add_test_suites(self.0.into_values());
        report.serialize(to).map_err(io::Error::other)
    }
}

fn test_case(class: &str, name: &str, status: TestCaseStatus) -> TestCase {
    let mut case = TestCase::new(text(name), status);
    case.set_classname(text(class));
    case
}

fn failure(kind: &str, message: &str) -> TestCaseStatus {
    explained(TestCaseStatus::non_success(NonSuccessKind::Failure), kind, message)
}

fn skipped(kind: &str, message: &str) -> TestCaseStatus {
    explained(TestCaseStatus::skipped(), kind, message)
}

fn explained(mut status: TestCaseStatus, kind: &str, message: &str) -> TestCaseStatus {
    status.set_type(kind).set_message(text(message.lines().next().unwrap_or(kind))).set_description(text(message));
    status
}

/// Spells out what XML cannot hold. quick-junit would drop tabs and escapes, and keep U+FFFF.
fn text(text: &str) -> String {
    crate::text::printable(text).replace('\t', "    ").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn xml(run: &Run) -> String {
        let mut bytes = Vec::new();
        write(run, &mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    fn run_of(status: Status, known_failure: Option<&str>, message: &str) -> Run {
        let known_failure = known_failure.map(Into::into);
        let message = Some(message.into());
        Run {
            finished: true,
            tests: vec![Test { status, known_failure, message, ..Test::default() }],
            ..Run::default()
        }
    }

    #[test]
    fn only_a_pass_shows_as_a_pass() {
        let marks = |run: &Run| ["<failure", "<error", "<skipped"].into_iter().find(|mark| xml(run).contains(mark));
        assert_eq!(marks(&run_of(Status::Pass, None, "")), None);
        assert_eq!(marks(&run_of(Status::Skip, None, "")), Some("<skipped"));
        assert_eq!(marks(&run_of(Status::Fail, Some("old"), "")), Some("<skipped"));
        assert_eq!(marks(&run_of(Status::Timeout, None, "")), Some("<failure"));
        assert_eq!(marks(&run_of(Status::Error, None, "")), Some("<error"));
        assert_eq!(marks(&Run { finished: false, ..run_of(Status::Pass, None, "") }), Some("<failure"));
        assert_eq!(marks(&Run { problems: vec!["Xid 79".into()], ..run_of(Status::Pass, None, "") }), Some("<failure"));
    }

    #[test]
    fn text_stays_text() {
        let written = xml(&run_of(Status::Fail, None, "]]></failure><b>\0\x1b[2J\u{ffff}"));
        assert!(written.contains(r"&lt;/failure&gt;&lt;b&gt;\u{0}\u{1b}[2J"), "{written}");
        assert!(!written.contains(['\0', '\x1b', '\u{ffff}']));
    }
}

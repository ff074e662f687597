//! JUnit XML. Only a test that ran and was right shows as a pass.

mod document;
#[cfg(feature = "cli")]
pub mod verdicts;

use std::io;

use self::document::{Document, Outcome, error, failure, skipped};
use crate::results::{Run, Standing, Status, Test};

pub fn write(run: &Run, to: &mut dyn io::Write) -> io::Result<()> {
    of_run(run, run.tests.len()).write("proofmark", to)
}

fn of_run(run: &Run, results: usize) -> Document {
    let mut document = Document::default();
    for device in &run.devices {
        let info = &device.info;
        for (name, value) in [("name", &info.name), ("driver", &info.driver), ("nature", &info.nature.to_string())] {
            document.suite(&device.id).properties.push((name, value.clone()));
        }
    }
    let unfinished = format!("the run is unfinished: {results} of {} tests have a result", run.planned);
    for (number, problem) in (!run.finished).then_some(&unfinished).into_iter().chain(&run.problems).enumerate() {
        document.add("run", "run", &format!("run::problem-{}", number + 1), failure("problem", problem));
    }
    for test in &run.tests {
        document.add(&test.device, &test.case, &test.name, status(test)).seconds = Some(test.seconds);
    }
    document
}

fn status(test: &Test) -> Outcome {
    let message = test.text();
    match (test.standing(), &test.known_failure) {
        (Standing::Passed | Standing::NowPasses, _) => Outcome::Pass,
        (Standing::Skipped, _) => skipped("skip", message),
        (_, Some(reason)) => skipped("known failure", &format!("known failure: {reason}\n{message}")),
        _ if test.status == Status::Error => error(message),
        _ => failure(&test.status.to_string(), message),
    }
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

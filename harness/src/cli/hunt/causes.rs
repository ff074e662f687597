//! Groups findings by cause.
//!
//! Nothing more can be cut from a shrunk kernel. So if it holds all that a smaller failing kernel is made of,
//! the two are taken to have one cause, for which the smaller stands. Where the driver complains, its complaint takes
//! the place of the shape.

use std::fmt;

use crate::op::generate::Shape;
use crate::results::{Kind, Test};
use crate::text::count;

/// How many other shapes a cause keeps a case of.
const MAX_ALIKE: usize = 30;

#[derive(Clone)]
pub struct Cause {
    pub kind: Kind,
    pub shape: Shape,
    pub alike: Vec<Shape>,
    pub test: Test,
    /// What else is known, such as what turning optimisation off does.
    remark: String,
    /// When it was first seen, from the start of the hunt.
    seconds: f64,
    findings: usize,
}

impl Cause {
    pub fn new(kind: Kind, shape: Shape, remark: String, seconds: f64, test: Test) -> Self {
        Self { kind, shape, alike: Vec::new(), test, remark, seconds, findings: 1 }
    }

    fn is_of(&self, device: &str, kind: Kind) -> bool {
        self.test.device == device && self.kind == kind
    }

    /// A known cause never absorbs a new one, nor the reverse.
    fn explains(&self, other: &Self) -> bool {
        let is_as_known = self.test.known_failure.is_some() == other.test.known_failure.is_some();
        self.is_of(&other.test.device, other.kind) && is_as_known && is_within(&self.shape, &other.shape)
    }
}

/// A kernel of conversions alone has an empty shape, which says nothing of other kernels.
pub fn is_within(inner: &Shape, outer: &Shape) -> bool {
    inner == outer || (!inner.is_empty() && inner.is_subset(outer))
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { test, remark, seconds, .. } = self;
        let standing = if test.known_failure.is_some() { "known" } else { "new" };
        let findings = count(self.findings, "finding");
        write!(f, "{standing}: found/{}.toml, {findings} from {seconds:.0} s on. {remark}", test.case)?;
        test.known_failure.iter().try_for_each(|reason| write!(f, ". Known: {reason}"))
    }
}

pub enum Filed {
    /// Nothing of it need be kept.
    Again,
    /// Another shape of a cause that has been seen.
    Alike,
    /// It also explains the causes whose cases have these names.
    New { replaced: Vec<String> },
}

#[derive(Default)]
pub struct Causes(Vec<Cause>);

impl Causes {
    /// Whether a kernel that has not been shrunk holds all that some cause needs.
    pub fn may_explain(&self, device: &str, kind: Kind, shape: &Shape) -> bool {
        self.0.iter().any(|cause| cause.is_of(device, kind) && is_within(&cause.shape, shape))
    }

    /// Counts a finding if one of this very shape has been filed, and tells whether it did.
    pub fn count_again(&mut self, device: &str, kind: Kind, shape: &Shape) -> bool {
        let has_it =
            |cause: &&mut Cause| cause.is_of(device, kind) && (cause.shape == *shape || cause.alike.contains(shape));
        self.0.iter_mut().find(has_it).map(|cause| cause.findings += 1).is_some()
    }

    pub fn file(&mut self, mut new: Cause) -> Filed {
        if self.count_again(&new.test.device, new.kind, &new.shape) {
            return Filed::Again;
        }
        if let Some(cause) = self.0.iter_mut().find(|cause| cause.explains(&new)) {
            cause.findings += 1;
            let has_room = cause.alike.len() < MAX_ALIKE;
            cause.alike.extend(has_room.then_some(new.shape));
            return if has_room { Filed::Alike } else { Filed::Again };
        }
        let explained: Vec<_> = self.0.extract_if(.., |cause| new.explains(cause)).collect();
        let mut replaced = Vec::new();
        for cause in explained {
            new.findings += cause.findings;
            new.seconds = new.seconds.min(cause.seconds);
            new.alike.extend(cause.alike.into_iter().chain([cause.shape]));
            replaced.push(cause.test.case);
        }
        self.0.push(new);
        Filed::New { replaced }
    }

    /// Takes the result of a cause's own case in place of the trial's.
    pub fn confirm(&mut self, test: Test) {
        if let Some(cause) = self.0.iter_mut().find(|cause| cause.test.case == test.case) {
            cause.test = test;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Cause> {
        self.0.iter()
    }

    pub fn tests(&self) -> impl Iterator<Item = Test> {
        self.0.iter().map(|cause| {
            let mut test = cause.test.clone();
            test.evidence.notes.extend([count(cause.findings, "finding"), cause.remark.clone()]);
            test
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(causes: &mut Causes, words: &str, kind: Kind, is_known: bool) -> Filed {
        let test = Test { case: words.into(), known_failure: is_known.then(String::new), ..Test::default() };
        causes.file(Cause::new(kind, words.split_whitespace().map(String::from).collect(), String::new(), 0.0, test))
    }

    #[test]
    fn the_smallest_shape_stands_for_a_cause() {
        let causes = &mut Causes::default();
        let mut wrong = |words| file(causes, words, Kind::WrongValues, false);
        assert!(matches!(wrong("abs shr"), Filed::New { replaced } if replaced.is_empty()));
        assert!(matches!(wrong("abs for shr"), Filed::Alike));
        assert!(matches!(wrong("abs for shr"), Filed::Again));
        assert!(matches!(wrong("neg shr"), Filed::New { .. }));
        assert!(matches!(wrong("abs"), Filed::New { replaced } if replaced == ["abs shr"]));
        assert!(matches!(wrong(""), Filed::New { replaced } if replaced.is_empty()));
        let counts: Vec<_> = causes.iter().map(|cause| (&*cause.test.case, cause.findings)).collect();
        assert_eq!(counts, [("neg shr", 1), ("abs", 4), ("", 1)]);
    }

    #[test]
    fn a_cause_hides_no_other_kind_and_nothing_new() {
        let causes = &mut Causes::default();
        file(causes, "abs", Kind::WrongValues, true);
        assert!(matches!(file(causes, "abs", Kind::Crash, true), Filed::New { .. }));
        assert!(matches!(file(causes, "abs neg", Kind::WrongValues, false), Filed::New { .. }));
    }
}

//! Why a test did not pass.

use std::fmt;

use super::{Detail, Finding, Kind};
use crate::device;
use crate::results::Status;

#[derive(Clone, Debug)]
pub enum Fault {
    /// The device is at fault, in at least one way.
    Failed(Vec<Finding>),
    /// Something that the device never claimed is absent.
    Skip(String),
    /// The test could not be carried out. This says nothing of the device.
    Error(String),
}

impl Fault {
    pub fn new(kind: Kind, subject: &str, detail: Detail) -> Self {
        let subject = subject.into();
        Self::Failed(vec![Finding { kind, subject, detail, unlisted: 0, context: Vec::new(), notes: Vec::new() }])
    }

    /// A failure that has no elements to count.
    pub fn because(kind: Kind, text: impl Into<String>) -> Self {
        Self::new(kind, "", Detail::Text(text.into()))
    }

    /// A broken rule that is not about values.
    pub fn misbehaviour(text: impl Into<String>) -> Self {
        Self::because(Kind::WrongBehaviour, text)
    }

    /// Both failures as one. A skip or an error counts only if the other is no failure.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Failed(first), Self::Failed(second)) => Self::Failed([first, second].concat()),
            (_, failed @ Self::Failed(_)) => failed,
            (first, _) => first,
        }
    }

    /// All the faults among `outcomes`, as one.
    pub fn gather(outcomes: impl IntoIterator<Item = Result<(), Self>>) -> Result<(), Self> {
        outcomes.into_iter().filter_map(Result::err).reduce(Self::and).map_or(Ok(()), Err)
    }

    /// Says what was being done.
    pub fn within(mut self, context: impl Into<String>) -> Self {
        match &mut self {
            Self::Failed(findings) => findings[0].context.insert(0, context.into()),
            Self::Skip(text) | Self::Error(text) => *text = format!("{}: {text}", context.into()),
        }
        self
    }

    /// Adds what else is known, below the rest.
    pub fn noting(mut self, note: impl Into<String>) -> Self {
        match &mut self {
            Self::Failed(findings) => findings.last_mut().expect("a failure has a finding").notes.push(note.into()),
            Self::Skip(text) | Self::Error(text) => *text += &format!("\n{}", note.into()),
        }
        self
    }

    /// See [`Finding::unlisted`].
    pub fn counting(mut self, unlisted: u64) -> Self {
        if let Self::Failed(findings) = &mut self {
            findings[0].unlisted += unlisted;
        }
        self
    }

    /// The gravest kind among the findings, if the device is at fault.
    pub fn kind(&self) -> Option<Kind> {
        match self {
            Self::Failed(findings) => findings.iter().map(|finding| finding.kind).max(),
            Self::Skip(_) | Self::Error(_) => None,
        }
    }

    pub fn status(&self) -> Status {
        match self {
            Self::Failed(_) => self.kind().map_or(Status::Fail, Kind::status),
            Self::Skip(_) => Status::Skip,
            Self::Error(_) => Status::Error,
        }
    }

    /// Whether the worker must be replaced before another test.
    pub fn spoils_worker(&self) -> bool {
        self.kind() >= Some(Kind::OutOfMemory)
    }

    /// Whether the device was wrong, and can go on.
    pub fn is_wrong_answer(&self) -> bool {
        self.kind().is_some() && !self.spoils_worker()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Failed(findings) => {
                f.write_str(&findings.iter().map(Finding::to_string).collect::<Vec<_>>().join("\n"))
            }
            Self::Skip(text) | Self::Error(text) => f.write_str(text),
        }
    }
}

impl std::error::Error for Fault {}

impl From<device::Error> for Fault {
    fn from(error: device::Error) -> Self {
        let text = error.to_string();
        match error {
            device::Error::Unsupported(_) => Self::Skip(text),
            device::Error::Build(_) => Self::because(Kind::BuildError, text),
            device::Error::Refused(_) => Self::because(Kind::Refused, text),
            device::Error::OutOfMemory(_) => Self::because(Kind::OutOfMemory, text),
            device::Error::Poisoned(_) => Self::because(Kind::LostContext, text),
            device::Error::Busy(_) => Self::Error(format!("the device is busy: {text}")),
            device::Error::Setup(_) => Self::Error(text),
        }
    }
}

impl From<std::io::Error> for Fault {
    fn from(error: std::io::Error) -> Self {
        Self::Error(error.to_string())
    }
}

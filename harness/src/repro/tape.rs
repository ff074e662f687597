//! What a recording holds. Buffers, images and programs go by their place among the calls.

use std::collections::HashMap;
use std::ops::Range;

use crate::attempt::{Allowed, Freedom, Repetition, Script};
use crate::device::{ImageFormat, Rectangle, Sampler, Source};
use crate::tensor::ElementType;

#[derive(Default)]
pub struct Tape {
    pub calls: Vec<Call>,
    /// What each output may hold, by its name.
    pub values: HashMap<String, Vec<Allowed>>,
    /// Each output's digest, and the type whose NaNs it counts as equal.
    pub digests: HashMap<String, (String, Option<ElementType>)>,
    /// A list of commands, in place of all the above.
    pub scripts: Option<(Vec<Script>, Repetition)>,
    /// Why the calls and their checks cannot give the test's verdict.
    pub doubt: Option<String>,
}

pub enum Call {
    Allocate(usize),
    AllocatePitched {
        row_bytes: usize,
        rows: usize,
        pitch: usize,
    },
    View {
        whole: usize,
        range: Range<usize>,
    },
    Image {
        format: ImageFormat,
        pixels: Vec<u8>,
    },
    Write {
        to: usize,
        region: Region,
        host: Host,
    },
    Build(Source),
    Launch {
        program: usize,
        entry: String,
        global: Vec<usize>,
        local: Option<Vec<usize>>,
        offset: Option<Vec<usize>>,
        arguments: Vec<Passed>,
    },
    Read(Read),
}

pub enum Passed {
    Buffer(usize),
    Null,
    Value(Vec<u8>),
    Local(usize),
    Sampler(Sampler),
}

/// The part of a buffer or an image that a transfer reaches.
pub enum Region {
    From(usize),
    Rectangle(Rectangle),
    Image(Vec<usize>),
}

/// The host's end of a transfer, as the transfer leaves it if no kernel has run.
pub struct Host {
    pub bytes: Vec<u8>,
    pub pinned: bool,
    /// How far it lies from an aligned address.
    pub skew: usize,
}

pub struct Read {
    pub from: usize,
    pub region: Region,
    pub host: Host,
    /// The allocation that `from` is, or is a view of.
    pub whole: usize,
    /// Each run of bytes: where it starts on the host, and where it lies in `whole`.
    pub runs: Vec<(usize, Range<usize>)>,
    pub output: Option<Output>,
}

pub struct Output {
    pub name: String,
    /// Where its elements lie on the host.
    pub parts: Vec<Range<usize>>,
    pub element_size: usize,
    pub poison: Option<u64>,
    pub padded: bool,
    /// The elements' type, and what is free among them, if anything is.
    pub freedom: Option<(ElementType, Freedom)>,
}

impl Output {
    pub fn size(&self) -> usize {
        self.parts.iter().map(Range::len).sum()
    }
}

impl Tape {
    pub fn reads(&self) -> impl Iterator<Item = &Read> {
        self.calls.iter().filter_map(|call| if let Call::Read(read) = call { Some(read) } else { None })
    }

    /// An output that neither values nor a digest cover whole.
    pub fn unchecked_output(&self) -> Option<&Output> {
        self.reads().filter_map(|read| read.output.as_ref()).find(|output| {
            let values = self.values.get(&output.name).map_or(&[][..], Vec::as_slice);
            let covered: usize = values.iter().map(|allowed| allowed.expected.len()).sum();
            let has_digest_alone = values.is_empty() && self.digests.contains_key(&output.name);
            !has_digest_alone && (covered != output.size() || values.iter().any(|allowed| allowed.has_gap))
        })
    }

    /// For each allocation that holds an output, which of its bytes do.
    pub fn output_bytes(&self) -> HashMap<usize, Vec<bool>> {
        let mut marks = HashMap::<_, Vec<_>>::new();
        for (read, output) in self.reads().filter_map(|read| Some((read, read.output.as_ref()?))) {
            let mut on_host = vec![false; read.host.bytes.len()];
            output.parts.iter().for_each(|part| on_host[part.clone()].fill(true));
            let marks = marks.entry(read.whole).or_default();
            for (start, run) in &read.runs {
                marks.resize(marks.len().max(run.end), false);
                marks[run.clone()].copy_from_slice(&on_host[*start..][..run.len()]);
            }
        }
        marks
    }
}

impl Read {
    /// The parts of the host's bytes that no kernel may change: all but those that `output_bytes` marks.
    pub fn steady_parts(&self, output_bytes: &HashMap<usize, Vec<bool>>) -> Vec<Range<usize>> {
        let mut on_host = vec![false; self.host.bytes.len()];
        let marks = output_bytes.get(&self.whole).map_or(&[][..], Vec::as_slice);
        for (start, run) in &self.runs {
            let known = &marks[run.start.min(marks.len())..run.end.min(marks.len())];
            on_host[*start..][..known.len()].copy_from_slice(known);
        }
        let mut end = 0;
        let steady = |alike: &[bool]| {
            end += alike.len();
            (!alike[0]).then_some(end - alike.len()..end)
        };
        on_host.chunk_by(|a, b| a == b).filter_map(steady).collect()
    }
}

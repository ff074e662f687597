//! One file, read into its variants.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use super::discover::{CaseFile, CaseFormat};
use super::fingerprint::Fingerprint;
use super::golden::Goldens;
use super::header::Header;
use super::{Options, header, import};
use crate::attempt::TimingKeys;
use crate::keys::{
    Diagnostics, Files, Inlined, Located, Matrix, Node, Point, SharedLists, UsedFile, Value, variant_name,
};
use crate::op::Operation;
use crate::text::suggest;
use crate::{keys, op};

const MAX_EXTENDS: usize = 8;
/// Once this many variants of a case have mistakes, the others are not read.
const MAX_WRONG_VARIANTS: usize = 200;

pub struct Case {
    pub file: CaseFile,
    pub variants: Vec<Variant>,
    pub goldens: Goldens,
    /// A digest of the keys that all variants share.
    content: String,
}

pub struct Variant {
    pub name: String,
    pub header: Header,
    pub operation: Box<dyn Operation>,
    pub files: Vec<Arc<UsedFile>>,
    pub inlined: Vec<Inlined>,
    /// The variant's own matrix values.
    pub point: Vec<(String, Value)>,
    fingerprint: OnceLock<String>,
}

impl Variant {
    /// Takes over the files that were found through `files` since the last variant.
    pub fn new(name: String, header: Header, operation: Box<dyn Operation>, files: &Files) -> Self {
        Self {
            name,
            header,
            operation,
            files: files.take_used(),
            inlined: files.take_inlined(),
            point: Vec::new(),
            fingerprint: OnceLock::new(),
        }
    }

    /// How the variant is timed, if it is.
    pub fn timing(&self) -> Option<TimingKeys> {
        let timing = self.header.timing.or_else(|| self.operation.timed_by_default().then(TimingKeys::default));
        timing.filter(|timing| timing.repeats() > 0)
    }
}

impl Case {
    pub fn load(file: CaseFile, options: &Options) -> Result<Self, Diagnostics> {
        let text = file.place.text().map_err(|error| Diagnostics::about(&file.place, error))?;
        let mut files = Files::new(&file.place, &file.root);
        files.golden_values = file.golden_values().0;
        let imported = |variants| (variants, crate::tensor::sha256(text.as_bytes()));
        let read = match file.format {
            CaseFormat::Toml => read_toml(&text, &mut files),
            CaseFormat::Piglit => import::piglit::load(&text, &files).map(imported),
            CaseFormat::Amber => import::amber::load(&text, &files).map(imported),
            CaseFormat::Fluster => import::fluster::load(&text, &files, options).map(imported),
        };
        let (variants, content) = read.map_err(|mistakes| Diagnostics::in_file(&file.place, &text, mistakes))?;
        let uses_golden = variants.iter().any(|variant| variant.operation.uses_golden());
        let goldens = if uses_golden { Goldens::load(&file.golden())? } else { Goldens::default() };
        let mut case = Self { file, variants, goldens, content };
        case.adopt_goldens_without_headers();
        Ok(case)
    }

    /// A golden from a release whose fingerprints left headers out holds until it is blessed again.
    fn adopt_goldens_without_headers(&mut self) {
        for variant in self.variants.iter().filter(|variant| !variant.inlined.is_empty()) {
            // A fingerprint reads every data file, so none is taken for a variant with no golden.
            let Some(golden) = self.goldens.variants.get(&variant.name) else { continue };
            if golden.case == self.fingerprint_without_headers(variant).finish() {
                let current = self.fingerprint(variant).into();
                self.goldens.variants.entry(variant.name.clone()).and_modify(|golden| golden.case = current);
            }
        }
    }

    /// The values that the variant's golden holds, as bytes for each output. There are none if it is missing or stale.
    pub fn golden_values(&self, variant: &Variant) -> Result<Vec<Vec<u8>>, String> {
        let Ok(digests) = self.goldens.current(&variant.name, self.fingerprint(variant)) else { return Ok(Vec::new()) };
        let read = |output: &str| self.file.golden_values().read(digests.get(output).map_or("", String::as_str));
        variant.operation.golden_values().into_iter().map(read).collect()
    }

    /// A digest of all that decides what the variant computes: keys, matrix values and files.
    pub fn fingerprint<'a>(&self, variant: &'a Variant) -> &'a str {
        variant.fingerprint.get_or_init(|| {
            let mut fingerprint = self.fingerprint_without_headers(variant);
            for headers in variant.inlined.iter().flat_map(|source| &source.headers) {
                fingerprint.text(headers);
            }
            fingerprint.finish()
        })
    }

    fn fingerprint_without_headers(&self, variant: &Variant) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        fingerprint.text(&self.content).text(&variant.name);
        for (_, value) in &variant.point {
            fingerprint.value(value);
        }
        for file in &variant.files {
            fingerprint.text(file.digest());
        }
        fingerprint
    }
}

/// The case's keys, with those of the case that it extends filled in.
pub fn read_tree(text: &str, files: &mut Files) -> Result<Node, Vec<Located>> {
    let mut root = Node::parse(text)?;
    let Some(Node { span, value }) = root.remove("extends") else { return Ok(root) };
    let mistake = |message: String| vec![Located::new(span.clone(), message)];
    let mut next = Some(value);
    for _ in 0..MAX_EXTENDS {
        let Some(name) = next else { break };
        let name = format!("{}.toml", name.to_string().trim_end_matches(".toml"));
        let place = files.find("extends", &name).map_err(|found| found.at(&span))?.place.clone();
        let base_text = place.text().map_err(|error| mistake(format!("cannot read {place}: {error}")))?;
        let mut base = Node::parse(&base_text)
            .map_err(|found| mistake(format!("{place} is not valid TOML: {}", found[0].message)))?;
        next = base.remove("extends").map(|node| node.value);
        root.inherit(base, &span);
        files.base = Some(place.parent());
    }
    files.take_used();
    if next.is_some() {
        Err(mistake(format!("cases extend one another more than {MAX_EXTENDS} deep, or in a circle")))
    } else {
        Ok(root)
    }
}

fn read_toml(text: &str, files: &mut Files) -> Result<(Vec<Variant>, String), Vec<Located>> {
    let mut root = read_tree(text, files)?;
    let matrix = root.remove("matrix").map(|node| Matrix::parse(&node, files)).transpose()?.unwrap_or_default();
    let points = matrix.points()?;
    let entries = if let Value::Table(entries) = root.value { entries } else { Vec::new() };
    let (header, body) = entries.into_iter().partition(|entry| header::KEYS.contains(&entry.key.as_str()));
    let header = Node { span: 0..0, value: Value::Table(header) };
    let body = Node { span: 0..0, value: Value::Table(body) };
    let _shared = SharedLists::below(&body);

    let mut variants = Vec::new();
    let mut mistakes = Vec::new();
    let mut seen = HashSet::new();
    let mut wrong = 0;
    for point in &points {
        if wrong == MAX_WRONG_VARIANTS {
            break;
        }
        match read_variant(&header, &body, point, files) {
            Ok(variant) => variants.push(variant),
            Err(found) => {
                wrong += 1;
                // A mistake that many variants share is reported once, for the first of them.
                let fresh: Vec<_> = found.into_iter().filter(|mistake| !seen.contains(&mistake.span)).collect();
                seen.extend(fresh.iter().map(|mistake| mistake.span.clone()));
                mistakes.extend(fresh.into_iter().map(|mistake| (variant_name(point), mistake)));
            }
        }
    }
    if mistakes.is_empty() {
        return Ok((variants, Fingerprint::default().value(&body.value).finish()));
    }
    // If every variant is wrong, the mistake is the case's, and naming one would mislead.
    for (variant, mistake) in mistakes.iter_mut().filter(|_| wrong < points.len()) {
        mistake.message += &format!(" (in variant {variant})");
    }
    Err(mistakes.into_iter().map(|(_, mistake)| mistake).collect())
}

fn read_variant(header: &Node, body: &Node, point: &Point, files: &Files) -> Result<Variant, Vec<Located>> {
    let kinds = || op::KINDS.iter().map(|kind| kind.name);
    let Some(op) = header.value.entry("op") else {
        let misspelt =
            body.value.entries().iter().find(|entry| kinds().any(|kind| kind == entry.node.value.to_string()));
        let help = format!("add `op = ...` before the first table; {}", suggest("", kinds()));
        let span = misspelt.map_or(0..0, |entry| entry.key_span.clone());
        return Err(Located::new(span, "the key `op` is missing").help(help).into());
    };
    let name = op.node.value.to_string();
    let unknown = || Located::new(op.node.span.clone(), format!("unknown operation `{name}`"));
    let operation = match op::KINDS.iter().find(|kind| kind.name == name) {
        Some(kind) => (kind.read)(body, point, &header::KEYS, files),
        None => Err(unknown().help(suggest(&name, kinds())).into()),
    };
    let operation = operation.and_then(|operation| {
        let unused = header::LEEWAY_KEYS.into_iter().filter(|key| operation.leeway_key() != Some(key));
        match unused.filter_map(|key| header.value.entry(key)).next() {
            Some(entry) => {
                Err(Located::new(entry.key_span.clone(), format!("`{name}` takes no `{}`", entry.key)).into())
            }
            None => Ok(operation),
        }
    });
    match (keys::read::<Header>(header, point, &[]), operation) {
        (Ok(header), Ok(operation)) => {
            let values = point.iter().map(|(name, value)| (name.to_string(), (*value).clone())).collect();
            Ok(Variant { point: values, ..Variant::new(variant_name(point), header, operation, files) })
        }
        (header, operation) => Err(header.err().into_iter().chain(operation.err()).flatten().collect()),
    }
}

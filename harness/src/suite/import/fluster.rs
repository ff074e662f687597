//! fluster's suite files. Each vector is a variant, checked against its published MD5.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Component, Path};
use std::time::Duration;

use serde::Deserialize;

use crate::attempt::{Attempt, Fault};
use crate::device::decode::Codec;
use crate::device::{Api, Device, Needs, Service};
use crate::keys::{Files, Located, MAX_MISTAKES, Place, Seconds};
use crate::op::Operation;
use crate::op::decode::{Decoding, Md5, Stream};
use crate::suite::{Header, Options, Variant};

/// The longest vectors take minutes in software.
const TIME_LIMIT: Duration = Duration::from_secs(600);
/// How much of a file is read to recognise it. Only a name and a short description precede the vectors.
const HEAD_BYTES: u64 = 16 << 10;

/// Parts of the names of the suites that have vectors for upper layers.
const SCALABLE_SUITES: [&str; 3] = ["SVC", "SHVC", "3D-HEVC"];

#[derive(Deserialize)]
struct SuiteFile {
    name: String,
    codec: String,
    description: Option<String>,
    test_vectors: Vec<Vector>,
}

#[derive(Deserialize)]
struct Vector {
    name: String,
    input_file: String,
    result: String,
}

pub fn claims(place: &Place) -> io::Result<bool> {
    let mut head = Vec::new();
    if place.name().to_ascii_lowercase().ends_with(".json") {
        place.open()?.take(HEAD_BYTES).read_to_end(&mut head)?;
    }
    // Without its zeros, UTF-16 reads well enough for this.
    Ok(String::from_utf8_lossy(&head).replace('\0', "").contains("\"test_vectors\""))
}

pub fn load(text: &str, files: &Files, options: &Options) -> Result<Vec<Variant>, Vec<Located>> {
    let suite: SuiteFile = serde_json::from_str(text).map_err(|error| {
        let line: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let at = line + error.column().saturating_sub(1);
        vec![Located::new(at..at + 1, format!("this is not a fluster suite file: {error}"))]
    })?;
    let mistake = |word: &str, message: String| {
        let at = text.rfind(&format!("\"{word}\"")).map_or(0..0, |at| at..at + word.len() + 2);
        Located::new(at, message)
    };
    let folders = match &options.resources {
        Some(folder) if !folder.is_dir() => {
            return Err(vec![Located::new(0..0, format!("--resources: {} is not a folder", folder.display()))]);
        }
        Some(folder) => vec![Place::disk(folder)],
        None => usual_resources(files.case),
    };
    let header = Header {
        about: suite.description.clone(),
        rule: Some(format!("the MD5 that fluster's {} gives for the decoded frames", suite.name)),
        op: "decode".into(),
        timeout: Some(Seconds(TIME_LIMIT)),
        ..Header::default()
    };
    let mut variants = Vec::new();
    let mut mistakes = Vec::new();
    let mut names = HashSet::new();
    for vector in &suite.test_vectors {
        if mistakes.len() >= MAX_MISTAKES {
            break;
        }
        let name = vector.name.replace(|c: char| c.is_whitespace() || c.is_control() || c == ':', "_");
        if !names.insert(name.clone()) {
            mistakes.push(mistake(&vector.name, format!("two vectors are called `{name}`")));
        }
        match operation(&suite, vector, &folders) {
            Ok(operation) => variants.push(Variant::new(name, header.clone(), operation, files)),
            Err(message) => mistakes.push(mistake(&vector.name, message)),
        }
    }
    if suite.test_vectors.is_empty() {
        mistakes.push(mistake("test_vectors", "the suite has no vectors, so it tests nothing".into()));
    }
    if mistakes.is_empty() { Ok(variants) } else { Err(mistakes) }
}

/// Where vectors are looked for: beside `test_suites` in a checkout, beside the file, in the working
/// folder, and where an installed fluster keeps its data.
fn usual_resources(suite: &Place) -> Vec<Place> {
    let path = std::fs::canonicalize(suite.path()).unwrap_or_else(|_| suite.path().into());
    let checkout = path.ancestors().find(|folder| folder.ends_with("test_suites")).and_then(Path::parent);
    let data =
        std::env::var_os("XDG_DATA_HOME").map(Into::into).or_else(|| Some(std::env::home_dir()?.join(".local/share")));
    let installed = data.map(|data: std::path::PathBuf| data.join("fluster"));
    let roots = checkout.into_iter().chain(path.parent()).chain([Path::new("")]).chain(installed.as_deref());
    roots.map(|root| Place::disk(root.join("resources"))).collect()
}

fn operation(suite: &SuiteFile, vector: &Vector, folders: &[Place]) -> Result<Box<dyn Operation>, String> {
    let codec = match &*suite.codec.to_ascii_uppercase().replace('.', "") {
        "H264" => Codec::H264,
        "H265" => Codec::H265,
        _ => {
            return Ok(Box::new(Unavailable::Codec(format!("proofmark decodes H.264 and H.265, not {}", suite.codec))));
        }
    };
    let md5 = Md5::try_from(vector.result.clone())?;
    let below = Path::new(&suite.name).join(&vector.name).join(&vector.input_file);
    if !below.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(format!("{} leads out of the resources folder", below.display()));
    }
    Ok(match Place::first_file(folders.iter().map(|folder| folder.join(&below)))? {
        Some(place) => {
            let mut decoding = Decoding::new(Stream::new(place, codec), Some(md5));
            decoding.md5_is_of_any_layer = SCALABLE_SUITES.iter().any(|mark| suite.name.contains(mark));
            Box::new(decoding)
        }
        None => Box::new(Unavailable::File(format!(
            "the vector is not in {}; run `fluster download {}`, or name its folder with --resources",
            folders[0],
            crate::text::shell_word(&suite.name)
        ))),
    })
}

/// A vector that cannot be run anywhere, and why.
enum Unavailable {
    Codec(String),
    File(String),
}

impl Operation for Unavailable {
    fn needs(&self, api: &Api) -> Option<Needs> {
        api.offers(Service::Decoder).then(|| match self {
            Self::Codec(why) => Needs { impossible: Some(why.clone()), ..Needs::default() },
            Self::File(why) => Needs { missing_vector: Some(why.clone()), ..Needs::default() },
        })
    }

    fn run(&self, _: &dyn Device, _: &mut Attempt) -> Result<(), Fault> {
        Err(match self {
            Self::Codec(why) => Fault::Skip(why.clone()),
            Self::File(why) => Fault::Error(why.clone()),
        })
    }
}

//! From findings to a verdict, and the words for a wrong frame.

use super::checker::{Findings, golden_name};
use super::session::Plan;
use super::{Decoding, reference};
use crate::attempt::compare::{Tolerance, compare};
use crate::attempt::{Attempt, Fault, Golden, POISONS, picture};
use crate::device::decode::{Frame, Layout, Shape};
use crate::tensor::{ElementType, Tensor, sha256};
use crate::text::count;

/// In luma samples: a macroblock.
const BLOCK: usize = 16;

/// `stop_after` is the number of frames after which the stream was abandoned, if it was.
pub fn verdict(plan: &Plan, findings: Findings, stop_after: Option<usize>, attempt: &mut Attempt) -> Result<(), Fault> {
    let Findings { shown, hidden, wrong, first_wrong, stop, right_md5s, wrong_md5, .. } = findings;
    let decoding = plan.decoding;
    if decoding.layout.is_some_and(Layout::is_rgb) && wrong_md5.is_some() && shown == plan.shown() {
        return Err(Fault::Error("the software decoder misses the MD5, so RGB has nothing to be held against".into()));
    }
    let mut lines = Vec::new();
    if let Some((number, frame)) = first_wrong {
        lines.push(format!("frame {number} is the first wrong one, of {wrong} wrong in {shown}"));
        if !attempt.brief {
            lines.extend(wrong_frame(plan, number, &frame, attempt));
        }
    }
    match stop {
        Some(stop) if lines.is_empty() => return Err(stop),
        Some(Fault::Skip(text)) => return Err(Fault::Wrong(format!("{}\n{text}", lines.join("\n")))),
        Some(stop) => return Err(stop.reworded(|text| format!("{}\n{text}", lines.join("\n")))),
        None => {}
    }
    // A right MD5 outranks the count from headers, which misses pictures that a decoder must discard.
    let due = stop_after.unwrap_or(plan.shown());
    if shown != due && right_md5s != plan.loops {
        lines.push(format!("{} came, and {due} were due", count(shown, "frame")));
    }
    let hidden_due = decoding.hidden.len() * plan.loops;
    if stop_after.is_none() && hidden != hidden_due {
        lines.push(format!("{} decoded without display, and {hidden_due} were due", count(hidden, "frame")));
    }
    if let (Some(got), Some(expected)) = (wrong_md5, &decoding.md5) {
        lines.push(format!("the MD5 of the frames differs\n  expected {}\n  got      {got}", expected.0));
    }
    if lines.is_empty() { Ok(()) } else { Err(Fault::Wrong(lines.join("\n"))) }
}

fn wrong_frame(plan: &Plan, number: usize, frame: &Frame, attempt: &mut Attempt) -> Vec<String> {
    let Shape { width, height, .. } = frame.shape;
    let format = if frame.layout.is_rgb() { frame.layout.to_string() } else { frame.shape.pixel_format() };
    attempt.save(&format!("frame_{number}.{width}x{height}.{format}"), &frame.bytes);

    let in_loop = number % plan.shown_per_loop;
    let goldens = if let Golden::Expected(goldens) = attempt.golden { Some(goldens) } else { None };
    let golden = goldens.and_then(|goldens| goldens.get(&golden_name(in_loop)));
    let digest = sha256(&frame.bytes);
    if let Some((name, _)) = goldens.into_iter().flatten().find(|(_, golden)| **golden == digest) {
        return vec![format!("it holds {}: frames are out of order, or one is missing", name.replace('_', " "))];
    }
    let picture = reference::pictures(plan.decoding).nth(in_loop).and_then(Result::ok);
    match picture.filter(|picture| golden.is_none_or(|golden| *golden == sha256(&picture.planes.concat()))) {
        Some(picture) if picture.shape == frame.shape => {
            let expected = reference::expected(&picture, frame.layout, plan.decoding.colours);
            wrong_planes(plan.decoding, number, frame, &expected, attempt)
        }
        Some(picture) => vec![format!("it is {}, not {}", frame.shape, picture.shape)],
        None => vec![format!(
            "the software decoder cannot show where, since it does not give the golden either\n  expected {}\n  got      {digest}",
            golden.map_or("the same digest in every round", String::as_str)
        )],
    }
}

fn wrong_planes(
    decoding: &Decoding,
    number: usize,
    frame: &Frame,
    expected: &[u8],
    attempt: &mut Attempt,
) -> Vec<String> {
    let rgb = frame.layout.is_rgb();
    let expected = planes(frame, expected);
    let actual = planes(frame, &frame.bytes);
    let tolerance = Tolerance { absolute: decoding.tolerance.into(), ..Tolerance::default() };
    let mut lines = Vec::new();
    for (index, name) in if rgb { ["R", "G", "B"] } else { ["Y", "U", "V"] }.into_iter().enumerate() {
        let expected = &expected[index];
        let actual = &actual[index];
        let comparison = compare(expected, actual, &tolerance);
        let Some(first) = comparison.first.first() else { continue };
        if !lines.is_empty() {
            lines.push(format!("plane {name}: {} of {} elements differ", comparison.differing, expected.len()));
            continue;
        }
        let (across, down) = if rgb || index == 0 { (1, 1) } else { frame.shape.chroma.subsampling() };
        let x = first % expected.shape[1] * across;
        let y = first / expected.shape[1] * down;
        lines.push(format!(
            "it goes wrong in plane {name}, in the {BLOCK}x{BLOCK} block at column {}, row {}",
            x / BLOCK,
            y / BLOCK
        ));
        let poisoned =
            |at| if POISONS.map(u64::from).contains(&actual.bits(at)) { "perhaps never written" } else { "" };
        lines.push(
            comparison.explain(&format!("plane {name}"), expected, actual, &tolerance, &|at| poisoned(at).into()),
        );
        picture::save_tensors(attempt, &format!("frame_{number}.{name}"), expected, actual, &tolerance);
    }
    if !rgb && expected[1] != expected[2] && (&actual[1], &actual[2]) == (&expected[2], &expected[1]) {
        lines.push("U and V are swapped".into());
    }
    lines
}

/// Y, U and V, or R, G and B, from bytes that are arranged like the frame's.
fn planes(Frame { shape, layout, .. }: &Frame, bytes: &[u8]) -> [Tensor; 3] {
    [0, 1, 2].map(|plane| {
        if layout.is_rgb() {
            let (first, step) = reference::place(*layout, shape.width * shape.height, plane);
            let sample = |pixel: usize| bytes[first + pixel * step].into();
            return Tensor::from_fn(ElementType::U8, &[shape.height, shape.width], sample);
        }
        let start: usize = (0..plane).map(|earlier| shape.plane_bytes(earlier)).sum();
        let (width, height) = shape.plane_size(plane);
        let element = if shape.sample_bytes() == 1 { ElementType::U8 } else { ElementType::U16 };
        Tensor { element, shape: vec![height, width], bytes: bytes[start..][..shape.plane_bytes(plane)].to_vec() }
    })
}

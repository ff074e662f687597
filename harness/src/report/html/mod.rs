//! An outline as one page that needs no other file. The verdict and the tables need no script either.

mod data;
mod load;

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::causes::example_and_tests;
use super::outline::{Outline, Table, Tone};
use crate::text::{count, some_of};
use crate::verdict::cause::Cause;

const STYLE: &str = include_str!("page.css");
const BROWSER: &str = include_str!("browser.html");
const SCRIPT: &str = concat!(include_str!("plots.js"), include_str!("load.js"), include_str!("page.js"));

/// Longer lists and tables start folded.
const OPEN_ROWS: usize = 16;

pub fn write(outline: &Outline, to: &mut dyn Write) -> io::Result<()> {
    let verdict = outline.verdict;
    let tally = escape(&outline.tally());
    let subject = escape(&outline.subject);
    let script_digest = BASE64_STANDARD.encode(Sha256::digest(SCRIPT));
    writeln!(
        to,
        r#"<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{script_digest}'">
<title>{verdict}: proofmark</title><style>{STYLE}</style>
<header class="{}"><h1>{verdict} <small>{tally}</small></h1><p>{subject}</p>"#,
        class(outline.tone),
    )?;
    let (first, rest) = outline.points.split_at(outline.points.len().min(OPEN_ROWS));
    write!(to, "{}", list(first))?;
    if !rest.is_empty() {
        write!(to, "<details><summary>{} more</summary>{}</details>", rest.len(), list(rest))?;
    }
    writeln!(to, "</header>")?;
    causes(&outline.causes.open_heading(), &outline.causes.open, Tone::Bad, to)?;
    causes(&outline.causes.known_heading(), &outline.causes.known, Tone::Warning, to)?;
    write!(to, "<section>")?;
    for shown in outline.tables.iter().filter(|table| !table.rows.is_empty()) {
        table(shown, to)?;
    }
    if !outline.timing.is_empty() {
        let timing = escape(&outline.timing);
        write!(to, r#"<details><summary><h2>Timing</h2></summary><pre class="scroll">{timing}</pre></details>"#)?;
    }
    let listed = outline.entries.len();
    let all = outline.total();
    if listed < all {
        write!(to, r#"<p class="aside">Below are the {listed} tests of {all} that matter most.</p>"#)?;
    }
    // With no `<` in it, the data cannot end its element.
    let data = serde_json::to_string(&data::Data::of(outline))?.replace('<', r"\u003c");
    writeln!(to, "</section>\n{BROWSER}<script id=\"data\" type=\"application/json\">{data}</script>")?;
    writeln!(to, "<script>{SCRIPT}</script></html>")
}

fn list(points: &[(Tone, String)]) -> String {
    let items: String =
        points.iter().map(|(tone, text)| format!(r#"<li class="{}">{}</li>"#, class(*tone), escape(text))).collect();
    if items.is_empty() { items } else { format!("<ul>{items}</ul>") }
}

/// Each cause is a line that unfolds. The gravest one that calls for action starts open.
fn causes(heading: &str, causes: &[&Cause], tone: Tone, to: &mut dyn Write) -> io::Result<()> {
    if causes.is_empty() {
        return Ok(());
    }
    let open = |is_open: bool| if is_open { " open" } else { "" };
    let unfolded = open(tone == Tone::Bad || causes.len() <= OPEN_ROWS);
    write!(to, r#"<section class="causes"><details{unfolded}><summary><h2>{heading}</h2></summary>"#)?;
    for (place, cause) in causes.iter().enumerate() {
        let badge = format!(r#"<span class="badge {}">{}</span>"#, class(tone), cause.symptom());
        let cases = format!(r#"<span class="name">{}</span>"#, escape(&some_of(&cause.cases, 3)));
        let tests = format!(r#"<span class="aside">{}</span>"#, count(cause.count, "test"));
        let reason = cause.reason.as_deref().map(|reason| format!("<p>{}</p>", escape(reason))).unwrap_or_default();
        let unfolded = open(tone == Tone::Bad && place == 0);
        let example = escape(&example_and_tests(cause));
        writeln!(
            to,
            "<details{unfolded}><summary>{badge} {cases} {tests}{reason}</summary><pre>{example}</pre></details>"
        )?;
    }
    writeln!(to, "</details></section>")
}

fn table(table: &Table, to: &mut dyn Write) -> io::Result<()> {
    let open = if table.is_detail || table.rows.len() > OPEN_ROWS { "" } else { " open" };
    write!(to, r#"<details{open}><summary><h2>{}</h2></summary><div class="scroll"><table>"#, table.title)?;
    write!(
        to,
        "<thead><tr><th>{}</thead>",
        table.header.iter().map(|name| escape(name)).collect::<Vec<_>>().join("<th>")
    )?;
    for (row, cells) in table.rows.iter().enumerate() {
        let cell = |(column, text): (usize, &String)| match table.tones.get(&[row, column]) {
            Some(tone) => format!(r#"<td><span class="badge {}">{}</span></td>"#, class(*tone), escape(text)),
            None => format!("<td>{}</td>", escape(text)),
        };
        writeln!(to, "<tr>{}", cells.iter().enumerate().map(cell).collect::<String>())?;
    }
    writeln!(to, "</table></div></details>")
}

fn class(tone: Tone) -> String {
    format!("{tone:?}").to_lowercase()
}

/// For an element's content; no text goes into an attribute.
fn escape(text: &str) -> String {
    crate::text::printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

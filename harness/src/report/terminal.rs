//! An outline as plain text, with the verdict in its last line.

use super::outline::{Listed, Outline, Table, Tone};
use crate::text::indent;

const LISTED: usize = 20;

const WIDEST_CELL: usize = 48;

pub fn text(outline: &Outline) -> String {
    let mut blocks = vec![outline.subject.clone()];
    blocks.extend(outline.main_tables().map(table));
    blocks.extend((!outline.timing.is_empty()).then(|| outline.timing.trim_end().to_string()));
    for (kind, entries) in outline.listed(LISTED) {
        let mut lines = vec![format!("{} ({})", kind.name, kind.count)];
        for Listed { name, remarks, message } in &entries {
            lines.push(format!("  {name}  {remarks}").trim_end().into());
            lines.extend(message.iter().map(|message| indent(message, "      ")));
        }
        lines.extend(more(kind.count, entries.len()));
        blocks.push(lines.join("\n"));
    }
    blocks.extend(outline.causes.paragraphs());
    let points = outline.points.iter().take(LISTED).map(|(tone, text)| match tone {
        Tone::Bad => format!("problem: {text}"),
        Tone::Warning => format!("warning: {text}"),
        _ => format!("note: {text}"),
    });
    let verdict = format!("{}: {}", outline.verdict, outline.tally());
    blocks.push(points.chain(more(outline.points.len(), LISTED)).chain([verdict]).collect::<Vec<_>>().join("\n"));
    blocks.join("\n\n")
}

fn more(all: usize, shown: usize) -> Option<String> {
    (all > shown).then(|| format!("  and {} more", all - shown))
}

fn table(table: &Table) -> String {
    let shown = [&table.header].into_iter().chain(table.rows.iter().take(LISTED));
    let rows: Vec<Vec<_>> = shown.map(|row| row.iter().map(|cell| wrapped(cell)).collect()).collect();
    let width = |column: usize| rows.iter().flat_map(|row| &row[column]).map(|line| line.chars().count()).max();
    let widths: Vec<_> = (0..table.header.len()).map(|column| width(column).unwrap_or(0)).collect();
    let mut lines = vec![table.title.to_string()];
    for row in &rows {
        for line in 0..row.iter().map(Vec::len).max().unwrap_or(0) {
            let texts = row.iter().map(|cell| cell.get(line).map_or("", String::as_str));
            let cells = texts.zip(&widths).map(|(text, width)| format!("  {text:width$}"));
            lines.push(cells.collect::<String>().trim_end().into());
        }
    }
    lines.extend(more(table.rows.len(), LISTED));
    lines.join("\n")
}

fn wrapped(cell: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in cell.split_whitespace() {
        match lines.last_mut().filter(|line| line.len() + word.len() < WIDEST_CELL) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word.into()),
        }
    }
    lines
}

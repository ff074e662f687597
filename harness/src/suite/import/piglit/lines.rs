//! Splits a piglit description into logical lines: comments dropped, continuations joined.

use std::ops::Range;

use crate::keys::Located;

#[derive(Debug, PartialEq)]
pub enum Content {
    Section(String),
    Setting {
        key: String,
        value: String,
    },
    /// The text under `[program source]`.
    Source(String),
}

#[derive(Debug)]
pub struct Line {
    pub content: Content,
    /// Bytes of the file.
    pub span: Range<usize>,
}

/// Where a `.cl` file keeps its description, if it has one.
pub fn comment(text: &str) -> Result<Option<Range<usize>>, Located> {
    let Some(open) = text.find("/*!") else { return Ok(None) };
    let start = open + "/*!".len();
    match text[start..].find("!*/") {
        Some(length) => Ok(Some(start..start + length)),
        None => Err(Located::new(open..start, "this description is never closed with `!*/`")),
    }
}

pub fn split(text: &str, description: Range<usize>) -> Result<Vec<Line>, Located> {
    let mut offset = description.start;
    let mut physical = text[description]
        .split_inclusive('\n')
        .map(|line| {
            offset += line.len();
            (offset - line.len(), line)
        })
        .peekable();

    let mut lines = Vec::new();
    while let Some((start, first)) = physical.next() {
        let mut joined = without_comment(first).to_owned();
        let mut span = start..start + joined.len();
        while joined.ends_with('\\') {
            joined.pop();
            let Some((start, next)) = physical.next() else { break };
            let next = without_comment(next);
            if next.is_empty() {
                break;
            }
            joined += next;
            span.end = start + next.len();
        }
        let joined = joined.trim();
        let content = if joined.is_empty() {
            continue;
        } else if joined == "[program source]" {
            let rest = std::iter::from_fn(|| physical.next_if(|(_, line)| !opens_section(line)));
            Content::Source(rest.map(|(_, line)| line).collect())
        } else if let Some(name) = joined.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Content::Section(name.trim().to_owned())
        } else if let Some((key, value)) = joined.split_once(':') {
            Content::Setting { key: key.trim().to_owned(), value: value.trim().to_owned() }
        } else {
            return Err(Located::new(span, "expected `key: value` or a `[section]`"));
        };
        lines.push(Line { content, span });
    }
    Ok(lines)
}

fn without_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or_default().trim_end()
}

fn opens_section(line: &str) -> bool {
    ["[config]", "[test]", "[program source]", "[program binary]"].contains(&without_comment(line).trim_start())
}

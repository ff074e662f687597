//! A script as words and lines.

use std::ops::Range;
use std::str::FromStr;

use crate::keys::{Located, Mistake};

/// Why a script is not read to its end.
pub enum Stop {
    /// It may well be right, and its test is a skip for this reason.
    Unsupported(String),
    Mistake(Located),
}

pub type Result<T> = std::result::Result<T, Stop>;

pub fn unsupported<T>(what: impl std::fmt::Display) -> Result<T> {
    Err(Stop::Unsupported(format!("proofmark does not support AmberScript's {what}")))
}

pub struct Words<'a> {
    text: &'a str,
    /// Of the word that was taken last. The rest of the text follows it.
    span: Range<usize>,
}

impl<'a> Words<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, span: 0..0 }
    }

    /// Where the next word is. It is empty at the end of the text, and at that of the line unless `across_lines`.
    fn find(&self, across_lines: bool) -> Range<usize> {
        let is_gap = |letter: char| letter.is_whitespace() || letter == ',';
        let mut rest = &self.text[self.span.end..];
        loop {
            rest = rest.trim_start_matches(|letter| is_gap(letter) && (across_lines || letter != '\n'));
            match rest.chars().next() {
                Some('#') => rest = rest.trim_start_matches(|letter| letter != '\n'),
                Some('\\') => rest = rest.split_once('\n').map_or("", |(_, next_line)| next_line),
                _ => break,
            }
        }
        let start = self.text.len() - rest.len();
        start..start + rest.find(|letter| is_gap(letter) || letter == '#').unwrap_or(rest.len())
    }

    fn advance(&mut self, across_lines: bool) -> Option<&'a str> {
        self.span = Some(self.find(across_lines)).filter(|span| !span.is_empty())?;
        Some(&self.text[self.span.clone()])
    }

    /// The next word of this line.
    pub fn more(&mut self) -> Option<&'a str> {
        self.advance(false)
    }

    /// The next word of any line.
    pub fn any(&mut self) -> Option<&'a str> {
        self.advance(true)
    }

    /// The next word of any line, or `None` for the `END` of a block.
    pub fn in_block(&mut self) -> Result<Option<&'a str>> {
        self.any().map(|word| Some(word).filter(|word| *word != "END")).ok_or_else(|| self.wrong("an END is missing"))
    }

    pub fn word(&mut self, what: &str) -> Result<&'a str> {
        self.more().ok_or_else(|| self.wrong(format!("{what} must follow")))
    }

    pub fn take(&mut self, keyword: &str) -> bool {
        self.text[self.find(false)] == *keyword && self.more().is_some()
    }

    pub fn expect(&mut self, keyword: &str) -> Result<()> {
        if self.take(keyword) { Ok(()) } else { Err(self.wrong(format!("{keyword} must follow"))) }
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        self.word("a number")?.parse().map_err(|_| self.wrong("this is not a number that fits here"))
    }

    /// Ends a line of `command`, whose other options are not supported.
    pub fn finish(&mut self, command: &str) -> Result<()> {
        self.more().map_or(Ok(()), |option| unsupported(format!("{option} in {command}")))
    }

    /// The lines after this one, as they are, up to one that starts with `END`.
    pub fn lines_until_end(&mut self) -> Result<&'a str> {
        let start = self.text[self.span.end..].find('\n').map_or(self.text.len(), |at| self.span.end + at + 1);
        let lines =
            self.text[start..].split_inclusive('\n').take_while(|line| line.split_whitespace().next() != Some("END"));
        let end = start + lines.map(str::len).sum::<usize>();
        if end == self.text.len() {
            return Err(self.wrong("an END is missing"));
        }
        self.span = end..end;
        self.any();
        Ok(&self.text[start..end])
    }

    /// A mistake at the latest word.
    pub fn wrong(&self, message: impl Into<String>) -> Stop {
        Stop::Mistake(Located::new(self.span.clone(), message))
    }

    pub fn locate(&self, mistake: Mistake) -> Stop {
        Stop::Mistake(mistake.at(&self.span))
    }

    /// The number of the latest word's line.
    pub fn line(&self) -> usize {
        self.text[..self.span.start].matches('\n').count() + 1
    }
}

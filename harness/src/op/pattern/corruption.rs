//! Wrong words: where they are, which bits flipped, and whether they come back.

use super::field::{Field, POISON};
use super::words::Words;
use crate::attempt::{Attempt, Fault};
use crate::text::count;

const KEPT: usize = 10_000;
const SHOWN: usize = 16;

pub struct Corruption {
    /// In bytes from the start of the filled memory.
    pub offset: u64,
    pub expected: u32,
    pub actual: u32,
}

#[derive(Default)]
pub struct Found {
    pub count: u64,
    first: Vec<Corruption>,
}

impl Found {
    pub fn add(&mut self, corruption: Corruption) {
        self.count += 1;
        if self.first.len() < KEPT {
            self.first.push(corruption);
        }
    }

    pub fn join(mut self, later: Self) -> Self {
        self.count += later.count;
        self.first.extend(later.first.into_iter().take(KEPT - self.first.len()));
        self
    }
}

impl Corruption {
    fn flipped_bits(&self) -> String {
        let bits: Vec<_> =
            (0..32).filter(|bit| (self.expected ^ self.actual) >> bit & 1 == 1).map(|bit| bit.to_string()).collect();
        format!("{} {}", if bits.len() == 1 { "bit" } else { "bits" }, bits.join(" "))
    }
}

/// Reads each wrong word again, then fills the memory again and reads it once more.
pub fn report(field: &Field, words: &Words, found: &Found, attempt: &mut Attempt) -> Result<String, Fault> {
    let still_wrong = || -> Result<Vec<_>, Fault> {
        found.first.iter().map(|wrong| Ok(field.word(wrong.offset)? != wrong.expected)).collect()
    };
    let look_again = || -> Result<_, Fault> {
        let addresses = field.addresses()?;
        let stored = still_wrong()?;
        field.fill(words)?;
        Ok((addresses, stored, still_wrong()?))
    };
    let headline = format!(
        "{} wrong in {} bytes, with seed {}{}",
        count(found.count as usize, "word"),
        field.size(),
        words.seed,
        if words.inversion == 0 { "" } else { ", inverted" }
    );
    let (addresses, stored, repeats) =
        look_again().map_err(|fault| fault.reworded(|why| format!("{headline}; then {why}")))?;

    let mut lines = vec![headline];
    let mut table = String::from("seed,address,offset,expected,actual,flipped,stored,repeats\n");
    for (index, wrong) in found.first.iter().enumerate() {
        let Corruption { offset, expected, actual } = wrong;
        let stored = stored[index];
        let repeats = repeats[index];
        let (buffer, at) = field.place(*offset);
        let address = addresses[buffer].wrapping_add(at as u64);
        let flipped = expected ^ actual;
        table += &format!(
            "{},{address:#x},{offset:#x},{expected:#010x},{actual:#010x},{flipped:#010x},{stored},{repeats}\n",
            words.seed
        );
        if index < SHOWN {
            lines.push(format!(
                "  address {address:#x}, offset {offset:#x}: expected {expected:#010x}, got {actual:#010x}, {}; {}; {}",
                if *actual == u32::from_le_bytes([POISON; 4]) {
                    "never written".into()
                } else {
                    wrong.flipped_bits() + " flipped"
                },
                if stored { "wrong on a second read too" } else { "right on a second read" },
                if repeats { "repeats when written again" } else { "does not repeat when written again" },
            ));
        }
    }
    let saved = attempt.save("corruptions.csv", table.as_bytes()).filter(|_| found.first.len() > SHOWN);
    lines.extend(saved.map(|path| format!("  the first {} are in {}", found.first.len(), path.display())));
    Ok(lines.join("\n"))
}

//! Wrong words: where they are, which bits flipped, and whether they come back.

use super::field::{Field, POISON};
use super::words::Words;
use crate::attempt::{Attempt, Detail, Fault, Kind, Mismatch, Mismatches, SHOWN, flipped_bits};
use crate::tensor::ElementType;

/// How many go into the saved table.
pub const KEPT: usize = 10_000;

pub struct Corruption {
    /// In bytes from the start of the filled memory.
    pub offset: u64,
    pub expected: u32,
    pub actual: u32,
    /// The unit that read it, if it was checked on the device.
    pub reader: Option<String>,
}

#[derive(Default)]
pub struct Corruptions {
    pub count: u64,
    first: Vec<Corruption>,
}

impl Corruptions {
    /// `listed` are some of the `count`, in any order.
    pub fn among(count: u64, mut listed: Vec<Corruption>) -> Self {
        listed.sort_by_key(|wrong| wrong.offset);
        Self { count, first: listed }
    }

    /// Takes out the word at `offset`, if it is listed with just these bits flipped.
    pub fn withdraw(&mut self, offset: u64, flipped: u32) -> bool {
        let place = self.first.iter().position(|it| it.offset == offset && it.expected ^ it.actual == flipped);
        self.count -= u64::from(place.is_some());
        place.map(|place| self.first.remove(place)).is_some()
    }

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

    pub fn report(&self, field: &Field, words: &Words, attempt: &mut Attempt) -> Fault {
        let inverted = if words.inversion == 0 { "" } else { ", inverted" };
        let mut found =
            Mismatches::among(field.size() as usize / 4, "word").by_rule(format!("seed {}{inverted}", words.seed));
        let traced =
            self.trace(field, words, &mut found).map(|table| attempt.save("corruptions.csv", table.as_bytes()));
        let wrong =
            Fault::new(Kind::WrongValues, "memory", Detail::Elements(Mismatches { count: self.count, ..found }));
        match traced {
            Ok(Some(path)) if self.first.len() > SHOWN => {
                wrong.noting(format!("the first {} are in {}", self.first.len(), path.display()))
            }
            Ok(_) => wrong,
            Err(later) => wrong.and(later.within("while they were read again")),
        }
    }

    /// Reads each wrong word again, then fills the memory again and reads it once more. Gives a table of them all.
    fn trace(&self, field: &Field, words: &Words, found: &mut Mismatches) -> Result<String, Fault> {
        let still_wrong = || -> Result<Vec<_>, Fault> {
            self.first.iter().map(|wrong| Ok(field.word(wrong.offset)? != wrong.expected)).collect()
        };
        let addresses = field.addresses()?;
        let stored = still_wrong()?;
        field.fill(words)?;
        let repeats = still_wrong()?;
        let mut table = String::from("seed,address,offset,expected,actual,flipped,stored,repeats\n");
        for (&Corruption { offset, expected, actual, ref reader }, (stored, repeats)) in
            self.first.iter().zip(stored.into_iter().zip(repeats))
        {
            let (buffer, at) = field.place(offset);
            let address = addresses[buffer].wrapping_add(at as u64);
            let flipped = expected ^ actual;
            table += &format!(
                "{},{address:#x},{offset:#x},{expected:#010x},{actual:#010x},{flipped:#010x},{stored},{repeats}\n",
                words.seed
            );
            found.add(offset as usize / 4, flipped.count_ones().into(), || {
                let place = format!("address {address:#x}, offset {offset:#x}");
                Mismatch::new(offset as usize / 4, place, ElementType::U32, expected.into(), actual.into())
                    .with_remarks([
                        if actual == u32::from_le_bytes([POISON; 4]) {
                            "never written".into()
                        } else {
                            flipped_bits(flipped.into())
                        },
                        format!("{} on a second read", if stored { "wrong too" } else { "right" }),
                        format!("{} when written again", if repeats { "repeats" } else { "does not repeat" }),
                    ])
                    .with_remarks(reader.iter().map(|unit| format!("read by {unit}")))
            });
        }
        Ok(table)
    }
}

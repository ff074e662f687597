//! Checks both ends of a transfer: the bytes moved by their digests, and all others one by one.

use std::ops::Range;

use super::blocks::{BLOCK_BYTES, BlockDigest, combined, digest, walk};
use super::content::Content;
use super::store::Store;
use crate::attempt::{Attempt, Fault, Kind, Mismatches, Returned, differing};
use crate::text::count;

/// How much of a transfer's end `selftest` gets to corrupt.
const WINDOW_BYTES: usize = 64 << 10;

/// One end of a transfer that has happened.
pub struct End<'a> {
    store: &'a Store<'a>,
    /// The bytes moved, in the store's content.
    moved: Range<usize>,
    /// Bytes that were read ahead and handed to the attempt, and where they start. They stand in for the store's own.
    window: (usize, Vec<u8>),
}

impl<'a> End<'a> {
    pub fn new(store: &'a Store<'a>, offset: usize, length: usize) -> Result<Self, Fault> {
        let size = store.size()?;
        let expected = store.content.size();
        if size != expected {
            let text = format!("the file `{}` has {}, and should have {expected}", store.name, count(size, "byte"));
            return Err(Fault::misbehaviour(text));
        }
        let start = (store.base() + offset).min(size);
        Ok(Self { store, moved: start..start + length, window: (0, Vec::new()) })
    }

    /// `before` is what the store held before the transfer.
    pub fn hand_over(&mut self, attempt: &mut Attempt, name: &str, before: &Content) -> Result<(), Fault> {
        let length = self.moved.len().min(WINDOW_BYTES);
        let start = self.moved.end - length;
        let mut bytes = vec![0; length + usize::from(self.moved.end < self.store.content.size())];
        let mut old = vec![0; length];
        self.store.read(start, &mut bytes)?;
        before.generate(start, &mut old);
        if length > 0 {
            let (payload, guard) = bytes.split_at_mut(length);
            attempt.returned(Returned { name, payload, guard, element_size: 1, before: &|at| old[at] });
        }
        self.window = (start, bytes);
        Ok(())
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Fault> {
        self.store.read(offset, bytes)?;
        let (start, window) = &self.window;
        let from = offset.max(*start);
        let to = (offset + bytes.len()).min(start + window.len());
        if from < to {
            bytes[from - offset..to - offset].copy_from_slice(&window[from - start..to - start]);
        }
        Ok(())
    }

    /// A place in the store's content as the case counts it, in which a buffer's leading guard is negative.
    fn case_offset(&self, at: usize) -> i64 {
        at as i64 - self.store.base() as i64
    }

    /// `expected` is room to work in.
    fn compare(&self, offset: usize, actual: &[u8], expected: &mut [u8], poison: Option<u8>) -> Mismatches {
        let mut found = Mismatches::default();
        self.store.content.generate(offset, expected);
        for at in differing(expected, actual) {
            found.poisoned += u64::from(poison == Some(actual[at]));
            found.add_byte(offset + at, expected[at], actual[at], || {
                format!("offset {}", self.case_offset(offset + at))
            });
        }
        found
    }

    /// All that differs from the recipe outside the bytes moved.
    fn surroundings(&self) -> Result<Mismatches, Fault> {
        let mut all = Mismatches::among(self.store.content.size() - self.moved.len(), "byte");
        for range in [0..self.moved.start, self.moved.end..self.store.content.size()] {
            let blocks = walk(range, |offset, actual, room| {
                self.read(offset, actual).map(|()| self.compare(offset, actual, room, None))
            });
            blocks?.into_iter().for_each(|block| all.append(block));
        }
        Ok(all)
    }

    /// The digests of the bytes moved. A block whose digest is not the `known` one is compared with the recipe.
    fn digests(&self, known: &[BlockDigest], poison: Option<u8>) -> Result<(Vec<BlockDigest>, Mismatches), Fault> {
        let blocks = walk(self.moved.clone(), |offset, actual, room| {
            self.read(offset, actual)?;
            let digest = digest(actual);
            let is_known = known.get((offset - self.moved.start) / BLOCK_BYTES) == Some(&digest);
            Ok::<_, Fault>((digest, (!is_known).then(|| self.compare(offset, actual, room, poison))))
        })?;
        let (digests, mismatches): (_, Vec<_>) = blocks.into_iter().unzip();
        let mut all = Mismatches::among(self.moved.len(), "byte");
        mismatches.into_iter().flatten().for_each(|block| all.append(block));
        Ok((digests, all))
    }

    /// Fails if anything was `found`, and saves a block from the first such byte on.
    fn verdict(&self, attempt: &mut Attempt, found: Mismatches, kind: Kind, subject: &str) -> Result<(), Fault> {
        if let Some(first) = found.first.first().map(|mismatch| mismatch.index as usize) {
            let mut bytes = vec![0; BLOCK_BYTES.min(self.store.content.size() - first)];
            if self.read(first, &mut bytes).is_ok() {
                attempt.save(&format!("{}-from-{}.bin", self.store.name, self.case_offset(first)), &bytes);
            }
        }
        let medium = if self.store.base() == 0 { "file" } else { "buffer" };
        found.verdict(kind, &format!("the {subject} in the {medium} `{}`", self.store.name))
    }
}

/// Gives the digest that both ends share.
pub fn verify(attempt: &mut Attempt, source: &End, target: &End, poison: u8) -> Result<String, Fault> {
    let (expected, changed) = source.digests(&[], None)?;
    // After a wrong read on the same stream the source is wrong too, but that read is verified first.
    Fault::gather([
        source.verdict(attempt, changed, Kind::ChangedInput, "source"),
        source.verdict(attempt, source.surroundings()?, Kind::StrayWrite, "source"),
    ])?;
    let (actual, wrong) = target.digests(&expected, Some(poison))?;
    let expected = combined(&expected);
    let actual = combined(&actual);
    let digests = format!("SHA-256 of the source      {expected}\nSHA-256 of the destination {actual}");
    Fault::gather([
        target.verdict(attempt, wrong, Kind::WrongValues, "destination").map_err(|fault| fault.noting(&digests)),
        target.verdict(attempt, target.surroundings()?, Kind::StrayWrite, "destination"),
    ])?;
    if actual == expected { Ok(actual) } else { Err(Fault::because(Kind::WrongDigest, digests)) }
}

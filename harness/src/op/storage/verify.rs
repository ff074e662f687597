//! Checks both ends of a transfer: the bytes moved by their digests, and all others one by one.

use std::ops::Range;

use super::blocks::{BLOCK_BYTES, BlockDigest, combined, digest, walk};
use super::content::Content;
use super::store::{Medium, Store};
use crate::attempt::sabotage::Returned;
use crate::attempt::{Attempt, Fault};
use crate::op::copy::difference::{Differences, differing};
use crate::text::count;

/// How much of a transfer's end `selftest` gets to corrupt.
const WINDOW_BYTES: usize = 64 << 10;

/// One end of a transfer that has happened.
pub struct End<'a> {
    store: &'a Store<'a>,
    /// The bytes moved, in the store's content.
    moved: Range<usize>,
    /// Bytes that were read ahead and handed to the attempt. They stand in for the store's own.
    window: (usize, Vec<u8>),
}

impl<'a> End<'a> {
    pub fn new(store: &'a Store<'a>, offset: usize, length: usize) -> Result<Self, Fault> {
        let size = store.size()?;
        let expected = store.content.size();
        if size != expected {
            return Err(Fault::Wrong(format!(
                "the file `{}` has {}, and should have {expected}",
                store.name,
                count(size, "byte")
            )));
        }
        let start = (store.base() + offset).min(size);
        Ok(Self { store, moved: start..start + length, window: (0, Vec::new()) })
    }

    /// `before` is what the store held before the transfer.
    pub fn hand_over(&mut self, attempt: &mut Attempt, name: &str, before: &Content) -> Result<(), Fault> {
        let length = self.moved.len().min(WINDOW_BYTES);
        let start = self.moved.end - length;
        let guard = usize::from(self.moved.end < self.store.content.size());
        let mut bytes = vec![0; length + guard];
        let mut old = vec![0; length];
        self.store.read(start, &mut bytes)?;
        before.generate(start, &mut old);
        if length > 0 {
            attempt.returned(Returned {
                name,
                bytes: &mut bytes,
                payload: 0..length,
                element_size: 1,
                before: &|at| old[at],
            });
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

    fn compare(&self, offset: usize, actual: &[u8], room: &mut [u8], poison: Option<u8>) -> Differences {
        let mut differences = Differences::default();
        self.store.content.generate(offset, room);
        differing(offset, room, actual).for_each(|byte| differences.add(byte, poison));
        differences
    }

    /// All that differs from the recipe outside the bytes moved.
    fn surroundings(&self) -> Result<Differences, Fault> {
        let mut all = Differences::default();
        for range in [0..self.moved.start, self.moved.end..self.store.content.size()] {
            let blocks = walk(range, |offset, actual, room| {
                self.read(offset, actual).map(|()| self.compare(offset, actual, room, None))
            });
            blocks?.into_iter().for_each(|block| all.append(block));
        }
        Ok(all)
    }

    /// The digests of the bytes moved. A block that `vouched` does not know is compared with the recipe.
    fn digests(&self, vouched: &[BlockDigest], poison: Option<u8>) -> Result<(Vec<BlockDigest>, Differences), Fault> {
        let blocks = walk(self.moved.clone(), |offset, actual, room| {
            self.read(offset, actual)?;
            let digest = digest(actual);
            let known = vouched.get((offset - self.moved.start) / BLOCK_BYTES) == Some(&digest);
            Ok::<_, Fault>((digest, (!known).then(|| self.compare(offset, actual, room, poison))))
        })?;
        let (digests, differences): (_, Vec<_>) = blocks.into_iter().unzip();
        let mut all = Differences::default();
        differences.into_iter().flatten().for_each(|block| all.append(block));
        Ok((digests, all))
    }

    fn title(&self) -> String {
        format!("the {} `{}`", if self.store.base() == 0 { "file" } else { "buffer" }, self.store.name)
    }

    fn lines(&self, differences: &Differences) -> String {
        differences.lines(|at| format!("offset {}", at as i64 - self.store.base() as i64))
    }

    /// A write outside a buffer's range may have hit anything.
    fn fault(&self, strayed: bool, message: String) -> Fault {
        if strayed && matches!(self.store.medium, Medium::Buffer { .. }) {
            Fault::Damage(message)
        } else {
            Fault::Wrong(message)
        }
    }

    fn save(&self, attempt: &mut Attempt, differences: &Differences) {
        let Some(first) = differences.first_place() else { return };
        let mut bytes = vec![0; BLOCK_BYTES.min(self.store.content.size() - first)];
        if self.read(first, &mut bytes).is_ok() {
            attempt.save(&format!("{}-from-{}.bin", self.store.name, first as i64 - self.store.base() as i64), &bytes);
        }
    }
}

/// Gives the digest that both ends share.
pub fn verify(attempt: &mut Attempt, source: &End, target: &End, poison: u8) -> Result<String, Fault> {
    let (expected, mut changed) = source.digests(&[], None)?;
    changed.append(source.surroundings()?);
    // After a wrong read on the same stream the source is wrong too, but that read is verified first.
    if changed.count > 0 {
        source.save(attempt, &changed);
        let title = source.title();
        let bytes = count(changed.count, "byte");
        return Err(
            source.fault(true, format!("the source, {title}, was changed in {bytes}{}", source.lines(&changed)))
        );
    }
    let (actual, wrong) = target.digests(&expected, Some(poison))?;
    let around = target.surroundings()?;
    let mut complaints = Vec::new();
    let title = target.title();
    if actual != expected {
        let tally = wrong.tally(target.moved.len());
        let lines = target.lines(&wrong);
        let expected = combined(&expected);
        let actual = combined(&actual);
        complaints.push(format!(
            "{title}: {tally}{lines}\n  SHA-256 of the source      {expected}\n  SHA-256 of the destination {actual}"
        ));
    }
    if around.count > 0 {
        complaints.push(format!(
            "{title}: {} outside the transfer changed{}",
            count(around.count, "byte"),
            target.lines(&around)
        ));
    }
    if complaints.is_empty() {
        return Ok(combined(&actual));
    }
    target.save(attempt, if wrong.count > 0 { &wrong } else { &around });
    Err(target.fault(around.count > 0, complaints.join("\n")))
}

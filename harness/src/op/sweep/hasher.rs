//! Hashing results where they are, on the device. It is never shown a digest that the host expects.

use std::sync::Arc;

use super::lanes::exponent_mask;
use super::rig::Rig;
use super::tree::{Digest, FAN_IN, PAGE};
use super::{lanes, rig, tree};
use crate::attempt::large::poison_on_device;
use crate::attempt::{Fault, POISONS};
use crate::device::{Api, Argument, Buffer, Launch, Program};
use crate::tensor::{ElementType, random_bytes};
use crate::workload::Sources;

const SOURCE: &str = include_str!("../../../../kernels/sweep/hash.cl");
const ENTRY: &str = "hash_pages";
const GROUP: usize = 64;

pub struct Hasher<'a> {
    rig: &'a Rig<'a>,
    program: Arc<dyn Program>,
    element: ElementType,
    levels: [Box<dyn Buffer>; 2],
}

impl<'a> Hasher<'a> {
    /// `None` unless it hashes a sample of every kind of page as the host does. The rig's slots must hold whole blocks.
    pub fn checked(rig: &'a Rig, api: &Api, element: ElementType) -> Result<Option<Self>, Fault> {
        let program = rig.compute.build(&Sources::portable(SOURCE).for_api(api, Vec::new()))?;
        let leaves = rig.slots * rig.slot_bytes / FAN_IN;
        let levels = [rig.memory.allocate(leaves)?, rig.memory.allocate(leaves / FAN_IN)?];
        let hasher = Self { rig, program, element, levels };

        let mut sample = sample(element);
        rig.memory.write(rig.results.buffer(), 0, bytemuck::cast_slice(&sample))?;
        let claimed = tree::root(&hasher.second_level(FAN_IN * PAGE)?);
        lanes::make_canonical(bytemuck::cast_slice_mut(&mut sample), element, 0);
        Ok((claimed == tree::block(bytemuck::cast_slice(&sample))).then_some(hasher))
    }

    /// The digest of each of the first `slots` slots.
    pub fn digests(&self, slots: usize) -> Result<Vec<Digest>, Fault> {
        let level = self.second_level(slots * self.rig.slot_bytes)?;
        Ok(level.chunks(level.len() / slots).map(tree::root).collect())
    }

    fn second_level(&self, length: usize) -> Result<Vec<u8>, Fault> {
        let float_bits = if self.element.is_float() { self.element.bits() } else { 0 };
        self.level(&*self.levels[0], self.rig.results.buffer(), length / PAGE, float_bits)?;
        self.level(&*self.levels[1], &*self.levels[0], length / PAGE / FAN_IN, 0)?;
        let mut digests = vec![0; length / FAN_IN / FAN_IN];
        self.rig.memory.read(&*self.levels[1], 0, &mut digests)?;
        Ok(digests)
    }

    fn level(&self, to: &dyn Buffer, from: &dyn Buffer, pages: usize, float_bits: u32) -> Result<(), Fault> {
        poison_on_device(self.rig.memory, to, pages * size_of::<Digest>(), POISONS[0])?;
        let group = rig::group(&*self.program, ENTRY, GROUP)?;
        let count = (pages as u32).to_le_bytes();
        let float_bits = float_bits.to_le_bytes();
        let arguments =
            &[Argument::Buffer(to), Argument::Buffer(from), Argument::Value(&count), Argument::Value(&float_bits)];
        let global = &[pages.next_multiple_of(group)];
        let launch = Launch { entry: ENTRY, global, local: Some(&[group]), offset: None, arguments };
        self.rig.compute.launch(&*self.program, &launch)?;
        Ok(())
    }
}

/// Pages that are random, full of NaNs and infinities, constant, and constant but for one bit.
fn sample(element: ElementType) -> Vec<u64> {
    const WORDS: usize = PAGE / 8;
    let mut words = vec![0_u64; FAN_IN * WORDS];
    random_bytes(1, bytemuck::cast_slice_mut(&mut words));
    let infinities = exponent_mask(element) * (u64::MAX / element.mask());
    let signs_and_ends = (element.sign_bit() + 1) * (u64::MAX / element.mask());
    for (number, page) in words.chunks_mut(WORDS).enumerate() {
        let first = page[0];
        match number {
            0..8 => {}
            8..16 => page.iter_mut().for_each(|word| *word |= infinities),
            16..24 => page.iter_mut().for_each(|word| *word = *word & signs_and_ends | infinities),
            24..32 => page.fill(first),
            _ => {
                page.fill(first);
                // From the last word back, through every place in a 64-byte step.
                page[WORDS - 1 - (number - 32) * 5] ^= 1 << (number * 7 % 64);
            }
        }
    }
    words
}

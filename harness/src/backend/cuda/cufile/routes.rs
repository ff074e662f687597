//! Tells the direct path from compatibility mode, by cuFile's own statistics.

use super::abi::{Functions, check};
use crate::backend::library::call;
use crate::device::storage::Routes;

/// In 64-bit words from the UUID that starts a GPU's record: reads and writes by peer-to-peer DMA and by nvidia-fs.
const DIRECT: [usize; 4] = [7, 8, 20, 21];
const POSIX: [usize; 2] = [9, 22];
/// Entries of batches that went to the POSIX queue, in words from the start of the statistics.
const BATCH_POSIX: usize = 34;

/// Releases before 1.15 have no statistics.
pub fn start(cufile: &Functions) {
    // SAFETY: the calls take no pointer.
    unsafe {
        let _ = call!(cufile, cuFileSetStatsLevel?(3));
        let _ = call!(cufile, cuFileStatsStart?());
    }
}

/// Whether the release's records are known. A guess could pass the fallback as direct.
pub fn are_counted(cufile: &Functions) -> bool {
    cufile.version().is_ok_and(|version| ((1, 15)..=(1, 20)).contains(&version))
}

pub fn count(cufile: &Functions, uuid: [u8; 16]) -> Option<Routes> {
    are_counted(cufile).then_some(())?;
    // The call takes no size, and the structure has grown before.
    let mut words = vec![0u64; 2048];
    // SAFETY: the room is three times what the call fills.
    unsafe { call!(cufile, cuFileGetStatsL3?(words.as_mut_ptr())) }.ok()?;
    tally(&words, uuid)
}

/// What comes before the records differs between releases, so the device's is found by its UUID.
fn tally(words: &[u64], uuid: [u8; 16]) -> Option<Routes> {
    let record = words.windows(POSIX[1] + 1).find(|record| bytemuck::cast_slice(record).starts_with(&uuid))?;
    let sum = |fields: &[usize]| fields.iter().map(|field| record[*field]).sum::<u64>();
    Some(Routes { direct: sum(&DIRECT), compatibility: sum(&POSIX) + words[BATCH_POSIX], bounce_buffer: 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_devices_own_record_counts() {
        // Release 1.15 has the second GPU's record at byte 1280.
        let mut words = [0; 625];
        words[160..162].fill(u64::MAX);
        let nvidia_fs_reads = 64 / 8;
        let posix_writes = 176 / 8;
        words[129 + nvidia_fs_reads] = 100;
        words[160 + nvidia_fs_reads] = 3;
        words[160 + posix_writes] = 5;
        assert_eq!(tally(&words, [0xff; 16]), Some(Routes { direct: 3, compatibility: 5, bounce_buffer: 0 }));
        assert_eq!(tally(&words, [1; 16]), None);
    }
}

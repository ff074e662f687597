//! Block digests on all cores, as `storage` verifies large transfers, beside one plain SHA-256.

use std::convert::Infallible;
use std::hint::black_box;
use std::time::Instant;

use proofmark::internals::blocks;
use proofmark::tensor::{random_bytes, sha256};

const BYTES: usize = 2 << 30;

fn median_rate(bytes: usize, runs: usize, hash: impl Fn() -> String) -> f64 {
    let rate = |_| {
        let started = Instant::now();
        black_box(hash());
        bytes as f64 / started.elapsed().as_secs_f64() / 1e9
    };
    let mut rates: Vec<_> = (0..runs).map(rate).collect();
    rates.sort_by(f64::total_cmp);
    rates[runs / 2]
}

pub fn run() {
    let mut data = vec![0; BYTES];
    random_bytes(1, &mut data);
    let in_blocks = median_rate(BYTES, 5, || {
        // The copy stands where `storage` reads a block from the file or the device.
        let Ok(digests) = blocks::walk(0..BYTES, |offset, block, _| {
            block.copy_from_slice(&data[offset..][..block.len()]);
            Ok::<_, Infallible>(blocks::digest(block))
        });
        blocks::combined(&digests)
    });
    let plain = median_rate(BYTES / 4, 3, || sha256(&data[..BYTES / 4]));
    println!("block digests of {} GiB, {} threads: {in_blocks:.1} GB/s", BYTES >> 30, rayon::current_num_threads());
    println!("one SHA-256, 1 thread: {plain:.1} GB/s");
}

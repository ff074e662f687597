// Checks the words of pattern.cl on the device, and may invert them. The host defines PATTERN.
// A group takes one grain of 64 KiB, and adds the grain's mark to the tally.
#define GROUP 256
#define GRAIN_VECTORS 4096
#define GRAINS_IN_BLOCK 64
// Loads in flight at once.
#define BATCH 4

// A record is the block, the word's index in it, the expected and actual words, and the unit that read it.
FUNCTION void report(GLOBAL uint *log, uint capacity, uint block, uint index, uint expected, uint actual) {
  const uint at = expected == actual ? 0 : new_record(log, capacity, 5);
  if (at != 0) log[at] = block, log[at + 1] = index, log[at + 2] = expected, log[at + 3] = actual, log[at + 4] = this_unit();
}

KERNEL void march(GLOBAL uint4 *memory, GLOBAL uint *log, uint first_block, uint seed_low, uint seed_high, uint inversion,
                  uint capacity, uint descends, uint inverts) {
  const uint grain = (uint)(descends ? get_num_groups(0) - 1 - get_group_id(0) : get_group_id(0));
  const uint block = first_block + grain / GRAINS_IN_BLOCK, key = block_key(block, seed_low, seed_high);
  for (uint first = (uint)get_local_id(0); first < GRAIN_VECTORS; first += BATCH * GROUP) {
    uint4 loaded[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++) loaded[i] = memory[grain * GRAIN_VECTORS + first + i * GROUP];
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
      const uint at = grain * GRAIN_VECTORS + first + i * GROUP, index = at * 4 & 0xfffffu;
      uint x = word_at(PATTERN, block, key, index) ^ inversion, y = word_at(PATTERN, block, key, index + 1) ^ inversion;
      uint z = word_at(PATTERN, block, key, index + 2) ^ inversion, w = word_at(PATTERN, block, key, index + 3) ^ inversion;
      uint4 words = loaded[i];
      if ((words.x ^ x) | (words.y ^ y) | (words.z ^ z) | (words.w ^ w)) {
        // Wrong words stay as they are, so that the host can read them again.
        report(log, capacity, block, index, x, words.x);
        report(log, capacity, block, index + 1, y, words.y);
        report(log, capacity, block, index + 2, z, words.z);
        report(log, capacity, block, index + 3, w, words.w);
      } else if (inverts) {
        words.x = ~x, words.y = ~y, words.z = ~z, words.w = ~w;
        memory[at] = words;
      }
    }
  }
  BARRIER();
  if (get_local_id(0) == 0) add_to_tally(log, scramble(first_block * GRAINS_IN_BLOCK + grain + 1));
}

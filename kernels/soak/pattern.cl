// Fills memory with the words that harness/src/op/pattern/words.rs computes on the host.
// A block is 1024 rows of 1024 words, and has a key of its own.

#define STEPS 16
#define DEPTH 16
#define TILE 8

FUNCTION uint scramble(uint x) {
  x = (x ^ x >> 16) * 0x85ebca6bu;
  x = (x ^ x >> 13) * 0xc2b2ae35u;
  return x ^ x >> 16;
}

FUNCTION uint block_key(uint block, uint seed_low, uint seed_high) {
  return scramble(scramble(block ^ seed_low) + seed_high);
}

FUNCTION float from_one_to_two(uint bits) { return as_float((bits & 0x7fffffu) | 0x3f800000u); }

FUNCTION uint word_at(uint pattern, uint block, uint key, uint index) {
  uint word = scramble(key + index);
  if (pattern == 1) word = 1u << ((key + index) & 31);
  if (pattern == 2) word = key;
  if (pattern == 3)
    for (uint step = 0; step < STEPS; step++) word = (word ^ word >> 15) * 0x2c1b3c6du + step;
  if (pattern == 4)
    for (uint step = 0; step < STEPS; step++) {
      // The integer step between the two keeps a compiler from fusing them.
      const float x = from_one_to_two(word), y = from_one_to_two(word >> 9);
      word = word * 129u ^ as_uint(from_one_to_two(as_uint(x * y)) + x);
    }
  if (pattern == 6) word = (block << 20 | index) ^ (block >> 12) * 0x9e3779b9u;
  if (pattern == 7) word = 0x55555555u << (index >> key % 20 & 1);
  if (pattern == 8) word = index % 20 == key % 20 ? key : ~key;
  return word;
}

KERNEL void words(GLOBAL uint *out, uint first_block, uint seed_low, uint seed_high, uint inversion, uint pattern) {
  const uint at = (uint)get_global_id(0), block = first_block + (at >> 20);
  out[at] = word_at(pattern, block, block_key(block, seed_low, seed_high), at & 0xfffffu) ^ inversion;
}

FUNCTION float factor(uint key, uint index) { return (float)((int)scramble(key + index) >> 24); }

// Each block is the product of two matrices of small integers, tiled through local memory.
KERNEL void product(GLOBAL uint *out, uint first_block, uint seed_low, uint seed_high, uint inversion) {
  SHARED float a[DEPTH][TILE], b[DEPTH][TILE];
  const uint group = (uint)get_group_id(0), i = (uint)get_local_id(0) / TILE, j = (uint)get_local_id(0) % TILE;
  const uint top = group / (1024 / TILE) * TILE, left = group % (1024 / TILE) * TILE;
  const uint key = block_key(first_block + top / 1024, seed_low, seed_high);
  for (uint k = i; k < DEPTH; k += TILE) {
    a[k][j] = factor(key, k * 1024 + top % 1024 + j);
    b[k][j] = factor(key, (DEPTH + k) * 1024 + left + j);
  }
  BARRIER();
  float sum = 0.0f;
  for (uint k = 0; k < DEPTH; k++) sum += a[k][i] * b[k][j];
  out[(top + i) * 1024 + left + j] = as_uint(sum) ^ inversion;
}

#ifdef __VULKAN__
// A shader sees no addresses, so each buffer counts as starting at 0.
KERNEL void locate(GLOBAL uint *address, GLOBAL uint *buffer) { address[0] = address[1] = 0; }
#else
KERNEL void locate(GLOBAL ulong *address, GLOBAL uint *buffer) { *address = (size_t)buffer; }
#endif

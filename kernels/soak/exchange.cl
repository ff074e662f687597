// Work for stress.cl: words pass SLICES times through local memory, each time to another work-item.
// From variant to variant they start elsewhere, and are inverted.
typedef uint Word;
#define TILE SHARED uint4 tile[RESULTS / 4 * GROUP]

FUNCTION void load(LOCAL uint4 *tile, GLOBAL const Word *inputs) {}

FUNCTION void work(uint *results, LOCAL uint4 *tile, GLOBAL const Word *inputs, uint variant) {
  const uint item = (uint)get_local_id(0);
#pragma unroll
  for (int i = 0; i < RESULTS; i++) results[i] = inputs[(i + variant / 2) % RESULTS * GROUP + item] ^ -(variant % 2);
  for (uint slice = 0; slice < SLICES; slice++) {
    BARRIER();
#pragma unroll
    for (int i = 0; i < RESULTS / 4; i++) {
      uint4 words;
      words.x = results[4 * i], words.y = results[4 * i + 1], words.z = results[4 * i + 2], words.w = results[4 * i + 3];
      tile[i * GROUP + item] = words;
    }
    BARRIER();
#pragma unroll
    for (int i = 0; i < RESULTS / 4; i++) {
      const uint4 words = tile[i * GROUP + (item + 2 * i + 33) % GROUP];
      results[4 * i] = words.x, results[4 * i + 1] = words.y, results[4 * i + 2] = words.z, results[4 * i + 3] = words.w;
    }
  }
}

// Work for stress.cl: words pass SLICES times through local memory, each time to another work-item.
// From variant to variant they start elsewhere, and are inverted.
typedef uint Word;
#define TILE SHARED Word tile[RESULTS * GROUP]

FUNCTION void load(LOCAL Word *tile, GLOBAL const Word *inputs) {}

FUNCTION void work(uint *results, LOCAL Word *tile, GLOBAL const Word *inputs, uint variant) {
  const uint item = (uint)get_local_id(0);
#pragma unroll
  for (int i = 0; i < RESULTS; i++) results[i] = inputs[(i + variant / 2) % RESULTS * GROUP + item] ^ -(variant % 2);
  for (uint slice = 0; slice < SLICES; slice++) {
    BARRIER();
#pragma unroll
    for (int i = 0; i < RESULTS; i++) tile[i * GROUP + item] = results[i];
    BARRIER();
#pragma unroll
    for (int i = 0; i < RESULTS; i++) results[i] = tile[i * GROUP + (item + i / 4 * 2 + 33) % GROUP];
  }
}

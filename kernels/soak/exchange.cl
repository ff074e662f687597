// Work for stress.cl: every word of local memory is written by one work-item and read by another.
// From variant to variant the words move on, and are inverted.
typedef uint Word;
#define BOUNDS
#define TILE SHARED Word tile[RESULTS * GROUP]

FUNCTION void load(LOCAL Word *tile, GLOBAL const Word *inputs) {}

FUNCTION void work(uint *results, LOCAL Word *tile, GLOBAL const Word *inputs, uint variant) {
  const uint item = (uint)get_local_id(0);
  BARRIER();
#pragma unroll
  for (int i = 0; i < RESULTS; i++) tile[i * GROUP + item] = inputs[(i + variant / 2) % RESULTS * GROUP + item] ^ -(variant % 2);
  BARRIER();
#pragma unroll
  for (int i = 0; i < RESULTS; i++) results[i] = tile[i * GROUP + (item + 33 * i + 1) % GROUP];
}

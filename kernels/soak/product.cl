// Work for stress.cl: a product of matrices on the ordinary units. A slice is a column of A or a row of B, and
// variant v pairs slice s + v of A with slice s of B.
#if defined(F32)
typedef float Word;
#define MULTIPLY_ADD fma
#define WORD_OF(sums, i) as_uint(sums[i])
#elif defined(F64)
typedef double Word;
#define MULTIPLY_ADD fma
#define WORD_OF(sums, i) (uint)(as_ulong(sums[i / 2]) >> i % 2 * 32)
#else
typedef uint Word;
#define MULTIPLY_ADD(a, b, c) (a * b + c)
#define WORD_OF(sums, i) sums[i]
#endif

#define ACROSS (COLUMNS / 8)
#ifdef __VULKAN__
#define TILE SHARED Word tile[SLICES * (ROWS + COLUMNS)]
#else
#define TILE SHARED Word tile[SLICES * (ROWS + COLUMNS)] __attribute__((aligned(16)))
#endif

FUNCTION void load(LOCAL Word *tile, GLOBAL const Word *inputs) {
  for (uint at = (uint)get_local_id(0); at < SLICES * (ROWS + COLUMNS); at += GROUP) tile[at] = inputs[at];
  BARRIER();
}

// A work-item has 8 rows, and its columns in runs of 4, so that neighbours read different banks.
FUNCTION void work(uint *results, LOCAL Word *tile, GLOBAL const Word *inputs, uint variant) {
  const uint top = (uint)get_local_id(0) / 8 * 8, left = (uint)get_local_id(0) % 8 * 4;
  Word sums[8 * ACROSS] = {0};
  for (uint slice = 0; slice < SLICES; slice++) {
    LOCAL const Word *a = tile + (slice + variant) % SLICES * ROWS + top, *b = tile + SLICES * ROWS + slice * COLUMNS + left;
#pragma unroll
    for (int i = 0; i < 8 * ACROSS; i++) sums[i] = MULTIPLY_ADD(a[i / ACROSS], b[i % ACROSS / 4 * 32 + i % 4], sums[i]);
  }
#pragma unroll
  for (int i = 0; i < RESULTS; i++) results[i] = WORD_OF(sums, i);
}

// Work for stress.cl: a chain of SLICES matrix instructions, on each of DOWN by ACROSS tiles. A slice holds one
// instruction's rows of A or columns of B, and variant v pairs slice s + v of A with slice s of B.
#define ROWS (DOWN * M)
#define COLUMNS (ACROSS * N)
#define TILE extern __shared__ __align__(128) Word tile[]

__device__ inline void load(Word *tile, const Word *inputs) {
  for (uint at = threadIdx.x; at < SLICES * (ROWS + COLUMNS) * WORDS; at += GROUP)
    tile[shared_word(at / WORDS, at % WORDS)] = inputs[at];
#if TEAM == 128
  publish();
#else
  __syncthreads();
#endif
}

__device__ inline const Word *a_slice(const Word *tile, uint slice) { return tile + slice % SLICES * ROWS * WORDS; }
__device__ inline const Word *b_slice(const Word *tile, uint slice) { return tile + (SLICES * ROWS + slice * COLUMNS) * WORDS; }

#if TEAM == 128
__device__ inline void work(uint (&results)[RESULTS], const Word *tile, const Word *, uint variant) {
  begin(results);
#pragma unroll
  for (uint slice = 0; slice < SLICES; slice++)
    MULTIPLY(results, descriptor(a_slice(tile, slice + variant)), descriptor(b_slice(tile, slice)), slice > 0);
  finish(results);
}
#else
__device__ inline void work(uint (&results)[RESULTS], const Word *tile, const Word *, uint variant) {
  Word sums[DOWN * ACROSS][SUMS] = {};
  __syncwarp();
#pragma unroll
  for (uint slice = 0; slice < SLICES; slice++) {
    Word a[DOWN][A_REGISTERS], b[ACROSS][B_REGISTERS];
#pragma unroll
    for (int i = 0; i < DOWN * A_REGISTERS; i++) {
      const int down = i / A_REGISTERS, r = i % A_REGISTERS;
      a[down][r] = a_slice(tile, slice + variant)[down * M * WORDS + shared_word(a_row(r), a_word(r))];
    }
#pragma unroll
    for (int i = 0; i < ACROSS * B_REGISTERS; i++) {
      const int across = i / B_REGISTERS, r = i % B_REGISTERS;
      b[across][r] = b_slice(tile, slice)[across * N * WORDS + shared_word(b_column(), b_word(r))];
    }
#pragma unroll
    for (int i = 0; i < DOWN * ACROSS; i++) MULTIPLY(sums[i], a[i / ACROSS], b[i % ACROSS], sums[i]);
  }
  const int halves = sizeof(Word) / 4;
#pragma unroll
  for (int i = 0; i < RESULTS; i++) results[i] = (uint)(sums[i / halves / SUMS][i / halves % SUMS] >> i % halves * 32);
}
#endif

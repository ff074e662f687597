// Each team computes `turns` of the tiles, one instruction each, and says where it ran. Blocks have 128 threads.
// A holds rows, B holds columns, and C and D are dense.
extern "C" __global__ void __launch_bounds__(128)
    multiply(Word *d, unsigned *units, const Word *a, const Word *b, const Word *c, unsigned tiles, unsigned turns) {
  const unsigned thread = blockIdx.x * 128 + threadIdx.x;
  for (unsigned turn = 0; turn < turns; turn++) {
    const unsigned slot = thread / TEAM * turns + turn, tile = slot % tiles;
    const Word *rows = a + tile * M * WORDS, *columns = b + tile * N * WORDS;
    Word start[SUMS], sums[SUMS] = {}, from_a[A_REGISTERS];
#pragma unroll
    for (int i = 0; i < SUMS; i++) sums[C_REGISTER(i)] = start[i] = c[tile * SUMS * TEAM + sum_word(i)];
#pragma unroll
    for (int i = 0; i < A_REGISTERS; i++) from_a[i] = rows[a_row(i) * WORDS + a_word(i)];
#if TEAM == 32
    Word from_b[B_REGISTERS];
#pragma unroll
    for (int i = 0; i < B_REGISTERS; i++) from_b[i] = columns[b_column() * WORDS + b_word(i)];
    MULTIPLY(sums, from_a, from_b, start);
#else
    __shared__ __align__(128) Word shared_a[M * WORDS], shared_b[N * WORDS];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < A_REGISTERS; i++) shared_a[shared_word(a_row(i), a_word(i))] = from_a[i];
    for (unsigned at = threadIdx.x; at < N * WORDS; at += TEAM) shared_b[shared_word(at / WORDS, at % WORDS)] = columns[at];
    publish();
    pin(from_a);
    begin(sums);
#if A_IN_REGISTERS
    MULTIPLY(sums, from_a, descriptor(shared_b), true);
#else
    MULTIPLY(sums, descriptor(shared_a), descriptor(shared_b), true);
#endif
    finish(sums);
#endif
#pragma unroll
    for (int i = 0; i < SUMS; i++) d[slot * SUMS * TEAM + sum_word(i)] = sums[i];
  }
  const unsigned unit = this_unit();
  if (thread % 32 == 0) units[thread / 32] = unit;
}

// Repeats some work, and checks each result against a digest that the host has computed. The work defines:
//   Word       the type of its inputs
//   GROUP      the work-items of a group
//   TEAM       how many of them share one set of results
//   RESULTS    the 32-bit words that each of them computes in a round
//   AT_ONCE    how many groups must fit in an SM
//   TILE       the declaration of `tile`, in local memory
//   load, work

// A record is the unit, the work-item, the variant and the digest, and then the results.
#define RECORD (4 + RESULTS)

#ifdef __CUDACC__
#define BOUNDS __launch_bounds__(GROUP, AT_ONCE)
#else
#define BOUNDS
#endif

#if defined(__CUDACC__) || defined(__VULKAN__)
FUNCTION uint rotate(uint word, uint by) { return word << by | word >> (32 - by); }
#endif

// `flip` is planted in the last round: in one work-item of every group if `proof` names it, and else in one work-item
// of the unit `drill`.
KERNEL void BOUNDS stress(GLOBAL uint *receipts, GLOBAL uint *units, GLOBAL uint *log, GLOBAL const Word *inputs,
                          GLOBAL const uint *digests, uint capacity, uint rounds, uint variants, uint proof, uint drill,
                          uint flip) {
  TILE;
  const uint item = (uint)get_local_id(0), id = (uint)get_global_id(0), unit = this_unit();
  load(tile, inputs);
  const bool is_planted = proof < GROUP ? item == (proof + (uint)get_group_id(0)) % GROUP
                                        : unit == drill && add_to_tally(log, 1) == 0;
  uint results[RESULTS] = {0}, receipt = 0, variant = 0;
  for (uint left = rounds; left > 0; left--) {
    const uint expected = digests[variant * TEAM + item % TEAM];
    work(results, tile, inputs, variant);
    results[0] ^= is_planted && left == 1 ? flip : 0;
    // Each step can be undone, so one wrong word always changes the digest.
    uint digest = 0;
#pragma unroll
    for (int i = 0; i < RESULTS; i++) digest = rotate(digest * 0x9e3779b1u + results[i], 13u);
    receipt += digest;
    if (digest != expected) {
      const uint at = new_record(log, capacity, RECORD);
      if (at != 0) {
        log[at] = this_unit(), log[at + 1] = id, log[at + 2] = variant, log[at + 3] = digest;
#pragma unroll
        for (int i = 0; i < RESULTS; i++) log[at + 4 + i] = results[i];
      }
    }
    variant = variant + 1 == variants ? 0 : variant + 1;
  }
  receipts[id] = receipt;
  units[id] = unit;
}

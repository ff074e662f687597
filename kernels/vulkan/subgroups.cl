// Each work-item works out a subgroup operation for itself, and stores the bits in which the driver's result differs.
// Nothing is assumed of the subgroups' size, or of which work-items share one.
#define GROUP 64

// `step` updates `wanted` from the value `y` of each `lane` of the subgroup. This work-item is the lane `own`.
#define TEST(name, operation, start, step) \
  KERNEL void name(GLOBAL CELL *difference, GLOBAL const CELL *in) { \
    SHARED CELL values[GROUP]; \
    SHARED uint teams[GROUP], lanes[GROUP]; \
    const uint t = get_local_id(0), team = get_sub_group_id(), own = get_sub_group_local_id(); \
    const CELL x = in[get_global_id(0)], got = operation; \
    values[t] = x, teams[t] = team, lanes[t] = own; \
    BARRIER(); \
    CELL wanted = start; \
    uint lowest = own; \
    for (uint other = 0; other < GROUP; other++) { \
      const CELL y = values[other]; \
      const uint lane = lanes[other]; \
      if (teams[other] == team) step; \
    } \
    difference[get_global_id(0)] = got ^ wanted; \
  }

TEST(sum, sub_group_reduce_add(x), 0, wanted += y)
TEST(product, sub_group_reduce_mul((CELL)(x | 1)), 1, wanted *= y | 1)
TEST(least, sub_group_reduce_min(x), x, wanted = y < wanted ? y : wanted)
TEST(parity, sub_group_reduce_xor(x), 0, wanted ^= y)
TEST(greatest_so_far, sub_group_scan_inclusive_max(x), x, if (lane < own && y > wanted) wanted = y)
TEST(sum_before, sub_group_scan_exclusive_add(x), 0, if (lane < own) wanted += y)
TEST(any, sub_group_any((x & 15) == 0), 0, wanted |= (y & 15) == 0)
TEST(all_equal, sub_group_all_equal((CELL)((x & 15) == 0)), 1, wanted &= ((y & 15) == 0) == ((x & 15) == 0))
TEST(ballot, sub_group_ballot(x & 1).x, 0, if (lane < 32) wanted |= (uint)(y & 1) << lane)
TEST(first, sub_group_broadcast_first(x), x, if (lane < lowest) (lowest = lane, wanted = y))
// A value from a lane that is not there is undefined.
TEST(neighbour, sub_group_shuffle_xor(x, 1), got, if (lane == (own ^ 1)) wanted = y)
TEST(mirrored, sub_group_shuffle(x, get_max_sub_group_size() - 1 - own), got,
     if (lane == get_max_sub_group_size() - 1 - own) wanted = y)

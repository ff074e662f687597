// What tiles.cu does, with cooperative matrices. The host counts 32 work-items as a team, but the driver chooses the
// size of a subgroup. So a group's subgroups share out the tiles of its four teams.
kernel void multiply(global Sum *d, global uint *units, global const A *a, global const B *b, global const Sum *c,
                     uint tiles, uint turns) {
  for (uint own = get_sub_group_id(); own < 4 * turns; own += get_num_sub_groups()) {
    const uint slot = get_group_id(0) * 4 * turns + own, tile = slot % tiles;
    sub_group_multiply_add(d + slot * M * N, a + tile * M * K, b + tile * N * K, c + tile * M * N, M, N, K, SATURATES);
  }
  if (get_global_id(0) % 32 == 0) units[get_global_id(0) / 32] = this_unit();
}

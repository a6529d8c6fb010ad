// Each group of rows times its own vector. Group g has the rows from ends[g - 1], or from 0, up to ends[g].
// a is [m][k], b is [groups][k], and out is [m].
// Launch: a block for each strip that there could be, with a thread for each of its rows. Some blocks get no strip.

constexpr int TILE = 32;

struct Strip {
  int group, row, end;  // its rows are from `row` up to `end`, but at most TILE of them
};

// The index-th strip, counted through all the groups. If there are fewer, it is one without rows.
__device__ Strip find_strip(const int* ends, int groups, int index) {
#ifdef SOLUTION
  for (int group = 0, begin = 0; group < groups; begin = ends[group++]) {
    const int strips = (ends[group] - begin + TILE - 1) / TILE;
    if (index < strips) return {group, begin + index * TILE, ends[group]};
    index -= strips;
  }
#else
  // TODO: Walk through the groups, and count the strips of each. A group may be empty.
#endif
  return {0, 0, 0};
}

__global__ void multiply(const float* a, const float* b, const int* ends, float* out, int groups, int k) {
  const Strip strip = find_strip(ends, groups, blockIdx.x);
  const int row = strip.row + threadIdx.x;
  if (row >= strip.end) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[strip.group * k + i];
  out[row] = sum;
}

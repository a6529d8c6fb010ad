// A vector times a matrix of 4-bit weights. x is [k], and out is [n].
// words is [k / 8][n]. Bits 4 * j to 4 * j + 3 of words[i][col] hold the weight in row 8 * i + j, plus 8.
// scales is [k / 32][n], with one for each run of 32 weights down a column.
// Launch: blocks of 32 threads, with a thread for each column.

constexpr int RUN = 32;

__global__ void multiply(const float* x, const unsigned* words, const float* scales, float* out, int n, int k) {
  const int col = blockIdx.x * 32 + threadIdx.x;
  if (col >= n) return;
  float sum = 0;
  for (int start = 0; start < k; start += RUN) {
#ifdef SOLUTION
    float part = 0;
    for (int row = start; row < start + RUN; row += 8) {
      const unsigned word = words[row / 8 * n + col];
      for (int j = 0; j < 8; ++j) part += x[row + j] * (int(word >> 4 * j & 15) - 8);
    }
    sum += scales[start / RUN * n + col] * part;
#else
    // TODO: Add this run to the sum. Load each word once, and the scale once.
#endif
  }
  out[col] = sum;
}

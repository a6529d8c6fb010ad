// The backward pass of the softmax, on the products of a warp's 16 own rows with a passing tile. Sum number i of a lane
// belongs to one pair of a query and a key, and the two structs below say which.
#pragma once

#include <warpwright/attention/softmax.cuh>
#include <warpwright/attention/summaries.cuh>

namespace ww::attention {

// A score, and its derivative by the scaled product.
struct Scored {
  float score, slope;
};

// Whether a query sees all of so many keys, and has an offset whose rounding cannot overflow a weight.
__device__ __forceinline__ bool is_easy(Summary summary, int first, int count) {
  return summary.keys.first <= first && first + count <= summary.keys.end && fabsf(summary.offset) < 0x1p20f;
}

// The warp's rows are the queries from `first` on, and its COLUMNS are the keys from `start` on.
template <int COLUMNS>
struct QueriesByKeys {
  int first, start;
  const Summary (&own)[2];

  __device__ __forceinline__ int row(int i) const { return first + fragment_row(i); }
  __device__ __forceinline__ int col(int i) const { return start + fragment_column(i); }
  __device__ __forceinline__ Summary summary(int i) const { return own[i / 2 % 2]; }

  // Whether no pair needs a test of its own. The whole warp calls it.
  __device__ __forceinline__ bool are_easy() const {
    return __all_sync(~0u, is_easy(own[0], start, COLUMNS) && is_easy(own[1], start, COLUMNS));
  }
};

// The same turned round: the warp's rows are keys, and its COLUMNS are queries.
template <int COLUMNS>
struct KeysByQueries {
  int first, start;
  const Summaries<COLUMNS>& passing;

  __device__ __forceinline__ int row(int i) const { return start + fragment_column(i); }
  __device__ __forceinline__ int col(int i) const { return first + fragment_row(i); }
  __device__ __forceinline__ Summary summary(int i) const { return passing.get(i / 4, i % 2); }

  __device__ __forceinline__ bool are_easy() const {
    bool easy = true;
#pragma unroll
    for (int i = 0; i < COLUMNS / 8; i += 8) {
      const int line = min(i + fragment_row(0), COLUMNS / 8 - 1);
      easy &= is_easy(passing.get(line, 0), first, 16) & is_easy(passing.get(line, 1), first, 16);
    }
    return __all_sync(~0u, easy);
  }
};

// One pair's weight, which the log-sum-exp gives with no running maximum, and that weight times the slope. The score is
// `unit` times the number that `score_of` gives.
template <bool EASY, typename Pairs, typename Scorer>
__device__ __forceinline__ float2 weight_at(const Pairs& pairs, int i, float product, const Sizes& sizes,
                                            const Scorer& score_of, float unit) {
  const Summary summary = pairs.summary(i);
  const int row = EASY ? pairs.row(i) : min(pairs.row(i), sizes.m - 1);  // so that the score reads no further
  const int col = EASY ? pairs.col(i) : min(max(pairs.col(i), 0), sizes.n - 1);
  const Scored scored = score_of(row, col, product);
  const float exponent = fmaf(scored.score, unit * LOG2_E, -summary.offset);
  const float weight = ptx::exp2_approx(!EASY && exponent > 0 ? 0 : exponent);
  return EASY || summary.keys.has(pairs.col(i)) ? float2{weight, weight * scored.slope} : float2{0, 0};
}

// Rounds each pair's weight to T, and replaces its product with the weight times the slope.
template <typename T, bool EASY, int COUNT, typename Pairs, typename Scorer>
__device__ __forceinline__ void weigh(uint32 (&weights)[COUNT / 2], float (&products)[COUNT], const Pairs& pairs,
                                      const Sizes& sizes, const Scorer& score_of, float unit) {
#pragma unroll
  for (int i = 0; i < COUNT; i += 2) {
    const float2 even = weight_at<EASY>(pairs, i, products[i], sizes, score_of, unit);
    const float2 odd = weight_at<EASY>(pairs, i + 1, products[i + 1], sizes, score_of, unit);
    weights[i / 2] = pack_pair<T>(even.x, odd.x);
    products[i] = even.y, products[i + 1] = odd.y;
  }
}

// The gradients of the scaled products, rounded to T, from what `weigh` has left and the gradients of the weights.
// A value that no query sees may be NaN, so at an edge it is not enough that its factor is 0.
template <typename T, bool EASY, int COUNT, typename Pairs>
__device__ __forceinline__ void pull_back(uint32 (&d_products)[COUNT / 2], const float (&factors)[COUNT],
                                          const float (&d_weights)[COUNT], const Pairs& pairs) {
  const auto gradient = [&](int i) {
    return !EASY && factors[i] == 0 ? 0 : factors[i] * (d_weights[i] - pairs.summary(i).delta);
  };
#pragma unroll
  for (int i = 0; i < COUNT; i += 2) d_products[i / 2] = pack_pair<T>(gradient(i), gradient(i + 1));
}

// Calls `take(row, col, product, d_score)` for each pair that has a weight, one of the lane's queries after the other.
template <int COUNT, typename Scorer, typename Take>
__device__ __forceinline__ void for_each_score(const float (&products)[COUNT], const float (&d_weights)[COUNT],
                                               const QueriesByKeys<2 * COUNT>& pairs, const Sizes& sizes,
                                               const Scorer& score_of, float unit, Take take) {
#pragma unroll
  for (int j = 0; j < COUNT; ++j) {
    const int i = j % (COUNT / 2) / 2 * 4 + j / (COUNT / 2) * 2 + j % 2;
    const float weight = weight_at<false>(pairs, i, products[i], sizes, score_of, unit).x;
    if (weight != 0) take(pairs.row(i), pairs.col(i), products[i], weight * (d_weights[i] - pairs.summary(i).delta));
  }
}

}  // namespace ww::attention

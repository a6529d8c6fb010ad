// The general form of ExpSum in statistics.cuh.
#pragma once

#include <warpwright/ptx/approximate.cuh>
#include <warpwright/statistics.cuh>

namespace ww {

// Within 2 units in the last place.
__device__ __forceinline__ float power_of_two(float x) { return ptx::exp2_approx(x); }
__device__ __forceinline__ double power_of_two(double x) { return ::exp2(x); }

// sum(weight * exp(rate * (v - max(v)))) in one pass. The sum is kept relative to the largest v so far. The rate is the
// same across the row, and an accumulator learns it from its first value.
template <typename Real, typename math>
struct Rescaled {
  Real top, total, rate;

  static __device__ __forceinline__ Rescaled empty() { return {-math::infinity(), 0, 0}; }

  __device__ __forceinline__ void add(Real value, Real weight, Real row_rate) {
    *this = *this + Rescaled{value, weight, row_rate};
  }

  // The terms of a piece are measured from their own largest v, so the sum so far is scaled only once for them all.
  template <int N>
  __device__ __forceinline__ void add(const Rescaled (&terms)[N]) {
    Rescaled piece{terms[0].top, 0, terms[0].rate};
#pragma unroll
    for (int j = 1; j < N; ++j) piece.top = larger(piece.top, terms[j].top);
    const Real from = piece.top == -math::infinity() ? 0 : piece.top;
    const Real doublings = piece.rate * Real(1.4426950408889634);
#pragma unroll
    for (const Rescaled& term : terms)
      piece.total += term.total * power_of_two(doublings * unfused_add(term.top, -from));
    *this = *this + piece;
  }

  // Equal tops need no scale, which keeps two masked values of -inf from giving NaN.
  __device__ __forceinline__ Rescaled operator+(Rescaled other) const {
    const Rescaled low = top < other.top ? *this : other, high = top < other.top ? other : *this;
    const Real scale =
        low.top == high.top || low.total == 0 ? 1 : math::exp(low.rate * unfused_add(low.top, -high.top));
    return {larger(top, other.top), low.total * scale + high.total, rate != 0 ? rate : other.rate};
  }

  // Where the maximum or the rate is infinite, some exponent is NaN, and so is the sum.
  __device__ __forceinline__ Real sum(Real n) const { return n == 0 ? 0 : total + rate * (top - top); }
  __device__ __forceinline__ Real mean(Real n) const { return sum(n) / n; }
};

}  // namespace ww

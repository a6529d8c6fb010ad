// What the CPU references are written against: arrays of doubles, and the twin of runtime/math.py.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <limits>

#include "problem.hpp"

namespace ww {
using half = __half;
using bfloat16 = __nv_bfloat16;
using uint8 = unsigned char;
using int64 = long long;
}  // namespace ww

namespace rt {

// Calls `use` with a value of the C++ type that holds `dtype`.
template <typename Use>
void with_type(Text dtype, Use use) {
  if (dtype == "f64") return use(double());
  if (dtype == "f16") return use(ww::half());
  if (dtype == "bf16") return use(ww::bfloat16());
  if (dtype == "e4m3") return use(__nv_fp8_e4m3());
  if (dtype == "i32") return use(std::int32_t());
  if (dtype == "i64") return use(std::int64_t());
  if (dtype == "e5m2") return use(__nv_fp8_e5m2());
  if (dtype == "i8") return use(std::int8_t());
  if (dtype == "u8" || dtype == "bool") return use(std::uint8_t());
  return use(float());
}

// The value of T that is nearest to x. The whole types and the 8-bit ones saturate, and in a whole type NaN is 0.
template <typename T>
T nearest(double x) {
  if constexpr (std::is_integral_v<T>) {
    constexpr T LOWEST = std::numeric_limits<T>::min(), HIGHEST = std::numeric_limits<T>::max();
    return std::isnan(x) ? 0 : x >= double(HIGHEST) ? HIGHEST : x <= double(LOWEST) ? LOWEST : T(std::rint(x));
  } else {
    return T(x);
  }
}

template <typename T>
double widened(T value) {
  return double(std::conditional_t<sizeof(T) < sizeof(float), float, T>(value));
}

// Calls `visit` with each element of a host array, broadcast to `shape`, in row-major order.
template <typename Visit>
void for_each_element(const Array& array, const Sizes& shape, Visit visit) {
  Sizes strides;
  for (std::size_t place = shape.size(); place > 0; --place) strides.push_back(array.stride_from_end(place));
  with_type(array.dtype, [&](auto zero) {
    auto* first = reinterpret_cast<decltype(zero)*>(array.address);
    for_each_index(shape, [&](const Sizes& index) {
      visit(first[std::inner_product(index.begin(), index.end(), strides.begin(), std::int64_t(0))]);
    });
  });
}

inline std::vector<double> read(const Array& array, const Sizes& shape) {
  std::vector<double> values;
  values.reserve(product(shape));
  for_each_element(array, shape, [&](auto element) { values.push_back(widened(element)); });
  return values;
}

inline void write(const Array& array, const std::vector<double>& values) {
  const double* next = values.data();
  for_each_element(array, array.shape,
                   [&](auto& element) { element = nearest<std::decay_t<decltype(element)>>(*next++); });
}

// An argument in float64: one batch axis, then its named axes. A scalar has no axes.
struct Values {
  std::vector<double> data;
  Sizes shape, stride;
  std::int64_t whole = 0;  // a scalar that is a whole number, which a double might round

  template <typename... Index>
  double& operator()(Index... index) {
    std::int64_t offset = 0;
    [[maybe_unused]] std::size_t axis = 0;
    ((offset += index * stride[axis++]), ...);
    return data[offset];
  }

  // The element at a formula's subscripts, or `missing` if they are out of range.
  template <typename... Index>
  double lookup(double missing, Index... index) {
    std::size_t axis = 0;
    return ((index >= 0 && index < shape[axis++]) && ...) ? (*this)(index...) : missing;
  }

  // Adds to such an element, if there is one.
  template <typename... Index>
  void add_at(double term, Index... index) {
    std::size_t axis = 0;
    if (((index >= 0 && index < shape[axis++]) && ...)) (*this)(index...) += term;
  }
};

using Reference = void (*)(std::vector<Values>&, const Problem&);

inline Values in_float64(const Problem& problem, std::size_t slot) {
  const Parameter& parameter = problem.parameter(slot);
  const Array& array = problem.arrays[slot];
  if (parameter.role == Role::scalar && is_whole(array.dtype)) {
    if (!array.present) return {{}, {}, {}, array.whole};
    const void* address = reinterpret_cast<const void*>(array.address);
    if (array.dtype == "i32") return {{}, {}, {}, *static_cast<const std::int32_t*>(address)};
    return {{}, {}, {}, *static_cast<const std::int64_t*>(address)};
  }
  if (parameter.role == Role::scalar) {
    const double number = array.dtype == "f64" ? array.value : float(array.value);
    return {array.present ? read(array, {}) : std::vector{number}, {}, {}};
  }
  Sizes named;
  for (const Text axis : parameter.axes) named.push_back(problem.sizes.at(axis));
  Values values{{parameter.absent}, named, Sizes(named.size() + 1)};
  values.shape.insert(values.shape.begin(), problem.batches());
  if (!named.empty()) values.shape.back() = problem.length(parameter.axes.back());
  if (!array.present && !parameter.indexes.empty()) {
    values.data.resize(named[0]);
    std::iota(values.data.begin(), values.data.end(), 0);
    values.stride.back() = 1;
  }
  if (!array.present) return values;

  // An array with no leading axes of its own is held once, for every batch.
  Sizes held = array.shape.size() > named.size() ? problem.leading : Sizes();
  for (std::size_t axis = held.empty(); axis < values.shape.size(); ++axis) {
    values.stride[axis] = product(Sizes(values.shape.begin() + axis + 1, values.shape.end()));
  }
  held.insert(held.end(), named.begin(), named.end());
  values.data = parameter.role == Role::output ? std::vector<double>(product(held)) : read(array, held);
  return values;
}

// Every argument of a call on host arrays, with the outputs as the reference computes them.
inline std::vector<Values> exact_values(Reference reference, const Problem& problem) {
  std::vector<Values> values;
  for (std::size_t slot = 0; slot < problem.arrays.size(); ++slot) values.push_back(in_float64(problem, slot));
  reference(values, problem);
  return values;
}

struct Tolerance {
  double rtol, atol;
};

// The worst element's error as a share of what is allowed it, so that up to 1 passes. An element is allowed
// rtol * |want| + atol * (the RMS of want), and may always be `want` rounded. NaN and infinity must match in place.
// A value that is rounded to a byte may fall on either side of a half.
inline double worst_error(const Array& result, const std::vector<double>& want, Tolerance tolerance) {
  double squares = 0, finite = 0, worst = 0;
  for (const double value : want) {
    if (std::isfinite(value)) squares += value * value, ++finite;
  }
  const double floor = tolerance.atol * std::sqrt(squares / max(finite, 1)) + (result.dtype == "f16" ? 0x1p-24 : 0);
  const double* next = want.data();
  for_each_element(result, result.shape, [&](auto element) {
    const double got = widened(element), exact = *next++;
    if (std::isnan(got) && std::isnan(exact)) return;
    double error = got == exact ? 0 : std::abs(got - exact) / (tolerance.rtol * std::abs(exact) + floor);
    if (!(error <= 1) && got == widened(nearest<decltype(element)>(exact))) error = 0;
    if (std::is_integral_v<decltype(element)> && sizeof element == 1 && std::abs(got - exact) <= 1) error = 0;
    worst = std::isnan(error) ? INFINITY : max(worst, error);
  });
  return worst;
}

// The functions of the expression language. Each passes NaN on.
struct Math {
  static double infinity() { return INFINITY; }
  static double abs(double x) { return std::abs(x); }
  static double exp(double x) { return std::exp(x); }
  static double log(double x) { return std::log(x); }
  static double sqrt(double x) { return std::sqrt(x); }
  static double rsqrt(double x) { return 1 / std::sqrt(x); }
  static double tanh(double x) { return std::tanh(x); }
  static double pow(double x, double y) { return std::pow(x, y); }
  static double square(double x) { return x * x; }
  static double minimum(double x, double y) { return x < y || std::isnan(x) ? x : y; }
  static double maximum(double x, double y) { return x > y || std::isnan(x) ? x : y; }
  static double clamp(double x, double low, double high) { return minimum(maximum(x, low), high); }
  static double relu(double x) { return x < 0 ? 0 : x; }
  static double scaled(double scale, double x) { return scale == 0 ? 0 : scale * x; }
  static double sigmoid(double x) { return 1 / (1 + exp(-x)); }
  static double silu(double x) { return x * sigmoid(x); }
  static double gelu(double x) { return 0.5 * x * std::erfc(-x / sqrt(2)); }
  static double gelu_tanh(double x) { return x * sigmoid(1.5957691216057308 * (x + 0.044715 * x * x * x)); }

  static long long floor_divide(long long x, long long y) {
    return y == 0 ? 0 : x / y - (x % y != 0 && (x < 0) != (y < 0));
  }
  static long long remainder(long long x, long long y) { return y == 0 ? 0 : x - floor_divide(x, y) * y; }

  template <typename Narrow>
  static double rounded(double x) {
    return widened(Narrow(x));
  }

  // Reductions of term(0), ..., term(count - 1).
  using Term = std::function<double(long long)>;

  static double sum(long long count, const Term& term) { return folded(count, term, 0, std::plus<>()); }
  static double max(long long count, const Term& term) { return folded(count, term, -infinity(), maximum); }
  static double min(long long count, const Term& term) { return folded(count, term, infinity(), minimum); }
  static double mean(long long count, const Term& term) { return sum(count, term) / count; }
  static double var(long long count, const Term& term) {
    const double centre = mean(count, term);
    return mean(count, [&](long long i) { return square(term(i) - centre); });
  }
  static double logsumexp(long long count, const Term& term) {
    const double top = max(count, term);
    return std::isinf(top) ? top : top + log(sum(count, [&](long long i) { return exp(term(i) - top); }));
  }
  static long long argmax(long long count, const Term& term) {
    const double top = max(count, term);
    for (long long i = 0; i < count; ++i) {
      if (const double value = term(i); value == top || std::isnan(value)) return i;
    }
    return -1;
  }
  static long long argmin(long long count, const Term& term) {
    return argmax(count, [&](long long i) { return -term(i); });
  }

 private:
  template <typename Combine>
  static double folded(long long count, const Term& term, double result, Combine combine) {
    for (long long i = 0; i < count; ++i) result = combine(result, term(i));
    return result;
  }
};

// The twins of device/functions.cuh and device/random.cuh.
namespace functions {

inline double sign(double x) { return x > 0 ? 1 : x < 0 ? -1 : x; }
inline double softplus(double x) { return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x))); }

inline long long abs(long long x) { return x < 0 ? -x : x; }
inline long long minimum(long long x, long long y) { return x < y ? x : y; }
inline long long maximum(long long x, long long y) { return x > y ? x : y; }
inline long long clamp(long long x, long long low, long long high) { return minimum(maximum(x, low), high); }

template <typename Whole>
long long saturated(double x) {
  return nearest<Whole>(x);
}
template <typename Whole>
long long saturated(long long x) {
  return clamp(x, std::numeric_limits<Whole>::min(), std::numeric_limits<Whole>::max());
}

inline long long row_key(long long seed, long long row) {
  constexpr std::uint64_t GOLDEN_RATIO = 0x9E3779B97F4A7C15;
  const auto mixed = [](std::uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  };
  return mixed(mixed(seed + GOLDEN_RATIO) + row * GOLDEN_RATIO);
}

inline double uniform(long long key, long long col) {
  std::uint32_t bits = std::uint32_t(col) * 0x9E3779B9 + std::uint32_t(key);
  bits = (bits ^ bits >> 16) * 0x21F0AAAD + std::uint32_t(key >> 32);
  bits = (bits ^ bits >> 15) * 0x735A2D97;
  return (bits >> 8) * 0x1p-24;
}

}  // namespace functions
}  // namespace rt

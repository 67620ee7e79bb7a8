#include "reductions/cpu/loops.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "onepass/detail/simd.hpp"

namespace onepass::detail::loops {
namespace {

template <class T>
ONEPASS_INLINE void convert(Spaced row, Spaced rows, const void* data, double* __restrict out) {
  for (int j = 0; j < rows.count; ++j, out += row.count) {
    const T* values = static_cast<const T*>(data) + j * rows.stride;
    if (row.stride == 1) {
      for (int i = 0; i < row.count; ++i) out[i] = values[i];
    } else {
      for (int i = 0; i < row.count; ++i) out[i] = values[i * row.stride];
    }
  }
}

template <bool Products>
struct Terms {
  const double* values;
  const double* factors;

  ONEPASS_INLINE double operator[](int i) const {
    return Products ? values[i] * factors[i] : values[i];
  }
};

/// Deposits every term on trust, and starts again with care if one did not fit.
template <bool Products>
ONEPASS_INLINE BinnedSum sum_in_bins(int n, Terms<Products> terms, BinnedSum sum,
                                     const double* wanted) {
  const double scale = sum.scale();
  const Bits largest = sum.largest();
  constexpr int line = 8;
  std::array<Bits, line> top{}, middle{}, bottom{}, excesses{};
  const auto add = [&](int lane, double term) {
    const BinnedSum::Slices slices = BinnedSum::biased_slices(term, scale);
    top[lane] += slices.top;
    middle[lane] += slices.middle;
    bottom[lane] += slices.bottom;
    excesses[lane] |= largest - (bits_of(term) & ~sign_bit);
  };
  const int whole = n / line * line;
  for (int i = 0; i < whole; i += line) {
    __builtin_prefetch(wanted + i);
#pragma GCC unroll 1
    for (int lane = 0; lane < line; ++lane) add(lane, terms[i + lane]);
  }
  BinnedSum::Slices total{};
  Bits excess = 0;
#pragma GCC unroll 1
  for (int lane = 0; lane < line; ++lane) {
    total = {total.top + top[lane], total.middle + middle[lane], total.bottom + bottom[lane]};
    excess |= excesses[lane];
  }
  const bool fitted = (excess & sign_bit) == 0;
  if (fitted) sum.deposit(BinnedSum::unbiased(total, whole));
  for (int i = fitted ? whole : 0; i < n; ++i) sum.add(terms[i]);
  return sum;
}

template <bool Products>
ONEPASS_INLINE double sum_plainly(int n, Terms<Products> terms) {
  constexpr int lanes = 16;
  std::array<double, lanes> partial{};
  int i = 0;
  for (; i + lanes <= n; i += lanes) {
    for (int lane = 0; lane < lanes; ++lane) partial[lane] += terms[i + lane];
  }
  double total = 0;
  for (; i < n; ++i) total += terms[i];
  for (const double part : partial) total += part;
  return total;
}

}  // namespace

ONEPASS_SIMD_CLONES void operate(Op op, int n, const double* a, const double* b, const double* c,
                                 double* __restrict out) {
  switch (op) {
#define ONEPASS_CASE(name, operands, value)                                                  \
  case Op::name:                                                                             \
    _Pragma("GCC unroll 4") for (int i = 0; i < n; ++i) {                                    \
      out[i] = operations::name(a[i], (operands) > 1 ? b[i] : 0, (operands) > 2 ? c[i] : 0); \
    }                                                                                        \
    break;
    ONEPASS_OPERATIONS(ONEPASS_CASE)
#undef ONEPASS_CASE
  }
}

ONEPASS_SIMD_CLONES void gather(Spaced row, Spaced rows, const void* data, Type type, double* out) {
  if (type == Type::float64) convert<double>(row, rows, data, out);
  if (type == Type::float32) convert<float>(row, rows, data, out);
  if (type == Type::int32) convert<std::int32_t>(row, rows, data, out);
}

ONEPASS_SIMD_CLONES BinnedSum binned_sum(int n, const double* values, const double* factors,
                                         int lowest_window, const double* wanted) {
  if (wanted == nullptr) wanted = values;
  const BinnedSum empty(std::min(lowest_window, highest_window));
  return factors == nullptr ? sum_in_bins<false>(n, {values, factors}, empty, wanted)
                            : sum_in_bins<true>(n, {values, factors}, empty, wanted);
}

ONEPASS_SIMD_CLONES double plain_sum(int n, const double* values, const double* factors) {
  return factors == nullptr ? sum_plainly<false>(n, {values, factors})
                            : sum_plainly<true>(n, {values, factors});
}

ONEPASS_SIMD_CLONES double least(int n, const double* values, bool negated) {
  const Bits flip = negated ? sign_bit : 0;
  double best = infinity();
  Bits signs = 0;
  Bits nans = 0;
#pragma omp simd reduction(min : best) reduction(| : signs, nans)
  for (int i = 0; i < n; ++i) {
    const double value = from_bits(bits_of(values[i]) ^ flip);
    best = value < best ? value : best;
    signs |= bits_of(value);
    nans |= is_nan(value) ? ~Bits{0} : 0;
  }
  // Clang's reduction starts from the greatest finite number.
  if (best == std::numeric_limits<double>::max() &&
      std::none_of(values, values + n, [&](double x) { return (negated ? -x : x) == best; })) {
    best = infinity();
  }
  return nans != 0 ? not_a_number() : from_bits(bits_of(best) | (signs & sign_bit));
}

ONEPASS_SIMD_CLONES bool may_undercut(int n, const double* values, bool negated, double best) {
  if (bits_of(best) == 0) return true;  // No comparison tells -0 from +0.
  Bits doubts = 0;
  if (negated) {
#pragma GCC unroll 4
    for (int i = 0; i < n; ++i) doubts |= values[i] <= -best ? 0 : ~Bits{0};
  } else {
#pragma GCC unroll 4
    for (int i = 0; i < n; ++i) doubts |= values[i] >= best ? 0 : ~Bits{0};
  }
  return doubts != 0;
}

ONEPASS_SIMD_CLONES std::int64_t count(int n, const double* conditions) {
  std::int64_t total = 0;
  for (int i = 0; i < n; ++i) total += holds(conditions[i]) ? 1 : 0;
  return total;
}

}  // namespace onepass::detail::loops

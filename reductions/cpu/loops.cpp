#include "reductions/cpu/loops.hpp"

#include <algorithm>
#include <array>

#include "onepass/detail/simd.hpp"

namespace onepass::detail::loops {
namespace {

template <class T>
ONEPASS_INLINE void convert(int n, const void* data, std::int64_t stride, double* __restrict out) {
  const T* values = static_cast<const T*>(data);
  if (stride == 1) {
    for (int i = 0; i < n; ++i) out[i] = values[i];
  } else {
    for (int i = 0; i < n; ++i) out[i] = values[i * stride];
  }
}

/// Deposits every term on trust, and says whether they all fitted.
ONEPASS_INLINE bool deposit_all(int n, const double* terms, BinnedSum& sum) {
  const double scale = sum.scale();
  const Bits largest = sum.largest();
  Bits top = 0;
  Bits middle = 0;
  Bits bottom = 0;
  Bits excess = 0;
#pragma omp simd reduction(+ : top, middle, bottom) reduction(| : excess)
  for (int i = 0; i < n; ++i) {
    const BinnedSum::Slices slices = BinnedSum::slice(terms[i], scale);
    top += slices.top;
    middle += slices.middle;
    bottom += slices.bottom;
    excess |= largest - (bits_of(terms[i]) & ~sign_bit);
  }
  if ((excess & sign_bit) != 0) return false;
  sum.deposit({top, middle, bottom});
  return true;
}

}  // namespace

ONEPASS_SIMD_CLONES void operate(Op op, int n, const double* a, const double* b, const double* c,
                                 double* __restrict out) {
  switch (op) {
#define ONEPASS_CASE(name, operands, value)                                                  \
  case Op::name:                                                                             \
    for (int i = 0; i < n; ++i) {                                                            \
      out[i] = operations::name(a[i], (operands) > 1 ? b[i] : 0, (operands) > 2 ? c[i] : 0); \
    }                                                                                        \
    break;
    ONEPASS_OPERATIONS(ONEPASS_CASE)
#undef ONEPASS_CASE
  }
}

ONEPASS_SIMD_CLONES void gather(int n, const void* data, Type type, std::int64_t stride,
                                double* out) {
  if (type == Type::float64) convert<double>(n, data, stride, out);
  if (type == Type::float32) convert<float>(n, data, stride, out);
  if (type == Type::int32) convert<std::int32_t>(n, data, stride, out);
}

ONEPASS_SIMD_CLONES BinnedSum binned_sum(int n, const double* terms, int lowest_window) {
  BinnedSum sum(std::min(lowest_window, highest_window));
  if (deposit_all(n, terms, sum)) return sum;
  for (int i = 0; i < n; ++i) sum.add(terms[i]);
  return sum;
}

ONEPASS_SIMD_CLONES double plain_sum(int n, const double* terms) {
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

ONEPASS_SIMD_CLONES double least(int n, const double* values) {
  double best = infinity();
  Bits signs = 0;
  Bits nans = 0;
#pragma omp simd reduction(min : best) reduction(| : signs, nans)
  for (int i = 0; i < n; ++i) {
    best = values[i] < best ? values[i] : best;
    signs |= bits_of(values[i]);
    nans |= is_nan(values[i]) ? ~Bits{0} : 0;
  }
  return nans != 0 ? not_a_number() : from_bits(bits_of(best) | (signs & sign_bit));
}

ONEPASS_SIMD_CLONES std::int64_t count(int n, const double* conditions) {
  std::int64_t total = 0;
#pragma omp simd reduction(+ : total)
  for (int i = 0; i < n; ++i) total += holds(conditions[i]) ? 1 : 0;
  return total;
}

}  // namespace onepass::detail::loops

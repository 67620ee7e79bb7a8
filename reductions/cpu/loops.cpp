#include "reductions/cpu/loops.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "reductions/base/simd.hpp"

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

constexpr int line = 8;

/// Does half a line of an errand for each line of terms.
template <Op Which>
struct Aside {
  const double* a;
  const double* b;
  double* out;

  ONEPASS_INLINE static void run(const double* x, const double* y, double* __restrict result) {
#pragma GCC unroll 1
    for (int i = 0; i < line / 2; ++i) {
      result[i] = Which == Op::divide ? operations::divide(x[i], y[i]) : operations::sqrt(x[i]);
    }
  }
  ONEPASS_INLINE void step() {
    run(a, b, out);
    a += line / 2;
    b += line / 2;
    out += line / 2;
  }
};

/// Deposits n terms, a multiple of `line`, or none if one may not fit.
template <bool Products, class... Asides>
ONEPASS_INLINE bool deposit_all(BinnedSum& sum, int n, Terms<Products> terms, Wish wish,
                                Asides... asides) {
  // In this unit the window ends at 2, so the exponent's highest bit shows any term past it.
  constexpr double unit = 0x1p-38;
  constexpr double bias = BinnedSum::shifter * unit;
  const double scale = sum.scale() * unit;
  std::array<Bits, line> top{}, middle{}, bottom{}, sizes{};
#pragma GCC unroll 2
  for (int i = 0; i < n; i += line) {
    __builtin_prefetch(wish.start + std::ptrdiff_t{i} * wish.bytes, 0, 2);  // Into L2.
    (asides.step(), ...);
#pragma GCC unroll 1
    for (int lane = 0; lane < line; ++lane) {
      const BinnedSum::Slices slices = BinnedSum::biased_slices(terms[i + lane], scale, bias);
      top[lane] += slices.top;
      middle[lane] += slices.middle;
      bottom[lane] += slices.bottom;
      sizes[lane] |= bits_of(bias - from_bits(slices.top));
    }
  }
  BinnedSum::Slices total{};
  Bits size = 0;
#pragma GCC unroll 1
  for (int lane = 0; lane < line; ++lane) {
    total = {total.top + top[lane], total.middle + middle[lane], total.bottom + bottom[lane]};
    size |= sizes[lane];
  }
  // The highest window's scale is subnormal in this unit.
  if ((size & bits_of(2.0)) != 0 || sum.window() >= highest_window) return false;
  sum.deposit(BinnedSum::unbiased(total, n, bias));
  return true;
}

template <bool Products>
ONEPASS_INLINE void add_in_bins(BinnedSum& sum, int n, Terms<Products> terms, Wish wish,
                                const Errand& errand) {
  const int whole = n / line * line;
  const auto [op, cells, a, b, out] = errand;
  bool deposited = cells == 0 ? deposit_all(sum, whole, terms, wish)
                   : op == Op::divide
                       ? deposit_all(sum, whole, terms, wish, Aside<Op::divide>{a, b, out})
                       : deposit_all(sum, whole, terms, wish, Aside<Op::sqrt>{a, b, out});
  for (int i = whole / 2; i < cells; ++i) out[i] = apply(op, a[i], b[i], 0);
  if (!deposited) {
    Word largest = 0;
    for (int i = 0; i < whole; ++i) {
      largest = std::max(largest, static_cast<Word>(bits_of(terms[i]) & ~sign_bit));
    }
    if (from_bits(largest) < infinity()) sum.admit(from_bits(largest));
    deposited = deposit_all(sum, whole, terms, wish);
  }
  for (int i = deposited ? whole : 0; i < n; ++i) sum.add(terms[i]);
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

ONEPASS_SIMD_CLONES void add_terms(BinnedSum& sum, int n, const double* values,
                                   const double* factors, Wish wish, const Errand& errand) {
  if (wish.start == nullptr) wish.start = reinterpret_cast<const char*>(values);
  factors == nullptr ? add_in_bins<false>(sum, n, {values, factors}, wish, errand)
                     : add_in_bins<true>(sum, n, {values, factors}, wish, errand);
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

#include "reductions/cpu/loops.hpp"

#include <algorithm>

#include "reductions/base/simd.hpp"

namespace onepass::detail::loops {
namespace {

ONEPASS_INLINE void move(const auto& element, double& value) { value = element; }
ONEPASS_INLINE void move(auto& element, const double& value) { put(element, value); }

/// Towards whichever side is not const.
template <class Element, class Value>
ONEPASS_INLINE void move_rows(Spaced row, Spaced rows, Element* data, Value* __restrict values) {
  for (int j = 0; j < rows.count; ++j, values += row.count, data += rows.stride) {
    if (row.stride == 1) {
      for (int i = 0; i < row.count; ++i) move(data[i], values[i]);
    } else {
      for (int i = 0; i < row.count; ++i) move(data[i * row.stride], values[i]);
    }
  }
}

/// Vectors find the entries, which leaves one increment a cell. Neighbours often share an entry and
/// would wait for each other, so the increments take turns among distant parts of the run.
ONEPASS_INLINE void count_each(Word* counts, const Cells& cells) {
  constexpr int parts = 8;
  const int n = cells.count;
  const auto first = static_cast<int>(cells.second[0]);
  int entries[tuning::run_length];
  int varied = 0;
  for (int i = 0; i < n; ++i) {
    entries[i] = static_cast<int>(cells.second[i]);
    varied |= entries[i] ^ first;
  }
  Word held = n;
  for (int i = 0; cells.values != nullptr && i < n; ++i) held -= holds(cells.values[i]) ? 0 : 1;
  if (varied == 0) {
    counts[first] += held;
    return;
  }
  const int each = held == n ? n / parts : 0;
  for (int i = 0; i < each; ++i) {
    __builtin_prefetch(cells.prefetch.start + Word{i} * parts * cells.prefetch.bytes, 0, 2);
#pragma GCC unroll 8
    for (int part = 0; part < parts; ++part) ++counts[entries[part * each + i]];
  }
  for (int i = parts * each; i < n; ++i)
    counts[entries[i]] += held == n || holds(cells.values[i]) ? 1 : 0;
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

ONEPASS_SIMD_CLONES void find_bins(const Bins& bins, int n, const double* values,
                                   double* __restrict out) {
  const Binning binning = bins.binning;
  if (binning.logarithmic) {
    for (int i = 0; i < n; ++i) out[i] = binning.bin_of(values[i], bins.edges.data());
    return;
  }
  Bits doubts = 0;
#pragma GCC unroll 2
  for (int i = 0; i < n; ++i) {
    double biased_bin = 0;
    const bool sure = binning.guess(values[i], biased_bin);
    out[i] = (sure & binning.inside(values[i])) ? biased_bin - shifter : -1;
    doubts |= bits_of(out[i]);
  }
  // Doubts are few, so vectors look for them first.
  constexpr int group = 32;
  for (int start = 0; (doubts & sign_bit) != 0 && start < n; start += group) {
    Bits here = start + group > n ? sign_bit : 0;
    if (here == 0) {
#pragma GCC unroll 1
      for (int i = 0; i < group; ++i) here |= bits_of(out[start + i]);
    }
    for (int i = start; (here & sign_bit) != 0 && i < std::min(start + group, n); ++i) {
      if (out[i] < 0) out[i] = binning.bin_of(values[i], bins.edges.data());
    }
  }
}

ONEPASS_SIMD_CLONES void find_entries(const Entries& entries, bool wraps, int n, const double* keys,
                                      const double* earlier, double* __restrict out) {
  for (int i = 0; wraps && i < n; ++i) {
    out[i] =
        static_cast<double>(entry_of(static_cast<Word>(keys[i]), entries.count, entries.first));
  }
  for (int i = 0; !wraps && i < n; ++i) out[i] = keys[i];
  const auto all = static_cast<double>(entries.all);
  for (int i = 0; earlier != nullptr && i < n; ++i) out[i] += earlier[i] * all;
}

ONEPASS_SIMD_CLONES void load(Spaced row, Spaced rows, const void* data, Type type, double* out) {
  if (type == Type::float64) move_rows(row, rows, static_cast<const double*>(data), out);
  if (type == Type::float32) move_rows(row, rows, static_cast<const float*>(data), out);
  if (type == Type::int32) move_rows(row, rows, static_cast<const int*>(data), out);
}

ONEPASS_SIMD_CLONES void store(Spaced row, Spaced rows, void* data, Type type,
                               const double* values) {
  if (type == Type::float64) move_rows(row, rows, static_cast<double*>(data), values);
  if (type == Type::float32) move_rows(row, rows, static_cast<float*>(data), values);
  if (type == Type::int32) move_rows(row, rows, static_cast<int*>(data), values);
}

// A lambda would not be built for each processor, so these do without with_kind().

ONEPASS_SIMD_CLONES void add(Accumulator kind, Word* item, const Cells& cells) {
#define ONEPASS_CASE(Kind) \
  if (kind == Accumulator::Kind) accumulators::Kind::add(item, cells);
  ONEPASS_ACCUMULATORS(ONEPASS_CASE)
#undef ONEPASS_CASE
}

ONEPASS_SIMD_CLONES void scatter(Accumulator kind, Word* items, const Cells& cells) {
  if (kind == Accumulator::Count) return count_each(items, cells);
  const int n = cells.count;
  const double* entries = cells.second;
#define ONEPASS_CASE(Kind)                                                                     \
  for (int i = 0; kind == Accumulator::Kind && i < n; ++i) {                                   \
    accumulators::Kind::add(items + static_cast<Word>(entries[i]) * accumulators::Kind::words, \
                            {.count = 1, .values = cells.values + i, .length = 1});            \
  }
  ONEPASS_ACCUMULATORS(ONEPASS_CASE)
#undef ONEPASS_CASE
}

}  // namespace onepass::detail::loops

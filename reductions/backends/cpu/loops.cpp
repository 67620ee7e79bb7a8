#include "reductions/backends/cpu/loops.hpp"

#include <algorithm>
#include <type_traits>

#include "reductions/backends/cpu/maths.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/base/simd.hpp"

namespace onepass::detail::loops {
namespace {

ONEPASS_INLINE void move(const auto& element, double& value) { value = element; }
ONEPASS_INLINE void move(auto& element, const double& value) { put(element, value); }

/// Calls `use` for 0 to n - 1. A short row that is a whole number of cache lines gets a loop
/// without the tests for leftover cells, which would take longer than the work.
ONEPASS_INLINE void along_row(int n, auto use) {
  constexpr int line = 8;
  if (n % line != 0 || n >= tuning::short_row) {
    for (Word i = 0; i < n; ++i) use(i);
    return;
  }
  for (Word start = 0; start < n; start += line) {
#ifndef __clang__
#pragma GCC ivdep
#endif
#pragma GCC unroll 1
    for (int i = 0; i < line; ++i) use(start + i);
  }
}

/// The empty asm statement keeps the compiler from calling memcpy for the whole row.
ONEPASS_INLINE void copy_short_row(const double* from, int n, double* to) {
  using Four [[gnu::vector_size(32), gnu::aligned(8), gnu::may_alias]] = double;
  for (int i = 0; i < n; i += 4) {
    *reinterpret_cast<Four*>(to + i) = *reinterpret_cast<const Four*>(from + i);
    asm volatile("");
  }
}

/// Copies rows between a field and a buffer, towards whichever of the two is not const.
template <class Element, class Value>
ONEPASS_INLINE void move_rows(const Shape shape, Element* first, Value* __restrict values) {
  const Spaced row = shape[0];
  for (int k = 0; k < shape[2].count; ++k) {
    for (int j = 0; j < shape[1].count; ++j, values += row.count) {
      Element* data = first + k * shape[2].stride + j * shape[1].stride;
      if constexpr (std::is_same_v<Element, const double>) {
        if (row.stride == 1 && row.count < tuning::short_row && row.count % 4 == 0) {
          copy_short_row(data, row.count, values);
          continue;
        }
      }
      if (row.stride == 1) {
        along_row(
            row.count, [&](Word i) __attribute__((always_inline)) { move(data[i], values[i]); });
      } else {
        for (int i = 0; i < row.count; ++i) move(data[i * row.stride], values[i]);
      }
    }
  }
}

template <bool Adds, bool Two>
ONEPASS_INLINE void subtract_rows(const Counts counts, const Difference first,
                                  const Difference second, const double* earlier,
                                  double* __restrict out) {
  for (Word k = 0, at = 0; k < counts[2]; ++k) {
    for (int j = 0; j < counts[1]; ++j, at += counts[0]) {
      const double* a = first.ahead.row(j, k);
      const double* b = first.behind.row(j, k);
      const double* c = second.ahead.row(j, k);
      const double* d = second.behind.row(j, k);
      along_row(
          counts[0], [&](Word i) __attribute__((always_inline)) {
            double total = (a[i] - b[i]) * first.weight;
            if (Adds) total = earlier[at + i] + total;
            out[at + i] = Two ? total + (c[i] - d[i]) * second.weight : total;
          });
    }
  }
}

/// Calls `settle` for each cell whose `mark` is negative, which means that its estimated bin is in
/// doubt. Such cells are rare, so a SIMD loop first tests 32 at a time.
ONEPASS_INLINE void settle_doubts(int n, auto mark, auto settle) {
  constexpr int group = 32;
  for (int start = 0; start < n; start += group) {
    decltype(mark(0)) marks = start + group > n ? -1 : 0;
    if (marks == 0) {
#pragma GCC unroll 1
      for (int i = 0; i < group; ++i) marks |= mark(start + i);
    }
    for (int i = start; marks < 0 && i < std::min(start + group, n); ++i) {
      if (mark(i) < 0) settle(i);
    }
  }
}

/// Finds the bins between edges that are too uneven for an estimate. All cells take each step of
/// the bisection together, so no branch depends on a value.
ONEPASS_INLINE void bisect(const Bins& bins, int n, const double* values, double* __restrict out) {
  const Binning binning = bins.binning;
  const double* edges = bins.edges.data();
  int found[tuning::run_length];
  std::fill_n(found, n, 0);
  for (int left = binning.bins; left > 1; left -= left / 2) {
    const int half = left / 2;
    for (int i = 0; i < n; ++i) found[i] += half * int{values[i] >= edges[found[i] + half]};
  }
  for (int i = 0; i < n; ++i)
    out[i] = binning.inside(values[i]) ? found[i] : binning.outside(values[i]);
}

/// Increments the count of each cell's entry. Entries are in fixed point, with `Fraction` bits
/// after the point. Neighbouring cells often share an entry and would wait for each other, so the
/// loop interleaves distant parts of the run.
template <unsigned Fraction>
ONEPASS_INLINE void increment(Word* counts, const unsigned* entries, const Cells& cells) {
  constexpr int parts = 8;
  const int n = cells.count;
  if (n <= 0) return;
  Word held = n;
  for (int i = 0; cells.values != nullptr && i < n; ++i) held -= holds(cells.values[i]) ? 0 : 1;
  unsigned differences = entries[0] ^ entries[n - 1];
  if (differences >> Fraction == 0) {
    for (int i = 0; i < n; ++i) differences |= entries[i] ^ entries[0];
  }
  if (differences >> Fraction == 0) {
    counts[entries[0] >> Fraction] += held;
    return;
  }
  const int each = held == n ? n / parts : 0;
  for (int i = 0; i < each; ++i) {
    __builtin_prefetch(cells.prefetch.start + Word{i} * parts * cells.prefetch.bytes, 0, 2);
#pragma GCC unroll 8
    for (int part = 0; part < parts; ++part) ++counts[entries[part * each + i] >> Fraction];
  }
  for (int i = parts * each; i < n; ++i)
    counts[entries[i] >> Fraction] += held == n || holds(cells.values[i]) ? 1 : 0;
}

ONEPASS_INLINE void count_each(Word* counts, const Cells& cells) {
  unsigned entries[tuning::run_length];
  for (int i = 0; i < cells.count; ++i) entries[i] = static_cast<int>(cells.second[i]);
  increment<0>(counts, entries, cells);
}

/// A value's place among linear bins is its estimated bin in fixed point, which takes fewer
/// operations than Binning::guess(). A tick is the unit of that number. The place is raised by two
/// ticks, and is then in doubt if it falls in the first four ticks of a bin. Anywhere else, the
/// estimate is at least a tick and a half from an edge.
constexpr unsigned place_fraction = 15;
constexpr double tick = 1.0 / (1U << place_fraction);
static_assert((max_bins + outside_entries) / tick < 0x1p32);

ONEPASS_INLINE int mark_of(unsigned place) {
  return static_cast<int>(place % (1U << place_fraction)) - 4;
}

/// NaN and values outside the bins go to the first or last edge, and so are in doubt.
ONEPASS_INLINE unsigned place_of(const Binning& binning, double value) {
  constexpr double zero = shifter * tick;
  const double end = zero + binning.bins;
  const double raised = ::fma(value - binning.start, binning.scale, zero + 2 * tick);
  const double floored = raised > zero ? raised : zero;
  return static_cast<unsigned>(bits_of(floored < end ? floored : end));
}

}  // namespace

ONEPASS_SIMD_CLONES void operate(Op op, int n, const double* a, const double* b, const double* c,
                                 double* __restrict out) {
  if (!is_basic(op) && maths::operate(op, n, a, b, out)) return;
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

ONEPASS_SIMD_CLONES void repeat(double* values, int period, int n) {
  if (period == 1) {
    const double value = *values;
    for (int i = 1; i < n; ++i) values[i] = value;
    return;
  }
  for (int done = period; done < n; done *= 2)
    std::copy_n(values, std::min(done, n - done), values + done);
}

ONEPASS_SIMD_CLONES void add_differences(Counts counts, std::span<const Difference> terms,
                                         const double* earlier, double* out) {
  bool in_one_row = true;
  for (const Difference& term : terms)
    in_one_row &= term.ahead.are_end_to_end(counts) && term.behind.are_end_to_end(counts);
  if (in_one_row) counts = {counts[0] * counts[1] * counts[2], 1, 1};
  if (terms.size() == 1) {
    earlier == nullptr ? subtract_rows<false, false>(counts, terms[0], terms[0], earlier, out)
                       : subtract_rows<true, false>(counts, terms[0], terms[0], earlier, out);
  } else {
    earlier == nullptr ? subtract_rows<false, true>(counts, terms[0], terms[1], earlier, out)
                       : subtract_rows<true, true>(counts, terms[0], terms[1], earlier, out);
  }
}

ONEPASS_SIMD_CLONES void find_bins(const Bins& bins, int n, const double* values,
                                   double* __restrict out) {
  const Binning binning = bins.binning;
  if (binning.trusted <= 0) return bisect(bins, n, values, out);
  Binning linear = binning;
  linear.logarithmic = false;
  const double* positions = values;
  double logarithms[tuning::run_length];
  if (binning.logarithmic) {
    // The library is slow for values that are not positive, and those need no logarithm.
    for (int i = 0; i < n; ++i) out[i] = binning.inside(values[i]) ? values[i] : 1;
    operate(Op::log, n, out, nullptr, nullptr, logarithms);
    positions = logarithms;
  }
  Bits doubts = 0;
  const double below = binning.bins;
#pragma GCC unroll 2
  for (int i = 0; i < n; ++i) {
    double biased_bin = 0;
    const bool sure = linear.guess(positions[i], biased_bin);
    double bin = (sure & binning.inside(values[i])) ? biased_bin - shifter : -1;
    bin = values[i] < binning.lowest ? below : bin;
    out[i] = values[i] > binning.highest ? below + 1 : bin;
    doubts |= bits_of(out[i]);
  }
  if ((doubts & sign_bit) == 0) return;
  settle_doubts(
      n, [=](int i) { return static_cast<Word>(bits_of(out[i])); },
      [&](int i) { out[i] = binning.bin_of(values[i], bins.edges.data()); });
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

ONEPASS_SIMD_CLONES void load(const Shape& shape, const void* data, Type type, double* out) {
  if (type == Type::float64) move_rows(shape, static_cast<const double*>(data), out);
  if (type == Type::float32) move_rows(shape, static_cast<const float*>(data), out);
  if (type == Type::int32) move_rows(shape, static_cast<const int*>(data), out);
}

ONEPASS_SIMD_CLONES void store(const Shape& shape, void* data, Type type, const double* values) {
  if (type == Type::float64) move_rows(shape, static_cast<double*>(data), values);
  if (type == Type::float32) move_rows(shape, static_cast<float*>(data), values);
  if (type == Type::int32) move_rows(shape, static_cast<int*>(data), values);
}

// These functions avoid with_kind(), because its lambda would not be cloned for each processor.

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

ONEPASS_SIMD_CLONES int stretch_of(const double* entries, int n) {
  constexpr int group = 16;
  int length = 0;
  for (; length + group <= n; length += group) {
    Bits differences = 0;
#pragma GCC unroll 1
    for (int i = 0; i < group; ++i) differences |= bits_of(entries[length + i]) ^ bits_of(*entries);
    if (differences != 0) break;
  }
  return length;
}

bool can_count_in(const Binning& binning) {
  return !binning.logarithmic && binning.trusted > 0.5 - tick;
}

ONEPASS_SIMD_CLONES void count_in(const Bins& bins, Word* counts, const Cells& cells) {
  const Binning binning = bins.binning;
  const double* keys = cells.second;
  unsigned places[tuning::run_length];
  int marks = 0;
  for (int i = 0; i < cells.count; ++i) {
    places[i] = place_of(binning, keys[i]);
    marks |= mark_of(places[i]);
  }
  if (marks < 0) {
    settle_doubts(
        cells.count, [&](int i) { return mark_of(places[i]); },
        [&](int i) {
          places[i] = static_cast<unsigned>(binning.bin_of(keys[i], bins.edges.data()))
                      << place_fraction;
        });
  }
  increment<place_fraction>(counts, places, cells);
}

}  // namespace onepass::detail::loops

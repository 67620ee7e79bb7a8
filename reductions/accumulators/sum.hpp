#pragma once

#include "reductions/accumulators/anchored_sum.hpp"
#include "reductions/accumulators/contract.hpp"
#include "reductions/accumulators/sum_item.hpp"

namespace onepass::detail::accumulators {

/// A reproducible sum.
struct Sum {
  static constexpr const char* noun = "sum";
  static constexpr int words = sum_words, registers = 7, together = tuning::sums_per_check;
  static constexpr int slot_bytes = 8 * (window_bins + 1);
  static constexpr Absorbs absorbs = Absorbs::product;
  static constexpr bool overlaps = true, graded = true;

  ONEPASS_INLINE static void merge(Word* into, const Word* from) { merge_sum_words(into, from); }
  /// The sum divided by `count`, rounded once.
  ONEPASS_INLINE static double value(const Word* item, double count) {
    return sum_value(item, static_cast<Bits>(count));
  }
  /// An item's partial result is a bit for each window seen, then both halves of every bin of the
  /// exponent grid. Thread blocks with different windows can then merge by atomic addition alone.
  /// Items are interleaved, so that the atomics of neighbouring keys coalesce.
  ONEPASS_INLINE static Word partial_words(Word items, Word /*tasks*/) {
    return items * (1 + 2 * grid_bins);
  }

#ifndef __CUDACC_RTC__
  /// An empty sum for more terms of an item. It starts in the item's window, which it therefore
  /// seldom needs to raise.
  ONEPASS_INLINE static BinnedSum sequel_of(const Word* item) {
    return BinnedSum(item[0] < highest_window ? static_cast<int>(item[0]) : highest_window);
  }

  ONEPASS_INLINE static void add(Word* item, const Cells& cells) {
    if (cells.count == 1 && cells.second == nullptr && cells.division.count == 0)
      return add_one(item, *cells.values);
    BinnedSum sum = sequel_of(item);
    cells.second == nullptr ? add_terms<false>(sum, cells) : add_terms<true>(sum, cells);
    merge_sum(item, sum);
  }

  /// A term that fits goes to the lower words of the item's bins. Those carry into the upper words
  /// only when they come near to overflowing.
  ONEPASS_INLINE static void add_one(Word* item, double term) {
    BinnedSum sum = sequel_of(item);
    constexpr Bits room = Bits{1} << 60U;
    const Bits lows[] = {static_cast<Bits>(item[1]), static_cast<Bits>(item[3]),
                         static_cast<Bits>(item[5])};
    if (sum.fits(term) && item[0] <= highest_window &&
        ((lows[0] + room) | (lows[1] + room) | (lows[2] + room)) < 2 * room) [[likely]] {
      const auto [top, middle, bottom] = sum.slices(term);
      item[1] = static_cast<Word>(lows[0] + top);
      item[3] = static_cast<Word>(lows[1] + middle);
      item[5] = static_cast<Word>(lows[2] + bottom);
      return;
    }
    sum.add(term);
    merge_sum(item, sum);
  }

  template <bool Products>
  struct Terms {
    const double* values;
    const double* factors;

    ONEPASS_INLINE double operator[](int i) const {
      return Products ? values[i] * factors[i] : values[i];
    }
  };

 private:
  static constexpr int line = 8;  ///< The doubles in a cache line.

  /// An addition to a bin waits for the previous one, so the loop keeps this many SIMD lanes of
  /// bins.
  static constexpr int lanes = 2 * line;
  static_assert(tuning::run_length / lanes <= anchored_capacity);

  /// Computes a part of a Division in each iteration of the sum's loop.
  template <bool Roots>
  struct Divider {
    static constexpr int share = Division::share(Roots, lanes);

    const double* a;
    const double* b;
    double* out;

    ONEPASS_INLINE static void run(const double* x, const double* y, double* __restrict result) {
#pragma GCC unroll 1
      for (int i = 0; i < share; ++i) result[i] = Roots ? ::sqrt(x[i]) : x[i] / y[i];
    }
    ONEPASS_INLINE void step() {
      run(a, b, out);
      a += share;
      b += share;
      out += share;
    }
  };

  /// Deposits n terms, a multiple of `lanes`, or none if one may not fit.
  template <bool Products, class... Dividers>
  ONEPASS_INLINE static bool deposit_all(BinnedSum& sum, int n, Terms<Products> terms,
                                         Prefetch prefetch, Dividers... dividers) {
    constexpr auto& anchors = scaled_anchors;
    const double scale = sum.scale() * (top_anchor / shifter);
    const double untied_scale = scale * untie;
    double top[lanes], middle[lanes], bottom[lanes];
    Bits sizes[line] = {};
    for (int lane = 0; lane < lanes; ++lane)
      top[lane] = anchors[0], middle[lane] = anchors[1], bottom[lane] = anchors[2];
#pragma GCC unroll 2
    for (int i = 0; i < n; i += lanes) {
      __builtin_prefetch(prefetch.start, 0, 2);  // Into L2.
      __builtin_prefetch(prefetch.start + Word{line} * prefetch.bytes, 0, 2);
      prefetch.start += Word{lanes} * prefetch.bytes;
      (dividers.step(), ...);
#pragma GCC unroll 1
      for (int lane = 0; lane < line; ++lane) {
        const auto deposit = [&](int at) __attribute__((always_inline)) {
          const double term = terms[i + at], before = top[at];
          top[at] = ::fma(term, untied_scale, before);
          const double back = before - top[at];
          add_to_bin(bottom[at], add_to_bin(middle[at], ::fma(term, scale, back)));
          return bits_of(back);
        };
        sizes[lane] |= deposit(lane) | deposit(lane + line);
      }
    }
    BinnedSum::Slices total{};
    Bits size = 0;
#pragma GCC unroll 1
    for (int lane = 0; lane < line; ++lane) {
      total.top += bits_of(top[lane]) + bits_of(top[lane + line]);
      total.middle += bits_of(middle[lane]) + bits_of(middle[lane + line]);
      total.bottom += bits_of(bottom[lane]) + bits_of(bottom[lane + line]);
      size |= sizes[lane];
    }
    // The highest window's scale is subnormal.
    if ((size & bits_of(2.0)) != 0 || sum.window() >= highest_window) return false;
    sum.deposit({total.top - lanes * bits_of(anchors[0]),
                 total.middle - lanes * bits_of(anchors[1]),
                 total.bottom - lanes * bits_of(anchors[2])});
    return true;
  }

  template <bool Products>
  ONEPASS_INLINE static void add_terms(BinnedSum& sum, const Cells& cells) {
    const Terms<Products> terms{cells.values, cells.second};
    const int whole = cells.count / lanes * lanes;
    const Prefetch ahead = cells.prefetch.start != nullptr
                               ? cells.prefetch
                               : Prefetch{reinterpret_cast<const char*>(cells.values)};
    const auto& [roots, count, a, b, out] = cells.division;
    bool deposited = count == 0 ? deposit_all(sum, whole, terms, ahead)
                     : roots    ? deposit_all(sum, whole, terms, ahead, Divider<true>{a, b, out})
                                : deposit_all(sum, whole, terms, ahead, Divider<false>{a, b, out});
    for (int i = Division::share(roots, whole); i < count; ++i)
      out[i] = roots ? ::sqrt(a[i]) : a[i] / b[i];
    if (!deposited) {
      Word largest = 0;
      for (int i = 0; i < whole; ++i) {
        const auto size = static_cast<Word>(bits_of(terms[i]) & ~sign_bit);
        largest = size > largest ? size : largest;
      }
      if (from_bits(largest) < infinity()) sum.admit(from_bits(largest));
      deposited = deposit_all(sum, whole, terms, ahead);
    }
    for (int i = deposited ? whole : 0; i < cells.count; ++i) sum.add(terms[i]);
  }
#else
  using Total = BinnedSum;
  using Thread = AnchoredSum;

  template <int N>
  ONEPASS_INLINE static void add(Thread* at, const double (&terms)[N], auto /*number*/) {
    AnchoredSum::add_each<false>(at, true, terms);
  }
  /// A bin's new value cannot reuse its old value's register, but the value after that can. Two
  /// terms at once thus need no moves.
  template <bool OneKey, int N>
  ONEPASS_INLINE static void add_two(Thread* at, const double (&first)[N],
                                     const double (&second)[N], bool both) {
    AnchoredSum::add_each<OneKey>(at, both, first, second);
  }

  ONEPASS_INLINE static void commit(const Total& sum, const Partials& partials, Word item) {
    add_atomically(sum, partials.words + item, partials.items);
  }

  /// The lower or the upper half of a bin of the exponent grid.
  ONEPASS_INLINE static Bits* half_of(const Partials& partials, Word item, int bin, int upper) {
    return partials.words + (1 + 2 * bin + upper) * partials.items + item;
  }

  /// This code runs once, from a cold instruction cache, so it is unrolled only for many items. A
  /// derived `Kind` may have its own half_of().
  template <class Kind = Sum>
  ONEPASS_INLINE static void finalize(const Partials& partials, Word* record, bool many) {
    many ? pack<Kind, words>(partials, record) : pack<Kind, 1>(partials, record);
    __syncthreads();
    for (Word item = partials.first + threadIdx.x; item < partials.end;
         item += tuning::block_threads) {
      Bits* sum = partials.words + item;
      Bits windows = __ldcg(sum);
      *sum = 0;
      for (; windows != 0; windows &= windows - 1) {
        for (int i = 0; i < 2 * window_bins; ++i)
          *Kind::half_of(partials, item, __ffsll(windows) - 1 + i / 2, i % 2) = 0;
      }
    }
  }

  /// A slot holds each bin as two halves, since shared memory has fast atomic additions only for 32
  /// bits. A slot's grade is the limit of its window. It starts with a spare bin above that window,
  /// so that it can rise once without moving anything, and its grade then has the `risen` bit.
  using Part = unsigned;
  static constexpr unsigned risen = 1U << 19U;
  ONEPASS_INLINE static bool ignores(double term) { return term == 0; }
  /// It is 0 if no slot takes the term.
  ONEPASS_INLINE static unsigned grade(double term) {
    const int window = window_of(term);
    return window < highest_window ? limit_of(window) : 0;
  }
  ONEPASS_INLINE static bool fits(unsigned grade, double term) {
    return is_below(term, grade & ~risen);
  }
  ONEPASS_INLINE static unsigned rise(unsigned from, double term) {
    return grade(term) == from + window_step ? from + window_step + risen : from;
  }

  /// An upper half often gets 0, but a branch around that addition would cost more than it saves.
  ONEPASS_INLINE static void deposit(Part* slot, int stride, unsigned grade, double term) {
    const auto [top, middle, bottom] = BinnedSum::below(grade & ~risen).slices(term);
    if ((grade & risen) == 0) slot += 2 * stride;
    const Bits slices[window_bins] = {top, middle, bottom};
    Part before[window_bins];
#pragma unroll
    for (int i = 0; i < window_bins; ++i) {
      before[i] = atomicAdd(slot + 2 * i * stride, static_cast<Part>(slices[i]));
    }
#pragma unroll
    for (int i = 0; i < window_bins; ++i) {
      // One instruction adds the carry to the upper half, and takes away the shifter.
      const Bits biased = slices[i] + bits_of(shifter);
      Part high;
      asm("add.cc.u32 %0, %1, %2; addc.u32 %0, %3, %4;"
          : "=&r"(high)
          : "r"(before[i]), "r"(static_cast<Part>(biased)), "r"(static_cast<Part>(biased >> 32U)),
            "r"(-__double2hiint(shifter)));
      atomicAdd(slot + (2 * i + 1) * stride, high);
    }
  }

  ONEPASS_INLINE static Total drain(Part* slot, int stride, unsigned grade) {
    Bits bins[window_bins + 1];
#pragma unroll
    for (int i = 0; i <= window_bins; ++i, slot += 2 * stride) {
      bins[i] = Bits{slot[stride]} << 32U | slot[0];
      slot[0] = slot[stride] = 0;
    }
    BinnedSum sum = BinnedSum::below(grade & ~risen);
    sum.deposit((grade & risen) != 0 ? BinnedSum::Slices{bins[0], bins[1], bins[2]}
                                     : BinnedSum::Slices{bins[1], bins[2], bins[3]});
    return sum;
  }

  /// Commits a scattered sum, for which the number of atomic operations sets the pace. Each bin
  /// goes whole into its lower half, which seldom has to carry. Only the first to touch a word
  /// needs to set the window's bit: no lower window reaches the top bin, and every word that is in
  /// use then lies in a marked window. An item must not take both this and commit().
  ONEPASS_INLINE static void commit_slot(const Total& sum, const Partials& partials, Word item) {
    Bits* windows = partials.words + item;
    const int window = sum.window();
    const auto lower = [&](int i) { return windows + (1 + 2 * (window + 2 - i)) * partials.items; };
    Bits before[window_bins];
#pragma unroll
    for (int i = 0; i < window_bins; ++i)
      before[i] = sum.bin(i) != 0 ? atomicAdd(lower(i), static_cast<Bits>(sum.bin(i))) : 1;
    bool first = sum.bin(0) == 0;
#pragma unroll
    for (int i = 0; i < window_bins; ++i) {
      first |= before[i] == 0;
      carry(before[i], sum.bin(i), lower(i), lower(i) + partials.items);
    }
    if (first) atomicOr(windows, Bits{1} << window);
  }

 protected:
  /// Follows an addition of `added` to a lower half that held `before`.
  ONEPASS_INLINE static void carry(Bits before, Word added, Bits* lower, Bits* upper) {
    constexpr unsigned kept_bits = 60;
    constexpr Bits half_range = Bits{1} << (kept_bits - 1);
    // Other threads' carries change only the bits above those that are kept.
    const auto kept = static_cast<Word>((before + half_range) % (2 * half_range));
    const auto carried = static_cast<Bits>((kept + added) >> kept_bits);
    if (carried == 0) return;
    atomicAdd(lower, -(carried << kept_bits));
    atomicAdd(upper, carried << (kept_bits - 32));
  }

 private:
  __device__ __noinline__ static void add_atomically(const Total sum, Bits* partials, Word stride) {
    const int window = sum.window();
    atomicOr(partials, Bits{1} << window);
#pragma unroll
    for (int i = 0; i < window_bins; ++i) {
      if (sum.bin(i) == 0) continue;
      Bits* halves = partials + (1 + 2 * (window + 2 - i)) * stride;
      atomicAdd(halves, static_cast<Bits>(sum.bin(i) & low_half));
      atomicAdd(halves + stride, static_cast<Bits>(sum.bin(i) >> 32));
    }
  }

  /// The host is waiting, so the loads of a batch are in flight together.
  template <class Kind, int Batch>
  ONEPASS_INLINE static void pack(const Partials& partials, Word* record) {
    constexpr unsigned threads = tuning::block_threads;
    const auto all = static_cast<unsigned>(partials.end * words);
    for (unsigned start = partials.first * words + threadIdx.x; start < all;
         start += Batch * threads) {
      Bits values[Batch];
#pragma unroll
      for (int i = 0; i < Batch; ++i) {
        values[i] = __ldcg(partials.words + min(start + i * threads, all - 1) / words);
      }
#pragma unroll
      for (int i = 0; i < Batch; ++i) {
        const unsigned word = min(start + i * threads, all - 1);
        const int window = 63 - __clzll(values[i] | 1);
        const int half = max(static_cast<int>(word % words) - 1, 0);
        const Bits bits =
            __ldcg(Kind::half_of(partials, word / words, window + 2 - half / 2, half % 2));
        values[i] = word % words == 0 ? window : bits;
      }
#pragma unroll
      for (int i = 0; i < Batch; ++i) {
        if (start + i * threads < all) record[start + i * threads] = values[i];
      }
    }
  }
#endif
};

}  // namespace onepass::detail::accumulators

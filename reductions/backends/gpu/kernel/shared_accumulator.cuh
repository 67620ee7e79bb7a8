#pragma once
// Accumulators in shared memory, for reductions whose key changes from cell to cell, as a
// histogram's does.
//
// If there are fewer slots than entries, or if the kind is graded, the slots act as a cache. Each
// has a tag, which the first value to arrive sets. A value that misses is committed straight to
// global memory, and asks for the slot, unless its kind has a deserves_a_slot() that denies it. It
// gets the slot at the thread block's next pause, when the slots that were asked for are drained.
//
// Neighbouring cells often have the same key, and lanes that add to one word are serialised. So the
// sums that share a key share a table, and each lane of a warp starts with a different sum.

#include "reductions/backends/gpu/kernel/context.cuh"

namespace onepass::detail {

/// Which slots to drain: those that a miss asked for, all of each accumulator that has fewer slots
/// than entries, or all.
enum class Drain { wanted, crowded, all };

/// Moves values[(i + by) % N] to values[i], where `by` is below `Limit`. An array stays in
/// registers only if its indices are constants, so this takes one step for each bit.
template <int Limit, int N>
ONEPASS_INLINE void rotate(double (&values)[N], unsigned by) {
#pragma unroll
  for (int step = 1; step < Limit; step *= 2) {
    double moved[N];
#pragma unroll
    for (int i = 0; i < N; ++i) moved[i] = (by & step) != 0 ? values[(i + step) % N] : values[i];
#pragma unroll
    for (int i = 0; i < N; ++i) values[i] = moved[i];
  }
}

/// A thread block's private table, at `Offset` in shared memory, for N reductions with one key. It
/// has `Rows` rows, each with a slot for every reduction. A slot has several `Copies`, so that
/// fewer lanes contend for one word. If `PaddedRow` is not 0, a row's Parts lie together in that
/// many bytes, so that the bank of a word does not depend on its row.
template <class Kind, Word FirstItem, int N, int Entries, int Rows, int Copies, int PaddedRow,
          int Offset>
struct SharedAccumulator {
  using Part = typename Kind::Part;
  static constexpr bool crowded = Rows < Entries;
  static constexpr bool tagged = Kind::graded || crowded;
  static constexpr int columns = N * Copies;
  /// The distance from one Part of a slot to the next.
  static constexpr int stride = PaddedRow != 0 ? columns : Rows * columns;
  /// How many lanes of a warp may meet at one word, and the fewest starting points that achieve it.
  static constexpr int contenders = (warp_threads - 1) / columns + 1;
  static constexpr int starts = (warp_threads / Copies - 1) / contenders + 1;
  /// A tag is a grade, plus the entry's lap, which is its quotient by the number of rows. An empty
  /// slot has the tag 0.
  static constexpr unsigned laps = Kind::graded ? 1U << 19U : 1U << 20U;
  static_assert(Entries / Rows < laps);

  /// A slot's byte offsets among the Parts and among the tags. Its copies follow each other.
  struct Slot {
    int part;
    int tag;

    ONEPASS_INLINE Slot after(int reductions) const {
      return {part + reductions * Copies * int{sizeof(Part)}, tag + reductions * 4};
    }
    ONEPASS_INLINE Part* parts() const {
      return reinterpret_cast<Part*>(shared_memory + Offset + part);
    }
    ONEPASS_INLINE unsigned* tags() const {
      constexpr int before = stride * Kind::slot_bytes;
      return reinterpret_cast<unsigned*>(shared_memory + Offset + before + tag);
    }
    ONEPASS_INLINE unsigned* wanted() const { return tags() + stride / Copies; }
  };

  ONEPASS_INLINE static Slot first_in(int row) {
    if (PaddedRow != 0) return {row * PaddedRow, row * PaddedRow};
    return Slot{}.after(row * N);
  }
  ONEPASS_INLINE static int row_of(int entry) {
    return crowded ? static_cast<unsigned>(entry) % Rows : entry;
  }
  ONEPASS_INLINE static unsigned lap_of(int entry) {
    return crowded ? static_cast<unsigned>(entry) / Rows : 0;
  }
  ONEPASS_INLINE static unsigned grade_in(unsigned tag) {
    return crowded ? tag / laps * laps : tag;
  }

  ONEPASS_INLINE static bool takes(unsigned tag, int entry, double value) {
    if constexpr (Kind::graded) {
      return (!crowded || tag % laps == lap_of(entry)) & Kind::fits(grade_in(tag), value);
    } else {
      return tag == laps + lap_of(entry);
    }
  }

  /// The tag that a value needs, or 0 if no slot takes it.
  ONEPASS_INLINE static unsigned tag_for(int entry, double value) {
    unsigned grade = laps;
    if constexpr (Kind::graded) grade = Kind::grade(value);
    return grade != 0 ? grade + lap_of(entry) : 0;
  }

  /// Adds a cell's value to each reduction. Returns false if any value missed.
  ONEPASS_INLINE static bool add(const Context& context, int entry, const double (&given)[N]) {
    double values[N];
    bool ignored = true;
#pragma unroll
    for (int i = 0; i < N; ++i) ignored &= Kind::ignores(values[i] = given[i]);
    if (ignored) return true;
    int start = threadIdx.x % warp_threads / Copies % starts;
    // Otherwise the compiler would keep a register for each reduction's place.
    if (N > 1) asm volatile("" : "+r"(start));
    rotate<starts>(values, start);
    return add_from<0>(context, entry, values, start);
  }

  /// Adds the rotated values from `First` on. One branch checks the tags of several.
  template <int First>
  ONEPASS_INLINE static bool add_from(const Context& context, int entry, double (&values)[N],
                                      int start) {
    constexpr int end = First + tuning::slots_per_check < N ? First + tuning::slots_per_check : N;
    const Slot own = first_in(row_of(entry)).after(start);
    const auto slot = [&](int i) {
      return (i + starts > N && start >= N - i ? own.after(-N) : own).after(i);
    };
    unsigned tags[N] = {};
    bool hit = true;
    if constexpr (tagged) {
      bool all_fit = true;
#pragma unroll
      for (int i = First; i < end; ++i) {
        tags[i] = *static_cast<volatile unsigned*>(slot(i).tags());
        all_fit &= takes(tags[i], entry, values[i]);
      }
      // Of several values some may be zero, which any slot takes.
      const auto placed = [&](int i) {
        return takes(tags[i], entry, values[i]) | (N > 1 && values[i] == 0);
      };
      const auto all_placed = [&] {
        bool all = true;
#pragma unroll
        for (int i = First; i < end; ++i) all &= placed(i);
        // The usual cell skips these comparisons only if the compiler cannot move them.
        asm volatile("");
        return all;
      };
      if (__builtin_expect(!all_fit, 0) && (N == 1 || !all_placed())) {
        // A new row's slots are all empty. Taken one by one, they would hold up the thread block.
        if constexpr (N > 1) {
#pragma unroll
          for (int i = First; i < end; ++i)
            tags[i] = Kind::ignores(values[i]) ? 0 : tag_for(entry, values[i]);
#pragma unroll
          for (int i = First; i < end; ++i) {
            const unsigned found = atomicCAS(slot(i).tags(), 0, tags[i]);
            if (found != 0) tags[i] = found;
          }
        }
#pragma unroll
        for (int i = First; i < end; ++i) {
          if (placed(i)) continue;
          tags[i] = claim(context.partials<Kind>(context.group()), start + i, entry, values[i]);
          if (tags[i] != 0) continue;
          if (N == 1) return false;
          hit = false;
          values[i] = 0;
        }
      }
    }
#pragma unroll
    for (int i = First; i < end; ++i) {
      Kind::deposit(slot(i).parts() + threadIdx.x % Copies, stride, grade_in(tags[i]), values[i]);
    }
    if constexpr (end < N) hit &= add_from<end>(context, entry, values, start);
    return hit;
  }

  /// Returns a tag that takes the value, or else commits the value and returns 0. The reduction is
  /// `turn` modulo N.
  __device__ __noinline__ static unsigned claim(Partials partials, unsigned turn, int entry,
                                                double value) {
    const int reduction = turn % N;
    const Slot slot = first_in(row_of(entry)).after(reduction);
    if (const unsigned own = tag_for(entry, value); own != 0) {
      unsigned found = atomicCAS(slot.tags(), 0, own);
      if (found == 0) return own;
      if (takes(found, entry, value)) return found;
      if constexpr (Kind::graded) {
        // Lanes that raise a slot at the same time all write the same tag.
        found += Kind::rise(grade_in(found), value) - grade_in(found);
        if (takes(found, entry, value)) {
          atomicMax(slot.tags(), found);
          return found;
        }
      }
      bool asks = true;
      if constexpr (requires { Kind::deserves_a_slot(entry); }) asks = Kind::deserves_a_slot(entry);
      if (asks) atomicMax(slot.wanted(), own);
    }
    if constexpr (Kind::graded) {
      typename Kind::Total one;
      one.add(value);
      commit(one, partials, reduction, entry);
    } else {
      typename Kind::Thread one;
      Kind::add(&one, {value}, [] { return Word{0}; });
      commit(one.total(), partials, reduction, entry);
    }
    return 0;
  }

  ONEPASS_INLINE static void commit(const typename Kind::Total& total, const Partials& partials,
                                    int reduction, int entry) {
    const Word item = FirstItem + reduction * Entries + entry;
    if constexpr (Kind::graded) {
      Kind::commit_slot(total, partials, item);
    } else {
      Kind::commit(total, partials, item);
    }
  }

  /// Commits slots and empties them. A barrier must come before and after.
  ONEPASS_INLINE static void drain(const Context& context, Drain which) {
    if (which == Drain::wanted ? !tagged : which == Drain::crowded && !crowded) return;
    const Partials partials = context.partials<Kind>(context.group());
    // Four neighbours take the rows whose words share a sector of global memory, and the next four
    // take another reduction, which lies in another bank.
    constexpr unsigned band = N > 1 ? 4 : 1;
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < (Rows + band - 1) / band * band * N; i += block_threads) {
      const int row = i / (band * N) * band + i % band;
      const int reduction = i / band % N;
      if (band > 1 && row >= Rows) continue;
      const Slot slot = first_in(row).after(reduction);
      unsigned tag = 0;
      if constexpr (tagged) {
        tag = *slot.tags();
        const unsigned next = *slot.wanted();
        if (tag == 0 || (next == 0 && which == Drain::wanted)) continue;
        *slot.tags() = next;
        *slot.wanted() = 0;
      }
      // Neighbours start at different copies, and so in different banks.
      const auto copy = [&](int j) {
        return Kind::drain(slot.parts() + (row + j) % Copies, stride, grade_in(tag));
      };
      typename Kind::Total total = copy(0);
#pragma unroll 1
      for (int j = 1; j < Copies; ++j) total.merge(copy(j));
      commit(total, partials, reduction, crowded ? tag % laps * Rows + row : row);
    }
  }
};

/// A barrier must follow.
template <class Body>
ONEPASS_INLINE void clear_shared_accumulators() {
  constexpr int words = (Body::layout.ring - Body::layout.scattered) / sizeof(Bits);
  auto* all = reinterpret_cast<Bits*>(shared_memory + Body::layout.scattered);
  for (int i = threadIdx.x; i < words; i += block_threads) all[i] = 0;
}

/// The whole thread block calls it.
template <class Body>
ONEPASS_INLINE void drain_shared_accumulators(Body& body, Drain which) {
  __syncthreads();
  body.for_each_in_shared([&](auto shared) { shared.drain(body.context, which); });
  body.missed = false;
  if (which != Drain::all) __syncthreads();
}

}  // namespace onepass::detail

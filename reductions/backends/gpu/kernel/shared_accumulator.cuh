#pragma once
// Accumulators in shared memory, for reductions whose key changes from cell to cell, as a
// histogram's does.
//
// If there are fewer slots than entries, or if the kind is graded, the slots act as a cache. Each
// has a tag, which the first value to arrive sets. A value that misses is committed straight to
// global memory, and asks for the slot. It gets the slot at the thread block's next pause, when the
// slots that were asked for are drained.

#include "reductions/backends/gpu/kernel/context.cuh"

namespace onepass::detail {

/// Which slots to drain: those that a miss asked for, all of each accumulator that has fewer slots
/// than entries, or all.
enum class Drain { wanted, crowded, all };

/// A thread block's private table for one reduction, at `Offset` in shared memory. Each slot has
/// several `Copies`, so that fewer lanes contend for one word.
template <class Kind, Word FirstItem, int Entries, int Slots, int Copies, int Offset>
struct SharedAccumulator {
  using Part = typename Kind::Part;
  static constexpr bool crowded = Slots < Entries;
  static constexpr bool tagged = Kind::graded || crowded;
  static constexpr int stride = Slots * Copies;
  /// A tag has the entry in its high bits, and the grade plus one in these low bits. An empty slot
  /// has the tag 0.
  static constexpr unsigned grade_bits = 6;

  ONEPASS_INLINE static Part* parts(int slot) {
    return reinterpret_cast<Part*>(shared_memory + Offset) + slot * Copies;
  }
  ONEPASS_INLINE static unsigned* tags() {
    return reinterpret_cast<unsigned*>(shared_memory + Offset + stride * Kind::slot_bytes);
  }
  ONEPASS_INLINE static unsigned* wanted() { return tags() + Slots; }
  ONEPASS_INLINE static int grade_in(unsigned tag) {
    return static_cast<int>(tag % (1U << grade_bits)) - 1;
  }

  ONEPASS_INLINE static bool takes(unsigned tag, int entry, double value) {
    bool fits = tag != 0 && (!crowded || tag >> grade_bits == entry);
    if constexpr (Kind::graded) fits &= Kind::fits(grade_in(tag), value);
    return fits;
  }

  /// Returns false if the value missed.
  ONEPASS_INLINE static bool add(const Context& context, int entry, double value) {
    if (Kind::ignores(value)) return true;
    const int slot = crowded ? static_cast<unsigned>(entry) % Slots : entry;
    unsigned tag = 0;
    if constexpr (tagged) {
      tag = *static_cast<volatile unsigned*>(tags() + slot);
      if (__builtin_expect(!takes(tag, entry, value), 0)) {
        tag = claim(context.partials<Kind>(context.group()), slot, entry, value);
        if (tag == 0) return false;
      }
    }
    Kind::deposit(parts(slot) + threadIdx.x % Copies, stride, grade_in(tag), value);
    return true;
  }

  /// Returns a tag that takes the value, or else commits the value and returns 0.
  __device__ __noinline__ static unsigned claim(Partials partials, int slot, int entry,
                                                double value) {
    int grade = 0;
    if constexpr (Kind::graded) grade = Kind::grade(value);
    if (grade >= 0) {
      const unsigned own = static_cast<unsigned>(entry) << grade_bits | (grade + 1);
      const unsigned found = atomicCAS(tags() + slot, 0, own);
      if (found == 0) return own;
      if (takes(found, entry, value)) return found;
      atomicMax(wanted() + slot, own);
    }
    typename Kind::Thread one;
    Kind::add(&one, {value}, [] { return Word{0}; });
    Kind::commit(one.total(), partials, FirstItem + entry);
    return 0;
  }

  /// Commits slots and empties them. A barrier must come before and after.
  ONEPASS_INLINE static void drain(const Context& context, Drain which) {
    if (which == Drain::wanted ? !tagged : which == Drain::crowded && !crowded) return;
    const Partials partials = context.partials<Kind>(context.group());
#pragma unroll 1
    for (int slot = threadIdx.x; slot < Slots; slot += block_threads) {
      unsigned tag = 0;
      if constexpr (tagged) {
        tag = tags()[slot];
        if (tag == 0 || (which == Drain::wanted && wanted()[slot] == 0)) continue;
        tags()[slot] = wanted()[slot];
        wanted()[slot] = 0;
      }
      // Neighbours start at different copies, and so in different banks.
      const auto copy = [&](int i) {
        return Kind::drain(parts(slot) + (slot + i) % Copies, stride, grade_in(tag));
      };
      typename Kind::Total total = copy(0);
#pragma unroll 1
      for (int i = 1; i < Copies; ++i) total.merge(copy(i));
      Kind::commit(total, partials, FirstItem + (tagged ? tag >> grade_bits : slot));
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

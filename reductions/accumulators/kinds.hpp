#pragma once
// The list of accumulators, and the layout of a record. A record holds the items of one pass, in a
// section for each kind of accumulator.

#include "reductions/accumulators/count.hpp"
#include "reductions/accumulators/crowded_sum.hpp"
#include "reductions/accumulators/fast_sum.hpp"
#include "reductions/accumulators/least.hpp"
#include "reductions/accumulators/least_cell.hpp"
#include "reductions/accumulators/sum.hpp"
#include "reductions/accumulators/whole_sum.hpp"

/// Every choice between kinds is made from this list.
#define ONEPASS_ACCUMULATORS(X) \
  X(Sum) X(FastSum) X(Least) X(LeastCell) X(Count) X(WholeSum) X(CrowdedSum)

namespace onepass::detail {

#define ONEPASS_NAME(Kind) Kind,
enum class Accumulator : unsigned char { ONEPASS_ACCUMULATORS(ONEPASS_NAME) };
#undef ONEPASS_NAME
#define ONEPASS_NAME(Kind) Accumulator::Kind,
constexpr Accumulator all_accumulators[]{ONEPASS_ACCUMULATORS(ONEPASS_NAME)};
#undef ONEPASS_NAME

/// Calls `use` with an object of the kind's type.
template <class Use>
ONEPASS_INLINE auto with_kind(Accumulator kind, const Use& use) {
  switch (kind) {
#define ONEPASS_CASE(Kind) \
  case Accumulator::Kind:  \
    return use(accumulators::Kind{});
    ONEPASS_ACCUMULATORS(ONEPASS_CASE)
#undef ONEPASS_CASE
  }
  __builtin_unreachable();
}

/// Whether reductions of this kind share a table in a GPU's shared memory, if they share a key.
ONEPASS_INLINE constexpr bool shares_tables(Accumulator kind) {
  return kind == Accumulator::Sum || kind == Accumulator::CrowdedSum;
}

/// A number for each kind, such as how many items it has in a record.
struct PerKind {
  Word values[sizeof(all_accumulators) / sizeof(Accumulator)] = {};

  ONEPASS_INLINE Word& operator[](Accumulator kind) { return values[static_cast<int>(kind)]; }
  ONEPASS_INLINE Word operator[](Accumulator kind) const { return values[static_cast<int>(kind)]; }
};

#ifndef __CUDACC_RTC__

inline int words_of(Accumulator kind) {
  return with_kind(kind, [](auto of) { return of.words; });
}

/// The position of an item's first word, in a record with these numbers of items.
inline Word word_of(const PerKind& items, Accumulator kind, Word item) {
  Word word = item * words_of(kind);
  for (const Accumulator earlier : all_accumulators) {
    if (earlier < kind) word += items[earlier] * words_of(earlier);
  }
  return word;
}

inline Word record_words(const PerKind& items) {
  Word words = 0;
  for (const Accumulator kind : all_accumulators) words += items[kind] * words_of(kind);
  return words;
}

inline void merge_records(const PerKind& items, Word* into, const Word* from) {
  for (const Accumulator kind : all_accumulators) {
    with_kind(kind, [&](auto of) {
      for (Word i = 0; i < items[kind]; ++i, into += of.words, from += of.words) {
        of.merge(into, from);
      }
    });
  }
}

#endif

}  // namespace onepass::detail

#include "reductions/backends/cpu/columns.hpp"

#include <algorithm>
#include <utility>

#include "reductions/base/simd.hpp"

namespace onepass::detail {
namespace {

/// Adds several rows at once, so that the bins are loaded and stored once for them all.
template <bool Products, int... Row>
ONEPASS_INLINE Bits add_rows(Columns::Sums& __restrict sums, int length,
                             const double* __restrict values, const double* __restrict factors) {
  Bits sizes = 0;
  for (int i = 0; i < length; ++i) {
    sizes |= sums.add(i, (Products ? values[Row * length + i] * factors[Row * length + i]
                                   : values[Row * length + i])...);
  }
  return sizes;
}

template <bool Products>
ONEPASS_INLINE void sum_columns(Columns::Sums& sums, bool opening, const Cells& cells, Word* items,
                                const Word* entries) {
  const int length = cells.length;
  const double* values = cells.values;
  const double* factors = Products ? cells.second : values;
  const accumulators::Sum::Terms<Products> terms{values, factors};
  for (int i = 0; opening && i < length; ++i) sums.open(i, terms[i]);
  Bits sizes = 0;
  int at = 0;
  for (; at + 4 * length <= cells.count; at += 4 * length)
    sizes |= add_rows<Products, 0, 1, 2, 3>(sums, length, values + at, factors + at);
  for (; at + 2 * length <= cells.count; at += 2 * length)
    sizes |= add_rows<Products, 0, 1>(sums, length, values + at, factors + at);
  if (at < cells.count) sizes |= add_rows<Products, 0>(sums, length, values + at, factors + at);
  for (int i = 0; Columns::Sums::is_misfit(sizes) && i < length; ++i) {
    Word* item = items + entries[i] * sum_words;
    for (at = i; at < cells.count; at += length) sums.make_up_for(i, terms[at], item);
    for (at = i; at < cells.count; at += length) sums.make_room_for(i, terms[at], item);
  }
}

ONEPASS_SIMD_CLONES void add_column_sums(Columns::Sums& sums, bool opening, const Cells& cells,
                                         Word* items, const Word* entries) {
  cells.second == nullptr ? sum_columns<false>(sums, opening, cells, items, entries)
                          : sum_columns<true>(sums, opening, cells, items, entries);
}

template <class Kind>
ONEPASS_INLINE void add_word_rows(Word* __restrict words, int length, int count,
                                  const double* __restrict values, bool negated) {
  if constexpr (Kind::words == 1) {
    for (int at = 0; at < count; at += length) {
      for (int i = 0; i < length; ++i)
        Kind::add(words + i, {.count = 1, .values = values + at + i, .negated = negated});
    }
  }
}

ONEPASS_SIMD_CLONES void add_column_words(Accumulator kind, Word* words, const Cells& cells) {
#define ONEPASS_CASE(Kind)                                                            \
  if (kind == Accumulator::Kind)                                                      \
    add_word_rows<accumulators::Kind>(words, cells.length, cells.count, cells.values, \
                                      cells.negated);
  ONEPASS_ACCUMULATORS(ONEPASS_CASE)
#undef ONEPASS_CASE
}

}  // namespace

void Columns::reserve(const Bytecode& bytecode) {
  if (bytecode.column_sums + bytecode.column_words > 0) entries_.resize(tuning::most_columns);
  sums_.resize(std::max(sums_.size(), bytecode.column_sums));
  words_.resize(std::max(words_.size(), bytecode.column_words));
}

void Columns::start(const Bytecode& bytecode, Word* record) {
  bytecode_ = &bytecode;
  record_ = record;
}

void Columns::move_to(const Strip& strip, int rows) {
  if (strip != strip_ || rows_ + rows > anchored_capacity) drain();
  opening_ = rows_ == 0;
  rows_ += rows;
  if (!opening_) return;
  strip_ = strip;
  for (int i = 0; i < strip.length; ++i) {
    const Word index = strip.first + i;
    entries_[i] =
        strip.base + strip.stride * (strip.ratio == 1 ? index : floor_divide(index, strip.ratio));
  }
}

void Columns::add(const Consumer& consumer, const Cells& cells) {
  if (consumer.words == 1)
    return add_column_words(consumer.kind, words_[consumer.column].data(), cells);
  add_column_sums(sums_[consumer.column], opening_, cells, record_ + consumer.first_word,
                  entries_.data());
}

void Columns::drain() {
  if (std::exchange(rows_, 0) == 0) return;
  for (const Consumer& consumer : bytecode_->consumers) {
    if (consumer.column < 0) continue;
    Word* items = record_ + consumer.first_word;
    with_kind(consumer.kind, [&](auto of) {
      for (int i = 0; i < strip_.length; ++i) {
        Word* item = items + entries_[i] * of.words;
        if constexpr (of.words == 1) {
          const Word word = std::exchange(words_[consumer.column][i], 0);
          of.merge(item, &word);
        } else {
          sums_[consumer.column].drain(i, item);
        }
      }
    });
  }
}

}  // namespace onepass::detail

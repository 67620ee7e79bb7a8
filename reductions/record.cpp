#include "reductions/record.hpp"

#include <algorithm>

namespace onepass::detail {

Section section_of(Gather gather) {
  switch (gather) {
    case Gather::sum:
      return sum_section;
    case Gather::least:
      return least_section;
    case Gather::least_cell:
      return least_cell_section;
    default:
      return count_section;
  }
}

void reset(std::span<Word> record, const Sections& items) {
  std::ranges::fill(record, 0);
  std::ranges::copy(items.items, record.begin());
}

BinnedSum sequel_of(const Word* item) {
  return BinnedSum(std::min(static_cast<int>(item[0]), highest_window));
}

void merge_sum(Word* item, const BinnedSum& sum) { merge_sum_words(item, item_of(sum).words); }

void merge_least(Word* item, Bits key) {
  *item = static_cast<Word>(std::max(static_cast<Bits>(*item), key));
}

void merge_least_cell(Word* item, const LeastCell& least) {
  LeastCell merged{static_cast<Bits>(item[0]), item[1]};
  merged.merge(least);
  item[0] = static_cast<Word>(merged.key);
  item[1] = merged.cell;
}

void merge_records(Word* into, const Word* from) {
  into[failure_word] |= from[failure_word];
  Word at = header_words;
  for (Word i = 0; i < from[sum_section]; ++i, at += sum_words) {
    merge_sum_words(into + at, from + at);
  }
  for (Word i = 0; i < from[least_section]; ++i, ++at) {
    merge_least(into + at, static_cast<Bits>(from[at]));
  }
  for (Word i = 0; i < from[count_section]; ++i, ++at) into[at] += from[at];
  for (Word i = 0; i < from[least_cell_section]; ++i, at += 2) {
    merge_least_cell(into + at, {static_cast<Bits>(from[at]), from[at + 1]});
  }
}

}  // namespace onepass::detail

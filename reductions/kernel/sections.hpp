#pragma once
// A record is a header, then one section for each way of merging. All zeros is "no cells".

#include "reductions/kernel/binned_sum.hpp"

namespace onepass::detail {

enum Section { sum_section, least_section, count_section, least_cell_section, section_count };

/// The header holds each section's number of items, then a word that is not 0 if a rank failed.
constexpr int failure_word = section_count;
constexpr int header_words = section_count + 1;

ONEPASS_INLINE constexpr int words_per_item(int section) {
  return section == sum_section ? sum_words : section == least_cell_section ? 2 : 1;
}

/// A number of items, or an item's position, for each section.
struct Sections {
  Word items[section_count] = {0, 0, 0, 0};

  /// Where an item lies in a record that has these counts.
  [[nodiscard]] ONEPASS_INLINE Word word_of(int section, Word item) const {
    Word word = header_words + item * words_per_item(section);
    for (int earlier = 0; earlier < section; ++earlier) {
      word += items[earlier] * words_per_item(earlier);
    }
    return word;
  }

  [[nodiscard]] ONEPASS_INLINE Word words() const { return word_of(section_count, 0); }
};

}  // namespace onepass::detail

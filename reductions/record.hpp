#pragma once
// All that a pass gathers, packed into integers that merge exactly and in any order.

#include <span>

#include "reductions/graph.hpp"
#include "reductions/kernel/binned_sum.hpp"
#include "reductions/kernel/least.hpp"
#include "reductions/kernel/sections.hpp"
#include "reductions/kernel/sum_item.hpp"

namespace onepass::detail {

Section section_of(Gather gather);

/// Empties a record and writes its header.
void reset(std::span<Word> record, const Sections& items);

/// Merges two records of one layout, which it reads from their header.
void merge_records(Word* into, const Word* from);

/// An empty sum for more terms of an item. It starts in the item's window, and so seldom rises.
BinnedSum sequel_of(const Word* item);

/// These add to one item of a record.
void merge_sum(Word* item, const BinnedSum& sum);
void merge_least(Word* item, Bits key);
void merge_least_cell(Word* item, const LeastCell& least);

}  // namespace onepass::detail

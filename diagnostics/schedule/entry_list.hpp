#pragma once

#include <vector>

#include "reductions/passes/sharing.hpp"

namespace onepass::detail {

/// What a state keeps for each entry of a result. Items consist of doubles. For a large map, a rank
/// has only those of the entries that it owns.
template <class Item>
struct EntryList : std::vector<Item> {
  Share share;
};

}  // namespace onepass::detail

#pragma once
// A service's whole state, with the parts that are too large for every rank to hold.

#include <memory>
#include <string>
#include <vector>

#include "onepass/detail/needs_cxx20.hpp"
#include "onepass/view.hpp"

namespace onepass {

/// An array of doubles of which each rank holds some boxes, such as the sums of an averaged field.
struct StateArray {
  std::string name;
  /// This rank's boxes, in the indices of their levels and counted from 0. They may have any
  /// strides, and lie in either kind of memory.
  std::vector<View> pieces = {};
  std::vector<int> levels = {};  ///< One for each piece.
};

struct ServiceState {
  std::string bytes;                        ///< The same on every rank.
  std::vector<StateArray> arrays = {};      ///< Every rank lists the same names in the same order.
  std::shared_ptr<const void> memory = {};  ///< Keeps the pieces alive, if the service does not.
};

}  // namespace onepass

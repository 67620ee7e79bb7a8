#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <initializer_list>

#include "reductions/graph/formula.hpp"

namespace onepass::detail {

using NodeId = int;
constexpr NodeId no_node = -1;
constexpr int no_axis = -1;

/// What divides the cells among the entries of a result: nodes that are planes, bins or slots. The
/// last varies fastest. A map has two planes for its keys, and a histogram has bins.
class Keys {
 public:
  constexpr Keys() = default;
  constexpr Keys(std::initializer_list<NodeId> keys) {
    for (const NodeId key : keys) add(key);
  }

  /// Skips no_node.
  constexpr void add(NodeId key) {
    if (key != no_node) keys_.at(size()) = key;
  }
  [[nodiscard]] constexpr int size() const { return static_cast<int>(end() - begin()); }
  [[nodiscard]] constexpr const NodeId* begin() const { return keys_.data(); }
  [[nodiscard]] constexpr const NodeId* end() const {
    return std::find(begin(), begin() + max_keys, no_node);
  }
  /// Past the last comes no_node.
  constexpr NodeId operator[](int i) const { return keys_[i]; }
  [[nodiscard]] bool has(NodeId key) const { return std::find(begin(), end(), key) != end(); }
  auto operator<=>(const Keys&) const = default;  // NOLINT(modernize-use-nullptr)

 private:
  std::array<NodeId, max_keys> keys_{no_node, no_node, no_node, no_node};
};

constexpr Keys no_keys{};

/// The entries of a result along one key. The user sees `count` of them, from `first` on. The rest
/// are ghost planes, or collect the values outside the bins.
struct Entries {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t all = 0;
};

}  // namespace onepass::detail

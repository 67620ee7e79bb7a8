#pragma once
// A set is a table: particles that the host owns, or points that the input lists. These are one
// rank's rows of all sets.

#include <vector>

#include "onepass/column_view.hpp"
#include "reductions/base/blocks.hpp"
#include "reductions/base/rows.hpp"

namespace onepass::detail {

/// Calls `use` with a value of the C++ type, and with that type's name.
auto with_type(ColumnType type, auto use) {
#define ONEPASS_CASE(name, T) \
  if (type == ColumnType::name) return use(static_cast<T>(0), #T);
  ONEPASS_CASE(float32, float)
  ONEPASS_CASE(int8, signed char)
  ONEPASS_CASE(int16, short)
  ONEPASS_CASE(int32, int)
  ONEPASS_CASE(int64, long long)
  ONEPASS_CASE(uint8, unsigned char)
  ONEPASS_CASE(uint16, unsigned short)
  ONEPASS_CASE(uint32, unsigned)
  ONEPASS_CASE(uint64, unsigned long long)
#undef ONEPASS_CASE
  return use(0.0, "double");
}

inline int size_of(ColumnType type) {
  return with_type(type, [](auto value, const char*) { return static_cast<int>(sizeof(value)); });
}

struct TiledRows {
  std::vector<RowTile> tiles;       ///< None is empty.
  std::vector<ColumnPlace> places;  ///< [tile][column]
  int columns = 0;
  Word units = 0;
  /// At least `units`, and at least 1. A GPU's launch is laid out for so many, and so need not
  /// change with every count.
  unsigned room = 1;
};

struct SetViews {
  std::vector<TiledRows> sets;
  /// The tables of a Locator.
  std::vector<BoxNode> nodes;
  std::vector<BlockCells> blocks;
  /// Each of these takes a new_version() when its subject changes. If the places do, so do the
  /// tiles.
  std::uint64_t tiles_version = new_version();
  std::uint64_t places_version = new_version();
  std::uint64_t room_version = new_version();
  std::uint64_t locator_version = new_version();

  [[nodiscard]] Locator locator() const {
    const auto count = static_cast<int>(nodes.size());
    return {nodes.data(), count / 2, count, blocks.data()};
  }
};

}  // namespace onepass::detail

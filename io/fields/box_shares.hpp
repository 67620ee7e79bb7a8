#pragma once
// A flat dataset that holds box after box, each with x fastest. A rank's share is its own boxes, so
// no cells are traded. A table says where each box starts, since there are gaps between the shares.

#include <string>
#include <vector>

#include "io/fields/shares.hpp"
#include "reductions/runtime/communicator.hpp"

namespace onepass::detail::io {

/// A row of that table.
struct PlacedBox {
  std::int64_t level = 0;
  Box box;                 ///< Counted from 0, on its level.
  std::int64_t start = 0;  ///< The position of its first value in the dataset.
};

class BoxShares final : public Shares {
 public:
  /// Collective. Takes this rank's boxes, with a level for each.
  BoxShares(const Communicator& comm, std::vector<Box> boxes, std::span<const int> levels);

  /// The pieces may lie in either kind of memory.
  void copy(std::span<const View> pieces, char* share, Type type, void* stream) override;
  /// The boxes of all ranks that have cells. Only rank 0 has them.
  [[nodiscard]] const std::vector<PlacedBox>& table() const { return table_; }

 private:
  std::vector<Box> boxes_;
  std::vector<PlacedBox> table_;
};

/// The table is a dataset of shape [boxes, 8], with a checksum. Reading throws Error if it fails.
void write_boxes(hid_t parent, const std::string& name, std::span<const PlacedBox> table);
std::vector<PlacedBox> read_boxes(hid_t parent, const std::string& name);

}  // namespace onepass::detail::io

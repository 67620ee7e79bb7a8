#pragma once
// A dataset of shape [nz, ny, nx]. A rank's blocks lie scattered over it in short rows, which file
// systems write slowly. So the ranks first trade cells, until each has its share.

#include <vector>

#include "io/fields/shares.hpp"
#include "reductions/runtime/exchange.hpp"

namespace onepass::detail::io {

/// The shares are about equal. Rank 0 has the first, and in a small field some ranks have none.
/// Cells that no block holds are NaN.
class GridShares final : public Shares {
 public:
  /// Collective. This rank's blocks count from 0. `comm` must carry no other messages meanwhile.
  GridShares(const Communicator& comm, const Index3& cells, const std::vector<Box>& blocks,
             Backend backend);

  void copy(std::span<const View> pieces, char* share, Type type, void* stream) override;

 private:
  Device& device_;
  std::vector<Box> boxes_;  ///< What the share is made of, in the file's order.
  bool has_gaps_ = false;
  std::optional<BoxExchange> exchange_;
  Allocation messages_;
};

}  // namespace onepass::detail::io

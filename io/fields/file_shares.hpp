#pragma once
// A rank's block lies scattered over a file in short rows, which file systems write slowly. So the
// ranks first trade cells, until each has one unbroken stretch of the field, its share of the file.

#include <vector>

#include "reductions/runtime/decomposition.hpp"
#include "reductions/runtime/exchange.hpp"

namespace onepass::detail::io {

/// Copies a field from the ranks' blocks into their shares. Each share is a whole number of the
/// file's pages, so no two ranks write to one page. Rank 0 has the first share, and in a small
/// field some ranks have none.
class FileShares {
 public:
  /// Not collective. `comm` must carry no other messages.
  FileShares(MPI_Comm comm, const Decomposition& blocks, Backend backend);

  /// The number, ix + nx (iy + ny iz), of the first cell of this rank's share.
  [[nodiscard]] std::int64_t first() const { return first_; }
  [[nodiscard]] std::int64_t size() const { return size_; }

  /// Collective. Fills `share`, which is host memory that the back end can reach, with values of
  /// `type`. `block` holds doubles. On a GPU it is read after the work that is queued on `stream`.
  /// It may throw on only some ranks, but then leaves no others waiting.
  void copy(const View& block, char* share, Type type, void* stream);

 private:
  Device& device_;
  std::int64_t first_;
  std::int64_t size_;
  std::vector<Box> boxes_;  ///< What the share is made of, in the file's order.
  BoxExchange exchange_;
  Allocation messages_;
};

}  // namespace onepass::detail::io

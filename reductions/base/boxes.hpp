#pragma once
// Cutting boxes of cells, and finding among many those that overlap one.

#include <vector>

#include "onepass/grid.hpp"

namespace onepass::detail {

/// The number of cells, which on a very fine level may be too large for Box::size().
inline double volume_of(const Box& box) { return 1.0 * box.cells[0] * box.cells[1] * box.cells[2]; }

/// The least box that holds both.
Box enclosing(const Box& a, const Box& b);

/// The cells of a box that are not in the hole, as up to six boxes. The slowest axis is cut first,
/// so that rows stay long.
std::vector<Box> without(const Box& box, const Box& hole);

/// A bounding-volume hierarchy. A search takes logarithmic time in the number of boxes.
class BoxTree {
 public:
  explicit BoxTree(const std::vector<Box>& boxes);

  /// The positions, in rising order, of the boxes that share a cell with this one.
  [[nodiscard]] std::vector<std::size_t> overlapping(const Box& box) const;

 private:
  struct Entry {
    Box box;
    std::size_t position;
    Box bounds = {};  ///< Encloses the subtree of which this entry is the root.
  };

  void build(std::size_t first, std::size_t end);
  void search(std::size_t first, std::size_t end, const Box& box,
              std::vector<std::size_t>& found) const;

  std::vector<Entry> entries_;
};

}  // namespace onepass::detail

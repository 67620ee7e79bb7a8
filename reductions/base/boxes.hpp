#pragma once
// Cutting boxes of cells, and finding among many those that overlap one.

#include <span>
#include <vector>

#include "onepass/view.hpp"

namespace onepass::detail {

/// The number of cells, which on a very fine level may be too large for Box::size().
inline double volume_of(const Box& box) { return 1.0 * box.cells[0] * box.cells[1] * box.cells[2]; }

/// The least box that holds both.
Box enclosing(const Box& a, const Box& b);

/// The cells of a box that are not in the hole, as up to six boxes. The slowest axis is cut first,
/// so that rows stay long.
std::vector<Box> without(const Box& box, const Box& hole);

/// A box's cells from number `first` to before `end`, counted with x fastest. They are up to five
/// boxes: the rest of a row, the rest of a plane, whole planes, whole rows, and the start of a row.
std::vector<Box> boxes_between(const Box& box, std::int64_t first, std::int64_t end);

/// Views of boxes that follow one another from `data` on, each with x fastest.
std::vector<View> packed_views(std::span<const Box> boxes, const char* data, Type type,
                               Memory memory);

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

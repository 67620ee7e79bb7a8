#pragma once
// A line value varies along only one axis, as a cell's width or the lookup of a profile does. A
// tile computes it once for each position, into shared memory. Its loop then has no load from
// global memory, which would wait for the copies that are under way.

#include <string>
#include <vector>

#include "reductions/backends/gpu/cell_code.hpp"
#include "reductions/backends/gpu/tile_shape.hpp"

namespace onepass::detail {

class LineValues {
 public:
  /// They are numbered after the tile's `staged` values, and may take `room` doubles.
  LineValues(const TileShape& tile, const Offset& reach, int staged, int room)
      : tile_(tile), reach_(reach), staged_(staged), room_(room) {}

  /// Rewrites a program to read its largest line values as staged ones. Returns a function of this
  /// `name` that computes them.
  std::string take_from(Program& program, const char* name, KernelContext& context,
                        Bindings& bindings);
  /// Writes the function that says where each lies.
  [[nodiscard]] std::string declare() const;
  [[nodiscard]] int doubles() const { return (doubles_ + 1) / 2 * 2; }

 private:
  /// Returns false if there is no room.
  bool place(int axis);

  TileShape tile_;
  Offset reach_;
  int staged_;
  int room_;
  int doubles_ = 0;
  std::vector<std::string> places_;
};

}  // namespace onepass::detail

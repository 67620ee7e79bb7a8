#include "reductions/base/notation.hpp"

#include <fmt/core.h>

#include <array>

namespace onepass::detail {

std::string describe(const Box& box, const Grid& grid) {
  std::string axes = grid.notation.axes;
  for (int axis = 0; axis < 3; ++axis) {
    const bool fits = box.first[axis] == grid.origin[axis] && box.cells[axis] == grid.cells[axis];
    if (!fits && axes.find("xyz"[axis]) == std::string::npos) axes += "xyz"[axis];
  }
  const bool fortran = grid.notation.language == Notation::Language::fortran;
  std::string ranges;
  for (const char letter : axes) {
    const std::int64_t first = box.first.at(letter - 'x');
    const std::int64_t end = first + box.cells.at(letter - 'x');
    ranges += fmt::format("{}{}:{}", ranges.empty() ? "" : ", ", first, fortran ? end - 1 : end);
  }
  return fortran ? "(" + ranges + ")" : "[" + ranges + "]";
}

const char* spelling(Remedy remedy, const Grid& grid) {
  // A row for each remedy, with a column for each of C++, C, Fortran and Python.
  static constexpr std::array<std::array<const char*, 4>, 4> spellings{{
      {"Grid::order = 2", "the option \"order=2\"", "options=\"order=2\"", "order=2"},
      {"Geometry::make_ghosts", "onepass_geometry's make_ghosts",
       "set_geometry(make_ghosts=.true.)", "make_ghosts=True"},
      {"Grid::partial", "the option \"partial=true\"", "options=\"partial=true\"", "partial=True"},
      {"set_blocks()", "onepass_set_blocks()", "set_blocks()", "set_blocks()"},
  }};
  return spellings[static_cast<int>(remedy)][static_cast<int>(grid.notation.language)];
}

}  // namespace onepass::detail

#include "diagnostics/service/stored_field.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "onepass/error.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/base/notation.hpp"

namespace onepass::detail {
namespace {

/// The offset from a cell's index to the host's index of its lower face, or of its centre.
std::int64_t lag(Place place) { return place == Place::upper_face ? -1 : 0; }

/// The ways out for a field that has too few ghost cells.
std::string remedies_for_ghosts(const Mesh& mesh, bool for_rows) {
  std::string text = "give it more";
  if (mesh.grid.order > 2 && !for_rows) {
    text += fmt::format(", or use {}, at which a derivative needs one",
                        spelling(Remedy::second_order, mesh.grid));
  }
  if (!mesh.refined() && !mesh.grid.partial) {
    text += fmt::format(", or have the service make them with {}",
                        spelling(Remedy::make_ghosts, mesh.grid));
  }
  return text;
}

}  // namespace

Extent StoredField::own_faces() const {
  Extent extent;
  for (int axis = 0; axis < 3; ++axis) extent.high[axis] = location[axis] == Place::centre ? 0 : 1;
  return extent;
}

Index3 StoredField::ghosts_in(const Extent& extent) const {
  Index3 ghosts{};
  for (int axis = 0; axis < 3; ++axis) {
    ghosts[axis] =
        std::max({-extent.low[axis], extent.high[axis] - own_faces().high[axis], std::int64_t{0}});
  }
  return ghosts;
}

View StoredField::repeated(std::size_t block, const Box& box) const {
  View view = views[block];
  for (int axis = 0; axis < 3; ++axis) {
    if (view.box.cells[axis] != 1 || location[axis] != Place::centre) continue;
    if (box.cells[axis] == 1 && box.first[axis] == view.box.first[axis]) continue;
    view.box.first[axis] = box.first[axis];
    view.box.cells[axis] = box.cells[axis];
    view.strides[axis] = 0;
    view.ghosts[axis] = max_reach;
  }
  return view;
}

Extent StoredField::readable(std::size_t block, const Box& box) const {
  const View view = repeated(block, box);
  Extent extent;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t start = view.box.first[axis] - (box.first[axis] + lag(location[axis]));
    extent.low[axis] = start - view.ghosts[axis];
    extent.high[axis] = start + view.box.cells[axis] - box.cells[axis] + view.ghosts[axis];
  }
  return extent;
}

View StoredField::view_of(std::size_t block, const Box& box, const Box& piece,
                          const Index3& origin) const {
  const View view = repeated(block, box);
  Index3 offset{};
  for (int axis = 0; axis < 3; ++axis) {
    offset[axis] = piece.first[axis] + origin[axis] + lag(location[axis]) - view.box.first[axis];
  }
  return moved(view, offset, piece);
}

void StoredField::check(std::size_t block, const Box& box, const Extent& read, const Mesh& mesh,
                        Memory memory) const {
  const View view = repeated(block, box);
  const auto refuse = [&](const std::string& why) {
    throw InputError(
        fmt::format("field '{}', block {}: {}", name, describe(view.box, mesh.grid), why));
  };
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t more = view.box.cells[axis] - box.cells[axis];
    if (more >= 0 && more <= own_faces().high[axis] &&
        view.box.first[axis] == box.first[axis] + more * lag(location[axis]))
      continue;
    refuse(
        fmt::format("expected block {}{}; all fields share their blocks, and only {} changes them",
                    describe(box, mesh.grid),
                    location[axis] == Place::centre       ? ""
                    : location[axis] == Place::lower_face ? ", or one more face at its upper end"
                                                          : ", or one more face at its lower end",
                    spelling(Remedy::set_blocks, mesh.grid)));
  }
  if (box.size() == 0) return;
  if (view.data == nullptr) refuse("its pointer is null");
  if (view.type != type) refuse("its type differs from that of the field's other views");
  if (view.memory != memory) {
    refuse(memory == Memory::device ? "it is in host memory, but the back end is cuda"
                                    : "it is in device memory, but the back end is cpu");
  }
  const Extent has = readable(block, box);
  const bool made = mesh.geometry.make_ghosts;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t first = box.first[axis] - mesh.grid.origin[axis];
    const bool misses_lower = has.low[axis] > 0;
    const bool misses_upper = has.high[axis] < own_faces().high[axis];
    const bool at_edge =
        misses_lower ? first == 0 : first + box.cells[axis] == mesh.grid.cells[axis];
    const bool at_wall = at_edge && !mesh.periodic(axis);
    if ((misses_lower || misses_upper) && made && at_edge && !mesh.says_periodic()) {
      refuse(fmt::format(
          "it lacks the face at the {} end of {}; give that face, or say that the axis is periodic",
          misses_lower ? "lower" : "upper", "xyz"[axis]));
    }
    if ((misses_lower || misses_upper) && (!made || at_wall)) {
      refuse(fmt::format("it misses the {} {} face of its {} cells{}",
                         misses_lower ? "lower" : "upper", "xyz"[axis],
                         misses_lower ? "first" : "last", at_wall ? ", which is a wall's" : ""));
    }
    if (made || (has.low[axis] <= read.low[axis] && has.high[axis] >= read.high[axis])) continue;
    const bool for_rows = interpolated && (interpolated->low[axis] < has.low[axis] ||
                                           interpolated->high[axis] > has.high[axis]);
    const std::int64_t lacking =
        std::max(has.low[axis] - read.low[axis], read.high[axis] - has.high[axis]);
    refuse(fmt::format("{} {} ghost cells along {}, and it has {}; {}",
                       for_rows ? "its interpolation needs" : "the derivatives need",
                       view.ghosts[axis] + lacking, "xyz"[axis], view.ghosts[axis],
                       remedies_for_ghosts(mesh, for_rows)));
  }
}

}  // namespace onepass::detail

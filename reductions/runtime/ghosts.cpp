#include "reductions/runtime/ghosts.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "reductions/base/boxes.hpp"
#include "reductions/base/limits.hpp"

namespace onepass::detail {
namespace {

// Boxes here count a field's values. Along an axis on whose faces it lies, value i is on the lower
// face of cell i, so a grid of n cells has the values 0 to n.

bool on_faces(const GhostField& field, int axis) { return field.location[axis] != Place::centre; }

/// The values that a block gives to all others: one face of each cell, and the grid's outermost
/// face if the host has it.
Box owned(const Mesh& mesh, const GhostField& field, Box box) {
  for (int axis = 0; axis < 3 && box.size() > 0; ++axis) {
    const Place place = field.location[axis];
    const bool at_end = place == Place::lower_face
                            ? box.first[axis] + box.cells[axis] == mesh.grid.cells[axis]
                            : place == Place::upper_face && box.first[axis] == 0;
    const bool one_more = at_end && field.has_end_faces[axis];
    box.cells[axis] += one_more ? 1 : 0;
    box.first[axis] += place == Place::upper_face && !one_more ? 1 : 0;
  }
  return box;
}

/// The values that a block takes from itself. A face that it has is used, even if its neighbour has
/// another value there, so that a copy holds just what a diagnostic without derivatives reads.
Box kept(const Mesh& mesh, const GhostField& field, const Box& box) {
  Box own = owned(mesh, field, box);
  for (int axis = 0; axis < 3; ++axis) {
    if (!on_faces(field, axis) || !field.has_all_faces[axis]) continue;
    own.first[axis] = box.first[axis];
    own.cells[axis] = box.cells[axis] + 1;
  }
  return own;
}

/// A part of a padded box, and how far it lies from the values inside the grid that it repeats.
struct Repeat {
  Box box;
  Index3 shift{};
};

/// Cuts a padded box where the periodic axes wrap around, and drops what lies beyond walls.
std::vector<Repeat> repeats_in(const Mesh& mesh, const GhostField& field, const Box& box) {
  std::vector<Repeat> parts{{box}};
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t n = mesh.grid.cells[axis];
    const bool both_ends = on_faces(field, axis) && field.has_end_faces[axis];
    const std::int64_t lowest = field.location[axis] == Place::upper_face && !both_ends ? 1 : 0;
    const std::int64_t most_turns = mesh.periodic(axis) ? max_reach * 2 / n + 2 : 0;
    for (const Repeat& part : std::exchange(parts, {})) {
      for (std::int64_t turn = -most_turns; turn <= most_turns; ++turn) {
        Region period;
        period.first[axis] = lowest + turn * n + (both_ends && turn > 0 ? 1 : 0);
        period.end[axis] = lowest + (turn + 1) * n + (both_ends && turn >= 0 ? 1 : 0);
        Repeat piece{period.part_of(part.box), part.shift};
        piece.shift[axis] = turn * n;
        if (piece.box.size() > 0) parts.push_back(piece);
      }
    }
  }
  return parts;
}

Index3 difference(const Index3& a, const Index3& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

/// Whether a field is read beyond the values that its blocks have.
bool reaches_out(const GhostField& field, int axis) {
  return field.extent.low[axis] < 0 || field.extent.high[axis] > (on_faces(field, axis) ? 1 : 0) ||
         !field.has_all_faces[axis];
}

/// The length of an axis along which loads can wrap around in place of reading ghost cells, or else
/// 0. At a wall they wrap too, since nothing uses the values that are read through it.
std::int64_t period_along(int axis, const Setting& setting, std::span<const GhostField> fields) {
  const std::int64_t n = setting.mesh.grid.cells[axis];
  const auto repeats = [&](const GhostField& field) {
    const bool has_one_each =
        !on_faces(field, axis) || (field.location[axis] == Place::lower_face &&
                                   !field.has_end_faces[axis] && setting.mesh.periodic(axis));
    return has_one_each && -field.extent.low[axis] <= n && field.extent.high[axis] <= n;
  };
  const auto needs_it = [&](const GhostField& field) { return reaches_out(field, axis); };
  const bool wraps = n <= max_period && std::ranges::any_of(fields, needs_it) &&
                     std::ranges::all_of(fields, repeats) && !setting.known.is_cut[axis];
  return wraps ? n : 0;
}

}  // namespace

std::vector<Box> surroundings(const Mesh& mesh, const Box& box, const Index3& width) {
  if (box.size() == 0) return {};
  Box around = Extent::both_ways(width).around(box);
  for (int axis = 0; axis < 3; ++axis) {
    if (!mesh.periodic(axis) || around.cells[axis] < mesh.grid.cells[axis]) continue;
    around.first[axis] = 0;
    around.cells[axis] = mesh.grid.cells[axis];
  }
  std::vector<Box> boxes;
  for (const auto& [part, shift] : repeats_in(mesh, {}, around))
    boxes.push_back({difference(part.first, shift), part.cells});
  return boxes;
}

std::vector<Transfer> ghost_transfers(const Mesh& mesh, const std::vector<OwnedBlock>& near,
                                      int rank, std::span<const GhostField> fields,
                                      bool into_copies) {
  std::vector<Transfer> transfers;
  for (const GhostField& field : fields) {
    std::vector<Box> given;
    given.reserve(near.size());
    for (const OwnedBlock& block : near) given.push_back(owned(mesh, field, block.box));
    const BoxTree all_sources(given);
    std::vector<Box> given_here(near.size());
    for (std::size_t i = 0; i < near.size(); ++i) {
      if (near[i].rank == rank) given_here[i] = given[i];
    }
    const BoxTree own_sources(given_here);
    for (std::size_t to = 0; to < near.size(); ++to) {
      if (near[to].box.size() == 0) continue;
      const auto add = [&](std::size_t from, const Box& box, const Index3& shift) {
        const auto end = [&](std::size_t block, const Index3& first) -> Transfer::End {
          return {static_cast<int>(near[block].rank), field.index, near[block].position, first};
        };
        transfers.push_back(
            {end(from, difference(box.first, shift)), end(to, box.first), box.cells, field.type});
      };
      const Box own = kept(mesh, field, near[to].box);
      const bool incoming = near[to].rank == rank;
      if (into_copies && incoming) add(to, own, {});
      for (const auto& [wanted, shift] :
           repeats_in(mesh, field, field.extent.around(near[to].box))) {
        const Box inside{difference(wanted.first, shift), wanted.cells};
        for (const std::size_t from : (incoming ? all_sources : own_sources).overlapping(inside)) {
          Box box = Region(given[from]).part_of(inside);
          for (int axis = 0; axis < 3; ++axis) box.first[axis] += shift[axis];
          for (const Box& piece : without(box, own)) add(from, piece, shift);
        }
      }
    }
  }
  return transfers;
}

Domain& add_ghost_cells(Plan& plan, const Setting& setting, Domain& cells,
                        std::vector<GhostField> fields) {
  Index3 periods{};
  for (int axis = 0; axis < 3; ++axis) periods[axis] = period_along(axis, setting, fields);
  Domain& wrapped = plan.add(cells);
  wrapped.wrap(periods);
  std::erase_if(fields, std::mem_fn(&GhostField::is_kept));
  return copy_with_ghost_cells(plan, setting, wrapped, std::move(fields));
}

Domain& copy_with_ghost_cells(Plan& plan, const Setting& setting, Domain& cells,
                              std::vector<GhostField> fields) {
  const Index3 periods = cells.periods();
  std::erase_if(fields, [&](const GhostField& field) {
    return std::ranges::none_of(std::array{0, 1, 2}, [&](int axis) {
      return periods[axis] == 0 && reaches_out(field, axis);
    });
  });
  if (fields.empty()) return cells;
  Domain& copies = plan.add(cells);
  std::vector<std::pair<int, int>> copied;
  for (GhostField& field : fields) {
    for (int axis = 0; axis < 3; ++axis) {
      if (periods[axis] != 0) field.extent.low[axis] = field.extent.high[axis] = 0;
    }
    Buffer& copy = plan.add({cells.buffer(field.index)->name + " with ghost cells",
                             Lifetime::temporary, setting.backend, memory_of(setting.backend)});
    std::vector<Placement> placements;
    for (std::size_t block = 0; block < setting.blocks.boxes.size(); ++block) {
      placements.push_back(append_box(copy, setting.blocks.boxes[block], field.type,
                                      axes_by_stride(setting.blocks, block, field.index),
                                      field.extent));
    }
    copies.place(field.index, copy, std::move(placements));
    copied.emplace_back(field.index, field.index);
  }
  plan.add(make_exchange(
      plan, "ghost cells", setting.comm, setting.backend, cells, copies,
      ghost_transfers(setting.mesh, setting.known.blocks, setting.rank, fields, true), copied));
  return copies;
}

}  // namespace onepass::detail

#include "reductions/runtime/hierarchy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "reductions/compiler/limits.hpp"

namespace onepass::detail {
namespace {

using Ids = std::vector<std::size_t>;
using Pair = std::optional<std::pair<std::size_t, std::size_t>>;

/// Halves the boxes by a plane for as long as that thins them out, so the search is not quadratic.
Pair find_overlap(const std::vector<Box>& boxes, Ids ids) {
  for (int axis = 0; axis < 3 && ids.size() > 16; ++axis) {
    const auto middle = ids.begin() + std::ssize(ids) / 2;
    std::ranges::nth_element(ids, middle, {}, [&](auto id) { return boxes[id].first[axis]; });
    for (const std::int64_t plane :
         {boxes[*middle].first[axis], boxes[*middle].first[axis] + boxes[*middle].cells[axis]}) {
      Ids below;
      Ids above;
      for (const std::size_t id : ids) {
        if (boxes[id].first[axis] < plane) below.push_back(id);
        if (boxes[id].first[axis] + boxes[id].cells[axis] > plane) above.push_back(id);
      }
      if (std::max(below.size(), above.size()) > ids.size() * 4 / 5) continue;
      const Pair found = find_overlap(boxes, std::move(below));
      return found ? found : find_overlap(boxes, std::move(above));
    }
  }
  for (std::size_t i = 0; i < ids.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (Region(boxes[ids[i]]).part_of(boxes[ids[j]]).size() > 0)
        return std::minmax(ids[i], ids[j]);
    }
  }
  return std::nullopt;
}

std::vector<OwnedBlock> gather(const Communicator& comm, std::span<const OwnedBlock> own,
                               bool to_all) {
  constexpr int words = sizeof(OwnedBlock) / sizeof(std::int64_t);
  const int mine = words * static_cast<int>(own.size());
  std::vector<int> counts(comm.size());
  check_mpi(MPI_Allgather(&mine, 1, MPI_INT, counts.data(), 1, MPI_INT, comm.get()));
  std::vector<int> starts(counts.size());
  std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
  const int total = starts.back() + counts.back();
  std::vector<OwnedBlock> all(to_all || comm.rank() == 0 ? total / words : 0);
  check_mpi(MPI_Gatherv(own.data(), mine, MPI_INT64_T, all.data(), counts.data(), starts.data(),
                        MPI_INT64_T, 0, comm.get()));
  if (to_all) check_mpi(MPI_Bcast(all.data(), total, MPI_INT64_T, 0, comm.get()));
  return all;
}

/// In the host's indices.
std::string name_of(const Mesh& mesh, OwnedBlock block) {
  for (int axis = 0; axis < 3; ++axis) block.box.first[axis] += mesh.grid.origin[axis];
  return fmt::format("block {}{} of rank {}", describe(block.box),
                     mesh.refined() ? fmt::format(" on level {}", block.level) : "", block.rank);
}

Index3 ratio_between(const Mesh& mesh, std::int64_t coarse, std::int64_t fine) {
  Index3 ratio = mesh.level(static_cast<int>(fine)).ratio;
  const Index3 part = mesh.level(static_cast<int>(coarse)).ratio;
  for (int axis = 0; axis < 3; ++axis) ratio[axis] /= part[axis];
  return ratio;
}

/// The coarser cells that a box touches, and whether it covers them wholly.
std::pair<Box, bool> coarsened(const Box& box, const Index3& ratio) {
  Box coarse;
  bool aligned = true;
  for (int axis = 0; axis < 3; ++axis) {
    coarse.first[axis] = box.first[axis] / ratio[axis];
    coarse.cells[axis] =
        (box.first[axis] + box.cells[axis] - 1) / ratio[axis] + 1 - coarse.first[axis];
    aligned &= coarse.cells[axis] * ratio[axis] == box.cells[axis];
  }
  return {coarse, aligned};
}

void check_blocks(const Mesh& mesh, const std::vector<OwnedBlock>& all, bool numbered) {
  std::vector<Box> boxes;
  std::map<std::int64_t, Ids> levels;
  for (const OwnedBlock& block : all) {
    const Box& box = boxes.emplace_back(block.box);
    const Level level = mesh.level(static_cast<int>(block.level));
    if (std::ranges::min(box.cells) == 0) continue;
    Box whole{mesh.grid.origin, mesh.grid.cells};
    bool inside = true;
    for (int axis = 0; axis < 3; ++axis) {
      whole.cells[axis] *= level.ratio[axis];
      inside &= box.cells[axis] > 0 && box.first[axis] >= 0 &&
                box.cells[axis] <= whole.cells[axis] - box.first[axis];
    }
    if (!inside)
      throw InputError(
          fmt::format("{} is not inside the grid {}", name_of(mesh, block), describe(whole)));
    if (block.level > 0 &&
        !coarsened(box, ratio_between(mesh, block.level - 1, block.level)).second) {
      throw InputError(fmt::format("{} does not align with the cells of level {}",
                                   name_of(mesh, block), block.level - 1));
    }
    if (numbered && level.number_strides[0] == 0) {
      throw InputError(
          fmt::format("argmin and argmax need the levels up to {} to have 2^53 cells at most, each "
                      "counted as if it filled the domain",
                      block.level));
    }
    levels[block.level].push_back(boxes.size() - 1);
  }
  for (const auto& [level, ids] : levels) {
    if (const Pair pair = find_overlap(boxes, ids)) {
      throw InputError(fmt::format("{} overlaps {}", name_of(mesh, all[pair->first]),
                                   name_of(mesh, all[pair->second])));
    }
  }
}

/// Cuts a hole in each piece, slowest axis first so that rows stay long. Returns whether any had
/// one.
bool subtract(std::vector<Box>& pieces, const Box& hole) {
  const std::size_t before = pieces.size();
  bool cut = false;
  for (std::size_t i = 0; i < before; ++i) {
    const Box common = Region(hole).part_of(pieces[i]);
    if (common.size() == 0) continue;
    cut = true;
    Box rest = std::exchange(pieces[i], {});
    for (const int axis : {2, 1, 0}) {
      Box below = rest;
      Box above = rest;
      below.cells[axis] = common.first[axis] - rest.first[axis];
      above.first[axis] = common.first[axis] + common.cells[axis];
      above.cells[axis] -= above.first[axis] - rest.first[axis];
      pieces.insert(pieces.end(), {below, above});
      rest.first[axis] = common.first[axis];
      rest.cells[axis] = common.cells[axis];
    }
  }
  if (cut) std::erase_if(pieces, [](const Box& box) { return box.size() == 0; });
  return cut;
}

/// The finer blocks as one level sees them, in order along x.
class Covers {
 public:
  Covers(const Mesh& mesh, const std::vector<OwnedBlock>& all, std::int64_t level) {
    std::map<std::int64_t, Index3> ratios;
    for (const OwnedBlock& block : all) {
      if (block.level <= level || block.box.size() == 0) continue;
      if (!ratios.contains(block.level))
        ratios[block.level] = ratio_between(mesh, level, block.level);
      const auto [box, aligned] = coarsened(block.box, ratios[block.level]);
      covers_.insert({box.first[0], {box, aligned, &block}});
      widest_ = std::max(widest_, box.cells[0]);
    }
  }

  [[nodiscard]] std::vector<Box> uncovered(const Mesh& mesh, const OwnedBlock& block) const {
    std::vector<Box> pieces{block.box};
    const auto first = covers_.lower_bound(block.box.first[0] - widest_);
    const auto end = covers_.lower_bound(block.box.first[0] + block.box.cells[0]);
    // One that covers part of a cell must lie under another that covers it all.
    for (const bool whole_cells : {true, false}) {
      for (auto cover = first; cover != end; ++cover) {
        const auto& [box, aligned, finer] = cover->second;
        if (aligned != whole_cells || Region(box).part_of(block.box).size() == 0) continue;
        if (subtract(pieces, box) && !aligned) {
          throw InputError(fmt::format("{} does not align with the cells of {}",
                                       name_of(mesh, *finer), name_of(mesh, block)));
        }
      }
    }
    return pieces;
  }

 private:
  std::multimap<std::int64_t, std::tuple<Box, bool, const OwnedBlock*>> covers_;
  std::int64_t widest_ = 0;
};

/// `cells` has how many count on each level.
void check_whole(const Mesh& mesh, std::vector<std::int64_t> cells) {
  bool whole = true;
  for (std::size_t level = cells.size() - 1; level > 0; --level) {
    if (cells[level] == 0) continue;
    const auto fine = static_cast<std::int64_t>(level);
    const std::int64_t in_one = Box{{}, ratio_between(mesh, fine - 1, fine)}.size();
    whole &= cells[level] % in_one == 0;
    cells[level - 1] += cells[level] / in_one;
  }
  const std::int64_t all = Box{{}, mesh.grid.cells}.size();
  if (whole && cells[0] == all) return;
  throw InputError(fmt::format(
      "the blocks cover {} of the grid's {} cells; set Grid::partial if the gaps are meant",
      cells[0], all));
}

}  // namespace

Hierarchy arrange(const Communicator& comm, const Mesh& mesh, std::span<const OwnedBlock> own,
                  bool numbered, bool transformed) {
  Hierarchy hierarchy{
      gather(comm, own, mesh.refined() || mesh.geometry.make_ghosts || transformed)};
  together(comm.get(), [&] {
    if (comm.rank() == 0) check_blocks(mesh, hierarchy.all, numbered);
  });
  std::vector<std::int64_t> cells(max_level + 1);
  together(comm.get(), [&] {
    std::map<std::int64_t, Covers> covers;
    for (std::size_t b = 0; b < own.size(); ++b) {
      const Covers& finer =
          covers.try_emplace(own[b].level, mesh, hierarchy.all, own[b].level).first->second;
      for (const Box& piece : finer.uncovered(mesh, own[b])) {
        hierarchy.pieces.push_back(piece);
        hierarchy.parents.push_back(b);
        cells[own[b].level] += piece.size();
      }
    }
  });
  check_mpi(
      MPI_Allreduce(MPI_IN_PLACE, cells.data(), max_level + 1, MPI_INT64_T, MPI_SUM, comm.get()));
  if (!mesh.grid.partial) check_whole(mesh, cells);
  return hierarchy;
}

}  // namespace onepass::detail

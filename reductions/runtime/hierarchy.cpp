#include "reductions/runtime/hierarchy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>
#include <utility>

#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "reductions/base/boxes.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/base/notation.hpp"
#include "reductions/runtime/directory.hpp"
#include "reductions/runtime/ghosts.hpp"
#include "reductions/runtime/spectra.hpp"

namespace onepass::detail {
namespace {

/// In the host's indices.
std::string name_of(const Mesh& mesh, OwnedBlock block) {
  for (int axis = 0; axis < 3; ++axis) block.box.first[axis] += mesh.grid.origin[axis];
  return fmt::format("block {}{} of rank {}", describe(block.box, mesh.grid),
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

void check_overlaps(const Mesh& mesh, const Directory::List& level) {
  const auto& [blocks, tree] = level;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    for (const std::size_t other : tree.overlapping(blocks[i].box)) {
      if (other == i) continue;
      throw InputError(
          fmt::format("{} overlaps {}", name_of(mesh, blocks[i]), name_of(mesh, blocks[other])));
    }
  }
}

void check_blocks(const Mesh& mesh, const std::vector<OwnedBlock>& own, bool numbered) {
  for (const OwnedBlock& block : own) {
    const Box& box = block.box;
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
      throw InputError(fmt::format("{} is not inside the grid {}", name_of(mesh, block),
                                   describe(whole, mesh.grid)));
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
  }
}

/// If the boxes lie close together, the one box around them all, which is quicker to look up.
std::vector<Box> grouped(std::vector<Box> boxes) {
  constexpr double most_growth = 8;
  std::erase_if(boxes, [](const Box& box) { return volume_of(box) == 0; });
  if (boxes.empty()) return boxes;
  Box around = boxes[0];
  double cells = 0;
  for (const Box& box : boxes) {
    around = enclosing(around, box);
    cells += volume_of(box);
  }
  return volume_of(around) <= most_growth * cells ? std::vector{around} : boxes;
}

/// The boxes of level 0 from which a rank with these blocks takes values.
std::vector<Box> sources_of(const Mesh& mesh, std::span<const OwnedBlock> own, int rank, int ranks,
                            const BlockNeeds& needs) {
  std::vector<Box> boxes;
  if (needs.transformed) boxes = planes_to_transform(mesh.grid, rank, ranks);
  if (!mesh.geometry.make_ghosts && needs.reach == 0) return boxes;
  // A plan for only some of the outputs may group them otherwise, and so add one's margin to
  // another's reach. A field on faces takes two planes more at most.
  const std::int64_t width = 2 * needs.reach + 2;
  for (const Box& group : grouped(boxes_of(own))) {
    for (const Box& box : surroundings(mesh, group, {width, width, width})) boxes.push_back(box);
  }
  return boxes;
}

/// The boxes, on any level, in which this rank must know the blocks.
std::vector<OwnedBlock> wanted_by(const Communicator& comm, const Mesh& mesh,
                                  std::span<const OwnedBlock> own, const BlockNeeds& needs,
                                  const Directory& directory) {
  std::vector<OwnedBlock> wanted;
  for (const Box& box : sources_of(mesh, own, comm.rank(), comm.size(), needs))
    wanted.push_back({box, 0, comm.rank()});
  std::map<std::int64_t, std::vector<Box>> by_level;
  for (const OwnedBlock& block : own) by_level[block.level].push_back(block.box);
  for (const auto& [coarse, boxes] : by_level) {
    const std::vector<Box> groups = grouped(boxes);
    for (const auto& [fine, list] : directory.kept()) {
      if (fine <= coarse) continue;
      const Index3 ratio = ratio_between(mesh, coarse, fine);
      for (Box box : groups) {
        for (int axis = 0; axis < 3; ++axis) {
          box.first[axis] *= ratio[axis];
          box.cells[axis] *= ratio[axis];
        }
        wanted.push_back({box, fine, comm.rank()});
      }
    }
  }
  return wanted;
}

/// A finer block as a coarser level sees it.
struct Cover {
  Box box;       ///< The coarser cells that it touches.
  bool aligned;  ///< Whether it covers them wholly.
  const OwnedBlock* finer;

  /// Covers are cut out in this order. Those of the next level hide most of the finer ones.
  [[nodiscard]] std::pair<bool, std::int64_t> turn() const { return {!aligned, finer->level}; }
};

/// The known blocks that are finer than one level.
class Covers {
 public:
  Covers(const Mesh& mesh, const std::vector<OwnedBlock>& known, std::int64_t level)
      : mesh_(mesh), covers_(finer_than(mesh, known, level)), tree_(boxes_under(covers_)) {}

  /// The parts of a block of that level that count.
  [[nodiscard]] std::vector<Box> uncovered(const OwnedBlock& block) const {
    std::vector<Box> pieces;
    cut(block, block.box, tree_.overlapping(block.box), pieces);
    return pieces;
  }

 private:
  /// They are in order of their turn, and then along z, y and x.
  static std::vector<Cover> finer_than(const Mesh& mesh, const std::vector<OwnedBlock>& known,
                                       std::int64_t level) {
    std::vector<Cover> covers;
    std::map<std::int64_t, Index3> ratios;
    for (const OwnedBlock& block : known) {
      if (block.level <= level || block.box.size() == 0) continue;
      if (!ratios.contains(block.level))
        ratios[block.level] = ratio_between(mesh, level, block.level);
      const auto [box, aligned] = coarsened(block.box, ratios[block.level]);
      covers.push_back({box, aligned, &block});
    }
    std::ranges::stable_sort(covers, {}, [](const Cover& cover) {
      return std::tuple(cover.turn(), cover.box.first[2], cover.box.first[1], cover.box.first[0]);
    });
    return covers;
  }

  static std::vector<Box> boxes_under(const std::vector<Cover>& covers) {
    std::vector<Box> boxes(covers.size());
    std::ranges::transform(covers, boxes.begin(), &Cover::box);
    return boxes;
  }

  /// Adds to `pieces` what is left of a part of a block, given the covers that meet that part.
  /// Like quicksort, it cuts around the middle one and shares out the others, so that a block under
  /// n covers takes about n log n steps.
  void cut(const OwnedBlock& block, const Box& part, const std::vector<std::size_t>& meeting,
           std::vector<Box>& pieces) const {
    if (meeting.empty()) {
      pieces.push_back(part);
      return;
    }
    const Cover& first = covers_[meeting[0]];
    // One that covers part of a cell must lie under another that covers it all.
    if (!first.aligned) {
      throw InputError(fmt::format("{} does not align with the cells of {}",
                                   name_of(mesh_, *first.finer), name_of(mesh_, block)));
    }
    const auto in_turn =
        std::ranges::count(meeting, first.turn(), [&](std::size_t i) { return covers_[i].turn(); });
    for (const Box& rest : without(part, covers_[meeting[in_turn / 2]].box)) {
      std::vector<std::size_t> still_meeting;
      std::ranges::copy_if(meeting, std::back_inserter(still_meeting), [&](std::size_t i) {
        return Region(covers_[i].box).part_of(rest).size() > 0;
      });
      cut(block, rest, still_meeting, pieces);
    }
  }

  const Mesh& mesh_;
  std::vector<Cover> covers_;
  BoxTree tree_;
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
  throw InputError(
      fmt::format("the blocks cover {} of the grid's {} cells; set {} if the gaps are meant",
                  cells[0], all, spelling(Remedy::partial, mesh.grid)));
}

}  // namespace

bool BlockNeeds::include(const Graph& graph, const PassPlan& passes) {
  const std::pair before(reach, transformed);
  transformed |= std::ranges::any_of(passes.passes, &Pass::over_modes);
  for (const auto& [field, extent] : passes.extents) {
    if (graph.mesh().geometry.make_ghosts || graph.is_kept(field))
      reach = std::max({reach, -std::ranges::min(extent.low), std::ranges::max(extent.high)});
  }
  return before != std::pair(reach, transformed);
}

Hierarchy arrange(const Communicator& comm, const Mesh& mesh, std::vector<OwnedBlock> own,
                  bool numbered, const BlockNeeds& needs) {
  for (std::size_t b = 0; b < own.size(); ++b) own[b].position = b;
  together(comm.get(), [&] { check_blocks(mesh, own, numbered); });
  const int levels = mesh.refined() ? max_level + 1 : 1;
  const Directory directory(comm, own, levels);
  together(comm.get(), [&] {
    for (const auto& [level, list] : directory.kept()) check_overlaps(mesh, list);
  });

  Hierarchy hierarchy;
  std::vector<OwnedBlock>& known = hierarchy.known.blocks;
  std::array<bool, 3>& is_cut = hierarchy.known.is_cut;
  if (comm.size() > 1 &&
      (mesh.refined() || mesh.geometry.make_ghosts || needs.reach > 0 || needs.transformed))
    known = directory.find(wanted_by(comm, mesh, own, needs, directory));
  known.insert(known.end(), own.begin(), own.end());
  put_in_order(known);
  for (const OwnedBlock& block : own) {
    for (int axis = 0; axis < 3 && volume_of(block.box) > 0; ++axis)
      is_cut[axis] |= block.box.cells[axis] != mesh.grid.cells[axis];
  }
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, is_cut.data(), 3, MPI_C_BOOL, MPI_LOR, comm.get()));

  std::vector<std::int64_t> cells(levels);
  together(comm.get(), [&] {
    std::map<std::int64_t, Covers> covers;
    for (std::size_t b = 0; b < own.size(); ++b) {
      const Covers& finer =
          covers.try_emplace(own[b].level, mesh, known, own[b].level).first->second;
      for (const Box& piece : finer.uncovered(own[b])) {
        hierarchy.pieces.push_back(piece);
        hierarchy.parents.push_back(b);
        cells[own[b].level] += piece.size();
      }
    }
  });
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, cells.data(), levels, MPI_INT64_T, MPI_SUM, comm.get()));
  if (!mesh.grid.partial) check_whole(mesh, cells);
  return hierarchy;
}

KnownBlocks known_in_even_share(const Graph& graph, int ranks, const Index3& cuts,
                                const PassPlan& passes) {
  const Mesh& mesh = graph.mesh();
  const Decomposition even(mesh.grid.cells, cuts);
  const OwnedBlock own{even.box(0)};
  BlockNeeds needs;
  needs.include(graph, passes);
  std::vector<Box> wanted = sources_of(mesh, {&own, 1}, 0, ranks, needs);
  wanted.push_back(own.box);
  KnownBlocks known{even.blocks_meeting(wanted)};
  for (int axis = 0; axis < 3; ++axis)
    known.is_cut[axis] = own.box.cells[axis] != mesh.grid.cells[axis];
  return known;
}

}  // namespace onepass::detail

#include "reductions/mesh/locator.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

namespace onepass::detail {
namespace {

/// A host that gives each particle to a block rounds in its own way, so a block reaches this part
/// of a cell further.
constexpr double round_off_reach = 0x1p-20;

/// A face as a BoxNode has it. One that several levels share is taken from the coarsest, so that
/// neighbouring blocks agree on it to the bit.
double bound_at(const Mesh& mesh, int axis, std::int64_t index, std::int64_t ratio) {
  if (!mesh.stretched(axis)) return static_cast<double>(index) / static_cast<double>(ratio);
  if (index == mesh.grid.cells[axis] * ratio) return mesh.grid.upper[axis];
  for (int level = 0;; ++level) {
    const std::int64_t coarser = mesh.level(level).ratio[axis];
    if (index % (ratio / coarser) == 0) return mesh.face(axis, index / (ratio / coarser), coarser);
  }
}

/// Where to divide leaves that are sorted along an axis. If the two parts overlap, a search may
/// have to try both. So it takes the cut nearest to the middle that leaves none, if that is in the
/// middle half.
std::size_t cut_of(std::span<const BoxNode> leaves, std::ptrdiff_t axis) {
  const auto count = std::ssize(leaves);
  const auto imbalance = [&](std::ptrdiff_t cut) { return std::abs(2 * cut - count); };
  std::ptrdiff_t best = 0;
  double reach = leaves[0].upper[axis];
  for (std::ptrdiff_t cut = 1; cut < count; ++cut) {
    if (reach <= leaves[cut].lower[axis] && imbalance(cut) < imbalance(best)) best = cut;
    reach = std::max(reach, leaves[cut].upper[axis]);
  }
  return 2 * imbalance(best) <= count ? best : count / 2;
}

/// Appends a tree over these leaves, which it halves along the axis where they lie furthest apart.
void add_tree(std::span<BoxNode> leaves, std::vector<BoxNode>& nodes) {
  if (leaves.empty()) return;
  const std::size_t root = nodes.size();
  nodes.push_back(leaves[0]);
  if (leaves.size() > 1) {
    std::array<double, 3> spread{};
    for (int axis = 0; axis < 3; ++axis) {
      BoxNode& all = nodes[root];
      double widths = 0;
      for (const BoxNode& leaf : leaves) {
        all.lower[axis] = std::min(all.lower[axis], leaf.lower[axis]);
        all.upper[axis] = std::max(all.upper[axis], leaf.upper[axis]);
        widths += leaf.upper[axis] - leaf.lower[axis];
      }
      spread[axis] = (all.upper[axis] - all.lower[axis]) / widths;
    }
    nodes[root].block = -1;
    const auto axis = std::ranges::max_element(spread) - spread.begin();
    std::ranges::stable_sort(leaves, {}, [&](const BoxNode& leaf) { return leaf.lower[axis]; });
    const std::size_t cut = cut_of(leaves, axis);
    add_tree(leaves.first(cut), nodes);
    add_tree(leaves.subspan(cut), nodes);
  }
  nodes[root].next = static_cast<int>(nodes.size());
}

}  // namespace

void tabulate_locator(const Mesh& mesh, const Blocks& blocks, const Index3& spare, SetViews& into) {
  std::vector<BoxNode> own;
  std::vector<BoxNode> widened;
  into.blocks.resize(blocks.boxes.size());
  for (std::size_t block = 0; block < blocks.boxes.size(); ++block) {
    const Box& box = blocks.boxes[block];
    if (box.size() == 0) continue;
    const Level level = blocks.level(block);
    BlockCells& cells = into.blocks[block];
    BoxNode& exact = own.emplace_back(BoxNode{.block = static_cast<int>(block)});
    BoxNode& wide = widened.emplace_back(exact);
    for (int axis = 0; axis < 3; ++axis) {
      const auto bound = [&](Word index) { return bound_at(mesh, axis, index, level.ratio[axis]); };
      const Word first = box.first[axis];
      const Word end = first + box.cells[axis];
      cells.first[axis] = first;
      cells.lowest[axis] = first - spare[axis];
      cells.highest[axis] = end - 1 + spare[axis];
      cells.ratio[axis] = level.ratio[axis];
      cells.row_of_zero[axis] = level.row_of_zero[axis];
      exact.lower[axis] = bound(first);
      exact.upper[axis] = end == mesh.grid.cells[axis] * level.ratio[axis]
                              ? std::nextafter(bound(end), infinity())
                              : bound(end);
      const double reach = (bound(first + 1) - bound(first)) * round_off_reach;
      wide.lower[axis] = bound(first - spare[axis]) - reach;
      wide.upper[axis] = bound(end + spare[axis]) + reach;
    }
  }
  into.nodes.clear();
  add_tree(own, into.nodes);
  add_tree(widened, into.nodes);
  into.locator_version = new_version();
}

}  // namespace onepass::detail

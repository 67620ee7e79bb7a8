// How a rank learns of the blocks near its own.

#include "reductions/runtime/directory.hpp"

#include "reductions/base/blocks.hpp"
#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

using detail::OwnedBlock;

std::vector<std::pair<std::int64_t, std::size_t>> names_of(std::vector<OwnedBlock> blocks) {
  detail::put_in_order(blocks);
  std::vector<std::pair<std::int64_t, std::size_t>> names;
  names.reserve(blocks.size());
  for (const OwnedBlock& block : blocks) names.emplace_back(block.rank, block.position);
  return names;
}

/// A box of up to `most` cells each way, somewhere in a cube that starts at 1000 times its level.
OwnedBlock scattered_block(int owner, std::size_t position, double most) {
  OwnedBlock block{
      .level = static_cast<int>(position % 2) * 2, .rank = owner, .position = position};
  for (int axis = 0; axis < 3; ++axis) {
    const Index3 seed{owner, static_cast<std::int64_t>(position), axis};
    block.box.first[axis] = 1000 * block.level + static_cast<int>(40 * (1 + noise(1)(seed)));
    block.box.cells[axis] = static_cast<int>(most * (1 + noise(2)(seed)) / 2);
  }
  return block;
}

TEST_P(OnBackend, TheDirectoryFindsWhatASearchOfAllBlocksFinds) {
  std::vector<OwnedBlock> own;
  std::vector<OwnedBlock> wanted;
  std::vector<OwnedBlock> expected;
  for (std::size_t i = 0; i < 6; ++i) wanted.push_back(scattered_block(rank(), 1000 + i, 70));
  for (int owner = 0; owner < ranks(); ++owner) {
    for (std::size_t position = 0; position < (owner == 1 ? 0 : 90); ++position) {
      const OwnedBlock block = scattered_block(owner, position, 20);
      const auto meets = [&](const OwnedBlock& box) {
        return box.level == block.level && detail::Region(box.box).part_of(block.box).size() > 0;
      };
      if (owner == rank()) own.push_back(block);
      if (owner != rank() && std::ranges::any_of(wanted, meets)) expected.push_back(block);
    }
  }
  const detail::Communicator comm(MPI_COMM_WORLD);
  EXPECT_EQ(names_of(detail::Directory(comm, own, 3).find(wanted)), names_of(expected));
}

TEST_P(OnBackend, AStoreMayReachBlocksThatNoDiagnosticNeeded) {
  constexpr std::int64_t n = 168;
  Scene scene(options(), {.cells = {n, 2, 2}});
  scene.boxes.clear();
  for (std::int64_t x = n / 2 * rank() / ranks(); x < n / 2 * (rank() + 1) / ranks(); ++x)
    scene.boxes.push_back({{2 * x, 0, 0}, {2, 2, 2}});
  scene.service.set_blocks(scene.boxes);
  scene.service.set_geometry({.periodic = {{true, true, true}}, .make_ghosts = true});
  scene.add("a", [](const Index3& cell) { return static_cast<double>(cell[0]); });
  const auto moved = scene.store([](const Index3&) { return 0; });
  scene.service.add_field("moved", moved);
  const std::string wrong = "count(moved != if(ix < 138, ix + 30, ix - 138))";
  EXPECT_THAT(scene.numbers({wrong, "max(shift(a, x=1) - a)"}),
              testing::ElementsAre(4 * (n - 1), 1));
  scene.service.store("shift(a, x=30)", moved);
  scene.service.sample({.step = 2});
  EXPECT_EQ(scene.service.latest("d0"), 0);
}

}  // namespace
}  // namespace onepass::test

// Saved states with made-up arrays. Real ones are in snapshots_test.cpp.

#include "io/fields/state_file.hpp"

#include <fstream>

#include "onepass/state_file.hpp"
#include "reductions/base/blocks.hpp"
#include "tests/support/folder.hpp"

namespace onepass::test {
namespace {

using detail::io::read_state_file;
using detail::io::write_state_file;

const Grid coarse_cells{.cells = {19, 12, 11}};
const Grid long_row{.cells = {4999, 1, 1}, .origin = {7, 0, 0}};

double special_values(const Index3& cell) { return std::array{nan, -inf, -0.0, 1.0}[cell[0] % 4]; }

/// Two arrays on the same boxes of two levels, one on other boxes, one in host memory that only the
/// last rank has, and one with no cells.
struct MadeUpState {
  explicit MadeUpState(const Options& options)
      : cube(options, coarse_cells), row(options, long_row, {5, 1, 1}) {
    for (const int seed : {1, 2}) {
      StateArray& array = state.arrays.emplace_back(StateArray{"cube " + std::to_string(seed)});
      for (const int level : {0, 3}) {
        for (const View& view : cube.store(
                 noise(seed + level), {.order = Order::z_fastest, .ghosts = 1, .interleaved = 2})) {
          array.pieces.push_back(view);
          array.levels.push_back(level);
        }
      }
    }
    state.arrays.push_back({"row", row.store(special_values), std::vector<int>(row.boxes.size())});
    state.arrays.push_back({"few"});
    if (rank() == ranks() - 1)
      state.arrays.back() = {"few", {dense_view(Memory::host, few.data(), {{}, {3, 1, 1}})}, {0}};
    state.arrays.push_back({"none"});
  }

  Scene cube;
  Scene row;
  Values few{0, 1, 2};
  ServiceState state{"some\nbytes"};
};

/// Checks the values of a rank's pieces, and that all ranks have equal shares of so many cells.
void expect_share(MPI_Comm comm, const StateArray& array, std::int64_t cells,
                  const std::function<Function(int level)>& values) {
  std::int64_t own = 0;
  for (std::size_t i = 0; i < array.pieces.size(); ++i) {
    const View& piece = array.pieces[i];
    own += piece.box.size();
    const Grid box{.cells = piece.box.cells, .origin = piece.box.first};
    const Values got = tabulate(box, [&](const Index3& cell) {
      return *static_cast<const double*>(detail::part_of(piece, {cell, {1, 1, 1}}).data);
    });
    EXPECT_EQ(bits(got), bits(tabulate(box, values(array.levels[i])))) << array.name;
  }
  EXPECT_LE(own, cells / detail::ranks_in(comm) + 1);
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_INT64_T, MPI_SUM, comm);
  EXPECT_EQ(own, cells);
}

TEST_P(OnBackend, AStateIsReadInEqualSharesOnAnyNumberOfRanks) {
  const SharedFolder folder;
  write_state_file(MPI_COMM_WORLD, MadeUpState(options()).state, folder / "state.h5");
  for (const int colour : {0, rank() == 0 ? 0 : 1}) {
    const detail::Communicator comm(MPI_COMM_WORLD, colour);
    const ServiceState state = read_state_file(comm.get(), folder / "state.h5");
    EXPECT_EQ(state.bytes, "some\nbytes");
    ASSERT_EQ(state.arrays.size(), 5);
    EXPECT_EQ(state.arrays[1].name, "cube 2");
    for (const int seed : {1, 2}) {
      expect_share(comm.get(), state.arrays[seed - 1], 2 * Box{{}, coarse_cells.cells}.size(),
                   [&](int level) { return noise(seed + level); });
    }
    expect_share(comm.get(), state.arrays[2], 4999, [](int) { return special_values; });
    expect_share(comm.get(), state.arrays[3], 3, [](int) {
      return [](const Index3& cell) { return static_cast<double>(cell[0]); };
    });
    expect_share(comm.get(), state.arrays[4], 0, [](int) { return special_values; });
  }
}

TEST_P(OnBackend, ADamagedStateIsRefused) {
  const SharedFolder folder;
  const std::string path = folder / "state.h5";
  const auto restore = [&] { read_state_file(MPI_COMM_WORLD, path); };
  for (const std::string dataset : {"service", "arrays/1", "boxes/2"}) {
    write_state_file(MPI_COMM_WORLD, MadeUpState(options()).state, path);
    SharedFolder::change([&] {
      const haddr_t offset = H5Dget_offset(detail::hdf5::Handle(
          H5Dopen2(detail::hdf5::open_file(path), dataset.c_str(), H5P_DEFAULT)));
      std::fstream(path).seekp(static_cast<std::streamoff>(offset)).write("wrong", 5);
    });
    EXPECT_THAT(restore, fails_with("'" + dataset + "' fails its checksum"));
  }
  EXPECT_THAT(folder.names(), testing::ElementsAre("state.h5"));
  SharedFolder::change([&] { std::filesystem::resize_file(path, 20000); });
  EXPECT_THAT(restore, fails_with("cannot restore the state from"));
}

TEST_P(OnBackend, AStateReplacesOnlyAnotherState) {
  const SharedFolder folder;
  Scene scene(options(), coarse_cells);
  const std::string path = folder / "state.h5";
  EXPECT_THAT([&] { restore_state(scene.service, path); }, fails_with("No such file"));
  SharedFolder::change([&] { std::ofstream(path) << "precious"; });
  EXPECT_THAT([&] { restore_state(scene.service, path); }, fails_with("not an HDF5 file"));
  scene.add("a", noise(1));
  scene.evaluate({"time_mean(max(a))"});
  EXPECT_THAT([&] { save_state(scene.service, folder / "lost/state.h5"); },
              fails_with<Error>("No such file"));
  save_state(scene.service, path);
  save_state(scene.service, path);
  EXPECT_THAT(folder.names(), testing::ElementsAre("state.1.h5", "state.h5"));
  EXPECT_EQ(read_state_file(MPI_COMM_WORLD, path).bytes, scene.service.save_state());
}

}  // namespace
}  // namespace onepass::test

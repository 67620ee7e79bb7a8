// Prints what each task costs the busiest rank, in a job that grows with its ranks. Each rank has a
// cube of 32^3 cells in 64 blocks, and the arguments give the ranks along x, y and z:
//
//   mpirun -n 8 rank_costs 2 2 2
//
// A line has a task's name and then the members of Costs. scripts/count-costs makes tables of them.

#include <fmt/format.h>

#include <bit>
#include <cstdlib>

#include "io/fields/field_writer.hpp"
#include "io/fields/grid_shares.hpp"
#include "onepass/service.hpp"
#include "tests/programs/cost_counter.hpp"

namespace onepass::test {
namespace {

constexpr std::int64_t cube_side = 32;
constexpr std::int64_t block_side = 8;

int own_rank() { return detail::rank_in(MPI_COMM_WORLD); }

void measure(const std::string& name, const std::function<void()>& task) {
  take_costs();
  task();
  auto most = std::bit_cast<std::array<std::int64_t, 5>>(take_costs());
  MPI_Allreduce(MPI_IN_PLACE, most.data(), 5, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
  if (own_rank() == 0) fmt::print("{},{}\n", name, fmt::join(most, ","));
}

/// Cuts a cube into blocks, in the indices of a level that is `ratio` times as fine.
std::vector<Box> blocks_in(const Box& cube, std::int64_t ratio) {
  constexpr std::int64_t n = cube_side / block_side;
  std::vector<Box> blocks;
  for (std::int64_t i = 0; i < n * n * n; ++i) {
    Box& block = blocks.emplace_back(Box{{i % n, i / n % n, i / n / n}});
    for (int axis = 0; axis < 3; ++axis) {
      block.first[axis] = ratio * cube.first[axis] + block_side * block.first[axis];
      block.cells[axis] = block_side;
    }
  }
  return blocks;
}

/// Measures the set-up, a sample and a regrid of a service with one diagnostic. The regrid moves
/// each cube to another rank. With refinement, a corner of each cube has 64 finer blocks on another
/// rank.
void measure_service(const std::string& name, const detail::Decomposition& cubes,
                     const Geometry& geometry, const std::string& diagnostic) {
  const std::vector<double> ones(block_side * block_side * block_side, 1);
  std::optional<Service> service;
  const auto give_blocks = [&](int turn) {
    std::vector<Box> boxes;
    std::vector<int> levels;
    for (int level = 0; level <= std::ssize(geometry.refinement); ++level) {
      const Box cube = cubes.box((own_rank() + turn + level) % detail::ranks_in(MPI_COMM_WORLD));
      for (const Box& box : blocks_in(cube, 1 + level)) boxes.push_back(box);
      levels.resize(boxes.size(), level);
    }
    std::vector<View> views;
    views.reserve(boxes.size());
    for (const Box& box : boxes) views.push_back(dense_view(Memory::host, ones.data(), box));
    service->set_blocks(boxes, levels);
    service->set_field("a", views);
  };
  int step = 0;
  const auto sample = [&] {
    service->sample({.step = step++});
    if (std::abs(service->latest("one") - 1) > 1e-9) throw Error(name + " gave a wrong result");
  };
  measure("set-up " + name, [&] {
    service.emplace(MPI_COMM_WORLD, Grid{.cells = cubes.cells()}, Options{.backend = Backend::cpu});
    service->set_geometry(geometry);
    service->add_field("a");
    service->add_diagnostic("one", diagnostic);
    give_blocks(0);
    sample();
  });
  measure("sample " + name, sample);
  measure("regrid " + name, [&] {
    give_blocks(1);
    sample();
  });
  service->close();
}

/// The same for the time mean of a large map, to which each rank adds 128 x 128 entries from one
/// block. No row is written, so the map is never put together.
void measure_map(const Index3& ranks) {
  const detail::Decomposition slabs({128 * ranks[0], 2 * ranks[1], 128 * ranks[2]}, ranks);
  const std::vector<double> ones(slabs.box(0).size(), 1);
  std::optional<Service> service;
  int step = 0;
  const auto sample = [&] {
    ++step;
    service->sample({step, 1.0 * step});
    service->flush();
  };
  const auto regrid = [&] {
    const Box box = slabs.box((own_rank() + step) % detail::ranks_in(MPI_COMM_WORLD));
    service->set_blocks({&box, 1});
    service->set_field("a", dense_view(Memory::host, ones.data(), box));
    sample();
  };
  measure("set-up of a map", [&] {
    service.emplace(MPI_COMM_WORLD, Grid{.cells = slabs.cells()}, Options{.backend = Backend::cpu});
    service->add_field("a");
    service->add_diagnostic("ones", "time_mean(mean(a, by=(z, x)))");
    regrid();
  });
  measure("regrid of a map", regrid);
  measure("sample of a map", sample);
  if (std::ranges::min(service->latest_values("ones")) != 1)
    throw Error("the map gave a wrong result");
  service->close();
}

/// The checkpoint has one field, with a block for each rank as in the solver.
void measure_checkpoint(const detail::Decomposition& cubes) {
  const Box own = cubes.box(own_rank());
  const std::vector<double> ones(own.size(), 1);
  const auto values = [&] { return std::vector{dense_view(Memory::host, ones.data(), own)}; };
  measure("checkpoint", [&] {
    detail::io::FieldWriter files(MPI_COMM_WORLD);
    const auto shares = std::make_shared<detail::io::GridShares>(files.comm(), cubes.cells(),
                                                                 std::vector{own}, Backend::cpu);
    files.write(
        {.what = "the checkpoint",
         .claim = own_rank() == 0 ? std::make_shared<detail::Claim>("costs.h5") : nullptr,
         .with_checksums = true,
         .fields = {{"a", shares, values}}},
        [](hid_t) {}, nullptr);
    files.finish();
  });
}

void measure_all(const Index3& ranks) {
  const detail::Decomposition cubes(
      {cube_side * ranks[0], cube_side * ranks[1], cube_side * ranks[2]}, ranks);
  measure_service("of sums", cubes, {}, "mean(a)");
  measure_service("with ghost cells", cubes,
                  {.periodic = {{true, true, true}}, .make_ghosts = true}, "mean(a + lap(a))");
  measure_service("with two levels", cubes, {.refinement = {{2, 2, 2}}}, "mean(a)");
  measure_service("of a spectrum", cubes, {}, "sum(spectrum(a), over=k)");
  measure_map(ranks);
  measure_checkpoint(cubes);
}

}  // namespace
}  // namespace onepass::test

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  onepass::Index3 ranks{};
  for (int axis = 0; axis < 3 && argc == 4; ++axis) ranks[axis] = std::atoll(argv[1 + axis]);
  const bool fits = std::ranges::min(ranks) > 0 &&
                    onepass::Box{{}, ranks}.size() == onepass::detail::ranks_in(MPI_COMM_WORLD);
  if (fits) {
    onepass::test::measure_all(ranks);
  } else if (onepass::test::own_rank() == 0) {
    fmt::print(stderr,
               "rank_costs: give the ranks along x, y and z, whose product is their number\n");
  }
  MPI_Finalize();
  return fits ? 0 : 2;
}

// Particles and points on any ranks and blocks. The reference is one block and one tile, on the
// CPU.

#include <cstddef>
#include <numeric>

#include "onepass/input.hpp"
#include "reductions/backends/interface/device.hpp"
#include "reductions/mesh/locator.hpp"
#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

struct Tracer {
  double x, y, z;
  float w;
  std::int8_t alive;
  std::int64_t id;
};

const Grid tracer_grid{.cells = {12, 10, 9}};

std::vector<Tracer> tracers(std::int64_t count) {
  std::vector<Tracer> all;
  for (std::int64_t i = 0; i < count; ++i) {
    const auto uniform = [&](std::int64_t which) { return (noise(count)({i, which, 0}) + 1) / 2; };
    const bool alive = i % 7 != 3;
    all.push_back({uniform(0), uniform(1), uniform(2), static_cast<float>(alive ? uniform(3) : nan),
                   static_cast<std::int8_t>(alive), (std::int64_t{1} << 60U) + i});
  }
  return all;
}

/// A scene whose particles are an array of structs, with a tile for each block.
class TracerScene {
 public:
  TracerScene(const Options& options, const Index3& cuts, MPI_Comm comm, const Geometry& geometry)
      : scene(options, tracer_grid, cuts, comm), backend_(options.backend) {
    scene.service.set_geometry(geometry);
    scene.add("a", noise(1));
    scene.add("b", noise(2), {.type = Type::float32, .order = Order::z_fastest});
    scene.service.add_particles("dust", {{{"x"},
                                          {"y"},
                                          {"z"},
                                          {"w", ColumnType::float32},
                                          {"alive", ColumnType::int8},
                                          {"id", ColumnType::int64}},
                                         detail::memory_of(backend_),
                                         "alive"});
    add_points(scene.service, "rake", "{line: {from: [0, 0, 0], to: [1, 1, 1], count: 61}}");
    add_points(scene.service, "cut",
               "{plane: {origin: [0, 0, 0.3 + step/10], edges: [[1, 0, 0], [0, 1, 0.2]], count: "
               "[80, 70]}}");
    add_points(scene.service, "shell",
               "{sphere: {centre: [0.1, 0.5, 0.5], radius: 0.45, count: 600}, order: 4}");
  }

  std::vector<ColumnView> views_of(const std::vector<Tracer>& all) {
    std::vector<ColumnView> views;
    for (const Box& box : scene.boxes) {
      std::vector<Tracer> own;
      std::ranges::copy_if(all, std::back_inserter(own), [&](const Tracer& tracer) {
        const std::array position{tracer.x, tracer.y, tracer.z};
        return std::ranges::all_of(std::array{0, 1, 2}, [&](int axis) {
          const double cells = position[axis] * static_cast<double>(tracer_grid.cells[axis]);
          const std::int64_t index = static_cast<std::int64_t>(cells) - box.first[axis];
          return index >= 0 && index < box.cells[axis];
        });
      });
      detail::Device& device = detail::device_for(backend_);
      const std::size_t bytes = std::span(own).size_bytes();
      char* copy =
          memory_.emplace_back(device.allocate(bytes + sizeof(Tracer), device.memory(), false))
              .get();
      if (bytes > 0) device.copy(copy, own.data(), bytes, nullptr);
      device.wait(nullptr);
      const auto* first = reinterpret_cast<const Tracer*>(copy);
      const auto add = [&](const auto*... members) {
        (views.push_back(column_view(device.memory(), members, std::ssize(own), sizeof(Tracer))),
         ...);
      };
      add(&first->x, &first->y, &first->z, &first->w, &first->alive, &first->id);
    }
    return views;
  }

 private:
  std::vector<detail::Allocation> memory_;

 public:
  Scene scene;

 private:
  Backend backend_;
};

TEST_P(OnBackend, SetsGiveTheSameBitsOnAnyRanksBlocksAndTiles) {
  const std::vector<std::string> expressions{
      "count(1, of=dust)",
      "sum(w*[x, y, z, x*y, y*z, x*z, a*b], of=dust) + mean(a)",
      "stddev(ddy(a), weight=w, of=dust)",
      "histogram(x, y, bins=128, min=0, max=1, weight=w, of=dust)",
      "variance(z, by=y, of=dust)",
      "argmin(round(4*w), of=dust)",
      "values([x, a], of=dust, ids=[1152921504606846977, 1152921504606846979])",
      "values(a - mean(a, by=y), of=rake)",
      "values(b, of=cut)",
      "integral(dot([a, b, 1], normal), of=shell)"};
  const Geometry geometry{.periodic = {{true, false, false}}, .make_ghosts = true};
  TracerScene spread(options(), {2, 2, 3}, MPI_COMM_WORLD, geometry);
  TracerScene whole({.backend = Backend::cpu}, {1, 1, 1}, MPI_COMM_SELF, geometry);
  std::int64_t step = 0;
  for (const std::int64_t count : {0, 5, 40000, 39000, 700}) {
    for (TracerScene* host : {&spread, &whole}) {
      Service& service = host->scene.service;
      for (std::size_t i = 0; i < expressions.size() && step == 0; ++i)
        service.add_diagnostic("d" + std::to_string(i), expressions[i]);
      service.set_particles("dust", host->views_of(tracers(count)));
      service.sample({.step = step});
    }
    ++step;
    EXPECT_EQ(spread.scene.service.latest("d0"), count - (count + 3) / 7);
    for (std::size_t i = 0; i < expressions.size(); ++i) {
      const std::string name = "d" + std::to_string(i);
      EXPECT_EQ(bits(spread.scene.service.latest_values(name)),
                bits(whole.scene.service.latest_values(name)))
          << expressions[i] << " of " << count;
    }
  }
}

TEST_P(OnBackend, CountsAndPointersOfTilesMayChangeApart) {
  TracerScene host(options(), {2, 2, 3}, MPI_COMM_SELF, {});
  Service& service = host.scene.service;
  service.add_diagnostic("ids", "sum(id - 2^60, of=dust)");
  service.add_diagnostic("count", "count(1, of=dust)");
  service.add_diagnostic("bins", "sum(16e6, by=bin(x, bins=9000, min=0, max=1), of=dust)");
  service.add_diagnostic("points", "count(1, of=rake)");
  std::int64_t step = 0;
  // Tile t has counts[t] copies of one tracer, whose id is 1024 ids[t] beyond 2^60.
  detail::Device& device = detail::device_for(GetParam());
  std::vector<Tracer> kinds;
  for (std::int64_t i = 0; i < 4; ++i) kinds.push_back({.alive = 1, .id = (1LL << 60U) + 1024 * i});
  const detail::Allocation copy = device.allocate(4 * sizeof(Tracer), device.memory(), false);
  device.copy(copy.get(), kinds.data(), 4 * sizeof(Tracer), nullptr);
  device.wait(nullptr);
  const auto check = [&](const std::vector<int>& ids, const std::vector<int>& counts) {
    std::vector<ColumnView> views;
    for (std::size_t tile = 0; tile < ids.size(); ++tile) {
      const Tracer* one = reinterpret_cast<const Tracer*>(copy.get()) + ids[tile];
      const auto add = [&](const auto*... members) {
        (views.push_back(column_view(device.memory(), members, counts[tile], 0)), ...);
      };
      add(&one->x, &one->y, &one->z, &one->w, &one->alive, &one->id);
    }
    service.set_particles("dust", views);
    service.sample({.step = step++});
    EXPECT_EQ(service.latest("ids"),
              1024 * std::inner_product(ids.begin(), ids.end(), counts.begin(), 0));
    EXPECT_EQ(service.latest("count"), std::accumulate(counts.begin(), counts.end(), 0));
    EXPECT_EQ(service.latest_values("bins")[0], 16e6 * service.latest("count"));
    EXPECT_EQ(service.latest("points"), 61);
  };
  check({1, 2, 3}, {5, 700, 9});
  for (int i = 0; i < 6; ++i) check({1, 2, 3}, {300 + i, 2, 900});  // Only the counts change.
  check({3, 2, 1}, {305, 2, 900});                                  // Only the pointers do.
  check({3, 2, 1}, {305, 2, 0});
  check({3, 2, 1}, {0, 2, 305});
  check({3, 2, 1}, {1, 2, 305});
  check({}, {});
  check({0}, {3000000});  // So many fill a word of the partial results, which must then carry.
}

/// The weights lie in several windows, cancel, or are not finite.
/// Holes and the ends of tiles leave any number of a warp's lanes to commit together.
TEST_P(OnBackend, SumsOverMoreBinsThanSharedMemoryHoldsKeepTheirBits) {
  const std::string bins = "by=(bin(x, bins=90, min=0, max=1), bin(y, bins=70, min=0, max=1))";
  std::vector<std::string> expressions;
  for (const char* term :
       {"w/3", "(w - 0.5)*if(z < 0.1, 1e20, if(z < 0.3, 1e9, if(z < 0.6, 1/3, 1e-9)))",
        "(w - 0.5)*if(z < 0.05, 1e290, 1e-300)", "sign(z - 0.5)", "(w - 0.5)/(z > 0.02)",
        "1e308*w"})
    expressions.push_back(std::string("sum(") + term + ", " + bins + ", of=dust)");
  expressions.push_back("sum(z, where=w < 0.1, " + bins + ", of=dust)");
  TracerScene spread(options(), {2, 2, 3}, MPI_COMM_WORLD, {});
  TracerScene whole({.backend = Backend::cpu}, {1, 1, 1}, MPI_COMM_SELF, {});
  for (TracerScene* host : {&spread, &whole})
    host->scene.service.set_particles("dust", host->views_of(tracers(60000)));
  const std::vector<Values> found = spread.scene.evaluate(expressions);
  const std::vector<Values> expected = whole.scene.evaluate(expressions);
  for (std::size_t i = 0; i < expressions.size(); ++i)
    EXPECT_EQ(bits(found[i]), bits(expected[i])) << expressions[i];
}

TEST(Locator, NoSearchInALatticeOfBlocksEntersABoxInVain) {
  const Grid grid{.cells = {7, 5, 3}};
  const detail::Blocks blocks{.boxes = blocks_of(grid, {7, 5, 3}, MPI_COMM_SELF)};
  detail::SetViews views;
  detail::tabulate_locator(detail::Mesh(grid, {}), blocks, {}, views);
  const detail::Locator locator = views.locator();
  for (int block = 0; block < std::ssize(blocks.boxes); ++block) {
    std::array<double, 3> at{};
    for (int axis = 0; axis < 3; ++axis)
      at[axis] = static_cast<double>(blocks.boxes[block].first[axis]) + 0.5;
    ASSERT_EQ(locator.find(at[0], at[1], at[2], false), block);
    const std::span nodes(locator.nodes, locator.own_nodes);
    const auto leaf = std::ranges::find(nodes, block, &detail::BoxNode::block) - nodes.begin();
    for (int i = 0; i < locator.own_nodes; ++i) {
      const bool holds = std::ranges::all_of(std::array{0, 1, 2}, [&](int axis) {
        return at[axis] >= nodes[i].lower[axis] && at[axis] < nodes[i].upper[axis];
      });
      EXPECT_EQ(holds, i <= leaf && leaf < nodes[i].next) << "block " << block << ", node " << i;
    }
  }
}

TEST_P(OnBackend, EveryPointIsCountedOnceEvenOnTheFacesOfStretchedBlocks) {
  Geometry geometry{.periodic = {{true, false, false}}, .make_ghosts = true};
  for (int i = 0; i <= 10; ++i) geometry.faces[1].push_back(i * i / 100.0);
  TracerScene host(options(), {4, 5, 3}, MPI_COMM_WORLD, geometry);
  add_points(host.scene.service, "corners",
             "{at: [[0, 0, 0], [0.25, 0.04, 1/3], [0.5, 0.36, 2/3], [1, 1, 1]]}");
  const Values found = host.scene.numbers(
      {"count(1, of=corners)", "count(1, of=rake)", "max(abs(interpolate(y^3) - y^3), of=shell)"});
  EXPECT_THAT(found, testing::ElementsAre(4, 61, testing::Lt(1e-14)));
}

TEST_P(OnBackend, OneRanksUnequalColumnsAreAnErrorOnAll) {
  TracerScene host(options(), {2, 2, 3}, MPI_COMM_WORLD, {});
  Service& service = host.scene.service;
  service.add_diagnostic("total", "sum(w, of=dust)");
  service.sample({.step = 0});
  std::vector<ColumnView> views = host.views_of(tracers(500));
  if (rank() == 0) --views[3].count;
  service.set_particles("dust", views);
  const auto go_on = [&] {
    service.sample({.step = 1});
    service.latest("total");
  };
  EXPECT_THAT(go_on, fails_with("the columns must have equal lengths"));
}

TEST_P(OnBackend, InterpolationWithoutGhostCellsIsRefused) {
  TracerScene host(options(), {2, 2, 3}, MPI_COMM_WORLD, {});
  EXPECT_THAT([&] { host.scene.numbers({"max(a, of=rake)"}); },
              fails_with("its interpolation needs 1 ghost cells"));
}

}  // namespace
}  // namespace onepass::test

// Particles and points on any ranks and blocks. The reference is one block and one tile, on the
// CPU.

#include <cstddef>

#include "onepass/input.hpp"
#include "reductions/backends/interface/device.hpp"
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

// flow30, particles and points on real grids, beside the uniform one. Each is checked against the
// CPU back end.

#include "benchmarks/device.cuh"
#include "benchmarks/mixes.hpp"
#include "benchmarks/particles.hpp"
#include "onepass/input.hpp"

namespace onepass::bench {
namespace {

constexpr int flow_fields = 5;
constexpr int block_side = 32;

struct FlowInBlocks {
  __host__ __device__ double operator()(long long array, long long i, long long j,
                                        long long k) const {
    return TaylorGreen{}(array % flow_fields, i + array / flow_fields, j, k);
  }
};

/// Positions in the cube from `lower` to `upper`. As in a code that sorts its
/// particles, those that are near in memory are near in space.
struct SortedParticles {
  __host__ __device__ double operator()(long long array, long long i, long long j,
                                        long long k) const {
    const double random = Random{}(array, i, j, k);
    if (array > 2) return random;
    return lower + (upper - lower) * ((array == 0 ? i : array == 1 ? j : k) + random) / mix_cells;
  }
  double lower, upper;
};

struct Case {
  Grid grid = mix_grid;
  Geometry geometry = {};
  std::vector<Box> boxes{{{}, mix_grid.cells}};
  std::vector<int> levels{0};
  bool on_faces = false;
  bool has_particles = false;
};

Case stretched() {
  Case made{.geometry = {.periodic = {{false, false, false}}}};
  for (std::vector<double>& faces : made.geometry.faces) {
    for (int i = 0; i <= mix_cells; ++i) faces.push_back(std::tanh(4.0 * i / mix_cells - 2));
  }
  return made;
}

Case spherical() {
  Case made{
      .geometry = {.periodic = {{false, false, true}}, .coordinates = Coordinates::spherical}};
  made.grid.upper[1] = std::numbers::pi;
  return made;
}

/// 288, 192 and 64 blocks, of which 32 are covered and kept. That leaves 256^3 cells.
Case three_levels() {
  Case made{{.cells = {192, 192, 256}}, {.refinement = {{2, 2, 2}}}, {}, {}};
  const std::array<Box, 3> in_blocks{
      {{{}, {6, 6, 8}}, {{4, 2, 4}, {4, 6, 8}}, {{10, 8, 12}, {4, 4, 4}}}};
  for (int level = 0; level < 3; ++level) {
    const auto& [first, count] = in_blocks[level];
    for (std::int64_t i = 0; i < in_blocks[level].size(); ++i) {
      made.boxes.push_back({{block_side * (first[0] + i % count[0]),
                             block_side * (first[1] + i / count[0] % count[1]),
                             block_side * (first[2] + i / count[0] / count[1])},
                            {block_side, block_side, block_side}});
      made.levels.push_back(level);
    }
  }
  return made;
}

void define(Service& service, const Case& with, const MixText& text, Memory memory,
            const double* data, const double* particles) {
  service.set_geometry(with.geometry);
  service.set_blocks(with.boxes, with.levels);
  const std::int64_t side = with.boxes[0].cells[0] + 2 * mix_ghosts;
  for (int field = 0; field < flow_fields; ++field) {
    std::vector<View> views;
    for (const Box& box : with.boxes) {
      const double* array = data + (std::ssize(views) * flow_fields + field) * side * side * side;
      views.push_back(dense_view(memory, array, box, {mix_ghosts, mix_ghosts, mix_ghosts}));
      if (with.geometry.make_ghosts) views.back().ghosts = {};
    }
    Location location{};
    if (with.on_faces && field >= 1 && field <= 3) location[field - 1] = Place::lower_face;
    service.add_field(text.fields[field], views, location);
  }
  for (const auto& [name, expression] : text.derived) service.add_derived_field(name, expression);
  add_points(
      service, "cut",
      "{plane: {origin: [0, 0, 0.2], edges: [[0.9, 0, 0], [0, 0.9, 0.4]], count: [100, 100]}}");
  if (with.has_particles)
    add_beam(service, tiles_of(memory, particles, Box{{}, mix_grid.cells}.size()));
}

void enter_case(const std::string& contest, const std::string& name, const MixText& text,
                const Case& with) {
  enter(contest, name, 51, [=] {
    const int blocks = static_cast<int>(with.boxes.size());
    const Cubes& cubes =
        data_for<Cubes>("flow in " + std::to_string(blocks), flow_fields * blocks,
                        blocks == 1 ? mix_cells : block_side, mix_ghosts, FlowInBlocks{});
    const std::vector<double>& faces = with.geometry.faces[0];
    const auto positions = faces.empty() ? SortedParticles{0, with.grid.upper[0]}
                                         : SortedParticles{faces[0], faces.back()};
    const auto rows = std::make_shared<Cubes>(7, with.has_particles ? mix_cells : 1, 0, positions);
    const auto check = [=, &cubes](const std::vector<double>& found) {
      const std::vector<double> columns = download(rows->array(0), rows->count * rows->size());
      const std::vector<double> data = download(cubes.array(0), cubes.count * cubes.size());
      const Contender cpu = service_contender(
          with.grid, Sums::reproducible,
          [&](Service& service) {
            define(service, with, text, Memory::host, data.data(), columns.data());
          },
          text.diagnostics,
          [&](const std::vector<double>& expected) { expect_close(found, expected, 0); }, 0);
      cpu.run();
      cpu.check();
    };
    return service_contender(
        with.grid, Sums::reproducible,
        [&](Service& service) {
          define(service, with, text, Memory::device, cubes.array(0), rows->array(0));
        },
        text.diagnostics, check, 8.0 * flow_fields * Box{{}, mix_grid.cells}.size());
  });
}

}  // namespace

void enter_grid_contests() {
  const MixText pointwise = Flow30<false>::text();
  enter_case("grids/pointwise", "uniform", pointwise, {});
  enter_case("grids/pointwise", "stretched", pointwise, stretched());
  enter_case("grids/pointwise", "spherical", pointwise, spherical());
  enter_case("grids/pointwise", "faces", pointwise, {.on_faces = true});
  enter_case("grids/pointwise", "three_levels", pointwise, three_levels());
  const MixText gradients = Flow30<true>::text();
  enter_case("grids/gradients", "uniform", gradients, {});
  enter_case("grids/gradients", "made_ghosts", gradients,
             {.geometry = {.periodic = {{true, true, true}}, .make_ghosts = true}});
  Case walled = stretched();
  enter_case("grids/gradients", "stretched", gradients, walled);
  walled.geometry.make_ghosts = true;
  enter_case("grids/gradients", "stretched_made_walls", gradients, walled);

  MixText points = pointwise;
  points.diagnostics = {"values(rho, of=cut)"};
  MixText particles = pointwise;
  particles.diagnostics = {"sum(w*rho, of=beam)"};
  for (auto [name, with] : {std::pair{"uniform", Case{}},
                            {"stretched", stretched()},
                            {"three_levels", three_levels()}}) {
    enter_case("grids/points", name, points, with);
    with.has_particles = true;
    enter_case("grids/particles", name, particles, with);
  }
}

}  // namespace onepass::bench

// Seeded random geometries, locations and hierarchies, against loops over their cells.

#include <algorithm>
#include <cmath>

#include "tests/grids/setting.hpp"
#include "tests/support/reference.hpp"

namespace onepass::test {
namespace {

double wave(const Point3& p) { return std::sin(3 * p[0] + 2 * p[1] * p[1]) + p[2] * p[0]; }

/// The wave on each of a cell's faces, with its weight at the centre.
std::vector<std::pair<double, double>> on_faces(const Cell& cell, const Location& location) {
  std::vector<std::pair<double, double>> found;
  for (int corner = 0; corner < 8; ++corner) {
    Point3 point = cell.centre;
    double weight = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const bool upper = (corner >> axis & 1) != 0;
      const double share =
          (cell.centre[axis] - cell.lower[axis]) / (cell.upper[axis] - cell.lower[axis]);
      weight *= location[axis] == Place::centre ? 0.5 : upper ? share : 1 - share;
      if (location[axis] != Place::centre)
        point[axis] = upper ? cell.upper[axis] : cell.lower[axis];
    }
    found.emplace_back(wave(point), weight);
  }
  return found;
}

const Point3 probed{1.01, 0.93, -0.27};
const std::vector<std::string> asked{"integral(a)",
                                     "mean(a*x)",
                                     "variance(a, where=ix > 0, weight=y)",
                                     "mean(a, by=y)",
                                     "sum(level + 1)",
                                     "integral(b^2)",
                                     "max(b)",
                                     "argmin(a)",
                                     "probe(a + 10*level, x=1.01, y=0.93, z=-0.27)",
                                     "integral(ddx(a)*dy)",
                                     "count(a > mean(a, by=z), by=x)"};

std::vector<Values> expected_of(const Host& host, const Setting& setting) {
  const std::vector<Cell> cells = host.cells();
  const auto total = [&](const std::function<double(const Cell&)>& term) {
    Values terms;
    terms.reserve(cells.size());
    for (const Cell& cell : cells) terms.push_back(term(cell));
    return static_cast<double>(detail::reference::sum(terms));
  };
  const auto a = [](const Cell& cell) { return wave(cell.centre); };
  const auto average = [&](const auto& value, const auto& weight) {
    return total([&](const Cell& c) { return value(c) * weight(c) * c.volume; }) /
           total([&](const Cell& c) { return weight(c) * c.volume; });
  };
  const auto plane = [&](const Cell& cell, int axis) {
    return cell.index[axis] / host.ratio(cell.level)[axis];
  };
  const auto profile = [&](int axis, const auto& of_plane) {
    Values values;
    for (int p = 0; p < setting.grid.cells[axis]; ++p)
      values.push_back(of_plane([&](const Cell& c) { return plane(c, axis) == p ? 1 : 0; }));
    return values;
  };
  const auto means = [&](int axis) {
    return profile(axis, [&](const auto& in) { return average(a, in); });
  };
  const auto located = [&](const Cell& cell, double value) {
    Values values{value,          1.0 * cell.index[0], 1.0 * cell.index[1], 1.0 * cell.index[2],
                  cell.centre[0], cell.centre[1],      cell.centre[2]};
    if (!setting.geometry.refinement.empty()) values.push_back(cell.level);
    return values;
  };
  const auto weight = [](const Cell& cell) { return cell.index[0] > 0 ? cell.centre[1] : 0; };
  const double mean = average(a, weight);
  const Values by_z = means(2);
  double most = -inf;
  for (const Cell& cell : cells)
    most = std::max(most, std::ranges::max(on_faces(cell, setting.location)).first);
  const Cell least = std::ranges::min(cells, {}, a);
  return {
      {total([&](const Cell& c) { return a(c) * c.volume; })},
      {average([&](const Cell& c) { return a(c) * c.centre[0]; }, [](const Cell&) { return 1; })},
      {average([&](const Cell& c) { return std::pow(a(c) - mean, 2); }, weight)},
      means(1),
      {total([](const Cell& c) { return c.level + 1; })},
      {total([&](const Cell& c) {
        double square = 0;
        for (const auto& [value, share] : on_faces(c, setting.location))
          square += share * value * value;
        return square * c.volume;
      })},
      {most},
      located(least, a(least)),
      {total([&](const Cell& c) {
        bool holds = true;
        for (int axis = 0; axis < 3; ++axis)
          holds &= c.lower[axis] <= probed[axis] && probed[axis] < c.upper[axis];
        return holds ? a(c) + 10 * c.level : 0;
      })},
      {total([&](const Cell& c) {
        const double ahead = host.centre(0, c.index[0] + 1, c.level);
        const double behind = host.centre(0, c.index[0] - 1, c.level);
        const double change =
            wave({ahead, c.centre[1], c.centre[2]}) - wave({behind, c.centre[1], c.centre[2]});
        return change / (ahead - behind) * (c.upper[1] - c.lower[1]) * c.volume;
      })},
      profile(0, [&](const auto& in) {
        return total([&](const Cell& c) { return a(c) > by_z[plane(c, 2)] ? in(c) : 0; });
      })};
}

TEST_P(OnBackend, RandomHierarchiesMatchTheReference) {
  for (int seed = 0; seed < 12; ++seed) {
    const Setting setting = random_setting(seed);
    const auto results = [&](Host& host) {
      host.set_hierarchy(setting.boxes, setting.levels);
      host.add("a", wave, {}, 1);
      host.add("b", wave, setting.location, seed % 2);
      return host.scene.evaluate(asked);
    };
    Host host(options(), setting.grid, setting.geometry);
    const std::vector<Values> found = results(host);
    if (seed % ranks() != rank()) continue;
    const std::vector<Values> expected = expected_of(host, setting);
    Host alone({.backend = Backend::cpu}, setting.grid, setting.geometry, {1, 1, 1}, MPI_COMM_SELF);
    const std::vector<Values> serial = results(alone);
    for (std::size_t i = 0; i < found.size(); ++i) {
      EXPECT_THAT(found[i], testing::Pointwise(testing::DoubleNear(1e-12), expected[i]))
          << asked[i] << ", seed " << seed;
      EXPECT_EQ(bits(found[i]), bits(serial[i])) << asked[i] << ", seed " << seed;
    }
  }
}

TEST_P(OnBackend, TiesGoToTheLowestLevelAndFilesGetTrueCoordinates) {
  Recording recording;
  Host host(options(), {.cells = {2, 2, 1}},
            {.periodic = all_walls,
             .faces = {Values{0, 1, 5}},
             .refinement = {{2, 2, 1}},
             .equal_finer_faces = true});
  host.set_hierarchy({{{}, {2, 2, 1}}, {{}, {2, 2, 1}}}, {1, 0});
  host.service.add_output(record_into(recording));
  const auto found = host.scene.evaluate(
      {"argmax(0*x)", "argmin(x)", "argmin(x, where=x > 9)", "integral(1, by=x)"});
  EXPECT_EQ(found[0], (Values{0, 1, 0, 0, 3, 0.25, 0.5, 0}));
  EXPECT_EQ(found[1], (Values{0.25, 0, 0, 0, 0.25, 0.125, 0.5, 1}));
  EXPECT_EQ(found[2].back(), -1);
  EXPECT_EQ(found[3], (Values{1, 4}));
  if (rank() != 0) return;
  EXPECT_EQ(recording.layout.columns[3].name, "d0_level");
  EXPECT_EQ(recording.layout.scales.back().values, (Values{0.5, 3}));
}

TEST_P(OnBackend, AProfileOverLevelsTakesTheGhostPlanesToo) {
  Host host(options(), {.cells = {2, 4, 1}, .upper = {2, 4, 1}, .order = 2},
            {.periodic = all_walls, .refinement = {{2, 2, 1}}});
  host.set_hierarchy({{{}, {2, 4, 1}}, {{}, {4, 2, 1}}}, {0, 1});
  host.add(
      "u", [](const Point3& p) { return p[1]; }, {}, 1);
  EXPECT_EQ(host.scene.numbers({"probe(shift(mean(u, by=y), y=-1), x=0, y=0)",
                                "probe(shift(mean(u, by=y), y=1), x=0, y=4)"}),
            (Values{-0.25, 4.5}));
}

}  // namespace
}  // namespace onepass::test

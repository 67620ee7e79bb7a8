// Spectra against the definition of the transform, and against themselves on other ranks.

#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "tests/grids/host.hpp"

namespace onepass::test {
namespace {

constexpr double two_pi = 2 * std::numbers::pi;

/// Every mode, with both signs, over the number of cells that it sums.
std::vector<std::complex<double>> modes_of(const Grid& grid, const Function& field,
                                           const std::string& along) {
  const Values values = tabulate(grid, field);
  std::vector<std::complex<double>> modes(values.begin(), values.end());
  const Index3 strides{1, grid.cells[0], grid.cells[0] * grid.cells[1]};
  for (const char name : along) {
    const std::int64_t n = grid.cells[name - 'x'];
    const std::int64_t stride = strides[name - 'x'];
    const auto before = modes;
    for (std::int64_t i = 0; i < std::ssize(modes); ++i) {
      const std::int64_t k = i / stride % n;
      modes[i] = 0;
      for (std::int64_t j = 0; j < n; ++j) {
        modes[i] += before[i + (j - k) * stride] *
                    std::polar(1.0 / n, -two_pi * static_cast<double>(j * k % n) / n);
      }
    }
  }
  return modes;
}

/// `by` is an axis, or -1.
Values defined_spectrum(const Grid& grid, const std::vector<Function>& fields,
                        const std::string& along, int by) {
  double dk = 0;
  double averaged = static_cast<double>(Box{{}, grid.cells}.size()) / (by < 0 ? 1 : grid.cells[by]);
  for (const char name : along) {
    if (grid.cells[name - 'x'] > 1) dk = std::max(dk, two_pi / grid.upper[name - 'x']);
    averaged /= grid.cells[name - 'x'];
  }
  const Values shells = tabulate(grid, [&](const Index3& cell) {
    double squares = 0;
    for (const char name : along) {
      const int axis = name - 'x';
      squares += std::pow(
          std::min(cell[axis], grid.cells[axis] - cell[axis]) * two_pi / grid.upper[axis], 2);
    }
    return std::floor(std::sqrt(squares) / dk + 0.5 + 1e-9);
  });
  const Values planes = tabulate(grid, [&](const Index3& cell) { return by < 0 ? 0 : cell[by]; });
  const double count = std::ranges::max(shells) + 1;
  Values power(static_cast<std::size_t>(count * (std::ranges::max(planes) + 1)));
  for (const Function& field : fields) {
    const auto modes = modes_of(grid, field, along);
    for (std::size_t i = 0; i < modes.size(); ++i) {
      power[static_cast<std::size_t>(planes[i] * count + shells[i])] +=
          std::norm(modes[i]) / averaged;
    }
  }
  return power;
}

TEST_P(OnBackend, SpectraFollowTheirDefinitionWithTheSameBitsOnAnyRanks) {
  struct Case {
    std::string call;
    std::string along;
    int by;
  };
  const std::vector<std::pair<Grid, std::vector<Case>>> trials{
      {{.cells = {12, 7, 9}, .upper = {0.6, 0.3, 0.9}},
       {{"", "xyz", -1}, {", along=x, by=y", "x", 1}, {", by=y", "xz", 1}, {", along=z", "z", -1}}},
      {{.cells = {1, 11, 6}, .upper = {0.1, 2, 3}}, {{"", "xyz", -1}, {", along=z, by=y", "z", 1}}},
      // The transform adds up the power of several rows or planes here, and the last sum is short.
      {{.cells = {4, 35, 131}}, {{", along=x, by=z", "x", 2}, {", along=x, by=y", "x", 1}}},
      {{.cells = {13, 1, 1}}, {{"", "xyz", -1}}}};
  for (const auto& trial : trials) {
    const Grid& grid = trial.first;
    std::vector<std::string> asked{"mean(a^2 + (2*b)^2)"};
    for (const Case& one : trial.second) asked.push_back("spectrum(a, 2*b" + one.call + ")");
    const Function b = [](const Index3& cell) { return static_cast<float>(1 + noise(2)(cell)); };
    const auto results = [&](const Index3& cuts, MPI_Comm comm) {
      Scene scene(options(), grid, cuts, comm);
      scene.add("a", noise(1), {.order = Order::z_fastest});
      scene.add("b", b, {.type = Type::float32, .ghosts = 1});
      return scene.evaluate(asked);
    };
    const auto found = results({2, 2, 3}, MPI_COMM_WORLD);
    if (rank() != 0) continue;
    const auto alone = results({1, 1, 1}, MPI_COMM_SELF);
    for (std::size_t i = 1; i < asked.size(); ++i) {
      const Case& one = trial.second[i - 1];
      const Values wanted = defined_spectrum(
          grid, {noise(1), [&](const Index3& cell) { return 2 * b(cell); }}, one.along, one.by);
      EXPECT_THAT(found[i], testing::Pointwise(testing::DoubleNear(1e-13), wanted)) << asked[i];
      EXPECT_EQ(bits(found[i]), bits(alone[i])) << asked[i];
      const double total = std::accumulate(found[i].begin(), found[i].end(), 0.0);
      EXPECT_NEAR(total / (one.by < 0 ? 1 : grid.cells[one.by]) / found[0][0], 1, 1e-13)
          << asked[i];
    }
  }
}

/// The large grid is shared out among a GPU's ranks, and is transformed in several runs.
TEST_P(OnBackend, SumsOverModesThemselvesAgreeWithPowersOnAnyRanks) {
  for (const Index3& cells : {Index3{12, 7, 10}, Index3{1, 6, 9}, Index3{130, 120, 100}}) {
    const std::vector<std::string> asked{
        "cospectrum(a, b)",
        "(spectrum(a + b) - spectrum(a - b))/4",
        "cospectrum(a, b, along=z, by=y)",
        "(spectrum(a + b, along=z, by=y) - spectrum(a - b, along=z, by=y))/4",
        "cospectrum(a, b, along=(y, z))",
        "(spectrum(a + b, along=(y, z)) - spectrum(a - b, along=(y, z)))/4",
        "spectrum(a, b, y*a, part=solenoidal) + spectrum(a, b, y*a, part=compressive)",
        "spectrum(a, b, y*a)",
        "interp(correlation(a, b, along=z, by=y), r=dz)",
        "mean(a*shift(b, z=1), by=y)"};
    const auto results = [&](const Index3& cuts, MPI_Comm comm) {
      Scene scene(options(), {.cells = cells}, cuts, comm);
      scene.service.set_geometry({.periodic = {{true, true, true}}, .make_ghosts = true});
      scene.add("a", noise(1), {.order = Order::z_fastest});
      scene.add("b", noise(2));
      return scene.evaluate(asked);
    };
    const auto found = results({1, 2, 3}, MPI_COMM_WORLD);
    if (rank() != 0) continue;
    const auto alone = results({1, 1, 1}, MPI_COMM_SELF);
    for (std::size_t i = 0; i < asked.size(); i += 2) {
      EXPECT_THAT(found[i], testing::Pointwise(testing::DoubleNear(1e-14), found[i + 1]))
          << asked[i];
      EXPECT_EQ(bits(found[i]), bits(alone[i])) << asked[i];
    }
  }
}

/// A GPU shares out only grids that are this large.
TEST_P(OnBackend, ALargeSpectrumKeepsItsBitsOnAnyRanks) {
  const Grid grid{.cells =
                      GetParam() == Backend::cuda ? Index3{210, 199, 173} : Index3{42, 31, 29}};
  const auto results = [&](const Index3& cuts, MPI_Comm comm) {
    Scene scene(options(), grid, cuts, comm);
    scene.service.add_derived_field("a", "random(1) - 0.5 + 9*sin(2*pi*(3*x - 4*y + 12*z))");
    return scene.evaluate(
        {"spectrum(a, random(2))", "mean(a^2 + random(2)^2)", "spectrum(a, along=x, by=y)"});
  };
  const auto found = results({3, 2, 2}, MPI_COMM_WORLD);
  if (rank() != 0) return;
  EXPECT_NEAR(found[0][13], 40.5, 0.2);
  EXPECT_NEAR(std::accumulate(found[0].begin(), found[0].end(), 0.0) / found[1][0], 1, 1e-13);
  EXPECT_NEAR(found[2][3], 40.5, 0.5);
  const auto alone = results({1, 1, 1}, MPI_COMM_SELF);
  for (const int i : {0, 2}) EXPECT_EQ(bits(found[i]), bits(alone[i]));
}

TEST_P(OnBackend, SpectraShareTheirPassesWithoutChangingABit) {
  const auto results = [&](const std::vector<std::string>& asked, int passes) {
    Scene scene(options(), {.cells = {9, 6, 7}});
    scene.add("a", noise(1));
    scene.add("b", noise(2));
    auto found = scene.evaluate(asked);
    EXPECT_EQ(scene.service.plan().passes, passes);
    return found;
  };
  // The last argument could join the pass that stores a, but must wait for the one before it.
  const std::string mixed = "spectrum(a, b, 3*a, along=z)";
  const Values alone = results({mixed}, 4)[0];
  std::vector<std::string> asked{"spectrum(a*b, along=x)", mixed};
  EXPECT_EQ(bits(results(asked, 3)[1]), bits(alone));
  // These are more than are held in memory at once.
  for (int i = 2; i < 10; ++i) asked.push_back("spectrum(" + std::to_string(i) + "*a*b, along=x)");
  const auto many = results(asked, 5);
  EXPECT_EQ(bits(many[1]), bits(alone));
  EXPECT_NEAR(many[9][1] / many[0][1], 81, 1e-11);
}

TEST_P(OnBackend, AChannelsSpectraAddUpToItsMeanSquares) {
  Host host(options(), {.cells = {10, 6, 8}},
            {.periodic = {{true, false, true}},
             .faces = {Values{}, crowded(6, 0, 2)},
             .make_ghosts = true});
  const Field wave = [](const Point3& p) {
    return p[1] * p[1] + (1 + p[1]) * std::sin(two_pi * (4 * p[0] + p[2]));
  };
  host.add("u", wave, {Place::lower_face, Place::centre, Place::centre});
  host.add("v", wave, {Place::centre, Place::lower_face, Place::centre});
  host.service.add_derived_field("shear", "ddy(u - mean(u, by=y))");
  host.service.add_derived_field("E", "sum(spectrum(u, v, shear, along=(x, z)), over=k)");
  const auto found = host.scene.evaluate({"E/(mean(u^2) + mean(v^2) + mean(shear^2))",
                                          "sum(spectrum(u, along=x, by=y)/mean(u^2, by=y), over=k)",
                                          "max(0*u + E)/E"});
  for (const Values& ratios : found)
    EXPECT_THAT(ratios, testing::Each(testing::DoubleNear(1, 1e-13)));
}

TEST_P(OnBackend, AStoreMayHoldASpectrumAndBlocksMayChangeUnderOne) {
  const Grid grid{.cells = {8, 6, 5}};
  Scene scene(options(), grid);
  scene.add("a", noise(1));
  const double peak = scene.numbers({"max(spectrum(a), over=k)", "mean(a^2)"})[0];
  scene.boxes = blocks_of(grid, {3, 1, 2});
  scene.service.set_blocks(scene.boxes);
  const std::vector<View> views = scene.store(noise(1));
  scene.service.set_field("a", views);
  scene.service.sample({.step = 2});
  EXPECT_EQ(scene.service.latest("d0"), peak);
  scene.service.store("a/sqrt(sum(spectrum(a, along=y), over=k))", views);
  scene.service.sample({.step = 3});
  EXPECT_NEAR(scene.service.latest("d1"), 1, 1e-14);
}

TEST(Spectra, AGridThatCannotBeTransformedIsRefusedWithTheCause) {
  const std::array<bool, 3> periodic{true, true, true};
  const std::vector<std::pair<Geometry, std::string>> cases{
      {{.periodic = {{true, false, true}}}, "y is walled"},
      {{.periodic = periodic, .faces = {crowded(4, 0, 1)}}, "x is stretched"},
      {{.periodic = periodic, .coordinates = Coordinates::cylindrical}, "along x differ in volume"},
      {{.volume = "2*dV"}, "volume"},
      {{.refinement = {{2, 2, 2}}}, "refinement"}};
  const auto planning = [](const Grid& grid, const Geometry& geometry) {
    return [=] {
      Service service(MPI_COMM_SELF, grid);
      service.set_geometry(geometry);
      service.add_diagnostic("E", "spectrum(x)");
      return service.plan();
    };
  };
  for (const auto& [geometry, cause] : cases)
    EXPECT_THAT(planning({.cells = {4, 4, 4}}, geometry), fails_with(cause));
  EXPECT_THAT(planning({.cells = {4, 4, 4}, .partial = true}, {}), fails_with("partial"));
  EXPECT_THAT(planning({.cells = {1, 1, 1}}, {}), fails_with("more than one cell"));
  EXPECT_EQ(planning({.cells = {(2 << 20) - 1, 1, 1}}, {})().passes, 2);
  EXPECT_THAT(planning({.cells = {2 << 20, 1, 1}}, {}), fails_with("1048576 shells"));
}

}  // namespace
}  // namespace onepass::test

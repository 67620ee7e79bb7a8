// Maps, conditional means, histograms of every kind, slices and over=, against loops over the
// cells.

#include <cmath>
#include <numeric>

#include "tests/grids/host.hpp"
#include "tests/support/reference.hpp"

namespace onepass::test {
namespace {

namespace reference = detail::reference;
using testing::ElementsAre;

const Grid keyed_grid{.cells = {37, 7, 5}, .upper = {37, 7, 5}};

auto same_as(const Values& expected) {
  return testing::Pointwise(testing::NanSensitiveDoubleEq(), expected);
}

/// Each entry's values. A cell whose entry is negative has none.
std::vector<Values> gathered(const Grid& grid, std::size_t entries,
                             const std::function<std::int64_t(const Index3&)>& entry,
                             const Function& value) {
  std::vector<Values> members(entries);
  tabulate(grid, [&](const Index3& cell) {
    if (entry(cell) >= 0) members.at(entry(cell)).push_back(value(cell));
    return 0;
  });
  return members;
}

Values each_of(const std::vector<Values>& members,
               const std::function<double(const Values&)>& reduce) {
  Values results;
  for (const Values& values : members) results.push_back(reduce(values));
  return results;
}

double total_of(const Values& values) { return static_cast<double>(reference::sum(values)); }
double mean_of(const Values& values) {
  return static_cast<double>(reference::sum(values) / values.size());
}
double size_of(const Values& values) { return static_cast<double>(values.size()); }
double most_of(const Values& values) { return values.empty() ? nan : std::ranges::max(values); }

/// Of so many bins from -1 to 1; a power of two, so that the edges are exact.
std::int64_t bin_from(double value, int bins) {
  return value >= -1 && value <= 1
             ? std::min<std::int64_t>(static_cast<std::int64_t>((value + 1) / 2 * bins), bins - 1)
             : -1;
}

/// Multiples of an eighth from -1.25 to 1.25, so that many lie on edges, and some NaN.
Function coarse(std::uint64_t seed) {
  return [seed](const Index3& cell) {
    return noise(seed + 9)(cell) > 0.9 ? nan : std::round(10 * noise(seed)(cell)) / 8;
  };
}

TEST_P(OnBackend, MapsAndSlicesHaveTheirAxesInOrder) {
  const Grid grid{.cells = {70, 67, 9}, .upper = {70, 67, 9}};
  const Function a = noise(1);
  for (const Order order : {Order::x_fastest, Order::z_fastest}) {
    Scene scene(options(), grid, {1, 2, 2});
    scene.add("a", a, {.order = order, .ghosts = 1});
    const auto found = scene.evaluate(
        {"mean(a, by=(y, x))", "mean(a, by=(x, z))", "sum(a, by=(z, y))", "max(a, by=(z, y))",
         "slice(a, z=3.5)", "slice(a, x=70)", "slice(a, y=0, z=4)", "slice(a, x=1, y=2, z=3)",
         "max(mean(a, by=(y, x)), over=y)", "mean(sum(a, by=(z, y)), over=(y, z))",
         "mean(a, by=(y, x)) - mean(a, by=x)", "exp(mean(a, by=(y, x)))*step"});
    const auto by = [&](int slow, int fast, const Function& value) {
      return gathered(
          grid, grid.cells[slow] * grid.cells[fast],
          [&](const Index3& c) { return c[slow] * grid.cells[fast] + c[fast]; }, value);
    };
    const Values map = each_of(by(1, 0, a), mean_of);
    EXPECT_THAT(found[0], same_as(map));
    EXPECT_THAT(found[1], same_as(each_of(by(0, 2, a), mean_of)));
    EXPECT_THAT(found[2], same_as(each_of(by(2, 1, a), total_of)));
    EXPECT_THAT(found[3], same_as(each_of(by(2, 1, a), most_of)));
    EXPECT_EQ(found[4], tabulate({.cells = {70, 67, 1}}, [&](const Index3& c) {
                return a({c[0], c[1], 3});
              }));
    EXPECT_EQ(found[5], tabulate({.cells = {1, 67, 9}}, [&](const Index3& c) {
                return a({69, c[1], c[2]});
              }));
    EXPECT_EQ(found[6], tabulate({.cells = {70, 1, 1}}, [&](const Index3& c) {
                return a({c[0], 0, 4});
              }));
    EXPECT_THAT(found[7], ElementsAre(a({1, 2, 3})));
    const auto columns = gathered(
        {.cells = {70, 67, 1}}, 70, [](const Index3& c) { return c[0]; },
        [&](const Index3& c) { return found[0][70 * c[1] + c[0]]; });
    EXPECT_EQ(found[8], each_of(columns, most_of));
    EXPECT_DOUBLE_EQ(found[9][0], mean_of(found[2]));
    for (std::size_t i = 0; i < map.size(); ++i) {
      ASSERT_NEAR(found[10][i], map[i] - mean_of(columns[i % 70]), 1e-15) << i;
      ASSERT_EQ(found[11][i], std::exp(found[0][i])) << i;
    }
  }
}

TEST_P(OnBackend, BinsKeyAnyReductionAndCellsOutsideCountForNothing) {
  const Function a = coarse(1), b = coarse(2), w = noise(3);
  Scene scene(options(), keyed_grid);
  scene.add("a", a);
  scene.add("b", b);
  scene.add("w", w);
  scene.service.add_derived_field("key", "bin(a, bins=32, min=-1, max=1)");
  scene.service.add_derived_field("M", "mean(w, by=key)");
  const auto found =
      scene.evaluate({"M", "max(w, by=key)", "count(1, by=(key, y))",
                      "sum(w, by=(bin(b, bins=4, min=-1, max=1), key))", "count(isnan(M))",
                      "max(abs(w - M), by=key)", "sum(count(1, by=(key, y)), over=bins)"});
  const auto members = gathered(
      keyed_grid, 32, [&](const Index3& c) { return bin_from(a(c), 32); }, w);
  const Values means = each_of(members, mean_of);
  EXPECT_TRUE(std::isnan(means[1]));
  EXPECT_THAT(found[0], same_as(means));
  EXPECT_THAT(found[1], same_as(each_of(members, most_of)));
  const auto inside = [&](const Index3& c, std::int64_t entry) {
    return bin_from(a(c), 32) < 0 ? -1 : entry;
  };
  EXPECT_EQ(
      found[2],
      each_of(gathered(
                  keyed_grid, 32 * 7,
                  [&](const Index3& c) { return inside(c, bin_from(a(c), 32) * 7 + c[1]); }, w),
              size_of));
  EXPECT_THAT(found[3], same_as(each_of(gathered(
                                            keyed_grid, 4 * 32,
                                            [&](const Index3& c) {
                                              return inside(
                                                  c, bin_from(b(c), 4) * 32 + bin_from(a(c), 32));
                                            },
                                            w),
                                        total_of)));
  EXPECT_EQ(found[4][0], 37 * 7 * 5 - total_of(found[2]));
  const auto deviation = [&](const Index3& c) {
    return std::abs(w(c) - found[0][bin_from(a(c), 32)]);
  };
  EXPECT_THAT(found[5],
              same_as(each_of(gathered(
                                  keyed_grid, 32,
                                  [&](const Index3& c) { return bin_from(a(c), 32); }, deviation),
                              most_of)));
  EXPECT_EQ(found[6],
            each_of(gathered(
                        keyed_grid, 7, [&](const Index3& c) { return inside(c, c[1]); }, w),
                    size_of));
}

TEST_P(OnBackend, JointHistogramsForEachPlaneAccountForEveryCell) {
  const Function a = coarse(1), b = coarse(2), w = noise(3);
  Scene scene(options(), keyed_grid);
  scene.add("a", a);
  scene.add("b", b);
  scene.add("w", w);
  const std::string joint = "histogram(a, b, bins=(4, 8), min=-1, max=(1, 1), by=z";
  const auto found =
      scene.evaluate({joint + ")", joint + ", weight=w, where=y > 1)", joint + ", density=true)",
                      "sum(" + joint + "), over=(z, bins))",
                      "mean(histogram(a, bins=4, min=-1, max=1) + 0*x, where=a == 1)"});
  const auto entry = [&](const Index3& c) {
    if (std::isnan(a(c)) || std::isnan(b(c))) return 5 * 32 + 3 * c[2] + 2;
    if (a(c) < -1 || b(c) < -1) return 5 * 32 + 3 * c[2];
    if (a(c) > 1 || b(c) > 1) return 5 * 32 + 3 * c[2] + 1;
    return 32 * c[2] + 8 * bin_from(a(c), 4) + bin_from(b(c), 8);
  };
  const Values counts = each_of(gathered(keyed_grid, 5 * 35, entry, w), size_of);
  EXPECT_EQ(found[0], counts);
  const Values weights = each_of(
      gathered(keyed_grid, 5 * 35, entry, [&](const Index3& c) { return c[1] > 0 ? w(c) : 0; }),
      total_of);
  EXPECT_THAT(found[1], testing::Pointwise(testing::DoubleNear(1e-15), weights));
  Values densities = counts;
  for (int i = 0; i < 5 * 32; ++i) {
    densities[i] /=
        0.5 * 0.25 * std::accumulate(&counts[i / 32 * 32], &counts[i / 32 * 32 + 32], 0.0);
  }
  EXPECT_THAT(found[2], same_as(densities));
  EXPECT_EQ(found[3][0], std::accumulate(counts.begin(), counts.begin() + 5 * 32, 0.0));
  EXPECT_EQ(found[4][0], total_of(tabulate(
                             keyed_grid, [&](const Index3& c) { return bin_from(a(c), 4) == 3; })));
}

/// On a GPU these tables are too large for shared memory, and their sums' windows keep rising.
TEST_P(OnBackend, ScatteredSumsHaveTheBitsOfPlainOnesOnAnyBlocks) {
  const Grid grid{.cells = {40, 50, 130}};
  const std::vector<std::string> asked{"sum(w, by=bin(iy, bins=50, min=0, max=50))",
                                       "sum(w, by=y)",
                                       "sum(w*a^9, by=bin(iy, bins=50, min=0, max=50))",
                                       "sum(a/2^15.9, by=bin(iy, bins=50, min=0, max=50))",
                                       "histogram(a, weight=w, bins=5000, min=-1, max=1)",
                                       "histogram(a, bins=300, min=-1, max=1, by=y)",
                                       "histogram(a, weight=w, bins=90, min=-1, max=1, by=x)",
                                       "min(w, by=(bin(a, bins=64, min=-1, max=1), z))"};
  const Function w = [](const Index3& c) {
    const double huge = c[1] == 7 ? 1e307 : c[1] == 8 && c[0] == 3 ? inf : c[1] == 9 ? 1e-310 : 0;
    const std::int64_t decade = c[2] / 2 - c[1];
    return noise(2)(c) *
           (huge != 0 ? huge : std::pow(10.0, static_cast<double>(decade) + 9 * noise(3)(c)));
  };
  const auto results = [&](const Options& with, const Index3& cuts, MPI_Comm comm) {
    Scene scene(with, grid, cuts, comm);
    scene.add("a", noise(1));
    scene.add("w", w);
    return scene.evaluate(asked);
  };
  const auto found = results(options(), {1, 3, 1}, MPI_COMM_WORLD);
  EXPECT_EQ(bits(found[0]), bits(found[1]));
  if (rank() != 0) return;
  const auto alone = results({.backend = Backend::cpu}, {2, 1, 2}, MPI_COMM_SELF);
  for (std::size_t i = 0; i < asked.size(); ++i)
    EXPECT_TRUE(bits(found[i]) == bits(alone[i])) << asked[i];
}

TEST_P(OnBackend, APassMayUseAnyFunctionOfAResultsEntries) {
  for (const std::string inner : {"abs", "exp"}) {
    Scene scene(options(), keyed_grid);
    scene.add("a", noise(1));
    const std::string over = "sum(" + inner + "(mean(a, by=(y, x))), over=x)";
    const auto found = scene.evaluate({over, "max(" + over + " + 0*a, by=y)"});
    EXPECT_GT(found[0][0], 1);
    EXPECT_EQ(found[1], found[0]);
  }
}

TEST_P(OnBackend, KeyedResultsFollowTheGrid) {
  const Grid grid{.cells = {6, 8, 4}};
  Host walled(options(), grid,
              {.periodic = {{true, false, true}},
               .faces = {Values{}, crowded(8, 0, 1)},
               .make_ghosts = true});
  walled.add("u", [](const Point3& p) { return 3 * p[1] * p[1] + (p[0] < 0.5 ? 5 * p[1] : 0); });
  const auto found = walled.scene.evaluate(
      {"max(abs(ddy(u - mean(u, by=(bin(x < 0.5, bins=2, min=0, max=1), y)))))",
       "max(abs(ddy(u - mean(u, by=(y, x)))))", "mean(y, by=bin(x, bins=1, min=0, max=1))",
       "mean(y, by=(z, x))"});
  EXPECT_LT(found[0][0], 1e-12);
  EXPECT_LT(found[1][0], 1e-12);
  EXPECT_NEAR(found[2][0], 0.5, 1e-15);
  EXPECT_THAT(found[3], testing::Each(testing::DoubleNear(0.5, 1e-15)));

  Host refined(options(), {.cells = {4, 2, 2}}, {.refinement = {{2, 2, 2}}});
  refined.set_hierarchy({{{}, {4, 2, 2}}, {{2, 0, 2}, {4, 2, 2}}}, {0, 1});
  const auto levels = refined.scene.evaluate({"slice(level + z*z, z=0.6)", "median(level)"});
  const double coarse = 0.75 * 0.75;
  const double fine = 1 + 0.625 * 0.625;
  EXPECT_THAT(levels[0], same_as({coarse, fine, fine, coarse, coarse, coarse, coarse, coarse}));
  EXPECT_EQ(levels[1][0], 0);  // The fine cells are the more, but fill an eighth of the volume.
}

TEST(Keyed, ColumnsNameTheirDimensions) {
  Recording recording;
  Scene scene({}, keyed_grid);
  scene.service.add_diagnostic(
      "H", "histogram(x, z, bins=(2, 3), min=1, max=8, log=(true, false), by=y, weight=x)");
  scene.service.add_diagnostic("E", "2*spectrum(x, along=z)");
  scene.service.add_output(record_into(recording));
  scene.service.sample({});
  scene.service.close();
  const auto shape = [](const std::string& name, std::size_t width,
                        const std::vector<std::string>& dimensions) {
    return testing::FieldsAre(name, dimensions, false, width, testing::_);
  };
  EXPECT_THAT(recording.layout.columns,
              ElementsAre(shape("H", 42, {"y", "H_bin", "H_bin2"}),
                          shape("H_outside", 21, {"y", "outside"}), shape("E", 3, {"E_k"})));
  std::map<std::string, Values> scales;
  for (const Scale& scale : recording.layout.scales) scales[scale.name] = scale.values;
  EXPECT_THAT(scales["H_edges"], same_as({1, std::sqrt(8.0), 8}));
  EXPECT_THAT(scales["H_edges2"], same_as({1, 10.0 / 3, 17.0 / 3, 8}));
  EXPECT_THAT(scales["E_k"], same_as({0, 0.4 * M_PI, 0.8 * M_PI}));
  EXPECT_EQ(recording.rows.at(0).size(), 66);
}

TEST(Keyed, MisuseIsRefusedWithItsCause) {
  const std::string bins = "bins=4, min=0, max=1";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"mean(x, by=(y, y))", "this key twice"},
      {"mean(x, by=(x, y, z, bin(x, edges=[0, 1])))", "up to three keys"},
      {"mean(x, by=2*x)", "or bin(...)"},
      {"mean(bin(x, " + bins + "))", "only after by="},
      {"mean(x, where=(x, y))", "not a list"},
      {"histogram(x, y, z, " + bins + ")", "1 or 2 unnamed"},
      {"histogram(x, bins=4, min=(0,5), max=9)", "takes one value, not 2"},
      {"histogram(x, y, bins=(1, 2, 3), min=0, max=1)", "one for each argument"},
      {"histogram(x, y, bins=65536, min=0, max=1, by=(y, x))", "128 MiB"},
      {"histogram(x, " + bins + ") + histogram(y, " + bins + ")", "different keys"},
      {"mean(x, by=(y, x)) + mean(x, by=(x, y))", "different keys"},
      {"mean(x, by=bin(x - rate(sum(x)), " + bins + "))", "inside a reduction"},
      {"max(x, over=y)", "by= names the axes"},
      {"max(mean(x, by=y), over=k)", "no dimension 'k'; it has y"},
      {"max(mean(x), over=y)", "single number"},
      {"max(mean(x, by=y), over=y, where=1)", "no argument 'where'"},
      {"rms(mean(x, by=y), over=y)", "no argument 'over'"},
      {"slice(x)", "needs x=, y= or z="},
      {"slice(x, z=6)", "outside the domain"},
      {"quantile(x, 99)", "from 0 to 1"},
      {"quantile(x, (0.1,0.9))", "a vector is written in brackets"},
      {"quantile(x, t)", "from 0 to 1"},
      {"mean(x*spectrum(x))", "no value in a cell"},
      {"spectrum(x) + histogram(x, " + bins + ")", "no value in a cell"},
      {"spectrum()", "takes 1 unnamed"},
      {"spectrum(x, along=t)", "along= must be"},
      {"spectrum(x, along=(x, x))", "given twice"},
      {"spectrum(x, along=x, by=x)", "both along= and by="},
      {"spectrum(x, by=bin(x, " + bins + "))", "only x, y and z"},
      {"mean(ddy(sum(spectrum(x, by=y), over=k)))", "no ghost planes"}};
  for (const auto& refusal : cases) {
    Service service(MPI_COMM_SELF, keyed_grid);
    EXPECT_THAT(
        [&] {
          service.add_diagnostic("d", refusal.first);
          return service.plan();
        },
        fails_with(refusal.second))
        << refusal.first;
  }
}

}  // namespace
}  // namespace onepass::test

// The CPU's runs of cells, whose loops depend on the length of a row and on the work beside them.

#include <fmt/core.h>

#include <cmath>

#include "tests/support/reference.hpp"
#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

constexpr std::int64_t row_lengths[] = {1, 3, 21, 170, 191, 192, 255, 256, 257, 515};

Scene rows_of(std::int64_t length) {
  return Scene({.backend = Backend::cpu}, {.cells = {length, 5, 2}}, {1, 1, 1}, MPI_COMM_SELF);
}

// Sums that are ready earlier compute parts of a quotient or a root: none of it, some, or all.
TEST(CpuRuns, QuotientsAndRootsAreWholeBesideAnyNumberOfSums) {
  const Function a = noise(1);
  const Function b = noise(2);
  const Function root = [&](const Index3& c) { return std::sqrt(std::abs(a(c) / b(c))); };
  for (const std::int64_t length : row_lengths) {
    for (int sums = 0; sums <= 7; ++sums) {
      Scene scene = rows_of(length);
      scene.add("a", a, {.ghosts = 1});
      scene.add("b", b, {.ghosts = 1});
      scene.add("root", root, {.ghosts = 1});
      std::vector<std::string> expressions;
      expressions.reserve(sums + 1);
      for (int i = 0; i < sums; ++i) expressions.push_back(fmt::format("sum(a + {})", i + 1));
      expressions.emplace_back("count(sqrt(abs(a/b)) == root)");
      EXPECT_EQ(scene.numbers(expressions).back(), 10 * length) << sums << " sums";
    }
  }
}

TEST(CpuRuns, AValueOnAnEdgeOrOutsideIsFoundAnywhereInARow) {
  for (const std::int64_t length : row_lengths) {
    for (const std::int64_t place : {std::int64_t{0}, length / 2, length - 1}) {
      // After the bins come the counts below, above and of NaN.
      for (const auto& [value, entry] : {std::pair{2.0, 2}, {4, 3}, {-1, 4}, {5, 5}, {nan, 6}}) {
        Scene scene = rows_of(length);
        scene.add("a", [=, odd = value](const Index3& c) { return c[0] == place ? odd : 0.5; },
                  {.ghosts = 1});
        Values expected(7);
        expected[0] = 10.0 * static_cast<double>(length - 1);
        expected[entry] = 10;
        EXPECT_EQ(scene.evaluate({"histogram(a, bins=4, min=0, max=4)"})[0], expected)
            << value << " in cell " << place << " of " << length;
      }
    }
  }
}

// A count finds its bins in fixed point, if no other reduction needs them and their edges are fine
// enough.
TEST(CpuRuns, AValueAtAnyDistanceFromAnEdgeIsInItsBin) {
  struct Range {
    int bins;
    double low, high;
  };
  std::vector<Range> ranges{{65536, -1, 2}, {1, 0, 1}, {7, -1e300, 1e300}, {9, 0, 1e-300}};
  for (int power = 0; power <= 44; power += 2)
    ranges.push_back({37, 0.1 + std::exp2(power), 0.4 + std::exp2(power)});
  const Grid grid{.cells = {515, 9, 4}};
  for (const auto& [bins, low, high] : ranges) {
    const double width = (high - low) / bins;
    Values edges(bins + 1, high);
    for (int i = 0; i < bins; ++i) edges[i] = i * width + low;
    const Function field = [&, pick = noise(1), power = noise(2),
                            side = noise(3)](const Index3& c) {
      const double edge =
          edges[std::lround(std::abs(pick(c)) * static_cast<double>(edges.size() - 1))];
      return edge + side(c) * width * std::exp2(-40 * std::abs(power(c)));
    };
    Scene scene({.backend = Backend::cpu}, grid, {1, 1, 1}, MPI_COMM_SELF);
    scene.add("a", field);
    const std::string text = fmt::format("histogram(a, bins={}, min={}, max={})", bins, low, high);
    EXPECT_EQ(scene.evaluate({text})[0], detail::reference::histogram(tabulate(grid, field), edges))
        << text;
  }
}

// A stored field is read where it lies, and a quotient from tiles, of which this grid has several.
TEST(CpuRuns, AStagedOperandHasTheDerivativesOfAStoredOne) {
  const Function m = noise(1);
  const Function r = [](const Index3& c) { return 2 + noise(2)(c); };
  for (const Order order : {Order::x_fastest, Order::z_fastest}) {
    Scene scene({.backend = Backend::cpu}, {.cells = {390, 45, 5}}, {1, 1, 1}, MPI_COMM_SELF);
    const Storage storage{.order = order, .ghosts = 2, .fill_ghosts = true};
    scene.add("m", m, storage);
    scene.add("r", r, storage);
    scene.add(
        "u", [&](const Index3& c) { return m(c) / r(c); }, storage);
    EXPECT_EQ(scene.numbers({"count(ddx(m/r) + ddy(m/r)*ddz(m/r) == ddx(u) + ddy(u)*ddz(u))"})[0],
              390 * 45 * 5);
  }
}

TEST(CpuRuns, LibraryFunctionsKeepExactResults) {
  Scene scene = rows_of(21);
  scene.add("n", [](const Index3& c) { return static_cast<double>(c[0]); });
  scene.add("ten", [](const Index3& c) { return std::pow(10.0, c[0]); });
  EXPECT_EQ(scene.numbers({"count(log10(ten) == n)", "count(log2(2^n) == n)",
                           "count((n*n)^0.5 == n)", "count(hypot(3*n, 4*n) == 5*n)"}),
            Values(4, 210));
}

}  // namespace
}  // namespace onepass::test

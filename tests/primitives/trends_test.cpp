#include "onepass/trends.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "reductions/primitives/trends/device.hpp"
#include "tests/primitives/support.hpp"

namespace onepass {

std::ostream& operator<<(std::ostream& out, const Trend& trend) {
  return out << trend.start << ".." << trend.end << ": " << trend.change;
}

namespace test {
namespace {

using testing::HasSubstr;
using List = std::vector<Trend>;

/// The definition, word for word.
List serial(const std::vector<double>& x, double threshold) {
  List trends;
  std::int64_t low = -1;
  std::int64_t high = -1;
  for (std::int64_t i = 0; i < std::ssize(x); ++i) {
    if (!std::isfinite(x[i])) continue;
    if (trends.empty()) {
      if (low < 0 || x[i] < x[low]) low = i;
      if (high < 0 || x[i] > x[high]) high = i;
      if (x[i] - x[low] >= threshold) trends.push_back({low, i, 0});
      if (x[high] - x[i] >= threshold) trends.push_back({high, i, 0});
      continue;
    }
    const std::int64_t extreme = trends.back().end;
    const bool rising = x[extreme] > x[trends.back().start];
    if (rising ? x[i] > x[extreme] : x[i] < x[extreme]) {
      trends.back().end = i;
    } else if (std::abs(x[i] - x[extreme]) >= threshold) {
      trends.push_back({extreme, i, 0});
    }
  }
  for (Trend& trend : trends) trend.change = x[trend.end] - x[trend.start];
  return trends;
}

/// Pieces of many kinds and lengths. Steps are whole tenths, so ties abound and differences round.
std::vector<double> rough_series(Random& random, int size) {
  std::vector<double> x;
  const int longest = 1 << between(random, 1, 17);
  for (int level = 0; std::ssize(x) < size;) {
    const int kind = between(random, 0, 8);
    for (int i = between(random, 1, longest); i > 0; --i) {
      if (kind <= 2) level += between(random, -1, 1);
      if (kind == 3 && random() % 200 == 0) level += between(random, -9, 9);
      if (kind == 4 && random() % 50 == 0) ++level;
      x.push_back(0.1 * (level + (kind == 5 ? between(random, -3, 3) : kind == 6 ? i % 2 * 5 : 0)));
      if (kind == 7 || random() % 100 == 0) x.back() = std::array{NAN, INFINITY, -INFINITY}[i % 3];
    }
  }
  x.resize(size);
  return x;
}

double some_threshold(Random& random) {
  return std::array{1e-300, 0.1, 0.3, 0.5, 0.6, 2.0, 9.0, 40.0}[random() % 8];
}

class Trends : public InMemory {
 protected:
  static List of(const std::vector<double>& values, double threshold,
                 const std::vector<double>& divisors = {}) {
    Placed<double> top(values, GetParam());
    Placed<double> bottom(divisors, GetParam());
    return find_trends({top.span(), bottom.span(), GetParam()}, threshold);
  }
};

TEST_P(Trends, SmallWigglesAreAbsorbed) {
  EXPECT_EQ(of({1, 0, 3, 2, 5, 3, 4, 1, 2}, 2), (List{{1, 4, 5}, {4, 7, -4}}));
}

TEST_P(Trends, AMoveOfExactlyTheThresholdCounts) {
  EXPECT_EQ(of({2, 0, 2}, 2), (List{{0, 1, -2}, {1, 2, 2}}));
  EXPECT_EQ(of({2, 0, 2}, std::nextafter(2, 3)), List{});
}

TEST_P(Trends, EqualExtremesKeepTheEarliest) {
  EXPECT_EQ(of({0, 1, -0.0, 3, 2, 3, 0, -0.0}, 2), (List{{0, 3, 3}, {3, 6, -3}}));
}

TEST_P(Trends, ValuesThatAreNotFiniteAreSkipped) {
  EXPECT_EQ(of({NAN, 0, INFINITY, 3, -INFINITY, 0, NAN}, 2), (List{{1, 3, 3}, {3, 5, -3}}));
  EXPECT_EQ(of({1, 1, 0, 8}, 2, {1, 0, 0, 2}), (List{{0, 3, 3}}));
}

TEST_P(Trends, AChangeMayOverflow) {
  EXPECT_EQ(of({-1e308, 1e308, -1e308}, 1), (List{{0, 1, INFINITY}, {1, 2, -INFINITY}}));
}

TEST_P(Trends, ASeriesThatNeverMovesFarEnoughHasNone) {
  for (const std::vector<double>& x : {std::vector<double>{}, {1}, {NAN, NAN}, {0, 1, 0.5, -0.5}}) {
    EXPECT_EQ(of(x, 2), List{});
  }
}

TEST_P(Trends, RandomSeriesAndRatiosFollowTheDefinition) {
  std::size_t found = 0;
  for (int seed = 0; seed < 120; ++seed) {
    Random random(seed);
    std::vector<double> x = rough_series(random, between(random, 1, 4 << seed % 17));
    std::vector<double> divisors(seed % 3 == 0 ? x.size() : 0);
    for (double& divisor : divisors) divisor = between(random, 0, 20) == 0 ? 0 : 3;
    const double threshold = some_threshold(random);
    const List trends = of(x, threshold, divisors);
    for (std::size_t i = 0; i < divisors.size(); ++i) x[i] /= divisors[i];
    ASSERT_TRUE(trends == serial(x, threshold)) << "seed " << seed;
    found += trends.size();
  }
  EXPECT_GT(found, 10000);
}

TEST_P(Trends, AFinderWritesWhatFitsAndCountsTheRest) {
  TrendFinder finder;
  Random random(1);
  for (const int size : {70000, 300, 200000}) {
    std::vector<double> x(size);
    for (double& value : x) value = uniform(random);
    const List all = serial(x, 0.01);
    Placed<double> series(x, GetParam());
    for (const std::size_t room : {std::size_t{0}, all.size() / 2, all.size(), all.size() + 9}) {
      Placed<Trend> out(List(room + 1), GetParam());
      EXPECT_EQ(finder.find({series.span(), {}, GetParam()}, 0.01, out.span().first(room)),
                all.size());
      List expected(all.begin(), all.begin() + std::min(room, all.size()));
      expected.resize(room + 1);
      EXPECT_TRUE(out.read() == expected) << size << " values, room for " << room;
    }
  }
}

TEST_P(Trends, BadInputIsNamed) {
  for (const double threshold : {0.0F, -1.0F, NAN, INFINITY}) {
    EXPECT_THAT(complaint([&] { of({1, 2}, threshold); }), HasSubstr("threshold must be"));
  }
  EXPECT_EQ(complaint([] { of({1, 2}, 1, {1}); }), "there are 2 values but 1 divisors");
}

INSTANTIATE_TEST_SUITE_P(Cpu, Trends, testing::Values(Memory::host));
INSTANTIATE_TEST_SUITE_P(Gpu, Trends, testing::Values(Memory::device));

using GpuTrends = OnGpu;

TEST_F(GpuTrends, TheLengthOfARunChangesNothing) {
  for (int seed = 0; seed < 24; ++seed) {
    Random random(seed);
    // The longest take three rounds of joins.
    const std::vector<double> x = rough_series(random, between(random, 1, 1 << (14 + seed % 8)));
    const double threshold = some_threshold(random);
    const List expected = serial(x, threshold);
    Placed<double> series(x);
    for (const int run : {32, 96, 1024}) {
      const auto finder = detail::make_device_trends(run);
      ASSERT_TRUE(finder->fetch({series.span(), {}, Memory::device}, threshold, nullptr) ==
                  expected)
          << "seed " << seed << ", run " << run;
    }
  }
}

TEST(TrendsAnywhere, HostMemoryCalledDeviceMemoryIsAnError) {
  const std::vector<double> x{1, 2};
  EXPECT_THAT(complaint<Error>([&] { find_trends({x, {}, Memory::device}, 1); }), HasSubstr("GPU"));
}

}  // namespace
}  // namespace test
}  // namespace onepass

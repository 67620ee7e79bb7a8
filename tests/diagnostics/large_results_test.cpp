// A large result is copied only on demand, and a GPU keeps its time functions. Neither may show.

#include <fmt/core.h>

#include <cmath>

#include "reductions/backends/interface/device.hpp"
#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

/// Enough for a GPU to hold a map until it is asked for.
constexpr std::size_t map_rows = 410;

/// Each `{0}` stands for the key.
const std::vector<std::string> averages{
    "time_mean(mean(a, by={0}))",
    "rate(max(a, by={0}))",
    "time_integral(mean(a, by={0}), from=2.5) - time_mean(min(a, by={0}))^2",
    "time_mean(time_mean(mean(a, by={0}, where=a > 0), reset=true))",
    "time_mean(exp(mean(a, by={0})))",
    "time_min(mean(a, by={0}, where=a > 0), reset=true)",
    "time_max(mean(a, by={0}), from=2.5)",
    "time_variance(mean(a, by={0}, where=a > 0))",
    "time_mean(exp(time_mean(mean(a, by={0})) - time_mean(mean(a))))"};

/// All that a run gives its host, with a resume halfway. The field does not depend on y or z, so
/// each row of a map equals the profile along x.
std::vector<Values> observe(const Options& options, const std::string& key) {
  const Grid grid{.cells = {40, map_rows, 2}};
  std::vector<Values> seen;
  std::string state;
  for (const int first : {0, 7}) {
    Recording of_averages;
    Recording of_values;
    Scene scene(options, grid);
    Service& service = scene.service;
    scene.add("b", [](const Index3& cell) { return std::round(8 * noise(1)({cell[0], 0, 0})); });
    service.add_derived_field("a", "(b*(step + 2)) % 7 - 2");
    for (std::size_t i = 0; i < averages.size(); ++i)
      service.add_diagnostic(fmt::format("d{}", i), fmt::format(fmt::runtime(averages[i]), key));
    service.add_diagnostic("now", fmt::format("mean(a, by={})", key));
    service.add_output(record_into(of_averages, "averages"), every(4));
    service.add_output(record_into(of_values, "values"), every(3), {"now"});
    if (first > 0) service.restore_state(state);
    const auto note_latest = [&](const char* name) {
      const std::span<const double> values = service.latest_values(name);
      seen.emplace_back(values.begin(), values.end());
    };
    for (int step = first; step <= first + 7; ++step) {
      service.sample({step, 0.3 * step * (1 + 0.1 * step)});
      if (step == 4 || step == 5 || step == 10) note_latest("d0");
      if (step == 3 || step == 5 || step == 14) note_latest("now");
    }
    state = service.save_state();
    service.close();
    seen.insert(seen.end(), of_averages.rows.begin(), of_averages.rows.end());
    seen.insert(seen.end(), of_values.rows.begin(), of_values.rows.end());
  }
  return seen;
}

TEST_P(OnBackend, ALargeResultHasTheValuesOfASmallOne) {
  const std::vector<Values> profiles = observe(options(), "x");
  const std::vector<Values> maps = observe(options(), "(y, x)");
  ASSERT_EQ(maps.size(), profiles.size());
  ASSERT_GE(maps.size(), rank() == 0 ? 15 : 6);
  for (std::size_t i = 0; i < maps.size(); ++i) {
    Values expected;
    for (auto profile = profiles[i].begin(); profile != profiles[i].end(); profile += 40) {
      for (std::size_t row = 0; row < map_rows; ++row)
        expected.insert(expected.end(), profile, profile + 40);
    }
    EXPECT_TRUE(bits(maps[i]) == bits(expected)) << "observation " << i;
  }
}

TEST_P(OnBackend, ALargeTimeErrorHasTheValuesOfASmallOneThroughAResume) {
  constexpr std::int64_t steps = 60;
  std::string state;
  Values map;
  Values profile;
  for (const std::int64_t first : {std::int64_t{0}, steps}) {
    Recording recording;
    Scene scene(options(), {.cells = {40, map_rows, 1}});
    Service& service = scene.service;
    service.add_derived_field("a", "(step*step*(ix + 3) + 7*step) % 61 + 0*y");
    service.add_diagnostic("map", "time_error(mean(a, by=(y, x), where=a > 5))");
    service.add_diagnostic("profile", "time_error(max(a, by=x, where=a > 5))");
    service.add_output(record_into(recording), every(steps));
    if (first > 0) service.restore_state(state);
    for (std::int64_t step = first; step <= first + steps; ++step)
      service.sample({step, 0.1 * static_cast<double>(step)});
    state = service.save_state();
    map.assign(service.latest_values("map").begin(), service.latest_values("map").end());
    profile.assign(service.latest_values("profile").begin(),
                   service.latest_values("profile").end());
  }
  EXPECT_GT(std::ranges::count_if(profile, [](double error) { return error > 0; }), 30);
  Values expected;
  for (std::size_t row = 0; row < map_rows; ++row)
    expected.insert(expected.end(), profile.begin(), profile.end());
  EXPECT_TRUE(bits(map) == bits(expected));
}

TEST_P(OnBackend, ARowSaysWhereItsPeriodsStartEvenWithLaterSamplesUnderWay) {
  Recording recording;
  Scene scene(options(), {.cells = {40, map_rows, 1}});
  Service& service = scene.service;
  service.add_diagnostic("map", "time_max(mean(x*y*t, by=(y, x)), from=3, reset=true)");
  service.add_diagnostic("number", "time_mean(mean(x*t), from=2.5)");
  service.add_output(record_into(recording), every(2));
  for (int step = 0; step <= 9; ++step) service.sample({step, 1.0 * step});
  service.close();
  if (rank() != 0) return;
  EXPECT_EQ(recording.starts,
            (std::vector<Values>{{0, 0}, {2, 2}, {3, 3}, {4, 3}, {6, 3}, {8, 3}}));
}

TEST_P(OnBackend, CopyLatestWritesWhatLatestValuesShows) {
  Scene scene(options(), {.cells = {260, 130, 3}});
  Service& service = scene.service;
  scene.add("a", noise(1));
  scene.add("b", noise(2));
  const std::vector<std::string> texts{"mean(a, by=(y, x))",
                                       "histogram(a, b, bins=(150, 120), min=-0.9, max=0.9)",
                                       "histogram(a, b, bins=80, min=-1, max=1, by=z)",
                                       "mean([a, b], by=(y, x))",
                                       "exp(max(b, by=(x, y)))",
                                       "argmax(a)"};
  for (std::size_t i = 0; i < texts.size(); ++i)
    service.add_diagnostic(fmt::format("d{}", i), texts[i]);
  constexpr std::size_t most = 2 * 260 * 130;
  // A GPU's host memory is pinned.
  const auto pinned =
      detail::device_for(GetParam()).allocate(most * sizeof(double), Memory::host, false);
  Values plain(most);
  std::int64_t step = 0;
  for (double* memory : {reinterpret_cast<double*>(pinned.get()), plain.data()}) {
    for (std::size_t i = 0; i < texts.size(); ++i) {
      service.sample({++step, 0});
      const std::string name = fmt::format("d{}", i);
      std::size_t width = 0;
      for (const Column& column : service.layout_of(name).columns) width += column.width;
      std::fill_n(memory, most, -7);
      const Destination destination{name, {memory, width}};
      service.copy_latest({&destination, 1});
      EXPECT_TRUE(bits({memory, width}) == bits(service.latest_values(name))) << texts[i];
    }
  }
  const Destination too_short{"d5", std::span(plain).first(1)};
  EXPECT_THAT([&] { service.copy_latest({&too_short, 1}); }, fails_with("has 7 values, and not 1"));
}

}  // namespace
}  // namespace onepass::test

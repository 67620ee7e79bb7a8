// A host's own layouts, with arrays, in a series.

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "io/series/file.hpp"
#include "onepass/series.hpp"
#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

class SeriesOfArrays : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path); }

  static Layout with_map(std::size_t ny, std::size_t nx) {
    return {.columns = {{"map", {"y", "x"}, true, ny * nx, {}}},
            .scales = {{"y", "", false, Values(ny), {}}, {"x", "", false, Values(nx), {}}}};
  }

  /// One row, which counts up from its step.
  void write(Layout layout, std::int64_t step) const {
    if (step > 0) layout.resume_after = step - 1;
    Values values(layout.columns[0].width);
    std::iota(values.begin(), values.end(), step);
    const std::unique_ptr<Sink> sink = hdf5_series(path);
    sink->open(layout);
    sink->append({step, static_cast<double>(step), values});
    sink->close();
  }

  const std::string path = testing::TempDir() + "onepass_arrays_" + std::to_string(getpid());
};

TEST_F(SeriesOfArrays, AResumeKeepsTheirRowsAndRefusesAnotherShape) {
  write(with_map(2, 3), 0);
  Layout turned = with_map(2, 3);
  turned.columns[0].dimensions = {"x", "y"};
  EXPECT_THAT([&] { write(turned, 1); }, fails_with("'map' is not defined as it was"));
  EXPECT_THAT([&] { write(with_map(2, 4), 1); }, fails_with("'map' is not defined as it was"));
  EXPECT_THAT([&] { write(with_map(3, 2), 1); }, fails_with("another length along 'y'"));
  write(with_map(2, 3), 1);
  Layout renamed = with_map(2, 3);
  renamed.columns[0].name = "other";
  write(renamed, 2);
  const detail::SeriesReader series(path);
  const int map = series.find("map");
  EXPECT_THAT(series.shape(map), testing::ElementsAre(2, 3));
  EXPECT_EQ(series.read(0, 3, {map}).columns[0],
            (Values{0, 1, 2, 3, 4, 5, 1, 2, 3, 4, 5, 6, -1, -1, -1, -1, -1, -1}));
}

TEST_F(SeriesOfArrays, AResumeRefusesOtherCoordinatesButMayAddALabel) {
  write(with_map(2, 3), 0);
  Layout layout = with_map(2, 3);
  layout.scales[1].values[2] = 1;
  EXPECT_THAT([&] { write(layout, 1); }, fails_with("another grid, with other values of 'x'"));
  layout = with_map(2, 3);
  layout.scales[1].attributes["long_name"] = "speed";
  write(layout, 1);
  const detail::SeriesReader series(path);
  EXPECT_EQ(series.rows(), 2);
  const auto x = std::ranges::find(series.layout().scales, "x", &Scale::name);
  EXPECT_EQ(x->attributes.at("long_name"), "speed");
}

TEST_F(SeriesOfArrays, LargeRowsAndTheSmallColumnsBesideThemStayInStep) {
  Layout layout = with_map(400, 400);
  layout.columns.insert(layout.columns.begin(), {"before", {}, false, 1, {}});
  layout.columns.push_back({"after", {}, false, 1, {}});
  layout.periods = {{.column = 1}};
  Values values(400 * 400 + 2);
  const std::unique_ptr<Sink> sink = hdf5_series(path);
  sink->open(layout);
  for (std::int64_t step = 0; step < 7; ++step) {
    const auto time = static_cast<double>(step);
    std::iota(values.begin(), values.end(), 10 * time);
    sink->append({step, time, values, Values{-time}});
    if (step == 1) sink->flush(false);
    if (step == 2) sink->poll();
    // A host may close HDF5, and with it the datasets that the writer keeps open.
    if (step == 4) H5close();
  }
  sink->close();

  const detail::SeriesReader series(path);
  ASSERT_EQ(series.rows(), 7);
  EXPECT_TRUE(series.is_sound());
  const std::vector columns{series.find("before"), series.find("map"), series.find("after"),
                            series.find("map_time_bounds")};
  for (std::size_t row = 0; row < 7; ++row) {
    const auto time = static_cast<double>(row);
    Values found;
    for (const Values& column : series.read(row, 1, columns).columns)
      found.insert(found.end(), column.begin(), column.end());
    values.resize(400 * 400 + 2);
    std::iota(values.begin(), values.end(), 10 * time);
    values.insert(values.end(), {-time, time});
    EXPECT_TRUE(found == values) << "row " << row;
  }
}

TEST_F(SeriesOfArrays, ScalesMustMakeTheWidth) {
  Layout layout = with_map(2, 3);
  layout.columns[0].width = 5;
  EXPECT_THAT([&] { write(layout, 0); }, fails_with<Error>("5 values, but its scales have 2 x 3"));
  EXPECT_FALSE(std::filesystem::exists(path));
}

}  // namespace
}  // namespace onepass::test

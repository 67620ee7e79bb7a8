// The snapshots of a linked host. Those of the solver are tested in programs/test_snapshots.py.

#include "onepass/snapshots.hpp"

#include <fmt/core.h>

#include <cmath>
#include <fstream>
#include <map>
#include <numeric>

#include "io/fields/snapshots/contents.hpp"
#include "onepass/input.hpp"
#include "onepass/state_file.hpp"
#include "tests/grids/setting.hpp"
#include "tests/support/folder.hpp"

namespace onepass::test {
namespace {

namespace hdf5 = detail::hdf5;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::NanSensitiveDoubleEq;
using testing::Pointwise;

Values dataset_in(const std::string& file, const std::string& name) {
  const hdf5::Handle opened = hdf5::open_file(file);
  const hdf5::Handle dataset(H5Dopen2(opened, name.c_str(), H5P_DEFAULT));
  const hdf5::Shape shape = hdf5::shape_of(dataset);
  Values values(std::accumulate(shape.begin(), shape.end(), hsize_t{1}, std::multiplies{}));
  hdf5::check(H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  return values;
}

hdf5::Properties attributes_in(const std::string& file, const std::string& name) {
  return hdf5::read_attributes(
      hdf5::Handle(H5Oopen(hdf5::open_file(file), name.c_str(), H5P_DEFAULT)));
}

Clock tenth(std::int64_t step, bool last = false) {
  return {step, 0.1 * static_cast<double>(step), step == 0 ? 0 : 0.1, last};
}

/// Several ranks have a share of its files.
const Grid snapped_grid{.cells = {17, 13, 15}, .origin = {1, -2, 0}, .order = 2};

TEST_P(OnBackend, ASnapshotHoldsEveryCellOfAnyBlocks) {
  const SharedFolder folder;
  // The last cut leaves all ranks but one without a block.
  for (const Index3& cuts : {Index3{3, 2, 4}, Index3{1, 1, 1}}) {
    const std::string stem = folder / std::to_string(cuts[0]);
    Scene scene(options(), snapped_grid, cuts);
    add_snapshots(scene.service, stem + "_all.h5");
    add_snapshots(scene.service, stem + ".h5", every(1),
                  {"twice", {"U", "[a, a - max(a)]"}, {"where", "ix"}}, Type::float32);
    scene.add("a", noise(1), {.order = Order::z_fastest, .ghosts = 1, .interleaved = 2});
    scene.add("n", [](const Index3& cell) { return static_cast<double>(cell[1]); },
              {.type = Type::int32});
    scene.service.add_derived_field("twice", "2*a");
    scene.service.sample(tenth(7));
    scene.overwrite();
    scene.service.flush();

    const Values a = tabulate(snapped_grid, noise(1));
    EXPECT_EQ(bits(dataset_in(stem + "_all_000007.h5", "a")), bits(a));
    EXPECT_EQ(dataset_in(stem + "_all_000007.h5", "n").back(), 10);
    const auto rounded = [&](double factor, double offset) {
      Values values = a;
      for (double& value : values) value = static_cast<float>(factor * value - offset);
      return values;
    };
    EXPECT_EQ(dataset_in(stem + "_000007.h5", "twice"), rounded(2, 0));
    EXPECT_EQ(dataset_in(stem + "_000007.h5", "U_0"), rounded(1, 0));
    EXPECT_EQ(dataset_in(stem + "_000007.h5", "U_1"), rounded(1, std::ranges::max(a)));
    EXPECT_EQ(dataset_in(stem + "_000007.h5", "where").back(), 16);
  }
}

TEST_P(OnBackend, ASnapshotFollowsTheBlocksAndHasNaNInTheirGaps) {
  const SharedFolder folder;
  Grid grid{.cells = {40, 30, 3}, .partial = true};
  Host host(options(), grid, {});
  host.service.add_field("a");
  add_snapshots(host.service, folder / "part.h5");
  const std::vector<std::vector<Box>> turns{
      {{{}, {40, 30, 3}}}, {{{2, 3, 0}, {5, 20, 3}}, {{30, 0, 1}, {10, 30, 1}}}, {}};
  for (std::size_t turn = 0; turn < turns.size(); ++turn) {
    host.set_hierarchy(turns[turn], std::vector<int>(turns[turn].size()));
    host.service.set_field("a", host.scene.store(noise(turn)));
    host.service.sample(tenth(turn));
    host.service.flush();
    const Values expected = tabulate(grid, [&](const Index3& cell) {
      const auto holds = [&](const Box& box) {
        return detail::Region(box).part_of({cell, {1, 1, 1}}).size() > 0;
      };
      return std::ranges::any_of(turns[turn], holds) ? noise(turn)(cell) : nan;
    });
    EXPECT_THAT(dataset_in(folder / fmt::format("part_00000{}.h5", turn), "a"),
                Pointwise(NanSensitiveDoubleEq(), expected));
  }
}

/// Checks that a refined snapshot has each uncovered cell once, in its place and with its value.
void expect_cells(const std::string& file, const Host& host, const Field& field) {
  std::map<std::pair<std::int64_t, Index3>, Cell> left;
  for (const Cell& cell : host.cells()) left[{cell.level, cell.index}] = cell;
  const std::vector<detail::io::PlacedBox> boxes = detail::io::read_snapshot_boxes(file);
  for (std::size_t row = 0; row < boxes.size(); ++row) {
    const auto& [level, box, start] = boxes[row];
    const std::string group = fmt::format("level_{}/box_{}/", level, row);
    const std::array faces{dataset_in(file, group + "x_faces"), dataset_in(file, group + "y_faces"),
                           dataset_in(file, group + "z_faces")};
    const Values expected = tabulate(
        {.cells = box.cells, .origin = box.first}, [&, &row = boxes[row]](const Index3& index) {
          const Cell cell = left.at({row.level, index});
          left.erase({row.level, index});
          for (int axis = 0; axis < 3; ++axis) {
            EXPECT_NEAR(faces[axis][index[axis] - row.box.first[axis]], cell.lower[axis], 1e-12);
            EXPECT_NEAR(faces[axis][index[axis] - row.box.first[axis] + 1], cell.upper[axis],
                        1e-12);
          }
          return field(cell.centre);
        });
    EXPECT_THAT(dataset_in(file, group + "a"), Pointwise(DoubleNear(1e-12), expected));
    EXPECT_THAT(dataset_in(file, group + "depth"), testing::Each(level));
  }
  EXPECT_EQ(left.size(), 0);
}

TEST_P(OnBackend, ARefinedSnapshotHasEachUncoveredCellOnce) {
  const SharedFolder folder;
  // It is linear, so its faces' values give those of the centres.
  const Field slope = [](const Point3& p) { return p[0] - 2 * p[1] + 3 * p[2]; };
  for (const int seed : {1, 2, 7}) {
    const Setting setting = random_setting(seed);
    Host host(options(), setting.grid, setting.geometry);
    host.set_hierarchy(setting.boxes, setting.levels);
    host.add("a", slope, setting.location);
    const std::string stem = folder / std::to_string(seed);
    add_snapshots(host.service, stem + ".h5", every(1), {"a", {"depth", "level"}});
    host.service.sample(tenth(0));
    host.service.flush();
    if (rank() == 0) expect_cells(stem + "_000000.h5", host, slope);

    host.set_hierarchy({{setting.grid.origin, setting.grid.cells}}, {0});
    host.service.set_field("a", host.store(slope, setting.location));
    host.service.sample(tenth(1));
    host.service.close();
    if (rank() == 0) expect_cells(stem + "_000001.h5", host, slope);
  }
}

/// A host whose field a is the time, with some snapshots.
struct Snapping {
  Snapping(const Options& options, const Index3& cuts = {2, 2, 3})
      : scene(options, snapped_grid, cuts) {
    service.add_field("a");
  }

  void run(std::int64_t first, std::int64_t last, bool ends = false) {
    for (std::int64_t step = first; step <= last; ++step) {
      const Clock now = tenth(step, ends && step == last);
      service.set_field("a", scene.store([&](const Index3&) { return now.time; }));
      service.sample(now);
    }
  }

  Scene scene;
  Service& service = scene.service;
};

TEST_P(OnBackend, ASnapshotSaysWhichTimeItsMeansCover) {
  const SharedFolder folder;
  Snapping host(options());
  const SnapshotField window{"window", "time_mean([a, 2*a], reset=true)"};
  add_snapshots(host.service, folder / "short.h5", every(2), {window});
  add_snapshots(host.service, folder / "long.h5", every(4),
                {window, {"late", "time_max(a, from=0.3)"}, "a"});
  host.run(0, 9, true);
  host.service.close();

  const auto expect_mean = [&](const std::string& name, double start, double end) {
    const std::string file = folder / name;
    EXPECT_THAT(dataset_in(file, "window_1"), testing::Each(DoubleNear(start + end, 1e-14)));
    EXPECT_THAT(dataset_in(file, "window_1_time_bounds"),
                Pointwise(DoubleNear(1e-14), {start, end}));
    EXPECT_EQ(attributes_in(file, "window_1").at("cell_methods"), hdf5::Value("time: mean"));
    EXPECT_NEAR(dataset_in(file, "time")[0], end, 1e-14);
  };
  expect_mean("short_000008.h5", 0.6, 0.8);
  expect_mean("long_000008.h5", 0.4, 0.8);
  expect_mean("long_000009.h5", 0.8, 0.9);
  EXPECT_EQ(attributes_in(folder / "short_000008.h5", "time").at("bounds"),
            hdf5::Value("window_0_time_bounds"));
  const std::string mixed = folder / "long_000008.h5";
  EXPECT_FALSE(attributes_in(mixed, "time").contains("bounds"));
  EXPECT_FALSE(attributes_in(mixed, "a").contains("cell_methods"));
  EXPECT_EQ(attributes_in(mixed, "late").at("cell_methods"), hdf5::Value("time: maximum"));
  EXPECT_THAT(dataset_in(mixed, "late_time_bounds"), Pointwise(DoubleNear(1e-14), {0.3, 0.8}));
}

TEST_P(OnBackend, AResumedHostHasTheSnapshotsOfAnUnbrokenOne) {
  const SharedFolder whole;
  const SharedFolder broken;
  const auto start = [&](Snapping& host, const SharedFolder& folder) {
    std::string text = fmt::format(
        "output: []\nsnapshots: {{file: {}, interval: 0.3, fields: [{{m: time_mean(a^2*x)}}]}}\n",
        folder / "flow.h5");
    SharedFolder::change([&] { std::ofstream(folder / "in.yaml") << text; });
    load(host.service, folder / "in.yaml");
  };
  {
    Snapping host(options());
    start(host, whole);
    host.run(0, 10, true);
  }
  {
    Snapping host(options());
    start(host, broken);
    host.run(0, 3);
    save_state(host.service, broken / "state.h5");
    EXPECT_THAT(broken.names(), testing::Contains("flow_000003.h5"));
    host.run(4, 7, true);
  }
  {
    Snapping host(options(), {1, 3, 1});
    start(host, broken);
    restore_state(host.service, broken / "state.h5");
    host.run(3, 10, true);
  }
  std::set<std::string> expected = whole.names();
  EXPECT_THAT(expected,
              ElementsAre("flow.xdmf", "flow_000000.h5", "flow_000003.h5", "flow_000006.h5",
                          "flow_000009.h5", "flow_000010.h5", "in.yaml"));
  for (const std::string& name : expected) {
    if (!name.ends_with(".h5")) continue;
    EXPECT_EQ(bits(dataset_in(broken / name, "m")), bits(dataset_in(whole / name, "m"))) << name;
  }
  expected.insert({"state.h5", "flow.1.xdmf", "flow.1_000006.h5", "flow.1_000007.h5"});
  EXPECT_EQ(broken.names(), expected);
}

TEST_P(OnBackend, AHostIsToldWhenASnapshotNeedsGhostCells) {
  const SharedFolder folder;
  for (const int ghosts : {0, 1}) {
    Recording recording;
    Scene scene(options(), snapped_grid);
    scene.add("a", [](const Index3& cell) { return static_cast<double>(cell[0]); },
              {.ghosts = ghosts, .fill_ghosts = true});
    scene.service.add_output(record_into(recording), every(100));
    add_snapshots(scene.service, folder / "slope.h5", at_times({0.3}), {{"s", "ddx(a)*dx"}});
    EXPECT_EQ(scene.service.plan().ghosts, (Index3{1, 0, 0}));
    if (ghosts == 0) {
      EXPECT_THAT([&] { scene.service.start(); }, fails_with("need 1 ghost cells along x"));
      continue;
    }
    for (int step = 0; step < 6; ++step) {
      EXPECT_EQ(scene.service.due(tenth(step)), step == 0 || step == 3);
      scene.service.sample(tenth(step));
    }
  }
  EXPECT_THAT(folder.names(), ElementsAre("slope.xdmf", "slope_000003.h5"));
  EXPECT_THAT(dataset_in(folder / "slope_000003.h5", "s"), testing::Each(DoubleNear(1, 1e-14)));
}

TEST_P(OnBackend, TheStopConditionBringsAClosingSnapshot) {
  const SharedFolder folder;
  Snapping host(options());
  host.service.set_stop("max(a) > 0.25");
  add_snapshots(host.service, folder / "flow.h5", every(100));
  add_snapshots(host.service, folder / "hot.h5", every(2).when("max(a) > 0.1"));
  host.run(0, 3);
  EXPECT_TRUE(host.service.should_stop());
  host.service.close();
  EXPECT_THAT(folder.names(), ElementsAre("flow.xdmf", "flow_000000.h5", "flow_000003.h5",
                                          "hot.xdmf", "hot_000002.h5"));
}

TEST_P(OnBackend, AHostMayAskForASnapshotAtAnyStep) {
  const SharedFolder folder;
  Snapping host(options());
  add_snapshots(host.service, folder / "mean.h5", every(100), {{"m", "time_mean(a)"}});
  host.run(0, 2);
  write_snapshot(host.service, folder / "mean.h5", tenth(2));
  EXPECT_NEAR(dataset_in(folder / "mean_000002.h5", "m")[0], 0.1, 1e-15);
  write_snapshot(host.service, folder / "dump.h5", tenth(2));
  write_snapshot(host.service, folder / "dump.h5", tenth(2), {{"b", "-a"}});
  EXPECT_EQ(dataset_in(folder / "dump.1_000002.h5", "a")[0], 0.2);
  EXPECT_EQ(dataset_in(folder / "dump_000002.h5", "b")[0], -0.2);

  const auto write = [&](const std::string& file, int step, const SnapshotField& field) {
    return
        [=, &host, &folder] { write_snapshot(host.service, folder / file, tenth(step), {field}); };
  };
  EXPECT_THAT(write("dump.h5", 1, "a"), fails_with("step 1 does not come after step 2"));
  EXPECT_THAT(write("dump.h5", 3, "b"), fails_with("unknown name 'b'"));
  EXPECT_THAT(write("dump.h5", 3, {"m", "time_min(a)"}), fails_with("time_min"));
  EXPECT_THAT(write("lost/dump.h5", 3, "a"), fails_with("does not exist"));
  host.run(3, 3);
  write("dump.h5", 3, "a")();
  EXPECT_THAT(folder.names(), testing::Contains("dump_000003.h5"));
}

TEST_P(OnBackend, AFailedSnapshotCostsNothingElse) {
  Recording good;
  Recording full{.capacity = 1};
  const SharedFolder folder;
  Snapping host(options());
  host.service.add_diagnostic("peak", "max(a)");
  host.service.add_output(record_into(good, "good"), every(1), {"peak"});
  host.service.add_output(record_into(full, "full"), every(1), {"peak"});
  add_snapshots(host.service, folder / "first.h5");
  add_snapshots(host.service, folder / "second.h5");
  host.run(0, 0);
  SharedFolder::change([&] { std::filesystem::create_directory(folder / "first_000005.h5"); });
  std::vector<std::string> errors;
  for (int step = 1; step < 9; ++step) {
    try {
      host.run(step, step);
    } catch (const Error& error) {
      errors.emplace_back(error.what());
    }
  }
  host.service.close();
  EXPECT_THAT(errors, testing::SizeIs(2));
  EXPECT_THAT(errors, testing::Contains(testing::HasSubstr("first_000005.h5")));
  EXPECT_EQ(folder.names().size(), 2 * (9 + 1));
  EXPECT_EQ(good.steps.size(), rank() == 0 ? 9 : 0);
}

}  // namespace
}  // namespace onepass::test

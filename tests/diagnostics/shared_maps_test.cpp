// Large maps are shared out among the ranks. Whatever a host sees must have the bits of one rank.

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>

#include "reductions/accumulators/sum.hpp"
#include "tests/grids/setting.hpp"

namespace onepass::test {
namespace {

/// A map along x and y is just large enough, and no rank count divides its entries.
const Grid map_grid{.cells = {131, 127, 4}};
const Geometry channel_geometry{.periodic = {{true, false, true}}, .make_ghosts = true};

const std::vector<std::string> map_diagnostics{
    "mean(a, by=(x, y))",
    "time_mean(mean(a*a, by=(y, x), where=a > 0))",
    "time_mean(mean([a, a*y, 1], by=(x, y)))",
    "[time_max(max(a, by=(y, x)), reset=true), cumsum(count(a > 0, by=(y, x)), over=x), mean(a)]",
    "rms(a - mean(a, by=(x, y)), by=(x, y))",
    "max(a - mean(a, by=(x, y))/rms(a - mean(a)))",
    "time_mean(mean(ddy(a), by=(x, y))) - y*mean(a, by=x)",
    "ddx(time_mean(mean(a, by=(x, y)))) + ddy(mean(a, by=(x, y)))",
    "mean(a*ddx(mean(a, by=(x, y))), by=y)",
    "time_mean(max(time_variance(mean(a, by=(x, y))), over=x))",
    "rate(slice(a, z=0.9))",
    "time_error(min(a, by=(x, y)))"};

/// A service with those diagnostics, and all that it has shown its host.
struct MapRun {
  MapRun(const Options& options, const Index3& cuts, MPI_Comm comm,
         const Geometry& geometry = channel_geometry)
      : host(options, map_grid, geometry, cuts, comm) {
    host.add("b", field);
    service.add_derived_field("a", "b*(step % 3 - 0.5) + b*b*step");
    for (std::size_t i = 0; i < map_diagnostics.size(); ++i)
      service.add_diagnostic(fmt::format("d{}", i), map_diagnostics[i]);
    service.add_diagnostic("rare", "sum(a, by=(y, x))");
    service.add_output(record_into(averages, "averages"), every(2));
    service.add_output(record_into(chosen, "chosen"),
                       every(1).when("min(max(a, by=(x, y)), over=(x, y)) < 9 and step == 1"),
                       {"rare"});
  }

  static double field(const Point3& p) {
    return std::sin(977 * p[0] + 311 * p[1] * p[1] + 53 * p[2]);
  }

  void sample(int first, int last) {
    for (int step = first; step <= last; ++step) service.sample({step, 0.25 * step * (step + 1)});
  }

  void note_latest() {
    for (std::size_t i = 0; i < map_diagnostics.size(); ++i)
      latest.push_back(bits(service.latest_values(fmt::format("d{}", i))));
  }

  /// The other run has one rank, so each rank has its rows.
  void expect_same_as(const MapRun& alone) const {
    ASSERT_EQ(latest.size(), alone.latest.size());
    for (std::size_t i = 0; i < latest.size(); ++i)
      EXPECT_TRUE(latest[i] == alone.latest[i]) << map_diagnostics[i % map_diagnostics.size()];
    if (rank() != 0) return;
    for (const auto output : {&MapRun::averages, &MapRun::chosen}) {
      ASSERT_EQ((this->*output).steps, (alone.*output).steps);
      for (std::size_t i = 0; i < (alone.*output).rows.size(); ++i)
        EXPECT_TRUE(bits((this->*output).rows[i]) == bits((alone.*output).rows[i])) << "row " << i;
    }
  }

  Recording averages;
  Recording chosen;
  std::vector<std::vector<std::uint64_t>> latest;
  Host host;
  Service& service = host.service;
};

/// Values over the whole range of exponents, so that the windows of a sum rise as it goes.
double of_any_size(const Index3& cell) {
  if (cell[0] == 7 && cell[2] < 2) return cell[1] % 2 == 0 || cell[2] == 0 ? inf : -inf;
  if (cell[0] == 9) return 0;
  const double reach = cell[1] % 2 == 0 ? 90 : 1000;
  return std::ldexp(noise(3)(cell), static_cast<int>(reach * noise(4)(cell)));
}

TEST_P(OnBackend, ASharedMapHasTheSumsOfItsColumns) {
  Scene scene(options(), map_grid, {3, 2, 4});
  scene.add("a", of_any_size);
  const Values map = scene.evaluate({"sum(a, by=(y, x))"})[0];
  Values expected;
  for (std::int64_t y = 0; y < map_grid.cells[1]; ++y) {
    for (std::int64_t x = 0; x < map_grid.cells[0]; ++x) {
      detail::SumItem item;
      for (std::int64_t z = 0; z < map_grid.cells[2]; ++z)
        detail::accumulators::Sum::add_one(item.words, of_any_size({x, y, z}));
      expected.push_back(detail::canonical(detail::sum_value(item.words)));
    }
  }
  EXPECT_TRUE(bits(map) == bits(expected));
}

TEST_P(OnBackend, SharedMapsHaveTheBitsOfOneRankForAnyBlocks) {
  const auto go = [](MapRun& run) {
    run.sample(0, 3);
    run.note_latest();
    run.service.close();
    run.note_latest();
  };
  MapRun alone(options(), {1, 1, 1}, MPI_COMM_SELF);
  go(alone);
  EXPECT_THAT(alone.averages.steps, testing::ElementsAre(0, 2, 3));
  EXPECT_THAT(alone.chosen.steps, testing::ElementsAre(1));
  Dice dice(ranks());
  // One block leaves ranks without any, and cuts along z give every rank a part of each entry.
  for (const Index3& cuts : {Index3{1, 1, 1}, {1, 1, 4}, {2 + dice.roll(5), 2 + dice.roll(5), 2}}) {
    SCOPED_TRACE(fmt::format("{} x {} x {} blocks", cuts[0], cuts[1], cuts[2]));
    MapRun shared(options(), cuts, MPI_COMM_WORLD);
    go(shared);
    shared.expect_same_as(alone);
  }
}

TEST_P(OnBackend, SharedMapsFollowLevelsAndRegrids) {
  const auto observe = [](MPI_Comm comm) {
    Host host(options(), map_grid, {.refinement = {{2, 2, 1}}}, {1, 1, 1}, comm);
    host.service.add_field("a");
    host.service.add_diagnostic("mean", "time_mean(mean(a*(1 + level), by=(x, y)))");
    host.service.add_diagnostic("most", "max(a - mean(a, by=(y, x)), by=(y, x))");
    std::vector<std::vector<std::uint64_t>> seen;
    Dice dice(5);
    for (int step = 0; step < 3; ++step) {
      std::vector<Box> boxes =
          blocks_of(map_grid, {1 + dice.roll(4), 1 + dice.roll(3), 1 + step % 2}, MPI_COMM_SELF);
      std::vector<int> levels(boxes.size());
      for (int i = 0; i < 3; ++i) {
        boxes.push_back({{80 * i + 2 * dice.roll(10), 2 * dice.roll(90), step},
                         {40, 2 + 2 * dice.roll(30), 2}});
        levels.push_back(1);
      }
      host.set_hierarchy(boxes, levels);
      host.service.set_field("a", host.store(MapRun::field));
      host.service.sample({step, 1.0 * step});
      for (const char* name : {"mean", "most"})
        seen.push_back(bits(host.service.latest_values(name)));
    }
    return seen;
  };
  EXPECT_TRUE(observe(MPI_COMM_WORLD) == observe(MPI_COMM_SELF));
}

/// Collective. A copy of a state that `lenders` have lent, cut at random and dealt out to `comm`.
ServiceState dealt_out(const ServiceState& lent, MPI_Comm lenders, MPI_Comm comm) {
  const auto memory = std::make_shared<std::vector<Values>>();
  ServiceState copy{lent.bytes, {}, memory};
  Dice dice(11);
  for (const StateArray& array : lent.arrays) {
    const View& own = array.pieces.at(0);
    std::int64_t length = own.box.first[0] + own.box.cells[0];
    MPI_Allreduce(MPI_IN_PLACE, &length, 1, MPI_INT64_T, MPI_MAX, lenders);
    Values& whole = memory->emplace_back(length);
    std::copy_n(static_cast<const double*>(own.data), own.box.cells[0], &whole[own.box.first[0]]);
    MPI_Allreduce(MPI_IN_PLACE, whole.data(), static_cast<int>(length), MPI_UINT64_T, MPI_BOR,
                  lenders);
    StateArray& dealt = copy.arrays.emplace_back(StateArray{array.name});
    for (std::int64_t end = length, first = 0; end > 0; end = first) {
      first = std::max<std::int64_t>(end - 1 - dice.roll(40000), 0);
      if (dice.roll(ranks()) != rank() && comm != MPI_COMM_SELF) continue;
      dealt.pieces.push_back(
          dense_view(Memory::host, &whole[first], {{first, 0, 0}, {end - first, 1, 1}}));
      dealt.levels.push_back(0);
    }
  }
  return copy;
}

TEST_P(OnBackend, SharedMapsResumeOnAnyRanksFromBytesOrFromPieces) {
  MapRun unbroken(options(), {1, 1, 1}, MPI_COMM_SELF);
  MapRun shared(options(), {2, 2, 2}, MPI_COMM_WORLD);
  for (MapRun* run : {&unbroken, &shared}) run->sample(0, 3);
  const std::string bytes = unbroken.service.save_state();
  EXPECT_TRUE(shared.service.save_state() == bytes);
  const ServiceState lent = shared.service.lend_state();
  EXPECT_LT(lent.bytes.size(), bytes.size() / 50);
  EXPECT_TRUE(lent.bytes == unbroken.service.lend_state().bytes);
  for (const StateArray& array : lent.arrays)
    EXPECT_LE(array.pieces.at(0).box.size(), 32 * (131 * 127 / ranks() + 1));
  const ServiceState for_one = dealt_out(lent, MPI_COMM_WORLD, MPI_COMM_SELF);
  const ServiceState for_all =
      dealt_out(unbroken.service.lend_state(), MPI_COMM_SELF, MPI_COMM_WORLD);
  unbroken.sample(4, 4);
  unbroken.note_latest();

  for (int way = 0; way < 3; ++way) {
    MapRun resumed(options(), {3, 1, 2}, way == 0 ? MPI_COMM_SELF : MPI_COMM_WORLD);
    way == 2 ? resumed.service.restore_state(bytes)
             : resumed.service.restore_state(way == 0 ? for_one : for_all);
    resumed.sample(3, 4);
    resumed.note_latest();
    EXPECT_TRUE(resumed.latest == unbroken.latest) << way;
  }

  // The saved values of step 3 make the closing row of a run that takes no sample of its own.
  MapRun closed(options(), {1, 2, 1}, MPI_COMM_WORLD);
  closed.service.restore_state(for_all);
  EXPECT_TRUE(closed.service.save_state() == bytes);
  closed.service.start();
  closed.service.close();
  shared.service.close();
  if (rank() == 0) {
    EXPECT_TRUE(bits(closed.averages.rows.at(0)) == bits(shared.averages.rows.at(2)));
  }
}

/// A service with one averaged map.
struct OneMap {
  explicit OneMap(const Options& options) : scene(options, map_grid, {ranks(), 1, 1}) {
    scene.add("a", noise(1));
    service.add_diagnostic("map", "time_mean(mean(a, by=(y, x)))");
    service.add_output(record_into(recording));
  }

  Recording recording;
  Scene scene;
  Service& service = scene.service;
};

TEST_P(OnBackend, AStateThatLacksAPartOfAMapIsRefused) {
  OneMap first(options());
  first.service.sample({0, 0});
  ServiceState lent = first.service.lend_state();
  const auto resume = [&] {
    OneMap second(options());
    second.service.restore_state(lent);
    second.service.start();
  };
  if (rank() == ranks() - 1) --lent.arrays.at(0).pieces[0].box.cells[0];
  EXPECT_THAT(resume, fails_with("a gap or an overlap"));
  if (rank() == ranks() - 1) lent.arrays[0].pieces[0].box.cells[0] += 2;
  EXPECT_THAT(resume, fails_with("must be doubles in host memory, within its 116459 x 1 x 1"));
  lent.arrays.clear();
  EXPECT_THAT(resume, fails_with("must be restored together with its arrays"));
}

TEST_P(OnBackend, AFailureBesideSharedMapsReachesEveryRank) {
  for (const bool of_the_sink : {false, true}) {
    OneMap run(options());
    run.service.sample({0, 0});
    if (of_the_sink) run.recording.capacity = 1;
    if (!of_the_sink && rank() == ranks() - 1) run.service.set_field("a", std::vector<View>{});
    EXPECT_THAT(
        [&] {
          for (int step = 1; step < 4; ++step) run.service.sample({step, 1.0 * step});
          run.service.flush();
        },
        fails_with<Error>(of_the_sink ? "the disk is full" : "has 0 views"));
  }
}

Service& with_averaged_maps(Service& service, int maps) {
  for (int i = 0; i < maps; ++i)
    service.add_diagnostic(fmt::format("d{}", i),
                           fmt::format("time_mean(sum(a*{}, by=(y, x)))", i + 1));
  return service;
}

TEST_P(OnBackend, ARankCountsOnlyItsShareOfTheMaps) {
  const auto need_on = [](MPI_Comm comm, int size) {
    Service service(comm, {.cells = {2048, 512, 8}}, options());
    service.add_field("a");
    const PlanSummary plan = with_averaged_maps(service, 70).plan();
    return static_cast<double>(plan.memory_per_rank) +
           static_cast<double>(plan.memory_over_ranks) / size;
  };
  const double alone = need_on(MPI_COMM_SELF, 1);
  EXPECT_THAT(alone / (70 * 2048 * 512), testing::AllOf(testing::Gt(140), testing::Lt(320)));
  EXPECT_LT(need_on(MPI_COMM_WORLD, ranks()), 1.5 * alone / ranks());
}

TEST_P(OnBackend, RanksAlongTheAveragedAxisCountAllEntriesThatTheyTouch) {
  if (ranks() == 1) GTEST_SKIP();
  const auto need_with = [](const Box& own) {
    Service service(MPI_COMM_WORLD, {.cells = {840, 840, 84}}, options());
    service.add_field("a");
    service.set_blocks({&own, 1});
    const PlanSummary plan = with_averaged_maps(service, 10).plan();
    return plan.memory_per_rank + plan.memory_over_ranks / ranks();
  };
  EXPECT_GT(need_with({{}, {840, 840, 84 / ranks()}}) - need_with({{}, {840, 840 / ranks(), 84}}),
            10 * 840 * 840 * 20);
}

TEST_P(OnBackend, MapsThatNoMemoryHoldsAreRefusedAtTheStart) {
  const auto start = [](const Index3& cells, const char* diagnostic) {
    Service service(MPI_COMM_WORLD, {.cells = cells}, options());
    service.add_diagnostic("map", diagnostic);
    service.start();
  };
  EXPECT_THAT(
      [&] {
        start({1 << 15, 1 << 14, 1}, "sum(x, by=(x, y))");
      },
      fails_with("a map has more than 268435456 entries"));
  EXPECT_THAT(
      [&] {
        start({1 << 14, 1 << 14, 1}, "sum(x, by=(x, y))^8 + t");
      },
      fails_with("more than 1073741824 values"));
  const double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE));
  if (bytes > 160 * 0x1p30) return;
  EXPECT_THAT(
      [&] {
        start({1 << 14, 1 << 14, 1}, "time_error(time_error(sum(x, by=(x, y))))");
      },
      fails_with("GiB of memory"));
}

TEST_P(OnBackend, HugeMapsHaveTheBitsOfFewerMaps) {
  const auto observe = [](int maps) {
    Recording recording;
    Scene scene(options(), {.cells = {400, 300, 3}}, {2, 1, 3});
    scene.add("b", of_any_size);
    scene.service.add_derived_field("a", "b*(step + 1)");
    with_averaged_maps(scene.service, maps).add_output(record_into(recording), every(2));
    for (int step = 0; step < 4; ++step) scene.service.sample({step, 1.0 * step});
    std::vector<std::vector<std::uint64_t>> seen{bits(scene.service.latest_values("d1"))};
    scene.service.close();
    for (const Values& row : recording.rows)
      seen.push_back(bits(std::span(row).first(2 * 400 * 300)));
    return seen;
  };
  static_assert(21 * 400 * 300 * detail::sum_words > detail::tuning::words_of_a_huge_plan);
  EXPECT_TRUE(observe(21) == observe(2));
}

}  // namespace
}  // namespace onepass::test

// Time functions of per-cell expressions. Most are held to the same function of a result that has
// an entry for each cell, which shares none of their formulas.

#include <fmt/core.h>

#include <cmath>
#include <random>

#include "reductions/backends/interface/device.hpp"
#include "reductions/base/blocks.hpp"
#include "tests/grids/setting.hpp"

namespace onepass::test {
namespace {

const Grid noisy_grid{.cells = {6, 5, 7}, .order = 2};

/// The steps have unequal lengths.
Clock uneven_clock(int step) { return {step, step + 0.3 * std::sin(step)}; }

std::string in_each_cell(const std::string& value) { return "mean(" + value + ", by=[z, y, x])"; }

/// A host whose fields u and v are new noise at every step.
struct Noisy {
  explicit Noisy(const Options& options, const Geometry& geometry = {}, int with_ghosts = 0,
                 const Index3& cuts = {2, 2, 3})
      : scene(options, noisy_grid, cuts), ghosts(with_ghosts) {
    service.set_geometry(geometry);
    service.add_field("u");
    service.add_field("v");
  }

  void set_fields(int step) {
    for (const int field : {0, 1}) {
      const Function repeating = [values = noise(2 * step + field)](Index3 cell) {
        for (int axis = 0; axis < 3; ++axis)
          cell[axis] = (cell[axis] + noisy_grid.cells[axis]) % noisy_grid.cells[axis];
        return values(cell);
      };
      service.set_field(field == 0 ? "u" : "v",
                        scene.store(repeating, {.ghosts = ghosts, .fill_ghosts = true}));
    }
  }

  void run(int first, int last) {
    for (int step = first; step <= last; ++step) {
      set_fields(step);
      service.sample(uneven_clock(step));
    }
  }

  Values values(const std::string& name) {
    const std::span<const double> latest = service.latest_values(name);
    return {latest.begin(), latest.end()};
  }

  /// Checks after every step that each pair of expressions agrees.
  void expect_equal(const std::vector<std::pair<std::string, std::string>>& pairs, int steps) {
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      service.add_diagnostic(fmt::format("a{}", i), pairs[i].first);
      service.add_diagnostic(fmt::format("b{}", i), pairs[i].second);
    }
    for (int step = 0; step < steps; ++step) {
      run(step, step);
      for (std::size_t i = 0; i < pairs.size(); ++i) {
        ASSERT_THAT(values(fmt::format("a{}", i)),
                    testing::Pointwise(testing::NanSensitiveDoubleNear(1e-12),
                                       values(fmt::format("b{}", i))))
            << pairs[i].first << " at step " << step;
      }
    }
  }

  Recording recording;
  Scene scene;
  Service& service = scene.service;
  int ghosts;
};

/// A time function of a field, beside that of the result which has the same values.
std::pair<std::string, std::string> both_ways(const std::string& function, const std::string& value,
                                              const std::string& keywords = "") {
  return {in_each_cell(function + "(" + value + keywords + ")"),
          function + "(" + in_each_cell(value) + keywords + ")"};
}

std::vector<std::pair<std::string, std::string>> every_kind_of(const std::string& value) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const char* function :
       {"time_mean", "time_integral", "time_min", "time_max", "time_variance"}) {
    for (const char* keywords : {"", ", from=2.5", ", reset=true"})
      pairs.push_back(both_ways(function, value, keywords));
  }
  return pairs;
}

/// A copy of a lent state in host memory, with every piece cut into its planes.
ServiceState copy_in_planes(const ServiceState& lent) {
  const auto memory = std::make_shared<std::vector<Values>>();
  ServiceState copy{lent.bytes, {}, memory};
  for (const StateArray& array : lent.arrays) {
    StateArray& own = copy.arrays.emplace_back(StateArray{array.name});
    for (std::size_t i = 0; i < array.pieces.size(); ++i) {
      View piece = array.pieces[i];
      Values& values = memory->emplace_back(piece.box.size());
      if (values.empty()) continue;
      detail::Device& device = detail::device_for(detail::backend_for(piece.memory));
      device.copy(values.data(), piece.data, values.size() * sizeof(double), nullptr);
      device.wait(nullptr);
      piece.data = values.data();
      piece.memory = Memory::host;
      for (std::int64_t z = 0; z < piece.box.cells[2]; ++z) {
        Box plane = piece.box;
        plane.first[2] += z;
        plane.cells[2] = 1;
        own.pieces.push_back(detail::part_of(piece, plane));
        own.levels.push_back(array.levels[i]);
      }
    }
  }
  return copy;
}

TEST_P(OnBackend, TimeFunctionsOfFieldsEqualThoseOfResults) {
  auto pairs = every_kind_of("u*v");
  pairs.push_back(both_ways("rate", "u^2"));
  pairs.push_back(both_ways("time_mean", "2*u^3*(v + t)"));
  pairs.push_back(both_ways("time_mean", "u - mean(u, by=y)"));
  pairs.push_back(both_ways("time_mean", "x*t"));
  pairs.emplace_back(
      in_each_cell("time_mean((u - time_mean(u, from=2))^2)"),
      "time_mean((" + in_each_cell("u") + " - time_mean(" + in_each_cell("u") + ", from=2))^2)");
  pairs.emplace_back("time_mean(mean(time_mean(u, from=2)))",
                     "time_mean(time_mean(mean(u), from=2))");
  Noisy(options()).expect_equal(pairs, 6);
}

TEST_P(OnBackend, TimeFunctionsOfFieldsLeaveOutMissingSamples) {
  Noisy host(options());
  host.service.add_field("w", host.scene.store([](const Index3& cell) { return cell[0] - 9.0; }));
  host.service.set_fill_value("w", -9);
  // The cells of the first plane have a value only when v is positive.
  host.expect_equal(every_kind_of("if(v > 0, u, w)"), 6);

  Noisy masked(options(), {.mask = "v > -0.5"});
  masked.expect_equal({{"sum(time_integral(u))", "sum(time_integral(if(v > -0.5, u, 0)))"}}, 4);
}

TEST_P(OnBackend, TimeErrorOfAFieldEqualsThatOfAResult) {
  Recording rows;
  Scene scene(options(), {.cells = {3, 2, 2}});
  scene.add("a", noise(1));
  scene.service.add_derived_field("u", "1e3 + sin(1e4*a*step^2)");
  const auto [of_field, of_result] = both_ways("time_error", "u");
  scene.service.add_diagnostic("of_field", of_field);
  scene.service.add_diagnostic("of_result", of_result);
  scene.service.add_output(record_into(rows), every(20));
  for (int step = 0; step <= 600; ++step) scene.service.sample(uneven_clock(step));
  scene.service.flush();
  if (rank() != 0) return;
  EXPECT_TRUE(std::isnan(rows.rows[1][0]));
  EXPECT_NEAR(rows.rows.back()[0], std::sqrt(0.5 / 600), 0.01);
  for (const Values& row : rows.rows) {
    EXPECT_THAT(Values(row.begin(), row.begin() + 12),
                testing::Pointwise(testing::NanSensitiveDoubleNear(1e-12),
                                   Values(row.begin() + 12, row.end())));
  }
}

TEST_P(OnBackend, VarianceOfAFieldKeepsItsDigits) {
  Noisy host(options());
  host.expect_equal({{in_each_cell("time_variance(1e12 + round(u*1024)/1024)"),
                      in_each_cell("time_variance(round(u*1024)/1024)")}},
                    5);
}

TEST_P(OnBackend, AveragedFieldsHaveNeighbours) {
  const std::vector<std::pair<std::string, std::string>> pairs{
      {"mean(ddx(time_mean(u))*v)", "mean(time_mean(ddx(u))*v)"},
      {"rms(ddz(ddy(time_mean(u*v))))", "rms(time_mean(ddz(ddy(u*v))))"},
      {"ddy(mean(time_mean(u), by=y))", "time_mean(mean(ddy(u), by=y))"},
      {"spectrum(time_mean(u), along=x)", "spectrum(time_mean(u + 0), along=x)"},
      {"mean(time_mean(u), of=spot)", "time_mean(mean(u, of=spot))"}};
  const auto check = [&](const Geometry& geometry, int ghosts, const Index3& cuts, auto more) {
    Noisy host(options(), geometry, ghosts, cuts);
    host.service.add_points("spot", {Points::List{{"[0.02, 0.5, 0.99]", "[0.4, 0.45, 0.5]"}}});
    more.insert(more.end(), pairs.begin(), pairs.end());
    host.expect_equal(more, 3);
  };
  const std::vector<std::pair<std::string, std::string>> mixed{
      {"rms(lap(u - time_mean(u)))", "rms(lap(u) - time_mean(lap(u)))"}};
  check({}, 1, {2, 2, 3}, mixed);
  check({.periodic = {{true, false, true}}, .make_ghosts = true}, 0, {1, 2, 2}, mixed);

  // The host's ghost cells beyond a wall have no history, so there a derivative is one-sided.
  Noisy walled(options(), {.periodic = all_walls}, 1);
  walled.expect_equal({{"max(abs(ddy(time_mean(y^2 + 0*u)) - 2*y))", "0*mean(u)"}}, 2);
}

TEST_P(OnBackend, ManyAveragedFieldsShareTheirFactors) {
  Noisy host(options());
  for (const char* value : {"u", "v", "u*u", "u*v", "v^2"})
    host.service.add_derived_field(fmt::format("m{}", detail::new_version()),
                                   fmt::format("time_mean({})", value));
  host.set_fields(0);
  const PlanSummary plan = host.service.plan();
  EXPECT_EQ(plan.passes, 1);
  EXPECT_THAT(plan.buffers, testing::Contains(testing::Field(&PlanSummary::Buffer::name,
                                                             "7 arrays of averaged fields")));
  EXPECT_GE(plan.memory_over_ranks, 7 * 8 * 6 * 5 * 7);

  std::vector<std::pair<std::string, std::string>> pairs;
  for (int i = 1; i < 40; ++i)
    pairs.emplace_back(fmt::format("mean(time_mean({}*u*v))", i),
                       fmt::format("time_mean(mean({}*u*v))", i));
  Noisy(options()).expect_equal(pairs, 3);
}

TEST_P(OnBackend, AveragedFieldsServeStoresAndTriggers) {
  Noisy host(options());
  const std::vector<View> out = host.scene.store(noise(0));
  host.service.add_field("out", out);
  host.service.add_derived_field("U", "time_mean(u)");
  const std::string window = "time_mean(u, reset=true)";
  host.service.add_trigger("short", every(2), {window});
  host.service.add_trigger("long", every(4), {window});
  const Watch stored = host.service.watch("mean(out)");
  for (const char* from : {"0", "3.5", "5.5"})
    host.service.add_diagnostic(fmt::format("from{}", from[0]),
                                fmt::format("time_mean(mean(u), from={})", from));
  host.run(0, 8);
  const auto mean_of = [&](Expression value, const char* trigger) {
    value.trigger = trigger;
    host.service.store(value, out, uneven_clock(8));
    host.service.sample(uneven_clock(8));
    return host.service.latest(stored);
  };
  EXPECT_NEAR(mean_of("U", ""), host.service.latest("from0"), 1e-15);
  EXPECT_NEAR(mean_of("time_mean(u)", ""), host.service.latest("from0"), 1e-15);
  EXPECT_NEAR(mean_of(window, "long"), host.service.latest("from3"), 1e-15);
  EXPECT_NEAR(mean_of(window, "short"), host.service.latest("from5"), 1e-15);
  Expression of_long = window;
  of_long.trigger = "long";
  EXPECT_THAT(host.service.period_of(of_long),
              testing::Optional(
                  testing::FieldsAre("time: mean", uneven_clock(4).time, uneven_clock(8).time)));
  EXPECT_FALSE(host.service.period_of("u - U"));
  EXPECT_THAT([&] { mean_of("time_max(u)", ""); }, fails_with("define it as a derived field"));
  EXPECT_THAT([&] { static_cast<void>(host.service.save_state()); },
              fails_with("save the state to a file"));
}

TEST_P(OnBackend, AveragedFieldsKeepTheirBitsThroughMovesAndResumes) {
  const auto define = [](Noisy& host) {
    host.service.add_diagnostic(
        "all", in_each_cell("time_mean(u*v) + time_variance(u, from=1.5) + time_max(v)"));
  };
  Noisy unbroken(options());
  define(unbroken);
  unbroken.run(0, 8);

  Noisy first(options(), {}, 0, {3, 1, 2});
  define(first);
  first.run(0, 2);
  first.scene.boxes = blocks_of(noisy_grid, {1, 4, 1});
  first.service.set_blocks(first.scene.boxes);
  first.run(3, 5);
  const ServiceState saved = copy_in_planes(first.service.lend_state());

  Noisy second(options(), {}, 0, {2, 3, 1});
  define(second);
  second.service.restore_state(saved);
  second.run(4, 8);
  EXPECT_EQ(bits(second.values("all")), bits(unbroken.values("all")));

  Noisy from_bytes(options());
  define(from_bytes);
  from_bytes.service.restore_state(saved.bytes);
  EXPECT_THAT([&] { from_bytes.run(5, 5); }, fails_with("lacks the arrays"));
  Noisy late(options());
  late.service.add_diagnostic("late", "max(time_mean(u, from=1))");
  late.service.restore_state(saved);
  EXPECT_THAT([&] { late.run(5, 5); }, fails_with("was not kept from its start"));
}

TEST_P(OnBackend, ALastRowBetweenSamplesTakesOneThatALongerRunForgets) {
  const auto pairs = every_kind_of("u*v");
  const auto define = [&](Noisy& host) {
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      host.service.add_diagnostic(fmt::format("a{}", i), pairs[i].first);
      host.service.add_diagnostic(fmt::format("b{}", i), pairs[i].second);
    }
    host.service.add_output(record_into(host.recording), every(4), {}, rows());
  };
  Noisy unbroken(options());
  define(unbroken);
  unbroken.run(0, 8);

  Noisy first(options(), {}, 0, {3, 1, 2});
  define(first);
  first.run(0, 5);
  first.set_fields(6);
  first.service.sample({6, uneven_clock(6).time, 0, true});
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    EXPECT_THAT(first.values(fmt::format("a{}", i)),
                testing::Pointwise(testing::DoubleNear(1e-12), first.values(fmt::format("b{}", i))))
        << pairs[i].first;
  }
  Noisy resumed(options());
  define(resumed);
  resumed.service.restore_state(copy_in_planes(first.service.lend_state()));
  resumed.run(6, 8);
  first.scene.boxes = blocks_of(noisy_grid, {1, 4, 1});
  first.service.set_blocks(first.scene.boxes);
  first.run(7, 8);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const std::string name = fmt::format("a{}", i);
    EXPECT_EQ(bits(resumed.values(name)), bits(unbroken.values(name))) << pairs[i].first;
    EXPECT_EQ(bits(first.values(name)), bits(unbroken.values(name))) << pairs[i].first;
  }
}

TEST_P(OnBackend, AveragedFieldsAreConservedByRegrids) {
  for (const int seed : {1, 2, 3, 7, 10}) {
    const Setting setting = random_setting(seed);
    const Box whole{setting.grid.origin, setting.grid.cells};
    Box fine = whole;
    for (int axis = 0; axis < 3; ++axis) fine.cells[axis] *= setting.geometry.refinement[0][axis];
    const auto run = [&](MPI_Comm comm) {
      Host host(options(), setting.grid, setting.geometry, {1, 1, 1}, comm);
      host.service.add_field("u");
      host.service.add_diagnostic("of_field", "integral(time_mean(u*u))");
      host.service.add_diagnostic("of_result", "time_mean(integral(u*u))");
      host.service.add_diagnostic("shape", "integral(time_mean(u*u)^2*x)");
      for (int step = 0; step < 6; ++step) {
        if (step % 3 == 1) host.set_hierarchy(setting.boxes, setting.levels);
        if (step % 3 != 1) host.set_hierarchy({step == 3 ? fine : whole}, {step == 3 ? 1 : 0});
        host.service.set_field("u", host.store([&](const Point3& p) {
          return std::sin(step + 3 * p[0] * p[1] + p[2]);
        }));
        host.service.sample(uneven_clock(step));
        EXPECT_NEAR(host.service.latest("of_field"), host.service.latest("of_result"), 1e-13)
            << "seed " << seed << ", step " << step;
      }
      return host.service.latest("shape");
    };
    EXPECT_EQ(run(MPI_COMM_WORLD), run(MPI_COMM_SELF));
  }
}

TEST_P(OnBackend, CellsThatAppearInAPartialGridHaveNoHistory) {
  Scene scene(options(), {.cells = {4, 1, 1}, .partial = true});
  scene.service.add_field("u");
  scene.service.add_diagnostic("mean", "mean(time_mean(u), by=x)");
  for (int step = 0; step < 2; ++step) {
    scene.boxes.assign(rank() == step % ranks() ? 1 : 0, {{step, 0, 0}, {2, 1, 1}});
    scene.service.set_blocks(scene.boxes);
    scene.service.set_field("u", scene.store([&](const Index3&) { return 1.0 + step; }));
    scene.service.sample(uneven_clock(step));
  }
  EXPECT_THAT(scene.service.latest_values("mean"),
              testing::ElementsAre(testing::IsNan(), 1.5, testing::IsNan(), testing::IsNan()));
}

TEST(TimeFields, FaultsAreNamed) {
  const auto plan = [](const std::string& field, const Geometry& geometry = {}) {
    return [=] {
      Service service(MPI_COMM_SELF, noisy_grid);
      service.set_geometry(geometry);
      service.add_field("u");
      service.add_derived_field("f", field);
      static_cast<void>(service.plan());
    };
  };
  EXPECT_THAT(plan("time_mean(u, reset=true)"), fails_with("exactly one output"));
  EXPECT_THAT(plan("time_max(time_mean(u, reset=true))"), fails_with("finished only in a row"));
  EXPECT_THAT(plan("time_mean(u - time_mean(mean(u)))"), fails_with("time function of a result"));
  EXPECT_THAT(plan("ddx(time_mean(u))", {.refinement = {{2, 2, 2}}}),
              fails_with("time_mean(ddx(u))"));
}

}  // namespace
}  // namespace onepass::test

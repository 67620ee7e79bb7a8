// What a C host adds of its own: sinks, watches, built-ins and settings.

#include <filesystem>
#include <fstream>

#include "onepass.h"
#include "tests/support/folder.hpp"

namespace onepass::test {
namespace {

class CHost : public testing::Test {
 protected:
  void SetUp() override { open(); }
  void TearDown() override { onepass_close(service); }

  void open() { ok(onepass_create(MPI_COMM_SELF, &box, nullptr, nullptr, nullptr, &service)); }
  static void ok(int status) { EXPECT_EQ(status, ONEPASS_OK) << onepass_last_error(); }
  static void fails(int status, int expected, const char* cause) {
    EXPECT_EQ(status, expected);
    EXPECT_THAT(onepass_last_error(), testing::HasSubstr(cause));
  }

  onepass_box box{{0, 0, 0}, {3, 2, 1}};
  onepass_service* service = nullptr;
};

struct Heard {
  Values values;
  std::string words;
};

onepass_sink sink_into(Heard& heard) {
  return {.context = &heard,
          .append = [](void* to, const onepass_layout* layout, int64_t step,
                       double /*time*/) -> const char* {
            const onepass_column& map = layout->columns[0];
            static_cast<Heard*>(to)->values.assign(map.values, map.values + map.size);
            static_cast<Heard*>(to)->words += std::to_string(step) + " ";
            return nullptr;
          },
          .open = [](void* to, const onepass_layout* layout) -> const char* {
            const onepass_column& map = layout->columns[0];
            std::string& words = static_cast<Heard*>(to)->words;
            for (int i = 0; i < map.rank; ++i)
              words += map.dimensions[i] + std::to_string(map.shape[i]) + " ";
            if (layout->resumed != 0) words += "after" + std::to_string(layout->resume_after) + " ";
            return nullptr;
          },
          .close = [](void* to) -> const char* {
            static_cast<Heard*>(to)->words += "closed ";
            return nullptr;
          }};
}

TEST_F(CHost, SnapshotsOfMeansResumeFromAFile) {
  const SharedFolder folder;
  const std::string flow = folder / "flow.h5";
  const std::string state = folder / "state.h5";
  for (const int first : {0, 2}) {
    ok(onepass_add_derived_field(service, "m", "time_mean(ix + t)"));
    ok(onepass_add_diagnostic(service, "top", "max(m)", nullptr, nullptr));
    fails(onepass_add_snapshots(service, flow.c_str(), 4, 0, "m", ONEPASS_INT32, 0, 0, nullptr, 0,
                                nullptr),
          ONEPASS_BAD_INPUT, "ONEPASS_FLOAT32");
    ok(onepass_add_snapshots(service, flow.c_str(), 4, 0, "m", ONEPASS_FLOAT32, 0, 0, nullptr, 0,
                             "t > 0"));
    if (first > 0) ok(onepass_restore_state_file(service, state.c_str()));
    for (int step = first; step <= first + 2; ++step)
      ok(onepass_sample(service, step, step, 1, 0, nullptr));
    if (first == 0)
      ok(onepass_write_snapshot(service, flow.c_str(), nullptr, ONEPASS_FLOAT64, 2, 2, 1, nullptr));
    ok(onepass_save_state_file(service, state.c_str()));
    double top = 0;
    ok(onepass_latest(service, "top", &top));
    EXPECT_DOUBLE_EQ(top, 2 + (first + 2) / 2.0);
    ok(onepass_close(service));
    open();
  }
  EXPECT_THAT(folder.names(),
              testing::ElementsAre("flow.xdmf", "flow_000002.h5", "flow_000004.h5", "state.h5"));
}

TEST_F(CHost, ASinkHearsItsRowsAndIsResumed) {
  Heard heard;
  const onepass_sink sink = sink_into(heard);
  std::string state;
  for (const int first : {0, 2}) {
    ok(onepass_add_builtin(service, "map", "sum(10*iy + ix + t, by=(y, x))", "m", nullptr));
    ok(onepass_enable_builtin(service, "map", nullptr, nullptr));
    ok(onepass_add_sink(service, "log", &sink, 2, 0, "map", 0, 0));
    if (first > 0) ok(onepass_restore_state(service, state.c_str()));
    for (int step = first; step <= first + 2; ++step)
      ok(onepass_sample(service, step, 100 * step, 1, 0, nullptr));
    const char* saved = nullptr;
    ok(onepass_save_state(service, &saved));
    state = saved;
    ok(onepass_close(service));
    open();
  }
  EXPECT_EQ(heard.words, "y2 x3 0 2 closed y2 x3 after2 4 closed ");
  EXPECT_EQ(heard.values, (Values{400, 401, 402, 410, 411, 412}));
}

TEST_F(CHost, ASinksFaultIsAnErrorAndItCannotCloseItsService) {
  onepass_sink sink{.context = service};
  fails(onepass_add_sink(service, "log", &sink, 1, 0, nullptr, 0, 0), ONEPASS_BAD_INPUT, "append");
  sink.append = [](void* own, const onepass_layout*, int64_t, double) -> const char* {
    return onepass_close(static_cast<onepass_service*>(own)) != 0 ? onepass_last_error() : nullptr;
  };
  ok(onepass_add_sink(service, "log", &sink, 1, 0, nullptr, 0, 0));
  ok(onepass_add_diagnostic(service, "now", "t", nullptr, nullptr));
  ok(onepass_sample(service, 0, 0, 0, 0, nullptr));
  fails(onepass_flush(service), ONEPASS_FAILED, "log: a sink may not call its service");
}

TEST_F(CHost, WatchesPlansTabulatesAndReplays) {
  int watch = -1;
  ok(onepass_watch(service, "max(ix) + t", &watch));
  ok(onepass_add_diagnostic(service, "spread", "stddev(x)", nullptr, nullptr));
  std::int64_t passes = 0;
  ok(onepass_plan_number(service, "passes", &passes));
  EXPECT_EQ(passes, 2);
  fails(onepass_plan_number(service, "pases", &passes), ONEPASS_BAD_INPUT, "mean 'passes'");
  const char* const* names = nullptr;
  int count = 0;
  ok(onepass_plan_names(service, "diagnostics", &names, &count));
  EXPECT_THAT(std::vector<std::string>(names, names + count), testing::ElementsAre("spread"));
  Values table(6);
  ok(onepass_tabulate(service, "ix + 10*iy*t", &box, table.data(), 6, 0, 2, 0));
  EXPECT_EQ(table, (Values{0, 1, 2, 20, 21, 22}));
  for (const int step : {7, 3}) {
    double value = 0;
    ok(onepass_replay(service, step, step, 0, nullptr));
    ok(onepass_latest_watch(service, watch, &value));
    EXPECT_EQ(value, 2 + step);
  }
}

TEST_F(CHost, ReadsItsOwnSettingsBesideTheDiagnostics) {
  const char* path = "c_hosts_test.yaml";
  std::ofstream(path) << "constants: {n: 4}\nown: {sizes: [1, 2*n], fast: yes, name: a b}\n"
                         "diagnostics: {cells: sum(n)}\n";
  onepass_input* input = nullptr;
  const std::array settings{"output=[]"};
  ok(onepass_open_input(MPI_COMM_SELF, path, settings.data(), 1, &input));
  std::filesystem::remove(path);
  int count = 0;
  int fast = 0;
  std::int64_t size = 0;
  double value = 0;
  const char* name = nullptr;
  ok(onepass_input_count(input, "own.sizes", &count));
  ok(onepass_input_flag(input, "own.fast", &fast));
  ok(onepass_input_integer(input, "own.sizes.1", 1, &size));
  ok(onepass_input_text(input, "own.name", &name));
  EXPECT_EQ(std::tuple(count, fast, size, std::string(name)), std::tuple(2, 1, 8, "a b"));
  fails(onepass_input_number(input, "own.sizes.2", &value), ONEPASS_BAD_INPUT, "no item 2");
  fails(onepass_load_input(service, input, nullptr), ONEPASS_BAD_INPUT, "own");
  ok(onepass_load_input(service, input, "own"));
  onepass_close_input(input);
  ok(onepass_sample(service, 0, 0, 0, 0, nullptr));
  ok(onepass_latest(service, "cells", &value));
  EXPECT_EQ(value, 24);
  EXPECT_FALSE(std::filesystem::exists("c_hosts_test.h5"));
}

TEST_F(CHost, HasParticlesInStructsAndPoints) {
  struct Atom {
    double speed;
    std::int64_t tag;
  };
  const std::array<Atom, 3> atoms{{{1, 7}, {5, (std::int64_t{1} << 62U) + 1}, {9, -1}}};
  const auto views = [&](int count, std::int64_t stride = sizeof(Atom)) {
    return std::array{
        onepass_column_view(&atoms[0].speed, ONEPASS_FLOAT64, ONEPASS_HOST, count, stride),
        onepass_column_view(&atoms[0].tag, ONEPASS_INT64, ONEPASS_HOST, count, stride)};
  };
  fails(onepass_add_particles(service, "atoms", "speed id", nullptr, 0, nullptr, 2),
        ONEPASS_BAD_INPUT, "a view of each column");
  ok(onepass_add_particles(service, "atoms", "speed id", views(0).data(), 2, "id > 0", 2));
  ok(onepass_add_points(service, "masts", "{at: [[0.25, 0.5], [0.5, 0.5]]}"));
  ok(onepass_add_diagnostic(service, "fastest", "argmax(speed, of=atoms)", nullptr, nullptr));
  ok(onepass_add_diagnostic(service, "across", "sum(x, of=masts)", nullptr, nullptr));
  fails(onepass_set_particles(service, "atoms", views(3, 12).data(), 2), ONEPASS_BAD_INPUT,
        "a multiple of the size");
  ok(onepass_set_particles(service, "atoms", views(3).data(), 2));
  ok(onepass_sample(service, 0, 0, 0, 0, nullptr));
  const double* values = nullptr;
  std::int64_t count = 0;
  ok(onepass_latest_values(service, "fastest", &values, &count));
  ASSERT_EQ(count, 5);
  EXPECT_EQ(values[0], 5);
  EXPECT_EQ(std::bit_cast<std::int64_t>(values[4]), atoms[1].tag);
  ok(onepass_latest_values(service, "across", &values, &count));
  EXPECT_EQ(values[0], 0.75);
}

}  // namespace
}  // namespace onepass::test

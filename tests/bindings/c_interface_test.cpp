#include <filesystem>
#include <numeric>
#include <utility>

#include "onepass.h"
#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// A 4 x 3 grid whose indices start at 10 and 20, held as floats with one ghost cell.
class CInterface : public testing::Test {
 protected:
  void SetUp() override {
    std::iota(values.begin(), values.end(), 0.0F);
    open();
  }
  void TearDown() override { EXPECT_EQ(onepass_close(service), ONEPASS_OK); }

  void open() {
    ok(onepass_create(MPI_COMM_SELF, &box, nullptr, nullptr, "order=2, sums=fast", &service));
    ok(onepass_add_field(service, "a", &view, 1));
  }

  static void ok(int status) { EXPECT_EQ(status, ONEPASS_OK) << onepass_last_error(); }

  static void refused(int status, const char* cause) {
    EXPECT_EQ(status, ONEPASS_BAD_INPUT);
    EXPECT_THAT(onepass_last_error(), HasSubstr(cause));
  }

  Values latest(const char* name) {
    const double* first = nullptr;
    std::int64_t count = 0;
    ok(onepass_latest_values(service, name, &first, &count));
    return {first, first + count};
  }

  std::array<float, 30> values{};
  onepass_box box{{10, 20, 0}, {4, 3, 1}};
  onepass_view view = onepass_dense_view(values.data(), ONEPASS_FLOAT32, ONEPASS_HOST, &box,
                                         Index3{1, 1, 0}.data());
  onepass_service* service = nullptr;
};

TEST_F(CInterface, TakesFunctionsAndSets) {
  ok(onepass_add_function(service, "pair(e)", "[e, 2*e]"));
  ok(onepass_include(service, "hydro"));
  refused(onepass_include(service, "hydra"), "did you mean 'hydro'");
  for (const char* name : {"u", "v", "w"}) ok(onepass_add_constant(service, name, "2"));
  ok(onepass_add_diagnostic(service, "both", "pair(kinetic_energy)", nullptr, nullptr));
  ok(onepass_sample(service, 0, 0, 0, 0, nullptr));
  EXPECT_THAT(latest("both"), ElementsAre(6, 12));
}

TEST_F(CInterface, DefinesSamplesAndChanges) {
  ok(onepass_add_constant(service, "two", "1 + 1"));
  ok(onepass_add_parameter(service, "level", 13));
  ok(onepass_add_derived_field(service, "b", "two*a"));
  ok(onepass_add_diagnostic(service, "rows", "sum(b, by=y)", "m", nullptr));
  ok(onepass_add_diagnostic(service, "high", "count(a > level)", nullptr, nullptr));
  ok(onepass_add_diagnostic(service, "slope", "mean(ddx(a))", nullptr, nullptr));
  ok(onepass_set_stop(service, "high == 0"));
  Index3 ghosts{};
  ok(onepass_ghosts(service, ghosts.data()));
  EXPECT_THAT(ghosts, ElementsAre(1, 0, 0));
  ok(onepass_start(service));
  ok(onepass_sample(service, 0, 0, 0, 0, nullptr));
  EXPECT_THAT(latest("rows"), ElementsAre(68, 116, 164));
  EXPECT_THAT(latest("slope"), ElementsAre(4));
  double high = 0;
  ok(onepass_latest(service, "high", &high));
  EXPECT_EQ(high, 7);

  ok(onepass_set_parameter(service, "level", 99));
  ok(onepass_set_blocks(service, &box, 1));
  view.strides[1] = 0;
  ok(onepass_set_field(service, "a", &view, 1));
  ok(onepass_sample(service, 1, 1, 1, 0, nullptr));
  EXPECT_THAT(latest("rows"), ElementsAre(68, 68, 68));
  int stop = 0;
  ok(onepass_should_stop(service, &stop));
  EXPECT_EQ(stop, 1);
}

TEST_F(CInterface, WritesRowsAtListedTimesAtWhichAConditionHolds) {
  std::vector<std::int64_t> steps;
  onepass_sink sink{};
  sink.context = &steps;
  sink.append = [](void* context, const onepass_layout*, std::int64_t step, double) -> const char* {
    static_cast<std::vector<std::int64_t>*>(context)->push_back(step);
    return nullptr;
  };
  const std::array times{1.5, 3.0, 4.5};
  ok(onepass_add_diagnostic(service, "now", "t", nullptr, nullptr));
  EXPECT_EQ(onepass_add_selective_sink(service, "log", &sink, 1, 0, nullptr, 0, 0, times.data(), 3,
                                       nullptr),
            ONEPASS_BAD_INPUT);
  ok(onepass_add_selective_sink(service, "log", &sink, 0, 0, nullptr, 0, 0, times.data(), 3,
                                "now != 3"));
  for (int step = 0; step <= 6; ++step)
    ok(onepass_sample(service, step, step, 1, step == 6 ? 1 : 0, nullptr));
  ok(onepass_flush(service));
  EXPECT_THAT(steps, ElementsAre(2, 5));
}

TEST_F(CInterface, SavesAndRestoresItsState) {
  const std::string file = testing::TempDir() + "onepass_c_" + std::to_string(getpid()) + ".h5";
  const auto define = [&] {
    ok(onepass_add_diagnostic(service, "area", "time_integral(t)", nullptr, nullptr));
    ok(onepass_add_sampled_output(service, file.c_str(), 2, 0, "area", ONEPASS_ROWS, 0));
  };
  define();
  for (int step = 0; step <= 2; ++step) ok(onepass_sample(service, step, step, 1, 0, nullptr));
  ok(onepass_flush(service));
  const char* text = nullptr;
  ok(onepass_save_state(service, &text));
  const std::string state = text;
  ok(onepass_close(service));

  open();
  define();
  ok(onepass_restore_state(service, state.c_str()));
  for (int step = 2; step <= 4; ++step) ok(onepass_sample(service, step, step, 1, 0, nullptr));
  EXPECT_THAT(latest("area"), ElementsAre(8));
  int due = 1;
  ok(onepass_due(service, 5, 5, 1, 0, &due));
  EXPECT_EQ(due, 0);
  ok(onepass_close(std::exchange(service, nullptr)));
  EXPECT_TRUE(std::filesystem::remove(file));
}

TEST_F(CInterface, FaultsAreStatusesWithMessages) {
  onepass_service* other = service;
  refused(onepass_create(MPI_COMM_SELF, &box, nullptr, nullptr, "sums=fats", &other), "sums=fast");
  EXPECT_EQ(other, nullptr);
  refused(onepass_create(MPI_COMM_SELF, nullptr, nullptr, nullptr, nullptr, &other), "null");
  refused(onepass_start(nullptr), "null");
  refused(onepass_add_constant(service, nullptr, "1"), "null");
  refused(onepass_add_output(service, "run.h5", 1, 1, nullptr), "either");
  refused(onepass_load(service, "absent.yaml"), "absent.yaml");
  view.type = 7;
  refused(onepass_set_field(service, "a", &view, 1), "unknown type");
  ok(onepass_add_output(service, "/absent/run.h5", 1, 0, nullptr));
  EXPECT_EQ(onepass_start(service), ONEPASS_FAILED);
}

}  // namespace
}  // namespace onepass::test

// A kind of step and a kind of domain that the library does not have, run by its one runner.

#include <numeric>

#include "reductions/plan/compiled_passes.hpp"
#include "reductions/plan/runner.hpp"
#include "reductions/statistics/statistics.hpp"
#include "tests/support/scene.hpp"

namespace onepass::detail {
namespace {

using test::OnBackend;

/// A new kind of step, which copies a list of numbers into a buffer.
class UploadStep final : public Step {
 public:
  UploadStep(const std::vector<double>& numbers, const Buffer& column)
      : numbers_(numbers), column_(column) {
    activities = {{"upload", "of a list", {}, {&column}}};
  }

  void start(const Run& run) override {
    if (numbers_.empty()) throw Error("the list is gone");
    device_for(column_.backend).copy(column_.data, numbers_.data(), column_.bytes, run.stream);
  }

 private:
  const std::vector<double>& numbers_;
  const Buffer& column_;
};

/// A new kind of domain: the rows of a table with one column.
Domain& add_rows(Plan& plan, Buffer& column, std::int64_t rows) {
  const Box box{{}, {rows, 1, 1}};
  Domain& domain = plan.add(Domain("the rows", Blocks{.boxes = {box}}));
  domain.place(0, column, {append_box(column, box, Type::float64, {0, 1, 2})});
  return domain;
}

TEST_P(OnBackend, TheRunnerTakesANewStepAndANewDomain) {
  constexpr std::int64_t rows = 1000;
  std::vector<double> numbers(rows);
  std::iota(numbers.begin(), numbers.end(), 1.0);
  Graph graph(Grid{.cells = {rows, 1, 1}});
  const NodeId total = statistics::sum(graph, {.value = graph.field(0)});
  CompiledPasses passes(graph, plan_passes(graph, {.results = {total}}), GetParam(),
                        {.types = {Type::float64}});

  Plan plan;
  Buffer& column = plan.add({"column", Lifetime::temporary, GetParam(), memory_of(GetParam())});
  Domain& table = add_rows(plan, column, rows);
  plan.add<UploadStep>(numbers, column);
  passes.add_to(plan, [&](std::size_t) -> Domain& { return table; });
  EXPECT_THAT(plan.describe(),
              testing::ElementsAre("upload 1 of a list: writes column",
                                   "pass 1 over the rows: reads column; gathers 1 sum"));

  Workspace workspace;
  workspace.admit(plan);
  Runner runner(workspace);
  const auto run = [&] {
    runner.run_now(plan, {});
    passes.executor().values.finish({});
    return passes.executor().values[total][0];
  };
  EXPECT_EQ(run(), 500500);
  numbers.clear();
  EXPECT_THAT(run, test::fails_with<Error>("the list is gone"));
  numbers.assign(rows, 2);
  EXPECT_EQ(run(), 2000);
}

TEST(Workspace, BuffersShareMemoryUnlessTheirUsesOverlap) {
  const std::vector<double> unread;
  const auto bytes_for = [&](const std::vector<std::size_t>& uses) {
    Plan plan;
    for (const char* name : {"a", "b", "c"})
      plan.add({name, Lifetime::temporary, Backend::cpu, Memory::host, 1024});
    for (const std::size_t buffer : uses) plan.add<UploadStep>(unread, plan.buffers[buffer]);
    return lay_out_temporaries(plan).at({Backend::cpu, Memory::host});
  };
  EXPECT_EQ(bytes_for({0, 1, 2}), 1024);
  EXPECT_EQ(bytes_for({0, 1, 0, 2}), 2048);
  EXPECT_EQ(bytes_for({0, 1, 2, 1, 0}), 3072);
}

}  // namespace
}  // namespace onepass::detail

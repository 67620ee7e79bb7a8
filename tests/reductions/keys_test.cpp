// Every accumulator under every mix of keys, straight on the engine, against loops over the cells.

#include <algorithm>
#include <cmath>

#include "reductions/runtime/grid_plan.hpp"
#include "reductions/statistics/statistics.hpp"
#include "tests/support/scene.hpp"

namespace onepass::detail {
namespace {

using test::OnBackend;

TEST_P(OnBackend, AnyAccumulatorTakesAnyKeys) {
  const Grid grid{.cells = {35, 6, 9}};
  // Whole numbers, so that sums are exact. In bins of width 2 from -8, some fall outside.
  const test::Function value = [](const Index3& cell) {
    return std::round(10 * test::noise(1)(cell));
  };
  const auto bin_of = [](double v) { return v < -8 ? 8 : v > 8 ? 9 : std::min(int(v + 8) / 2, 7); };
  test::Scene scene(options(), grid);
  const Blocks blocks{scene.boxes, {scene.store(value)}};

  Graph graph(grid);
  const NodeId a = graph.field(0);
  const std::array keys{graph.plane(0), graph.plane(1), graph.plane(2),
                        graph.bin(a, 8, -8, 8, false), no_node};
  const std::vector<std::pair<int, int>> mixes{{1, 0}, {0, 2}, {2, 1}, {3, 4}, {1, 3}, {3, 0}};
  Work work;
  for (const auto& [slow, fast] : mixes) {
    const Over over{.value = a, .keys = {keys[slow], keys[fast]}};
    const NodeId most = statistics::max(graph, over);
    const NodeId below = graph.operate(Op::less, a, most);
    work.results.insert(work.results.end(),
                        {statistics::sum(graph, over), most,
                         statistics::count(graph, {.value = below, .keys = over.keys})});
  }
  const Communicator comm(MPI_COMM_WORLD);
  CompiledPasses compiled(graph, plan_passes(graph, work), GetParam(),
                          {{Type::float64}, comm.size() == 1});
  share_kernels(compiled, comm);
  Workspace workspace;
  CollectiveRunner runner(comm, workspace, 0);
  Plan plan;
  Domain& cells = plan.add(Domain("the cells", &blocks, {&plan.add({"a", Lifetime::borrowed})}));
  compiled.add_to(
      plan, [&](std::size_t) -> Domain& { return cells; },
      [&](std::size_t pass, const PatchBuffer*) { plan.add(runner.all_reduce(&compiled, pass)); });
  workspace.admit(plan);
  for (int twice = 0; twice < 2; ++twice) runner.submit(plan, {});
  runner.drain();
  compiled.executor().values.finish({});

  const NodeId* result = work.results.data();
  for (const auto& mix : mixes) {
    std::vector<test::Values> members(graph.width(*result));
    test::tabulate(grid, [&](const Index3& cell) {
      const std::array<std::int64_t, 5> key{cell[0], cell[1], cell[2], bin_of(value(cell)), 0};
      const std::int64_t entries = graph.width(Keys{keys[mix.second]});
      return members[key[mix.first] * entries + key[mix.second]].emplace_back(value(cell));
    });
    std::array<test::Values, 3> expected;
    for (const test::Values& values : members) {
      const double most = values.empty() ? test::nan : std::ranges::max(values);
      double sum = 0;
      for (const double v : values) sum += v;
      expected[0].push_back(sum);
      expected[1].push_back(most);
      expected[2].push_back(std::ranges::count_if(values, [&](double v) { return v < most; }));
    }
    for (const test::Values& values : expected) {
      const auto found = compiled.executor().values[*result++];
      EXPECT_THAT(test::Values(found.begin(), found.end()),
                  testing::Pointwise(testing::NanSensitiveDoubleEq(), values))
          << mix.first << ", " << mix.second;
    }
  }
}

}  // namespace
}  // namespace onepass::detail

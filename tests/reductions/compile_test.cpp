// What can be checked of the CUDA back end without a GPU: that its kernels compile, and that its
// schedule gives every cell to exactly one thread.

#include <fmt/core.h>

#include "diagnostics/language/definitions.hpp"
#include "reductions/backends/gpu/compile.hpp"
#include "reductions/backends/gpu/epilogue.hpp"
#include "reductions/backends/gpu/schedule.hpp"
#include "reductions/base/set_views.hpp"
#include "tests/support/scene.hpp"

namespace onepass::detail {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Planned {
  explicit Planned(const std::vector<std::string>& expressions, Sums sums = Sums::reproducible,
                   const Geometry& geometry = {}, const Grid& grid = {.cells = {70, 19, 11}})
      : definitions(grid) {
    definitions.set_mesh(std::make_shared<Mesh>(definitions.graph().grid(), geometry));
    definitions.define({"secret_a", Role::field, {}, {}, 0});
    definitions.define({"b", Role::field, {}, {}, 1});
    definitions.define({"m", Role::field, {}, {}, 2});
    definitions.define({"a", Role::derived, "secret_a"});
    definitions.define_set({"dust", Particles{{{"x"},
                                               {"y"},
                                               {"z"},
                                               {"w", ColumnType::float32},
                                               {"alive", ColumnType::int8},
                                               {"id", ColumnType::uint64}}}});
    definitions.define_set({"rake", Points{Points::Line{"[0, 0, t]", "[1, 1, 1]", 500}, 4}});
    roots.reserve(expressions.size());
    for (const std::string& text : expressions)
      roots.push_back(definitions.translate(text, "").node);
    Work work{.results = roots, .sums = sums};
    work.stores = definitions.time_fields().stores_for(TimeFields::Update::mixed);
    plan = plan_passes(definitions.graph(), work);
  }

  [[nodiscard]] KernelSource source(std::size_t pass = 0) const {
    Target target{{Type::float64, Type::float32, Type::int32}, true};
    target.types.resize(definitions.graph().scratch_field + 1, Type::float64);
    return write_source(definitions.graph(), plan, pass, target, 100000);
  }

  Definitions definitions;
  std::vector<NodeId> roots;
  PassPlan plan;
};

const std::vector<std::string> every_feature{"sum(a/b + m/b + x*t, where=m)",
                                             "max(tan(a)^b % exp(iz))",
                                             "argmin(a, where=b > 0)",
                                             "count(not a or b)",
                                             "histogram(a, bins=8, min=1, max=2, log=true)",
                                             "histogram(a, bins=9000, min=1, max=2)",
                                             "rms(lap(a/b))",
                                             "mean(ddx(a), by=x)",
                                             "probe(a, x=0, y=0, z=0)",
                                             "sum(erf(a) + asinh(b) + round(a)*random(t))",
                                             "max(a - mean(a, by=x) - mean(b))"};

TEST(Kernels, TimeFunctionsOfFieldsCompile) {
  const Planned planned({"rms(a - time_mean(a))", "max(time_variance(a*b) + time_error(m))"});
  ASSERT_EQ(planned.plan.passes.size(), 2);
  for (std::size_t pass = 0; pass < 2; ++pass)
    EXPECT_THAT(compile(planned.source(pass).text, 90), testing::StartsWith("\177ELF"));
}

TEST(Kernels, EveryFeatureCompiles) {
  for (const auto& [sums, architecture] : {std::pair{Sums::reproducible, 90}, {Sums::fast, 75}}) {
    const Planned planned(every_feature, sums);
    ASSERT_EQ(planned.plan.passes.size(), 2);
    for (std::size_t pass = 0; pass < 2; ++pass) {
      const std::string text = planned.source(pass).text;
      EXPECT_THAT(text, Not(HasSubstr("secret")));
      EXPECT_THAT(compile(text, architecture), testing::StartsWith("\177ELF"));
    }
  }
}

TEST(Kernels, KeyedResultsAndTheirEpilogueCompile) {
  const std::string key = "bin(a, bins=900, min=0, max=1)";
  const Planned planned(
      {"mean(b, by=" + key + ")", "min(b, by=(" + key + ", y))", "sum(b, by=(z, y))",
       "histogram(ddx(a), b, bins=8, min=0, max=1, weight=m)", "median(a)", "spectrum(a, by=y)"});
  ASSERT_TRUE(planned.plan.table.needs_epilogue);
  // A spectrum's two passes come first, and a quantile's last has the most in it.
  for (const std::size_t pass : {0, 1, 2, 7})
    EXPECT_FALSE(compile(planned.source(pass).text, 90).empty());
  for (const int architecture : {75, 90})
    EXPECT_FALSE(compile(epilogue_source, architecture).empty());
}

TEST(Kernels, SharedMapsCompileToOneKernelForAllRanks) {
  for (const auto& [sums, architecture] : {std::pair{Sums::reproducible, 90}, {Sums::fast, 75}}) {
    Planned planned({"mean(ddx(a), by=(x, y), where=m)", "max(b - sum(a, by=(y, x)), by=(y, x))"},
                    sums, {}, {.cells = {131, 127, 5}});
    const auto source_on = [&, sums = sums](int rank, std::size_t pass) {
      planned.plan = plan_passes(planned.definitions.graph(),
                                 {.results = planned.roots, .sums = sums, .sharing = {rank, 3}});
      return planned.source(pass).text;
    };
    EXPECT_THAT(source_on(0, 0), HasSubstr("Compact<"));
    for (const std::size_t pass : {0, 1}) {
      EXPECT_EQ(source_on(0, pass), source_on(2, pass));
      EXPECT_FALSE(compile(source_on(0, pass), architecture).empty());
    }
  }
}

TEST(Kernels, SetsCompileBesideTheGrid) {
  Geometry geometry{.periodic = {{true, false, true}}, .make_ghosts = true};
  for (int i = 0; i <= 19; ++i) geometry.faces[1].push_back(i * i / 361.0);
  const std::vector<std::vector<std::string>> kernels{
      {"mean(a)", "sum(w*ddy(b)*m, where=alive, of=dust)", "values(a, of=rake)",
       "count(1, of=dust)", "histogram(x, y, bins=128, min=0, max=1, weight=w, of=dust)",
       "values(x, of=dust, ids=[1, 2])", "variance(w, by=y, of=dust)"},
      {"trace(sum(w*outer([x, y, z], [x, y, id]), of=dust)) + norm(sum(w*[x, y, z, x/y, x/z], "
       "of=dust))"}};
  for (const std::vector<std::string>& expressions : kernels) {
    const Planned planned(expressions, Sums::reproducible, geometry);
    for (std::size_t pass = 0; pass < planned.plan.passes.size(); ++pass)
      EXPECT_FALSE(compile(planned.source(pass).text, pass == 0 ? 90 : 75).empty());
  }
}

TEST(Kernels, OnlyAGpusSumsOverManyBinsOfASetAreCrowded) {
  Planned planned({"histogram(x, y, bins=128, min=0, max=1, weight=w, of=dust)",
                   "histogram(x, bins=128, min=0, max=1, weight=w, of=dust)",
                   "histogram(a, b, bins=128, min=0, max=1, weight=a)"});
  EXPECT_EQ(planned.plan.passes[0].items[Accumulator::CrowdedSum], 131 * 131);
  const PassPlan on_cpu = plan_cpu_passes(planned.definitions.graph(), {.results = planned.roots});
  EXPECT_EQ(on_cpu.passes[0].items[Accumulator::CrowdedSum], 0);
}

TEST(Kernels, ASetHasTasksEnoughForItsRoomEvenOnARankWithoutBlocks) {
  const Planned planned({"sum(w, of=dust)"});
  SetViews sets;
  sets.sets.push_back({.room = 1000000});
  const LaunchTables tables = schedule(planned.definitions.graph(), planned.plan.passes[0],
                                       planned.source(), {.sets = &sets}, nullptr, 2);
  ASSERT_EQ(std::ssize(tables.tasks), tables.groups[0].tasks);
  EXPECT_GE(tables.groups[0].tasks * (anchored_capacity / 2), 1000000);
  EXPECT_EQ(tables.tasks.back().index, tables.groups[0].tasks - 1);
}

TEST(Kernels, RealGridsCompile) {
  Geometry geometry{.periodic = {{true, false, true}},
                    .coordinates = Coordinates::spherical,
                    .refinement = {{2, 2, 1}}};
  const Planned planned(
      {"integral(ddx(a)*level)", "argmin(ddy(a))", "mean(ddy(m - mean(m, by=y)), by=y)"},
      Sums::reproducible, geometry);
  for (std::size_t pass = 0; pass < 2; ++pass)
    EXPECT_FALSE(compile(planned.source(pass).text, 90).empty());
}

TEST(Kernels, WallsAddOneBodyAndLeaveTheInteriorItsTile) {
  const Planned planned({"sum(ddx(a)*ddy(b))", "median(a, weight=b)"}, Sums::reproducible,
                        {.periodic = {{false, false, true}}, .make_ghosts = true});
  const std::vector<Group>& groups = planned.plan.passes[0].groups;
  ASSERT_EQ(groups.size(), 5);
  EXPECT_TRUE(groups[0].may_tile);
  EXPECT_THAT(planned.source().text, testing::AllOf(HasSubstr("Body1"), Not(HasSubstr("Body2"))));
  for (const std::size_t pass : {0, 1})
    EXPECT_FALSE(compile(planned.source(pass).text, 90).empty());
}

TEST(Kernels, SlabsAlongWallsFollowAnInteriorThatFillsTheGpu) {
  const Grid grid{.cells = {256, 256, 256}};
  const Planned planned({"sum(ddx(a)*ddy(b)*ddz(a))"}, Sums::reproducible,
                        {.periodic = {{false, false, false}}, .make_ghosts = true}, grid);
  const Box box{{}, grid.cells};
  Blocks blocks{.boxes = {box}};
  blocks.fields.assign(3, {dense_view<double>(Memory::device, nullptr, box)});
  const LaunchTables tables = schedule(planned.definitions.graph(), planned.plan.passes[0],
                                       planned.source(), blocks, nullptr, 132);
  ASSERT_EQ(tables.tasks.back().body, 1);
  const auto interior = std::ranges::count(tables.tasks, 0, &Task::body);
  EXPECT_GE(interior, 128);
  EXPECT_GE(std::ssize(tables.tasks) - interior, 132);
}

TEST(Kernels, ATileKeepsItsMetricsInSharedMemory) {
  Geometry geometry{.periodic = {{true, false, true}}};
  for (int i = 0; i <= 19; ++i) geometry.faces[1].push_back(i * i / 361.0);
  const std::string text =
      Planned({"integral(ddy(a)^2)"}, Sums::reproducible, geometry).source().text;
  EXPECT_THAT(text, HasSubstr("lines = 2"));
  EXPECT_THAT(text.substr(text.find("void consume")), Not(HasSubstr("context.metric")));
}

TEST(Kernels, ProfilesThatDifferOnlyInGhostPlanesShareTheirSums) {
  const Planned planned({"sum(ddy(a - mean(a, by=y))*(a - mean(a, by=y)))"}, Sums::reproducible,
                        {.periodic = {{true, true, true}}});
  ASSERT_EQ(planned.plan.passes[0].groups.size(), 1);
  EXPECT_EQ(planned.plan.passes[0].groups[0].reductions.size(), 1);
}

TEST(Kernels, DiagnosticsOfOneFormShareTheirCode) {
  std::vector<std::string> expressions;
  expressions.reserve(1000);
  for (int i = 0; i < 1000; ++i) expressions.push_back(fmt::format("sum(a*{}.5)", i));
  const KernelSource source = Planned(expressions).source();
  EXPECT_GT(source.groups.size(), 30);
  EXPECT_THAT(source.text, testing::AllOf(HasSubstr("Body0"), Not(HasSubstr("Body2"))));
  EXPECT_FALSE(compile(source.text, 90).empty());
}

TEST(Kernels, ManyFormsAreCompiledInPartsAndLinked) {
  std::vector<std::string> expressions;
  for (const char* function : {"abs", "floor", "ceil", "sqrt", "round"}) {
    for (int i = 0; i < 24; ++i) expressions.push_back(fmt::format("sum({}(a*{}.5))", function, i));
  }
  const KernelSource source = Planned(expressions).source();
  EXPECT_GT(source.parts, 5);
  EXPECT_THAT(compile(source.text, 90, source.parts), testing::StartsWith("\177ELF"));
  EXPECT_THAT([] { compile("not CUDA", 90, 3); }, test::fails_with<Error>("could not compile"));
}

TEST(Kernels, ManySumsTakeTwoCellsAtOnce) {
  for (const auto& [of, architecture] : {std::pair{"a", 75}, {"a", 90}, {"ddx(a)", 90}}) {
    std::vector<std::string> expressions{fmt::format("min({})", of), fmt::format("count({})", of),
                                         fmt::format("argmax({}, where=m)", of)};
    for (int i = 0; i < 14; ++i) expressions.push_back(fmt::format("sum({}/(b + {}))", of, i));
    const std::string text = Planned(expressions).source().text;
    EXPECT_THAT(text, HasSubstr("cells = 2"));
    EXPECT_FALSE(compile(text, architecture).empty());
  }
}

TEST(Kernels, SumsByOneBinShareATableThatFitsTheGpu) {
  std::vector<std::string> expressions;
  expressions.reserve(19);
  for (int i = 0; i < 19; ++i)
    expressions.push_back(fmt::format("sum(a*{}.5, by=bin(b, bins=128, min=0, max=1))", i));
  const Planned planned(expressions);
  ASSERT_EQ(planned.plan.passes[0].groups.size(), 1);
  EXPECT_THAT(planned.source().text, HasSubstr("SharedAccumulator<Sum, 0, 19, 131, 131,"));
  const KernelSource small = write_source(planned.definitions.graph(), planned.plan, 0,
                                          {{Type::float64, Type::float32}, true}, 63 << 10);
  EXPECT_LE(small.shared_bytes, 63 << 10);
  EXPECT_FALSE(compile(small.text, 75).empty());
}

TEST(Kernels, GroupsAreEvenAndACpuHasFewer) {
  std::vector<std::string> expressions;
  expressions.reserve(28);
  for (int i = 0; i < 28; ++i) expressions.push_back(fmt::format("sum(a*{}.5)", i));
  Planned planned(expressions);
  const std::vector<Group>& groups = planned.plan.passes[0].groups;
  ASSERT_EQ(groups.size(), 2);
  EXPECT_EQ(groups[0].reductions.size(), groups[1].reductions.size());
  const PassPlan wide = plan_cpu_passes(planned.definitions.graph(), {.results = planned.roots});
  EXPECT_EQ(wide.passes[0].groups.size(), 1);
}

TEST(Kernels, TablesAmongTheParametersAreAligned) {
  const ArgumentsWithTables arguments{};
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(arguments.bytes) % alignof(Task), 0);
}

TEST(Kernels, ACompilerFailureIsAnError) {
  EXPECT_THAT([] { compile("not CUDA", 90); }, test::fails_with<Error>("NVRTC could not compile"));
}

TEST(Kernels, AWarpCoversAPatchIfAStoreLiesAcrossTheFields) {
  const Planned planned({"spectrum(a*b, along=z)"});
  const Graph& graph = planned.definitions.graph();
  const Box box{{}, {64, 64, 64}};
  Blocks blocks{.boxes = {box}};
  blocks.fields.assign(graph.scratch_field + 1, {dense_view<double>(Memory::device, nullptr, box)});
  const auto threads = [&] {
    return std::to_array(
        schedule(graph, planned.plan.passes[0], planned.source(), blocks, nullptr, 40)
            .partitions[0]
            .threads);
  };
  EXPECT_GE(threads()[0], 32);
  blocks.fields.back()[0].strides = {64, 64 * 64, 1};
  EXPECT_THAT(threads(), testing::ElementsAre(testing::AnyOf(4, 8), 1, testing::Ge(32)));
}

TEST(Kernels, TasksShareOutEveryUnitOnce) {
  const Planned planned(every_feature);
  Blocks blocks;
  blocks.boxes = test::blocks_of(planned.definitions.graph().grid(), {2, 3, 1}, MPI_COMM_SELF);
  blocks.fields.resize(3);
  for (const Box& box : blocks.boxes) {
    for (auto& field : blocks.fields)
      field.push_back(dense_view<double>(Memory::device, nullptr, box));
  }
  const Pass& pass = planned.plan.passes[0];
  const LaunchTables tables =
      schedule(planned.definitions.graph(), pass, planned.source(), blocks, nullptr, 40);
  std::vector<Word> cells(pass.groups.size());
  for (const Task& task : tables.tasks) {
    const BlockPartition* partition = &tables.partitions[task.partition];
    for (unsigned done = 0, unit = task.first_unit; done < task.units; ++done, ++unit) {
      if (unit == partition->units) unit = 0, ++partition;
      Word inside = 1;
      for (int axis = 0; axis < 3; ++axis) {
        const Word start = Word{unit / partition->divisor[axis] % partition->positions[axis]} *
                           partition->threads[axis];
        inside *= std::min<Word>(partition->threads[axis], partition->cells[axis] - start);
      }
      cells[task.group] += inside;
    }
  }
  for (std::size_t group = 0; group < cells.size(); ++group) {
    EXPECT_EQ(cells[group], pass.groups[group].region != Region{} ? 1 : 70 * 19 * 11);
  }
}

}  // namespace
}  // namespace onepass::detail

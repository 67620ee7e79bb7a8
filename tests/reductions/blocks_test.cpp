#include <ctime>

#include "tests/support/scene.hpp"

namespace onepass::test {
namespace {

using testing::ElementsAre;

TEST_P(OnBackend, GhostCellsAndPaddingAreNeverCounted) {
  Scene scene(options(), {.cells = {33, 5, 6}});
  const Function one = [](const Index3&) { return 1; };
  scene.add("a", one, {.ghosts = 3});
  scene.add("b", one,
            {.type = Type::float32, .order = Order::z_fastest, .ghosts = 1, .interleaved = 3});
  scene.add("m", [](const Index3& c) { return c[2] == 0; }, {.type = Type::int32});
  EXPECT_THAT(scene.numbers({"sum(a)", "sum(b)", "sum(a*b, where=m)"}), ElementsAre(990, 990, 165));
}

TEST_P(OnBackend, AwkwardShapesVisitEachCellOnce) {
  for (const Index3& cells : {Index3{1, 1, 1}, Index3{100003, 1, 1}, Index3{1, 1, 777},
                              Index3{3, 1031, 2}, Index3{257, 65, 33}}) {
    Scene scene(options(), {.cells = cells}, {1, 2, 1});
    scene.add("number", [&](const Index3& c) {
      return static_cast<double>(c[0] + cells[0] * (c[1] + cells[1] * c[2]));
    });
    const auto n = static_cast<double>(Box{{}, cells}.size());
    EXPECT_THAT(scene.numbers({"sum(number)", "count(number >= 0)", "argmax(number)"}),
                ElementsAre(n * (n - 1) / 2, n, n - 1));
  }
}

TEST_P(OnBackend, ALevelMayCoverPartOfTheGrid) {
  Scene scene(options(), {.cells = {8, 8, 4}, .origin = {-8, 0, 0}, .partial = true});
  scene.boxes.assign(rank() == 0 ? 1 : 0, {{-6, 0, 1}, {2, 3, 2}});
  scene.service.set_blocks(scene.boxes);
  scene.add("a", [](const Index3&) { return 5; });
  const auto results =
      scene.evaluate({"mean(a)", "sum(a)", "min(ix)", "mean(a, by=z)", "probe(a, x=1, y=1, z=1)"});
  EXPECT_THAT((Values{results[0][0], results[1][0], results[2][0]}), ElementsAre(5, 60, 2));
  EXPECT_EQ(bits(results[3]), bits(Values{nan, 5, 5, nan}));
  EXPECT_EQ(bits(results[4]), bits(Values{nan}));
}

TEST_P(OnBackend, BlocksThatOverlapOrLeaveGapsAreRefusedOnEveryRank) {
  const Grid grid{.cells = {16, 16, 16}};
  const auto start_with = [&](const std::function<void(std::vector<Box>&)>& spoil) {
    Scene scene(options(), grid, {4, 4, 4});
    if (rank() == ranks() - 1) spoil(scene.boxes);
    scene.service.set_blocks(scene.boxes);
    scene.service.start();
  };
  EXPECT_THAT([&] { start_with([](auto& boxes) { boxes.pop_back(); }); },
              fails_with("cover 4032 of the grid's 4096"));
  EXPECT_THAT([&] { start_with([](auto& boxes) {
                      boxes.back() = {{5, 9, 6}, {4, 4, 4}};
                    }); },
              fails_with("overlaps"));
  EXPECT_THAT([&] { start_with([](auto& boxes) { boxes[0].first[1] = 13; }); },
              fails_with("is not inside the grid"));
}

/// The CPU time to set up two levels and regrid them. Level 0 has `lattice` cells, in one block or
/// in a block for each cell. Every other cell has a block of level 1 over it.
double seconds_to_arrange(const Index3& lattice, bool one_coarse_block) {
  const Box whole{{}, lattice};
  std::vector<Box> boxes(one_coarse_block ? 1 : 0, whole);
  std::vector<int> levels(boxes.size(), 0);
  for (std::int64_t i = 0; i < whole.size(); ++i) {
    const Index3 at{i % lattice[0], i / lattice[0] % lattice[1], i / lattice[0] / lattice[1]};
    if (!one_coarse_block) {
      boxes.push_back({at, {1, 1, 1}});
      levels.push_back(0);
    }
    if ((at[0] + at[1] + at[2]) % 2 == 0) continue;
    boxes.push_back({{2 * at[0], 2 * at[1], 2 * at[2]}, {2, 2, 2}});
    levels.push_back(1);
  }
  const std::clock_t start = std::clock();
  Service service(MPI_COMM_SELF, {.cells = lattice});
  service.set_geometry({.refinement = {{2, 2, 2}}});
  service.add_diagnostic("cells", "sum(1)");
  for (const int step : {0, 1}) {
    service.set_blocks(boxes, levels);
    service.sample({.step = step});
    EXPECT_EQ(service.latest("cells"), whole.size() / 2 * 9);
  }
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

TEST(Blocks, AHugeNumberTakeAboutLinearTimeToArrange) {
  // Sixteen times the blocks would take 256 times as long if the work were quadratic.
  for (const bool one_coarse_block : {false, true}) {
    EXPECT_LT(seconds_to_arrange({32, 32, 32}, one_coarse_block),
              80 * seconds_to_arrange({16, 16, 8}, one_coarse_block));
    EXPECT_LT(seconds_to_arrange({1, 1, 32768}, one_coarse_block),
              80 * seconds_to_arrange({1, 1, 2048}, one_coarse_block));
  }
}

TEST_P(OnBackend, AFieldMayBeOverwrittenRightAfterASample) {
  Recording recording;
  Scene scene(options(), {.cells = {64, 64, 64}});
  scene.add("a", [](const Index3&) { return 1; });
  scene.service.add_diagnostic("total", "sum(a)");
  scene.service.add_output(record_into(recording));
  scene.service.sample({.step = 0});
  scene.overwrite();
  scene.service.sample({.step = 1, .last = true});
  scene.service.close();
  if (rank() == 0) {
    EXPECT_THAT(recording.rows, ElementsAre(Values{64 * 64 * 64}, Values{0}));
  }
}

TEST_P(OnBackend, ABadViewOnOneRankFailsAllInTheSameCall) {
  Scene scene(options(), {.cells = {8, 8, 8}});
  scene.add("a", noise(1));
  scene.numbers({"sum(a)"});
  std::vector<View> views = scene.store(noise(1));
  if (rank() == ranks() - 1) views[0].data = nullptr;
  scene.service.set_field("a", views);
  scene.service.sample({.step = 2});
  EXPECT_THAT([&] { scene.service.latest("d0"); }, fails_with("its pointer is null"));
}

}  // namespace
}  // namespace onepass::test

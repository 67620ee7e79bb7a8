// How one pass hands its results to the next.

#include <future>

#include "tests/support/scene.hpp"

#ifdef ONEPASS_HAS_CUDA
#include "reductions/base/cuda.hpp"
#endif

namespace onepass::test {
namespace {

const Grid nesting_grid{.cells = {19, 12, 7}};

TEST_P(OnBackend, OneRankHandsOnTheSameBitsAsMany) {
  std::vector<std::string> expressions{"kurtosis(a, by=y)", "max(a/stddev(a, where=a > 0))",
                                       "sum(a*argmax(a) % mean(a^2, by=x))",
                                       "histogram(a - mean(a), bins=5, min=-1, max=1)"};
  // The CPU's and the GPU's libraries round some of these differently.
  for (const std::string function : {"exp", "sin", "tan", "log", "erfc", "sinh"}) {
    expressions.push_back("max(0*a + " + function + "(mean(abs(a), by=x) + step), by=x)");
  }
  const auto results = [&](MPI_Comm comm) {
    Scene scene(options(), nesting_grid, {2, 2, 3}, comm);
    scene.add("a", noise(1));
    std::vector<std::vector<std::uint64_t>> all;
    for (const Values& values : scene.evaluate(expressions)) all.push_back(bits(values));
    return all;
  };
  const auto shared = results(MPI_COMM_WORLD);
  if (rank() == 0) {
    EXPECT_EQ(results(MPI_COMM_SELF), shared);
  }
}

#ifdef ONEPASS_HAS_CUDA
TEST_P(OnBackend, OnOneRankNestedReductionsAndStoresDoNotWaitForTheGpu) {
  if (GetParam() != Backend::cuda || ranks() > 1) GTEST_SKIP() << "for one rank on a GPU";
  Scene scene(options(), nesting_grid);
  scene.add("a", noise(1));
  const auto out = scene.store(noise(2));
  const double expected = scene.numbers({"max(a/stddev(a)) + t"})[0];
  scene.service.store("a - mean(a) + t", out);

  // The stream is held up until the calls have returned.
  struct Gate {
    std::promise<void> opened;
    bool gave_up = false;
  } gate;
  const auto hold = [](void* data) {
    auto* own = static_cast<Gate*>(data);
    own->gave_up =
        own->opened.get_future().wait_for(std::chrono::seconds(20)) != std::future_status::ready;
  };
  const detail::Stream stream = detail::make_stream();
  detail::check_cuda(cudaLaunchHostFunc(stream.get(), hold, &gate));
  for (int step = 2; step < 6; ++step) scene.service.sample({step, 1.0 * step}, stream.get());
  scene.service.store("a - mean(a) + t", out, {}, stream.get());
  gate.opened.set_value();
  EXPECT_EQ(scene.service.latest("d0"), expected + 5);
  detail::check_cuda(cudaStreamSynchronize(stream.get()));
  EXPECT_FALSE(gate.gave_up);
}
#endif

}  // namespace
}  // namespace onepass::test

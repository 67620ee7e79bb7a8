// Counts launches, collectives and allocations from outside the library: the linker wraps the CUDA
// call, and these definitions stand in front of MPI's and the standard library's.

#include <fmt/core.h>

#include <atomic>
#include <cstdlib>

#include "tests/grids/host.hpp"

#ifdef ONEPASS_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

namespace {

struct Counts {
  int launches = 0;
  int compiles = 0;
  int collectives = 0;
  std::atomic<int> allocations = 0;

  void clear() { launches = compiles = collectives = allocations = 0; }
} counts;

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

int MPI_Iallreduce(const void* in, void* out, int n, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                   MPI_Request* request) {
  ++counts.collectives;
  return PMPI_Iallreduce(in, out, n, type, op, comm, request);
}

int MPI_Allreduce(const void* in, void* out, int n, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  ++counts.collectives;
  return PMPI_Allreduce(in, out, n, type, op, comm);
}

int MPI_Bcast(void* data, int n, MPI_Datatype type, int root, MPI_Comm comm) {
  ++counts.collectives;
  return PMPI_Bcast(data, n, type, root, comm);
}

#ifdef ONEPASS_HAS_CUDA
decltype(cudaLaunchKernel) __real_cudaLaunchKernel;
cudaError_t __wrap_cudaLaunchKernel(const void* kernel, dim3 fusion_grid, dim3 block,
                                    void** arguments, size_t shared, cudaStream_t stream) {
  ++counts.launches;
  return __real_cudaLaunchKernel(kernel, fusion_grid, block, arguments, shared, stream);
}

/// Every new kernel comes this way, whether it was compiled or found on disk.
decltype(cudaLibraryLoadData) __real_cudaLibraryLoadData;
cudaError_t __wrap_cudaLibraryLoadData(cudaLibrary_t* library, const void* code,
                                       cudaJitOption* jit_options, void** jit_values,
                                       unsigned jit_count, cudaLibraryOption* options,
                                       void** values, unsigned count) {
  ++counts.compiles;
  return __real_cudaLibraryLoadData(library, code, jit_options, jit_values, jit_count, options,
                                    values, count);
}

decltype(cudaMalloc) __real_cudaMalloc;
cudaError_t __wrap_cudaMalloc(void** memory, size_t size) {
  ++counts.allocations;
  return __real_cudaMalloc(memory, size);
}
#endif

void* __real__Znwm(std::size_t size);
void* __wrap__Znwm(std::size_t size) {  // operator new
  ++counts.allocations;
  return __real__Znwm(size);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

namespace onepass::test {
namespace {

const Grid fusion_grid{.cells = {12, 10, 9}};

std::string diagnostic(int i) {
  const std::array kinds{"sum(a*{})", "max(b + {})", "count(c > {}/1000)",
                         "argmin(abs(d - {}/1000))"};
  return fmt::format(fmt::runtime(kinds[i % 4]), i + 1);
}

void add_fields(Scene& scene) {
  for (const char* name : {"a", "b", "c", "d"}) scene.add(name, noise(name[0]));
}

TEST_P(OnBackend, AnyNumberOfDiagnosticsIsOneLaunchAndOneCollective) {
  for (const int number : {0, 1, 33, 257, 1000}) {
    Scene scene(options(), fusion_grid);
    add_fields(scene);
    std::vector<std::string> expressions;
    expressions.reserve(number);
    for (int i = 0; i < number; ++i) expressions.push_back(diagnostic(i));
    const std::vector<Values> results = scene.evaluate(expressions);
    scene.service.flush();

    counts.clear();
    for (int step = 2; step < 12; ++step) scene.service.sample({.step = step});
    if (number > 0) {
      scene.service.latest("d0");
      EXPECT_EQ(counts.collectives, 10) << number;
      EXPECT_EQ(counts.launches, GetParam() == Backend::cuda ? 10 : 0) << number;
    }
    for (int i = rank(); i < number; i += ranks()) {
      Scene alone({.backend = Backend::cpu}, fusion_grid, {1, 1, 1}, MPI_COMM_SELF);
      add_fields(alone);
      EXPECT_EQ(results[i], alone.evaluate({expressions[i]})[0]) << expressions[i];
    }
  }
}

TEST_P(OnBackend, SetsShareTheLaunchAndAChangingCountCostsNothing) {
  Scene scene(options(), fusion_grid);
  scene.add("a", noise(1), {.ghosts = 1, .fill_ghosts = true});
  Scene column(options(), {.cells = {5000, 1, 1}}, {1, 1, 1}, MPI_COMM_SELF);
  const View values = column.store(noise(2))[0];
  ColumnView view = column_view(values.memory, static_cast<const double*>(values.data), 5000);
  scene.service.add_particles("dust", {{{"w"}}, values.memory});
  scene.service.set_particles("dust", {&view, 1});
  scene.service.add_points("masts", {Points::List{{"[0.1, 0.2, 0.3]", "[t, 0.5, 0.5]"}}});
  scene.evaluate({"count(w < 2, of=dust)", "mean(a)", "values(a, of=masts)"});
  scene.service.flush();

  counts.clear();
  for (int step = 2; step < 12; ++step) {
    view.count = 5000 - 100 * step;
    scene.service.set_particles("dust", {&view, 1});
    scene.service.sample({.step = step});
  }
  EXPECT_EQ(scene.service.latest("d0"), 3900 * ranks());
  EXPECT_EQ(counts.collectives, 10);
  EXPECT_EQ(counts.launches, GetParam() == Backend::cuda ? 10 : 0);
  EXPECT_EQ(counts.compiles, 0);
  EXPECT_EQ(counts.allocations, 0);
}

TEST_P(OnBackend, NestedReductionsTakeTheFewestPasses) {
  Scene scene(options(), fusion_grid, {8, 8, 8});
  add_fields(scene);
  scene.numbers({"max(abs(a - mean(a)))", "stddev(b)", "kurtosis(b)", "sum(c/max(c))",
                 "sqrt(mean(d^2))/max(a)"});
  EXPECT_EQ(scene.service.plan().passes, 2);
  counts.clear();
  scene.service.sample({.step = 2});
  scene.service.latest("d0");
  EXPECT_EQ(counts.collectives, 2);
  EXPECT_EQ(counts.launches, GetParam() == Backend::cuda ? 2 : 0);
}

class Discard final : public Sink {
 public:
  explicit Discard(std::string name) : name_(std::move(name)) {}
  [[nodiscard]] std::string name() const override { return name_; }
  void open(const Layout& /*layout*/) override {}
  void append(const Row& /*row*/) override {}

 private:
  std::string name_;
};

TEST_P(OnBackend, SteadySamplingNeitherAllocatesNorCompiles) {
  Scene scene(options(), fusion_grid);
  Service& service = scene.service;
  add_fields(scene);
  const std::vector<View> other = scene.store(noise(9));
  service.add_parameter("gain", 1);
  service.add_diagnostic("often", "time_mean(mean(a*gain*t, by=y))");
  service.add_diagnostic("seldom", "histogram(b - mean(b), bins=8, min=-1, max=1)");
  service.add_output(std::make_unique<Discard>("one"), every(2), {"often"});
  service.add_output(std::make_unique<Discard>("two"), every(3), {"seldom"});
  service.set_stop("max(c) > 2");
  counts.clear();
  for (int step = 0; step < 40; ++step) {
    if (step == 6) {
      EXPECT_GT(counts.allocations, 0);
      counts.clear();
    }
    service.set_parameter("gain", step);
    service.set_field("a", other);
    service.sample({.step = step, .time = 0.1 * step, .dt = 0.1});
  }
  EXPECT_EQ(counts.allocations, 0);
  EXPECT_EQ(counts.compiles, 0);
}

TEST(Growth, PlanningManyMeansOverALongChainIsNearLinear) {
  const auto allocations_for = [](int means) -> int {
    Service service(MPI_COMM_SELF, fusion_grid);
    service.add_field("f0");
    for (int i = 1; i <= 5 * means; ++i) {
      service.add_derived_field(fmt::format("f{}", i), fmt::format("f{} + 1", i - 1));
      if (i % 5 == 0) service.add_diagnostic(fmt::format("d{}", i), fmt::format("mean(2*f{})", i));
    }
    counts.clear();
    EXPECT_THAT(service.plan().fields, testing::ElementsAre("f0"));
    return counts.allocations;
  };
  EXPECT_LT(allocations_for(3000), 11 * allocations_for(300));
}

TEST_P(OnBackend, LevelsComeAndGoInOneLaunchAndWithNoCompile) {
  Host host(options(), fusion_grid, {.refinement = {{2, 2, 2}}});
  const Field linear = [](const Point3& p) { return p[0] + 2 * p[1]; };
  const Location faces{Place::lower_face, Place::centre, Place::centre};
  host.add("a", linear, faces);
  host.scene.numbers({"integral(a)", "max(level)"});
  counts.clear();
  const std::vector<Box> boxes{
      {{}, fusion_grid.cells}, {{2, 4, 6}, {8, 6, 4}}, {{6, 10, 14}, {4, 4, 2}}};
  const std::vector levels{0, 1, 2};
  int step = 2;
  for (const int count : {3, 1, 2}) {
    host.set_hierarchy({boxes.begin(), boxes.begin() + count},
                       {levels.begin(), levels.begin() + count});
    host.service.set_field("a", host.store(linear, faces));
    host.service.sample({.step = step++});
    EXPECT_NEAR(host.service.latest("d0"), 1.5, 1e-14);
    EXPECT_EQ(host.service.latest("d1"), count - 1);
  }
  EXPECT_EQ(counts.compiles, 0);
  counts.clear();
  host.service.sample({.step = step});
  host.service.latest("d0");
  EXPECT_EQ(counts.collectives, 1);
  EXPECT_EQ(counts.launches, GetParam() == Backend::cuda ? 1 : 0);
  EXPECT_EQ(counts.allocations, 0);
}

TEST_P(OnBackend, RegriddingCompilesNothing) {
  Scene scene(options(), fusion_grid);
  scene.add("a", noise(1), {.ghosts = 2, .fill_ghosts = true});
  const std::vector<Values> before =
      scene.evaluate({"sum(a + ddx(a))", "argmax(a)", "mean(a, by=z)"});
  counts.clear();
  scene.boxes = blocks_of(fusion_grid, {5, 1, 2});
  scene.service.set_blocks(scene.boxes);
  scene.service.set_field(
      "a", scene.store(noise(1), {.order = Order::z_fastest, .ghosts = 3, .fill_ghosts = true}));
  scene.service.sample({.step = 2});
  for (std::size_t i = 0; i < before.size(); ++i) {
    EXPECT_EQ(bits(scene.service.latest_values(fmt::format("d{}", i))), bits(before[i]));
  }
  EXPECT_EQ(counts.compiles, 0);
}

}  // namespace
}  // namespace onepass::test

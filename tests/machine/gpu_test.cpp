// Drivers and cards that do not suit the build. Linker wraps play them, on two ranks.

#include "reductions/backends/gpu/compile.hpp"
#include "reductions/base/cuda.hpp"
#include "solver/numerics/machine.hpp"
#include "tests/support/scene.hpp"

namespace {

struct Pretence {
  cudaError_t start = cudaSuccess;
  int driver = CUDART_VERSION;
  cudaError_t selection = cudaSuccess;
  int architecture = 90;
} pretence;

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses the names.
extern "C" {
cudaError_t __wrap_cudaGetDeviceCount(int* count) {
  *count = pretence.start == cudaSuccess ? 1 : 0;
  return pretence.start;
}
cudaError_t __wrap_cudaDriverGetVersion(int* version) {
  *version = pretence.driver;
  return cudaSuccess;
}
cudaError_t __wrap_cudaSetDevice(int /*device*/) { return pretence.selection; }
cudaError_t __wrap_cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}
cudaError_t __wrap_cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int /*device*/) {
  *value = which == cudaDevAttrComputeCapabilityMajor ? pretence.architecture / 10
                                                      : pretence.architecture % 10;
  return cudaSuccess;
}
}
// NOLINTEND(bugprone-reserved-identifier)

namespace onepass::test {
namespace {

using testing::HasSubstr;

bool is_first_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank == 0;
}

/// What `auto` says as it takes the CPU.
std::string note_of_auto() {
  testing::internal::CaptureStderr();
  const Backend chosen = solver::choose_backend(MPI_COMM_WORLD, Backend::automatic);
  std::string note = testing::internal::GetCapturedStderr();
  EXPECT_EQ(chosen, Backend::cpu);
  return note;
}

void expect_solver_to_name(const std::string& cause) {
  EXPECT_THAT([] { solver::choose_backend(MPI_COMM_WORLD, Backend::cuda); },
              fails_with<Error>(cause));
  const std::string note = note_of_auto();
  EXPECT_EQ(note.find(cause) != std::string::npos, is_first_rank()) << note;
}

TEST(Driver, AnOldOneIsNamed) {
  pretence = {.start = cudaErrorInsufficientDriver, .driver = 11040};
  const std::string cause = "the driver supports only CUDA 11.4, and this build uses CUDA 1";
  EXPECT_THAT([] { detail::require_gpu("a test"); }, fails_with<Error>(cause));
  expect_solver_to_name(cause);
}

TEST(Driver, ABrokenOneIsNamed) {
  pretence = {.start = cudaErrorSystemDriverMismatch};
  const std::string cause = cudaGetErrorString(pretence.start);
  EXPECT_THAT([] { detail::require_gpu("a test"); }, fails_with<Error>(cause));
  expect_solver_to_name(cause);
}

TEST(Driver, AFaultOnOneRankReachesAll) {
  pretence = {.start = is_first_rank() ? cudaErrorNoDevice : cudaErrorInsufficientDriver,
              .driver = 12020};
  expect_solver_to_name("only CUDA 12.2");
}

TEST(Driver, AMachineWithoutAGpuIsNoFault) {
  for (const Pretence plain : {Pretence{cudaErrorInsufficientDriver, 0}, {cudaErrorNoDevice}}) {
    pretence = plain;
    EXPECT_THAT([] { detail::require_gpu("a test"); }, fails_with<Error>("none was found"));
    EXPECT_EQ(note_of_auto(), "");
  }
}

TEST(Card, ABusyOneIsNamed) {
  pretence = {.selection = cudaErrorDevicesUnavailable};
  expect_solver_to_name(cudaGetErrorString(pretence.selection));
}

TEST(Card, OneOlderThanNvrtcIsNamed) {
  pretence = {.architecture = 35};
  expect_solver_to_name("(sm_35) is too old");
  EXPECT_THAT([] { detail::compile("", 35); }, fails_with<Error>("(sm_35) is too old"));
}

TEST(Card, OneThatNvrtcDoesNotKnowGetsPtxThatRoundsAlike) {
  const std::string source = "__global__ void f(double* a) { *a = a[0] * a[1] + a[2]; }";
  EXPECT_THAT(detail::compile(source, 86), testing::StartsWith("\177ELF"));
  EXPECT_THAT(detail::compile(source, 95), HasSubstr(".target sm_90\n"));
  // The driver may fuse a multiplication and an addition only if they name no rounding.
  EXPECT_THAT(detail::compile(source, 990),
              testing::AllOf(HasSubstr("mul.rn.f64"), HasSubstr("add.rn.f64")));
}

}  // namespace
}  // namespace onepass::test

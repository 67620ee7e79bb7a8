// When halos go to MPI as device pointers.

#include <cstdio>
#include <cstdlib>

#include "reductions/runtime/exchange.hpp"
#include "tests/support/scene.hpp"

namespace {
int mpi_claims_cuda = 1;
const char* mpi_version = "";
}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker chooses the name.
extern "C" int __wrap_MPIX_Query_cuda_support() { return mpi_claims_cuda; }
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" int __wrap_MPI_Get_library_version(char* version, int* length) {
  *length = std::snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "%s", mpi_version);
  return MPI_SUCCESS;
}

namespace onepass::test {
namespace {

class DevicePointers : public testing::Test {
 protected:
  void SetUp() override { TearDown(); }
  void TearDown() override {
    unsetenv("ONEPASS_CUDA_AWARE_MPI");
    mpi_claims_cuda = 1;
    mpi_version = "Open MPI v4.1.4, package: Debian";
  }
  static bool when_asked(const char* value) {
    setenv("ONEPASS_CUDA_AWARE_MPI", value, 1);
    return detail::mpi_takes_device_pointers();
  }
};

TEST_F(DevicePointers, NeedTheUsersWordWhereMpiCannotTell) {
  EXPECT_FALSE(detail::mpi_takes_device_pointers());
  EXPECT_FALSE(when_asked(""));
  EXPECT_FALSE(when_asked("0"));
  EXPECT_TRUE(when_asked("1"));
  EXPECT_THAT([] { when_asked("off"); }, fails_with("must be 0 or 1, not 'off'"));
}

#ifdef OPEN_MPI
TEST_F(DevicePointers, AreRefusedWhereMpiDeniesThem) {
  mpi_claims_cuda = 0;
  EXPECT_FALSE(when_asked(""));
  EXPECT_THAT([] { when_asked("1"); }, fails_with("not CUDA-aware"));
}

TEST_F(DevicePointers, AreUsedWhereMpiSaysThatTheyWork) {
  mpi_version = "Open MPI v5.0.11, package: Open MPI";
  EXPECT_TRUE(detail::mpi_takes_device_pointers());
  EXPECT_FALSE(when_asked("0"));
}
#endif

}  // namespace
}  // namespace onepass::test

// When halos go to MPI as device pointers.

#include <cstdlib>

#include "reductions/runtime/exchange.hpp"
#include "tests/support/scene.hpp"

namespace {
int mpi_claims_cuda = 1;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker chooses the name.
extern "C" int __wrap_MPIX_Query_cuda_support() { return mpi_claims_cuda; }

namespace onepass::test {
namespace {

class DevicePointers : public testing::Test {
 protected:
  void SetUp() override { TearDown(); }
  void TearDown() override {
    unsetenv("ONEPASS_CUDA_AWARE_MPI");
    mpi_claims_cuda = 1;
  }
  static bool when_asked(const char* value) {
    setenv("ONEPASS_CUDA_AWARE_MPI", value, 1);
    return detail::mpi_takes_device_pointers();
  }
};

TEST_F(DevicePointers, NeedTheUsersWordWhateverMpiClaims) {
  EXPECT_FALSE(detail::mpi_takes_device_pointers());
  EXPECT_FALSE(when_asked(""));
  EXPECT_FALSE(when_asked("0"));
  EXPECT_TRUE(when_asked("1"));
  EXPECT_THAT([] { when_asked("off"); }, fails_with("must be 0 or 1, not 'off'"));
}

#ifdef OPEN_MPI
TEST_F(DevicePointers, AreRefusedWhereMpiDeniesThem) {
  mpi_claims_cuda = 0;
  EXPECT_THAT([] { when_asked("1"); }, fails_with("not CUDA-aware"));
}
#endif

}  // namespace
}  // namespace onepass::test

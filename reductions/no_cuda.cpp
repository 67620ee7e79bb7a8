// Stands in for the GPU versions of the building blocks in a build without CUDA.

#include "onepass/error.hpp"
#include "reductions/chains/runner.hpp"
#include "reductions/primitives/trends/device.hpp"

namespace onepass::detail {
namespace {

constexpr const char* no_cuda =
    "device memory needs a GPU, and this build of onepass has no CUDA support";

}  // namespace

std::unique_ptr<DeviceTrends> make_device_trends(int /*run*/) { throw Error(no_cuda); }
std::unique_ptr<Runner> make_device_runner(const ChainPlan& /*plan*/) { throw Error(no_cuda); }

}  // namespace onepass::detail

#include "reductions/base/cuda.hpp"

#include <fmt/core.h>
#include <nvrtc.h>

#include <vector>

namespace onepass::detail {

std::string driver_fault() {
  int count = 0;
  int driver = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess) return {};
  cudaDriverGetVersion(&driver);  // 0 without a driver, which the runtime also calls insufficient.
  cudaGetLastError();
  if (status == cudaErrorNoDevice || status == cudaErrorStubLibrary) return {};
  if (status != cudaErrorInsufficientDriver)
    return fmt::format("CUDA cannot start: {}", cudaGetErrorString(status));
  if (driver == 0) return {};
  return fmt::format("the driver supports only CUDA {}.{}, and this build uses CUDA {}.{}",
                     driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000,
                     CUDART_VERSION % 1000 / 10);
}

void require_gpu(const char* user) {
  if (gpu_count() > 0) return;
  const std::string fault = driver_fault();
  throw Error(
      fmt::format("{} needs a GPU, and {}", user, fault.empty() ? "none was found" : fault));
}

int compile_target(int architecture) {
  int count = 0;
  nvrtcGetNumSupportedArchs(&count);
  std::vector<int> known(count);  // In rising order.
  if (nvrtcGetSupportedArchs(known.data()) != NVRTC_SUCCESS) throw Error("NVRTC knows no GPU");
  if (architecture < known.front()) {
    throw Error(
        fmt::format("the GPU (sm_{}) is too old for this build's CUDA, which starts at "
                    "sm_{}; build with an older toolkit",
                    architecture, known.front()));
  }
  int target = known.front();
  for (const int other : known) {
    if (other == architecture || (other < architecture && other % 10 == 0)) target = other;
  }
  return target;
}

}  // namespace onepass::detail

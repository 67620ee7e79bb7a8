#include "reductions/base/cuda.hpp"

#include <fmt/core.h>

#include <vector>

#include "reductions/base/nvrtc.hpp"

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

SharedLibrary toolkit_library(int version, const char* name, const char* user) {
  const std::string file = fmt::format("lib{}.so.{}", name, version);
  const std::string own = ONEPASS_TOOLKIT_LIBRARIES "/" + file;
  std::error_code absent;
  return {std::filesystem::exists(own, absent) ? own : file, user};
}

int compile_target(int architecture) {
  int count = 0;
  nvrtc().card_count(&count);
  std::vector<int> known(count);  // In rising order.
  if (nvrtc().cards(known.data()) != NVRTC_SUCCESS) throw Error("NVRTC knows no GPU");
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

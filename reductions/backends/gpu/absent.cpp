// Stands in for the GPU back end in a build without CUDA.

#include "onepass/error.hpp"
#include "reductions/backends/interface/device.hpp"

namespace onepass::detail {

Device& gpu_device(const char* user) {
  throw Error(std::string(user) + " needs a GPU, and this build of onepass has no CUDA support");
}

}  // namespace onepass::detail

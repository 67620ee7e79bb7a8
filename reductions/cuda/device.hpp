#pragma once
// Questions about the current GPU.

#include <string>

#include "onepass/detail/cuda.hpp"

namespace onepass::detail {

inline int current_gpu() {
  int device = 0;
  check_cuda(cudaGetDevice(&device));
  return device;
}

inline int gpu_attribute(cudaDeviceAttr which) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, which, current_gpu()));
  return value;
}

inline void require_gpu(const char* user) {
  if (gpu_count() == 0) throw Error(std::string(user) + " needs a GPU, and none was found");
}

/// A kernel that met such a pointer would end every later CUDA call of the process.
inline void require_device_memory(const void* pointer, const char* what) {
  cudaPointerAttributes attributes{};
  check_cuda(cudaPointerGetAttributes(&attributes, pointer));
  if (attributes.devicePointer != nullptr) return;
  throw InputError(std::string(what) + " is not in memory that the GPU can reach");
}

}  // namespace onepass::detail

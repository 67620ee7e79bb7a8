#pragma once
// Owners of CUDA handles, and the one place where the runtime's return codes are checked.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>

#include "onepass/error.hpp"
#include "reductions/base/shared_library.hpp"

namespace onepass::detail {

inline void check_cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the host's next check would report it again.
  if (status == cudaErrorMemoryAllocation) throw Error("out of device memory");
  throw Error(std::string("CUDA failed: ") + cudaGetErrorString(status));
}

/// How many GPUs this process can use; 0 also without a driver.
inline int gpu_count() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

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

/// The current GPU's compute capability, such as 90.
inline int gpu_architecture() {
  return 10 * gpu_attribute(cudaDevAttrComputeCapabilityMajor) +
         gpu_attribute(cudaDevAttrComputeCapabilityMinor);
}

/// Why an installed driver offers no GPU. Empty if it does, or if there is no driver or no card.
std::string driver_fault();
/// Throws Error, with the cause, if gpu_count() is 0.
void require_gpu(const char* user);
/// Loads a CUDA library from this build's toolkit or, if that is absent, from the loader's search
/// path.
SharedLibrary toolkit_library(int version, const char* name, const char* user);
/// The architecture to compile for: the GPU's own if NVRTC knows it, or else the newest earlier
/// generation, whose PTX the driver translates. Throws Error if the GPU is too old for NVRTC.
int compile_target(int architecture);

/// Throws InputError unless the GPU can reach the pointer. A kernel that used a bad one would make
/// every later CUDA call of the process fail.
inline void require_device_memory(const void* pointer, const char* what) {
  cudaPointerAttributes attributes{};
  check_cuda(cudaPointerGetAttributes(&attributes, pointer));
  if (attributes.devicePointer != nullptr) return;
  throw InputError(std::string(what) + " is not in memory that the GPU can reach");
}

template <auto Destroy>
struct CudaDeleter {
  template <class T>
  void operator()(T* handle) const {
    Destroy(handle);
  }
};

template <class Handle, auto Destroy>
using CudaOwner = std::unique_ptr<std::remove_pointer_t<Handle>, CudaDeleter<Destroy>>;
template <class T>
using DeviceArray = CudaOwner<T*, cudaFree>;
template <class T>
using PinnedArray = CudaOwner<T*, cudaFreeHost>;
using Event = CudaOwner<cudaEvent_t, cudaEventDestroy>;
using Stream = CudaOwner<cudaStream_t, cudaStreamDestroy>;

template <class T>
DeviceArray<T> device_array(std::size_t count) {
  void* memory = nullptr;
  check_cuda(cudaMalloc(&memory, count * sizeof(T)));
  return DeviceArray<T>(static_cast<T*>(memory));
}

/// Host memory that the GPU can also address.
template <class T>
PinnedArray<T> pinned_array(std::size_t count) {
  void* memory = nullptr;
  check_cuda(cudaMallocHost(&memory, count * sizeof(T)));
  return PinnedArray<T>(static_cast<T*>(memory));
}

inline Event make_event() {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return Event(event);
}

inline Stream make_stream() {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return Stream(stream);
}

}  // namespace onepass::detail

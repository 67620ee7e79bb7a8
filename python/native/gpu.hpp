#pragma once
// The few CUDA calls that the package makes itself. In a build without CUDA they do nothing.

#include <functional>
#include <memory>

#ifdef ONEPASS_HAS_CUDA
#include "reductions/base/cuda.hpp"
#endif

namespace onepass::detail::python {

/// A CUDA event: a point in a stream's work.
using Marker = std::shared_ptr<void>;

#ifdef ONEPASS_HAS_CUDA

/// Runs `work` with that GPU as the current one. A negative number changes nothing.
inline void on_device(int device, const std::function<void()>& work) {
  const int before = device < 0 ? device : current_gpu();
  if (before == device) return work();
  check_cuda(cudaSetDevice(device));
  const auto go_back = [](const int* to) { cudaSetDevice(*to); };
  const std::unique_ptr<const int, decltype(go_back)> guard(&before);
  work();
}

/// Marks the end of the work that is on the stream now.
inline Marker mark(void* stream) {
  Event event = make_event();
  check_cuda(cudaEventRecord(event.get(), static_cast<cudaStream_t>(stream)));
  return event;
}

inline bool has_passed(const Marker& marker) {
  return cudaEventQuery(static_cast<cudaEvent_t>(marker.get())) != cudaErrorNotReady;
}

inline void wait_for(const Marker& marker) {
  cudaEventSynchronize(static_cast<cudaEvent_t>(marker.get()));
}

/// Lets a GPU write to this memory for as long as the result lives. It is null if the system
/// refuses.
inline std::shared_ptr<void> pin(void* start, std::size_t bytes) {
  const auto succeeded = [](cudaError_t status) {
    if (status != cudaSuccess) cudaGetLastError();
    return status == cudaSuccess;
  };
  if (!succeeded(cudaHostRegister(start, bytes, cudaHostRegisterPortable))) return nullptr;
  return {start, [=](void* pinned) { succeeded(cudaHostUnregister(pinned)); }};
}

#else

inline void on_device(int /*device*/, const std::function<void()>& work) { work(); }
inline Marker mark(void* /*stream*/) { return nullptr; }
inline bool has_passed(const Marker& /*marker*/) { return true; }
inline void wait_for(const Marker& /*marker*/) {}
inline std::shared_ptr<void> pin(void* /*start*/, std::size_t /*bytes*/) { return nullptr; }

#endif

}  // namespace onepass::detail::python

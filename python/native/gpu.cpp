#include "python/native/gpu.hpp"

#ifdef ONEPASS_HAS_CUDA
#include "reductions/base/cuda.hpp"
#endif

namespace onepass::detail::python {

#ifdef ONEPASS_HAS_CUDA

void on_device(int device, const std::function<void()>& work) {
  const int before = device < 0 ? device : current_gpu();
  if (before == device) return work();
  check_cuda(cudaSetDevice(device));
  const auto go_back = [](const int* to) { cudaSetDevice(*to); };
  const std::unique_ptr<const int, decltype(go_back)> guard(&before);
  work();
}

Marker mark(void* stream) {
  Event event = make_event();
  check_cuda(cudaEventRecord(event.get(), static_cast<cudaStream_t>(stream)));
  return event;
}

bool has_passed(const Marker& marker) {
  return cudaEventQuery(static_cast<cudaEvent_t>(marker.get())) != cudaErrorNotReady;
}

void wait_for(const Marker& marker) {
  cudaEventSynchronize(static_cast<cudaEvent_t>(marker.get()));
}

#else

void on_device(int /*device*/, const std::function<void()>& work) { work(); }
Marker mark(void* /*stream*/) { return nullptr; }
bool has_passed(const Marker& /*marker*/) { return true; }
void wait_for(const Marker& /*marker*/) {}

#endif

}  // namespace onepass::detail::python

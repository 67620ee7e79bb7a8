#pragma once

#ifdef ONEPASS_HAS_CUDA
#include "reductions/base/cuda.hpp"
#endif

namespace onepass::detail {

/// Whether work on this stream would go into, or break, a CUDA graph that is being captured. The
/// question itself leaves the capture intact. Without a usable GPU, the answer is no.
inline bool is_being_captured([[maybe_unused]] void* stream) {
#ifdef ONEPASS_HAS_CUDA
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t status = cudaStreamIsCapturing(static_cast<cudaStream_t>(stream), &capture);
  if (status == cudaSuccess) return capture != cudaStreamCaptureStatusNone;
  cudaGetLastError();  // Or the host's next check would report it.
  // The default stream waits for every blocking stream, so it is caught up in their captures.
  return status == cudaErrorStreamCaptureImplicit;
#else
  return false;
#endif
}

}  // namespace onepass::detail

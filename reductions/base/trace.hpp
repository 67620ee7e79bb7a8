#pragma once

#if defined(ONEPASS_HAS_CUDA) && __has_include(<nvtx3/nvToolsExt.h>)
#define ONEPASS_HAS_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

namespace onepass::detail {

/// An NVTX range, which shows a scope in NVIDIA's profilers.
class Trace {
 public:
#ifdef ONEPASS_HAS_NVTX
  explicit Trace(const char* phase) { nvtxRangePushA(phase); }
  ~Trace() { nvtxRangePop(); }
#else
  explicit Trace(const char* /*phase*/) {}
  ~Trace() {}  // NOLINT(modernize-use-equals-default): or each use is an unused variable.
#endif
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
};

}  // namespace onepass::detail

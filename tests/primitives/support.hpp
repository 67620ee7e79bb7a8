#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "onepass/error.hpp"
#include "onepass/view.hpp"
#ifdef ONEPASS_HAS_CUDA
#include "reductions/base/cuda.hpp"
#endif

namespace onepass::test {

using Random = std::mt19937_64;

inline int between(Random& random, int low, int high) {
  return low + static_cast<int>(random() % (high - low + 1));
}

inline double uniform(Random& random) { return static_cast<double>(random() >> 11U) * 0x1p-53; }

inline bool has_gpu() {
#ifdef ONEPASS_HAS_CUDA
  return detail::gpu_count() > 0;
#else
  return false;
#endif
}

/// Suites whose names start with Gpu are those that need one.
class OnGpu : public testing::Test {
  void SetUp() override {
    if (!has_gpu()) GTEST_SKIP() << "no GPU";
  }
};

class InMemory : public testing::TestWithParam<Memory> {
  void SetUp() override {
    if (GetParam() == Memory::device && !has_gpu()) GTEST_SKIP() << "no GPU";
  }
};

/// A copy of a vector in host or device memory.
template <class T>
class Placed {
 public:
  explicit Placed(const std::vector<T>& values, [[maybe_unused]] Memory memory = Memory::device)
      : host_(values) {
#ifdef ONEPASS_HAS_CUDA
    if (memory == Memory::host || values.empty()) return;
    device_ = detail::device_array<T>(values.size());
    detail::check_cuda(cudaMemcpy(data(), values.data(), span().size_bytes(), cudaMemcpyDefault));
    detail::check_cuda(cudaDeviceSynchronize());
#endif
  }

  T* data() { return device_ ? device_.get() : host_.data(); }
  std::span<T> span() { return {data(), host_.size()}; }

  /// Waits for the GPU, and throws if a kernel failed.
  const std::vector<T>& read() {
#ifdef ONEPASS_HAS_CUDA
    if (!device_) return host_;
    detail::check_cuda(cudaGetLastError());
    detail::check_cuda(cudaDeviceSynchronize());
    detail::check_cuda(cudaMemcpy(host_.data(), data(), span().size_bytes(), cudaMemcpyDefault));
#endif
    return host_;
  }

 private:
  std::vector<T> host_;
  std::shared_ptr<T> device_;
};

/// The message of the exception that `work` throws.
template <class Exception = InputError, class Work>
std::string complaint(const Work& work) {
  try {
    work();
  } catch (const Exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace onepass::test

#pragma once

#include <memory>
#include <string>

#include "reductions/base/cuda.hpp"

namespace onepass::detail {

struct Module {
  std::string binary;
  CudaOwner<cudaLibrary_t, cudaLibraryUnload> library;
  cudaKernel_t kernel = nullptr;
};

/// Returns the loaded kernel for a source, from a cache that lasts as long as the process. A new
/// one is loaded from `binary`, or compiled if that is empty.
std::shared_ptr<const Module> load_module(const std::string& source, int architecture,
                                          const std::string& binary = {}, int parts = 1);

}  // namespace onepass::detail

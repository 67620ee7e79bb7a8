#include "reductions/backends/gpu/module.hpp"

#include <map>
#include <mutex>

#include "reductions/backends/gpu/compile.hpp"
#include "reductions/backends/gpu/source.hpp"

namespace onepass::detail {

std::shared_ptr<const Module> load_module(const std::string& source, int architecture,
                                          const std::string& binary, int parts) {
  static std::mutex mutex;
  // Never destroyed: CUDA's runtime may be gone by then.
  static auto* const kept = new std::map<std::pair<int, std::string>, std::shared_ptr<Module>>;
  const std::lock_guard lock(mutex);
  const std::pair key{architecture, source};
  if (const auto known = kept->find(key); known != kept->end()) return known->second;

  const auto made = std::make_shared<Module>();
  made->binary = binary.empty() ? compile_once(source, architecture, parts) : binary;
  cudaLibrary_t library = nullptr;
  check_cuda(
      cudaLibraryLoadData(&library, made->binary.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  made->library.reset(library);
  check_cuda(cudaLibraryGetKernel(&made->kernel, library, kernel_name));
  if (kept->size() >= tuning::kept_kernels) kept->clear();
  return (*kept)[key] = made;
}

}  // namespace onepass::detail

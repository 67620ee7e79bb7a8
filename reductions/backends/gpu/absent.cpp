// Stands in for the CUDA back end in a build without it.

#include "onepass/error.hpp"
#include "reductions/backends/gpu/executor.hpp"

namespace onepass::detail {
namespace {

[[noreturn]] void refuse(const std::string& user = "the cuda back end") {
  throw Error(user + " needs a GPU, and this build of onepass has no CUDA support");
}

}  // namespace

// NOLINTBEGIN(readability-named-parameter,performance-unnecessary-value-param)
std::unique_ptr<Executor> make_cuda_executor(const Graph&, const PassPlan&, Target) { refuse(); }
std::unique_ptr<Fourier> make_cuda_fourier(const Planes&) { refuse(); }
Allocation gpu_allocation(std::size_t, Memory, bool) { refuse(); }
Allocation copy_to_gpu(std::span<const std::byte>) { refuse(); }
void queue_copy(void*, const void*, std::size_t, void*) { refuse(); }
void check_reachable(const void*, const char*, const char* user) { refuse(user); }
void wait_for_stream(void*) { refuse(); }
// NOLINTEND(readability-named-parameter,performance-unnecessary-value-param)

}  // namespace onepass::detail

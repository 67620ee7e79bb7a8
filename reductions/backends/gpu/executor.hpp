#pragma once
// What the layers above use of CUDA. In a build without it, these throw Error.

#include "reductions/backends/interface/executor.hpp"
#include "reductions/backends/interface/fourier.hpp"

namespace onepass::detail {

/// For the current GPU.
std::unique_ptr<Executor> make_cuda_executor(const Graph& graph, const PassPlan& plan,
                                             Target target);
/// Loads cuFFT. Throws Error if it cannot.
std::unique_ptr<Fourier> make_cuda_fourier(const Planes& shape);

using Allocation = std::shared_ptr<char>;

/// Memory that the GPU can reach; on the host, it is pinned. A small `recycled` buffer is kept for
/// the next caller once it is let go, so no work on it may be left.
Allocation gpu_allocation(std::size_t bytes, Memory memory, bool recycled = false);

Allocation copy_to_gpu(std::span<const std::byte> bytes);
/// Between device memory and pinned memory, either way.
void queue_copy(void* to, const void* from, std::size_t bytes, void* stream);

/// Throws InputError unless there is a GPU that can reach the memory. `user` needs the GPU.
void check_reachable(const void* pointer, const char* what, const char* user);

void wait_for_stream(void* stream);

}  // namespace onepass::detail

#pragma once
// The parts that the GPU's Device is made of.

#include "reductions/backends/interface/device.hpp"
#include "reductions/backends/interface/executor.hpp"

namespace onepass::detail {

std::unique_ptr<Executor> make_cuda_executor(const Graph& graph, const PassPlan& plan,
                                             Target target);
std::unique_ptr<Fourier> make_cuda_fourier(const Planes& shape);

/// As Device::allocate().
Allocation gpu_allocation(std::size_t bytes, Memory memory, bool recycled = false);
/// The copy is complete on return.
Allocation copy_to_gpu(std::span<const std::byte> bytes);

}  // namespace onepass::detail

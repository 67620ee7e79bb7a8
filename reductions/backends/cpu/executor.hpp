#pragma once

// The parts that the CPU's Device is made of.

#include "reductions/backends/interface/device.hpp"
#include "reductions/backends/interface/executor.hpp"

namespace onepass::detail {

std::unique_ptr<Executor> make_cpu_executor(const Graph& graph, const PassPlan& plan,
                                            const Target& target);
/// Loads FFTW. Throws Error if it cannot.
std::unique_ptr<Fourier> make_cpu_fourier(const Planes& shape);

}  // namespace onepass::detail

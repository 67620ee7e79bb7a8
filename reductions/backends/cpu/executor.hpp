#pragma once

#include "reductions/backends/interface/executor.hpp"
#include "reductions/backends/interface/fourier.hpp"

namespace onepass::detail {

std::unique_ptr<Executor> make_cpu_executor(const Graph& graph, const PassPlan& plan);
/// Loads FFTW. Throws Error if it cannot.
std::unique_ptr<Fourier> make_cpu_fourier(const Planes& shape);

/// How many threads such an executor uses.
int cpu_threads();

}  // namespace onepass::detail

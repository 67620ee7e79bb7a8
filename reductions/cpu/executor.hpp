#pragma once

#include "reductions/compiler/executor.hpp"
#include "reductions/compiler/fourier.hpp"

namespace onepass::detail {

std::unique_ptr<Executor> make_cpu_executor(const Graph& graph, const Plan& plan);
/// Loads FFTW. Throws Error if it cannot.
std::unique_ptr<Fourier> make_cpu_fourier(const Planes& shape);

/// How many threads such an executor uses.
int cpu_threads();

}  // namespace onepass::detail

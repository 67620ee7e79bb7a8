#pragma once

#include "reductions/compiler/executor.hpp"

namespace onepass::detail {

std::unique_ptr<Executor> make_cpu_executor(const Graph& graph, const Plan& plan);

}  // namespace onepass::detail

#pragma once

#include "solver/numerics/machine.hpp"

namespace onepass::solver {

/// Runs `count` transfers, listed in device memory, in one launch. None has over `largest` cells.
void launch_transfers(const Transfer* transfers, int count, std::int64_t largest, int components,
                      const double* from, double* to, void* stream);

}  // namespace onepass::solver

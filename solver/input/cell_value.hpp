#pragma once
// The per-cell expressions of `sources` and `snapshots`.

#include <string>

#include "onepass/input.hpp"

namespace onepass::solver {

struct Problem;

/// An expression that has a value in every cell.
struct CellValue {
  std::string name;
  Expression expression;
  Index3 ghosts{};      ///< How many ghost cells it reads along each axis.
  bool steady = false;  ///< It depends on neither the fields nor the clock.
};

/// Collective. Makes a service that knows every name of the input, and has no output.
Service service_for_stores(MPI_Comm comm, const Problem& problem, const Options& options);

/// Throws InputError unless the entry is an expression with a value in each cell.
CellValue read_cell_value(const Problem& problem, const std::string& name, const Entry& entry);

}  // namespace onepass::solver

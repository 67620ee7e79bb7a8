#pragma once
// Writes the CUDA source of a pass. Names are generated and numbers are written as bits, so no
// text from an input reaches the compiler.

#include <string>
#include <vector>

#include "onepass/view.hpp"
#include "reductions/plan.hpp"

namespace onepass::detail {

constexpr const char* kernel_name = "onepass_sample";

struct KernelSource {
  struct GroupCode {
    int shape = 0;  ///< Groups that differ only in fields and numbers share one.
    int bindings = 0;
    int constants = 0;
    bool tiled = false;
    double cost = 1;  ///< Of a cell, relative to other groups.
  };

  std::string text;
  std::vector<GroupCode> groups;
  std::vector<int> bindings;
  std::vector<double> constants;
  int shared_bytes = 0;
};

/// Derivatives use tiles where those fit in `shared_limit` bytes.
KernelSource write_source(const Graph& graph, const Pass& pass, Sums sums,
                          const std::vector<Type>& types, int shared_limit);

}  // namespace onepass::detail

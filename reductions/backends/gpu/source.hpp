#pragma once
// Writes the CUDA source of a pass.

#include <string>
#include <vector>

#include "reductions/backends/gpu/tile_shape.hpp"

namespace onepass::detail {

constexpr const char* kernel_name = "onepass_sample";

struct KernelSource {
  struct Entry {
    int body = 0;  ///< Groups that differ only in fields and numbers share one.
    int bindings = 0;
    int constants = 0;
    std::optional<TileShape> tile;
    int batch = 1;
    double cost = 1;
  };

  std::string text;
  int parts = 1;  ///< As compile() takes them.
  std::vector<Entry> groups;
  std::vector<int> bindings;
  std::vector<double> constants;
  int shared_bytes = 0;
  std::span<const Formula> formulas;
  bool evaluates_formulas = false;  ///< Whether the kernel evaluates `formulas` for later passes.
  bool tables_in_parameters = false;
};

/// A thread block may have `shared_limit` bytes of shared memory.
KernelSource write_source(const Graph& graph, const PassPlan& plan, std::size_t number,
                          const Target& target, int shared_limit);

}  // namespace onepass::detail

#pragma once
// One pass on the GPU: its kernel, and the tables that share out its work.

#include <optional>

#include "reductions/backends/gpu/epilogue.hpp"
#include "reductions/backends/gpu/executor.hpp"
#include "reductions/backends/gpu/module.hpp"
#include "reductions/backends/gpu/schedule.hpp"

namespace onepass::detail {

class Launcher {
 public:
  /// Compiles the kernel, unless the process already has it or `binary` is given.
  Launcher(const Graph& graph, const PassPlan& plan, std::size_t pass, const Target& target,
           const std::string& binary);

  [[nodiscard]] const std::string& binary() const { return module_->binary; }
  [[nodiscard]] bool evaluates_formulas() const { return source_.evaluates_formulas; }
  /// `patches` is null unless the pass shares out maps.
  void launch(const Blocks& blocks, const PatchRecord* patches, std::span<const FieldView> views,
              cudaStream_t stream);

  /// The caller sets the arguments that belong to the whole plan: views, table and records.
  ArgumentsWithTables arguments{};
  /// Present if the plan needs one. The caller sets its public members.
  std::optional<Epilogue> epilogue;

 private:
  void lay_out(const Blocks& blocks, const PatchRecord* patches, std::span<const FieldView> views,
               cudaStream_t stream);

  const Graph& graph_;
  const Pass& pass_;
  bool flat_;
  KernelSource source_;
  std::shared_ptr<const Module> module_;
  int resident_ = 1;
  std::uint64_t version_ = 0;
  Allocation tables_;
  Allocation partials_;
  dim3 thread_blocks_;
};

}  // namespace onepass::detail

#pragma once

#include <vector>

#include "reductions/backends/cpu/interpreter.hpp"

namespace onepass::detail {

/// One thread's part of a pass: it visits pieces of blocks, and fills a record of its own.
class alignas(page_bytes) Worker {
 public:
  Worker(const Graph& graph, const PassPlan& plan,
         const std::vector<std::vector<Bytecode>>& bytecodes);

  /// Empties the record.
  void start_pass(const Pass& pass, const Blocks& blocks, const double* table);
  void start_group(const Group& group, const Bytecode& bytecode);
  /// Cuts a block into `pieces` equal parts, and runs the group over one of them.
  void visit(std::size_t block, std::int64_t piece, std::int64_t pieces);
  [[nodiscard]] const Word* record() const { return record_.data(); }

 private:
  [[nodiscard]] std::int64_t rows_in_run(std::size_t block, int along, int across,
                                         std::int64_t length) const;
  void consume(const CellRun& run);

  const Graph& graph_;
  Interpreter interpreter_;
  OwnVector<Word> record_;
  const Blocks* blocks_ = nullptr;
  const double* table_ = nullptr;
  const Group* group_ = nullptr;
  const Bytecode* bytecode_ = nullptr;
  Level level_;
};

}  // namespace onepass::detail

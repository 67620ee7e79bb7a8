#include "reductions/backends/cpu/interpreter.hpp"

#include <algorithm>
#include <utility>

#include "reductions/backends/cpu/loops.hpp"

namespace onepass::detail {

void Interpreter::reserve(const Bytecode& bytecode) {
  buffers_.resize(std::max(buffers_.size(), bytecode.buffers));
  values_.resize(std::max(values_.size(), bytecode.steps.size()));
  prefetches_.reserve(sizeof(double) * bytecode.program.fields.size());
}

void Interpreter::start(const Bytecode& bytecode, const Blocks& blocks, const double* table) {
  bytecode_ = &bytecode;
  blocks_ = &blocks;
  table_ = table;
  run_ = {};
}

void Interpreter::move_to(const CellRun& run) {
  first_run_ = run.block != run_.block || run.axis != run_.axis || run.length != run_.length ||
               run.rows != run_.rows || run.across != run_.across;
  moved_ = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (run.first[axis] != run_.first[axis]) moved_ |= 1U << axis;
  }
  run_ = run;
  prefetches_.clear();
  next_ = 0;
}

void Interpreter::run_steps(std::size_t end) {
  for (; next_ < end; ++next_) {
    const Bytecode::Step& step = bytecode_->steps[next_];
    if (!first_run_ && (step.axes & moved_) == 0 && step.is_kept()) continue;
    double* out = buffers_[step.buffer].data();
    values_[next_] = out;
    if (step.kind == Instruction::Kind::load) {
      values_[next_] = load(step, out);
    } else if (step.kind == Instruction::Kind::arithmetic && step.varies(run_.axis)) {
      const int done = std::exchange(handed_out_, 0);
      if (done == run_.size()) continue;
      loops::operate(step.op, run_.size() - done, values(step.operands[0], done),
                     values(step.operands[1], done), values(step.operands[2]), out + done);
    } else {
      compute(step, out);
    }
  }
}

void Interpreter::take_division(Division& division) {
  const Bytecode::Step& step = bytecode_->steps[next_];
  const bool roots = step.op == Op::sqrt;
  division = {.roots = roots,
              .count = Division::share(roots, run_.size()),
              .a = values_[step.operands[0]] + handed_out_,
              .b = values_[step.operands[roots ? 0 : 1]] + handed_out_,
              .out = buffers_[step.buffer].data() + handed_out_};
  handed_out_ += division.count;
}

const char* Interpreter::address(const View& view, const Index3& cell, const Offset& offset) const {
  const Index3& first = blocks_->boxes[run_.block].first;
  std::int64_t element = 0;
  for (int axis = 0; axis < 3; ++axis) {
    element += (cell[axis] + offset[axis] - first[axis]) * view.strides[axis];
  }
  return static_cast<const char*>(view.data) + element * size_of(view.type);
}

const double* Interpreter::load(const Bytecode::Step& step, double* out) {
  const View& view = blocks_->fields[bytecode_->program.fields[step.field_index]][run_.block];
  const char* data = address(view, run_.first, step.offset);
  if (lies_in_order(view, run_.axis)) {
    if (step.leads && run_.next) {
      const char* next = address(view, *run_.next, step.offset);
      for (int end = sizeof(double); end > 0; end -= bytecode_->prefetch_bytes) {
        const int start = std::max(end - bytecode_->prefetch_bytes, 0);
        prefetches_.push_back({next + std::ptrdiff_t{start} * run_.size(), end - start});
      }
    }
    if (!step.stored && (run_.rows == 1 || view.strides[run_.across] == run_.length)) {
      return reinterpret_cast<const double*>(data);
    }
  }
  loops::load({run_.length, view.strides[run_.axis]}, {run_.rows, view.strides[run_.across]}, data,
              view.type, out);
  return out;
}

void Interpreter::store(int field, const double* values) const {
  const View& view = blocks_->fields[field][run_.block];
  loops::store({run_.length, view.strides[run_.axis]}, {run_.rows, view.strides[run_.across]},
               const_cast<char*>(address(view, run_.first, {})), view.type, values);
}

/// Runs an instruction once for each set of cells that share its value.
void Interpreter::compute(const Bytecode::Step& step, double* out) {
  const bool along = step.varies(run_.axis);
  const bool by_rows = along || step.varies(run_.across);
  const int cells = by_rows ? run_.length : run_.size();
  for (int row = 0; row < (by_rows ? run_.rows : 1); ++row, out += cells) {
    execute(step, row, along ? cells : 1, out);
    if (!along) std::fill_n(out + 1, cells - 1, *out);
  }
}

void Interpreter::execute(const Bytecode::Step& step, int row, int n, double* out) const {
  const auto operand = [&](int which) { return values(step.operands[which], row * run_.length); };
  const auto index = [&] {
    const int axis = step.axis;
    return run_.first[axis] + step.offset[axis] + (axis == run_.across ? row : 0);
  };
  switch (step.kind) {
    case Instruction::Kind::arithmetic:
      return loops::operate(step.op, n, operand(0), operand(1), operand(2), out);
    case Instruction::Kind::bin:
      return loops::find_bins(graph_.bins(step.bins), n, operand(0), out);
    case Instruction::Kind::cell_index:
      for (int i = 0; i < n; ++i) out[i] = static_cast<double>(index()) + i;
      return;
    case Instruction::Kind::metric: {
      const double* column =
          blocks_->metrics.data() + static_cast<int>(step.metric) * blocks_->metric_rows;
      std::copy_n(column + (blocks_->levels[run_.block].row_of_zero[step.axis] + index()), n, out);
      return;
    }
    case Instruction::Kind::entry:
      return loops::find_entries(step.entries, step.wraps, n, operand(0), operand(1), out);
    case Instruction::Kind::lookup: {
      const double* entry = operand(0);
      for (int i = 0; i < n; ++i) {
        out[i] = table_[step.start + (entry == nullptr ? 0 : static_cast<int>(entry[i]))];
      }
      return;
    }
    default:
      *out = step.constant;
  }
}

}  // namespace onepass::detail

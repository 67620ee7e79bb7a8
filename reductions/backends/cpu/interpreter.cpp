#include "reductions/backends/cpu/interpreter.hpp"

#include <algorithm>
#include <utility>

#include "reductions/backends/cpu/rows.hpp"

namespace onepass::detail {
namespace {

const char* address_of(const View& view, const Index3& place) {
  std::int64_t element = 0;
  for (int axis = 0; axis < 3; ++axis) element += place[axis] * view.strides[axis];
  return static_cast<const char*>(view.data) + element * size_of(view.type);
}

std::int64_t wrapped_index(std::int64_t index, std::int64_t period) {
  return index < 0 ? index + period : index >= period ? index - period : index;
}

}  // namespace

void Interpreter::reserve(const Bytecode& bytecode) {
  buffers_.resize(std::max(buffers_.size(), bytecode.buffers));
  values_.resize(std::max(values_.size(), bytecode.steps.size()));
  prefetches_.reserve(sizeof(double) * bytecode.program.fields.size());
}

void Interpreter::start(const Bytecode& bytecode, const Blocks& blocks, const double* table,
                        const StagedPlanes* staged) {
  bytecode_ = &bytecode;
  blocks_ = &blocks;
  table_ = table;
  staged_ = staged;
  run_ = {};
}

void Interpreter::lengthen(CellRun& run, const Index3& sides, bool may_span_planes) const {
  run.length = static_cast<int>(std::min<std::int64_t>(sides[run.axis], tuning::run_length));
  run.rows = run.planes = 1;
  if (bytecode_->loads_much && run.length >= tuning::row_worth_a_run) {
    const View& view = blocks_->fields[bytecode_->leading_field][run.block];
    if (lies_in_order(view, run.axis) && view.strides[run.across] != run.length) return;
  }
  const auto most = [&](int axis) {
    return static_cast<int>(std::min<std::int64_t>(sides[axis], tuning::run_length / run.size()));
  };
  run.rows = most(run.across);
  if (may_span_planes) run.planes = most(run.outer);
}

void Interpreter::move_to(const CellRun& run) {
  first_run_ = run.axis != run_.axis || run.across != run_.across || run.length != run_.length ||
               run.rows != run_.rows || run.planes != run_.planes;
  moved_ = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (run.first[axis] != run_.first[axis] || run.block != run_.block) moved_ |= 1U << axis;
  }
  run_ = run;
  prefetches_.clear();
  next_ = 0;
}

void Interpreter::run_steps(std::size_t end) {
  for (; next_ < end; ++next_) {
    const Bytecode::Step& step = bytecode_->steps[next_];
    if (!first_run_ && (step.axes & moved_) == 0 && step.is_kept()) continue;
    values_[next_] = run_step(step, buffers_[step.buffer].data());
  }
}

void Interpreter::evaluate(const CellRun& run, double* out, std::int64_t pitch) {
  move_to(run);
  advance(bytecode_->steps.size() - 1);
  const Bytecode::Step& last = bytecode_->steps.back();
  const bool direct = run.rows == 1 || pitch == run.length;
  const double* values = run_step(last, direct ? out : buffers_[last.buffer].data()).data;
  if (!direct)
    loops::store({{{run.length, 1}, {run.rows, pitch}, {1, 0}}}, out, Type::float64, values);
}

inline loops::Rows Interpreter::run_step(const Bytecode::Step& step, double* out) {
  const auto [a, b, c] = step.operands;
  if (step.kind == Instruction::Kind::load)
    return bytecode_->set == no_set ? load(step, out) : load_column(step, out);
  if (step.kind == Instruction::Kind::staged) {
    const StagedPlanes& value = staged_[step.staged_index];
    return read(step, value.at(run_, step.offset), Type::float64,
                {{{run_.length, 1}, {run_.rows, value.pitch}, {1, 0}}}, out);
  }
  if (is_difference(step)) {
    if (!step.deferred) add_differences(step, out);
  } else if (step.kind == Instruction::Kind::arithmetic &&
             (step.varies(run_.axis) || (step.is_cheap && run_.length < tuning::short_row))) {
    const int done = std::exchange(handed_out_, 0);
    if (done < run_.size()) {
      loops::operate(step.op, run_.size() - done, values(a, done), values(b, done), values(c),
                     out + done);
    }
  } else {
    compute(step, out);
  }
  return end_to_end(out);
}

void Interpreter::add_differences(const Bytecode::Step& step, double* out) const {
  const int before = step.operands[2];
  const bool two = before >= 0 && bytecode_->steps[before].deferred;
  const Bytecode::Step& first = two ? bytecode_->steps[before] : step;
  const auto term_of = [&](const Bytecode::Step& of) {
    return loops::Difference{values_[of.operands[0]], values_[of.operands[1]], of.constant};
  };
  const std::array terms{term_of(first), term_of(step)};
  loops::add_differences({run_.length, run_.rows, run_.planes}, std::span(terms).first(two ? 2 : 1),
                         values(first.operands[2]), out);
}

void Interpreter::take_division(Cells& cells) {
  Division& division = cells.division;
  const Bytecode::Step& step = bytecode_->steps[next_];
  const bool roots = step.op == Op::sqrt;
  division = {.roots = roots,
              .count = Division::share(roots, cells.count),
              .a = values(step.operands[0], handed_out_),
              .b = values(step.operands[roots ? 0 : 1], handed_out_),
              .out = buffers_[step.buffer].data() + handed_out_};
  handed_out_ += division.count;
}

inline loops::Shape Interpreter::shape_in(const Index3& strides) const {
  return {{{run_.length, strides[run_.axis]},
           {run_.rows, strides[run_.across]},
           {run_.planes, strides[run_.outer]}}};
}

inline Index3 Interpreter::place_in_block(const Index3& cell, const Offset& offset) const {
  const Index3& first = blocks_->boxes[run_.block].first;
  return {cell[0] + offset[0] - first[0], cell[1] + offset[1] - first[1],
          cell[2] + offset[2] - first[2]};
}

loops::Rows Interpreter::load(const Bytecode::Step& step, double* out) {
  const std::vector<View>& views = blocks_->fields[bytecode_->program.fields[step.field_index]];
  const View& view = views[run_.block];
  if (step.leads && !run_.next && run_.planes > 1 && run_.block + 1 < views.size())
    plan_prefetches_of_block(views[run_.block + 1]);
  if (step.leads && run_.next && lies_in_order(view, run_.axis))
    plan_prefetches(view, address_of(view, place_in_block(*run_.next, step.offset)));
  Index3 place = place_in_block(run_.first, step.offset);
  const loops::Shape shape = shape_in(view.strides);
  if (const Index3& periods = blocks_->periods; periods[0] + periods[1] + periods[2] > 0) {
    const std::array axes{run_.axis, run_.across, run_.outer};
    bool straddles = false;
    for (int i = 0; i < 3; ++i) {
      const std::int64_t period = periods[axes[i]];
      place[axes[i]] = wrapped_index(place[axes[i]], period);
      straddles |= period > 0 && place[axes[i]] + shape[i].count > period;
    }
    if (straddles) {
      load_wrapped(view, place_in_block(run_.first, step.offset), out);
      return end_to_end(out);
    }
  }
  return read(step, address_of(view, place), view.type, shape, out);
}

loops::Rows Interpreter::load_column(const Bytecode::Step& step, double* out) {
  const TiledRows& rows = blocks_->sets->sets[bytecode_->set];
  const int column = bytecode_->program.fields[step.field_index];
  ColumnPlace place = rows.places[run_.block * rows.columns + column];
  place.data += run_.first[0] * place.stride;
  const bool in_place = step.column_type == ColumnType::float64 && place.stride == sizeof(double) &&
                        reinterpret_cast<std::uintptr_t>(place.data) % alignof(double) == 0;
  if (!in_place) {
    loops::load_column(place, step.column_type, run_.length, out);
    return end_to_end(out);
  }
  if (step.leads && run_.next) plan_prefetches({}, place.data + run_.length * place.stride);
  return end_to_end(reinterpret_cast<const double*>(place.data));
}

inline loops::Rows Interpreter::read(const Bytecode::Step& step, const void* data, Type type,
                                     const loops::Shape& shape, double* out) const {
  const loops::Rows rows{static_cast<const double*>(data), shape[1].stride, shape[2].stride};
  if (type == Type::float64 && shape[0].stride == 1 && !step.stored &&
      (step.takes_any_pitch || rows.are_end_to_end({run_.length, run_.rows, run_.planes}))) {
    return rows;
  }
  loops::load(shape, data, type, out);
  return end_to_end(out);
}

/// Copies a run that lies partly past the edge of a periodic block, row by row.
void Interpreter::load_wrapped(const View& view, const Index3& place, double* out) const {
  Index3 at{};
  const auto go = [&](int axis, int steps) {
    at[axis] = wrapped_index(place[axis] + steps, blocks_->periods[axis]);
  };
  const std::int64_t period = blocks_->periods[run_.axis];
  for (int plane = 0; plane < run_.planes; ++plane) {
    go(run_.outer, plane);
    for (int row = 0; row < run_.rows; ++row, out += run_.length) {
      go(run_.across, row);
      for (int done = 0, n = 0; done < run_.length; done += n) {
        go(run_.axis, done);
        n = run_.length - done;
        if (period > 0)
          n = static_cast<int>(std::clamp<std::int64_t>(period - at[run_.axis], 1, n));
        loops::load({{{n, view.strides[run_.axis]}, {1, 0}, {1, 0}}}, address_of(view, at),
                    view.type, out + done);
      }
    }
  }
}

void Interpreter::plan_prefetches(const View& view, const char* next) {
  constexpr int bytes = sizeof(double);
  const std::int64_t pitch = view.strides[run_.across];
  if (run_.rows > 1 && run_.rows <= bytes && std::abs(pitch) >= 2 * std::int64_t{run_.length}) {
    for (int row = run_.rows - 1; row >= 0; --row)
      prefetches_.push_back({next + row * pitch * bytes, (bytes + run_.rows - 1) / run_.rows});
    return;
  }
  for (int end = bytes; end > 0; end -= bytecode_->prefetch_bytes) {
    const int start = std::max(end - bytecode_->prefetch_bytes, 0);
    prefetches_.push_back({next + std::ptrdiff_t{start} * run_.size(), end - start});
  }
}

/// A small block is over before the processor's own prefetching has begun to help.
void Interpreter::plan_prefetches_of_block(const View& view) {
  constexpr int bytes = sizeof(double);
  const char* start = static_cast<const char*>(view.data);
  const bool padded = view.strides[run_.across] > run_.length;
  if (padded) prefetches_.push_back({start + std::ptrdiff_t{bytes} * run_.size(), bytes});
  prefetches_.push_back({start, bytes});
}

void Interpreter::store(int field, const double* values) const {
  const View& view = blocks_->fields[field][run_.block];
  loops::store(shape_in(view.strides),
               const_cast<char*>(address_of(view, place_in_block(run_.first, {}))), view.type,
               values);
}

/// Runs an instruction once for each set of cells that share its value.
void Interpreter::compute(const Bytecode::Step& step, double* out) {
  const bool along = step.varies(run_.axis);
  const bool by_rows = step.varies(run_.across);
  if (step.kind == Instruction::Kind::bin && along) return execute(step, 0, 0, run_.size(), out);
  const int in_plane = run_.rows * run_.length;
  // A value that is the same along a row, as are all that use it, is read only at the row's start.
  const bool fills = (step.users_axes >> run_.axis & 1U) != 0 || run_.length < tuning::short_row ||
                     (!by_rows && run_.rows > 1);
  const int planes = step.varies(run_.outer) ? run_.planes : 1;
  for (int plane = 0; plane < planes; ++plane) {
    double* start = out + std::ptrdiff_t{plane} * in_plane;
    const int cells = along || by_rows ? run_.length : in_plane;
    for (int row = 0; row < (by_rows ? run_.rows : 1); ++row) {
      double* own = start + std::ptrdiff_t{row} * cells;
      execute(step, row, plane, along ? cells : 1, own);
      if (!along && fills) loops::repeat(own, 1, cells);
    }
    if (along && !by_rows) loops::repeat(start, cells, in_plane);
  }
  if (planes < run_.planes) loops::repeat(out, in_plane, run_.size());
}

void Interpreter::execute(const Bytecode::Step& step, int row, int plane, int n,
                          double* out) const {
  const auto operand = [&](int which) {
    return values(step.operands[which], (plane * run_.rows + row) * run_.length);
  };
  const auto index = [&] {
    const int axis = step.axis;
    return run_.first[axis] + step.offset[axis] + (axis == run_.across ? row : 0) +
           (axis == run_.outer ? plane : 0);
  };
  switch (step.kind) {
    case Instruction::Kind::arithmetic:
      return loops::operate(step.op, n, operand(0), operand(1), operand(2), out);
    case Instruction::Kind::bin:
      return loops::find_bins(graph_.bins(step.bins), n, operand(0), out);
    case Instruction::Kind::grid_read:
      return loops::read_grid(graph_.mesh(), *blocks_, graph_[step.source], n,
                              {operand(0), operand(1), operand(2)}, out);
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

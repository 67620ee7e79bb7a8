#include "reductions/cpu/interpreter.hpp"

#include <omp.h>

#include <algorithm>
#include <bit>

#include "reductions/values.hpp"

namespace onepass::detail {
namespace {

using Kind = Instruction::Kind;
constexpr unsigned all_axes = 7;

/// A value that varies along one axis or none, such as sin(y), is kept until that index changes.
bool is_kept(unsigned axes) { return std::popcount(axes) <= 1; }

bool varies(unsigned axes, int axis) { return (axes >> axis & 1U) != 0; }

std::int64_t distance_to_next(const Run& run, const View& view) {
  std::int64_t distance = 0;
  for (int axis = 0; axis < 3; ++axis) {
    distance += ((*run.next)[axis] - run.first[axis]) * view.strides[axis];
  }
  return distance;
}

/// Fetching is spread over all the carriers, since a core can wait for only a few lines at once.
int bytes_in_wish(std::size_t carriers, std::size_t fields) {
  const std::size_t parts = std::max<std::size_t>(carriers / std::max<std::size_t>(fields, 1), 1);
  return static_cast<int>((sizeof(double) + parts - 1) / parts);
}

}  // namespace

Tape::Tape(const Graph& graph, const Program& program, const std::map<NodeId, Word>& uniforms,
           const std::vector<std::size_t>& carriers)
    : program_(program),
      cells_(graph.grid().cells),
      wish_bytes_(bytes_in_wish(carriers.size(), program.fields.size())) {
  for (const Instruction& instruction : program.code) {
    Step step{.instruction = instruction};
    if (instruction.kind == Kind::uniform || instruction.kind == Kind::profile) {
      step.uniform = uniforms.at(instruction.source);
    }
    if (instruction.kind == Kind::profile) {
      step.profile_axis = graph[instruction.source].axis;
      step.axes = 1U << step.profile_axis;
    }
    if (instruction.kind == Kind::cell_index) step.axes = 1U << instruction.source;
    if (instruction.kind == Kind::load) step.axes = all_axes;
    for (const int operand : instruction.operands) {
      if (operand >= 0) step.axes |= steps_[operand].axes;
    }
    steps_.push_back(step);
  }
  for (std::size_t pair = 0; pair < program.roots.size() / 2; ++pair) {
    const std::size_t ready = std::max(program.roots[2 * pair], program.roots[2 * pair + 1]) + 1;
    turns_.push_back({pair, ready});
  }
  mark_leading_loads();
  assign_errands(carriers);
  assign_buffers();
}

void Tape::mark_leading_loads() {
  const auto position = [](const Step* step) {
    const Offset& offset = step->instruction.offset;
    return std::tie(offset[2], offset[1], offset[0]);
  };
  std::map<int, Step*> leaders;
  for (Step& step : steps_) {
    if (step.instruction.kind != Kind::load) continue;
    Step*& leader = leaders[step.instruction.source];
    if (leader == nullptr || position(leader) < position(&step)) leader = &step;
  }
  for (const auto& [field, leader] : leaders) leader->leads = true;
}

/// A division or square root goes to the two free carriers that were ready last, which wait for it.
void Tape::assign_errands(std::vector<std::size_t> carriers) {
  std::ranges::stable_sort(carriers, {}, [&](std::size_t pair) { return turns_[pair].ready; });
  std::vector<std::size_t> waiting;
  auto next = carriers.begin();
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    while (next != carriers.end() && turns_[*next].ready <= i) waiting.push_back(*next++);
    const Instruction& instruction = steps_[i].instruction;
    const bool slow = instruction.kind == Kind::arithmetic && steps_[i].axes == all_axes &&
                      (instruction.op == Op::divide || instruction.op == Op::sqrt);
    if (!slow || waiting.size() < 2) continue;
    for (const Turn::Half half : {Turn::Half::second, Turn::Half::first}) {
      turns_[waiting.back()] = {waiting.back(), i, half};
      waiting.pop_back();
    }
  }
  std::ranges::stable_sort(turns_, {},
                           [](const Turn& turn) { return std::pair(turn.ready, turn.errand); });
}

void Tape::assign_buffers() {
  std::vector<std::size_t> last_use(steps_.size());
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    for (const int operand : steps_[i].instruction.operands) {
      if (operand >= 0) last_use[operand] = i;
    }
  }
  for (const Turn& turn : turns_) {
    const std::size_t last = turn.errand == Turn::Half::none ? turn.ready - 1 : turn.ready;
    for (const int i : {program_.roots[2 * turn.pair], program_.roots[2 * turn.pair + 1]}) {
      if (i >= 0) last_use[i] = std::max(last_use[i], last);
    }
  }
  std::vector<std::vector<std::size_t>> freed_by(steps_.size());
  std::vector<std::size_t> free;
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    Step& step = steps_[i];
    if (is_kept(step.axes) || free.empty()) {
      step.buffer = buffers_++;
    } else {
      step.buffer = free.back();
      free.pop_back();
    }
    if (!is_kept(step.axes)) freed_by[last_use[i]].push_back(step.buffer);
    free.insert(free.end(), freed_by[i].begin(), freed_by[i].end());
  }
}

void Interpreter::reserve(const Tape& tape) {
  buffers_.resize(std::max(buffers_.size(), tape.buffers()));
  values_.resize(std::max(values_.size(), tape.size()));
  wishes_.reserve(sizeof(double) * tape.program_.fields.size() +
                  16);  // The spare keeps it off a shared line.
}

void Interpreter::start(const Tape& tape, const Blocks& blocks, std::span<const double> uniforms) {
  tape_ = &tape;
  blocks_ = &blocks;
  uniforms_ = uniforms;
  run_ = {};
}

void Interpreter::move_to(const Run& run) {
  first_run_ = run.axis != run_.axis || run.length != run_.length || run.rows != run_.rows ||
               run.across != run_.across;
  moved_ = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (run.first[axis] != run_.first[axis]) moved_ |= 1U << axis;
  }
  run_ = run;
  wishes_.clear();
  next_ = 0;
}

void Interpreter::advance(std::size_t end) {
  for (; next_ < end; ++next_) {
    const Tape::Step& step = tape_->steps_[next_];
    if (!first_run_ && (step.axes & moved_) == 0 && is_kept(step.axes)) continue;
    double* out = buffers_[step.buffer].values.data();
    const Instruction& instruction = step.instruction;
    values_[next_] = out;
    if (instruction.kind == Kind::load) {
      values_[next_] = load(step, out);
    } else if (instruction.kind == Kind::arithmetic && varies(step.axes, run_.axis)) {
      loops::operate(instruction.op, run_.size(), values(instruction.operands[0]),
                     values(instruction.operands[1]), values(instruction.operands[2]), out);
    } else {
      compute(step, out);
    }
  }
}

loops::Errand Interpreter::take_errand(Turn::Half half) {
  if (half == Turn::Half::none) return {};
  const Tape::Step& step = tape_->steps_[next_];
  const auto& operands = step.instruction.operands;
  double* out = buffers_[step.buffer].values.data();
  const int middle = run_.size() / 2;
  const int start = half == Turn::Half::first ? 0 : middle;
  if (half == Turn::Half::second) values_[next_++] = out;
  return {.op = step.instruction.op,
          .cells = half == Turn::Half::first ? middle : run_.size() - middle,
          .a = values_[operands[0]] + start,
          .b = values_[operands[operands[1] < 0 ? 0 : 1]] + start,
          .out = out + start};
}

/// Doubles that lie in order are used in place.
const double* Interpreter::load(const Tape::Step& step, double* out) {
  const Instruction& instruction = step.instruction;
  const View& view = blocks_->fields[tape_->program_.fields[instruction.source]][run_.block];
  std::int64_t element = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t index = run_.first[axis] + instruction.offset[axis];
    element += (index - blocks_->boxes[run_.block].first[axis]) * view.strides[axis];
  }
  if (view.type == Type::float64 && view.strides[run_.axis] == 1) {
    const double* values = static_cast<const double*>(view.data) + element;
    if (step.leads && run_.next) wish_for(values + distance_to_next(run_, view));
    if (run_.rows == 1 || view.strides[run_.across] == run_.length) return values;
  }
  loops::gather({run_.length, view.strides[run_.axis]}, {run_.rows, view.strides[run_.across]},
                static_cast<const char*>(view.data) + element * size_of(view.type), view.type, out);
  return out;
}

void Interpreter::wish_for(const double* values) {
  for (int end = sizeof(double); end > 0; end -= tape_->wish_bytes_) {
    const int start = std::max(end - tape_->wish_bytes_, 0);
    wishes_.push_back(
        {reinterpret_cast<const char*>(values) + std::ptrdiff_t{start} * run_.size(), end - start});
  }
}

/// A value is computed once for all the cells that share it.
void Interpreter::compute(const Tape::Step& step, double* out) {
  const bool along = varies(step.axes, run_.axis);
  const bool by_rows = along || varies(step.axes, run_.across);
  const int cells = by_rows ? run_.length : run_.size();
  for (int row = 0; row < (by_rows ? run_.rows : 1); ++row, out += cells) {
    execute(step, row, along ? cells : 1, out);
    if (!along) std::fill_n(out + 1, cells - 1, *out);
  }
}

void Interpreter::execute(const Tape::Step& step, int row, int n, double* out) const {
  const Instruction& instruction = step.instruction;
  const auto index = [&](int axis) {
    return run_.first[axis] + instruction.offset[axis] + (axis == run_.across ? row : 0);
  };
  const auto operand = [&](int which) {
    const int source = instruction.operands[which];
    return source < 0 ? nullptr : values_[source] + row * run_.length;
  };
  switch (instruction.kind) {
    case Kind::arithmetic:
      loops::operate(instruction.op, n, operand(0), operand(1), operand(2), out);
      break;
    case Kind::cell_index:
      for (int i = 0; i < n; ++i) out[i] = static_cast<double>(index(instruction.source) + i);
      break;
    case Kind::profile: {
      const std::int64_t planes = tape_->cells_[step.profile_axis];
      for (int i = 0; i < n; ++i) {
        out[i] =
            uniforms_[step.uniform + (index(step.profile_axis) + i + max_reach * planes) % planes];
      }
      break;
    }
    default:
      *out = instruction.kind == Kind::uniform ? uniforms_[step.uniform] : instruction.value;
  }
}

void tabulate(const Graph& graph, NodeId node, const Box& box, std::span<const double> inputs,
              double* out) {
  Plan plan;
  Pass& pass = plan.passes.emplace_back();
  Group& group = pass.groups.emplace_back();
  group.program = lower(graph, {node, no_node});
  list_uniforms(graph, pass);
  Values values(graph, plan);
  const std::span<const double> uniforms = values.uniforms(0, inputs);
  const Tape tape(graph, group.program, pass.uniforms);
  const Blocks no_blocks;
  std::vector<Interpreter> interpreters(omp_get_max_threads());
  for (Interpreter& interpreter : interpreters) {
    interpreter.reserve(tape);
    interpreter.start(tape, no_blocks, uniforms);
  }
  for (std::int64_t i = 0; i < box.cells[0]; i += run_length) {
    const auto length = static_cast<int>(std::min<std::int64_t>(run_length, box.cells[0] - i));
#pragma omp parallel for
    for (std::int64_t row = 0; row < box.cells[1] * box.cells[2]; ++row) {
      Interpreter& interpreter = interpreters[omp_get_thread_num()];
      const Index3 first{box.first[0] + i, box.first[1] + row % box.cells[1],
                         box.first[2] + row / box.cells[1]};
      interpreter.move_to({.first = first, .length = length});
      interpreter.advance(tape.size());
      std::copy_n(interpreter.values(group.program.roots[0]), length, out + row * box.cells[0] + i);
    }
  }
}

}  // namespace onepass::detail

#include "reductions/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "onepass/error.hpp"

namespace onepass::detail {
namespace {

using Kind = Instruction::Kind;

class Lowering {
 public:
  Lowering(const Graph& graph, const std::vector<NodeId>& staged)
      : graph_(graph), staged_(staged), differences_(central_differences(graph.grid().order)) {}

  /// Depth first, so that values are used soon after they are made. The stack is explicit because
  /// an input decides the depth.
  void add_root(NodeId root) {
    if (root == no_node) {
      program_.roots.push_back(-1);
      return;
    }
    std::vector<Use> stack{{root, {}}};
    while (!stack.empty()) {
      const Use use = stack.back();
      if (done_.contains(use)) {
        stack.pop_back();
        continue;
      }
      const std::vector<Use> needed = needs(use);
      const auto missing =
          std::ranges::find_if(needed, [&](auto& u) { return !done_.contains(u); });
      if (missing != needed.end()) {
        stack.push_back(*missing);
        continue;
      }
      std::vector<int> operands;
      operands.reserve(needed.size());
      for (const Use& operand : needed) operands.push_back(done_.at(operand));
      done_[use] = build(use, operands);
    }
    program_.roots.push_back(done_.at({root, {}}));
  }

  Program finish() { return std::move(program_); }

 private:
  using Use = std::pair<NodeId, Offset>;

  [[nodiscard]] Use use_of(NodeId id, Offset offset) const {
    const Node& node = graph_[id];
    for (int axis = 0; axis < 3; ++axis) {
      if (!node.per_cell && node.axis != axis) offset[axis] = 0;
      if (std::abs(offset[axis]) > max_reach) {
        throw InputError(fmt::format("nested derivatives reach past {} cells", max_reach));
      }
    }
    return {id, offset};
  }

  /// For a derivative: the neighbours +1, -1, +2, -2 and so on, then for a second one the centre.
  [[nodiscard]] std::vector<Use> needs(const Use& use) const {
    const auto& [id, offset] = use;
    const Node& node = graph_[id];
    std::vector<Use> needed;
    if (!node.per_cell || std::ranges::binary_search(staged_, id)) return needed;
    if (node.form == Form::derivative) {
      for (int distance = 1; distance <= differences_.radius; ++distance) {
        for (const int side : {distance, -distance}) {
          Offset shifted = offset;
          shifted[node.index % 3] += side;
          needed.push_back(use_of(node.operands[0], shifted));
        }
      }
      if (node.index < 3) return needed;
    }
    for (const NodeId operand : node.operands) {
      if (operand != no_node) needed.push_back(use_of(operand, offset));
    }
    return needed;
  }

  int build(const Use& use, std::vector<int> operands) {
    const auto& [id, offset] = use;
    const Node& node = graph_[id];
    if (node.form == Form::constant) return constant(node.value);
    if (!node.per_cell) {
      const Kind kind = node.axis == no_axis ? Kind::uniform : Kind::profile;
      return emit({.kind = kind, .source = id, .offset = offset});
    }
    if (const auto at = std::ranges::lower_bound(staged_, id); at != staged_.end() && *at == id) {
      return read(Kind::staged, at - staged_.begin(), offset);
    }
    switch (node.form) {
      case Form::field: {
        auto& fields = program_.fields;
        const auto position = std::ranges::find(fields, node.index) - fields.begin();
        if (position == std::ssize(fields)) fields.push_back(node.index);
        return read(Kind::load, position, offset);
      }
      case Form::cell_index:
        return emit({.kind = Kind::cell_index, .source = node.index, .offset = offset});
      case Form::derivative:
        return difference(node.index % 3, node.index >= 3, operands);
      default:
        operands.resize(3, -1);
        return operate(node.op, operands[0], operands[1], operands[2]);
    }
  }

  int difference(int axis, bool second, const std::vector<int>& values) {
    const double spacing = graph_.grid().spacing(axis);
    int total = -1;
    for (std::size_t m = 0; m < static_cast<std::size_t>(differences_.radius); ++m) {
      int change = 0;
      if (second) {
        const int ahead = operate(Op::subtract, values[2 * m], values.back());
        change = operate(Op::add, ahead, operate(Op::subtract, values[2 * m + 1], values.back()));
      } else {
        change = operate(Op::subtract, values[2 * m], values[2 * m + 1]);
      }
      const double weight =
          second ? differences_.second[m] / (spacing * spacing) : differences_.first[m] / spacing;
      const int term = operate(Op::multiply, change, constant(weight));
      total = m == 0 ? term : operate(Op::add, total, term);
    }
    return total;
  }

  int read(Kind kind, std::ptrdiff_t source, const Offset& offset) {
    for (int axis = 0; axis < 3; ++axis) {
      program_.reach[axis] = std::max(program_.reach[axis], std::abs(offset[axis]));
    }
    return emit({.kind = kind, .source = static_cast<int>(source), .offset = offset});
  }

  int constant(double value) {
    const auto [entry, added] = constants_.try_emplace(bits_of(value), 0);
    if (added) entry->second = emit({.value = value});
    return entry->second;
  }

  int operate(Op op, int a, int b, int c = -1) {
    return emit({.kind = Kind::arithmetic, .op = op, .operands = {a, b, c}});
  }

  int emit(const Instruction& instruction) {
    if (std::ssize(program_.code) == max_instructions) {
      throw InputError(
          fmt::format("an expression needs more than {} operations a cell", max_instructions));
    }
    program_.code.push_back(instruction);
    return static_cast<int>(program_.code.size()) - 1;
  }

  const Graph& graph_;
  const std::vector<NodeId>& staged_;
  Differences differences_;
  Program program_;
  std::map<Use, int> done_;
  std::map<Bits, int> constants_;
};

}  // namespace

Program lower(const Graph& graph, const std::vector<NodeId>& roots,
              const std::vector<NodeId>& staged) {
  Lowering lowering(graph, staged);
  for (const NodeId root : roots) lowering.add_root(root);
  return lowering.finish();
}

std::vector<NodeId> worth_staging(const Graph& graph, const std::vector<NodeId>& roots) {
  const std::vector<NodeId> nodes = graph.closure(roots, false);
  std::set<NodeId> shifted;
  for (auto id = nodes.rbegin(); id != nodes.rend(); ++id) {
    const Node& node = graph[*id];
    if (node.form == Form::derivative || (node.differentiates && shifted.contains(*id))) {
      shifted.insert(node.operands.begin(), node.operands.end());
    }
  }
  std::erase_if(shifted, [&](NodeId id) {
    return id == no_node || !graph[id].reads_fields || graph[id].differentiates;
  });
  return {shifted.begin(), shifted.end()};
}

}  // namespace onepass::detail

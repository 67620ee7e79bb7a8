#include "reductions/graph/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "onepass/error.hpp"
#include "reductions/base/limits.hpp"

namespace onepass::detail {
namespace {

class Lowering {
 public:
  Lowering(const Graph& graph, const std::vector<NodeId>& staged)
      : graph_(graph), staged_(staged) {}

  /// Depth first, so that values are used soon after they are made. The stack is explicit because
  /// an input decides the depth.
  void add_root(NodeId root) {
    std::vector<Use> stack{use_of(root, {})};
    while (!stack.empty()) {
      const auto [id, offset] = stack.back();
      std::array<int, 3> operands{-1, -1, -1};
      bool ready = true;
      for (int i = 0; i < 3 && ready && !done_.contains({id, offset}); ++i) {
        const Use operand = use_of(operand_of(id, i), offset);
        const auto known = done_.find(operand);
        ready = known != done_.end();
        ready ? void(operands[i] = known->second) : stack.push_back(operand);
      }
      if (!ready) continue;
      if (!done_.contains({id, offset})) done_[{id, offset}] = emit(id, offset, operands);
      stack.pop_back();
    }
    program_.roots.push_back(done_.at(use_of(root, {})));
  }

  Program finish() { return std::move(program_); }

 private:
  using Kind = Instruction::Kind;
  using Use = std::pair<NodeId, Offset>;

  [[nodiscard]] Use use_of(NodeId id, Offset offset) const {
    if (id == no_node) return {id, {}};
    for (; graph_[id].form == Form::shift || graph_[id].form == Form::plane ||
           graph_[id].form == Form::slot;
         id = graph_[id].operands[0]) {
      if (graph_[id].form == Form::shift) offset[graph_[id].axis] += graph_[id].offset;
    }
    for (int axis = 0; axis < 3; ++axis) {
      if ((graph_[id].axes >> axis & 1U) == 0) offset[axis] = 0;
      if (std::abs(offset[axis]) > max_reach) {
        throw InputError(fmt::format("nested derivatives reach past {} cells", max_reach));
      }
    }
    return {id, offset};
  }

  [[nodiscard]] NodeId operand_of(NodeId id, int i) const {
    if (graph_[id].form == Form::power || std::ranges::binary_search(staged_, id)) return no_node;
    if (graph_[id].form != Form::lookup) return graph_[id].operands[i];
    return i == 0 ? graph_[id].operands[1] : no_node;
  }

  int emit(NodeId id, const Offset& offset, const std::array<int, 3>& operands) {
    if (std::ssize(program_.code) == max_instructions) {
      throw InputError(
          fmt::format("an expression needs more than {} operations a cell", max_instructions));
    }
    const Node& node = graph_[id];
    Instruction made{.op = node.op,
                     .operands = operands,
                     .axis = node.axis,
                     .bins = node.bins,
                     .offset = offset,
                     .constant = node.constant,
                     .metric = node.metric,
                     .axes = node.axes,
                     .source = id};
    const auto read = [&](Kind kind) {
      made.kind = kind;
      for (int axis = 0; axis < 3; ++axis) {
        program_.reach[axis] = std::max(program_.reach[axis], std::abs(offset[axis]));
      }
    };
    if (const auto at = std::ranges::lower_bound(staged_, id); at != staged_.end() && *at == id) {
      read(Kind::staged);
      made.staged_index = static_cast<int>(at - staged_.begin());
    } else if (node.form == Form::field || node.form == Form::power || node.form == Form::column) {
      program_.set = node.set;
      const int field = graph_.field_of(id);
      const auto [entry, added] = fields_.try_emplace(field, std::ssize(program_.fields));
      if (added) program_.fields.push_back(field);
      read(Kind::load);
      made.field_index = static_cast<int>(entry->second);
      program_.shifts_faces |= node.on_faces && offset != Offset{};
    } else if (node.form == Form::lookup || node.form == Form::entry) {
      made.kind = node.form == Form::lookup ? Kind::lookup : Kind::entry;
      made.node = node.operands[0];
    } else if (node.form != Form::constant) {
      made.kind = node.form == Form::cell_index  ? Kind::cell_index
                  : node.form == Form::metric    ? Kind::metric
                  : node.form == Form::bin       ? Kind::bin
                  : node.form == Form::grid_read ? Kind::grid_read
                                                 : Kind::arithmetic;
    }
    program_.code.push_back(made);
    return static_cast<int>(program_.code.size()) - 1;
  }

  const Graph& graph_;
  const std::vector<NodeId>& staged_;
  Program program_;
  std::map<Use, int> done_{{{no_node, {}}, -1}};
  std::map<int, std::ptrdiff_t> fields_;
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
    if (node.form == Form::shift || (node.shifts && shifted.contains(*id))) {
      shifted.insert(node.operands.begin(), node.operands.end());
    }
  }
  std::erase_if(shifted, [&](NodeId id) {
    return id == no_node || !graph[id].reads_fields || graph[id].shifts;
  });
  return {shifted.begin(), shifted.end()};
}

}  // namespace onepass::detail

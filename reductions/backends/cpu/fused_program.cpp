#include "reductions/backends/cpu/fused_program.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "reductions/backends/cpu/loops.hpp"

namespace onepass::detail {
namespace {

bool does(const Instruction& instruction, Op op) {
  return instruction.kind == Instruction::Kind::arithmetic && instruction.op == op &&
         !is_difference(instruction);
}

/// How often each instruction is used, as an operand or as a root.
std::vector<int> count_uses(const Program& program) {
  std::vector<int> uses(program.code.size());
  const auto count = [&](const auto& sources) {
    for (const int source : sources) {
      if (source >= 0) ++uses[source];
    }
  };
  for (const Instruction& instruction : program.code) count(instruction.operands);
  count(program.roots);
  return uses;
}

void drop_unused(Program& program) {
  std::vector<int> uses = count_uses(program);
  for (std::size_t i = uses.size(); i-- > 0;) {
    for (const int operand : program.code[i].operands) {
      if (uses[i] == 0 && operand >= 0) --uses[operand];
    }
  }
  std::vector<int> places(uses.size());
  const auto renumber = [&](auto& sources) {
    for (int& source : sources) {
      if (source >= 0) source = places[source];
    }
  };
  std::vector<Instruction> kept;
  for (std::size_t i = 0; i < uses.size(); ++i) {
    if (uses[i] == 0) continue;
    places[i] = static_cast<int>(kept.size());
    renumber(kept.emplace_back(program.code[i]).operands);
  }
  renumber(program.roots);
  program.code = std::move(kept);
}

/// If a reduction's only key is a bin, the bin is the entry, and needs no instruction to copy it.
void skip_copies(const Graph& graph, Program& program) {
  for (int& root : program.roots) {
    if (root < 0) continue;
    const Instruction& entry = program.code[root];
    if (entry.kind == Instruction::Kind::entry && entry.operands[1] < 0 &&
        graph.axis_of(entry.node) == no_axis) {
      root = entry.operands[0];
    }
  }
  drop_unused(program);
}

/// Bins that only one count needs are found in its loop.
void absorb_bins(const Graph& graph, FusedProgram& fused) {
  Program& program = fused.program;
  const std::vector<int> uses = count_uses(program);
  for (const std::size_t number : fused.counting) {
    int& root = program.roots[2 * number + 1];
    const Instruction& bin = program.code[root];
    if (bin.kind == Instruction::Kind::bin && uses[root] == 1 &&
        loops::can_count_in(graph.bins(bin.bins).binning)) {
      fused.own_bins[number] = bin.bins;
      root = bin.operands[0];
    }
  }
  drop_unused(program);
}

/// Makes one instruction of each term of a stencil, with the addition that follows it.
void absorb_differences(Program& program) {
  std::vector<Instruction>& code = program.code;
  const std::vector<int> uses = count_uses(program);
  for (Instruction& instruction : code) {
    for (const int side : {1, 0}) {
      const bool adds = does(instruction, Op::add);
      if (instruction.axes != 7 || (!adds && !does(instruction, Op::multiply))) continue;
      const Instruction& inner = code[instruction.operands[side]];
      const int other = instruction.operands[1 - side];
      const bool joins = adds ? is_difference(inner) && inner.operands[2] < 0
                              : does(inner, Op::subtract) && code[other].constant != 0 &&
                                    code[other].kind == Instruction::Kind::constant;
      if (!joins || uses[instruction.operands[side]] > 1) continue;
      instruction.op = Op::subtract;
      instruction.constant = adds ? inner.constant : code[other].constant;
      instruction.operands = {inner.operands[0], inner.operands[1], adds ? other : -1};
    }
  }
  drop_unused(program);
}

/// The operands of stencils that are worth a place in a tile, in rising order. One may read those
/// before it, as the inner lap(u) of lap(lap(u)) reads a derived u. A field of doubles is worth
/// none, since it can be read where it lies.
std::vector<NodeId> choose_staged(const Graph& graph, const std::vector<NodeId>& roots,
                                  const std::vector<Type>& types) {
  const auto shifts = [&](NodeId id) { return id != no_node && graph[id].shifts; };
  if (std::ranges::none_of(roots, shifts)) return {};
  // Each read of a node is by the group's own program or a staged value's, at some offset.
  std::map<NodeId, std::set<std::pair<NodeId, Offset>>, std::greater<>> reads;
  for (const NodeId root : roots) {
    if (root != no_node) reads[root].emplace(no_node, Offset{});
  }
  std::set<NodeId> shifted;
  std::vector<NodeId> chosen;
  for (auto& [id, own] : reads) {
    const Node& node = graph[id];
    if (!node.reads_fields || node.form == Form::power) continue;
    const bool plain = node.form == Form::field && types.at(node.field) == Type::float64;
    if (shifted.contains(id) && node.form != Form::shift && !plain &&
        own.size() >= tuning::reads_worth_staging && chosen.size() < tuning::most_staged) {
      chosen.push_back(id);
      own = {{id, {}}};
    }
    for (const NodeId operand : node.operands) {
      if (operand == no_node || !graph[operand].per_cell || !node.shifts) continue;
      if (node.form == Form::shift || own.size() > 1) shifted.insert(operand);
      for (auto [reader, offset] : own) {
        if (node.form == Form::shift) offset[node.axis] += node.offset;
        reads[operand].emplace(reader, offset);
      }
    }
  }
  std::ranges::reverse(chosen);
  return chosen;
}

/// A product that is only added or subtracted joins that loop, and is never stored.
void absorb_products(Program& program) {
  const std::vector<int> uses = count_uses(program);
  const auto is_lone_product = [&](int i) {
    return uses[i] == 1 && does(program.code[i], Op::multiply);
  };
  for (Instruction& instruction : program.code) {
    const bool adds = does(instruction, Op::add);
    if (!adds && !does(instruction, Op::subtract)) continue;
    int rest = instruction.operands[0];
    int product = instruction.operands[1];
    if (adds && !is_lone_product(product)) std::swap(rest, product);
    if (!is_lone_product(product)) continue;
    const auto& factors = program.code[product].operands;
    instruction.op = adds ? Op::add_product : Op::subtract_product;
    instruction.operands = {rest, factors[0], factors[1]};
  }
  drop_unused(program);
}

}  // namespace

FusedProgram::FusedProgram(const Graph& graph, const Group& group, const std::vector<Type>& types,
                           const std::vector<NodeId>* earlier_stages)
    : own_bins(group.reductions.size(), -1) {
  std::vector<NodeId> roots = group.roots();
  for (std::size_t number = 0; number < group.reductions.size(); ++number) {
    const Reduction& reduction = group.reductions[number].reduction;
    const Absorbs absorbs = with_kind(reduction.kind, [](auto of) { return of.absorbs; });
    const bool overlaps = with_kind(reduction.kind, [](auto of) { return of.overlaps; });
    const Node& node = graph[reduction.value];
    const auto absorbed = [&](Absorbs last, Op op) {
      return absorbs == last && reduction.second() == no_node && node.form == Form::arithmetic &&
             node.op == op;
    };
    if (overlaps && reduction.entry == no_node) overlapping.push_back(number);
    if (reduction.kind == Accumulator::Count && reduction.entry != no_node) {
      counting.push_back(number);
      if (node.form == Form::constant && holds(node.constant)) roots[2 * number] = no_node;
    }
    negated.push_back(absorbed(Absorbs::negation, Op::negate));
    if (negated.back() || absorbed(Absorbs::product, Op::multiply)) {
      roots[2 * number] = node.operands[0];
      roots[2 * number + 1] = node.operands[1];
    }
  }
  staged = earlier_stages != nullptr ? *earlier_stages : choose_staged(graph, roots, types);
  program = lower(graph, roots, staged);
  skip_copies(graph, program);
  absorb_bins(graph, *this);
  absorb_differences(program);
  absorb_products(program);
}

}  // namespace onepass::detail

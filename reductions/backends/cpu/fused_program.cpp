#include "reductions/backends/cpu/fused_program.hpp"

#include <utility>

#include "reductions/backends/cpu/loops.hpp"

namespace onepass::detail {
namespace {

bool does(const Instruction& instruction, Op op) {
  return instruction.kind == Instruction::Kind::arithmetic && instruction.op == op;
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
  const std::vector<int> uses = count_uses(program);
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

FusedProgram::FusedProgram(const Graph& graph, const Group& group)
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
    if (overlaps && reduction.keys == no_keys) overlapping.push_back(number);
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
  program = lower(graph, roots);
  skip_copies(graph, program);
  absorb_bins(graph, *this);
  absorb_products(program);
}

}  // namespace onepass::detail

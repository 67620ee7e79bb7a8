#include "reductions/backends/cpu/bytecode.hpp"

#include <algorithm>
#include <map>

namespace onepass::detail {

Bytecode::Bytecode(const Graph& graph, const Table& table, const Pass& pass, const Group& group)
    : FusedProgram(graph, group), key_strides(group.key_strides(graph)) {
  for (const Instruction& instruction : program.code) {
    Step& step = steps.emplace_back(Step{instruction});
    if (step.kind == Instruction::Kind::lookup) step.start = table.starts.at(step.node);
    if (step.kind != Instruction::Kind::entry) continue;
    step.entries = graph.entries(step.node);
    step.wraps = graph.axis_of(step.node) != no_axis;
  }
  const auto next_consumer = [&]() -> Consumer& {
    const int values = program.roots[2 * consumers.size()];
    const int second = program.roots[2 * consumers.size() + 1];
    return consumers.emplace_back(
        Consumer{values, second, std::max(values, second) + std::size_t{1}});
  };
  for (const auto& [id, reduction, item] : group.reductions) {
    Consumer& consumer = next_consumer();
    consumer.kind = reduction.kind;
    consumer.scatters = reduction.entry != no_node;
    const Word entry = consumer.scatters ? 0 : group.first_entry(graph);
    consumer.first_word =
        word_of(pass.items, consumer.kind, group.first[consumer.kind] + item + entry);
    consumer.words = words_of(consumer.kind);
    consumer.negated = negated[consumers.size() - 1];
    consumer.own_bins = own_bins[consumers.size() - 1];
  }
  for (const Store& store : group.stores) {
    Consumer& consumer = next_consumer();
    consumer.ready = steps.size();
    consumer.field = store.field;
    steps[consumer.values].stored = true;
  }
  for (const std::size_t pair : overlapping) consumers[pair].overlaps = true;
  for (const std::size_t pair : counting) consumers[pair].overlaps = true;
  // Prefetches are spread over all those loops, since a core can wait for only a few lines at once.
  const std::size_t fields = std::max<std::size_t>(program.fields.size(), 1);
  const std::size_t parts =
      std::max<std::size_t>((overlapping.size() + counting.size()) / fields, 1);
  prefetch_bytes = static_cast<int>((sizeof(double) + parts - 1) / parts);
  const auto loads = std::ranges::count(steps, Instruction::Kind::load, &Step::kind);
  loads_much = loads * tuning::consumers_worth_a_copy > std::ssize(consumers);
  mark_leading_loads();
  assign_divisions();
  assign_buffers();
}

void Bytecode::mark_leading_loads() {
  const auto position = [](const Step* step) {
    const Offset& offset = step->offset;
    return std::tie(offset[2], offset[1], offset[0]);
  };
  std::map<int, Step*> leaders;
  for (Step& step : steps) {
    if (step.kind != Instruction::Kind::load) continue;
    Step*& leader = leaders[step.field_index];
    if (leader == nullptr || position(leader) < position(&step)) leader = &step;
  }
  for (const auto& [field, leader] : leaders) leader->leads = true;
}

/// Gives each division or square root to the overlapping loops that became ready just before it.
void Bytecode::assign_divisions() {
  std::ranges::stable_sort(overlapping, {},
                           [&](std::size_t pair) { return consumers[pair].ready; });
  std::vector<std::size_t> waiting;
  auto next = overlapping.begin();
  for (std::size_t i = 0; i < steps.size(); ++i) {
    while (next != overlapping.end() && consumers[*next].ready <= i) waiting.push_back(*next++);
    const Step& step = steps[i];
    const bool slow = step.kind == Instruction::Kind::arithmetic && step.axes == 7 &&
                      (step.op == Op::divide || step.op == Op::sqrt);
    const int share = Division::share(step.op == Op::sqrt, tuning::run_length);
    for (int left = tuning::run_length; slow && left > 0 && !waiting.empty(); left -= share) {
      consumers[waiting.back()].ready = i;
      consumers[waiting.back()].divides = true;
      waiting.pop_back();
    }
  }
  std::ranges::stable_sort(consumers, {}, [](const Consumer& consumer) {
    return std::pair(consumer.ready, consumer.divides);
  });
}

void Bytecode::assign_buffers() {
  std::vector<std::size_t> last_use(steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const int operand : steps[i].operands) {
      if (operand >= 0) last_use[operand] = i;
    }
  }
  for (const Consumer& consumer : consumers) {
    const std::size_t last = consumer.divides ? consumer.ready : consumer.ready - 1;
    for (const int i : {consumer.values, consumer.second}) {
      if (i >= 0) last_use[i] = std::max(last_use[i], last);
    }
  }
  std::vector<std::vector<std::size_t>> freed_by(steps.size());
  std::vector<std::size_t> free;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    Step& step = steps[i];
    if (step.is_kept() || free.empty()) {
      step.buffer = buffers++;
    } else {
      step.buffer = free.back();
      free.pop_back();
    }
    if (!step.is_kept()) freed_by[last_use[i]].push_back(step.buffer);
    free.insert(free.end(), freed_by[i].begin(), freed_by[i].end());
  }
}

}  // namespace onepass::detail

#include "reductions/backends/cpu/bytecode.hpp"

#include <algorithm>
#include <map>
#include <optional>

namespace onepass::detail {

Bytecode::Bytecode(const Graph& graph, const Table& table, const Group& group,
                   const std::vector<Type>& types, const PerKind& first_words,
                   const std::vector<NodeId>* earlier_stages)
    : FusedProgram(graph, group, types, earlier_stages),
      key_strides(group.key_strides(graph)),
      leading_field(group.leading_field()),
      set(group.region.set) {
  for (const Instruction& instruction : program.code) {
    Step& step = steps.emplace_back(Step{instruction});
    step.is_cheap = is_basic(step.op) && step.op != Op::divide && step.op != Op::sqrt;
    if (step.kind == Instruction::Kind::lookup) step.start = table.starts.at(step.node);
    if (step.kind == Instruction::Kind::load && set != no_set)
      step.column_type = graph.sets.at(set).types[program.fields[step.field_index]];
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
    consumer.words = words_of(consumer.kind);
    consumer.first_word = first_words[consumer.kind] + (item + entry) * consumer.words;
    if (!consumer.scatters && group.keys != no_keys)
      consumer.column = static_cast<int>((consumer.words == 1 ? column_words : column_sums)++);
    consumer.negated = negated[consumers.size() - 1];
    consumer.own_bins = own_bins[consumers.size() - 1];
  }
  for (const Store& store : group.stores) {
    Consumer& consumer = next_consumer();
    consumer.ready = steps.size();
    consumer.field = store.field;
    steps[consumer.values].stored = true;
  }
  for (const auto* numbers : {&overlapping, &counting}) {
    for (const std::size_t pair : *numbers) consumers[pair].overlaps = true;
  }
  // Prefetches are spread over all those loops, since a core can wait for only a few lines at once.
  const std::size_t fields = std::max<std::size_t>(program.fields.size(), 1);
  const std::size_t parts =
      std::max<std::size_t>((overlapping.size() + counting.size()) / fields, 1);
  prefetch_bytes = static_cast<int>((sizeof(double) + parts - 1) / parts);
  note_uses();
  const auto loads = std::ranges::count_if(steps, [](const Step& step) {
    return (step.kind == Instruction::Kind::load || step.kind == Instruction::Kind::staged) &&
           !step.takes_any_pitch;
  });
  loads_much = set == no_set && loads * tuning::consumers_worth_a_copy > std::ssize(consumers);
  if (earlier_stages == nullptr) add_stages(graph, table, types);
  if (!overlapping.empty() || !counting.empty()) mark_leading_loads();
  form_bundles(graph, group);
  assign_divisions();
  assign_buffers();
}

void Bytecode::add_stages(const Graph& graph, const Table& table, const std::vector<Type>& types) {
  for (auto own = staged.begin(); own != staged.end(); ++own) {
    const std::vector<NodeId> earlier(staged.begin(), own);
    const Group group{.stores = {{.value = *own}}};
    Bytecode& stage = stages.emplace_back(graph, table, group, types, PerKind{}, &earlier);
    stage.leading_field = stage.program.fields.empty() ? leading_field : stage.program.fields[0];
  }
  // A value must reach as far as all its readers do, and those come after it.
  std::vector<std::optional<Extent>> reaches(staged.size());
  const auto note_reads = [&](const Bytecode& reader) {
    for (const Step& step : reader.steps) {
      if (step.kind != Instruction::Kind::staged) continue;
      Extent read = reader.reach;
      for (int axis = 0; axis < 3; ++axis) {
        read.low[axis] += step.offset[axis];
        read.high[axis] += step.offset[axis];
      }
      std::optional<Extent>& known = reaches[step.staged_index];
      known ? known->include(read) : void(known = read);
    }
  };
  note_reads(*this);
  for (std::size_t i = stages.size(); i-- > 0;) {
    stages[i].reach = reaches[i].value_or(Extent{});
    note_reads(stages[i]);
  }
}

/// The last sum of each bundle takes the place of them all, and the others are marked for removal.
void Bytecode::form_bundles(const Graph& graph, const Group& group) {
  std::map<Keys, std::vector<std::size_t>> by_keys;
  for (std::size_t i = 0; i < group.reductions.size(); ++i) {
    if (consumers[i].scatters && consumers[i].kind == Accumulator::Sum)
      by_keys[group.reductions[i].reduction.keys].push_back(i);
  }
  for (const auto& [keys, numbers] : by_keys) {
    const Word entries = graph.width(keys);
    for (std::size_t first = 0; first + tuning::sums_worth_a_bundle <= numbers.size() &&
                                bundled_entries + entries <= tuning::most_bundled_entries;
         first += tuning::bundled_sums) {
      Bundle& bundle = bundles.emplace_back(Bundle{{}, entries, bundled_entries});
      bundled_entries += entries;
      const std::size_t end = std::min(first + tuning::bundled_sums, numbers.size());
      Consumer& last = consumers[numbers[end - 1]];
      for (std::size_t i = first; i < end; ++i) {
        Consumer& sum = consumers[numbers[i]];
        bundle.sums.push_back(sum);
        last.ready = std::max(last.ready, sum.ready);
        if (&sum != &last) sum.ready = 0;
      }
      last.bundle = static_cast<int>(bundles.size()) - 1;
    }
  }
}

void Bytecode::note_uses() {
  for (const Step& step : steps) {
    for (int i = 0; i < 3; ++i) {
      if (step.operands[i] < 0) continue;
      Step& operand = steps[step.operands[i]];
      operand.takes_any_pitch &= is_difference(step) && i < 2;
      operand.users_axes |= step.axes;
      ++operand.uses;
    }
  }
  for (const int root : program.roots) {
    if (root < 0) continue;
    steps[root].takes_any_pitch = false;
    steps[root].users_axes = 7;
    ++steps[root].uses;
  }
  for (const Step& step : steps) {
    if (!is_difference(step) || step.operands[2] < 0) continue;
    Step& before = steps[step.operands[2]];
    const bool has_two = before.operands[2] >= 0 && steps[before.operands[2]].deferred;
    before.deferred = is_difference(before) && before.uses == 1 && !has_two;
  }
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
  std::erase_if(consumers, [](const Consumer& consumer) { return consumer.ready == 0; });
  std::ranges::stable_sort(consumers, {}, [](const Consumer& consumer) {
    return std::pair(consumer.ready, consumer.divides);
  });
}

void Bytecode::assign_buffers() {
  std::vector<std::size_t> last_use(steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const int operand : steps[i].operands) {
      if (operand < 0) continue;
      last_use[operand] = i;
      for (const int inner : steps[operand].operands) {
        if (steps[operand].deferred && inner >= 0) last_use[inner] = i;
      }
    }
  }
  for (const Consumer& consumer : consumers) {
    const std::size_t last = consumer.divides ? consumer.ready : consumer.ready - 1;
    for (const int i : {consumer.values, consumer.second}) {
      if (i >= 0) last_use[i] = std::max(last_use[i], last);
    }
    if (consumer.bundle < 0) continue;
    for (const Consumer& sum : bundles[consumer.bundle].sums)
      last_use[sum.values] = std::max(last_use[sum.values], last);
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

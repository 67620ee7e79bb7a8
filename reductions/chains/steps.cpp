// Work has a level: how many passes must come before it. Each level is its sorts, then one pass for
// each length. Reductions and sorts go as early as they can, and stores join a pass that exists.

#include "reductions/chains/steps.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "onepass/error.hpp"

namespace onepass::detail {
namespace {

/// Of a GPU thread's 255, enough for 30 sums.
constexpr int sweep_registers = 210;

bool overlap(const ChainArray& a, const ChainArray& b) {
  const auto start = [](const ChainArray& x) { return reinterpret_cast<std::uintptr_t>(x.data); };
  return a.data != nullptr && b.data != nullptr &&
         std::max(start(a), start(b)) < std::min(start(a) + a.bytes(), start(b) + b.bytes());
}

class ChainPlanner {
 public:
  explicit ChainPlanner(ChainPlan& plan)
      : plan_(plan), graph_(plan.graph), needed_(graph_.size()), levels_(graph_.size()) {}

  void make() {
    find_needed();
    check_overlaps();
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (needed_[id]) place(id);
    }
    place_stores();
    list_steps();
    list_numbers();
  }

 private:
  /// Besides its operands, a node waits for what its accumulator gathers or its sort sorts.
  [[nodiscard]] std::vector<NodeId> sources(NodeId id) const {
    const Node& node = graph_[id];
    std::vector<NodeId> ids(node.operands.begin(), node.operands.end());
    if (is_gathered(node)) {
      ids.push_back(graph_.accumulator(node.index).value);
      ids.push_back(graph_.accumulator(node.index).mask);
    } else if (node.form == Form::field && plan_.arrays[node.index].sort >= 0) {
      for (const Write& side : plan_.sorts[plan_.arrays[node.index].sort])
        ids.push_back(side.value);
    }
    std::erase(ids, no_node);
    return ids;
  }

  void find_needed() {
    for (const Write& store : plan_.stores) needed_[store.value] = true;
    for (const auto& [value, location] : plan_.answers) {
      if (value != no_node) needed_[value] = true;
      if (location != no_node) needed_[location] = true;
    }
    for (NodeId id = graph_.size() - 1; id >= 0; --id) {
      if (!needed_[id]) continue;
      for (const NodeId source : sources(id)) needed_[source] = true;
      if (graph_[id].form == Form::field) read_.insert(graph_[id].index);
    }
  }

  void check_overlaps() const {
    for (const Write& store : plan_.stores) {
      const auto overlaps = [&](int array) {
        return overlap(plan_.arrays[array], plan_.arrays[store.array]);
      };
      if (std::ranges::count_if(plan_.stores, overlaps, &Write::array) > 1) {
        throw InputError("two stores write to the same memory");
      }
      if (std::ranges::any_of(read_,
                              [&](int array) { return array != store.array && overlaps(array); })) {
        throw InputError("a store's destination overlaps an array that is read, without being it");
      }
    }
  }

  [[nodiscard]] int level_of(NodeId id) const { return id == no_node ? 0 : levels_[id]; }

  Sweep& sweep_at(int level, std::int64_t length) {
    Sweep& sweep = sweeps_[{level, length}];
    sweep.length = length;
    return sweep;
  }

  void place(NodeId id) {
    const Node& node = graph_[id];
    for (const NodeId operand : node.operands)
      levels_[id] = std::max(levels_[id], level_of(operand));
    if (is_gathered(node)) {
      const Accumulator& accumulator = graph_.accumulator(node.index);
      const int level = std::max(level_of(accumulator.value), level_of(accumulator.mask));
      std::vector<int>& ids = sweep_at(level, accumulator.length).accumulators;
      if (std::ranges::find(ids, node.index) == ids.end()) ids.push_back(node.index);
      levels_[id] = level + 1;
    } else if (node.form == Form::field && plan_.arrays[node.index].sort >= 0) {
      const int sort = plan_.arrays[node.index].sort;
      if (!sort_levels_.contains(sort)) place_sort(sort);
      levels_[id] = sort_levels_.at(sort);
    }
  }

  /// A store of a sort's output as it is, which the sort can make itself.
  auto plain_store(int output) {
    return std::ranges::find_if(plan_.stores, [&](const Write& store) {
      const Node& value = graph_[store.value];
      return value.form == Form::field && value.index == output && !read_.contains(store.array) &&
             plan_.arrays[store.array].type == plan_.arrays[output].type;
    });
  }

  /// A sort takes two spare arrays for the keys and two for the values, at most. One that leaves
  /// its input alone spends one of them inside, so it is used only if the other is enough: where
  /// the input is an array already, or the output is a destination.
  void place_sort(int number) {
    const std::array<Write, 2>& sides = plan_.sorts[number];
    const auto is_array = [&](const Write& side) { return graph_[side.value].form == Form::field; };
    Sort sort;
    sort.owns_all = !std::ranges::all_of(sides, [&](const Write& side) {
      return is_array(side) || plain_store(side.array) != plan_.stores.end();
    });
    std::vector<Write> writes;
    int written = -1;
    int level = 0;
    for (std::size_t i = 0; i < sides.size(); ++i) {
      const Write& side = sides[i];
      sort.out[i] = side.array;
      if (sort.owns_all || !is_array(side)) {
        sort.in[i] = static_cast<int>(plan_.arrays.size());
        plan_.arrays.push_back(
            {nullptr, plan_.arrays[side.array].type, plan_.arrays[side.array].length});
        writes.push_back({sort.in[i], side.value});
        written = std::max(written, levels_[side.value]);
      } else {
        sort.in[i] = graph_[side.value].index;
      }
      level = std::max({level, levels_[side.value], written + 1});
      if (const auto store = plain_store(side.array);
          !sort.owns_all && store != plan_.stores.end()) {
        plan_.arrays[side.array].data = plan_.arrays[store->array].data;
        plan_.stores.erase(store);
      }
    }
    for (const Write& write : writes) place_write(write, written);
    sort_levels_[number] = level;
    sorts_.emplace(level, sort);
  }

  /// A sort's input is written by an earlier pass than it must be, if that computes it anyway. The
  /// later pass may then read it back in place of what it was computed from.
  void place_write(const Write& write, int latest) {
    const std::int64_t length = plan_.arrays[write.array].length;
    const auto computes = [&](int id) {
      return std::ranges::binary_search(graph_.closure({graph_.accumulator(id).value}, false),
                                        write.value);
    };
    const auto early = sweeps_.find({levels_[write.value], length});
    if (levels_[write.value] < latest && graph_[write.value].form == Form::arithmetic &&
        early != sweeps_.end() && std::ranges::any_of(early->second.accumulators, computes)) {
      early->second.writes.push_back(write);
      kept_[{latest, length}][write.value] = write.array;
    } else {
      sweep_at(latest, length).writes.push_back(write);
    }
  }

  /// Computes the roots from the kept arrays if that reads fewer bytes.
  [[nodiscard]] Program cheaper_program(const std::vector<NodeId>& roots,
                                        const std::map<NodeId, int>& kept) const {
    Program afresh = lower(graph_, roots);
    if (kept.empty()) return afresh;
    std::vector<NodeId> nodes;
    nodes.reserve(kept.size());
    for (const auto& entry : kept) nodes.push_back(entry.first);
    Program reusing = lower(graph_, roots, nodes);
    for (Instruction& instruction : reusing.code) {
      if (instruction.kind != Instruction::Kind::staged) continue;
      reusing.fields.push_back(kept.at(nodes[instruction.source]));
      instruction = {.kind = Instruction::Kind::load,
                     .source = static_cast<int>(reusing.fields.size()) - 1};
    }
    const auto bytes = [&](const Program& program) {
      std::size_t total = 0;
      for (const int array : program.fields) total += plan_.arrays[array].bytes();
      return total;
    };
    return bytes(reusing) <= bytes(afresh) ? reusing : afresh;
  }

  /// The latest go first, so that earlier ones can join their passes. A store to an array that is
  /// read waits for everything else of its length.
  void place_stores() {
    std::map<std::int64_t, int> last;
    const auto reach = [&](int level, std::int64_t length) {
      last[length] = std::max(last[length], level);
    };
    for (const auto& [place, sweep] : sweeps_) reach(place.first, place.second);
    for (const auto& [level, sort] : sorts_) reach(level, plan_.arrays[sort.in[0]].length);
    for (const Write& store : plan_.stores)
      reach(levels_[store.value], plan_.arrays[store.array].length);
    const auto earliest = [&](const Write& store) {
      return read_.contains(store.array) ? last.at(plan_.arrays[store.array].length)
                                         : levels_[store.value];
    };
    std::ranges::stable_sort(plan_.stores, std::greater{}, earliest);
    for (const Write& store : plan_.stores) {
      const std::int64_t length = plan_.arrays[store.array].length;
      const auto existing = std::ranges::find_if(sweeps_, [&](const auto& entry) {
        return entry.first.first >= earliest(store) && entry.first.second == length;
      });
      Sweep& sweep =
          existing != sweeps_.end() ? existing->second : sweep_at(earliest(store), length);
      sweep.writes.push_back(store);
    }
  }

  /// A GPU's pass is cut where its accumulators would no longer fit in registers. Counts go first,
  /// since a mean needs its count, and writes last, since they may change what is read.
  [[nodiscard]] std::vector<Sweep> parts_that_fit(Sweep sweep) const {
    const auto kind = [&](int id) { return graph_.accumulator(id).gather; };
    std::ranges::stable_sort(sweep.accumulators, {},
                             [&](int id) { return kind(id) != Gather::count; });
    std::vector<Sweep> parts{{sweep.length}};
    int registers = 0;
    for (const int id : sweep.accumulators) {
      const int more = kind(id) == Gather::sum ? 7 : 4;
      if (plan_.memory == Memory::device && registers + more > sweep_registers) {
        parts.push_back({sweep.length});
        registers = 0;
      }
      registers += more;
      parts.back().accumulators.push_back(id);
    }
    parts.back().writes = std::move(sweep.writes);
    return parts;
  }

  void add_sweep(Sweep sweep, const std::map<NodeId, int>& kept) {
    std::vector<NodeId> roots;
    for (const int id : sweep.accumulators) {
      roots.insert(roots.end(), {graph_.accumulator(id).value, graph_.accumulator(id).mask});
      step_of_accumulator_[id] = plan_.steps.size();
    }
    for (const Write& write : sweep.writes) roots.insert(roots.end(), {write.value, no_node});
    sweep.program = cheaper_program(roots, kept);
    plan_.steps.emplace_back(std::move(sweep));
  }

  void list_steps() {
    auto sort = sorts_.begin();
    for (auto& [place, sweep] : sweeps_) {
      for (; sort != sorts_.end() && sort->first <= place.first; ++sort) {
        plan_.steps.emplace_back(sort->second);
      }
      for (Sweep& part : parts_that_fit(sweep)) add_sweep(std::move(part), kept_[place]);
    }
    for (; sort != sorts_.end(); ++sort) plan_.steps.emplace_back(sort->second);
  }

  /// Constants are folded, so every other number depends on some pass.
  void list_numbers() {
    std::vector<std::size_t> steps(needed_.size());
    for (NodeId id = 0; id < std::ssize(needed_); ++id) {
      const Node& node = graph_[id];
      if (!needed_[id] || node.per_cell || node.form == Form::constant) continue;
      if (is_gathered(node)) steps[id] = step_of_accumulator_.at(node.index);
      for (const NodeId operand : node.operands) {
        if (operand != no_node) steps[id] = std::max(steps[id], steps[operand]);
      }
      std::get<Sweep>(plan_.steps[steps[id]]).numbers.push_back(id);
    }
  }

  ChainPlan& plan_;
  const Graph& graph_;
  std::vector<bool> needed_;
  std::vector<int> levels_;
  std::set<int> read_;
  std::map<std::pair<int, std::int64_t>, Sweep> sweeps_;  ///< By level and length.
  std::multimap<int, Sort> sorts_;                        ///< By level.
  std::map<std::pair<int, std::int64_t>, std::map<NodeId, int>>
      kept_;  ///< For each of those passes.
  std::map<int, int> sort_levels_;
  std::map<int, std::size_t> step_of_accumulator_;
};

}  // namespace

ChainPlan plan_chain(Request request) {
  ChainPlan plan{std::move(request)};
  ChainPlanner(plan).make();
  return plan;
}

}  // namespace onepass::detail

// Chooses the input and output arrays of a chain's sorts, and leaves the rest to the planner of
// passes.

#include "reductions/chains/chain_plan.hpp"

#include <algorithm>
#include <set>

#include "onepass/error.hpp"

namespace onepass::detail {
namespace {

bool overlap(const ChainArray& a, const ChainArray& b) {
  const auto start = [](const ChainArray& x) { return reinterpret_cast<std::uintptr_t>(x.data); };
  return a.data != nullptr && b.data != nullptr &&
         std::max(start(a), start(b)) < std::min(start(a) + a.bytes(), start(b) + b.bytes());
}

class SortPlanner {
 public:
  explicit SortPlanner(ChainPlan& chain) : chain_(chain), graph_(chain.graph) {}

  Work make() {
    for (const auto& [value, location] : chain_.answers) {
      if (value != no_node) work_.results.push_back(value);
      if (location != no_node) work_.results.push_back(location);
    }
    drop_unused_sorts();
    check_overlaps();
    for (Sort& sort : chain_.sorts) place(sort);
    std::ranges::stable_sort(chain_.sorts, {}, &Sort::depth);
    for (Store store : chain_.stores) {
      // A store to an array that is read waits for every sort that might read it.
      for (const Sort& sort : chain_.sorts) {
        const bool may_read = read_.contains(store.field) && region_of(sort) == store.region;
        if (may_read) store.earliest = sort.depth;
      }
      work_.stores.push_back(store);
    }
    work_.registers = chain_.memory == Memory::device ? tuning::chain_register_budget : INT_MAX;
    work_.max_depth = INT_MAX;
    return std::move(work_);
  }

 private:
  [[nodiscard]] Region region_of(const Sort& sort) const {
    return elements(chain_.arrays[sort.out[0]].length);
  }

  /// A sort reads only the outputs of earlier sorts, so one backward scan finds all that are
  /// needed.
  void drop_unused_sorts() {
    const auto need = [&](const std::vector<NodeId>& roots) {
      for (const NodeId id : graph_.closure(roots, true)) {
        if (graph_[id].form == Form::field) read_.insert(graph_[id].field);
        if (graph_[id].form == Form::result) reductions_.insert(graph_[id].reduction);
      }
    };
    std::vector<NodeId> roots = work_.results;
    for (const Store& store : chain_.stores) roots.push_back(store.value);
    need(roots);
    for (auto sort = chain_.sorts.end(); sort != chain_.sorts.begin();) {
      --sort;
      if (read_.contains(sort->out[0]) || read_.contains(sort->out[1])) {
        need({sort->nodes[0], sort->nodes[1]});
      } else {
        sort = chain_.sorts.erase(sort);
      }
    }
  }

  void check_overlaps() const {
    for (const Store& store : chain_.stores) {
      const auto overlaps = [&](int array) {
        return overlap(chain_.arrays[array], chain_.arrays[store.field]);
      };
      if (std::ranges::count_if(chain_.stores, overlaps, &Store::field) > 1) {
        throw InputError("two stores write to the same memory");
      }
      if (std::ranges::any_of(read_,
                              [&](int array) { return array != store.field && overlaps(array); })) {
        throw InputError("a store's destination overlaps an array that is read, without being it");
      }
    }
  }

  /// Finds a store that only copies a sort's output, so that the sort can write the destination
  /// itself.
  auto plain_store(int output) {
    return std::ranges::find_if(chain_.stores, [&](const Store& store) {
      const Node& value = graph_[store.value];
      return value.form == Form::field && value.field == output && !read_.contains(store.field) &&
             chain_.arrays[store.field].type == chain_.arrays[output].type;
    });
  }

  /// Chooses a sort's arrays, with at most two temporary ones for the keys and two for the values.
  /// A sort that preserves its input uses one of each pair internally. It is therefore chosen only
  /// if one more is enough: if the input is already an array, or the output is a store's
  /// destination.
  void place(Sort& sort) {
    const auto is_array = [&](int side) { return graph_[sort.nodes[side]].form == Form::field; };
    const auto has_one = [&](int side) {
      return is_array(side) || plain_store(sort.out[side]) != chain_.stores.end();
    };
    sort.owns_all = !has_one(0) || !has_one(1);
    std::vector<Store> inputs;
    for (const int side : {0, 1}) {
      const ChainArray out = chain_.arrays[sort.out[side]];
      sort.in[side] = graph_[sort.nodes[side]].field;
      if (sort.owns_all || !is_array(side)) {
        sort.in[side] = static_cast<int>(chain_.arrays.size());
        chain_.arrays.push_back({nullptr, out.type, out.length});
        inputs.push_back({sort.in[side], sort.nodes[side], region_of(sort), sort.depth - 1, true});
      }
      const auto store = plain_store(sort.out[side]);
      if (sort.owns_all || store == chain_.stores.end()) continue;
      chain_.arrays[sort.out[side]].data = chain_.arrays[store->field].data;
      chain_.stores.erase(store);
    }
    if (inputs.size() == 2) {
      write_early(inputs[0], inputs[1]);
      write_early(inputs[1], inputs[0]);
    }
    work_.stores.insert(work_.stores.end(), inputs.begin(), inputs.end());
  }

  /// Moves the store of a sort's `input` to an earlier pass, if that pass computes the value
  /// anyway. The `other` input is then computed from the stored array, unless that would read more
  /// memory.
  void write_early(Store& input, Store& other) {
    const int depth = graph_[input.value].passes;
    const auto computes = [&](int id) {
      const Reduction& reduction = graph_.reduction(id);
      return reduction.region == input.region && graph_[reduction.value].passes == depth &&
             std::ranges::binary_search(graph_.closure({reduction.value}, false), input.value);
    };
    if (depth == input.earliest || graph_[input.value].form != Form::arithmetic ||
        std::ranges::none_of(reductions_, computes)) {
      return;
    }
    input.earliest = depth;
    const NodeId written = graph_.field(input.field, depth + 1);
    const NodeId reusing = graph_.substitute(other.value, input.value, written);
    if (bytes_read(reusing) <= bytes_read(other.value)) other.value = reusing;
  }

  [[nodiscard]] std::size_t bytes_read(NodeId root) const {
    std::size_t bytes = 0;
    for (const NodeId id : graph_.closure({root}, false)) {
      if (graph_[id].form == Form::field) bytes += chain_.arrays[graph_[id].field].bytes();
    }
    return bytes;
  }

  ChainPlan& chain_;
  Graph& graph_;
  Work work_;
  std::set<int> read_;
  std::set<int> reductions_;
};

}  // namespace

ChainPlan plan_chain(ChainPlan chain) {
  const Work work = SortPlanner(chain).make();
  chain.plan = plan_passes(chain.graph, work);
  return chain;
}

std::vector<int> spare_arrays(const ChainPlan& chain) {
  std::vector<int> spare;
  for (const Sort& sort : chain.sorts) {
    for (const int array : sort.in) {
      if (chain.arrays[array].data == nullptr && chain.arrays[array].sort < 0)
        spare.push_back(array);
    }
    for (const int array : sort.out) {
      if (chain.arrays[array].data == nullptr) spare.push_back(array);
    }
  }
  return spare;
}

}  // namespace onepass::detail

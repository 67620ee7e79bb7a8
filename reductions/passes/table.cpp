#include "reductions/passes/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "onepass/error.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/passes/inverse_transform.hpp"

namespace onepass::detail {
namespace {

class TableLayout {
 public:
  TableLayout(const Graph& graph, const PassPlan& plan, const Twins& twins)
      : graph_(graph),
        plan_(plan),
        twins_(twins),
        passes_(plan.passes.size()),
        moments_(graph.size()),
        needed_whole_(graph.size()) {
    for (std::size_t p = 0; p < passes_; ++p) {
      for (const Group& group : plan.passes[p].groups) note(plan.passes[p], p, group);
    }
    looked_up_ = graph.closure(looked_up_, false);
    std::erase_if(looked_up_, [&](NodeId id) { return graph[id].form != Form::lookup; });
    for (NodeId& id : looked_up_) {
      id = graph[id].operands[0];
      needed_whole_[id] = true;
    }
    looked_up_ = graph.closure(looked_up_, false);
    for (const NodeId id : looked_up_) {
      table_.needs_epilogue |= Formula{graph[id].form}.reshapes();
      table_.needs_host |= is_the_hosts(id);
    }
  }

  Table make(const std::vector<NodeId>& results, bool resident_histories) {
    std::vector<NodeId>& nodes = table_.nodes = looked_up_;
    nodes.insert(nodes.end(), results.begin(), results.end());
    nodes = graph_.closure(nodes, false);
    if (resident_histories) choose_resident_histories();
    find_whole_maps(results);
    for (const NodeId id : nodes) find_moment(id);
    const auto moment_of = [&](NodeId id) { return moments_[id]; };
    std::ranges::stable_sort(nodes, {}, moment_of);

    std::vector<bool> is_result(graph_.size());
    for (const NodeId id : results) is_result[id] = true;
    std::vector<bool> wanted(graph_.size());
    for (const NodeId id : nodes) {
      for (const NodeId operand : graph_[id].operands) {
        if (operand != no_node && moments_[id].pass > passes_) wanted[operand] = true;
      }
    }
    table_.starts.assign(graph_.size(), -1);
    table_.widths.resize(graph_.size());
    for (auto id = nodes.begin(); id != nodes.end(); ++id) {
      Formula& formula = add_formula(*id);
      formula.batch_size =
          static_cast<int>(std::ranges::upper_bound(nodes, moments_[*id], {}, moment_of) - id);
      const std::size_t pass = moments_[*id].pass;
      const bool is_held = is_result[*id] && !wanted[*id] && pass > 0 && pass <= passes_ &&
                           plan_.sharing.ranks == 1 &&
                           formula.width >= tuning::entries_of_a_held_result;
      formula.wanted = !is_held && (is_result[*id] || wanted[*id]);
      if (!is_held) continue;
      table_.held.push_back(static_cast<int>(id - nodes.begin()));
      formula.held = std::exchange(table_.held_size, table_.held_size + formula.width);
    }
    for (std::size_t p = 0; p <= passes_ + 1; ++p) {
      table_.before.push_back(std::ranges::lower_bound(nodes, Moment{p}, {}, moment_of) -
                              nodes.begin());
    }
    return std::move(table_);
  }

 private:
  struct Place {
    std::size_t pass;
    Word word;
    Accumulator kind;
  };

  /// When a node is evaluated: before which pass, and at what depth among the formulas there. Nodes
  /// with equal moments form a batch.
  struct Moment {
    std::size_t pass = 0;
    int depth = 0;
    std::int64_t width = 0;
    bool reduces = false;

    auto operator<=>(const Moment&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  /// Whatever is computed from such a node is the host's too.
  [[nodiscard]] bool is_the_hosts(NodeId id) const {
    const Node& node = graph_[id];
    if (node.form == Form::time_function) return !std::ranges::binary_search(table_.resident, id);
    const bool follows_lines = node.form == Form::moved || node.form == Form::running_sum ||
                               node.form == Form::inverse_transform;
    return node.passes > 0 &&
           (follows_lines || (node.form == Form::arithmetic && !is_basic(node.op)));
  }

  [[nodiscard]] bool is_shared_out(NodeId id) const {
    return plan_.sharing.ranks > 1 && plan_.sharing.follows_owners(graph_, id);
  }

  /// An operation that is not shared out needs all entries of its operands. So does a row that
  /// leaves out a map's ghost planes.
  void find_whole_maps(const std::vector<NodeId>& results) {
    for (const NodeId id : results) {
      if (graph_.margins(graph_[id].keys) != Index3{}) needed_whole_[id] = true;
    }
    for (const NodeId id : table_.nodes) {
      const Node& node = graph_[id];
      // A spread takes only the keys of its second operand.
      const int operands = node.form == Form::spread ? 1 : is_shared_out(id) ? 0 : 3;
      for (int i = 0; i < operands && node.operands[i] != no_node; ++i)
        needed_whole_[node.operands[i]] = true;
    }
  }

  /// The choice depends on the graph alone, so all plans agree on where a history lies.
  void choose_resident_histories() {
    std::vector<bool> needs_host(graph_.size());
    for (const NodeId id : table_.nodes) {
      const Node& node = graph_[id];
      const bool follows_host = std::ranges::any_of(
          node.operands, [&](NodeId operand) { return operand != no_node && needs_host[operand]; });
      if (node.form == Form::time_function && !follows_host && node.passes > 0 &&
          graph_.width(id) >= tuning::entries_of_a_large_result) {
        table_.resident.push_back(id);
      }
      needs_host[id] = follows_host || is_the_hosts(id);
    }
    table_.needs_epilogue |= !table_.resident.empty();
  }

  void note(const Pass& pass, std::size_t number, const Group& group) {
    std::ranges::copy(group.roots(), std::back_inserter(looked_up_));
    table_.needs_epilogue |= pass.words > tuning::most_words_without_epilogue || group.compact;
    if (group.continues) return;
    for (const PlacedReduction& placed : group.reductions) {
      const Accumulator kind = placed.reduction.kind;
      if (group.shared_out) {
        const Word owned = plan_.sharing.own(graph_.width(group.keys)).count;
        const Word word = group.first_owned_word + owned * word_of(group.count, kind, placed.item);
        places_[placed.id] = {number, plan_.record_words + word, kind};
        continue;
      }
      const auto place = [&](int id) {
        // A profile may have been given more ghost planes than its result has.
        const Word surplus =
            (graph_.width(placed.reduction.keys) - graph_.width(graph_.reduction(id).keys)) / 2;
        const Word word = word_of(pass.items, kind, group.first[kind] + placed.item + surplus);
        places_[id] = {number, pass.first_word + word, kind};
      };
      place(placed.id);
      for (auto [twin, end] = twins_.equal_range(placed.id); twin != end; ++twin)
        place(twin->second);
    }
  }

  void find_moment(NodeId id) {
    const Node& node = graph_[id];
    Moment& moment = moments_[id];
    if (node.form == Form::result) moment.pass = places_.at(node.reduction).pass + 1;
    if (!std::ranges::binary_search(looked_up_, id)) {
      moment.pass = !table_.needs_epilogue || is_the_hosts(id) ? passes_ + 1
                    : node.passes > 0                          ? passes_
                                                               : 0;
    }
    for (const NodeId operand : node.operands) {
      if (operand == no_node) continue;
      moment = std::max(moment, {moments_[operand].pass, moments_[operand].depth + 1});
    }
    moment.width = graph_.width(id);
    moment.reduces = Formula{node.form}.reduces();
  }

  /// Counts all of a node's entries, so that the limits do not depend on the number of ranks.
  void count_values(NodeId id) {
    const bool is_map = plan_.sharing.is_large_map(graph_, graph_[id].keys);
    Word& values = is_map ? table_.map_values : other_values_;
    values += moments_[id].width;
    const Word most = is_map ? max_map_values : max_values;
    if (values <= most) return;
    throw InputError(
        fmt::format("the {}, and what is computed from them, have more than {} values{}",
                    is_map ? "maps" : "results", most,
                    is_map ? "" : "; a quantile takes several hundred for each of its entries"));
  }

  Formula& add_formula(NodeId id) {
    const Node& node = graph_[id];
    count_values(id);
    const Word all = moments_[id].width;
    const bool shared = is_shared_out(id);
    const EntryRange computed = shared ? plan_.sharing.own(all) : EntryRange{0, all};
    table_.shares_out |= shared;
    if (shared && needed_whole_[id]) table_.gathered.push_back(table_.formulas.size());
    table_.starts[id] = table_.size;
    table_.widths[id] = static_cast<int>(needed_whole_[id] ? all : computed.count);
    table_.size += table_.widths[id];
    const auto first_computed = [&](NodeId of) {
      return table_.starts.at(of) + static_cast<int>(table_.widths[of] == all ? computed.first : 0);
    };
    Formula formula{.form = node.form, .op = node.op, .start = first_computed(id)};
    formula.width = static_cast<int>(computed.count);
    for (int i = 0; i < 3 && node.operands[i] != no_node; ++i) {
      formula.operands[i] = formula.reshapes() ? table_.starts.at(node.operands[i])
                                               : first_computed(node.operands[i]);
      formula.keyed[i] = graph_[node.operands[i]].keys != no_keys;
    }
    if (node.form == Form::result) {
      formula.kind = places_.at(node.reduction).kind;
      formula.first_word = places_.at(node.reduction).word;
    } else if (node.form == Form::time_function) {
      formula.step_index = std::ranges::lower_bound(table_.resident, id) - table_.resident.begin();
    } else if (node.form == Form::inverse_transform) {
      prepare_inverse_transform(graph_, id);
    } else if (formula.reshapes()) {
      formula.kind = node.accumulator;
      formula.reshape_index = std::ssize(table_.reshapes);
      table_.reshapes.push_back(reshape_of(node));
    }
    return table_.formulas.emplace_back(formula);
  }

  [[nodiscard]] Reshape reshape_of(const Node& node) const {
    const Keys& from = graph_[node.operands[0]].keys;
    const unsigned which = node.reduced_keys;
    if (node.form != Form::spread) {
      return {graph_.lattice(from, ~which, false), graph_.lattice(from, which, true)};
    }
    const Lattice source = graph_.lattice(from, ~0U, false);
    Lattice outer = graph_.lattice(node.keys, ~0U, false);
    std::ranges::fill(outer.strides, 0);
    for (int i = 0; i < from.size(); ++i) {
      // A key may occur twice. If the result has no free dimension for it, it shares one.
      int place = -1;
      for (int j = node.keys.size() - 1; j >= 0; --j) {
        if (node.keys[j] == from[i] && (place < 0 || outer.strides[j] == 0)) place = j;
      }
      outer.strides[place] += source.strides[i];
    }
    return {outer, {}};
  }

  const Graph& graph_;
  const PassPlan& plan_;
  const Twins& twins_;
  std::size_t passes_;
  std::map<int, Place> places_;
  std::vector<NodeId> looked_up_;
  std::vector<Moment> moments_;
  std::vector<bool> needed_whole_;
  Word other_values_ = 0;
  Table table_;
};

}  // namespace

Table lay_out_table(const Graph& graph, const PassPlan& plan, const Twins& twins,
                    const Work& work) {
  return TableLayout(graph, plan, twins).make(work.results, work.resident_histories);
}

int Table::known_before(std::size_t pass) const {
  return before[pass + 1] < formulas.size() ? starts[nodes[before[pass + 1]]] : size;
}

}  // namespace onepass::detail

#include "reductions/compiler/values.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "onepass/error.hpp"
#include "reductions/compiler/limits.hpp"

namespace onepass::detail {
namespace {

struct Place {
  std::size_t pass;
  Word word;
  Accumulator kind;
};

/// When a node is evaluated: before which pass, and after how long a chain of others there.
struct Moment {
  std::size_t pass = 0;
  int depth = 0;
  std::int64_t width = 0;

  auto operator<=>(const Moment&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// `looked_up` are needed by passes, and the rest of `nodes` only afterwards.
std::vector<Moment> find_moments(const Graph& graph, const std::vector<NodeId>& nodes,
                                 const std::vector<NodeId>& looked_up,
                                 const std::map<int, Place>& places, std::size_t passes) {
  std::vector<Moment> moments(graph.size());
  for (const NodeId id : nodes) {
    const Node& node = graph[id];
    Moment& moment = moments[id];
    if (node.form == Form::result) moment.pass = places.at(node.index).pass + 1;
    if (!std::ranges::binary_search(looked_up, id)) moment.pass = passes;
    for (const NodeId operand : node.operands) {
      if (operand == no_node) continue;
      moment = std::max(moment, {moments[operand].pass, moments[operand].depth + 1});
    }
    moment.width = graph.width(id);
  }
  return moments;
}

}  // namespace

Table lay_out_table(const Graph& graph, const std::vector<Pass>& passes,
                    const std::vector<NodeId>& results) {
  std::map<int, Place> places;
  std::vector<NodeId> looked_up;
  for (std::size_t p = 0; p < passes.size(); ++p) {
    for (const Group& group : passes[p].groups) {
      std::ranges::copy(group.roots(), std::back_inserter(looked_up));
      for (const auto& [id, reduction, item] : group.folds) {
        const Word word =
            word_of(passes[p].items, reduction.kind, group.first[reduction.kind] + item);
        places[id] = {p, passes[p].first_word + word, reduction.kind};
      }
    }
  }
  looked_up = graph.closure(looked_up, false);
  std::erase_if(looked_up, [&](NodeId id) { return graph[id].form != Form::lookup; });
  for (NodeId& id : looked_up) id = graph[id].operands[0];
  looked_up = graph.closure(looked_up, false);

  Table table{.nodes = looked_up, .starts = std::vector(graph.size(), -1)};
  table.nodes.insert(table.nodes.end(), results.begin(), results.end());
  table.nodes = graph.closure(table.nodes, false);
  const auto moments = find_moments(graph, table.nodes, looked_up, places, passes.size());
  const auto moment_of = [&](NodeId id) { return moments[id]; };
  std::ranges::stable_sort(table.nodes, {}, moment_of);
  for (const NodeId id : table.nodes) {
    const Node& node = graph[id];
    if (moments[id].width > max_values - table.size) {
      throw InputError(
          fmt::format("the results, and what is computed from them, have more than {} "
                      "values",
                      max_values));
    }
    Formula formula{.form = node.form, .op = node.op, .start = table.size};
    formula.width = static_cast<int>(moments[id].width);
    const auto wave_end = std::ranges::upper_bound(table.nodes, moments[id], {}, moment_of);
    formula.wave = static_cast<int>(wave_end - table.nodes.begin() - std::ssize(table.formulas));
    for (int i = 0; i < 3 && node.operands[i] != no_node; ++i) {
      formula.operands[i] = table.starts.at(node.operands[i]);
      formula.keyed[i] = graph[node.operands[i]].keys != no_keys;
    }
    if (node.form == Form::result) {
      formula.kind = places.at(node.index).kind;
      formula.word = places.at(node.index).word;
    }
    table.formulas.push_back(formula);
    table.starts[id] = table.size;
    table.size += formula.width;
  }
  for (std::size_t p = 0; p <= passes.size(); ++p) {
    table.before.push_back(std::ranges::lower_bound(table.nodes, Moment{p}, {}, moment_of) -
                           table.nodes.begin());
  }
  return table;
}

int Table::known_before(std::size_t pass) const {
  return before[pass + 1] < formulas.size() ? formulas[before[pass + 1]].start : size;
}

Values::Values(const Graph& graph, const Plan& plan)
    : graph_(graph), plan_(plan), records_(plan.record_words), table_(plan.table.size) {}

std::span<Word> Values::record(std::size_t pass) {
  return std::span(records_).subspan(plan_.passes[pass].first_word, plan_.passes[pass].words);
}

std::span<const double> Values::operator[](NodeId id) const {
  return std::span(table_).subspan(plan_.table.starts.at(id), graph_.width(id));
}

void Values::prepare(std::size_t pass, std::span<const double> inputs) {
  evaluate(plan_.table.before[pass + 1], inputs, {});
}

void Values::finish(std::span<const double> inputs, const Stateful& stateful) {
  evaluate(plan_.table.nodes.size(), inputs, stateful);
}

void Values::evaluate(std::size_t end, std::span<const double> inputs, const Stateful& stateful) {
  for (std::size_t f = 0; f < end; ++f) {
    const Formula& formula = plan_.table.formulas[f];
    const NodeId id = plan_.table.nodes[f];
    double* out = &table_[formula.start];
    if (formula.form == Form::constant) {
      *out = graph_[id].value;
    } else if (formula.form == Form::input) {
      *out = canonical(inputs[graph_[id].index]);
    } else if (formula.form == Form::stateful) {
      stateful(id, (*this)[graph_[id].operands[0]], {out, out + formula.width});
      for (int i = 0; i < formula.width; ++i) out[i] = canonical(out[i]);
    } else {
      for (int i = 0; i < formula.width; ++i) out[i] = formula.entry(i, table(), records_.data());
    }
  }
}

}  // namespace onepass::detail

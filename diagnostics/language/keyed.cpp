#include "diagnostics/language/keyed.hpp"

#include "diagnostics/language/constants.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/graph/missing.hpp"

namespace onepass::detail::keyed {
namespace {

/// The key that bins one of a call's positional arguments.
NodeId bins_of(Call& call, std::size_t which) {
  const auto number = [&](const char* keyword, std::optional<double> otherwise = {}) {
    return call.constant(keyword, otherwise, which, call.count());
  };
  const std::optional<double> bins = whole_number(number("bins"));
  if (!bins || *bins < 1 || *bins > max_bins) {
    call.fail(fmt::format("bins must be a whole number from 1 to {}", max_bins));
  }
  const double lowest = number("min");
  const double highest = number("max");
  const NodeId key = call.graph().bin(call.in_reduction(call.at(which)), static_cast<int>(*bins),
                                      lowest, highest, number("log", 0) != 0);
  call.graph().labels.try_emplace(key, call.text(which));
  return key;
}

Translation quantile_at(Call& call, double fraction) {
  return result(call.graph(), statistics::quantile(call.graph(), call.selection(), fraction));
}

/// What over= calls a key.
std::string name_of_key(const Graph& graph, NodeId key) {
  if (graph.axis_of(key) != no_axis) return {"xyz"[graph.axis_of(key)]};
  return graph[key].form == Form::bin ? "bins" : "k";
}

}  // namespace

Translation result(Graph& graph, NodeId node, Recorded recorded) {
  return {.node = node, .recorded = recorded, .used = statistics::within_bins(graph, node)};
}

Translation bin(Call& call) {
  call.expect(1, {"bins", "min", "max", "log"});
  return {bins_of(call, 0), Recorded::key};
}

Translation histogram(Call& call) {
  if (call.count() != 1 && call.count() != 2) {
    call.fail(fmt::format("it takes 1 or 2 unnamed arguments, not {}", call.count()));
  }
  call.expect(call.count(), {"bins", "min", "max", "log", "weight", "density", "by", "where"});
  Graph& graph = call.graph();
  Over over = call.selection();
  for (std::size_t i = 0; i < call.count(); ++i) over.keys.add(bins_of(call, i));
  over = statistics::without_missing(graph, over);
  const auto add_up = [&](NodeId weight) {
    over.value = weight == no_node ? graph.constant(1) : weight;
    return (weight == no_node ? statistics::count : statistics::sum)(graph, over);
  };
  const NodeId totals = add_up(over.weight);
  const auto binned = static_cast<int>(call.count());
  Translation made =
      call.constant("density", 0) != 0
          ? result(graph, statistics::density(
                              graph, add_up(statistics::weight_of_cell(graph, over)), binned))
          : result(graph, totals, over.weight == no_node ? Recorded::integer : Recorded::real);
  made.counts_cells = true;
  made.beside = totals;
  made.histogram_keys = binned;
  return made;
}

Translation quantile(Call& call) {
  call.expect(2, {"by", "weight", "where"});
  const Node& fraction = call.graph()[call.at(1)];
  if (fraction.form != Form::constant || !(fraction.constant >= 0 && fraction.constant <= 1)) {
    call.fail("its second argument must be a constant from 0 to 1");
  }
  return quantile_at(call, fraction.constant);
}

Translation median(Call& call) {
  call.expect(1, {"by", "weight", "where"});
  return quantile_at(call, 0.5);
}

Translation slice(Call& call) {
  const Over over = call.over({"x", "y", "z"});
  std::array<std::optional<double>, 3> position;
  for (int axis = 0; axis < 3; ++axis) {
    if (call.has({"xyz"[axis]})) position[axis] = call.constant({"xyz"[axis]});
  }
  if (!position[0] && !position[1] && !position[2]) call.fail("it needs x=, y= or z=");
  return {statistics::slice(call.graph(), over, position)};
}

Translation spectrum(Call& call) {
  call.expect(std::max<std::size_t>(call.count(), 1), {"along", "by"});
  Graph& graph = call.graph();
  const Keys keys = call.selection().keys;
  if (graph.planes(keys) != keys) call.fail("its by= takes only x, y and z");
  unsigned axes = call.has("along") ? 0 : 7;
  for (const NodeId key : keys) axes &= ~(1U << graph.axis_of(key));
  for (const SyntaxNode* label : call.labels("along")) {
    if (label->name != "x" && label->name != "y" && label->name != "z") {
      throw ExpressionFault(label->position, "along= must be x, y or z, or a list of them");
    }
    axes |= 1U << (label->name[0] - 'x');
  }
  std::vector<Sited> arguments;
  for (std::size_t i = 0; i < call.count(); ++i) {
    arguments.push_back(
        {nan_if_missing(graph, call.in_reduction(call.sited(i).node)), call.sited(i).sites});
  }
  return {statistics::spectrum(graph, arguments, axes, keys)};
}

Translation collapse(Call& call, OfEntries reduce) {
  call.expect(1, {"over"});
  Graph& graph = call.graph();
  const NodeId operand = call.at(0);
  if (graph[operand].per_cell) {
    call.fail(
        "over= is for the entries of a result, and this varies from cell to cell; by= names the "
        "axes to keep");
  }
  const Keys keys = graph[operand].keys;
  std::vector<std::string> names;
  for (const NodeId key : keys) names.push_back(name_of_key(graph, key));
  unsigned which = 0;
  for (const SyntaxNode* label : call.labels("over")) {
    if (std::ranges::find(names, label->name) == names.end()) {
      throw ExpressionFault(
          label->position,
          fmt::format("its argument has no dimension {}; {}", quote(label->name),
                      names.empty() ? "it is a single number"
                                    : fmt::format("it has {}", fmt::join(names, ", "))));
    }
    for (std::size_t i = 0; i < names.size(); ++i) which |= names[i] == label->name ? 1U << i : 0;
  }
  return {reduce(graph, operand, which)};
}

}  // namespace onepass::detail::keyed

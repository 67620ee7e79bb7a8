#include "diagnostics/schedule/history.hpp"

#include <algorithm>
#include <utility>

#include "diagnostics/schedule/time_fields.hpp"
#include "reductions/graph/missing.hpp"
#include "reductions/statistics/keyed_results.hpp"

namespace onepass::detail {
namespace {

/// How long the windows are that a result's entries stand for, or -1 for an entry with no value. A
/// window counts for the time over which its time functions had samples. An integral has a value
/// without any, so a window of only integrals is infinite.
NodeId window_lengths(Graph& graph, NodeId operand, int owner) {
  NodeId length = graph.constant(infinity());
  const auto is_arithmetic = [&](NodeId id) { return graph[id].form == Form::arithmetic; };
  std::vector<NodeId> parts{operand};
  for (const NodeId id : graph.closure({operand}, false, is_arithmetic))
    parts.insert(parts.end(), graph[id].operands.begin(), graph[id].operands.end());
  for (const NodeId part : parts) {
    if (part == no_node || graph[part].form != Form::time_function) continue;
    const TimeFunction inner = graph[part].time_function;
    if (!inner.resets || inner.kind == TimeFunction::Kind::integral) continue;
    length = graph.operate(
        Op::minimum, length,
        graph.time_function(part, {.kind = TimeFunction::Kind::duration, .owner = owner}));
  }
  const NodeId present = has_value(graph, operand);
  return present == no_node ? length
                            : graph.operate(Op::select, present, length, graph.constant(-1));
}

/// Equal calls share their arrays, unless each may have windows of its own.
Translation time_field(const Call& call, NodeId operand, const TimeFunction& function) {
  Graph& graph = call.graph();
  if (graph[operand].over_time)
    call.fail("a value that varies from cell to cell cannot hold a time function of a result");
  const std::uint64_t signature = call.finish({operand}).signature;
  const std::uint64_t key = function.resets ? hash_of(call.owner().name, signature) : signature;
  return {.node = call.owner().time_fields->translate(graph, {key, function, call.text(0)}, operand,
                                                      call.scalar(0)),
          .sites = at_centres};
}

}  // namespace

Translation time_function(Call& call, TimeFunction::Kind kind) {
  call.expect(1, kind == TimeFunction::Kind::rate ? std::vector<std::string>{}
                                                  : std::vector<std::string>{"from", "reset"});
  Graph& graph = call.graph();
  const NodeId operand = statistics::as_result(graph, call.at(0));
  const double reset = call.constant("reset", 0);
  if (reset != 0 && reset != 1) call.fail("reset= must be true or false");
  const Owner& owner = call.owner();
  for (const std::size_t inner : owner.time_fields->used_by(graph, {operand})) {
    if (owner.time_fields->functions[inner].spec.resets)
      call.fail("it cannot take a field with reset=true, which is finished only in a row");
  }
  const bool windows = std::ranges::any_of(time_functions_in(graph, {operand}), [&](NodeId id) {
    return graph[id].time_function.resets;
  });
  const TimeFunction function{kind, reset == 1, windows, owner.position,
                              call.constant("from", -infinity())};
  if (graph[operand].per_cell) return time_field(call, operand, function);
  return {graph.time_function(
      operand, function,
      windows ? window_lengths(graph, operand, owner.position) : has_value(graph, operand))};
}

std::vector<NodeId> time_functions_in(const Graph& graph, std::vector<NodeId> roots) {
  std::vector<NodeId> found =
      graph.closure(std::move(roots), false, [&](NodeId id) { return graph[id].over_time; });
  std::erase_if(found, [&](NodeId id) {
    return graph[id].form != Form::time_function ||
           graph[id].time_function.kind >= TimeFunction::Kind::has_value;
  });
  return found;
}

TimeStep History::take(const Node& node, const Instant& now, Keep keep) {
  const TimeFunction& function = node.time_function;
  TimeStep made{.kind = function.kind,
                .entries = entries.data(),
                .batches = batches.data(),
                .durations = durations.data()};
  if (function.kind >= TimeFunction::Kind::has_value) return made;
  made.is_early = !started && !now.reached(function.from);
  if (made.is_early) return made;
  made.over_windows = function.over_windows;
  made.has_condition = node.operands[1] != no_node;
  made.has_entries = started;
  // A sample's step comes again if the run then turns out to end there.
  made.is_repeated = started && step == now.step && (time == now.time || !now.replayed);
  made.is_first = !started || (made.is_repeated && time == first_time);
  made.is_kept = keep == Keep::row || (keep == Keep::sample && !function.over_windows);
  made.restarts = keep == Keep::row && function.resets;
  made.time = now.time;
  made.elapsed = now.time - time;
  if (!made.is_kept) return made;
  if (!started || made.restarts) first_time = now.time;
  started = true;
  time = now.time;
  step = now.step;
  return made;
}

}  // namespace onepass::detail

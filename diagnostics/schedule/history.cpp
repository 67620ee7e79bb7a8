#include "diagnostics/schedule/history.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "reductions/graph/missing.hpp"

namespace onepass::detail {
namespace {

using Entry = History::Entry;

/// The backward difference from the last sample that had a value.
void take_difference(Entry& entry, const Entry& sample) {
  const double elapsed = entry.has_value && sample.has_value ? sample.time - entry.time : 0;
  if (sample.has_value) {
    const double rate = elapsed == 0 ? 0 : (sample.value - entry.value) / elapsed;
    entry = {true, sample.value, sample.time, {rate}};
  }
  entry.duration = {elapsed};
}

/// The step since the last sample is shared between its two ends, by the trapezoid rule. An end
/// with no value is left out with its share. A window's value holds for all of `elapsed`.
void integrate(Entry& entry, const Entry& sample, double elapsed, bool is_window) {
  const auto add = [&](double value, double weight) {
    entry.total.add_product(value, weight);
    entry.duration.add_product(1, weight);
  };
  if (entry.has_value && !is_window) add(entry.value, 0.5 * elapsed);
  if (sample.has_value) add(sample.value, is_window ? elapsed : 0.5 * elapsed);
  entry = {sample.has_value, sample.value, sample.time, entry.total, entry.duration};
}

/// `first` is the sample at which a mean starts, or null at later ones.
std::optional<double> value_of(TimeFunction::Kind kind, const Entry& entry, const Entry* first) {
  if (kind == TimeFunction::Kind::integral) return entry.total.rounded;
  if (kind == TimeFunction::Kind::mean && first != nullptr && first->has_value) return first->value;
  if (entry.duration.rounded == 0) return std::nullopt;
  return kind == TimeFunction::Kind::rate ? entry.total.rounded
                                          : entry.total.divided_by(entry.duration);
}

/// How long the windows are that a result's entries stand for, or -1 for an entry with no value. A
/// window counts for the time over which its means had samples, and is infinite if it has no means.
NodeId window_lengths(Graph& graph, NodeId operand, int owner) {
  NodeId length = graph.constant(infinity());
  const auto is_arithmetic = [&](NodeId id) { return graph[id].form == Form::arithmetic; };
  std::vector<NodeId> parts{operand};
  for (const NodeId id : graph.closure({operand}, false, is_arithmetic))
    parts.insert(parts.end(), graph[id].operands.begin(), graph[id].operands.end());
  for (const NodeId part : parts) {
    if (part == no_node || graph[part].form != Form::time_function) continue;
    const TimeFunction inner = graph[part].time_function;
    if (!inner.resets || inner.kind != TimeFunction::Kind::mean) continue;
    length = graph.operate(
        Op::minimum, length,
        graph.time_function(part, {.kind = TimeFunction::Kind::duration, .owner = owner}));
  }
  const NodeId present = has_value(graph, operand);
  return present == no_node ? length
                            : graph.operate(Op::select, present, length, graph.constant(-1));
}

}  // namespace

Translation time_function(Call& call, TimeFunction::Kind kind) {
  call.expect(1, kind == TimeFunction::Kind::rate ? std::vector<std::string>{}
                                                  : std::vector<std::string>{"from", "reset"});
  Graph& graph = call.graph();
  const NodeId operand = call.at(0);
  if (graph[operand].per_cell) {
    call.fail(
        "it takes a number or a profile or another result, not a value that varies from cell to "
        "cell");
  }
  const double reset = call.constant("reset", 0);
  if (reset != 0 && reset != 1) call.fail("reset= must be true or false");
  const bool windows = std::ranges::any_of(time_functions_in(graph, {operand}), [&](NodeId id) {
    return graph[id].time_function.resets;
  });
  const TimeFunction function{kind, reset == 1, windows, call.owner(),
                              call.constant("from", -infinity())};
  const NodeId result = graph.time_function(
      operand, function,
      windows ? window_lengths(graph, operand, call.owner()) : has_value(graph, operand));
  const NodeId condition =
      graph.time_function(result, {.kind = TimeFunction::Kind::has_value, .owner = call.owner()});
  graph.value_conditions[result] = condition;
  return {result};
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

void RunningSum::add_product(double a, double b) {
  const double product = a * b;
  const double sum = rounded + product;
  if (!std::isfinite(sum)) {
    *this = {sum};
    return;
  }
  // Knuth's two-sum gives what the addition lost, and the fused operation what the product lost.
  const double added = sum - rounded;
  const double lost = (rounded - (sum - added)) + (product - added);
  const double rest = lost + std::fma(a, b, -product) + error;
  rounded = sum + rest;
  error = rest - (rounded - sum);
}

double RunningSum::divided_by(const RunningSum& divisor) const {
  const double quotient = rounded / divisor.rounded;
  if (!std::isfinite(quotient)) return quotient;
  const double remainder =
      std::fma(-quotient, divisor.rounded, rounded) + (error - quotient * divisor.error);
  return quotient + remainder / divisor.rounded;
}

void History::advance(const Node& node, const Instant& now, std::span<const double> operand,
                      std::span<const double> condition, std::span<double> result, Keep keep) {
  if (!started && !now.reached(node.time_function.from)) {
    std::ranges::fill(result, not_a_number());
    std::ranges::fill(durations, -1);
    return;
  }
  const TimeFunction::Kind kind = node.time_function.kind;
  const bool windows = node.time_function.over_windows;
  if (windows && keep == Keep::sample) keep = Keep::nothing;
  // A sample's step comes again if the run then turns out to end there.
  const bool again = started && step == now.step && (time == now.time || !now.replayed);
  const bool first = !started || (again && time == first_time);
  const bool restart = keep == Keep::row && node.time_function.resets;
  for (std::size_t i = 0; i < result.size(); ++i) {
    // Only a NaN is left out, since an expression may have replaced a missing value.
    const double given = condition.empty() ? 1 : condition[condition.size() == 1 ? 0 : i];
    const bool counts = !is_nan(operand[i]) || (windows ? given >= 0 : holds(given));
    const double elapsed =
        windows && given >= 0 ? std::min(given, now.time - time) : now.time - time;
    const Entry sample{counts, operand[i], now.time};
    Entry entry = started ? entries[i] : sample;
    if (started && !again) {
      kind == TimeFunction::Kind::rate ? take_difference(entry, sample)
                                       : integrate(entry, sample, elapsed, windows);
    }
    const std::optional<double> value = value_of(kind, entry, first ? &sample : nullptr);
    result[i] = value.value_or(not_a_number());
    durations[i] = value ? entry.duration.rounded : -1;
    if (keep != Keep::nothing) entries[i] = restart ? sample : entry;
  }
  if (keep == Keep::nothing) return;
  if (!started || restart) first_time = now.time;
  started = true;
  time = now.time;
  step = now.step;
}

}  // namespace onepass::detail

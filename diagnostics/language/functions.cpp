#include "diagnostics/language/functions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>

#include "diagnostics/language/call.hpp"
#include "diagnostics/language/constants.hpp"
#include "diagnostics/language/suggestion.hpp"
#include "diagnostics/schedule/history.hpp"
#include "onepass/error.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/base/text.hpp"
#include "reductions/graph/missing.hpp"
#include "reductions/statistics/geometry.hpp"
#include "reductions/statistics/statistics.hpp"

namespace onepass::detail {
namespace {

using Function = std::function<Translation(Call&)>;
using Statistic = Quantity (*)(Graph&, const Over&);
using OfEntries = Quantity (*)(Quantity result, unsigned which);

/// The translation of a reduction's result. A larger expression sees NaN in its entries for values
/// outside the bins.
Translation result(Quantity value, Recorded recorded = Recorded::real) {
  return {.node = value, .recorded = recorded, .used = statistics::within_bins(value)};
}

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

/// What over= calls a key.
std::string name_of_key(const Graph& graph, NodeId key) {
  if (graph.axis_of(key) != no_axis) return {"xyz"[graph.axis_of(key)]};
  return graph[key].form == Form::bin ? "bins" : "k";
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
  const Quantity totals = add_up(over.weight);
  const auto binned = static_cast<int>(call.count());
  Translation made =
      call.constant("density", 0) != 0
          ? result(statistics::density(add_up(statistics::weight_of_cell(graph, over)), binned))
          : result(totals, over.weight == no_node ? Recorded::integer : Recorded::real);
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
  return result(statistics::quantile(call.graph(), call.selection(), fraction.constant));
}

Translation median(Call& call) {
  return result(statistics::quantile(call.graph(), call.over({"by", "weight"}), 0.5));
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

/// A reduction with over=.
Translation reduce_entries(Call& call, OfEntries reduce) {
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
  return {reduce({graph, operand}, which)};
}

Function pointwise(Op op) {
  return [op](Call& call) -> Translation {
    call.expect(operand_count(op));
    return Translation::of(
        staggering::operate(call.graph(), op, {call.sited(0), call.sited(1), call.sited(2)}));
  };
}

Function reduction(Statistic statistic, Recorded recorded = Recorded::real) {
  return [=](Call& call) { return result(statistic(call.graph(), call.over({"by"})), recorded); };
}

Function weighted(Statistic statistic) {
  return [=](Call& call) { return result(statistic(call.graph(), call.over({"by", "weight"}))); };
}

Function reduction_or_pair(Statistic statistic, Op op) {
  return
      [=](Call& call) { return (call.count() < 2 ? reduction(statistic) : pointwise(op))(call); };
}

/// A reduction that also takes over=.
Function collapsing(OfEntries how, const Function& of_cells) {
  return [=](Call& call) { return call.has("over") ? reduce_entries(call, how) : of_cells(call); };
}

Function extreme(statistics::Extreme (*find)(Graph&, const Over&)) {
  return [=](Call& call) -> Translation {
    const auto [value, cell, upper_faces] = find(call.graph(), call.over({}));
    return {.node = value,
            .recorded = Recorded::extreme,
            .beside = cell,
            .upper_faces = upper_faces,
            .extreme_sites = call.sited(0).sites};
  };
}

Function derivative(int axis) {
  return [axis](Call& call) {
    call.expect(1);
    return Translation::of(staggering::derivative(call.graph(), call.sited(0), axis));
  };
}

Translation laplacian(Call& call) {
  call.expect(1);
  return Translation::of(staggering::laplacian(call.graph(), call.sited(0)));
}

Translation centre(Call& call) {
  call.expect(1);
  return Translation::of({call.at(0), at_centres});
}

Translation shift(Call& call) {
  call.expect(1, {"x", "y", "z"});
  Sited value = call.sited(0);
  for (int axis = 0; axis < 3; ++axis) {
    const std::optional<double> halves = whole_number(2 * call.constant({"xyz"[axis]}, 0));
    if (!halves || std::abs(*halves) > 2 * max_reach) {
      call.fail(fmt::format("{}= must be a whole or half number of cells, up to {}", "xyz"[axis],
                            max_reach));
    }
    value = staggering::shift(call.graph(), value, axis, *halves / 2);
  }
  return Translation::of(value);
}

Translation clip(Call& call) {
  call.expect(3);
  const Sited raised =
      staggering::operate(call.graph(), Op::maximum, {call.sited(0), call.sited(1)});
  return Translation::of(staggering::operate(call.graph(), Op::minimum, {raised, call.sited(2)}));
}

Translation random(Call& call) {
  call.expect(1);
  return Translation::of({geometry::random({call.graph(), call.at(0)}), at_centres});
}

Translation probe(Call& call) {
  const Over over = call.over({"x", "y", "z"});
  const Grid& grid = call.graph().grid();
  Point3 point{};
  for (int axis = 0; axis < 3; ++axis) {
    const std::string name{"xyz"[axis]};
    point[axis] =
        grid.cells[axis] == 1 ? call.constant(name, grid.lower[axis]) : call.constant(name);
  }
  return {statistics::probe(call.graph(), over, point)};
}

Function over_rows(TimeFunction::Kind kind) {
  return [kind](Call& call) { return time_function(call, kind); };
}

std::map<std::string, Function> make_functions() {
  std::map<std::string, Function> table{
      {"if", pointwise(Op::select)},
      {"isnan", pointwise(Op::nan)},
      {"isfinite", pointwise(Op::finite)},
      {"pow", pointwise(Op::power)},
      {"mod", pointwise(Op::modulo)},
      {"clip", clip},
      {"random", random},
      {"ddx", derivative(0)},
      {"ddy", derivative(1)},
      {"ddz", derivative(2)},
      {"lap", laplacian},
      {"shift", shift},
      {"centre", centre},
      {"sum", collapsing(statistics::sum_of_entries, reduction(statistics::sum))},
      {"integral", reduction(statistics::integral)},
      {"mean", collapsing(statistics::mean_of_entries, weighted(statistics::mean))},
      {"rms", weighted(statistics::rms)},
      {"variance", weighted(statistics::variance)},
      {"stddev", weighted(statistics::stddev)},
      {"skewness", weighted(statistics::skewness)},
      {"kurtosis", weighted(statistics::kurtosis)},
      {"min",
       collapsing(statistics::min_of_entries, reduction_or_pair(statistics::min, Op::minimum))},
      {"max",
       collapsing(statistics::max_of_entries, reduction_or_pair(statistics::max, Op::maximum))},
      {"count", reduction(statistics::count, Recorded::integer)},
      {"any", reduction(statistics::any, Recorded::integer)},
      {"all", reduction(statistics::all, Recorded::integer)},
      {"argmin", extreme(statistics::argmin)},
      {"argmax", extreme(statistics::argmax)},
      {"bin", bin},
      {"histogram", histogram},
      {"quantile", quantile},
      {"median", median},
      {"slice", slice},
      {"spectrum", spectrum},
      {"probe", probe},
      {"rate", over_rows(TimeFunction::Kind::rate)},
      {"time_mean", over_rows(TimeFunction::Kind::mean)},
      {"time_integral", over_rows(TimeFunction::Kind::integral)},
  };
  // These functions have the names of their operations.
  for (const Op op :
       {Op::abs,       Op::sqrt,  Op::cbrt,  Op::hypot, Op::floor, Op::ceil,  Op::round, Op::sign,
        Op::heaviside, Op::exp,   Op::expm1, Op::log,   Op::log1p, Op::log2,  Op::log10, Op::sin,
        Op::cos,       Op::tan,   Op::asin,  Op::acos,  Op::atan,  Op::atan2, Op::sinh,  Op::cosh,
        Op::tanh,      Op::asinh, Op::acosh, Op::atanh, Op::erf,   Op::erfc}) {
    table[name_of(op)] = pointwise(op);
  }
  return table;
}

}  // namespace

Sited operand(const Syntax& syntax, const std::vector<Translation>& translations, int term) {
  if (syntax[term].kind == SyntaxNode::Kind::list) {
    throw ExpressionFault(syntax[term].position, "one value belongs here, not a list");
  }
  if (translations[term].recorded == Recorded::key) {
    throw ExpressionFault(syntax[term].position,
                          "bin() makes a key, which can stand only after by=");
  }
  return translations[term].value();
}

Translation call(Graph& graph, const Syntax& syntax, const std::vector<Translation>& translations,
                 int owner) {
  static const std::map<std::string, Function> functions = make_functions();
  const SyntaxNode& term = syntax[translations.size()];
  const auto found = functions.find(term.name);
  if (found == functions.end()) {
    std::vector<std::string> names;
    names.reserve(functions.size());
    for (const auto& function : functions) names.push_back(function.first);
    throw ExpressionFault(term.position,
                          "unknown function " + quote(term.name) + suggestion(term.name, names));
  }
  Call call(graph, syntax, translations, owner);
  try {
    Translation made = found->second(call);
    // A result lies at the centres along the axes of its keys.
    for (int axis = 0; axis < 3 && !graph[made.node].per_cell; ++axis) {
      if ((graph[made.node].axes >> axis & 1U) != 0) made.sites[axis] = Site::centre;
    }
    return made;
  } catch (const InputError& error) {
    call.fail(error.what());
  }
}

}  // namespace onepass::detail

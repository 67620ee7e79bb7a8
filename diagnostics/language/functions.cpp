#include "diagnostics/language/functions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>

#include "diagnostics/language/call.hpp"
#include "diagnostics/language/constants.hpp"
#include "diagnostics/language/keyed.hpp"
#include "diagnostics/language/suggestion.hpp"
#include "diagnostics/schedule/history.hpp"
#include "onepass/error.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/base/text.hpp"
#include "reductions/statistics/geometry.hpp"
#include "reductions/statistics/statistics.hpp"

namespace onepass::detail {
namespace {

using Function = std::function<Translation(Call&)>;
using Statistic = NodeId (*)(Graph&, const Over&);

Function pointwise(Op op) {
  return [op](Call& call) -> Translation {
    call.expect(operand_count(op));
    return Translation::of(
        staggering::operate(call.graph(), op, {call.sited(0), call.sited(1), call.sited(2)}));
  };
}

Function reduction(Statistic statistic, Recorded recorded = Recorded::real) {
  return [=](Call& call) {
    return keyed::result(call.graph(), statistic(call.graph(), call.over({"by"})), recorded);
  };
}

Function weighted(Statistic statistic) {
  return [=](Call& call) {
    return keyed::result(call.graph(), statistic(call.graph(), call.over({"by", "weight"})));
  };
}

Function reduction_or_pair(Statistic statistic, Op op) {
  return [=](Call& call) {
    if (call.count() >= 2) return pointwise(op)(call);
    return reduction(statistic)(call);
  };
}

/// A reduction that also takes over=.
Function collapsing(keyed::OfEntries how, const Function& of_cells) {
  return [=](Call& call) { return call.has("over") ? keyed::collapse(call, how) : of_cells(call); };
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
  return [axis](Call& call) -> Translation {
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
  return Translation::of({geometry::random(call.graph(), call.at(0)), at_centres});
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
      {"bin", keyed::bin},
      {"histogram", keyed::histogram},
      {"quantile", keyed::quantile},
      {"median", keyed::median},
      {"slice", keyed::slice},
      {"spectrum", keyed::spectrum},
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

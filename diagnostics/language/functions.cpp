#include "diagnostics/language/functions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <set>

#include "diagnostics/language/call.hpp"
#include "diagnostics/language/constants.hpp"
#include "diagnostics/language/suggestion.hpp"
#include "diagnostics/schedule/history.hpp"
#include "onepass/error.hpp"
#include "reductions/base/limits.hpp"
#include "reductions/base/text.hpp"
#include "reductions/graph/missing.hpp"
#include "reductions/statistics/geometry.hpp"
#include "reductions/statistics/rows.hpp"

namespace onepass::detail {
namespace {

using Statistic = Quantity (*)(Graph&, const Over&);

/// The translation of a reduction's result. A larger expression sees NaN in its entries for values
/// outside the bins.
Translation result(Quantity value, Recorded recorded = Recorded::real) {
  return {.node = value, .recorded = recorded, .used = statistics::within_bins(value)};
}

Bins listed_bins(Call& call, std::size_t which) {
  if (call.has("bins") || call.has("min") || call.has("max") || call.has("log"))
    call.fail("give either edges=, or bins=, min= and max=");
  std::vector<double> edges;
  for (const Translation& edge : call.constants("edges", which).components)
    edges.push_back(call.graph()[edge.node].constant);
  return make_bins(std::move(edges));
}

/// The key that bins one of a call's positional arguments.
NodeId bins_of(Call& call, std::size_t which) {
  Graph& graph = call.graph();
  const auto number = [&](const char* keyword, std::optional<double> otherwise = {}) {
    return call.constant(keyword, otherwise, which, call.count());
  };
  const auto make_key = [&] {
    if (call.has("edges"))
      return graph.bin(call.in_reduction(call.at(which)), listed_bins(call, which));
    if (call.has("bins") && !call.has("min") && call.constants("bins", which).size() > 2)
      call.fail("bins= is the number of bins; list their edges with edges=");
    const std::optional<double> bins = whole_number(number("bins"));
    if (!bins || *bins < 1 || *bins > max_bins) {
      call.fail(fmt::format("bins must be a whole number from 1 to {}", max_bins));
    }
    const double lowest = number("min");
    const double highest = number("max");
    return graph.bin(call.in_reduction(call.at(which)), static_cast<int>(*bins), lowest, highest,
                     number("log", 0) != 0);
  };
  const NodeId key = make_key();
  if (call.whole(which).is_scalar()) graph.labels.try_emplace(key, call.text(which));
  return key;
}

Translation bin(Call& call) {
  call.expect(1, {"bins", "min", "max", "log", "edges"});
  return {bins_of(call, 0), Recorded::key};
}

Translation histogram(Call& call) {
  if (call.count() != 1 && call.count() != 2) {
    call.fail(fmt::format("it takes 1 or 2 unnamed arguments, not {}", call.count()));
  }
  call.expect(call.count(),
              {"bins", "min", "max", "log", "edges", "weight", "density", "by", "where", "of"});
  Graph& graph = call.graph();
  Over over = call.selection();
  if (over.keys.size() + call.count() > max_keys)
    call.fail(fmt::format("with by=, it would have more than {} dimensions", max_keys));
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
  call.expect(2, {"by", "weight", "where", "of"});
  const Node& fraction = call.graph()[call.at(1)];
  if (fraction.form != Form::constant || !(fraction.constant >= 0 && fraction.constant <= 1)) {
    call.fail("its second argument must be a constant from 0 to 1");
  }
  return result(statistics::quantile(call.graph(), call.selection(), fraction.constant));
}

Translation median(Call& call) {
  return result(statistics::quantile(call.graph(), call.over({"by", "weight", "of"}), 0.5));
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

Translation integral(Call& call) {
  if (!call.has("along"))
    return result(statistics::integral(call.graph(), call.over({"by", "of"})));
  return {statistics::line_integral(call.graph(), call.over({"along"}), call.along())};
}

Function pointwise(Op op) {
  return [op](Call& call) -> Translation {
    call.expect(operand_count(op));
    std::vector<Translation> operands;
    for (std::size_t i = 0; i < call.count(); ++i) operands.push_back(call.scalar(i));
    return operate(call.graph(), op, std::move(operands));
  };
}

Function reduction(Statistic statistic, Recorded recorded = Recorded::real) {
  return [=](Call& call) {
    return result(statistic(call.graph(), call.over({"by", "of"})), recorded);
  };
}

Function weighted(Statistic statistic) {
  return [=](Call& call) {
    return result(statistic(call.graph(), call.over({"by", "weight", "of"})));
  };
}

Function reduction_or_pair(Statistic statistic, Op op) {
  return
      [=](Call& call) { return (call.count() < 2 ? reduction(statistic) : pointwise(op))(call); };
}

Function extreme(bool greatest) {
  return [=](Call& call) -> Translation {
    const Over over = call.over({"of"});
    if (over.region.set != no_set) {
      const auto [value, row] = set_statistics::extreme(call.graph(), over, greatest);
      return {
          .node = value, .recorded = Recorded::extreme_row, .of_rows = row, .set = over.region.set};
    }
    const auto [value, cell, upper_faces] =
        (greatest ? statistics::argmax : statistics::argmin)(call.graph(), over);
    return {.node = value,
            .recorded = Recorded::extreme,
            .beside = cell,
            .upper_faces = upper_faces,
            .extreme_sites = call.sited(0).sites};
  };
}

Translation values_of_rows(Call& call) {
  const Over over = call.over({"of", "ids"});
  if (over.region.set == no_set) call.fail("it needs of=, to name a set of points or particles");
  const RowSet& set = call.graph().sets.at(over.region.set);
  if (set.is_listed()) {
    if (call.has("ids")) call.fail("ids= is for particles, and " + quote(set.name) + " has points");
    return {set_statistics::values(call.graph(), over)};
  }
  if (!call.has("ids")) call.fail("of particles it needs ids=, to say which to follow");
  if (set.id == no_node) call.fail(quote(set.name) + " has no column id");
  return {set_statistics::values(call.graph(), over, call.ids(set.id_type == ColumnType::uint64))};
}

/// Within a set, whatever varies from cell to cell is interpolated afterwards.
Translation interpolate(Call& call) {
  call.expect(1);
  const Sited value = call.sited(0);
  const bool is_keyed = call.graph()[value.node].keys != no_keys;
  return Translation::of({is_keyed ? call.graph().in_cells(value.node) : value.node, value.sites});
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
  const Translation raised = operate(call.graph(), Op::maximum, {call.scalar(0), call.scalar(1)});
  return operate(call.graph(), Op::minimum, {raised, call.scalar(2)});
}

Translation random(Call& call) {
  if (call.is_within_a_set())
    call.fail("it gives a number for each cell, and not for each row of a set");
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

/// Takes a reduction on the cells' lower faces and then on the last upper ones, along each of the
/// axes that have a bit in `axes`.
Translation across_faces(Call& call, const Function& reduce, unsigned axes, unsigned upper) {
  if (axes == 0) {
    call.choose_faces(upper);
    return reduce(call);
  }
  const int axis = std::countr_zero(axes);
  const unsigned own = 1U << axis;
  const Quantity lower(call.graph(), across_faces(call, reduce, axes - own, upper).node);
  const Quantity last(call.graph(), across_faces(call, reduce, axes - own, upper | own).node);
  return result(statistics::join_faces(lower, last, axis));
}

std::map<std::string, Function> pointwise_functions() {
  std::map<std::string, Function> table{
      {"if", pointwise(Op::select)},
      {"isnan", pointwise(Op::nan)},
      {"isfinite", pointwise(Op::finite)},
      {"pow", pointwise(Op::power)},
      {"mod", pointwise(Op::modulo)},
      {"clip", clip},
      {"bin", bin},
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

std::map<std::string, Function> make_functions() {
  std::map<std::string, Function> table{
      {"random", random},
      {"shift", shift},
      {"centre", centre},
      {"sum", reduction(statistics::sum)},
      {"integral", integral},
      {"mean", weighted(statistics::mean)},
      {"rms", weighted(statistics::rms)},
      {"variance", weighted(statistics::variance)},
      {"stddev", weighted(statistics::stddev)},
      {"skewness", weighted(statistics::skewness)},
      {"kurtosis", weighted(statistics::kurtosis)},
      {"min", reduction_or_pair(statistics::min, Op::minimum)},
      {"max", reduction_or_pair(statistics::max, Op::maximum)},
      {"count", reduction(statistics::count, Recorded::integer)},
      {"any", reduction(statistics::any, Recorded::integer)},
      {"all", reduction(statistics::all, Recorded::integer)},
      {"argmin", extreme(false)},
      {"argmax", extreme(true)},
      {"values", values_of_rows},
      {"interpolate", interpolate},
      {"histogram", histogram},
      {"quantile", quantile},
      {"median", median},
      {"slice", slice},
      {"probe", probe},
  };
  table.merge(pointwise_functions());
  for (const NamedTimeFunction& named : named_time_functions)
    table[named.name] = [kind = named.kind](Call& call) { return time_function(call, kind); };
  for (const char* name : {"sum", "mean", "rms", "variance", "stddev", "skewness", "kurtosis",
                           "min", "max", "quantile", "median"}) {
    table[name] = [reduce = table.at(name)](Call& call) {
      return across_faces(call, reduce, call.face_keys(), 0);
    };
  }
  add_result_functions(table);
  return table;
}

const std::map<std::string, VectorFunction>& all_functions() {
  static const std::map<std::string, VectorFunction> all = [] {
    std::map<std::string, VectorFunction> table;
    add_spectral_functions(table);
    add_linear_algebra(table);
    add_vector_calculus(table);
    for (const auto& [name, of_scalars] : make_functions()) {
      table[name] = [function = of_scalars](Call& call) {
        return Value(call.shape(), [&](std::size_t component) {
          call.choose_component(component);
          return call.finish(function(call));
        });
      };
    }
    return table;
  }();
  return all;
}

}  // namespace

const Value& operand(const Syntax& syntax, const std::vector<Value>& values, int term) {
  if (syntax[term].kind == SyntaxNode::Kind::list) {
    throw ExpressionFault(syntax[term].position,
                          "one value belongs here, not a list; a vector is written in brackets");
  }
  if (values[term][0].node == no_node)
    throw ExpressionFault(syntax[term].position, "a value belongs here, not a dimension's name");
  if (std::ranges::count(values[term].components, Recorded::key, &Translation::recorded) > 0) {
    throw ExpressionFault(syntax[term].position,
                          "bin() makes a key, which can stand only after by=");
  }
  return values[term];
}

bool is_language_function(const std::string& name) { return all_functions().contains(name); }

bool is_pointwise(const SyntaxNode& call) {
  static const std::set<std::string> names = [] {
    std::map<std::string, VectorFunction> of_vectors;
    add_linear_algebra(of_vectors);
    std::set<std::string> all;
    for (const auto& function : of_vectors) all.insert(function.first);
    for (const auto& function : pointwise_functions()) all.insert(function.first);
    return all;
  }();
  const bool is_pair = std::ranges::count(call.arguments, "", &Argument::keyword) > 1;
  return names.contains(call.name) || (is_pair && (call.name == "min" || call.name == "max"));
}

Value call(Graph& graph, const Syntax& syntax, const std::vector<Value>& values, const Owner& owner,
           const std::vector<std::string>& others) {
  const SyntaxNode& term = syntax[values.size()];
  const auto found = all_functions().find(term.name);
  if (found == all_functions().end()) {
    std::vector<std::string> names = others;
    for (const auto& function : all_functions()) names.push_back(function.first);
    throw ExpressionFault(term.position,
                          "unknown function " + quote(term.name) + suggestion(term.name, names));
  }
  Call call(graph, syntax, values, owner);
  try {
    return found->second(call);
  } catch (const InputError& error) {
    call.fail(error.what());
  }
}

}  // namespace onepass::detail

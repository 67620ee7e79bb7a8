#include "diagnostics/functions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>

#include "diagnostics/constants.hpp"
#include "diagnostics/history.hpp"
#include "diagnostics/suggestion.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"
#include "reductions/compiler/geometry.hpp"
#include "reductions/compiler/limits.hpp"
#include "reductions/compiler/statistics.hpp"

namespace onepass::detail {
namespace {

/// One call's arguments, checked as they are asked for.
class Call {
 public:
  Call(Graph& graph, const Syntax& syntax, const std::vector<Translation>& translations, int owner)
      : graph_(graph),
        syntax_(syntax),
        translations_(translations),
        term_(syntax[translations.size()]),
        owner_(owner) {
    for (const Argument& argument : term_.arguments) {
      if (argument.keyword.empty()) {
        if (!keywords_.empty()) fail("named arguments must come last");
        positional_.push_back(operand(syntax, translations, argument.term));
      } else if (!keywords_.try_emplace(argument.keyword, &argument).second) {
        throw ExpressionFault(argument.position, quote(argument.keyword) + " is given twice");
      }
    }
  }

  Graph& graph() { return graph_; }
  [[nodiscard]] int owner() const { return owner_; }
  [[nodiscard]] std::size_t count() const { return positional_.size(); }
  [[nodiscard]] NodeId at(std::size_t i) const { return i < count() ? positional_[i] : no_node; }

  [[noreturn]] void fail(const std::string& message) const {
    throw ExpressionFault(term_.position, fmt::format("{}(): {}", term_.name, message));
  }

  void expect(std::size_t arguments, const std::vector<std::string>& keywords = {}) const {
    if (count() != arguments) {
      fail(fmt::format("it takes {} unnamed argument{}, not {}", arguments,
                       arguments == 1 ? "" : "s", count()));
    }
    for (const auto& [keyword, argument] : keywords_) {
      if (std::ranges::find(keywords, keyword) != keywords.end()) continue;
      throw ExpressionFault(
          argument->position,
          fmt::format(
              "{}() has no argument {}{}", term_.name, quote(keyword),
              keywords.empty() ? "" : fmt::format("; it has {}", fmt::join(keywords, ", "))));
    }
  }

  [[nodiscard]] NodeId node(const std::string& keyword) const {
    const auto found = keywords_.find(keyword);
    return found == keywords_.end() ? no_node
                                    : operand(syntax_, translations_, found->second->term);
  }

  [[nodiscard]] double constant(const std::string& keyword,
                                std::optional<double> otherwise = {}) const {
    const NodeId id = node(keyword);
    if (id == no_node && otherwise) return *otherwise;
    if (id == no_node) fail(fmt::format("it needs {}=", keyword));
    if (graph_[id].form != Form::constant || is_nan(graph_[id].value)) {
      throw ExpressionFault(keywords_.at(keyword)->position,
                            keyword + "= must be a constant number");
    }
    return graph_[id].value;
  }

  /// The arguments of a reduction, which takes `where` and these keywords.
  [[nodiscard]] Over over(std::vector<std::string> keywords) const {
    keywords.emplace_back("where");
    expect(1, keywords);
    Over over{at(0), node("where"), node("weight")};
    for (const NodeId id : {over.value, over.where, over.weight}) {
      if (id != no_node && graph_[id].stateful) {
        fail("rate, time_mean and time_integral cannot stand inside a reduction");
      }
    }
    if (const auto by = keywords_.find("by"); by != keywords_.end()) {
      const SyntaxNode& axis = syntax_[by->second->term];
      if (axis.kind != SyntaxNode::Kind::name ||
          (axis.name != "x" && axis.name != "y" && axis.name != "z")) {
        throw ExpressionFault(by->second->position, "by= must be x, y or z");
      }
      over.keys[0] = graph_.cell_index(axis.name[0] - 'x');
    }
    return over;
  }

 private:
  Graph& graph_;
  const Syntax& syntax_;
  const std::vector<Translation>& translations_;
  const SyntaxNode& term_;
  int owner_;
  std::vector<NodeId> positional_;
  std::map<std::string, const Argument*> keywords_;
};

using Function = std::function<Translation(Call&)>;
using Statistic = NodeId (*)(Graph&, const Over&);

Function pointwise(Op op) {
  return [op](Call& call) -> Translation {
    call.expect(operand_count(op));
    return {call.graph().operate(op, call.at(0), call.at(1), call.at(2))};
  };
}

Function reduction(Statistic statistic, Recorded recorded = Recorded::real) {
  return [=](Call& call) -> Translation {
    return {statistic(call.graph(), call.over({"by"})), recorded};
  };
}

Function weighted(Statistic statistic) {
  return [=](Call& call) -> Translation {
    return {statistic(call.graph(), call.over({"by", "weight"}))};
  };
}

Function reduction_or_pair(Statistic statistic, Op op) {
  return
      [=](Call& call) { return (call.count() >= 2 ? pointwise(op) : reduction(statistic))(call); };
}

Function extreme(statistics::Extreme (*find)(Graph&, const Over&)) {
  return [=](Call& call) -> Translation {
    const auto [value, cell] = find(call.graph(), call.over({}));
    return {value, Recorded::extreme, cell};
  };
}

Function derivative(int axis) {
  return [axis](Call& call) -> Translation {
    call.expect(1);
    return {geometry::derivative(call.graph(), call.at(0), axis, false)};
  };
}

Translation laplacian(Call& call) {
  call.expect(1);
  Graph& graph = call.graph();
  NodeId total = geometry::derivative(graph, call.at(0), 0, true);
  for (const int axis : {1, 2}) {
    total = graph.operate(Op::add, total, geometry::derivative(graph, call.at(0), axis, true));
  }
  return {total};
}

Translation histogram(Call& call) {
  Over over = call.over({"bins", "min", "max", "log"});
  const std::optional<double> bins = whole_number(call.constant("bins"));
  if (!bins || *bins < 1 || *bins > max_bins) {
    call.fail(fmt::format("bins must be a whole number from 1 to {}", max_bins));
  }
  const double lowest = call.constant("min");
  const double highest = call.constant("max");
  Graph& graph = call.graph();
  over.keys[0] =
      graph.bin(over.value, static_cast<int>(*bins), lowest, highest, call.constant("log", 0) != 0);
  over.value = graph.constant(1);
  return {statistics::count(graph, over), Recorded::histogram};
}

Translation clip(Call& call) {
  call.expect(3);
  const NodeId raised = call.graph().operate(Op::maximum, call.at(0), call.at(1));
  return {call.graph().operate(Op::minimum, raised, call.at(2))};
}

Translation random(Call& call) {
  call.expect(1);
  return {geometry::random(call.graph(), call.at(0))};
}

Translation probe(Call& call) {
  const Over over = call.over({"x", "y", "z"});
  const Grid& grid = call.graph().grid();
  Point3 point{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto unused = grid.cells[axis] == 1 ? std::optional(grid.lower[axis]) : std::nullopt;
    point[axis] = call.constant({"xyz"[axis]}, unused);
  }
  return {statistics::probe(call.graph(), over, point)};
}

Function over_rows(OverRows kind) {
  return [kind](Call& call) -> Translation {
    call.expect(
        1, kind == OverRows::rate ? std::vector<std::string>{} : std::vector<std::string>{"from"});
    if (call.graph()[call.at(0)].per_cell) {
      call.fail("it takes a number or a profile, not a value that varies from cell to cell");
    }
    return {add_over_rows(call.graph(), kind, call.at(0), call.constant("from", -infinity()),
                          call.owner())};
  };
}

const std::map<std::string, Function>& functions() {
  static const std::map<std::string, Function> table{
      {"if", pointwise(Op::select)},
      {"abs", pointwise(Op::abs)},
      {"sqrt", pointwise(Op::sqrt)},
      {"exp", pointwise(Op::exp)},
      {"log", pointwise(Op::log)},
      {"log10", pointwise(Op::log10)},
      {"sin", pointwise(Op::sin)},
      {"cos", pointwise(Op::cos)},
      {"tan", pointwise(Op::tan)},
      {"tanh", pointwise(Op::tanh)},
      {"atan2", pointwise(Op::atan2)},
      {"floor", pointwise(Op::floor)},
      {"sign", pointwise(Op::sign)},
      {"isnan", pointwise(Op::nan)},
      {"isfinite", pointwise(Op::finite)},
      {"cbrt", pointwise(Op::cbrt)},
      {"hypot", pointwise(Op::hypot)},
      {"expm1", pointwise(Op::expm1)},
      {"log1p", pointwise(Op::log1p)},
      {"log2", pointwise(Op::log2)},
      {"asin", pointwise(Op::asin)},
      {"acos", pointwise(Op::acos)},
      {"atan", pointwise(Op::atan)},
      {"sinh", pointwise(Op::sinh)},
      {"cosh", pointwise(Op::cosh)},
      {"asinh", pointwise(Op::asinh)},
      {"acosh", pointwise(Op::acosh)},
      {"atanh", pointwise(Op::atanh)},
      {"erf", pointwise(Op::erf)},
      {"erfc", pointwise(Op::erfc)},
      {"ceil", pointwise(Op::ceil)},
      {"round", pointwise(Op::round)},
      {"heaviside", pointwise(Op::heaviside)},
      {"pow", pointwise(Op::power)},
      {"mod", pointwise(Op::modulo)},
      {"clip", clip},
      {"random", random},
      {"ddx", derivative(0)},
      {"ddy", derivative(1)},
      {"ddz", derivative(2)},
      {"lap", laplacian},
      {"sum", reduction(statistics::sum)},
      {"integral", reduction(statistics::integral)},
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
      {"argmin", extreme(statistics::argmin)},
      {"argmax", extreme(statistics::argmax)},
      {"histogram", histogram},
      {"probe", probe},
      {"rate", over_rows(OverRows::rate)},
      {"time_mean", over_rows(OverRows::mean)},
      {"time_integral", over_rows(OverRows::integral)},
  };
  return table;
}

}  // namespace

NodeId operand(const Syntax& syntax, const std::vector<Translation>& translations, int term) {
  if (translations[term].recorded == Recorded::histogram) {
    throw ExpressionFault(syntax[term].position, "a histogram cannot be part of an expression");
  }
  return translations[term].node;
}

Translation call(Graph& graph, const Syntax& syntax, const std::vector<Translation>& translations,
                 int owner) {
  const SyntaxNode& term = syntax[translations.size()];
  const auto found = functions().find(term.name);
  if (found == functions().end()) {
    std::vector<std::string> names;
    for (const auto& function : functions()) names.push_back(function.first);
    throw ExpressionFault(term.position,
                          "unknown function " + quote(term.name) + suggestion(term.name, names));
  }
  Call call(graph, syntax, translations, owner);
  try {
    return found->second(call);
  } catch (const InputError& error) {
    call.fail(error.what());
  }
}

}  // namespace onepass::detail

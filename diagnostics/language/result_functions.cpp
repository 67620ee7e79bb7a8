// The functions that work along the dimensions of a result, which over= names.

#include <bit>

#include "diagnostics/language/call.hpp"
#include "reductions/statistics/keyed_results.hpp"

namespace onepass::detail {
namespace {

/// `which` has a bit for each of the result's keys to work along.
using OfEntries = Quantity (*)(Quantity result, unsigned which);

/// The bits of the keys that a name stands for. `bins` stands for all binned keys, and `bin`,
/// `bin2` and so on for one each. Throws ExpressionFault if there is none.
unsigned keys_named(const Graph& graph, const Keys& keys, const std::string& name,
                    std::size_t position) {
  std::vector<std::string> names;
  unsigned which = 0;
  for (int i = 0, binned = 0; i < keys.size(); ++i) {
    const Node& key = graph[keys[i]];
    const bool is_binned = key.form == Form::bin;
    names.emplace_back(is_binned                              ? "bins"
                       : key.meaning == SlotKind::wavenumbers ? "k"
                       : key.meaning == SlotKind::distances   ? "r"
                       : key.meaning == SlotKind::points      ? (i == 0 ? "point" : "point2")
                       : key.meaning == SlotKind::ids         ? "id"
                                                              : axis_names[key.axis]);
    if (key.meaning == SlotKind::faces && name == names.back() + "_faces") which |= 1U << i;
    const bool is_that_bin =
        is_binned && name == (++binned == 1 ? "bin" : fmt::format("bin{}", binned));
    if (names.back() == name || is_that_bin) which |= 1U << i;
  }
  if (which != 0) return which;
  throw ExpressionFault(
      position, fmt::format("its argument has no dimension {}; {}", quote(name),
                            names.empty() ? "it is a single number"
                                          : fmt::format("it has {}", fmt::join(names, ", "))));
}

Quantity result_of(const Call& call, NodeId id) {
  const Quantity result(call.graph(), statistics::as_result(call.graph(), id));
  if (result->per_cell) {
    call.fail(
        "over= is for the entries of a result, and this varies from cell to cell; by= names the "
        "axes to keep, and integral(e, along=y) integrates along one");
  }
  return result;
}

unsigned keys_over(const Call& call, Quantity result) {
  if (!call.has("over")) call.fail("it needs over=, to name a dimension of its argument");
  unsigned which = 0;
  for (const SyntaxNode* label : call.labels("over"))
    which |= keys_named(call.graph(), result->keys, label->name, label->position);
  return which;
}

unsigned only_one(const Call& call, unsigned which) {
  if (std::has_single_bit(which)) return which;
  call.fail("it works along one dimension; of several binned ones, name bin or bin2");
}

/// A second argument, which may differ from line to line of the result but not along a line.
Quantity for_each_line(const Call& call, NodeId id, Quantity result, unsigned which) {
  Graph& graph = call.graph();
  const Keys keys = result->keys;
  const Quantity value(graph, statistics::as_result(graph, id));
  const auto is_other_key = [&](NodeId key) {
    return keys.has(key) && key != keys[std::countr_zero(which)];
  };
  if (value->per_cell || !std::ranges::all_of(value->keys, is_other_key))
    call.fail(
        "its second argument must be a number, or a result along the first's other dimensions");
  return value;
}

Function along_any(OfEntries reduce) {
  return [=](Call& call) -> Translation {
    call.expect(1, {"over"});
    const Quantity result = result_of(call, call.at(0));
    return {reduce(result, keys_over(call, result))};
  };
}

Function along_one(OfEntries work) {
  return [=](Call& call) -> Translation {
    call.expect(1, {"over"});
    const Quantity result = result_of(call, call.at(0));
    return {work(result, only_one(call, keys_over(call, result)))};
  };
}

Translation crossing(Call& call) {
  call.expect(2, {"over"});
  const Quantity result = result_of(call, call.at(0));
  const unsigned which = only_one(call, keys_over(call, result));
  return {statistics::crossing(result, which, for_each_line(call, call.at(1), result, which))};
}

/// With several keywords, it interpolates along each in turn.
Translation interp(Call& call) {
  const std::vector<std::string> names = call.keywords();
  if (names.empty() || call.count() != 1)
    call.fail("it takes a result and a named position, as in interp(U, y=0.5)");
  Quantity result = result_of(call, call.at(0));
  // The second binned key goes first, so that it still has that name.
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    const unsigned which =
        only_one(call, keys_named(call.graph(), result->keys, *name, call.position(*name)));
    result =
        statistics::interp(result, which, for_each_line(call, call.node(*name), result, which));
  }
  return {result};
}

}  // namespace

void add_result_functions(std::map<std::string, Function>& table) {
  const std::map<std::string, OfEntries> with_over{{"sum", statistics::sum_of_entries},
                                                   {"integral", statistics::integral_of_entries},
                                                   {"mean", statistics::mean_of_entries},
                                                   {"min", statistics::min_of_entries},
                                                   {"max", statistics::max_of_entries}};
  for (const auto& [name, reduce] : with_over) {
    table[name] = [of_cells = table.at(name), of_entries = along_any(reduce)](Call& call) {
      return (call.has("over") ? of_entries : of_cells)(call);
    };
  }
  table.insert({{"cumsum", along_one(statistics::cumsum)},
                {"idxmin", along_one(statistics::idxmin)},
                {"idxmax", along_one(statistics::idxmax)},
                {"crossing", crossing},
                {"interp", interp}});
}

}  // namespace onepass::detail

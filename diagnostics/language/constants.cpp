#include "diagnostics/language/constants.hpp"

#include <algorithm>
#include <cmath>

#include "diagnostics/language/definitions.hpp"
#include "onepass/error.hpp"
#include "reductions/base/float_mode.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {
namespace {

Role constant_or_function(const std::string& name) {
  return is_heading(name) ? Role::function : Role::constant;
}

}  // namespace

std::optional<double> whole_number(double typed) {
  const DefaultFloatMode mode;
  const double whole = std::round(typed);
  // 0.7/0.1 is 6.999999999999999, and a difference such as 100.3 - 100.2 loses more digits.
  const double round_off = std::min(1e-10 * std::max(std::abs(whole), 1.0), 0.01);
  return std::abs(typed - whole) <= round_off ? std::optional(whole) : std::nullopt;
}

Constants::Constants(const std::optional<Grid>& grid, Geometry geometry)
    : definitions_(std::make_shared<Definitions>(grid)) {
  const DefaultFloatMode mode;
  // A host's own volume may use fields, which are unknown here, so dV must not count as constant.
  if (!geometry.volume.empty()) geometry.volume = "x";
  geometry.mask.clear();
  if (grid) definitions_->set_mesh(std::make_shared<Mesh>(*grid, std::move(geometry)));
}

void Constants::define(const std::string& name, const Expression& value) {
  const DefaultFloatMode mode;
  definitions_->define({name, constant_or_function(name), value});
}

std::optional<double> Constants::evaluate(const Expression& expression, const std::string& label) {
  const DefaultFloatMode mode;
  const NodeId id = definitions_->translate(expression, label).node;
  const Node& node = definitions_->graph()[id];
  return node.form == Form::constant ? std::optional(node.constant) : std::nullopt;
}

}  // namespace onepass::detail

onepass::Stretching onepass::stretching(const Expression& of_s,
                                        const std::map<std::string, Expression>& constants) {
  using namespace detail;
  const DefaultFloatMode mode;
  if (constants.contains("s")) {
    throw InputError(prefix(of_s.origin) +
                     "the constant 's' hides the s that runs from 0 to 1; rename it");
  }
  const auto definitions = std::make_shared<Definitions>(std::nullopt);
  definitions->define({"s", Role::parameter});
  for (const auto& [name, value] : constants)
    definitions->define({name, constant_or_function(name), value});
  const NodeId root = definitions->translate(of_s, "").node;
  const Graph& graph = definitions->graph();
  const std::vector<NodeId> nodes = graph.closure({root}, false);
  const auto is_plain = [&](NodeId id) {
    return graph[id].form <= Form::input ||
           (graph[id].form == Form::arithmetic && !graph[id].per_cell);
  };
  if (graph[root].form == Form::constant || !std::ranges::all_of(nodes, is_plain)) {
    throw InputError(prefix(of_s.origin) + quote(of_s.text) +
                     " must be an expression of constants and s, which runs from 0 to 1");
  }
  return [definitions, nodes](double s) {
    const DefaultFloatMode default_mode;
    std::vector<double> values(nodes.back() + 1);
    for (const NodeId id : nodes) {
      const Node& node = definitions->graph()[id];
      const auto at = [&](int i) {
        return node.operands[i] == no_node ? 0 : values[node.operands[i]];
      };
      values[id] = node.form == Form::input      ? s
                   : node.form == Form::constant ? node.constant
                                                 : apply(node.op, at(0), at(1), at(2));
    }
    return values.back();
  };
}

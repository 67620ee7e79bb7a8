#include "diagnostics/constants.hpp"

#include <algorithm>
#include <cmath>

#include "diagnostics/definitions.hpp"
#include "reductions/base/float_mode.hpp"

namespace onepass::detail {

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
  // The host's own volume may use fields, which are unknown here. It is no constant.
  if (!geometry.volume.empty()) geometry.volume = "x";
  if (grid) definitions_->set_mesh(std::make_shared<Mesh>(*grid, std::move(geometry)));
}

void Constants::define(const std::string& name, const Expression& value) {
  const DefaultFloatMode mode;
  definitions_->define({name, Role::constant, value});
}

std::optional<double> Constants::evaluate(const Expression& expression, const std::string& label) {
  const DefaultFloatMode mode;
  const NodeId id = definitions_->translate(expression, label).node;
  const Node& node = definitions_->graph()[id];
  return node.form == Form::constant ? std::optional(node.value) : std::nullopt;
}

}  // namespace onepass::detail

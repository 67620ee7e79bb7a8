#include "diagnostics/constants.hpp"

#include "diagnostics/definitions.hpp"

namespace onepass::detail {

Constants::Constants(const std::optional<Grid>& grid)
    : definitions_(std::make_shared<Definitions>(grid)) {}

void Constants::define(const std::string& name, const Expression& value) {
  definitions_->define({name, Role::constant, value});
}

std::optional<double> Constants::evaluate(const Expression& expression, const std::string& label) {
  const NodeId id = definitions_->translate(expression, label).node;
  const Node& node = definitions_->graph()[id];
  return node.form == Form::constant ? std::optional(node.value) : std::nullopt;
}

}  // namespace onepass::detail

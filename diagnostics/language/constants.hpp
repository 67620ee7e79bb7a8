#pragma once

#include <memory>
#include <optional>
#include <string>

#include "onepass/expression.hpp"
#include "onepass/geometry.hpp"

namespace onepass::detail {

class Definitions;

/// The whole number that a typed one stands for, if only round-off lies between them.
std::optional<double> whole_number(double typed);

/// Evaluates the numbers of an input, before there is a service. Faults throw InputError.
class Constants {
 public:
  /// With a grid, expressions may use its spacings.
  explicit Constants(const std::optional<Grid>& grid, Geometry geometry = {});

  void define(const std::string& name, const Expression& value);
  /// Nothing if the expression is not a constant. `label` says what it is.
  std::optional<double> evaluate(const Expression& expression, const std::string& label);

 private:
  std::shared_ptr<Definitions> definitions_;
};

}  // namespace onepass::detail

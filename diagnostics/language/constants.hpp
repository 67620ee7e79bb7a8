#pragma once

#include <memory>
#include <optional>
#include <string>

#include "onepass/expression.hpp"
#include "onepass/geometry.hpp"

namespace onepass::detail {

class Definitions;

/// Functions and values may share a name, so the function "f(a, b)" is looked up as "f()". Any
/// other name is returned as it is.
std::string key_of_name(std::string_view name);

/// The nearest whole number, if only round-off separates a typed number from it.
std::optional<double> whole_number(double typed);

/// Evaluates the numbers of an input, before there is a service. Faults throw InputError.
class Constants {
 public:
  /// With a grid, expressions may use its spacings.
  explicit Constants(const std::optional<Grid>& grid, Geometry geometry = {});

  /// With a heading for its name, such as "f(a)", it defines a function.
  void define(const std::string& name, const Expression& value);
  /// Returns nothing if the expression is not a constant. Errors call it `label`.
  std::optional<double> evaluate(const Expression& expression, const std::string& label);

 private:
  std::shared_ptr<Definitions> definitions_;
};

}  // namespace onepass::detail

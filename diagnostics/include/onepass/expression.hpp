#pragma once

#include <map>
#include <string>
#include <utility>

#include "onepass/geometry.hpp"

namespace onepass {

/// Text in the expression language. Any string converts to one.
struct Expression {
  Expression(const char* source) : text(source) {}
  Expression(std::string source = {}, std::string place = {})
      : text(std::move(source)), origin(std::move(place)) {}

  std::string text;
  std::string origin;  ///< Starts any error about it: "input.yaml:12", say.
};

/// An expression of `s` and these constants, such as "tanh(2*s)/tanh(2)", as a function for
/// Geometry::face_at or centre_at. Throws InputError if it uses anything else, or does not use `s`.
Stretching stretching(const Expression& of_s,
                      const std::map<std::string, Expression>& constants = {});

struct Details {
  std::string units = {};
  std::string description = {};
  /// A disabled diagnostic is not recorded, but other expressions may use it.
  bool enabled = true;
};

}  // namespace onepass

#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "onepass/geometry.hpp"

namespace onepass {

/// Text in the expression language. Any string converts to one.
struct Expression {
  Expression(const char* source) : text(source) {}
  Expression(std::string source = {}, std::string place = {})
      : text(std::move(source)), origin(std::move(place)) {}

  bool operator==(const Expression&) const = default;

  std::string text;
  /// Where it was written, such as "input.yaml:12". Errors start with this.
  std::string origin;
  /// The trigger at whose steps its time functions with reset=true start anew, if it is stored.
  std::string trigger;
};

/// An expression of `s` and these constants, such as "tanh(2*s)/tanh(2)", as a function for
/// Geometry::face_at or centre_at. Throws InputError if it uses anything else, or does not use `s`.
Stretching stretching(const Expression& of_s,
                      const std::map<std::string, Expression>& constants = {});

/// What an expression uses, either itself or through the definitions of the names in it.
struct Dependencies {
  /// Every name that stands for a value, the reserved ones such as `x` and `t` included.
  std::set<std::string> names;
  std::set<std::string> undefined;  ///< Those of them that mean nothing so far.
  std::set<std::string> functions;
  bool uses_clock = false;           ///< It uses `t`, `step` or `dt`.
  bool uses_time_functions = false;  ///< It uses `rate`, `time_mean` or the like.
};

/// The same as Service::dependencies(), for a host that has no service yet. A function is given
/// under its heading, such as "f(a)". Only the definitions
/// that the expression leads to are read. Throws InputError if one of those is not a valid
/// expression.
Dependencies dependencies(const Expression& value,
                          const std::map<std::string, Expression>& definitions = {});

struct Details {
  std::string units = {};
  std::string description = {};
  /// A disabled diagnostic is not recorded, but other expressions may use it.
  bool enabled = true;
};

}  // namespace onepass

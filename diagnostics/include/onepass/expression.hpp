#pragma once

#include <string>
#include <utility>

namespace onepass {

/// Text in the expression language. Any string converts to one.
struct Expression {
  Expression(const char* source) : text(source) {}
  Expression(std::string source = {}, std::string place = {})
      : text(std::move(source)), origin(std::move(place)) {}

  std::string text;
  std::string origin;  ///< Starts any error about it: "input.yaml:12", say.
};

struct Details {
  std::string units = {};
  std::string description = {};
  /// A disabled diagnostic is not recorded, but other expressions may use it.
  bool enabled = true;
};

}  // namespace onepass

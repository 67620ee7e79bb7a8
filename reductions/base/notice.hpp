#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "reductions/base/text.hpp"

namespace onepass::detail {

/// Prints a warning on standard error.
inline void notice(const std::string& text) {
  static_cast<void>(std::fputs(("onepass: " + text + "\n").c_str(), stderr));
}

/// The first few names, quoted, and how many more there are.
inline std::string quote_some(const std::vector<std::string>& names) {
  constexpr std::size_t shown = 5;
  std::string text;
  for (std::size_t i = 0; i < names.size() && i < shown; ++i) {
    text += (i == 0 ? "" : ", ") + quote(names[i]);
  }
  return names.size() > shown ? text + " and " + std::to_string(names.size() - shown) + " more"
                              : text;
}

}  // namespace onepass::detail

#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <string_view>

#include "reductions/base/text.hpp"

namespace onepass::detail {

/// Each run of letters, digits and '_', so every name that an expression uses.
inline std::set<std::string> words_in(std::string_view text) {
  std::set<std::string> words;
  for (auto at = text.begin(); at != text.end();) {
    const auto first = std::find_if(at, text.end(), continues_name);
    at = std::find_if_not(first, text.end(), continues_name);
    if (first != at) words.emplace(first, at);
  }
  return words;
}

}  // namespace onepass::detail

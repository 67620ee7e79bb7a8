#include "diagnostics/language/suggestion.hpp"

#include <gtest/gtest.h>

namespace onepass::test {
namespace {

using detail::suggestion;

TEST(Suggestion, IsASynonymANearSpellingOrNothing) {
  const std::vector<std::string> names{"all", "c",  "isfinite", "kinetic_energy", "lap", "log",
                                       "T",   "ix", "prandtl",  "quantile",       "mean"};
  const std::vector<std::pair<std::string, std::string>> cases{{"ln", "log"},
                                                               {"LN", "log"},
                                                               {"percentile", "quantile"},
                                                               {"average", "mean"},
                                                               {"t", "T"},
                                                               {"MEAN", "mean"},
                                                               {"maen", "mean"},
                                                               {"ixx", "ix"},
                                                               {"prantl", "prandtl"},
                                                               {"kinetic", "kinetic_energy"},
                                                               {"gravity", ""},
                                                               {"nosuch", ""},
                                                               {"b", ""},
                                                               {"", ""},
                                                               {"std", ""},
                                                               {"total_energy", ""}};
  for (const auto& [typed, meant] : cases) {
    EXPECT_EQ(suggestion(typed, names), meant.empty() ? "" : "; did you mean '" + meant + "'?")
        << typed;
  }
}

TEST(Suggestion, IsNeverTheNameBeingDefined) {
  EXPECT_EQ(suggestion("totl", {"total"}, "total"), "");
  EXPECT_EQ(suggestion("totl", {"total", "totals"}, "total"), "; did you mean 'totals'?");
}

}  // namespace
}  // namespace onepass::test

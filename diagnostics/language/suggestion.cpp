#include "diagnostics/language/suggestion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <utility>

#include "reductions/base/text.hpp"

namespace onepass::detail {
namespace {

/// Each of our names, with what NumPy, Fortran, spreadsheets and other solvers call it.
constexpr auto synonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"abs", " fabs absolute "},
    {"acos", " arccos "},
    {"acosh", " arccosh "},
    {"argmax", " maxloc "},
    {"argmin", " minloc "},
    {"asin", " arcsin "},
    {"asinh", " arcsinh "},
    {"atan", " arctan "},
    {"atan2", " arctan2 "},
    {"atanh", " arctanh "},
    {"ceil", " ceiling "},
    {"clip", " clamp "},
    {"correlation", " corr correlate autocorrelation xcorr "},
    {"cospectrum", " cross_spectrum csd "},
    {"count", " count_nonzero countif "},
    {"cumsum", " cumulative_sum "},
    {"curl", " rot rotor "},
    {"div", " divergence "},
    {"grad", " gradient nabla "},
    {"histogram", " hist histogram2d pdf "},
    {"if", " where select ifelse merge "},
    {"integral", " integrate "},
    {"lap", " laplacian laplace del2 "},
    {"log", " ln alog "},
    {"log10", " lg alog10 "},
    {"max", " maximum amax fmax maxval "},
    {"mean", " average avg "},
    {"min", " minimum amin fmin minval "},
    {"mod", " modulo fmod remainder "},
    {"norm", " mag magnitude length "},
    {"pow", " power "},
    {"quantile", " percentile prctile "},
    {"random", " rand "},
    {"round", " rint nint "},
    {"sign", " sgn signum "},
    {"stddev", " std stdev sd "},
    {"variance", " var "},
    {"t", " time "},
    {"cells", " n nx resolution shape size "},
    {"cuda", " gpu "},
    {"diffusivity", " kappa diffusion "},
    {"end", " t_end tend tmax tlim stop_time "},
    {"file", " path filename "},
    {"steps", " nsteps n_steps max_steps nlim "},
    {"viscosity", " mu "},
});

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

/// How many letters must be added, dropped, changed or swapped with a neighbour.
std::size_t edits_between(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1);
  std::vector<std::size_t> above = before;
  std::vector<std::size_t> row = before;
  for (std::size_t i = 0; i <= a.size(); ++i) {
    std::swap(before, above);
    std::swap(above, row);
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        row[j] = i + j;
        continue;
      }
      row[j] = std::min(std::min(above[j], row[j - 1]) + 1,
                        above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1));
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
}

/// How unlikely it is that one word was meant by the other. Another case is likeliest, then a
/// synonym, then a slip in up to a third of the letters, and last a name cut short. Both are in
/// lower case.
std::optional<std::size_t> remoteness(const std::string& typed, const std::string& name) {
  constexpr std::size_t most_edits = 3;
  constexpr std::size_t shortest_stem = 4;
  if (typed == name) return 0;
  for (const auto& [ours, theirs] : synonyms) {
    if (ours == name && theirs.find(fmt::format(" {} ", typed)) != std::string_view::npos) return 1;
  }
  const std::size_t longer = std::max(typed.size(), name.size());
  const std::size_t allowed = std::min(longer / 3, most_edits);
  if (longer - std::min(typed.size(), name.size()) <= allowed) {
    if (const std::size_t edits = edits_between(typed, name); edits <= allowed) return 1 + edits;
  }
  if (typed.size() >= shortest_stem && name.starts_with(typed)) return 2 + most_edits;
  return std::nullopt;
}

}  // namespace

std::string suggestion(std::string_view typed, const std::vector<std::string>& names,
                       std::string_view except) {
  constexpr std::size_t compared = 80;
  const std::string word = in_lower_case(typed.substr(0, compared));
  const std::string* best = nullptr;
  std::size_t least = 0;
  for (const std::string& name : names) {
    if (name == except || name == typed) continue;
    const auto rank = remoteness(word, in_lower_case(std::string_view(name).substr(0, compared)));
    if (rank && (best == nullptr || *rank < least)) {
      best = &name;
      least = *rank;
    }
  }
  return best == nullptr ? "" : "; did you mean " + quote(*best) + "?";
}

}  // namespace onepass::detail

// The diff command, which compares two series.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "io/tool/commands.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::tool {
namespace {

class Comparison {
 public:
  Comparison(const std::string& a, const std::string& b, std::optional<double> tolerance)
      : names_{printable(a), printable(b)},
        a_(open_series(a)),
        b_(open_series(b)),
        tolerance_(tolerance) {}

  bool files_agree() {
    compare_scales();
    only_in(a_, b_, names_[0]);
    only_in(b_, a_, names_[1]);
    if (a_.rows() != b_.rows()) report("rows", fmt::format("{} against {}", a_.rows(), b_.rows()));
    compare("step", -1, -1, [](const Rows& rows) {
      return std::vector<double>(rows.steps.begin(), rows.steps.end());
    });
    compare("time", -1, -1, [](const Rows& rows) { return rows.times; });
    for (const Column& column : a_.layout().columns) {
      const int other = b_.find(column.name);
      if (other < 0) continue;
      const Column& theirs = b_.layout().columns[other];
      if (b_.shape(other) != a_.shape(a_.find(column.name)) || theirs.integer != column.integer) {
        report(column.name, "the shapes or types differ");
      } else if (theirs.dimensions != column.dimensions) {
        report(column.name, printable(fmt::format("its dimensions are ({}) against ({})",
                                                  fmt::join(column.dimensions, ", "),
                                                  fmt::join(theirs.dimensions, ", "))));
      } else {
        compare(column.name, a_.find(column.name), other,
                [](const Rows& rows) { return rows.columns[0]; });
      }
    }
    return agree_;
  }

 private:
  [[nodiscard]] bool same(double a, double b) const {
    if (std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b)) return true;
    return tolerance_ && std::isfinite(a) && std::isfinite(b) &&
           std::abs(a - b) <= *tolerance_ * std::max({1.0, std::abs(a), std::abs(b)});
  }

  void report(const std::string& name, const std::string& how) {
    fmt::print("{}: {}\n", printable(name), how);
    agree_ = false;
  }

  void only_in(const SeriesReader& one, const SeriesReader& other, const std::string& file) {
    for (const Column& column : one.layout().columns) {
      if (other.find(column.name) < 0) report(column.name, "only in " + file);
    }
  }

  void compare_scales() {
    for (const Scale& scale : a_.layout().scales) {
      const auto theirs = std::ranges::find(b_.layout().scales, scale.name, &Scale::name);
      if (theirs != b_.layout().scales.end() &&
          !std::ranges::equal(scale.values, theirs->values,
                              [&](double a, double b) { return same(a, b); })) {
        report(scale.name, "the values differ");
      }
    }
  }

  template <class Values>
  void compare(const std::string& name, int in_a, int in_b, const Values& values_of) {
    const std::size_t rows = std::min(a_.rows(), b_.rows());
    const std::size_t batch = batch_of(a_, {in_a});
    for (std::size_t first = 0; first < rows; first += batch) {
      const std::size_t count = std::min(batch, rows - first);
      const Rows from_a = a_.read(first, count, {in_a});
      const std::vector<double> a = values_of(from_a);
      const std::vector<double> b = values_of(b_.read(first, count, {in_b}));
      for (std::size_t i = 0; i < a.size(); ++i) {
        if (name == "step" ? a[i] == b[i] : same(a[i], b[i])) continue;
        const std::size_t width = a.size() / count;
        report(width == 1 ? name : name + subscripts(a_.shape(in_a), i % width),
               fmt::format("first differs at step {}: {} against {}", from_a.steps[i / width], a[i],
                           b[i]));
        return;
      }
    }
  }

  Names names_;
  SeriesReader a_;
  SeriesReader b_;
  std::optional<double> tolerance_;
  bool agree_ = true;
};

}  // namespace

int diff(const std::string& a, const std::string& b, std::optional<double> tolerance) {
  if (!Comparison(a, b, tolerance).files_agree()) return 1;
  fmt::print("{}\n", tolerance ? "the datasets agree within the tolerance"
                               : "the datasets have the same bits");
  return 0;
}

}  // namespace onepass::detail::tool

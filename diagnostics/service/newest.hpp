#pragma once
// Each diagnostic's newest values: those of its last row, for latest(), and those of its last
// sample between rows, in case the run ends there.
//
// A large result is left in the table in which its sample was evaluated. It is copied only if
// another sample is about to overwrite that table without bringing newer values. Of a map that is
// shared out, each rank has only the values of its own entries.

#include <span>
#include <vector>

#include "diagnostics/schedule/sampler_state.hpp"
#include "diagnostics/service/diagnostic_set.hpp"

namespace onepass::detail {

class Newest {
 public:
  /// It borrows the graph and the set.
  Newest(const Graph& graph, const DiagnosticSet& set);

  /// Comes before a sample is submitted, and returns its number. For each output, `due` says
  /// whether the sample makes a row, and `keep` whether time functions see it.
  std::uint64_t announce(std::span<const Due> due, std::span<const Keep> keep);
  /// These take a finished sample's values. Call finish() after those of all outputs.
  void take_row(std::size_t output, const Values& values);
  void take_unwritten(std::size_t output, const Values& values, UnwrittenRow& row);
  void finish(std::uint64_t sample);
  /// Makes the copies that were put off, so that the sample's table may go.
  void settle();
  /// Makes an output's unwritten row the last row of its diagnostics.
  void promote(std::size_t output, const UnwrittenRow& row);

  /// It is empty if this rank has all of a diagnostic's values.
  [[nodiscard]] const Share& share(std::size_t diagnostic) const { return shares_[diagnostic]; }
  /// How many it has.
  [[nodiscard]] std::size_t width(std::size_t diagnostic) const { return rows_[diagnostic].size(); }
  /// How many all ranks have together.
  [[nodiscard]] std::size_t whole_width(std::size_t diagnostic) const {
    const Share& shape = shares_[diagnostic];
    return shape ? shape.entries * shape.each : width(diagnostic);
  }
  [[nodiscard]] bool has_row(std::size_t diagnostic) const { return has_row_[diagnostic]; }
  /// They stay valid until the next sample is announced or taken.
  [[nodiscard]] std::span<const double> row(std::size_t diagnostic);
  /// The same values, written straight to where they are needed. They are there after wait().
  void copy_row(std::size_t diagnostic, std::span<double> into) const;
  void wait() const;

 private:
  struct PutOff {
    std::size_t diagnostic;
    std::size_t output;
    UnwrittenRow* unwritten;  ///< Null if the values are those of a row.
  };

  void take(const PutOff& wanted, const Values& values);
  void copy(const PutOff& wanted);

  const Graph& graph_;
  const DiagnosticSet& set_;
  std::vector<Share> shares_;
  std::vector<std::vector<double>> rows_;
  std::vector<bool> has_row_;
  std::vector<PutOff> put_off_;
  std::vector<char> row_is_put_off_;
  const Values* values_ = nullptr;  ///< Of the sample whose copies were put off.
  std::uint64_t taken_ = 0;         ///< The number of that sample.
  std::uint64_t announced_ = 0;
  /// For each output, the last sample that makes a row, and the last that its time functions see.
  std::vector<std::uint64_t> last_row_;
  std::vector<std::uint64_t> last_kept_;
};

}  // namespace onepass::detail

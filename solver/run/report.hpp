#pragma once
// What the solver prints: the answers to --check and --list, and the log of a run.

#include <array>
#include <chrono>
#include <string>

#include "solver/input/problem.hpp"

namespace onepass::solver {

/// The part of --check that a run and an analysis share. `memory` is all that a rank needs, in
/// bytes.
std::string describe_work(const Service& service, const Options& options, const PlanSummary& plan,
                          double memory);
/// The second line of the log.
std::string describe_backend(const Options& options, const Machine& machine,
                             const PlanSummary& plan);
/// The model, the cells, the order and the ranks, for the first line of the log.
std::string describe_grid(const Problem& problem);
/// The output of --check.
std::string describe_plan(const Problem& problem);
/// The output of --list.
std::string describe_model(const Problem& problem);

enum class Phase { setup, stepping, reading, diagnostics, snapshots, checkpoints, writing };

/// The log of a run: its progress, and at the end the time that each phase took.
class Report {
 public:
  /// Only one rank should print. The others still keep time.
  explicit Report(bool prints);
  Report(const Report&) = delete;
  Report& operator=(const Report&) = delete;
  ~Report();

  void say(const std::string& line);
  /// On a terminal this is one line that is rewritten. In a file it is a new line now and then.
  void progress(double fraction, const std::string& place);
  /// Charges the time from now on to a phase.
  void enter(Phase phase);
  /// Prints the time of each phase. `updates` is the number of cells times the number of stages
  /// run.
  void summary(const std::string& outcome, double updates = 0);

  /// Seconds since the start.
  [[nodiscard]] double elapsed() const;

 private:
  using Steady = std::chrono::steady_clock;

  bool prints_;
  bool terminal_;
  bool line_open_ = false;
  Steady::time_point start_ = Steady::now();
  Phase phase_ = Phase::setup;
  double phase_start_ = 0;
  std::array<double, 7> spent_{};
  double next_progress_ = 0;
  struct Mark {
    double elapsed, fraction;
  };
  std::optional<Mark> first_;
};

}  // namespace onepass::solver

#include "solver/run/report.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace onepass::solver {
namespace {

bool writes_to_terminal() {
  const char* kind = std::getenv("TERM");
  if (isatty(STDOUT_FILENO) == 0 || (kind != nullptr && std::string_view(kind) == "dumb"))
    return false;
  if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr) return true;
  // Open MPI gives every rank a terminal, so ask where the launcher's own output goes.
  std::error_code ignored;
  const std::string target =
      std::filesystem::read_symlink(fmt::format("/proc/{}/fd/1", getppid()), ignored);
  return target.starts_with("/dev/pts/") || target.starts_with("/dev/tty");
}

std::string duration(double seconds) {
  if (seconds < 60) return fmt::format("{:.1f} s", seconds);
  const auto whole = static_cast<std::int64_t>(std::min(seconds, 1e12));
  return whole < 3600 ? fmt::format("{} min {} s", whole / 60, whole % 60)
                      : fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

/// A closed pipe or a full log must not end a run.
void put(const std::string& text) {
  static_cast<void>(std::fputs(text.c_str(), stdout));
  static_cast<void>(std::fflush(stdout));
}

constexpr const char* erase_line = "\r\033[K";

}  // namespace

Report::Report(bool speaks) : speaks_(speaks), terminal_(speaks && writes_to_terminal()) {}

Report::~Report() {
  if (line_open_) put("\n");
}

double Report::elapsed() const {
  return std::chrono::duration<double>(Steady::now() - start_).count();
}

void Report::say(const std::string& line) {
  if (speaks_) put((line_open_ ? erase_line : "") + line + "\n");
  line_open_ = false;
}

void Report::enter(Phase phase) {
  const double now = elapsed();
  spent_[static_cast<std::size_t>(phase_)] += now - phase_start_;
  phase_ = phase;
  phase_start_ = now;
}

bool Report::progress_due(double fraction) {
  if (!first_) first_ = {elapsed(), fraction};
  return speaks_ && elapsed() >= next_progress_ && fraction > first_->fraction;
}

void Report::progress(double fraction, const std::string& place) {
  if (!progress_due(fraction)) return;
  const double now = elapsed();
  next_progress_ = now + (terminal_ ? 0.1 : std::clamp(now / 4, 2.0, 60.0));
  const double left = (now - first_->elapsed) * (1 - fraction) / (fraction - first_->fraction);
  const std::string line =
      fmt::format("{}  {:.0f}%  {} left", place, std::floor(100 * fraction), duration(left));
  put(terminal_ ? erase_line + line : line + "\n");
  line_open_ = terminal_;
}

void Report::progress(const Timeline& timeline) {
  const Clock now = timeline.clock();
  const double fraction = timeline.fraction_done();
  if (!first_step_) first_step_ = now.step;
  if (progress_due(fraction))
    progress(fraction, fmt::format("step {}  t = {:.6g}", now.step, now.time));
}

void Report::summary(const std::string& outcome, double updates) {
  enter(phase_);
  say(fmt::format("{}, after {}", outcome, duration(phase_start_)));
  constexpr std::array names{"set-up",      "time steps", "reading",
                             "diagnostics", "snapshots",  "checkpoints"};
  for (std::size_t phase = 0; phase < names.size(); ++phase) {
    if (spent_[phase] == 0) continue;
    std::string line = fmt::format("  {:<12}{:9.3f} s {:4.0f}%", names[phase], spent_[phase],
                                   100 * spent_[phase] / phase_start_);
    if (static_cast<Phase>(phase) == Phase::stepping)
      line += fmt::format("   {:.3g} cell updates/s for each stage", updates / spent_[phase]);
    say(line);
  }
}

void Report::summary(const std::string& outcome, const Timeline& timeline, std::int64_t cells) {
  const Clock now = timeline.clock();
  const auto steps = static_cast<double>(now.step - first_step_.value_or(now.step));
  summary(fmt::format("{} at step {}, t = {:.6g}", outcome, now.step, now.time),
          3 * steps * static_cast<double>(cells));
}

}  // namespace onepass::solver

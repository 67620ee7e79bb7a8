#include "solver/run/report.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "io/yaml/sets.hpp"
#include "reductions/base/notice.hpp"
#include "solver/run/memory.hpp"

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

std::string bytes(double count) {
  if (count < 0x1p20) return fmt::format("{} bytes", count);
  return count < 0x1p30 ? fmt::format("{:.1f} MiB", count / 0x1p20)
                        : fmt::format("{:.2f} GiB", count / 0x1p30);
}

const char* name_of(Backend backend) { return backend == Backend::cuda ? "cuda" : "cpu"; }

/// A line of --check.
std::string item(std::string_view label, std::string_view value) {
  return fmt::format("  {:<15} {}\n", label, value);
}

/// The same, with each of several values on a line of its own.
std::string list_item(std::string_view label, const Names& values) {
  std::string text = values.empty() ? item(label, "none") : "";
  for (const std::string& value : values) text += item(text.empty() ? label : "", value);
  return text;
}

std::string table(const std::vector<Formula>& formulas) {
  std::string text = formulas.empty() ? "  none\n" : "";
  for (const Formula& formula : formulas) {
    text += fmt::format("  {:<16} {}: {}\n", formula.name, formula.description, formula.expression);
  }
  return text;
}

}  // namespace

std::string describe_work(const Service& service, const Options& options, const PlanSummary& plan,
                          double memory) {
  Names buffers;
  for (const auto& [name, size, temporary] : plan.buffers)
    buffers.push_back(fmt::format("{}: {}{}", name, bytes(size), temporary ? ", temporary" : ""));
  const std::int64_t shared = plan.memory_over_ranks / ranks_in(service.communicator());
  const bool shares = std::ranges::any_of(plan.buffers, &PlanSummary::Buffer::temporary);
  buffers.push_back("total: " + bytes(plan.memory_per_rank + shared) +
                    (shares ? ", since temporary buffers share their memory" : ""));

  std::string text =
      item("back end", name_of(options.backend)) +
      item("diagnostics", fmt::to_string(plan.diagnostics.size())) +
      item("passes", fmt::format("{} (each one kernel and one all-reduce)", plan.passes)) +
      item("fields read",
           plan.fields.empty() ? "none" : fmt::to_string(fmt::join(plan.fields, ", "))) +
      item("ghost cells", fmt::to_string(fmt::join(plan.ghosts, ", "))) +
      item("bytes a sample", fmt::format("{} read, {} all-reduced", bytes(plan.bytes_read),
                                         bytes(plan.record_bytes))) +
      list_item("steps", plan.steps) + list_item("their buffers", buffers) +
      item("memory a rank", bytes(memory));
  for (const std::string& output : plan.outputs) text += item("series", output);
  if (!plan.unrecorded.empty()) text += item("in no output", detail::quote_some(plan.unrecorded));
  return text;
}

std::string describe_backend(const Options& options, const Machine& machine,
                             const PlanSummary& plan) {
  return fmt::format("back end {} ({}); {} diagnostics in {} pass{}", name_of(options.backend),
                     machine.name(), plan.diagnostics.size(), plan.passes,
                     plan.passes == 1 ? "" : "es");
}

std::string describe_grid(const Problem& problem) {
  return fmt::format("{} on {} cells, order {}, ranks {}", problem.model_name,
                     fmt::join(problem.settings.mesh.grid.cells, " x "),
                     problem.settings.mesh.grid.order, fmt::join(problem.settings.ranks, " x "));
}

std::string describe_plan(const Problem& problem) {
  const MemoryNeed need = memory_need(problem, 0);
  std::string text = fmt::format(
      "The input is valid: {}\n{}{}", describe_grid(problem), problem.settings.mesh.describe(),
      describe_work(problem.service, problem.options, problem.plan, need.total()));
  if (need.spares > 0)
    text += item("spare copies", bytes(need.spares) + " more on the host, if it has room");
  Names forced;
  for (const CellValue& source : problem.sources) forced.push_back(source.name);
  if (!forced.empty()) text += item("sources", fmt::format("for {}", fmt::join(forced, ", ")));
  for (const PlanSummary::SnapshotSet& set : problem.plan.snapshots) {
    const std::string list = set.name.substr(std::string_view("snapshots of ").size());
    text += item("snapshots", fmt::format("{} of {}", list, fmt::join(set.fields, ", ")));
  }
  return text;
}

std::string describe_model(const Problem& problem) {
  const Traits& traits = problem.model->traits();
  std::string sets;
  for (const std::string& set : set_names()) {
    sets += fmt::format("With 'include: {}', also:\n", set);
    for (const Builtin& builtin : detail::diagnostics_of_set(set)) {
      if (std::ranges::count(traits.builtins, builtin.name, &Formula::name) == 0)
        sets += table({{builtin.name, builtin.expression, builtin.description}});
    }
  }
  return fmt::format(
      "Stored fields of {}:\n  {}\nDerived fields:\n{}Built-in diagnostics (switch one on with "
      "'NAME: true'):\n{}{}",
      problem.model_name, fmt::join(traits.fields, ", "), table(traits.derived),
      table(traits.builtins), sets);
}

Report::Report(bool prints) : prints_(prints), terminal_(prints && writes_to_terminal()) {}

Report::~Report() {
  if (line_open_) put("\n");
}

double Report::elapsed() const {
  return std::chrono::duration<double>(Steady::now() - start_).count();
}

void Report::say(const std::string& line) {
  if (prints_) put((line_open_ ? erase_line : "") + line + "\n");
  line_open_ = false;
}

void Report::enter(Phase phase) {
  const double now = elapsed();
  spent_[static_cast<std::size_t>(phase_)] += now - phase_start_;
  phase_ = phase;
  phase_start_ = now;
}

void Report::progress(double fraction, const std::string& place) {
  const double now = elapsed();
  if (!first_) first_ = {now, fraction};
  if (!prints_ || now < next_progress_ || fraction <= first_->fraction) return;
  next_progress_ = now + (terminal_ ? 0.1 : std::clamp(now / 4, 2.0, 60.0));
  const double left = (now - first_->elapsed) * (1 - fraction) / (fraction - first_->fraction);
  const std::string line =
      fmt::format("{}  {:.0f}%  {} left", place, std::floor(100 * fraction), duration(left));
  put(terminal_ ? erase_line + line : line + "\n");
  line_open_ = terminal_;
}

void Report::summary(const std::string& outcome, double updates) {
  enter(phase_);
  say(fmt::format("{}, after {}", outcome, duration(phase_start_)));
  constexpr std::array names{"set-up",    "time steps",  "reading", "diagnostics",
                             "snapshots", "checkpoints", "writing"};
  for (std::size_t phase = 0; phase < names.size(); ++phase) {
    if (spent_[phase] == 0) continue;
    std::string line = fmt::format("  {:<12}{:9.3f} s {:4.0f}%", names[phase], spent_[phase],
                                   100 * spent_[phase] / phase_start_);
    if (static_cast<Phase>(phase) == Phase::stepping)
      line += fmt::format("   {:.3g} cell updates/s for each stage", updates / spent_[phase]);
    say(line);
  }
}

}  // namespace onepass::solver

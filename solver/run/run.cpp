// The run loop: start or resume, then sample, save and step until the run ends.

#include "solver/run/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <utility>

#include "diagnostics/service/snapshots.hpp"
#include "io/fields/field_file.hpp"
#include "onepass/collective.hpp"
#include "onepass/version.hpp"
#include "solver/analysis/analysis.hpp"
#include "solver/input/changes.hpp"
#include "solver/numerics/step_control.hpp"
#include "solver/run/checkpoint.hpp"
#include "solver/run/launch.hpp"
#include "solver/run/memory.hpp"
#include "solver/run/report.hpp"

namespace onepass::solver {
namespace {

std::atomic<bool> signalled = false;

/// Rows reach readers at least this often, however long a step takes.
constexpr double flush_seconds = 1;
/// Only a step that takes this long leads to a flush. With quicker steps the service writes its
/// rows in time by itself, and the run need not wait for the disk.
constexpr double slow_step_seconds = 0.1;

/// What a rank may notice during a step. These are bits, and all ranks combine theirs after each
/// step.
enum Event : int { alarm = 1, signal = 2, wall_limit = 4, flush_due = 8, stalled = 16 };

class Run {
 public:
  Run(MPI_Comm comm, Problem& problem, Report& report)
      : comm_(comm),
        problem_(problem),
        service_(problem.service),
        settings_(problem.settings),
        report_(report),
        timeline_(settings_.time, {}) {
    snapshots().is_driven_by_host = true;
  }

  /// Returns false if there is nothing left to do.
  bool prepare(bool resume) {
    machine_ = make_machine(comm_, problem_.options.backend);
    report_.say(fmt::format("onepass {}: {}", version, describe_grid(problem_)));
    report_.say(describe_backend(problem_.options, *machine_, problem_.plan));
    std::optional<CheckpointHeader> header;
    if (settings_.checkpoint) {
      const Traits& traits = problem_.model->traits();
      checkpoint_ = std::make_unique<Checkpoint>(
          comm_, settings_.checkpoint->file, settings_.mesh, traits.fields,
          Identity(settings_.mesh, problem_.model_name, traits, sources_hash(problem_.input)));
      if (resume) header = checkpoint_->read_header();
    }
    initial_ = header ? header->initial : initial_hash(problem_.input);
    if (header) {
      timeline_ = Timeline(settings_.time, header->moment);
      service_.restore_state(std::move(header->service));
      snapshots().resume_at(timeline_.clock(), header->snapshot_id);
      const bool over = header->finished && (timeline_.finished() || service_.should_stop());
      for (const std::string& line : idle_changes(*header, problem_, over)) report_.say(line);
      if (over) {
        report_.say(fmt::format("The run already finished at step {}; nothing was changed",
                                header->moment.step));
        return false;
      }
      report_.say(fmt::format("Resuming from step {}, t = {:.6g}", header->moment.step,
                              header->moment.time));
    } else if (resume) {
      report_.say("There is no checkpoint yet; starting from the beginning");
    }
    allocate();
    if (header) {
      checkpoint_->read_fields(*solution_);
    } else {
      problem_.initial->fill(*solution_);
    }
    if (!problem_.sources.empty())
      evaluator_ = std::make_unique<Evaluator>(comm_, problem_, *machine_, *solution_);
    control_ =
        std::make_unique<StepControl>(comm_, problem_, *machine_, *solution_, evaluator_.get());
    if (checkpoint_) {
      checkpoint_->prepare(solution_->box(), problem_.options.backend,
                           settings_.checkpoint->every.has_value());
    }
    service_.start();
    if (checkpoint_ && !header) checkpoint_->set_aside();
    report_removed_snapshots();
    return true;
  }

  ExitStatus march() {
    first_step_ = timeline_.moment().step;
    int events = 0;
    while (true) {
      report_.enter(Phase::diagnostics);
      Clock now = timeline_.clock();
      now.last |= (events & (signal | wall_limit | stalled)) != 0;
      // The clock has rounded this time to time.end. A run that resumes with a later end must write
      // the row again with the true time, so the checkpoint gets the service's state from before
      // the row. It is begun now, since the row changes the averaged fields, and appears last.
      is_saved_early_ = checkpoint_ && now.time != timeline_.moment().time;
      if (is_saved_early_) save(last_state(), timeline_.finished());
      sample(now);
      // Even the last state must allow a step, or a negative pressure would pass for a result.
      const double dt = now.last && now.step == first_step_ ? 0 : longest_step();
      if (now.last || service_.should_stop()) return finish(events);
      if ((events & flush_due) != 0) {
        service_.flush();
        last_flush_ = report_.elapsed();
      }
      write_snapshots(false);
      const auto every = settings_.checkpoint ? settings_.checkpoint->every : std::nullopt;
      if (every && now.step % *every == 0 && now.step != first_step_)
        save(service_.lend_state(), false);
      report_.progress(timeline_.fraction_done(),
                       fmt::format("step {}  t = {:.6g}", now.step, now.time));
      report_.enter(Phase::stepping);
      step(dt);
      events = share_events();
      poll_files();
      if ((events & alarm) != 0) blow_up(find_not_finite());
    }
  }

 private:
  /// A reload replaces them.
  [[nodiscard]] detail::Snapshots& snapshots() const { return detail::snapshots_of(service_); }

  void allocate() {
    const Block block = problem_.block(rank_in(comm_));
    check_memory(comm_, problem_, *machine_);
    together(comm_, [&] {
      solution_ =
          std::make_unique<Solution>(comm_, *machine_, *problem_.model, problem_.decomposition,
                                     block, problem_.forced, fields_with_checked_source(problem_));
    });
    set_fields(service_, problem_, *solution_);
  }

  void sample(const Clock& now) {
    if (problem_.samples_halos() && service_.due(now)) solution_->fill_halos();
    service_.sample(now, machine_->stream());
  }

  void step(double longest) {
    const bool announced = control_->shortened();
    control_->step(timeline_, longest);
    if (announced || !control_->shortened()) return;
    report_.say(
        fmt::format("The sources shorten step {} from {:.3g} to {:.3g}, and later ones as needed",
                    timeline_.moment().step, longest, timeline_.moment().dt));
  }

  void report_removed_snapshots() {
    const int removed = snapshots().removed();
    if (removed == 0) return;
    report_.say(fmt::format(
        "Removed {} snapshot{} from the list that came after the checkpoint or only closed the "
        "run; the files are kept under other names",
        removed, removed == 1 ? "" : "s"));
  }

  /// Scheduled snapshots must be begun before any checkpoint of the same step, since a run that
  /// resumes from it skips them.
  void write_snapshots(bool ends) {
    if (snapshots().empty()) return;
    report_.enter(Phase::snapshots);
    snapshots().write_due(service_, ends, machine_->stream());
    report_.enter(Phase::diagnostics);
  }

  /// A checkpoint must not appear before the snapshots up to its step.
  [[nodiscard]] bool checkpoint_is_held_up() const { return snapshots().is_under_way(saved_step_); }

  void poll_files() {
    const bool has_checkpoint = checkpoint_ && checkpoint_->files().is_under_way();
    if (!has_checkpoint && !snapshots().is_under_way(INT64_MAX)) return;
    report_.enter(Phase::writing);
    snapshots().poll();
    if (has_checkpoint && !checkpoint_is_held_up()) checkpoint_->files().poll();
  }

  void finish_checkpoint() {
    if (!checkpoint_ || !checkpoint_->files().is_under_way()) return;
    if (checkpoint_is_held_up()) snapshots().finish();
    checkpoint_->files().finish();
  }

  void finish_files() {
    if (!checkpoint_ && snapshots().empty()) return;
    report_.enter(Phase::writing);
    snapshots().finish();
    finish_checkpoint();
  }

  double longest_step() {
    const auto* constant = std::get_if<double>(&problem_.model->traits().rate);
    if (!problem_.rate) return control_->longest(constant != nullptr ? *constant : 0);
    const double rate = service_.latest(*problem_.rate);
    if (!std::isfinite(rate)) blow_up(find_bad_rate());
    return control_->longest(rate);
  }

  int share_events() {
    machine_->wait();
    const double elapsed = report_.elapsed();
    const bool slow = elapsed - std::exchange(last_step_, elapsed) >= slow_step_seconds;
    int events = (*machine_->alarm() != 0 ? alarm : 0) | (signalled ? signal : 0) |
                 (control_->stalled() ? stalled : 0) |
                 (elapsed >= settings_.time.wall_limit.value_or(INFINITY) ? wall_limit : 0) |
                 (slow && elapsed >= last_flush_ + flush_seconds ? flush_due : 0);
    MPI_Allreduce(MPI_IN_PLACE, &events, 1, MPI_INT, MPI_BOR, comm_);
    return events;
  }

  std::string find_not_finite() {
    const std::vector<std::string>& fields = problem_.model->traits().fields;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (const auto cell = io::first_not_finite(comm_, settings_.mesh.grid, solution_->box(),
                                                 solution_->get(i))) {
        return fmt::format("field '{}' is no longer finite in cell {}", fields[i], *cell);
      }
    }
    return "a field is no longer finite";
  }

  /// Finds the cell whose stability rate is not finite. The fields themselves may all be finite, as
  /// they are with a negative pressure.
  std::string find_bad_rate() {
    const Traits& traits = problem_.model->traits();
    Service search(comm_, settings_.mesh.grid, problem_.options);
    Geometry all_cells = settings_.mesh.geometry;
    all_cells.mask.clear();
    search.set_geometry(all_cells);
    for (std::size_t i = 0; i < traits.fields.size(); ++i)
      search.add_field(traits.fields[i], solution_->view(i));
    add_formulas(search, traits, problem_.model_name);
    search.add_diagnostic("worst", "argmax(" + std::get<std::string>(traits.rate) + ")");
    search.sample({}, machine_->stream());
    const std::span<const double> worst = search.latest_values("worst");
    return fmt::format("the signal speed is no longer finite ({}) in cell ({}, {}, {})",
                       traits.rate_hint, worst[1], worst[2], worst[3]);
  }

  [[noreturn]] void blow_up(const std::string& what) {
    service_.close();
    if (is_saved_early_) checkpoint_.reset();
    finish_files();
    snapshots().close();
    throw BlowUp(fmt::format("{} at step {}, t = {:.6g}; try a smaller time.dt or time.cfl{}", what,
                             timeline_.moment().step, timeline_.moment().time,
                             problem_.sources.empty() ? "" : ", or check the sources"));
  }

  /// The last checkpoint lists the run's diagnostics, which an edit may have changed.
  ServiceState last_state() {
    if (problem_.reloads) problem_.plan.diagnostics = service_.plan().diagnostics;
    return service_.lend_state();
  }

  void save(ServiceState state, bool finished) {
    report_.enter(Phase::checkpoints);
    finish_checkpoint();
    saved_step_ = timeline_.moment().step;
    checkpoint_->write(*solution_,
                       {timeline_.moment(), timeline_.clock().time, finished, std::move(state),
                        initial_, diagnostic_names(problem_)},
                       machine_->stream());
    report_.enter(Phase::diagnostics);
  }

  /// The series closes first, since a launcher may kill its ranks a second after a signal. For the
  /// same reason, an interrupted run writes its closing snapshots last.
  ExitStatus finish(int events) {
    const bool finished = timeline_.finished() || service_.should_stop();
    std::optional<ServiceState> state;
    if (checkpoint_ && !is_saved_early_) state = last_state();
    service_.close();
    write_snapshots(finished);
    if (state) save(std::move(*state), finished);
    finish_files();
    write_snapshots(true);
    finish_files();
    snapshots().close();
    const Clock now = timeline_.clock();
    if (!finished && (events & stalled) != 0) {
      throw Error(fmt::format(
          "the sources have kept the time step near {:.3g} up to step {}, t = {:.6g}, which is too "
          "short to reach time.end; they are stiff or keep jumping, so choose a step with time.dt",
          now.dt, now.step, now.time));
    }
    const char* outcome = service_.should_stop()   ? "Stopped by the stop condition"
                          : finished               ? "Finished"
                          : (events & signal) != 0 ? "Interrupted by a signal"
                                                   : "Interrupted by time.wall_limit";
    const auto stages = 3 * static_cast<double>(now.step - first_step_);
    report_.summary(fmt::format("{} at step {}, t = {:.6g}", outcome, now.step, now.time),
                    stages * static_cast<double>(Box{{}, settings_.mesh.grid.cells}.size()));
    if (finished) return success;
    report_.say(checkpoint_ ? "Continue with --resume"
                            : "The input has no checkpoint, so this run cannot be resumed");
    return interrupted;
  }

  MPI_Comm comm_;
  Problem& problem_;
  Service& service_;
  const Settings& settings_;
  Report& report_;
  Timeline timeline_;
  std::unique_ptr<Machine> machine_;
  std::unique_ptr<Solution> solution_;
  std::unique_ptr<Evaluator> evaluator_;  ///< Present if there are sources.
  std::unique_ptr<StepControl> control_;
  std::unique_ptr<Checkpoint> checkpoint_;
  std::int64_t saved_step_ = 0;          ///< Of the last checkpoint that was begun.
  bool is_saved_early_ = false;          ///< That checkpoint was begun before its step was sampled.
  std::optional<std::int64_t> initial_;  ///< The hash of what the run started from.
  std::int64_t first_step_ = 0;          ///< Where this run began or resumed.
  double last_flush_ = 0;
  double last_step_ = 0;
};

}  // namespace

void catch_signals() {
  struct sigaction action {};
  action.sa_handler = [](int) { signalled = true; };
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGTERM, SIGINT, SIGUSR1}) sigaction(number, &action, nullptr);
  // With these two ignored, the write that would have raised them returns an error.
  action.sa_handler = SIG_IGN;
  for (const int number : {SIGPIPE, SIGXFSZ}) sigaction(number, &action, nullptr);
}

bool was_signalled() { return signalled; }

ExitStatus run(MPI_Comm comm, const Command& command) {
  warn_of_separate_runs(comm);
  if (!command.analyze.empty()) return analyze(comm, command);
  const bool prints = rank_in(comm) == 0;
  Report report(prints && !command.quiet);
  Problem problem(comm, command);
  if (command.check && !command.list) problem.initial->check_files();
  if (command.check || command.list) {
    if (prints) fmt::print("{}", command.list ? describe_model(problem) : describe_plan(problem));
    return success;
  }
  Run run(comm, problem, report);
  return run.prepare(command.resume) ? run.march() : success;
}

}  // namespace onepass::solver

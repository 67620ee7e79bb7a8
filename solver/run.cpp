#include "solver/run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>

#include "onepass/collective.hpp"
#include "onepass/version.hpp"
#include "reductions/base/notice.hpp"
#include "solver/changes.hpp"
#include "solver/checkpoint.hpp"
#include "solver/field_file.hpp"
#include "solver/report.hpp"

namespace onepass::solver {
namespace {

std::atomic<bool> signalled = false;

/// Rows reach readers at least this often, however long a step takes.
constexpr double flush_seconds = 1;
/// After a quicker step the service writes them in time by itself, without waiting for the disk.
constexpr double slow_step_seconds = 0.1;

/// What any rank has noticed during a step.
enum News : int { alarm = 1, signal = 2, wall_limit = 4, flush_due = 8 };

int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

class Run {
 public:
  Run(MPI_Comm comm, Problem& problem, Report& report)
      : comm_(comm),
        problem_(problem),
        service_(problem.service),
        settings_(problem.settings),
        report_(report),
        timeline_(settings_.time, {}) {}

  /// Returns false if there is nothing left to do.
  bool prepare(bool resume) {
    machine_ = make_machine(comm_, problem_.options.backend);
    report_.say(fmt::format("onepass {}: {}", version, problem_.describe_grid()));
    report_.say(fmt::format("back end {} ({}); {} diagnostics in {} pass{}",
                            problem_.options.backend == Backend::cuda ? "cuda" : "cpu",
                            machine_->name(), problem_.plan.diagnostics.size(),
                            problem_.plan.passes, problem_.plan.passes == 1 ? "" : "es"));
    std::optional<Snapshot> snapshot;
    if (settings_.checkpoint) {
      checkpoint_ = std::make_unique<Checkpoint>(comm_, settings_.checkpoint->file, settings_.mesh,
                                                 problem_.decomposition, problem_.model_name,
                                                 problem_.model->traits());
      if (resume) snapshot = checkpoint_->read_snapshot();
    }
    initial_ = snapshot ? snapshot->initial : initial_hash(problem_.input);
    if (snapshot) {
      timeline_ = Timeline(settings_.time, snapshot->moment);
      service_.restore_state(snapshot->service);
      const bool over = snapshot->finished && (timeline_.finished() || service_.should_stop());
      for (const std::string& line : idle_changes(*snapshot, problem_, over)) report_.say(line);
      if (over) {
        report_.say(fmt::format("The run already finished at step {}; nothing was changed",
                                snapshot->moment.step));
        return false;
      }
      report_.say(fmt::format("Resuming from step {}, t = {:.6g}", snapshot->moment.step,
                              snapshot->moment.time));
    } else if (resume) {
      report_.say("There is no checkpoint yet; starting from the beginning");
    }
    allocate();
    if (snapshot) {
      checkpoint_->read_fields(*solution_);
    } else {
      problem_.initial->fill(*solution_);
    }
    service_.start();
    if (checkpoint_ && !snapshot) checkpoint_->set_aside();
    return true;
  }

  ExitStatus march() {
    const std::int64_t first_step = timeline_.moment().step;
    int news = 0;
    while (true) {
      report_.enter(Phase::diagnostics);
      Clock now = timeline_.clock();
      now.last |= (news & (signal | wall_limit)) != 0;
      // A longer run would have had the true time in this row, so on resuming it is made again.
      std::string state;
      if (checkpoint_ && now.time != timeline_.moment().time) state = service_.save_state();
      sample(now);
      if (now.last || service_.should_stop()) return finish(news, std::move(state));
      if ((news & flush_due) != 0) {
        service_.flush();
        last_flush_ = report_.elapsed();
      }
      const double dt = next_dt();
      const auto every = settings_.checkpoint ? settings_.checkpoint->every : std::nullopt;
      if (every && now.step % *every == 0 && now.step != first_step)
        save(service_.save_state(), false);
      report_.progress(timeline_);
      report_.enter(Phase::stepping);
      solution_->step(timeline_.advance(dt));
      news = exchange_news();
      if ((news & alarm) != 0) blow_up(find_not_finite());
    }
  }

 private:
  void allocate() {
    const Block block = problem_.block(rank_in(comm_));
    const Traits& traits = problem_.model->traits();
    const std::int64_t arrays =
        machine_->memory() == Memory::host ? Solution::arrays_for(traits) : 0;
    try {
      check_host_memory(comm_, static_cast<double>(arrays + traits.components + 1) *
                                   static_cast<double>(block.size) * sizeof(double));
    } catch (const InputError& error) {
      problem_.input.root()["grid"]["cells"].fail(error.what());
    }
    together(comm_, [&] {
      solution_ = std::make_unique<Solution>(comm_, *machine_, *problem_.model,
                                             problem_.decomposition, block);
    });
    service_.set_blocks({&block.box, 1});
    for (std::size_t i = 0; i < traits.fields.size(); ++i)
      service_.set_field(traits.fields[i], problem_.sampled(solution_->view(i)));
  }

  void sample(const Clock& now) {
    if (problem_.samples_halos() && service_.due(now)) solution_->fill_halos();
    service_.sample(now, machine_->stream());
  }

  double next_dt() {
    if (settings_.time.dt) return *settings_.time.dt;
    const double rate = problem_.rate ? service_.latest(*problem_.rate)
                                      : std::get<double>(problem_.model->traits().rate);
    if (problem_.rate && !std::isfinite(rate)) blow_up(find_no_step());
    if (rate > 0) return settings_.time.cfl / rate;
    // Nothing moves, so any step is stable.
    const Mesh& mesh = settings_.mesh;
    return settings_.time.cfl *
           std::min({mesh.least_width(0), mesh.least_width(1), mesh.least_width(2)});
  }

  int exchange_news() {
    machine_->wait();
    const double elapsed = report_.elapsed();
    const bool slow = elapsed - std::exchange(last_step_, elapsed) >= slow_step_seconds;
    int news = (*machine_->alarm() != 0 ? alarm : 0) | (signalled ? signal : 0) |
               (elapsed >= settings_.time.wall_limit.value_or(INFINITY) ? wall_limit : 0) |
               (slow && elapsed >= last_flush_ + flush_seconds ? flush_due : 0);
    MPI_Allreduce(MPI_IN_PLACE, &news, 1, MPI_INT, MPI_BOR, comm_);
    return news;
  }

  std::string find_not_finite() {
    const std::vector<std::string>& fields = problem_.model->traits().fields;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (const auto cell =
              first_not_finite(comm_, settings_.mesh.grid, solution_->box(), solution_->get(i))) {
        return fmt::format("field '{}' is no longer finite in cell {}", fields[i], *cell);
      }
    }
    return "a field is no longer finite";
  }

  /// A state may be finite and yet allow no step, as one with a negative pressure does.
  std::string find_no_step() {
    const Traits& traits = problem_.model->traits();
    Service search(comm_, settings_.mesh.grid, problem_.options);
    search.set_geometry(settings_.mesh.geometry);
    for (std::size_t i = 0; i < traits.fields.size(); ++i)
      search.add_field(traits.fields[i], solution_->view(i));
    for (const Formula& field : traits.derived)
      search.add_derived_field(field.name, field.expression);
    search.add_diagnostic("worst", "argmax(" + std::get<std::string>(traits.rate) + ")");
    search.sample({}, machine_->stream());
    const std::span<const double> worst = search.latest_values("worst");
    return fmt::format(
        "the signal speed is no longer finite (is field 'rho' or 'p' negative?) in cell ({}, {}, "
        "{})",
        worst[1], worst[2], worst[3]);
  }

  [[noreturn]] void blow_up(const std::string& what) {
    service_.close();
    throw BlowUp(fmt::format("{} at step {}, t = {:.6g}; try a smaller time.dt or time.cfl", what,
                             timeline_.moment().step, timeline_.moment().time));
  }

  void save(std::string state, bool finished) {
    report_.enter(Phase::checkpoints);
    checkpoint_->write(*solution_, {timeline_.moment(), timeline_.clock().time, finished,
                                    std::move(state), initial_, diagnostic_names(problem_)});
  }

  /// The series closes first, since a launcher may kill its ranks a second after a signal.
  ExitStatus finish(int news, std::string state) {
    const bool finished = timeline_.finished() || service_.should_stop();
    if (checkpoint_ && state.empty()) state = service_.save_state();
    service_.close();
    if (checkpoint_) save(std::move(state), finished);
    report_.summary(service_.should_stop() ? "Stopped by the stop condition"
                    : finished             ? "Finished"
                    : (news & signal) != 0 ? "Interrupted by a signal"
                                           : "Interrupted by time.wall_limit",
                    timeline_, Box{{}, settings_.mesh.grid.cells}.size());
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
  std::unique_ptr<Checkpoint> checkpoint_;
  std::optional<std::int64_t> initial_;  ///< The hash of what the run started from.
  double last_flush_ = 0;
  double last_step_ = 0;
};

}  // namespace

void catch_signals() {
  struct sigaction action {};
  action.sa_handler = [](int) { signalled = true; };
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGTERM, SIGINT, SIGUSR1}) sigaction(number, &action, nullptr);
  // These then come back as errors from the write that caused them.
  action.sa_handler = SIG_IGN;
  for (const int number : {SIGPIPE, SIGXFSZ}) sigaction(number, &action, nullptr);
}

ExitStatus run(MPI_Comm comm, const Command& command) {
  const bool speaks = rank_in(comm) == 0;
  Report report(speaks && !command.quiet);
  Problem problem(comm, command);
  if (command.check && !command.list) problem.initial->check_files();
  if (command.check || command.list) {
    if (speaks) fmt::print("{}", command.list ? problem.describe_model() : problem.describe_plan());
    if (speaks && !problem.plan.unrecorded.empty()) {
      fmt::print("  in no output    {}\n", detail::quote_some(problem.plan.unrecorded));
    }
    return success;
  }
  Run run(comm, problem, report);
  return run.prepare(command.resume) ? run.march() : success;
}

}  // namespace onepass::solver

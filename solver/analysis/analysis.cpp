#include "solver/analysis/analysis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "io/files.hpp"
#include "onepass/collective.hpp"
#include "onepass/version.hpp"
#include "reductions/base/notice.hpp"
#include "solver/analysis/inventory.hpp"
#include "solver/datasets/attributes.hpp"
#include "solver/datasets/storage.hpp"
#include "solver/report.hpp"
#include "solver/saved_fields.hpp"

namespace onepass::solver {
namespace {

/// Throws InputError if the root has a step or a time that makes no sense. One that is no number,
/// such as a date, counts as absent, and gets a notice if `speaks`.
Clock clock_of(const std::string& file, std::size_t position, bool speaks = false) {
  const detail::hdf5::Quiet quiet;
  const detail::hdf5::Handle opened = open_any_file(file);
  const auto number = [&](const char* name, bool whole) {
    const std::vector<double> found = attribute_numbers(opened, name);
    if (found.empty() && has_attribute(opened, name) && speaks) {
      detail::notice(fmt::format(
          "the attribute '{}' of '{}' is no number, so its position in the list stands for it",
          name, detail::printable(file)));
    }
    if (found.empty()) return static_cast<double>(position);
    if (found.size() == 1 && std::isfinite(found[0]) &&
        (!whole || (found[0] == std::floor(found[0]) && std::abs(found[0]) <= 0x1p53))) {
      return found[0];
    }
    throw InputError(fmt::format("the attribute '{}' of '{}' is not one {} number", name,
                                 detail::printable(file), whole ? "whole" : "finite"));
  };
  return {.step = static_cast<std::int64_t>(number("step", true)),
          .time = number("time", false),
          .replayed = true};
}

class Analysis {
 public:
  /// Checks the input and every file, and writes nothing.
  Analysis(MPI_Comm comm, const Command& command)
      : comm_(comm),
        files_(command.analyze),
        input_(comm, command.input, command.settings),
        settings_(read_grid_settings(input_, rank_count(comm, command))),
        options_(settle(comm, input_.options(), command)),
        box_(Decomposition(grid().cells, settings_.ranks).box(rank_in(comm))),
        service_(comm, grid(), options_) {
    settings_.mesh.geometry.make_ghosts = true;
    service_.set_geometry(settings_.mesh.geometry);
    define();
    try {
      check_volume(service_, input_.root());
      plan_ = service_.plan();
    } catch (const InputError& error) {
      if (std::string_view(error.what()).find("unknown name") == std::string_view::npos) throw;
      throw InputError(fmt::format(
          "{}\nNo file has such a dataset in its root or under /fields; 'datasets' names others",
          error.what()));
    }
    check_files();
  }

  [[nodiscard]] std::string describe() const {
    return fmt::format("{} file{} of {} cells, order {}, ranks {}", files_.size(),
                       files_.size() == 1 ? "" : "s", fmt::join(grid().cells, " x "), grid().order,
                       fmt::join(settings_.ranks, " x "));
  }

  [[nodiscard]] std::string describe_plan() const {
    return fmt::format("The input is valid: {}\n{}{}", describe(), settings_.mesh.describe(),
                       describe_work(plan_, bytes_of(arrays() + copies())));
  }

  ExitStatus run(Report& report) {
    machine_ = make_machine(comm_, options_.backend);
    report.say(fmt::format("onepass {}: {}", version, describe()));
    report.say(describe_backend(options_, *machine_, plan_));
    allocate();
    std::size_t done = 0;
    for (int stop = 0; done < files_.size() && stop == 0; ++done) {
      report.progress(static_cast<double>(done) / static_cast<double>(files_.size()),
                      fmt::format("file {} of {}", done + 1, files_.size()));
      report.enter(Phase::reading);
      const Clock now = load(done);
      report.enter(done == 0 ? Phase::setup : Phase::diagnostics);
      service_.start();
      report.enter(Phase::diagnostics);
      service_.sample(now, machine_->stream());
      // The next file may take long to read, and readers should not wait for it.
      if (report.elapsed() >= last_flush_ + 1) stop = flush_due;
      stop |= was_signalled() ? signal : 0;
      MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_BOR, comm_);
      if ((stop & flush_due) != 0) {
        service_.flush();
        last_flush_ = report.elapsed();
      }
      stop &= signal;
    }
    service_.close();
    const bool finished = done == files_.size();
    report.summary(fmt::format("{} {} of {} files",
                               finished ? "Analysed" : "Interrupted by a signal after", done,
                               files_.size()));
    return finished ? success : interrupted;
  }

 private:
  enum : int { signal = 1, flush_due = 2 };

  [[nodiscard]] const Grid& grid() const { return settings_.mesh.grid; }
  [[nodiscard]] std::int64_t arrays() const {
    return std::max<std::int64_t>(std::ssize(plan_.fields), 1);
  }
  /// At most, for the ghost cells.
  [[nodiscard]] std::int64_t copies() const { return plan_.ghosts == Index3{} ? 0 : arrays(); }
  [[nodiscard]] double bytes_of(std::int64_t count) const {
    return static_cast<double>(count) * static_cast<double>(box_.size()) * sizeof(double);
  }

  void define() {
    const Entry root = input_.root();
    const Inventory inventory(comm_, root, files_);
    Traits traits;
    if (root["model"])
      traits = make_model(root, settings_.mesh, inventory.offered(root), Backend::cpu)->traits();
    stored_ = inventory.stored(root, traits);
    for (const std::string& name : stored_) {
      try {
        service_.add_field(name);
      } catch (const InputError& error) {
        root[root["datasets"][name] ? "datasets" : "initial"][name].fail(error.what());
      }
      // One that repeats a name of the model stays, and is refused as in a run.
      if (std::ranges::count(traits.fields, name) +
              std::ranges::count(traits.derived, name, &Formula::name) ==
          0)
        input_.omit_field(name);
    }
    if (root["model"]) add_formulas(service_, traits, root["model"]["name"].text(), stored_);
    for (const Entry& entry : root["datasets"].members()) paths_[entry.key()] = entry.text();
    input_.configure(service_);
  }

  [[nodiscard]] SavedField field(const std::string& file, const std::string& name) const {
    const auto given = paths_.find(name);
    return {file, given == paths_.end() ? name : given->second, grid()};
  }

  void check_files() const {
    int ranks = 0;
    MPI_Comm_size(comm_, &ranks);
    // Each rank takes a run of them, so that the first fault in the list is the one reported.
    const auto start = [&](int rank) { return files_.size() * rank / ranks; };
    together(comm_, [&] {
      for (std::size_t i = start(rank_in(comm_)); i < start(rank_in(comm_) + 1); ++i) {
        for (const std::string& output : plan_.outputs) {
          if (!detail::same_file(files_[i], output)) continue;
          throw InputError(detail::quote(files_[i]) +
                           " is used twice: it is to be analysed, and is also an output");
        }
        for (const std::string& name : plan_.fields) field(files_[i], name).check();
        clock_of(files_[i], i);
      }
    });
  }

  void allocate() {
    try {
      // Reading takes two arrays more.
      check_host_memory(
          comm_, bytes_of(2 + (machine_->memory() == Memory::host ? arrays() + copies() : 0)));
    } catch (const InputError& error) {
      input_.root()["grid"]["cells"].fail(error.what());
    }
    together(comm_, [&] { storage_ = machine_->allocate(arrays() * box_.size()); });
    service_.set_blocks({&box_, 1});
    // Those that nothing reads need a view too, and any array serves.
    for (const std::string& name : stored_)
      service_.set_field(name, dense_view(machine_->memory(), array(0), box_));
    for (std::size_t i = 0; i < plan_.fields.size(); ++i)
      service_.set_field(plan_.fields[i], dense_view(machine_->memory(), array(i), box_));
  }

  [[nodiscard]] double* array(std::size_t number) const {
    return storage_.get() + number * box_.size();
  }

  /// The copies are queued behind the last sample, which reads the same arrays.
  Clock load(std::size_t position) {
    const std::string& file = files_[position];
    Clock now;
    try {
      for (std::size_t i = 0; i < plan_.fields.size(); ++i) {
        std::optional<SavedField> saved;
        together(comm_, [&] { saved = field(file, plan_.fields[i]); });
        const std::vector<double> values = saved->read(comm_, box_);
        machine_->copy(values.data(), array(i), box_.size());
        machine_->wait();
      }
      together(comm_, [&] { now = clock_of(file, position, rank_in(comm_) == 0); });
    } catch (const InputError& error) {
      if (position == 0) throw;
      service_.close();
      throw Error(fmt::format("{}; the rows of the files before it are saved", error.what()));
    }
    return now;
  }

  MPI_Comm comm_;
  const Names& files_;
  Input input_;
  Settings settings_;
  Options options_;
  Box box_;
  std::unique_ptr<Machine> machine_;
  Machine::Array storage_;
  Service service_;  ///< After what its queued work uses.
  Names stored_;
  std::map<std::string, std::string> paths_;
  PlanSummary plan_;
  double last_flush_ = 0;
};

}  // namespace

ExitStatus analyze(MPI_Comm comm, const Command& command) {
  const bool speaks = rank_in(comm) == 0;
  Report report(speaks && !command.quiet);
  Analysis analysis(comm, command);
  if (!command.check) return analysis.run(report);
  if (speaks) fmt::print("{}", analysis.describe_plan());
  return success;
}

}  // namespace onepass::solver

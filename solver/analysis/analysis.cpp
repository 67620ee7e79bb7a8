#include "solver/analysis/analysis.hpp"

#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <map>
#include <span>

#include "onepass/collective.hpp"
#include "onepass/version.hpp"
#include "reductions/base/notice.hpp"
#include "reductions/runtime/compute_node.hpp"
#include "solver/analysis/archive.hpp"
#include "solver/run/report.hpp"

namespace onepass::solver {
namespace {

/// The files of --analyze, with each pattern such as 'flow_*.h5' replaced by its matches. Numbers
/// in their names are in order, so that 9 comes before 10.
Names expand_patterns(const Names& arguments) {
  Names files;
  for (const std::string& argument : arguments) {
    std::error_code ignored;
    if (argument.find_first_of("*?[") == std::string::npos ||
        std::filesystem::exists(argument, ignored)) {
      files.push_back(argument);
      continue;
    }
    glob_t found{};
    glob(argument.c_str(), GLOB_NOSORT | GLOB_TILDE, nullptr, &found);
    const std::span matches(found.gl_pathv, found.gl_pathc);
    std::ranges::sort(matches, [](const char* a, const char* b) { return strverscmp(a, b) < 0; });
    files.insert(files.end(), matches.begin(), matches.end());
    globfree(&found);
    if (matches.empty()) throw InputError("no file matches " + detail::quote(argument));
  }
  return files;
}

/// Lengthens a block to hold the last face along the axes on which `extra` is 1.
Box with_end_faces(Box box, const Index3& extra) {
  if (box.size() == 0) return box;
  for (int axis = 0; axis < 3; ++axis) box.cells[axis] += extra[axis];
  return box;
}

class Analysis {
 public:
  /// Checks the input and every file, and writes nothing.
  Analysis(MPI_Comm comm, const Command& command)
      : comm_(comm),
        input_(comm, command.input, command.settings),
        // Only rank 0 looks, so that the ranks agree even while a run is adding files.
        files_(from_rank_0(comm, [&] { return expand_patterns(command.analyze); })),
        inventory_(comm, input_, files_),
        archive_(comm, input_.root(), files_, inventory_),
        settings_(read_grid_settings(input_, rank_count(comm, command), &archive_.grid())),
        options_(settle(comm, input_.options(), command)),
        box_(Decomposition(grid().cells, settings_.ranks).box(rank_in(comm))),
        service_(comm, grid(), options_) {
    service_.set_geometry(settings_.mesh.geometry);
    define();
    check_recorded_expressions();
    try {
      check_volume_and_mask(service_, input_.root());
      plan_ = service_.plan();
    } catch (const InputError& error) {
      const Names undefined = undefined_names(input_.root(), service_);
      if (undefined.empty()) throw;
      throw InputError(fmt::format(
          "{}\nNo file has a dataset {} in its root or under /fields; 'datasets' names others",
          error.what(), detail::quote_some(undefined)));
    }
    archive_.scan(settings_.mesh, plan_);
    check_coordinates_are_known();
    mark_missing_cells();
    if (archive_.grid().has_latitudes && settings_.mesh.geometry.volume.empty() &&
        rank_in(comm) == 0) {
      detail::notice(
          "x and y are degrees, which are taken as Cartesian coordinates; to weigh cells by their "
          "area on the sphere, give grid.volume: dV*cos(y*pi/180)");
    }
  }

  [[nodiscard]] std::string describe() const {
    return fmt::format("{} file{} of {} cells, order {}, ranks {}", files_.size(),
                       files_.size() == 1 ? "" : "s", fmt::join(grid().cells, " x "), grid().order,
                       fmt::join(settings_.ranks, " x "));
  }

  [[nodiscard]] std::string describe_plan() const {
    return fmt::format("The input is valid: {}\n{}  times           {}\n{}", describe(),
                       settings_.mesh.describe(), describe_times(),
                       describe_work(service_, options_, plan_, memory_need(true)));
  }

  [[nodiscard]] std::string describe_times() const {
    const std::vector<SavedState>& states = archive_.states();
    const std::string units = detail::printable(states[0].units.text);
    return fmt::format("{} from {:.9g} to {:.9g}{}", states.size(), *states.front().time,
                       *states.back().time, units.empty() ? "" : " " + units);
  }

  ExitStatus run(Report& report) {
    machine_ = make_machine(comm_, options_.backend);
    report.say(fmt::format("onepass {}: {}", version, describe()));
    report.say(describe_backend(options_, *machine_, plan_));
    report.say("times: " + describe_times());
    allocate();
    const std::size_t total = archive_.states().size();
    const char* noun = total == files_.size() ? "file" : "time";
    std::size_t done = 0;
    double last_flush = 0;
    for (bool stop = false; done < total && !stop; ++done) {
      report.progress(static_cast<double>(done) / static_cast<double>(total),
                      fmt::format("{} {} of {}", noun, done + 1, total));
      report.enter(Phase::reading);
      load(done);
      report.enter(done == 0 ? Phase::setup : Phase::diagnostics);
      service_.start();
      report.enter(Phase::diagnostics);
      service_.sample(archive_.states()[done].clock(), machine_->stream());
      // The next file may take long to read, and readers should not wait for it.
      std::array<bool, 2> on_any{was_signalled(), report.elapsed() >= last_flush + 1};
      MPI_Allreduce(MPI_IN_PLACE, on_any.data(), 2, MPI_C_BOOL, MPI_LOR, comm_);
      const auto [signalled, flushes] = on_any;
      stop = signalled;
      if (!flushes) continue;
      service_.flush();
      last_flush = report.elapsed();
    }
    service_.close();
    const bool finished = done == total;
    report.summary(fmt::format("{} {} of {} {}s",
                               finished ? "Analysed" : "Interrupted by a signal after", done, total,
                               noun));
    return finished ? success : interrupted;
  }

 private:
  [[nodiscard]] const Grid& grid() const { return settings_.mesh.grid; }
  [[nodiscard]] std::int64_t arrays() const {
    return std::max<std::int64_t>(std::ssize(plan_.fields), 1);
  }
  /// The elements in each field's array, which has room for the faces of any stored field.
  [[nodiscard]] std::int64_t array_size() const { return with_end_faces(box_, most_extra_).size(); }
  /// The bytes that this rank needs. Without `with_fields`, that leaves out what would be on a GPU:
  /// the fields, and the service's copies of them.
  [[nodiscard]] double memory_need(bool with_fields) const {
    const double array_bytes = static_cast<double>(array_size()) * sizeof(double);
    const double share =
        static_cast<double>(box_.size()) / static_cast<double>(Box{{}, grid().cells}.size());
    const double fields = static_cast<double>(arrays()) * array_bytes +
                          std::ceil(share * static_cast<double>(plan_.memory_over_ranks));
    // Reading a field takes two arrays more.
    return 2 * array_bytes + static_cast<double>(plan_.memory_per_rank) +
           (with_fields ? fields : 0);
  }

  /// A file's own volume or mask may use names that only the run's input defined.
  void check_recorded_expressions() const {
    const io::FileGrid& saved = archive_.grid();
    for (const auto& [key, text] : {std::pair{"volume", saved.volume}, {"mask", saved.mask}}) {
      if (text.empty() || input_.root()["grid"][key]) continue;
      const std::set<std::string> unknown = service_.dependencies(text).undefined;
      if (unknown.empty()) continue;
      throw InputError(
          fmt::format("'{}' records the {} {}, and the input does not define {}; define that as "
                      "the run did, or give another grid.{}",
                      detail::printable(files_[0]), key, detail::quote(text),
                      detail::quote(*unknown.begin()), key));
    }
  }

  void define() {
    const Entry root = input_.root();
    Traits traits;
    if (root["model"])
      traits = make_model(root, settings_.mesh, inventory_.offered(root), Backend::cpu)->traits();
    const Names stored = inventory_.stored(root, traits);
    for (const std::string& name : stored) {
      const io::Placement& placement = placements_[name] = archive_.placement(name);
      for (int axis = 0; axis < 3; ++axis)
        most_extra_[axis] |= placement.location[axis] == Place::centre ? 0 : 1;
      const Entry section = root[root["datasets"][name] ? "datasets" : "initial"];
      blaming(section.is_mapping() ? section[name] : section,
              [&] { service_.add_field(name, std::span<const View>(), placement.location); });
      // A dataset replaces the input's derived field of that name. But if the model has the name
      // too, the definition stays, so that it is refused as in a run.
      if (std::ranges::count(traits.fields, name) +
              std::ranges::count(traits.derived, name, &Formula::name) ==
          0)
        input_.omit_field(name);
    }
    if (root["model"]) add_formulas(service_, traits, root["model"]["name"].text(), stored);
    input_.configure(service_);
  }

  /// A snapshot of release 0.2 does not record its coordinates. That release stepped only Cartesian
  /// grids, so the doubt is about runs of no steps. A run's own input settles it too.
  void check_coordinates_are_known() const {
    const Entry root = input_.root();
    if (!archive_.grid().is_old_snapshot || archive_.states().back().step != 0) return;
    if (root["grid"]["coordinates"] || (root["model"] && root["grid"]["cells"])) return;
    root["grid"]["coordinates"].fail(fmt::format(
        "'{}' is a snapshot of release 0.2, which does not record whether its grid is cartesian, "
        "cylindrical or spherical; say so here, and give grid.volume too if the run had one",
        detail::printable(files_[0])));
  }

  void mark_missing_cells() {
    bool any = false;
    for (std::size_t i = 0; i < plan_.fields.size(); ++i) {
      if (archive_.has_missing(i)) service_.set_fill_value(plan_.fields[i], missing_cell);
      any |= archive_.has_missing(i);
    }
    if (any) plan_ = service_.plan();
  }

  void allocate() {
    blaming(input_.root()["grid"]["cells"], [&] {
      detail::ComputeNode(comm_).check_memory(memory_need(machine_->memory() == Memory::host));
    });
    together(comm_, [&] { storage_ = machine_->allocate(arrays() * array_size()); });
    service_.set_blocks({&box_, 1});
    // The service also wants a view, with all its faces, of each field that no diagnostic reads.
    // Any array will do for those.
    for (const auto& [name, placement] : placements_) {
      Box box = box_;
      for (int axis = 0; axis < 3 && box_.size() > 0; ++axis) {
        box.cells[axis] += placement.location[axis] == Place::centre ? 0 : 1;
        box.first[axis] -= placement.location[axis] == Place::upper_face ? 1 : 0;
      }
      service_.set_field(name, dense_view(machine_->memory(), array(0), box));
    }
    for (std::size_t i = 0; i < plan_.fields.size(); ++i)
      service_.set_field(plan_.fields[i], dense_view(machine_->memory(), array(i), box_of(i)));
  }

  /// In these two, `field` is an index into plan_.fields.
  [[nodiscard]] double* array(std::size_t field) const {
    return storage_.get() + field * array_size();
  }
  [[nodiscard]] Box box_of(std::size_t field) const {
    return with_end_faces(box_, placements_.at(plan_.fields[field]).extra);
  }

  /// The copies are queued behind the last sample, which reads the same arrays.
  void load(std::size_t row) {
    try {
      for (std::size_t i = 0; i < plan_.fields.size(); ++i) {
        const std::vector<double> values = archive_.read(archive_.states()[row], i, box_of(i));
        machine_->copy(values.data(), array(i), std::ssize(values));
        machine_->wait();
      }
    } catch (const InputError& error) {
      if (row == 0) throw;
      service_.close();
      throw Error(fmt::format("{}; the rows before it are saved", error.what()));
    }
  }

  MPI_Comm comm_;
  Input input_;
  Names files_;
  Inventory inventory_;
  Archive archive_;
  Settings settings_;
  Options options_;
  Box box_;
  std::unique_ptr<Machine> machine_;
  Machine::Array storage_;
  Service service_;                                  ///< Destroyed before the arrays that it reads.
  std::map<std::string, io::Placement> placements_;  ///< For every stored field.
  Index3 most_extra_{};  ///< 1 along each axis on whose faces any stored field lies.
  PlanSummary plan_;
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

#include "solver/analysis/archive.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iomanip>
#include <limits>
#include <sstream>
#include <tuple>

#include "io/fields/datasets/file_grid.hpp"
#include "io/fields/datasets/objects.hpp"
#include "io/fields/mesh_record.hpp"
#include "io/fields/saved_fields.hpp"
#include "io/hdf5/files.hpp"
#include "onepass/collective.hpp"
#include "reductions/base/notice.hpp"
#include "solver/input/setup.hpp"

namespace onepass::solver {
namespace {

/// A field with one face for each cell lacks the last, which only a periodic axis can supply.
void check_end_faces(const Mesh& mesh, const io::Placement& placement) {
  for (int axis = 0; axis < 3; ++axis) {
    const Place place = placement.location[axis];
    if (place == Place::centre || placement.extra[axis] == 1) continue;
    if (mesh.geometry.periodic && mesh.periodic(axis)) continue;
    throw Error(fmt::format(
        "it lies on the {0} faces, and lacks the one at the {1} end; save that face too, or give "
        "grid.periodic if {0} is periodic",
        axis_names[axis], place == Place::lower_face ? "upper" : "lower"));
  }
}

void write_state(std::ostream& text, const SavedState& state) {
  text << std::setprecision(std::numeric_limits<double>::max_digits10) << state.file << ' '
       << state.index << ' ' << state.step.has_value() << ' ' << state.step.value_or(0) << ' '
       << state.time.has_value() << ' ' << state.time.value_or(0) << ' '
       << std::quoted(state.iteration) << std::quoted(state.units.text)
       << std::quoted(state.units.calendar) << std::quoted(state.unreadable);
}

bool read_state(std::istream& text, SavedState& state) {
  bool has_step = false;
  bool has_time = false;
  text >> state.file >> state.index >> has_step >> state.step.emplace() >> has_time >>
      state.time.emplace() >> std::quoted(state.iteration) >> std::quoted(state.units.text) >>
      std::quoted(state.units.calendar) >> std::quoted(state.unreadable);
  if (!has_step) state.step.reset();
  if (!has_time) state.time.reset();
  return !text.fail();
}

void use_common_units(std::vector<SavedState>& states, const std::vector<std::string>& files) {
  std::vector<SavedState*> timed;
  for (SavedState& state : states) {
    if (state.time) timed.push_back(&state);
  }
  const auto other = std::ranges::find_if(
      timed, [&](const SavedState* state) { return state->units != timed[0]->units; });
  if (other == timed.end()) return;

  const auto describe = [&](const SavedState& state) {
    const io::Units& units = state.units;
    return fmt::format(
        "'{}' has times {}{}", detail::printable(files[state.file]),
        units.text.empty() ? "without units" : "in " + detail::quote(units.text),
        units.calendar.empty() ? "" : " of the calendar " + detail::quote(units.calendar));
  };
  std::vector<io::TimeScale> scales;
  for (const SavedState* state : timed) {
    const std::optional<io::TimeScale> scale = io::time_scale(state->units);
    if (!scale || (!scales.empty() && scale->calendar != scales[0].calendar)) {
      throw InputError(fmt::format(
          "{}, and {}, which cannot be compared; save the files with the same units of time",
          describe(*timed[0]), describe(state == timed[0] ? **other : *state)));
    }
    scales.push_back(*scale);
  }
  const auto earliest = std::ranges::min_element(scales, {}, [](const io::TimeScale& scale) {
    return std::tuple(scale.day, scale.second, scale.seconds);
  });
  const io::Units common = timed[earliest - scales.begin()]->units;
  for (std::size_t i = 0; i < timed.size(); ++i) {
    if (timed[i]->units != common) timed[i]->time = earliest->from(scales[i], *timed[i]->time);
    timed[i]->units = common;
  }
}

/// Says which states take their position for a time or a step, where a user may not expect it.
void explain_positions(const std::vector<SavedState>& states, const std::vector<std::string>& files,
                       bool has_time_functions, bool speaks) {
  const auto name_of = [&](const SavedState& state) {
    return detail::printable(files[state.file]);
  };
  const auto has_time = [](const SavedState& state) { return state.time.has_value(); };
  const auto timed = std::ranges::find_if(states, has_time);
  const auto untimed = std::ranges::find_if_not(states, has_time);
  if (has_time_functions && timed != states.end() && untimed != states.end()) {
    throw InputError(fmt::format(
        "'{}' has a time and '{}' has none, so time functions cannot run over both; give that file "
        "a number as its attribute 'time', or leave it out",
        name_of(*timed), name_of(*untimed)));
  }
  if (!speaks) return;
  bool explained = false;
  for (const SavedState& state : states) {
    if (state.unreadable.empty() ||
        (state.unreadable == "step" ? state.step.has_value() : has_time(state)))
      continue;
    explained = true;
    detail::notice(fmt::format(
        "the attribute '{}' of '{}' is no number, so its position in the list stands for it",
        state.unreadable, name_of(state)));
  }
  if (!explained && untimed != states.end() && (has_time_functions || timed != states.end())) {
    detail::notice(fmt::format("'{}' gives no time, so its position in the list stands for one",
                               name_of(*untimed)));
  }
}

/// Collective. The states of all ranks, in the order of the ranks.
std::vector<SavedState> gather_states(MPI_Comm comm, const std::vector<SavedState>& own) {
  std::ostringstream written;
  for (const SavedState& state : own) write_state(written, state);
  std::vector<SavedState> all;
  for (int rank = 0; rank < ranks_in(comm); ++rank) {
    std::string text = rank == rank_in(comm) ? written.str() : "";
    broadcast(comm, text, rank);
    std::istringstream received(text);
    for (SavedState state; read_state(received, state);) all.push_back(state);
  }
  return all;
}

/// Converts the times to the units of the file with the earliest reference date, and sorts the
/// states by time. A state without a time or a step gets its position in the list instead, which a
/// rank that `speaks` announces. Throws InputError if times cannot be compared, or if the input has
/// time functions and only some of the states have times, or two have the same time.
void put_in_order(std::vector<SavedState>& states, const std::vector<std::string>& files,
                  bool has_time_functions, bool speaks) {
  use_common_units(states, files);
  explain_positions(states, files, has_time_functions, speaks);
  // Sorting by step first orders the states that have no time, or equal times.
  if (std::ranges::all_of(states, [](const SavedState& state) { return state.step.has_value(); }))
    std::ranges::stable_sort(states, {}, &SavedState::step);
  for (std::size_t i = 0; i < states.size(); ++i)
    states[i].time = states[i].time.value_or(static_cast<double>(i));
  std::ranges::stable_sort(states, {}, &SavedState::time);
  for (std::int64_t i = 0; i < std::ssize(states); ++i) states[i].step = states[i].step.value_or(i);
  const auto twice = std::ranges::adjacent_find(states, {}, &SavedState::time);
  if (!has_time_functions || twice == states.end()) return;
  throw InputError(fmt::format(
      "'{}' and '{}' both have the time {}, so time functions cannot run over both; leave one of "
      "the two out",
      detail::printable(files[twice[0].file]), detail::printable(files[twice[1].file]),
      *twice->time));
}

}  // namespace

Archive::Archive(MPI_Comm comm, const Entry& root, const Names& files, const Inventory& inventory)
    : comm_(comm), files_(files), datasets_(root["datasets"]), hints_(read_grid_hints(root)) {
  Names wanted;
  for (const std::string& field : inventory.mentioned(root)) wanted.push_back(dataset_of(field));
  together(comm, [&] {
    grid_ = io::saved_grid(files[0], wanted, hints_);
    // If the grid is unknown because a field cannot be read, that is the fault to report.
    if (!grid_.cells && !hints_.cells && !wanted.empty())
      static_cast<void>(io::Dataset(files[0], wanted[0], hints_, grid_.iteration));
  });
}

std::string Archive::dataset_of(const std::string& field) const {
  return datasets_[field] ? datasets_[field].text() : field;
}

io::Placement Archive::placement(const std::string& field) const {
  try {
    return io::place_on(grid_, io::Dataset(files_[0], dataset_of(field), hints_, grid_.iteration));
  } catch (const Error&) {
    return {};  // If a diagnostic reads the field, scan() reports the fault.
  }
}

void Archive::scan(const Mesh& mesh, const PlanSummary& plan) {
  fields_ = plan.fields;
  has_missing_.assign(fields_.size(), 0);
  for (const std::string& field : fields_) placements_.push_back(placement(field));
  // Each rank takes consecutive files, so that the first fault in the list is the one reported.
  const auto start = [&](int rank) { return files_.size() * rank / ranks_in(comm_); };
  std::vector<SavedState> own;
  together(comm_, [&] {
    for (std::size_t i = start(rank_in(comm_)); i < start(rank_in(comm_) + 1); ++i) {
      for (const std::string& output : plan.outputs) {
        if (!detail::same_file(files_[i], output)) continue;
        throw InputError(detail::quote(files_[i]) +
                         " is used twice: it is to be analysed, and is also an output");
      }
      scan_file(mesh, i, own);
    }
  });
  MPI_Allreduce(MPI_IN_PLACE, has_missing_.data(), static_cast<int>(has_missing_.size()), MPI_INT,
                MPI_MAX, comm_);
  states_ = gather_states(comm_, own);
  put_in_order(states_, files_, plan.has_time_functions, rank_in(comm_) == 0);
}

void Archive::scan_file(const Mesh& mesh, std::size_t file, std::vector<SavedState>& states) {
  io::with_saved_file(files_[file], [&](hid_t opened) {
    std::vector<std::string> iterations = io::iterations_of(opened);
    // If the input gives each field's whole path, it has chosen one iteration.
    const auto is_whole_path = [&](const std::string& field) {
      return io::find_dataset(opened, dataset_of(field)).has_value();
    };
    if (!fields_.empty() && std::ranges::all_of(fields_, is_whole_path)) iterations = {""};
    for (const std::string& iteration : iterations) {
      const io::Times times = scan_fields(mesh, files_[file], opened, iteration);
      for (std::int64_t i = 0; i < times.count; ++i) {
        states.push_back({file, iteration, i, times.step, {}, times.units, times.unreadable});
        if (!times.values.empty()) states.back().time = times.values[i];
      }
    }
    io::FileGrid recorded{.file = files_[file], .cells = mesh.grid.cells};
    io::read_mesh_record(opened, recorded);
    io::check_agreement(mesh, recorded);
  });
}

io::Times Archive::scan_fields(const Mesh& mesh, const std::string& file, hid_t opened,
                               const std::string& iteration) {
  std::optional<io::Times> times;
  bool has_dimension = false;
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    const io::Dataset dataset(file, dataset_of(fields_[i]), hints_, iteration);
    has_missing_[i] |= dataset.expects_missing() ? 1 : 0;
    // A field without a time dimension, such as the depth of the sea, serves all times.
    const io::Times own = dataset.times();
    dataset.guard([&] {
      static_cast<void>(io::place_on(grid_, dataset));
      io::check_agreement(mesh, dataset, placements_[i]);
      check_end_faces(mesh, placements_[i]);
      if (has_dimension && dataset.has(io::time_axis) &&
          (own.count != times->count || own.values != times->values || own.units != times->units)) {
        throw Error("its times differ from those of another field; analyse the two separately");
      }
    });
    if (!times || dataset.has(io::time_axis)) times = own;
    has_dimension |= dataset.has(io::time_axis);
  }
  if (times) return *times;
  // No field is read, so the one that gave the grid gives the times too.
  if (!iteration.empty() || grid_.field.empty() || !io::find_dataset(opened, grid_.field))
    return io::times_of(*io::find_group(opened, iteration.empty() ? "/" : iteration), file);
  return io::Dataset(file, grid_.field, hints_).times();
}

std::vector<double> Archive::read(const SavedState& state, std::size_t field, const Box& box) {
  std::vector<double> values;
  together(comm_, [&] {
    if (open_.empty() || open_place_ != std::pair(state.file, state.iteration)) {
      open_.clear();
      open_place_ = {state.file, state.iteration};
      for (const std::string& name : fields_)
        open_.emplace_back(files_[state.file], dataset_of(name), hints_, state.iteration);
    }
    const io::Dataset& saved = open_[field];
    values = saved.read(box, saved.has(io::time_axis) ? state.index : 0,
                        has_missing(field) ? std::optional(missing_cell) : std::nullopt);
  });
  open_[field].verify(comm_, box, values);
  return values;
}

}  // namespace onepass::solver

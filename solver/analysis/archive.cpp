#include "solver/analysis/archive.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/fields/datasets/file_grid.hpp"
#include "io/fields/datasets/objects.hpp"
#include "io/fields/mesh_record.hpp"
#include "io/fields/saved_fields.hpp"
#include "io/hdf5/files.hpp"
#include "onepass/collective.hpp"
#include "reductions/base/text.hpp"
#include "solver/input/mesh_input.hpp"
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
  int ranks = 0;
  MPI_Comm_size(comm_, &ranks);
  // Each rank takes consecutive files, so that the first fault in the list is the one reported.
  const auto start = [&](int rank) { return files_.size() * rank / ranks; };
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

#include "solver/input/initial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "io/fields/datasets/file_grid.hpp"
#include "io/fields/field_file.hpp"
#include "io/fields/saved_fields.hpp"
#include "onepass/collective.hpp"
#include "solver/input/setup.hpp"

namespace onepass::solver {
namespace {

bool names_a_file(const Entry& initial) {
  return initial && !initial.is_mapping() && !initial.is_list();
}

/// Opens a dataset that must have one value at the centre of each cell. Its coordinates give only
/// its direction along each axis, so the run's domain may differ from the file's.
io::Dataset open_initial(const std::string& file, const std::string& dataset, const Index3& cells) {
  const io::GridHints hints{cells, {true, true, true}};
  io::Dataset field(file, dataset, hints);
  const io::FileGrid grid = io::saved_grid(file, {dataset}, hints);
  field.guard([&] {
    if (const std::int64_t times = field.along(io::time_axis).size; times != 1)
      throw Error(fmt::format("it has {} times; save a single time", times));
    field.check_sizes(cells);
    if (io::place_on(grid, field).location != Location{}) {
      throw Error(
          "it lies on the faces of the file's cells, and the solver keeps its fields at the "
          "centres; interpolate it to those");
    }
  });
  return field;
}

}  // namespace

Names initial_names(MPI_Comm comm, const Entry& initial, const std::string& checkpoint) {
  Names names;
  if (!names_a_file(initial)) {
    for (const Entry& entry : initial.members()) names.push_back(entry.key());
    return names;
  }
  return from_rank_0(comm, [&] {
    std::error_code ignored;
    const bool resumes = std::filesystem::exists(checkpoint, ignored);
    // "u:1" is more likely a mapping that lacks a space than a file, and members() says so.
    if (initial.text().find(':') != std::string::npos && !resumes &&
        !std::filesystem::exists(initial.text(), ignored)) {
      static_cast<void>(initial.members());
    }
    std::set<std::string> saved =
        resumes ? io::saved_names(checkpoint)
                : blaming(initial, [&] { return io::saved_names(initial.text()); });
    for (const std::string axis : axis_names) saved.erase(axis + "_faces");
    if (saved.empty()) initial.fail("the file holds no fields");
    return Names(saved.begin(), saved.end());
  });
}

InitialState::InitialState(MPI_Comm comm, Input& input, const Mesh& mesh, const Model& model)
    : comm_(comm),
      model_(model),
      section_(input.root()["initial"]),
      is_whole_state_(names_a_file(section_)),
      formulas_(MPI_COMM_SELF, mesh.grid) {
  if (is_whole_state_) {
    const std::string file = input.file_to_read(section_);
    for (const std::string& field : model.traits().fields)
      sources_.push_back({section_, {}, file, field});
    return;
  }
  formulas_.set_geometry(mesh.geometry);
  std::vector<std::string> keys;
  for (const auto& key : model.traits().initial) keys.push_back(key.first);
  section_.allow_only(keys);
  for (const auto& [key, otherwise] : model.traits().initial) {
    Source source{section_[key], otherwise, "", ""};
    if (source.entry.is_mapping()) {
      source.entry.allow_only({"file", "dataset"});
      source.file = input.file_to_read(source.entry["file"]);
      source.dataset = source.entry["dataset"] ? source.entry["dataset"].text() : key;
      formulas_.add_field(key);
    } else {
      if (source.entry || otherwise.empty()) source.expression = source.entry.expression();
      formulas_.add_derived_field(key, source.expression);
      source.expression.text = key;
    }
    sources_.push_back(std::move(source));
  }
  input.define(formulas_);
  // The volume and the mask may use any field of the model.
  if (!mesh.geometry.volume.empty() || !mesh.geometry.mask.empty()) {
    std::vector<std::string> names = model.traits().fields;
    for (const Formula& field : model.traits().derived) names.push_back(field.name);
    for (const std::string& name : names) {
      if (!formulas_.defines(name)) formulas_.add_field(name);
    }
  }
  for (const Source& source : sources_) {
    if (source.file.empty()) formulas_.tabulate(source.expression, {}, {});
  }
}

std::vector<double> InitialState::values(const Source& source, const Box& box) {
  std::vector<double> values;
  if (source.file.empty()) {
    together(comm_, [&] {
      values.resize(box.size());
      formulas_.tabulate(source.expression, box, values);
    });
    return values;
  }
  blaming(source.entry, [&] {
    std::optional<io::Dataset> saved;
    together(comm_, [&] {
      saved = open_initial(source.file, source.dataset, formulas_.grid().cells);
      values = saved->read(box);
    });
    if (is_whole_state_) saved->verify(comm_, box, values);
  });
  return values;
}

Names InitialState::files() const {
  Names files;
  for (const Source& source : sources_) {
    if (!source.file.empty()) files.push_back(source.file);
  }
  return files;
}

void InitialState::check_files() const {
  together(comm_, [&] {
    for (const Source& source : sources_) {
      if (source.file.empty()) continue;
      blaming(source.entry,
              [&] { open_initial(source.file, source.dataset, formulas_.grid().cells); });
    }
  });
}

void InitialState::fill(Solution& solution) {
  check_files();
  // The model converts all fields of a system together, such as the density and the velocity.
  std::vector<std::vector<double>> system(is_whole_state_ ? 1 : model_.traits().components);
  const auto check_finite = [&](std::size_t first) {
    for (std::size_t i = 0; i < system.size(); ++i) {
      const Source& source = sources_[first + i];
      const auto cell = io::first_not_finite(comm_, formulas_.grid(), solution.box(), system[i]);
      const std::string what = is_whole_state_ ? "field '" + source.dataset + "'" : "it";
      if (cell) source.entry.fail(what + " is not finite in cell " + *cell);
    }
  };
  for (std::size_t first = 0; first < sources_.size(); first += system.size()) {
    for (std::size_t i = 0; i < system.size(); ++i)
      system[i] = values(sources_[first + i], solution.box());
    check_finite(first);
    together(comm_, [&] {
      if (!is_whole_state_) blaming(section_, [&] { model_.to_stored(system); });
      for (std::size_t i = 0; i < system.size(); ++i) solution.set(first + i, system[i]);
    });
    if (!is_whole_state_) check_finite(first);
  }
}

}  // namespace onepass::solver

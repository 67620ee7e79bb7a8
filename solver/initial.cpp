#include "solver/initial.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "onepass/collective.hpp"
#include "reductions/base/text.hpp"
#include "solver/datasets/dataset.hpp"
#include "solver/field_file.hpp"

namespace onepass::solver {

InitialState::InitialState(MPI_Comm comm, Input& input, const Mesh& mesh, const Model& model)
    : comm_(comm),
      model_(model),
      section_(input.root()["initial"]),
      formulas_(MPI_COMM_SELF, mesh.grid) {
  formulas_.set_geometry(mesh.geometry);
  std::vector<std::string> keys;
  for (const auto& key : model.traits().initial) keys.push_back(key.first);
  section_.allow_only(keys);
  input.define(formulas_);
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
  if (!mesh.geometry.volume.empty()) {  // It may use any field of the model.
    std::vector<std::string> names = model.traits().fields;
    for (const Formula& field : model.traits().derived) names.push_back(field.name);
    for (const std::string& name : names) {
      if (std::ranges::find(keys, name) == keys.end()) formulas_.add_field(name);
    }
  }
  for (const Source& source : sources_) {
    if (source.file.empty()) values(source, {});
  }
}

std::vector<double> InitialState::values(const Source& source, const Box& box) {
  if (source.file.empty()) {
    std::vector<double> values(box.size());
    formulas_.tabulate(source.expression, box, values);
    return values;
  }
  try {
    return Dataset(source.file, source.dataset, formulas_.grid().cells).read(box);
  } catch (const Error& error) {
    source.entry.fail(fmt::format("cannot read {} of '{}': {}", detail::quote(source.dataset),
                                  source.file, error.what()));
  }
}

void InitialState::check_files() {
  together(comm_, [&] {
    for (const Source& source : sources_) {
      if (!source.file.empty()) values(source, {});
    }
  });
}

void InitialState::fill(Solution& solution) {
  const std::size_t components = model_.traits().components;
  std::vector<std::vector<double>> system(components);
  const auto check_finite = [&](std::size_t first) {
    for (std::size_t i = 0; i < components; ++i) {
      if (const auto cell = first_not_finite(comm_, formulas_.grid(), solution.box(), system[i])) {
        sources_[first + i].entry.fail("it is not finite in cell " + *cell);
      }
    }
  };
  for (std::size_t first = 0; first < sources_.size(); first += components) {
    together(comm_, [&] {
      for (std::size_t i = 0; i < components; ++i)
        system[i] = values(sources_[first + i], solution.box());
    });
    check_finite(first);
    together(comm_, [&] {
      try {
        model_.to_stored(system);
      } catch (const InputError& error) {
        section_.fail(error.what());
      }
      for (std::size_t i = 0; i < components; ++i) solution.set(first + i, system[i]);
    });
    check_finite(first);
  }
}

}  // namespace onepass::solver

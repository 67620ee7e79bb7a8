#include "io/fields/saved_fields.hpp"

#include <fmt/core.h>

#include "io/fields/datasets/attributes.hpp"
#include "io/fields/datasets/opening.hpp"
#include "io/fields/datasets/openpmd.hpp"
#include "io/fields/field_file.hpp"
#include "onepass/error.hpp"
#include "onepass/expression.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::io {
namespace {

/// A broken link counts too, so that the attempt to read it can say what is wrong.
bool has_dataset(hid_t parent, const std::string& name) {
  return H5Lexists(parent, name.c_str(), H5P_DEFAULT) > 0 && !find_group(parent, name);
}

/// The names of the datasets in all the groups that find_saved() searches.
std::set<std::string> dataset_names(hid_t file) {
  std::set<std::string> names;
  for (const std::string& place :
       {std::string("/"), std::string("/fields"), first_iteration(file)}) {
    const auto group = find_group(file, place);
    if (!group) continue;
    for (const std::string& name : hdf5::names_in(*group)) {
      if (has_dataset(*group, name)) names.insert(name);
    }
  }
  return names;
}

/// The checksum of a checkpoint's field. In other files, that attribute may mean something else.
std::optional<std::int64_t> recorded_checksum(hid_t file, hid_t dataset) {
  if (!has_attribute(file, "clock.carry") || !has_attribute(dataset, "checksum")) return {};
  const hdf5::Value sum = hdf5::read_attributes(dataset)["checksum"];
  return std::holds_alternative<std::int64_t>(sum) ? std::get<std::int64_t>(sum) : 0;
}

/// Whether the expression language gives a name a meaning of its own, as it does x, dt and not.
bool is_in_language(const std::string& name) {
  try {
    return is_name(name) && dependencies(name).undefined.empty();
  } catch (const InputError&) {
    return true;  // An operator is no expression by itself.
  }
}

}  // namespace

void with_saved_file(const std::string& file, const std::function<void(hid_t)>& work) {
  try {
    const hdf5::Quiet quiet;
    work(open_any_file(file));
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    throw InputError(fmt::format("cannot read '{}': {}", printable(file), error.what()));
  }
}

std::set<std::string> saved_names(const std::string& file) {
  constexpr std::size_t longest_name = 200;
  std::set<std::string> names;
  with_saved_file(file, [&](hid_t opened) { names = dataset_names(opened); });
  std::erase_if(names, [](const std::string& name) {
    return !is_name(name) || name.size() > longest_name || is_in_language(name);
  });
  return names;
}

std::set<std::string> hidden_names(const std::string& file) {
  static const std::set<std::string> coordinates{"x", "y", "z", "ix", "iy", "iz", "t"};
  std::set<std::string> names;
  with_saved_file(file, [&](hid_t opened) {
    for (const std::string& name : dataset_names(opened)) {
      if (!is_in_language(name)) continue;
      const auto dataset = find_dataset(opened, find_saved(opened, name, first_iteration(opened)));
      if (dataset && !(coordinates.contains(name) && is_coordinate(*dataset))) names.insert(name);
    }
  });
  return names;
}

std::string find_saved(hid_t file, const std::string& dataset, const std::string& iteration) {
  for (const std::string& place : {std::string(), std::string("/fields/"), iteration}) {
    if (has_dataset(file, place + dataset)) return place + dataset;
  }
  return dataset;
}

FileGrid saved_grid(const std::string& file, const std::vector<std::string>& wanted,
                    const GridHints& hints) {
  FileGrid grid;
  with_saved_file(file, [&](hid_t opened) {
    const std::string iteration = first_iteration(opened);
    const auto paths_of = [&](const auto& datasets) {
      std::vector<std::string> paths;
      for (const std::string& dataset : datasets) {
        const std::string path = find_saved(opened, dataset, iteration);
        paths.push_back(path.starts_with('/') ? path : "/" + path);
      }
      return paths;
    };
    grid = describe_grid(file, paths_of(wanted), paths_of(dataset_names(opened)), hints);
  });
  return grid;
}

SavedField::SavedField(std::string file, const std::string& dataset, const GridHints& hints,
                       const std::string& iteration)
    : file_(std::move(file)), path_(dataset) {
  guard([&] {
    const hdf5::Handle opened = open_any_file(file_);
    path_ = find_saved(opened, dataset, iteration);
    checksum_ = recorded_checksum(opened, dataset_.emplace(file_, path_, hints).id());
  });
}

void SavedField::guard(const std::function<void()>& work) const {
  try {
    const hdf5::Quiet quiet;
    work();
  } catch (const Error& error) {
    throw InputError(
        fmt::format("cannot read {} of '{}': {}", quote(path_), printable(file_), error.what()));
  }
}

std::vector<double> SavedField::read(const Box& box, std::int64_t time,
                                     std::optional<double> fill) const {
  std::vector<double> values;
  guard([&] { values = dataset_->read(box, time, fill); });
  return values;
}

void SavedField::verify(MPI_Comm comm, const Grid& grid, const Box& box,
                        const std::vector<double>& values) const {
  if (!checksum_ || *checksum_ == field_checksum(comm, grid.cells, box, values)) return;
  guard([] {
    throw Error(
        "it fails its checksum, so it is damaged; if it was changed on purpose, delete its "
        "attribute 'checksum'");
  });
}

}  // namespace onepass::detail::io

#include "io/fields/saved_fields.hpp"

#include <fmt/core.h>

#include "io/fields/datasets/dimensions.hpp"
#include "io/fields/datasets/objects.hpp"
#include "io/fields/mesh_record.hpp"
#include "onepass/error.hpp"
#include "onepass/expression.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::io {
namespace {

/// A broken link counts too, so that the attempt to read it can say what is wrong.
bool has_dataset(hid_t parent, const std::string& name) {
  return H5Lexists(parent, name.c_str(), H5P_DEFAULT) > 0 && !find_group(parent, name);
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
    const hdf5::Handle opened = open_any_file(file);
    if (has_attribute(opened, refinement_attribute))
      throw Error("it is a snapshot of a refined grid, and only fields of one level can be read");
    work(opened);
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    throw InputError(fmt::format("cannot read '{}': {}", printable(file), error.what()));
  }
}

std::vector<std::string> iterations_of(hid_t file) {
  const auto data = find_group(file, "/data");
  std::string meshes = attribute_text(file, "meshesPath");
  if (!has_attribute(file, "openPMD") || !data || meshes.empty()) return {""};
  if (!meshes.ends_with('/')) meshes += '/';
  std::vector<std::string> groups;
  for (const std::string& iteration : hdf5::names_in(*data)) {
    const std::string path = fmt::format("/data/{}/{}", iteration, meshes);
    if (find_group(file, path)) groups.push_back(path);
  }
  return groups.empty() ? std::vector<std::string>{""} : groups;
}

std::set<std::string> dataset_names(hid_t file) {
  std::set<std::string> names;
  for (const std::string& place :
       {std::string("/"), std::string("/fields"), iterations_of(file)[0]}) {
    const auto group = find_group(file, place);
    if (!group) continue;
    for (const std::string& name : hdf5::names_in(*group)) {
      if (has_dataset(*group, name)) names.insert(name);
    }
  }
  return names;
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
    const std::string iteration = iterations_of(opened)[0];
    std::set<std::string> auxiliary;
    for (const std::string& name : dataset_names(opened)) {
      const auto dataset = find_dataset(opened, find_saved(opened, name, iteration));
      if (!dataset) continue;
      if (is_in_language(name) && !(coordinates.contains(name) && is_coordinate(*dataset)))
        names.insert(name);
      for (const auto& [other, listed] : listed_coordinates(*dataset)) {
        if (coordinates.contains(other) && hdf5::shape_of(listed).size() == 1)
          auxiliary.insert(other);
      }
    }
    for (const std::string& name : auxiliary) names.erase(name);
  });
  return names;
}

std::string find_saved(hid_t file, const std::string& dataset, const std::string& iteration) {
  for (const std::string& place : {std::string(), std::string("/fields/"), iteration}) {
    if (has_dataset(file, place + dataset)) return place + dataset;
  }
  return dataset;
}

}  // namespace onepass::detail::io

#include "io/fields/datasets/openpmd.hpp"

#include <fmt/core.h>

#include "io/fields/datasets/attributes.hpp"
#include "io/fields/datasets/opening.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::io {

std::vector<std::string> openpmd_iterations(hid_t file) {
  if (!has_attribute(file, "openPMD")) return {};
  const auto data = find_group(file, "/data");
  std::string meshes = attribute_text(file, "meshesPath");
  if (!data || meshes.empty()) return {};
  if (!meshes.ends_with('/')) meshes += '/';
  std::vector<std::string> groups;
  for (const std::string& iteration : hdf5::names_in(*data)) {
    const std::string path = fmt::format("/data/{}/{}", iteration, meshes);
    if (find_group(file, path)) groups.push_back(path);
  }
  return groups;
}

std::string first_iteration(hid_t file) {
  const std::vector<std::string> iterations = openpmd_iterations(file);
  return iterations.empty() ? "" : iterations[0];
}

void describe_openpmd_mesh(hid_t dataset, std::vector<Dimension>& dimensions) {
  // A vector's components are datasets in a group, which has the attributes that they share.
  const auto group = find_group(dataset, group_of(path_of(dataset)));
  const hid_t record = has_attribute(dataset, "axisLabels") || !group ? dataset : hid_t{*group};
  const std::vector<std::string> labels = attribute_texts(record, "axisLabels");
  if (labels.empty()) return;
  if (const std::string geometry = attribute_text(record, "geometry");
      !geometry.empty() && geometry != "cartesian") {
    throw Error(fmt::format(
        "its openPMD geometry is {}, and only 'cartesian' is read; save it on a Cartesian grid",
        quote(geometry)));
  }
  const std::size_t rank = dimensions.size();
  const auto unfit = [&](const char* name) {
    return Error(
        fmt::format("it has {} dimensions, and its {} has not one entry for each", rank, name));
  };
  const auto numbers = [&](hid_t object, const char* name, double otherwise) {
    std::vector<double> values = attribute_numbers(object, name);
    if (values.size() <= 1) values.resize(rank, values.empty() ? otherwise : double{values[0]});
    if (values.size() != rank) throw unfit(name);
    return values;
  };
  if (labels.size() != rank) throw unfit("axisLabels");
  const std::vector<double> spacing = numbers(record, "gridSpacing", 0);
  const std::vector<double> offset = numbers(record, "gridGlobalOffset", 0);
  const std::vector<double> unit = numbers(record, "gridUnitSI", 1);
  const std::vector<double> position = numbers(dataset, "position", 0.5);
  const bool fortran = attribute_word(record, "dataOrder") == "f";
  for (std::size_t i = 0; i < rank; ++i) {
    Dimension& dimension = dimensions[fortran ? rank - 1 - i : i];
    dimension = {dimension.size};
    name_dimension(dimension, labels[i]);
    if (spacing[i] == 0) continue;
    const auto at = [&](double cells) { return (offset[i] + cells * spacing[i]) * unit[i]; };
    for (std::int64_t j = 0; j < dimension.size; ++j)
      dimension.points.push_back(at(static_cast<double>(j) + position[i]));
    // Each entry stands for a cell around it, unless the file also has entries between these.
    for (std::int64_t j = 0; j <= dimension.size; ++j)
      dimension.faces.push_back(at(static_cast<double>(j) + (position[i] - 0.5)));
    dimension.centring = position[i] == 0.5 ? Centring::stated_centres : Centring::stated_faces;
  }
}

}  // namespace onepass::detail::io

#include "solver/datasets/mesh_record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "solver/datasets/attributes.hpp"
#include "solver/datasets/storage.hpp"

namespace onepass::solver {
namespace {

/// Of a text such as "[1, 2.5, 3]".
template <class T>
std::optional<std::array<T, 3>> recorded_triple(hid_t file, const char* name) {
  std::string text = attribute_text(file, name);
  std::ranges::replace_if(
      text, [](char c) { return c == '[' || c == ',' || c == ']'; }, ' ');
  std::istringstream words(text);
  std::array<T, 3> values{};
  if (words >> std::boolalpha >> values[0] >> values[1] >> values[2]) return values;
  return std::nullopt;
}

/// A checkpoint's fields have no coordinates. It has the corners of the box, and also the lists
/// /x and /x_faces unless the grid is uniform and periodic.
void read_checkpoint_axes(hid_t file, FileGrid& grid) {
  const auto lower = recorded_triple<double>(file, "grid.lower");
  const auto upper = recorded_triple<double>(file, "grid.upper");
  if (!lower || !upper) return;
  const Mesh box{{*grid.cells, *lower, *upper}, {}};
  for (int axis = 0; axis < 3; ++axis) {
    FileAxis& saved = grid.axes[axis] = {};
    const std::string name = axis_names[axis];
    if (const auto centres = find_dataset(file, name)) saved.centres = read_unpacked(*centres);
    if (const auto faces = find_dataset(file, name + "_faces")) saved.faces = read_unpacked(*faces);
    const std::int64_t cells = box.grid.cells[axis];
    if (std::ssize(saved.centres) == cells && std::ssize(saved.faces) == cells + 1) continue;
    saved = {};
    for (std::int64_t i = 0; i <= cells; ++i) saved.faces.push_back(box.face(axis, i));
  }
}

}  // namespace

detail::hdf5::Properties mesh_record(const Mesh& mesh) {
  detail::hdf5::Properties record{
      {"grid.cells", fmt::format("[{}]", fmt::join(mesh.grid.cells, ", "))},
      {"grid.order", std::to_string(mesh.grid.order)}};
  for (const auto& [name, text] : mesh.identity()) record[name] = text;
  if (!mesh.geometry.volume.empty()) record[volume_attribute] = mesh.geometry.volume;
  return record;
}

void read_mesh_record(hid_t file, FileGrid& grid) {
  const std::vector<double> order = attribute_numbers(file, "grid.order");
  if (order.size() != 1 || !(order[0] >= 2 && order[0] <= 8)) return;
  // The checkpoint of a uniform, periodic and Cartesian grid leaves these attributes out.
  const auto recorded = [&, plain = Mesh{}.identity()](const std::string& name) {
    return has_attribute(file, name.c_str()) ? attribute_text(file, name.c_str()) : plain.at(name);
  };
  const auto* const coordinates = std::ranges::find(coordinate_names, recorded("grid.coordinates"));
  if (coordinates != coordinate_names.end())
    grid.coordinates = static_cast<Coordinates>(coordinates - coordinate_names.begin());
  grid.order = static_cast<int>(order[0]);
  grid.volume = attribute_text(file, volume_attribute);
  if (const std::string quoted = recorded("grid.volume");
      grid.volume.empty() && quoted.starts_with('\''))
    grid.volume = quoted.substr(1, quoted.size() - 2);

  if (recorded_triple<std::int64_t>(file, "grid.cells") != grid.cells) return;
  grid.periodic =
      recorded_triple<bool>(file, "grid.periodic").value_or(std::array{true, true, true});
  read_checkpoint_axes(file, grid);
  for (int axis = 0; axis < 3; ++axis) {
    const std::string name = axis_names[axis];
    grid.axes[axis].had_faces = recorded("grid.faces." + name) != left_out;
    grid.axes[axis].had_centres = recorded("grid.centres." + name) != left_out;
  }
}

}  // namespace onepass::solver

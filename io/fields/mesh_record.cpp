#include "io/fields/mesh_record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <sstream>

#include "io/fields/datasets/objects.hpp"
#include "io/fields/datasets/packing.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::io {
namespace {

/// What geometry_record() has for a key that the input does not give.
constexpr const char* left_out = "left out";

std::string summary_of(const std::vector<double>& points) {
  if (points.empty()) return left_out;
  std::uint64_t hash = 0;
  for (const double point : points) hash = hash_of(std::bit_cast<std::uint64_t>(point + 0.0), hash);
  return fmt::format("from {} to {} (hash {:016x})", points.front() + 0.0, points.back() + 0.0,
                     hash);
}

/// Reads an attribute whose text is a list of three, such as "[1, 2.5, 3]".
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
  const Mesh box({*grid.cells, *lower, *upper});
  for (int axis = 0; axis < 3; ++axis) {
    FileAxis& saved = grid.axes[axis] = {};
    const std::string name = axis_names[axis];
    if (const auto centres = find_dataset(file, name)) saved.centres = read_unpacked(*centres);
    if (const auto faces = find_dataset(file, name + "_faces")) saved.faces = read_unpacked(*faces);
    const std::int64_t cells = box.grid.cells[axis];
    if (std::ssize(saved.centres) == cells && std::ssize(saved.faces) == cells + 1) continue;
    saved = {};
    for (std::int64_t i = 0; i <= cells; ++i) saved.faces.push_back(box.exact_face(axis, i));
  }
}

}  // namespace

bool is_plain(const Mesh& mesh) {
  for (int axis = 0; axis < 3; ++axis) {
    if (!mesh.periodic(axis) || mesh.lists_points(axis)) return false;
  }
  return mesh.geometry.coordinates == Coordinates::cartesian && mesh.geometry.volume.empty();
}

std::map<std::string, std::string> geometry_record(const Geometry& geometry) {
  const auto periodic = geometry.periodic.value_or(std::array{true, true, true});
  std::string volume = printable(geometry.volume);
  std::erase(volume, ' ');
  std::map<std::string, std::string> keys{
      {"grid.periodic", fmt::format("[{}]", fmt::join(periodic, ", "))},
      {"grid.coordinates", coordinate_names[static_cast<int>(geometry.coordinates)]},
      {"grid.volume", volume.empty() ? left_out : "'" + volume + "'"}};
  for (int axis = 0; axis < 3; ++axis) {
    keys[std::string("grid.faces.") + axis_names[axis]] = summary_of(geometry.faces[axis]);
    keys[std::string("grid.centres.") + axis_names[axis]] = summary_of(geometry.centres[axis]);
  }
  return keys;
}

hdf5::Properties mesh_record(const Mesh& mesh) {
  hdf5::Properties record{{"grid.cells", fmt::format("[{}]", fmt::join(mesh.grid.cells, ", "))},
                          {"grid.order", std::to_string(mesh.grid.order)}};
  for (const auto& [name, text] : geometry_record(mesh.geometry)) record[name] = text;
  if (!mesh.geometry.volume.empty()) record[volume_attribute] = mesh.geometry.volume;
  if (!mesh.geometry.mask.empty()) record[mask_attribute] = mesh.geometry.mask;
  std::vector<std::string> ratios;
  ratios.reserve(mesh.geometry.refinement.size());
  for (const Index3& ratio : mesh.geometry.refinement)
    ratios.push_back(fmt::format("[{}]", fmt::join(ratio, ", ")));
  if (mesh.refined()) record[refinement_attribute] = fmt::format("[{}]", fmt::join(ratios, ", "));
  return record;
}

void read_mesh_record(hid_t file, FileGrid& grid) {
  const std::vector<double> order = attribute_numbers(file, "grid.order");
  grid.is_old_snapshot =
      order.empty() && has_attribute(file, "run_id") && has_attribute(file, "closing");
  if (order.size() != 1 || !(order[0] >= 2 && order[0] <= 8)) return;
  // The checkpoint of a uniform, periodic and Cartesian grid leaves these attributes out.
  const auto recorded = [&, plain = geometry_record({})](const std::string& name) {
    return has_attribute(file, name.c_str()) ? attribute_text(file, name.c_str()) : plain.at(name);
  };
  const auto* const coordinates = std::ranges::find(coordinate_names, recorded("grid.coordinates"));
  if (coordinates != coordinate_names.end())
    grid.coordinates = static_cast<Coordinates>(coordinates - coordinate_names.begin());
  grid.order = static_cast<int>(order[0]);
  grid.mask = attribute_text(file, mask_attribute);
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

}  // namespace onepass::detail::io

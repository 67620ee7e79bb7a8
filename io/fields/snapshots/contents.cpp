#include "io/fields/snapshots/contents.hpp"

#include <fmt/format.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "io/fields/datasets/objects.hpp"
#include "io/fields/field_file.hpp"
#include "io/fields/field_writer.hpp"
#include "io/fields/mesh_record.hpp"
#include "onepass/version.hpp"

namespace onepass::detail::io {
namespace {

constexpr const char* table_of_boxes = "boxes";

hid_t stored_type(const SnapshotContents& snapshot) {
  return snapshot.single_precision ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
}

/// Gives each box a group with its faces, and with a virtual dataset for each field that shows the
/// box's values as [nz, ny, nx]. Not all of ParaView's readers can take a part of a dataset.
void show_boxes(hid_t file, const Mesh& mesh, const SnapshotContents& snapshot,
                std::span<const PlacedBox> boxes) {
  std::set<std::int64_t> levels;
  std::map<std::array<std::int64_t, 4>, std::string> known_faces;
  for (std::size_t row = 0; row < boxes.size(); ++row) {
    const auto& [level, box, start] = boxes[row];
    if (levels.insert(level).second) create_group(file, fmt::format("level_{}", level));
    const std::string path = group_of_box(boxes[row], row);
    const hdf5::Handle group = create_group(file, path);
    const Index3 ratio = mesh.level(static_cast<int>(level)).ratio;
    for (int axis = 0; axis < 3; ++axis) {
      const std::string name = fmt::format("{}_faces", axis_names[axis]);
      const auto [known, is_new] = known_faces.try_emplace(
          {level, axis, box.first[axis], box.cells[axis]}, fmt::format("{}/{}", path, name));
      if (!is_new) {
        hdf5::check(H5Lcreate_hard(file, known->second.c_str(), group, name.c_str(), H5P_DEFAULT,
                                   H5P_DEFAULT));
        continue;
      }
      std::vector<double> faces;
      for (std::int64_t i = 0; i <= box.cells[axis]; ++i)
        faces.push_back(mesh.face(axis, box.first[axis] + i, ratio[axis]));
      write_scale(group, name, faces);
    }
    const auto first = static_cast<hsize_t>(start);
    const auto count = static_cast<hsize_t>(box.size());
    const hdf5::Handle source = hdf5::space_of({first + count});
    hdf5::check(H5Sselect_hyperslab(source, H5S_SELECT_SET, &first, nullptr, &count, nullptr));
    const hdf5::Handle space = hdf5::space_of(in_file_order(box.cells));
    for (const std::string& field : snapshot.fields) {
      const hdf5::Handle creation(H5Pcreate(H5P_DATASET_CREATE));
      hdf5::check(
          H5Pset_virtual(creation, space, ".", dataset_of(snapshot, field).c_str(), source));
      hdf5::Handle(H5Dcreate2(group, field.c_str(), stored_type(snapshot), space, H5P_DEFAULT,
                              creation, H5P_DEFAULT))
          .close();
    }
  }
}

std::string bounds_of(const Snapshot::Field& field) { return field.name + "_time_bounds"; }

bool has_periods(hid_t object) {
  const auto scale = find_dataset(object, "/time_bound");
  return scale && H5DSis_scale(*scale) > 0;
}

/// Writes the time as a scalar coordinate, and the ends of each averaged field's period, as a
/// series does. They are the bounds of the time if all are alike. It writes nothing if a field has
/// a name that they need.
void write_periods(hid_t file, const SnapshotContents& snapshot,
                   std::span<const Snapshot::Field> fields) {
  std::vector<const Snapshot::Field*> averaged;
  std::set<std::string> names{"time", "time_bound"};
  for (const Snapshot::Field& field : fields) {
    if (field.period) names.insert(bounds_of(*averaged.emplace_back(&field)));
  }
  const auto collides = [&](const std::string& name) { return names.contains(name); };
  if (averaged.empty() || std::ranges::any_of(snapshot.fields, collides)) return;

  const hdf5::Handle ends = write_scale(file, "time_bound", std::array{0.0, 1.0});
  hdf5::write_attribute(ends, "long_name", "0: start, 1: end");
  std::set<std::array<double, 2>> periods;
  for (const Snapshot::Field* field : averaged) {
    const std::array period{field->period->start, field->period->end};
    const hdf5::Handle bounds = hdf5::create_dataset(file, bounds_of(*field), H5T_IEEE_F64LE, {2});
    hdf5::write(bounds, {0}, {2}, H5T_NATIVE_DOUBLE, period.data());
    hdf5::check(H5DSattach_scale(bounds, ends, 0));
    periods.insert(period);
  }
  const hdf5::Handle time = hdf5::create_dataset(file, "time", H5T_IEEE_F64LE, {});
  hdf5::check(H5Dwrite(time, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, &snapshot.time));
  hdf5::write_attribute(time, "axis", "T");
  if (periods.size() == 1) hdf5::write_attribute(time, "bounds", bounds_of(*averaged[0]));
}

/// Says that NaN stands for the cells that no block holds.
void mark_gaps(hid_t dataset) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const hdf5::Handle attribute(H5Acreate2(dataset, "_FillValue", hdf5::Handle(H5Dget_type(dataset)),
                                          hdf5::space_of({1}), H5P_DEFAULT, H5P_DEFAULT));
  hdf5::check(H5Awrite(attribute, H5T_NATIVE_DOUBLE, &nan));
}

}  // namespace

std::string dataset_of(const SnapshotContents& snapshot, const std::string& field) {
  return (snapshot.refined ? "/values/" : "/") + field;
}

void describe_snapshot(hid_t file, const Mesh& mesh, const std::string& run_id,
                       const SnapshotContents& snapshot, std::span<const Snapshot::Field> fields,
                       std::span<const PlacedBox> boxes) {
  hdf5::Properties root{{"step", snapshot.step},
                        {"time", snapshot.time},
                        {"version", std::string(version)},
                        {"run_id", run_id},
                        {"closing", std::int64_t{snapshot.closing ? 1 : 0}},
                        {"type", snapshot.single_precision ? "float32" : "float64"},
                        {"fields", fmt::format("{}", fmt::join(snapshot.fields, " "))}};
  root.merge(mesh_record(mesh));
  for (const auto& [name, value] : root) hdf5::write_attribute(file, name, value);
  write_axes(file, mesh);
  write_periods(file, snapshot, fields);
  if (!snapshot.refined) return;
  write_boxes(file, table_of_boxes, boxes);
  create_group(file, "values");
  show_boxes(file, mesh, snapshot, boxes);
}

void describe_field(hid_t dataset, const Mesh& mesh, const Snapshot::Field& field) {
  hdf5::write_attribute(dataset, "expression", field.value.text);
  if (field.period && !field.period->cell_methods.empty())
    hdf5::write_attribute(dataset, "cell_methods", field.period->cell_methods);
  if (field.period && has_periods(dataset)) {
    hdf5::write_attribute(dataset, "coordinates", "time");
    hdf5::write_attribute(dataset, "time_bounds", bounds_of(field));
  }
  if (mesh.refined()) return;
  if (mesh.grid.partial) mark_gaps(dataset);
  // From these scales xarray takes its coordinates.
  for (unsigned axis = 0; axis < 3; ++axis) {
    const hdf5::Handle centres(
        H5Dopen2(dataset, fmt::format("/{}", axis_names[axis]).c_str(), H5P_DEFAULT));
    hdf5::check(H5DSattach_scale(dataset, centres, 2 - axis));
  }
}

std::optional<SnapshotContents> read_contents(const std::string& path, const std::string& run_id,
                                              std::int64_t step) {
  try {
    const hdf5::Properties root = hdf5::read_attributes(hdf5::open_file(path));
    if (std::get<std::string>(root.at("run_id")) != run_id ||
        std::get<std::int64_t>(root.at("step")) != step) {
      return std::nullopt;
    }
    return SnapshotContents{step,
                            std::get<double>(root.at("time")),
                            std::get<std::int64_t>(root.at("closing")) != 0,
                            std::get<std::string>(root.at("type")) == "float32",
                            root.contains(refinement_attribute),
                            split_at_spaces(std::get<std::string>(root.at("fields")))};
  } catch (const std::exception&) {
    return std::nullopt;  // A file that cannot be read is not ours to replace.
  }
}

std::vector<PlacedBox> read_snapshot_boxes(const std::string& path) {
  return read_boxes(hdf5::open_file(path), table_of_boxes);
}

}  // namespace onepass::detail::io

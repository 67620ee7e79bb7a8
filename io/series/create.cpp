// Creates an empty series. All datasets are made at once, since none may be added to a file that
// has readers.

#include <fmt/format.h>
#include <hdf5_hl.h>

#include <algorithm>
#include <cstddef>

#include "io/series/file.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {
namespace {

using hdf5::check;
using hdf5::Handle;

/// The most that a chunk holds, unless one row has more. Each chunk costs a write and an index
/// entry, while the last one takes its full size on disk however few rows it has.
constexpr std::size_t chunk_values = 4096;
constexpr std::size_t most_chunk_rows = 512;

/// Joins datasets to their dimension scales. H5DSattach_scale() would rewrite a scale's list for
/// each dataset, which takes quadratic time and fails after some 5,000.
class Dimensions {
 public:
  explicit Dimensions(hid_t file) : file_(file) {}

  void attach(hid_t dataset, const std::vector<std::string>& scales) {
    const hobj_ref_t self = reference(dataset, ".");
    std::vector<hvl_t> list;
    for (const std::string& name : scales) {
      const auto [scale, added] = scales_.try_emplace(name);
      if (added) scale->second.self = reference(file_, name);
      scale->second.users.push_back({self, static_cast<int>(list.size())});
      list.push_back({1, &scale->second.self});
    }
    put(dataset, DIMENSION_LIST, Handle(H5Tvlen_create(H5T_STD_REF_OBJ)), list);
  }

  void finish() const {
    const Handle type(H5Tcreate(H5T_COMPOUND, sizeof(User)));
    check(H5Tinsert(type, "dataset", offsetof(User, dataset), H5T_STD_REF_OBJ));
    check(H5Tinsert(type, "dimension", offsetof(User, dimension), H5T_NATIVE_INT));
    for (const auto& [name, scale] : scales_) {
      put(Handle(H5Dopen2(file_, name.c_str(), H5P_DEFAULT)), REFERENCE_LIST, type, scale.users);
    }
  }

 private:
  struct User {
    hobj_ref_t dataset;
    int dimension;
    int padding = 0;
  };
  struct Used {
    hobj_ref_t self = 0;
    std::vector<User> users;
  };

  static hobj_ref_t reference(hid_t parent, const std::string& name) {
    hobj_ref_t made = 0;
    check(H5Rcreate(&made, parent, name.c_str(), H5R_OBJECT, -1));
    return made;
  }

  template <class T>
  static void put(hid_t object, const char* name, hid_t type, const std::vector<T>& values) {
    const Handle attribute(
        H5Acreate2(object, name, type, hdf5::space_of({values.size()}), H5P_DEFAULT, H5P_DEFAULT));
    check(H5Awrite(attribute, type, values.data()));
  }

  hid_t file_;
  std::map<std::string, Used> scales_;
};

/// Takes a Column or a Scale.
hid_t file_type(const auto& of) {
  if (encoding_of(of.attributes) == Encoding::uint64) return H5T_STD_U64LE;
  return of.integer ? H5T_STD_I64LE : H5T_IEEE_F64LE;
}

void write_attributes(hid_t object, const Attributes& attributes) {
  for (const auto& [name, value] : attributes) hdf5::write_attribute(object, name, value);
}

Handle create_column(hid_t file, const Column& column, const hdf5::Shape& row = {}) {
  const hdf5::Shape empty = shape_for(row, 0);
  const auto rank = static_cast<int>(empty.size());
  const Handle space(H5Screate_simple(rank, empty.data(), shape_for(row, H5S_UNLIMITED).data()));
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_chunk(creation, rank, shape_for(row, chunk_rows(column)).data()));
  // A row is then a whole chunk. HDF5 would first fill a buffer of its own, and copy the row there.
  if (chunk_rows(column) == 1) check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  check(H5Pset_obj_track_times(creation, false));
  Handle dataset(H5Dcreate2(file, column.name.c_str(), file_type(column), space, H5P_DEFAULT,
                            creation, H5P_DEFAULT));
  write_attributes(dataset, column.attributes);
  return dataset;
}

}  // namespace

std::vector<hdf5::Shape> row_shapes(const Layout& layout) {
  std::map<std::string_view, std::size_t> lengths;
  for (const Scale& scale : layout.scales) lengths[scale.name] = scale.values.size();
  std::vector<hdf5::Shape> shapes;
  for (const Column& column : layout.columns) {
    hdf5::Shape& shape = shapes.emplace_back();
    if (column.dimensions.size() <= 1) {
      shape.assign(column.dimensions.size(), column.width);
      continue;
    }
    std::size_t entries = 1;
    for (const std::string& name : column.dimensions) {
      entries *= shape.emplace_back(lengths[name]);
    }
    if (entries != column.width) {
      throw Error(fmt::format("{} has {} values, but its scales have {}", quote(column.name),
                              column.width, fmt::join(shape, " x ")));
    }
  }
  return shapes;
}

hdf5::Shape shape_for(hdf5::Shape row, hsize_t rows) {
  row.insert(row.begin(), rows);
  return row;
}

hdf5::Shape corner_for(const hdf5::Shape& row, hsize_t first) {
  return shape_for(hdf5::Shape(row.size()), first);
}

std::size_t chunk_rows(const Column& column) {
  return std::clamp<std::size_t>(chunk_values / column.width, 1, most_chunk_rows);
}

void create_series(Storage& storage, const Layout& layout, const hdf5::Properties& properties) {
  Handle file = hdf5::create_file(storage);
  for (const auto& [name, value] : properties) hdf5::write_attribute(file, name, value);
  Dimensions dimensions(file);
  Column time = time_column();
  if (!layout.time_bounds.empty()) time.attributes["bounds"] = layout.time_bounds;
  check(H5DSset_scale(create_column(file, time), "time"));
  dimensions.attach(create_column(file, step_column()), {"time"});
  for (const Scale& scale : layout.scales) {
    const hdf5::Shape shape{scale.values.size()};
    const Handle dataset = hdf5::create_dataset(file, scale.name, file_type(scale), shape);
    hdf5::write(dataset, {0}, shape, memory_type(encoding_of(scale.attributes)),
                scale.values.data());
    write_attributes(dataset, scale.attributes);
    if (scale.dimension.empty()) {
      check(H5DSset_scale(dataset, scale.name.c_str()));
    } else {
      dimensions.attach(dataset, {scale.dimension});
    }
    storage.check();
  }
  const std::vector<hdf5::Shape> shapes = row_shapes(layout);
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    std::vector<std::string> scales = layout.columns[i].dimensions;
    scales.insert(scales.begin(), "time");
    dimensions.attach(create_column(file, layout.columns[i], shapes[i]), scales);
    storage.check();
  }
  dimensions.finish();
  file.close();
  storage.check();
}

}  // namespace onepass::detail

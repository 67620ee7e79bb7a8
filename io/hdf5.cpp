#include "io/hdf5.hpp"

#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::hdf5 {
namespace {

Handle file_access() {
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
#if H5_VERSION_GE(1, 10, 7)
  check(H5Pset_file_locking(access, false, true));
#endif
  // Without a chunk cache, values reach the file as they are written, before any header counts
  // them.
  check(H5Pset_cache(access, 0, 1, 0, 1));
  return access;
}

Handle string_type() {
  Handle type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  return type;
}

Handle space_of(const Shape& shape) {
  return Handle(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
}

Handle selection(hid_t dataset, const Shape& first, const Shape& count) {
  Handle space(H5Dget_space(dataset));
  if (H5Sget_simple_extent_ndims(space) != std::ssize(count)) {
    throw Error("a dataset has the wrong number of dimensions");
  }
  check(H5Sselect_hyperslab(space, H5S_SELECT_SET, first.data(), nullptr, count.data(), nullptr));
  return space;
}

template <class Info>
herr_t collect_name(hid_t /*parent*/, const char* name, const Info* /*info*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

}  // namespace

Quiet::Quiet() {
  H5Eget_auto2(H5E_DEFAULT, &handler_, &data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Quiet::~Quiet() { H5Eset_auto2(H5E_DEFAULT, handler_, data_); }

void check(std::int64_t status) {
  if (status >= 0) return;
  std::string cause = "HDF5 failed";
  const auto innermost = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, innermost, &cause);
  // A failed system call is described at length, with the system's own words in the middle.
  constexpr std::string_view marker = "error message = '";
  if (const std::size_t at = cause.find(marker); at != std::string::npos) {
    cause.erase(0, at + marker.size());
    cause = cause.substr(0, cause.find('\''));
  }
  throw Error(cause == "file signature not found" ? "it is not an HDF5 file" : printable(cause));
}

Handle::~Handle() {
  if (id_ < 0) return;
  const Quiet quiet;
  H5Idec_ref(id_);
}

void Handle::close() {
  if (id_ >= 0) check(H5Idec_ref(std::exchange(id_, -1)));
}

Handle create_file(const std::string& path) {
  const Handle creation(H5Pcreate(H5P_FILE_CREATE));
  check(H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
  return Handle(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, file_access()));
}

Handle open_file(const std::string& path, unsigned flags) {
  const Handle access = file_access();
  // The bounds limit what is written; a file from elsewhere may be newer.
  if ((flags & H5F_ACC_RDWR) == 0) {
    check(H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST));
    check(H5Pset_cache(access, 0, 521, std::size_t{1} << 20U, 1));
  }
  // A reader retries a torn header with ever longer sleeps; this bounds them at a few seconds.
  if ((flags & H5F_ACC_SWMR_READ) != 0) check(H5Pset_metadata_read_attempts(access, 32));
  return Handle(H5Fopen(path.c_str(), flags, access));
}

Handle create_dataset(hid_t parent, const std::string& name, hid_t type, const Shape& shape) {
  return Handle(H5Dcreate2(parent, name.c_str(), type, space_of(shape), H5P_DEFAULT, H5P_DEFAULT,
                           H5P_DEFAULT));
}

Shape shape_of(hid_t dataset) {
  const Handle space(H5Dget_space(dataset));
  const int rank = H5Sget_simple_extent_ndims(space);
  check(rank);
  Shape shape(rank);
  check(H5Sget_simple_extent_dims(space, shape.data(), nullptr));
  return shape;
}

std::vector<std::string> names_in(hid_t group) {
  std::vector<std::string> names;
  if (H5Literate(group, H5_INDEX_CRT_ORDER, H5_ITER_INC, nullptr, collect_name, &names) < 0) {
    check(H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name, &names));
  }
  return names;
}

void read(hid_t dataset, const Shape& first, const Shape& count, hid_t type, void* out) {
  check(
      H5Dread(dataset, type, space_of(count), selection(dataset, first, count), H5P_DEFAULT, out));
}

void write(hid_t dataset, const Shape& first, const Shape& count, hid_t type, const void* values) {
  check(H5Dwrite(dataset, type, space_of(count), selection(dataset, first, count), H5P_DEFAULT,
                 values));
}

void write_attribute(hid_t object, const std::string& name, const Value& value) {
  const auto put = [&](hid_t type, const void* data) {
    const Handle space(H5Screate(H5S_SCALAR));
    const Handle attribute(H5Acreate2(object, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT));
    check(H5Awrite(attribute, type, data));
  };
  if (const auto* text = std::get_if<std::string>(&value)) {
    const char* characters = text->c_str();
    put(string_type(), static_cast<const void*>(&characters));
  } else if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    put(H5T_NATIVE_INT64, integer);
  } else {
    put(H5T_NATIVE_DOUBLE, &std::get<double>(value));
  }
}

Properties read_attributes(hid_t object) {
  std::vector<std::string> names;
  check(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name, &names));
  Properties properties;
  for (const std::string& name : names) {
    const Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT));
    const Handle type(H5Aget_type(attribute));
    if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1) continue;
    if (H5Tget_class(type) == H5T_INTEGER) {
      check(H5Aread(attribute, H5T_NATIVE_INT64, &properties[name].emplace<std::int64_t>()));
    } else if (H5Tget_class(type) == H5T_FLOAT) {
      check(H5Aread(attribute, H5T_NATIVE_DOUBLE, &properties[name].emplace<double>()));
    } else if (H5Tis_variable_str(type) > 0) {
      char* text = nullptr;
      check(H5Aread(attribute, type, static_cast<void*>(&text)));
      properties[name] = std::string(text == nullptr ? "" : text);
      H5free_memory(text);
    }
  }
  return properties;
}

}  // namespace onepass::detail::hdf5

#include "io/hdf5/hdf5.hpp"

#include "onepass/error.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail::hdf5 {
namespace {

constexpr std::size_t metadata_cache_bytes = std::size_t{1} << 19U;

/// The host's error handler and error stack, which a thread's outermost Quiet saves.
struct HostErrors {
  int depth = 0;
  hid_t stack = -1;
  unsigned second_api = 1;
  H5E_auto2_t handler = nullptr;
#ifndef H5_NO_DEPRECATED_SYMBOLS
  H5E_auto1_t first_api_handler = nullptr;
#endif
  void* data = nullptr;
};
thread_local HostErrors host_errors;

Handle file_access(unsigned flags) {
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  // The bounds limit what is written; a file from elsewhere may be newer.
  check((flags & H5F_ACC_RDWR) != 0
            ? H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110)
            : H5Pset_libver_bounds(access, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST));
#if H5_VERSION_GE(1, 10, 7)
  check(H5Pset_file_locking(access, false, true));
#endif
  return access;
}

Handle storage_access(Storage& storage, unsigned flags) {
  Handle access = file_access(flags);
  use_storage(access, storage);
  // Without a chunk cache, values reach the file as they are written, before any header counts
  // them.
  check(H5Pset_cache(access, 0, 1, 0, 1));
  // Flushing and closing take a time that grows as the square of the entries in the metadata cache.
  H5AC_cache_config_t cache{};
  cache.version = H5AC__CURR_CACHE_CONFIG_VERSION;
  check(H5Pget_mdc_config(access, &cache));
  cache.min_size = cache.initial_size = cache.max_size = metadata_cache_bytes;
  check(H5Pset_mdc_config(access, &cache));
  return access;
}

Handle string_type(std::size_t size) {
  Handle type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, size));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  return type;
}

void put_scalar(hid_t object, const std::string& name, hid_t type, const void* data) {
  const Handle space(H5Screate(H5S_SCALAR));
  const Handle attribute(H5Acreate2(object, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT));
  check(H5Awrite(attribute, type, data));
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
  HostErrors& host = host_errors;
  if (host.depth++ > 0) return;
  host.stack = H5Eget_current_stack();
  H5Eauto_is_v2(H5E_DEFAULT, &host.second_api);
#ifndef H5_NO_DEPRECATED_SYMBOLS
  if (host.second_api == 0) H5Eget_auto1(&host.first_api_handler, &host.data);
#endif
  if (host.second_api != 0) H5Eget_auto2(H5E_DEFAULT, &host.handler, &host.data);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Quiet::~Quiet() {
  HostErrors& host = host_errors;
  if (--host.depth > 0) return;
  H5Eset_auto2(H5E_DEFAULT, host.handler, host.data);
#ifndef H5_NO_DEPRECATED_SYMBOLS
  if (host.second_api == 0) H5Eset_auto1(host.first_api_handler, host.data);
#endif
  if (host.stack >= 0) H5Eset_current_stack(host.stack);
}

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

Handle::Handle(hid_t id) : id_(id), session_(session()) { check(id); }

Handle::~Handle() {
  if (id_ < 0 || session_ != session()) return;
  const Quiet quiet;
  H5Idec_ref(id_);
}

void Handle::close() {
  const hid_t id = *this;
  id_ = -1;
  if (id >= 0) check(H5Idec_ref(id));
}

bool Handle::is_open() const { return id_ >= 0 && session_ == session() && H5Iis_valid(id_) > 0; }

Handle::operator hid_t() const {
  if (id_ >= 0 && session_ != session()) throw Error("the host closed HDF5 while it was in use");
  return id_;
}

Handle create_file(Storage& storage) {
  const Handle creation(H5Pcreate(H5P_FILE_CREATE));
  check(H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
  return Handle(H5Fcreate(storage.name().c_str(), H5F_ACC_TRUNC, creation,
                          storage_access(storage, H5F_ACC_RDWR)));
}

Handle open_file(Storage& storage, unsigned flags, bool live) {
  const Handle access = storage_access(storage, flags);
  // A reader retries a torn header, with sleeps that double from 1 ns: for 4 s, or for 4 ms.
  if ((flags & H5F_ACC_SWMR_READ) != 0)
    check(H5Pset_metadata_read_attempts(access, live ? 32 : 22));
  return Handle(H5Fopen(storage.name().c_str(), flags, access));
}

Handle open_file(const std::string& path) {
  return Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, file_access(H5F_ACC_RDONLY)));
}

Handle space_of(const Shape& shape) {
  return Handle(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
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
  if (const auto* text = std::get_if<std::string>(&value)) {
    const char* characters = text->c_str();
    put_scalar(object, name, string_type(H5T_VARIABLE), static_cast<const void*>(&characters));
  } else if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    put_scalar(object, name, H5T_NATIVE_INT64, integer);
  } else {
    put_scalar(object, name, H5T_NATIVE_DOUBLE, &std::get<double>(value));
  }
}

void write_fixed_text(hid_t object, const std::string& name, const std::string& text) {
  put_scalar(object, name, string_type(text.size() + 1), text.c_str());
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
    } else if (H5Tget_class(type) == H5T_STRING) {
      std::vector<char> text(H5Tget_size(type) + 1);
      check(H5Aread(attribute, type, text.data()));
      properties[name] = std::string(text.data());
    }
  }
  return properties;
}

}  // namespace onepass::detail::hdf5

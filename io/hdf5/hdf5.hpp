#pragma once
// Owners of HDF5 handles, and the one place where HDF5's return codes are checked.

#include <hdf5.h>

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "io/hdf5/storage.hpp"

namespace onepass::detail::hdf5 {

/// Stops HDF5 from printing errors while it lives. Then it restores the host's handler, and the
/// errors that were on the host's stack.
class Quiet {
 public:
  Quiet();
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;
  ~Quiet();
};

/// Throws Error, with the cause in a few words, if a call's result is negative.
void check(std::int64_t status);

/// Counts the host's calls of H5close(). Each invalidates every id, and HDF5 then reuses the ids.
std::uint64_t session();

/// Owns an HDF5 id. After the host calls H5close(), HDF5 may give the same id to one of the host's
/// objects, so a handle from before that call is never used or closed.
class Handle {
 public:
  Handle() = default;
  explicit Handle(hid_t id);
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, -1)), session_(other.session_) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    std::swap(session_, other.session_);
    return *this;
  }
  ~Handle();

  /// Unlike the destructor, reports a failure.
  void close();
  [[nodiscard]] bool is_open() const;
  operator hid_t() const;

 private:
  hid_t id_ = -1;
  std::uint64_t session_ = 0;
};

using Shape = std::vector<hsize_t>;
using Value = std::variant<std::string, std::int64_t, double>;
using Properties = std::map<std::string, Value>;

/// Makes a file access list use the storage, through the driver in driver.cpp.
void use_storage(hid_t access, Storage& storage);
/// New files have the format of HDF5 1.10, keep their objects in order, and are never locked by
/// HDF5.
Handle create_file(Storage& storage);
/// `live` says that a writer may be at work, so a failed checksum is retried for longer.
Handle open_file(Storage& storage, unsigned flags, bool live = false);
/// For reading any file, with HDF5's own driver.
Handle open_file(const std::string& path);

Handle space_of(const Shape& shape);
Handle create_dataset(hid_t parent, const std::string& name, hid_t type, const Shape& shape);
Shape shape_of(hid_t dataset);
std::vector<std::string> names_in(hid_t group);

/// These read and write a box of a dataset, converting to or from `type`.
void read(hid_t dataset, const Shape& first, const Shape& count, hid_t type, void* out);
void write(hid_t dataset, const Shape& first, const Shape& count, hid_t type, const void* values);

void write_attribute(hid_t object, const std::string& name, const Value& value);
/// Keeps the text in the attribute itself, not in HDF5's heap of strings, which has no checksum.
void write_fixed_text(hid_t object, const std::string& name, const std::string& text);
/// The scalar attributes that are numbers or strings.
Properties read_attributes(hid_t object);

}  // namespace onepass::detail::hdf5

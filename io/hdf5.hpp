#pragma once
// Owners of HDF5 handles, and the one place where HDF5's return codes are checked.

#include <hdf5.h>

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace onepass::detail::hdf5 {

/// Stops HDF5 from printing its error stack while it lives, then restores the host's setting.
class Quiet {
 public:
  Quiet();
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;
  ~Quiet();

 private:
  H5E_auto2_t handler_ = nullptr;
  void* data_ = nullptr;
};

/// Throws Error, with the cause in a few words, if a call's result is negative.
void check(std::int64_t status);

class Handle {
 public:
  Handle() = default;
  explicit Handle(hid_t id) : id_(id) { check(id); }
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle();

  /// Unlike the destructor, reports a failure.
  void close();
  operator hid_t() const { return id_; }

 private:
  hid_t id_ = -1;
};

using Shape = std::vector<hsize_t>;
using Value = std::variant<std::string, std::int64_t, double>;
using Properties = std::map<std::string, Value>;

/// Files have the format of HDF5 1.10, keep their objects in order, and are never locked by HDF5.
Handle create_file(const std::string& path);
Handle open_file(const std::string& path, unsigned flags);

Handle create_dataset(hid_t parent, const std::string& name, hid_t type, const Shape& shape);
Shape shape_of(hid_t dataset);
std::vector<std::string> names_in(hid_t group);

/// These move a box of a dataset, converting to or from `type`.
void read(hid_t dataset, const Shape& first, const Shape& count, hid_t type, void* out);
void write(hid_t dataset, const Shape& first, const Shape& count, hid_t type, const void* values);

void write_attribute(hid_t object, const std::string& name, const Value& value);
/// The scalar attributes that are numbers or variable-length strings.
Properties read_attributes(hid_t object);

}  // namespace onepass::detail::hdf5

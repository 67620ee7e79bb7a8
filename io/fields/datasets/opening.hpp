#pragma once
// Opens the files, groups and datasets that other programs have written.

#include <optional>
#include <string>

#include "io/hdf5/hdf5.hpp"

namespace onepass::detail::io {

/// Opens a file for reading. For netCDF-3 and HDF4 files, the Error says how to convert them.
hdf5::Handle open_any_file(const std::string& file);

/// Opens a dataset after checking that all its values can be read. HDF5 itself would silently give
/// zeros for a virtual dataset's lost source, or for a short external file. Throws Error with the
/// cause, and with the cure if a filter is to blame. `level` counts the virtual datasets that led
/// to this one.
hdf5::Handle open_whole_dataset(hid_t file, const std::string& name, int level = 0);

/// These return nothing if the path leads to another kind of object, or nowhere.
std::optional<hdf5::Handle> find_group(hid_t parent, const std::string& path);
std::optional<hdf5::Handle> find_dataset(hid_t parent, const std::string& path);

/// The path by which an object was opened, and the group that holds it, as in "/" or "/flow/".
std::string path_of(hid_t object);
std::string group_of(const std::string& path);

}  // namespace onepass::detail::io

#pragma once

#include <optional>
#include <string>

#include "io/hdf5/hdf5.hpp"

namespace onepass::io {

/// For reading. Throws Error with the cause and, for another format, the way out.
detail::hdf5::Handle open_any_file(const std::string& file);

/// Opens a dataset once sure that its bytes can be had: HDF5 gives zeros, and no error, for a
/// virtual dataset's lost source or a short external file. Throws Error with the cause and, for
/// another format or a missing filter, the way out.
detail::hdf5::Handle open_whole_dataset(const std::string& file, const std::string& name);

/// Nothing if the path leads to something else, or nowhere.
std::optional<detail::hdf5::Handle> find_group(hid_t parent, const std::string& path);
std::optional<detail::hdf5::Handle> find_dataset(hid_t parent, const std::string& path);

/// The path by which an object was opened, and the group that holds it, as in "/" or "/flow/".
std::string path_of(hid_t object);
std::string group_of(const std::string& path);

}  // namespace onepass::io

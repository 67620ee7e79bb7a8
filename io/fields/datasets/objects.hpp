#pragma once
// Opens the files, groups and datasets that other programs have written, and reads their
// attributes.

#include <optional>
#include <string>
#include <vector>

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

// An attribute may be a scalar or an array, of any numeric or string type. Each function returns an
// empty result if the attribute is missing or holds something else.

bool has_attribute(hid_t object, const char* name);

/// A string that spells one number counts as that number.
std::vector<double> attribute_numbers(hid_t object, const char* name);

/// Trailing spaces and null characters are removed.
std::vector<std::string> attribute_texts(hid_t object, const char* name);
/// For an attribute that is a single string.
std::string attribute_text(hid_t object, const char* name);
/// attribute_text() in lower case.
std::string attribute_word(hid_t object, const char* name);

std::string lower_case(std::string text);
std::vector<std::string> split_at_spaces(const std::string& text);

}  // namespace onepass::detail::io

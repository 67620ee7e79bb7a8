#pragma once
// Finds fields by name in a checkpoint, a snapshot or another program's file. A field may be in the
// root group, under /fields, or among the meshes of an openPMD iteration.

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "io/hdf5/hdf5.hpp"

namespace onepass::detail::io {

/// Opens a file and passes it to `work`. Any Error becomes an InputError that names the file.
void with_saved_file(const std::string& file, const std::function<void(hid_t)>& work);

/// The group that holds each openPMD iteration's meshes, as in "/data/100/meshes/". Any other file
/// has one iteration, whose name is empty.
std::vector<std::string> iterations_of(hid_t file);
/// The names of the datasets in all the places where a field may be, in the first iteration.
std::set<std::string> dataset_names(hid_t file);
/// The path of a dataset that is given by its name or its path.
std::string find_saved(hid_t file, const std::string& dataset, const std::string& iteration);

/// The names of the file's datasets that an expression could use as fields.
std::set<std::string> saved_names(const std::string& file);
/// The datasets whose names already mean something else in an expression, such as a field called z.
/// A dataset that really is the coordinate z is left out.
std::set<std::string> hidden_names(const std::string& file);

}  // namespace onepass::detail::io

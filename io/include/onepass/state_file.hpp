#pragma once

#include <string>

#include "onepass/service.hpp"

namespace onepass {

/// Collective. Puts every row and snapshot so far on disk, and then writes the service's whole
/// state, averaged fields included, to one HDF5 file in a folder that all ranks see. The file
/// appears complete or not at all. It replaces an earlier saved state, and any other file in the
/// way is renamed.
void save_state(Service& service, const std::string& path);

/// Collective. Does what Service::restore_state() does, from such a file and on any number of
/// ranks. Throws InputError if the file is missing or damaged.
void restore_state(Service& service, const std::string& path);

}  // namespace onepass

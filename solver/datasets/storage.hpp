#pragma once

#include <string>

#include "io/hdf5.hpp"

namespace onepass::solver {

/// For reading. Throws Error with the cause and, for another format, the way out.
detail::hdf5::Handle open_any_file(const std::string& file);

/// Opens a dataset once sure that its bytes can be had: HDF5 gives zeros, and no error, for a
/// virtual dataset's lost source or a short external file. Throws Error with the cause and, for
/// another format or a missing filter, the way out.
detail::hdf5::Handle open_whole_dataset(const std::string& file, const std::string& name);

}  // namespace onepass::solver

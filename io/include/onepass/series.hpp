#pragma once

#include <memory>
#include <string>

#include "onepass/sink.hpp"

namespace onepass {

/// An HDF5 time series that others may read while it grows. A file in the way is renamed, never
/// overwritten. `input` is kept in the file as the record of what was run.
std::unique_ptr<Sink> hdf5_series(const std::string& path, const std::string& input = "");

}  // namespace onepass

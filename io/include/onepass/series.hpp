#pragma once

#include <memory>
#include <string>

#include "onepass/sink.hpp"

namespace onepass {

/// An HDF5 time series that others may read while it grows. A file in the way is renamed, never
/// overwritten, with a line on standard error. `input` is kept in the file as the record of what
/// was run.
///
/// HDF5 is called only on rank 0, from within calls to the service. Unless HDF5 was built
/// thread-safe, no other thread may be in it then. Between those calls the host may even close it.
std::unique_ptr<Sink> hdf5_series(const std::string& path, const std::string& input = "");

}  // namespace onepass

#pragma once
// The HDF5 file driver that reads and writes through a Storage.

#include <hdf5.h>

#include <cstdint>

namespace onepass::detail {

class Storage;

namespace hdf5 {

/// Makes a file access list use the storage.
void use_storage(hid_t access, Storage& storage);

/// Counts the host's calls of H5close(). Each invalidates every id, and HDF5 then reuses the ids.
std::uint64_t session();

}  // namespace hdf5
}  // namespace onepass::detail

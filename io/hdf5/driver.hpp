#pragma once
// The HDF5 file driver that reads and writes through a Storage.

#include <hdf5.h>

#include <cstdint>

namespace onepass::detail {

class Storage;

namespace hdf5 {

/// Makes a file access list use the storage.
void use_storage(hid_t access, Storage& storage);

/// Rises when a host calls H5close(), which ends every id. HDF5 then gives the same ids out again.
std::uint64_t session();

}  // namespace hdf5
}  // namespace onepass::detail

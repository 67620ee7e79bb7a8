#pragma once
// A ServiceState in a group of an HDF5 file. The bytes are the dataset `service`. Array number i is
// `arrays/i`, box after box, and the table of its boxes is `boxes/i`. Each has a checksum.

#include <functional>
#include <string>

#include "io/fields/field_writer.hpp"
#include "onepass/state.hpp"

namespace onepass::detail::io {

/// Collective. Adds the state's arrays to a file that is about to be written. Returns what its
/// `describe` must call once the group exists. `group` is empty or ends with a slash. The state
/// must last until FieldWriter::write() returns.
std::function<void(hid_t file)> add_state(const Communicator& comm, const ServiceState& state,
                                          const std::string& group, FieldWriter::File& file);

/// Collective. Reads a state, with an equal share of each array's cells for each rank. Throws an
/// InputError that reads "cannot ACTION: cause".
ServiceState read_state(MPI_Comm comm, const std::string& path, const std::string& group,
                        const std::string& action);

/// Collective. What save_state() and restore_state() do with a file.
void write_state_file(MPI_Comm comm, const ServiceState& state, const std::string& path);
ServiceState read_state_file(MPI_Comm comm, const std::string& path);

}  // namespace onepass::detail::io

#include "io/fields/state_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <list>

#include "io/fields/box_shares.hpp"
#include "io/fields/datasets/objects.hpp"
#include "io/fields/field_file.hpp"
#include "onepass/state_file.hpp"
#include "onepass/version.hpp"
#include "reductions/base/boxes.hpp"
#include "reductions/base/trace.hpp"

namespace onepass::detail::io {
namespace {

/// The root attribute that marks a file of save_state(), and its value in this release.
constexpr const char* state_mark = "state_format";
constexpr std::int64_t state_format = 1;

std::string array_path(const std::string& group, std::size_t number) {
  return fmt::format("{}arrays/{}", group, number);
}

std::string table_path(const std::string& group, std::size_t number) {
  return fmt::format("{}boxes/{}", group, number);
}

std::vector<Box> boxes_in(const StateArray& array) {
  std::vector<Box> boxes(array.pieces.size());
  std::ranges::transform(array.pieces, boxes.begin(), &View::box);
  return boxes;
}

/// Collective.
bool have_same_boxes(const Communicator& comm, const StateArray& a, const StateArray& b) {
  int same = boxes_in(a) == boxes_in(b) && a.levels == b.levels ? 1 : 0;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &same, 1, MPI_INT, MPI_MIN, comm.get()));
  return same != 0;
}

/// Reads a rank's share of an array into `values`, and returns its part of the checksum.
std::uint64_t read_share(hid_t dataset, std::span<const PlacedBox> table, int rank, int ranks,
                         StateArray& array, std::vector<double>& values) {
  std::int64_t cells = 0;
  for (const PlacedBox& row : table) cells += row.box.size();
  const auto start_of = [&](std::int64_t part) {
    return cells / ranks * part + std::min(part, cells % ranks);
  };
  values.resize(start_of(rank + 1) - start_of(rank));
  double* next = values.data();
  std::uint64_t sum = 0;
  std::int64_t before = 0;
  for (const PlacedBox& row : table) {
    const std::int64_t first = std::max<std::int64_t>(start_of(rank) - before, 0);
    const std::int64_t end = std::min(start_of(rank + 1) - before, row.box.size());
    before += row.box.size();
    if (first >= end) continue;
    hdf5::read(dataset, {static_cast<hsize_t>(row.start + first)},
               {static_cast<hsize_t>(end - first)}, H5T_NATIVE_DOUBLE, next);
    sum += checksum_from(row.start + first, {next, next + (end - first)});
    for (const Box& box : boxes_between(row.box, first, end)) {
      array.pieces.push_back(dense_view(Memory::host, next, box));
      array.levels.push_back(static_cast<int>(row.level));
      next += box.size();
    }
  }
  return sum;
}

/// The file's format, or 0 if it is not a saved state.
std::int64_t state_format_of(const std::string& path) {
  const std::vector<double> numbers = attribute_numbers(hdf5::open_file(path), state_mark);
  return numbers.size() == 1 ? static_cast<std::int64_t>(numbers[0]) : 0;
}

bool is_saved_state(const std::string& path) {
  try {
    return state_format_of(path) != 0;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::function<void(hid_t)> add_state(const Communicator& comm, const ServiceState& state,
                                     const std::string& group, FieldWriter::File& file) {
  std::vector<std::shared_ptr<BoxShares>> shares;
  for (std::size_t i = 0; i < state.arrays.size(); ++i) {
    const StateArray& array = state.arrays[i];
    shares.push_back(i > 0 && have_same_boxes(comm, array, state.arrays[i - 1])
                         ? shares.back()
                         : std::make_shared<BoxShares>(comm, boxes_in(array), array.levels));
    if (std::ranges::count(array.pieces, Memory::device, &View::memory) > 0)
      file.backend = Backend::cuda;
    file.fields.push_back(
        {array_path(group, i), shares.back(), [&array] { return array.pieces; },
         [&array](hid_t dataset) { hdf5::write_fixed_text(dataset, "name", array.name); }});
  }
  return [&state, group, shares](hid_t opened) {
    write_text(opened, group + "service", state.bytes);
    if (shares.empty()) return;
    hdf5::write_attribute(create_group(opened, group + "arrays"), "count",
                          static_cast<std::int64_t>(shares.size()));
    create_group(opened, group + "boxes");
    for (std::size_t i = 0; i < shares.size(); ++i) {
      if (i > 0 && shares[i] == shares[i - 1]) {
        hdf5::check(H5Lcreate_hard(opened, table_path(group, i - 1).c_str(), opened,
                                   table_path(group, i).c_str(), H5P_DEFAULT, H5P_DEFAULT));
      } else {
        write_boxes(opened, table_path(group, i), shares[i]->table());
      }
    }
  };
}

ServiceState read_state(MPI_Comm comm, const std::string& path, const std::string& group,
                        const std::string& action) {
  const auto memory = std::make_shared<std::list<std::vector<double>>>();
  ServiceState state{.bytes = {}, .memory = memory};
  hdf5::Handle file;
  std::vector<std::uint64_t> sums;
  attempt<InputError>(comm, action, [&] {
    file = hdf5::open_file(path);
    state.bytes = read_text(file, group + "service");
    const htri_t has_arrays = H5Lexists(file, (group + "arrays").c_str(), H5P_DEFAULT);
    hdf5::check(has_arrays);
    if (has_arrays == 0) return;
    const hdf5::Handle arrays(H5Gopen2(file, (group + "arrays").c_str(), H5P_DEFAULT));
    const auto count = std::get<std::int64_t>(hdf5::read_attributes(arrays).at("count"));
    for (std::int64_t i = 0; i < count; ++i) {
      const hdf5::Handle dataset(H5Dopen2(file, array_path(group, i).c_str(), H5P_DEFAULT));
      state.arrays.push_back({std::get<std::string>(hdf5::read_attributes(dataset).at("name"))});
      sums.push_back(read_share(dataset, read_boxes(file, table_path(group, i)), rank_in(comm),
                                ranks_in(comm), state.arrays.back(), memory->emplace_back()));
    }
  });
  // A rank may see an older file than the others do, as NFS allows.
  std::string first = fmt::format("{:x} {}", hash_of(state.bytes), sums.size());
  const std::string own = first;
  broadcast(comm, first);
  attempt<InputError>(comm, action, [&] {
    if (own != first) throw Error(fmt::format("rank {} sees another file", rank_in(comm)));
  });
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, sums.data(), static_cast<int>(sums.size()), MPI_UINT64_T,
                          MPI_SUM, comm));
  attempt<InputError>(comm, action, [&] {
    for (std::size_t i = 0; i < sums.size(); ++i) {
      expect_checksum(hdf5::Handle(H5Dopen2(file, array_path(group, i).c_str(), H5P_DEFAULT)),
                      sums[i], "'" + array_path(group, i) + "'");
    }
  });
  return state;
}

void write_state_file(MPI_Comm comm, const ServiceState& state, const std::string& path) {
  const Trace trace("onepass: saved state");
  FieldWriter writer(comm);
  FieldWriter::File file{.what = "the state " + quote(path), .claim = {}, .with_checksums = true};
  together(comm, [&] {
    if (rank_in(comm) != 0) return;
    if (path.empty()) throw InputError("a saved state needs a file name");
    const hdf5::Quiet quiet;
    file.claim = std::make_shared<Claim>(path);
    if (is_saved_state(path)) file.claim->adopt();
  });
  const auto describe_state = add_state(writer.comm(), state, "", file);
  const auto describe = [&](hid_t opened) {
    hdf5::write_attribute(opened, state_mark, state_format);
    hdf5::write_fixed_text(opened, "version", std::string(version));
    describe_state(opened);
  };
  writer.write(std::move(file), describe, nullptr);
  writer.finish();
}

ServiceState read_state_file(MPI_Comm comm, const std::string& path) {
  const std::string action = "restore the state from " + quote(path);
  attempt<InputError>(comm, action, [&] {
    const std::int64_t format = state_format_of(path);
    if (format == 0) throw Error("it is not a file that save_state wrote");
    if (format > state_format) throw Error("it is from a later release");
  });
  return read_state(comm, path, "", action);
}

}  // namespace onepass::detail::io

namespace onepass {

void save_state(Service& service, const std::string& path) {
  const ServiceState state = service.lend_state();
  detail::io::write_state_file(service.communicator(), state, path);
}

void restore_state(Service& service, const std::string& path) {
  service.restore_state(detail::io::read_state_file(service.communicator(), path));
}

}  // namespace onepass

#include "io/fields/box_shares.hpp"

#include <algorithm>
#include <numeric>

#include "io/fields/field_file.hpp"
#include "reductions/backends/interface/device.hpp"
#include "reductions/base/blocks.hpp"
#include "reductions/base/boxes.hpp"

namespace onepass::detail::io {
namespace {

constexpr int words_in_a_row = sizeof(PlacedBox) / sizeof(std::int64_t);
/// A copier counts the cells along an axis in 31 bits.
constexpr std::int64_t longest_copy = std::int64_t{1} << 30;

std::string_view bytes_of_table(std::span<const PlacedBox> table) {
  return {reinterpret_cast<const char*>(table.data()), table.size_bytes()};
}

/// Collective. Gives rank 0 the rows of all ranks.
std::vector<PlacedBox> gather_table(const Communicator& comm, const std::vector<PlacedBox>& own) {
  const int words = words_in_a_row * static_cast<int>(own.size());
  std::vector<int> counts(comm.rank() == 0 ? comm.size() : 0);
  check_mpi(MPI_Gather(&words, 1, MPI_INT, counts.data(), 1, MPI_INT, 0, comm.get()));
  std::vector<int> starts(counts.size() + 1);
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  std::vector<PlacedBox> all(starts.back() / words_in_a_row);
  check_mpi(MPI_Gatherv(own.data(), words, MPI_INT64_T, all.data(), counts.data(), starts.data(),
                        MPI_INT64_T, 0, comm.get()));
  return all;
}

}  // namespace

BoxShares::BoxShares(const Communicator& comm, std::vector<Box> boxes, std::span<const int> levels)
    : boxes_(std::move(boxes)) {
  for (const Box& box : boxes_) size += box.size();
  const std::int64_t padded = (size + share_unit - 1) / share_unit * share_unit;
  check_mpi(MPI_Scan(&padded, &first, 1, MPI_INT64_T, MPI_SUM, comm.get()));
  first -= padded;
  // A dataset gets pages of its own only if it is longer than one, and rank 0 writes all others.
  std::int64_t length =
      size == 0 ? 0 : std::max(first + size, comm.rank() > 0 ? 2 * share_unit : 0);
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &length, 1, MPI_INT64_T, MPI_MAX, comm.get()));
  shape = {static_cast<hsize_t>(length)};

  std::vector<PlacedBox> own;
  std::int64_t start = first;
  for (std::size_t i = 0; i < boxes_.size(); start += boxes_[i++].size()) {
    if (boxes_[i].size() > 0) own.push_back({levels[i], boxes_[i], start});
  }
  table_ = gather_table(comm, own);
}

void BoxShares::copy(std::span<const View> pieces, char* share, Type type, void* stream) {
  const std::vector<View> packed = packed_views(boxes_, share, type, Memory::host);
  for (const Memory memory : {Memory::device, Memory::host}) {
    std::vector<BoxCopy> copies;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      const Box& box = boxes_[i];
      for (std::int64_t at = 0; at < box.size() && pieces[i].memory == memory; at += longest_copy) {
        for (const Box& part : boxes_between(box, at, std::min(at + longest_copy, box.size())))
          copies.push_back({part_of(pieces[i], part), part_of(packed[i], part)});
      }
    }
    if (copies.empty()) continue;
    Device& device = device_for(backend_for(memory));
    const std::unique_ptr<BoxCopier> copier = device.make_copier();
    copier->assign(copies, stream);
    copier->run({}, stream);
    device.wait(stream);
  }
}

void write_boxes(hid_t parent, const std::string& name, std::span<const PlacedBox> table) {
  const hdf5::Shape shape{table.size(), words_in_a_row};
  const hdf5::Handle dataset = hdf5::create_dataset(parent, name, H5T_STD_I64LE, shape);
  if (!table.empty()) hdf5::write(dataset, {0, 0}, shape, H5T_NATIVE_INT64, table.data());
  hdf5::write_fixed_text(dataset, "columns", "level ix iy iz nx ny nz start");
  write_checksum(dataset, hash_of(bytes_of_table(table)));
}

std::vector<PlacedBox> read_boxes(hid_t parent, const std::string& name) {
  const hdf5::Handle dataset(H5Dopen2(parent, name.c_str(), H5P_DEFAULT));
  const hdf5::Shape shape = hdf5::shape_of(dataset);
  std::vector<PlacedBox> table(shape.size() == 2 && shape[1] == words_in_a_row ? shape[0] : 0);
  if (!table.empty()) hdf5::read(dataset, {0, 0}, shape, H5T_NATIVE_INT64, table.data());
  expect_checksum(dataset, hash_of(bytes_of_table(table)), "'" + name + "'");
  return table;
}

}  // namespace onepass::detail::io

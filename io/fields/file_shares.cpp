#include "io/fields/file_shares.hpp"

#include <algorithm>

#include "io/hdf5/storage.hpp"

namespace onepass::detail::io {
namespace {

/// The number of the first cell in a rank's share. The rank after the last gives the field's end.
std::int64_t start_of_share(const Index3& cells, std::int64_t rank, std::int64_t ranks) {
  constexpr std::int64_t unit = page_bytes / sizeof(float);
  const std::int64_t all = Box{{}, cells}.size();
  const std::int64_t units = (all + unit - 1) / unit;
  return std::min((units * rank + ranks - 1) / ranks * unit, all);
}

/// A share as up to five boxes: the rest of a row, the rest of a plane, whole planes, whole rows,
/// and the start of a row.
std::vector<Box> boxes_of_share(const Index3& cells, int rank, int ranks) {
  const std::int64_t end = start_of_share(cells, rank + 1, ranks);
  std::vector<Box> boxes;
  for (std::int64_t at = start_of_share(cells, rank, ranks); at < end; at += boxes.back().size()) {
    const std::int64_t row = at / cells[0];
    Box& box = boxes.emplace_back(Box{{at % cells[0], row % cells[1], row / cells[1]}, {1, 1, 1}});
    for (int axis = 0; axis < 3; ++axis) {
      box.cells[axis] = std::min(cells[axis] - box.first[axis], (end - at) / box.size());
      if (box.cells[axis] < cells[axis]) break;
    }
  }
  return boxes;
}

std::vector<Transfer> transfers_to_shares(const Decomposition& blocks, int rank, int ranks) {
  const Box own = blocks.box(rank);
  std::vector<Box> wanted = boxes_of_share(blocks.cells(), rank, ranks);
  wanted.push_back(own);
  std::vector<OwnedBlock> shares;
  for (int other = 0; other < ranks; ++other) {
    const std::vector<Box> boxes = boxes_of_share(blocks.cells(), other, ranks);
    for (std::size_t i = 0; i < boxes.size(); ++i) {
      if (other == rank || Region(own).part_of(boxes[i]).size() > 0)
        shares.push_back({.box = boxes[i], .rank = other, .position = i});
    }
  }
  return transfers_between(blocks.blocks_meeting(wanted), 0, shares, 0, rank);
}

}  // namespace

FileShares::FileShares(MPI_Comm comm, const Decomposition& blocks, Backend backend)
    : device_(device_for(backend)),
      first_(start_of_share(blocks.cells(), rank_in(comm), ranks_in(comm))),
      size_(start_of_share(blocks.cells(), rank_in(comm) + 1, ranks_in(comm)) - first_),
      boxes_(boxes_of_share(blocks.cells(), rank_in(comm), ranks_in(comm))),
      exchange_(comm, backend, transfers_to_shares(blocks, rank_in(comm), ranks_in(comm))) {
  if (exchange_.message_bytes() == 0) return;
  messages_ = device_.allocate(exchange_.message_bytes(), exchange_.message_memory(), false);
  exchange_.set_messages(messages_.get());
}

void FileShares::copy(const View& block, char* share, Type type, void* stream) {
  try {
    std::vector<View> views;
    for (const Box& box : boxes_) {
      views.push_back({.data = share,
                       .type = type,
                       .box = box,
                       .strides = {1, box.cells[0], box.cells[0] * box.cells[1]}});
      share += box.size() * size_of(type);
    }
    exchange_.point({{block.box}, {{block}}}, {boxes_, {views}}, stream);
    exchange_.begin(stream);
  } catch (...) {
    exchange_.finish(stream);
    throw;
  }
  exchange_.finish(stream);
  device_.wait(stream);
}

}  // namespace onepass::detail::io

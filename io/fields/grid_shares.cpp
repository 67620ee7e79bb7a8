#include "io/fields/grid_shares.hpp"

#include <algorithm>
#include <limits>

#include "io/fields/field_file.hpp"
#include "reductions/base/boxes.hpp"
#include "reductions/runtime/directory.hpp"

namespace onepass::detail::io {
namespace {

/// The number of the first cell in a rank's share. The rank after the last gives the field's end.
std::int64_t start_of_share(const Index3& cells, std::int64_t rank, std::int64_t ranks) {
  const std::int64_t all = Box{{}, cells}.size();
  const std::int64_t units = (all + share_unit - 1) / share_unit;
  return std::min((units * rank + ranks - 1) / ranks * share_unit, all);
}

std::vector<Box> boxes_of_share(const Index3& cells, int rank, int ranks) {
  return boxes_between({{}, cells}, start_of_share(cells, rank, ranks),
                       start_of_share(cells, rank + 1, ranks));
}

/// Collective.
std::vector<Transfer> transfers_to_shares(const Communicator& comm, const Index3& cells,
                                          const std::vector<Box>& blocks) {
  std::vector<OwnedBlock> sources;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (blocks[i].size() > 0) sources.push_back({blocks[i], 0, comm.rank(), i});
  }
  const BoxTree own(boxes_of(sources));
  std::vector<OwnedBlock> shares;
  BlocksForRanks news;
  for (int rank = 0; rank < comm.size(); ++rank) {
    const std::vector<Box> boxes = boxes_of_share(cells, rank, comm.size());
    for (std::size_t i = 0; i < boxes.size(); ++i) {
      const std::vector<std::size_t> met = own.overlapping(boxes[i]);
      if (rank == comm.rank() || !met.empty()) shares.push_back({boxes[i], 0, rank, i});
      for (const std::size_t block : met) news[rank].push_back(sources[block]);
    }
  }
  const std::vector<OwnedBlock> others = deliver_blocks(comm.get(), std::move(news), report_tag);
  sources.insert(sources.end(), others.begin(), others.end());
  put_in_order(sources);
  return transfers_between(sources, 0, shares, 0, comm.rank());
}

template <class Real>
void fill_with_nan(char* values, std::int64_t count) {
  std::fill_n(reinterpret_cast<Real*>(values), count, std::numeric_limits<Real>::quiet_NaN());
}

}  // namespace

GridShares::GridShares(const Communicator& comm, const Index3& cells,
                       const std::vector<Box>& blocks, Backend backend)
    : device_(device_for(backend)), boxes_(boxes_of_share(cells, comm.rank(), comm.size())) {
  shape = in_file_order(cells);
  first = start_of_share(cells, comm.rank(), comm.size());
  size = start_of_share(cells, comm.rank() + 1, comm.size()) - first;
  std::vector<Transfer> transfers = transfers_to_shares(comm, cells, blocks);
  std::int64_t filled = 0;
  for (const Transfer& transfer : transfers)
    filled += transfer.to.rank == comm.rank() ? Box{{}, transfer.cells}.size() : 0;
  has_gaps_ = filled < size;
  together(comm.get(), [&] {
    BoxExchange& exchange = exchange_.emplace(comm.get(), backend, std::move(transfers));
    if (exchange.message_bytes() == 0) return;
    messages_ = device_.allocate(exchange.message_bytes(), exchange.message_memory(), false);
    exchange.set_messages(messages_.get());
  });
}

void GridShares::copy(std::span<const View> pieces, char* share, Type type, void* stream) {
  try {
    if (has_gaps_)
      (type == Type::float32 ? fill_with_nan<float> : fill_with_nan<double>)(share, size);
    exchange_->point({{}, {{pieces.begin(), pieces.end()}}},
                     {{}, {packed_views(boxes_, share, type, Memory::host)}}, stream);
    exchange_->begin(stream);
  } catch (...) {
    exchange_->finish(stream);
    throw;
  }
  exchange_->finish(stream);
  device_.wait(stream);
}

}  // namespace onepass::detail::io

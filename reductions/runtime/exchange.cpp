#include "reductions/runtime/exchange.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

#include "onepass/error.hpp"
#include "reductions/base/boxes.hpp"
#include "reductions/base/trace.hpp"

#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

namespace onepass::detail {
namespace {

/// MPI counts a message's bytes in an int, so a longer one goes in parts.
constexpr std::size_t longest_message = std::size_t{1} << 30U;

/// It is empty if this MPI cannot tell.
std::optional<bool> mpi_says_it_is_cuda_aware() {
#if defined(MPIX_CUDA_AWARE_SUPPORT) || (defined(MPICH) && MPICH_NUMVERSION >= 40100000)
  if (MPIX_Query_cuda_support() == 0) return false;
  // Before version 5, Open MPI says yes even while its support is switched off.
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int length = 0;
  check_mpi(MPI_Get_library_version(version, &length));
  const std::string_view name = version;
  if (!name.starts_with("Open MPI v3.") && !name.starts_with("Open MPI v4.")) return true;
#endif
  return std::nullopt;
}

class ExchangeStep final : public Step {
 public:
  ExchangeStep(BoxExchange exchange, Domain& from, Domain& to, const Buffer& messages)
      : Step(Timing::collective),
        exchange_(std::move(exchange)),
        from_(from),
        to_(to),
        messages_(messages) {}

  void start(const Run& run) override {
    const Trace trace("onepass: exchange");
    exchange_.set_messages(messages_.data);
    try {
      if (!run.failed) exchange_.point(from_.blocks(), to_.blocks(), run.stream);
      if (!run.failed) exchange_.begin(run.stream);
    } catch (...) {
      exchange_.finish(run.stream);
      throw;
    }
    exchange_.finish(run.stream);
  }

 private:
  BoxExchange exchange_;
  Domain& from_;
  Domain& to_;
  const Buffer& messages_;
};

}  // namespace

std::vector<Transfer> transfers_between(const std::vector<OwnedBlock>& from, int from_field,
                                        const std::vector<OwnedBlock>& to, int to_field, int rank) {
  const std::span own(std::ranges::lower_bound(from, rank, {}, &OwnedBlock::rank),
                      std::ranges::upper_bound(from, rank, {}, &OwnedBlock::rank));
  const BoxTree all_sources(boxes_of(from));
  const BoxTree own_sources(boxes_of(own));
  std::vector<Transfer> transfers;
  for (const OwnedBlock& target : to) {
    const bool incoming = target.rank == rank;
    for (const std::size_t i : (incoming ? all_sources : own_sources).overlapping(target.box)) {
      const OwnedBlock& source = incoming ? from[i] : own[i];
      const Box part = Region(source.box).part_of(target.box);
      transfers.push_back({{static_cast<int>(source.rank), from_field, source.position, part.first},
                           {static_cast<int>(target.rank), to_field, target.position, part.first},
                           part.cells});
    }
  }
  return transfers;
}

bool mpi_takes_device_pointers() {
  const char* variable = std::getenv("ONEPASS_CUDA_AWARE_MPI");
  const std::string_view asked = variable == nullptr ? "" : variable;
  if (asked == "0") return false;
  if (!asked.empty() && asked != "1")
    throw InputError(fmt::format("ONEPASS_CUDA_AWARE_MPI must be 0 or 1, not '{}'", asked));
  const std::optional<bool> says = mpi_says_it_is_cuda_aware();
  if (asked == "1" && says == false)
    throw InputError("ONEPASS_CUDA_AWARE_MPI is 1, but this MPI is not CUDA-aware");
  return says.value_or(asked == "1");
}

BoxExchange::BoxExchange(MPI_Comm comm, Backend backend, std::vector<Transfer> transfers)
    : comm_(comm),
      backend_(backend),
      message_memory_(backend == Backend::cuda && mpi_takes_device_pointers() ? Memory::device
                                                                              : Memory::host),
      transfers_(std::move(transfers)),
      offsets_(transfers_.size()) {
  MPI_Comm_rank(comm, &rank_);
  // Receives come first, so that they are posted before the sends.
  std::map<std::pair<bool, int>, std::vector<std::size_t>> by_partner;
  for (std::size_t i = 0; i < transfers_.size(); ++i) {
    const int from = transfers_[i].from.rank;
    const int to = transfers_[i].to.rank;
    if (from != to) by_partner[{from == rank_, from == rank_ ? to : from}].push_back(i);
  }
  for (const auto& [partner, members] : by_partner) {
    const std::size_t start = message_bytes_;
    for (const std::size_t i : members) {
      const std::size_t bytes = Box{{}, transfers_[i].cells}.size() * size_of(transfers_[i].type);
      offsets_[i] = std::exchange(message_bytes_, message_bytes_ + (bytes + 7) / 8 * 8);
    }
    for (std::size_t offset = start; offset < message_bytes_; offset += longest_message) {
      list_of_messages_.push_back(
          {partner.second, partner.first, offset,
           static_cast<int>(std::min(longest_message, message_bytes_ - offset))});
    }
  }
  requests_.reserve(list_of_messages_.size());
}

void BoxExchange::point(const Blocks& from, const Blocks& to, void* stream) {
  const std::tuple now(from.view_version, to.view_version, messages_);
  if (pointed_at_ == now) return;
  const std::array all{&packing_, &local_, &unpacking_};
  for (Copies* copies : all) copies->list.clear();
  for (std::size_t i = 0; i < transfers_.size(); ++i) {
    const Transfer& transfer = transfers_[i];
    const auto view_at = [&](const Transfer::End& end, const Blocks& blocks) {
      const Box box{end.first, transfer.cells};
      if (end.rank == rank_) return part_of(blocks.fields[end.field][end.block], box);
      return View{.data = messages_ + offsets_[i],
                  .type = transfer.type,
                  .box = box,
                  .strides = {1, box.cells[0], box.cells[0] * box.cells[1]}};
    };
    Copies& copies = transfer.to.rank != rank_     ? packing_
                     : transfer.from.rank == rank_ ? local_
                                                   : unpacking_;
    copies.list.push_back({view_at(transfer.from, from), view_at(transfer.to, to)});
  }
  if (!packed_) packed_ = device_for(backend_).make_marker();
  for (Copies* copies : all) {
    if (!copies->copier) copies->copier = device_for(backend_).make_copier();
    copies->copier->assign(copies->list, stream);
  }
  pointed_at_ = now;
}

void BoxExchange::begin(void* stream, const Displacement& displacement) {
  if (!list_of_messages_.empty()) {
    packing_.copier->run({displacement.from, 0}, stream);
    // A GPU's messages are posted in finish(), once it has been given other work to get on with.
    backend_ == Backend::cuda ? packed_->record(stream) : post();
  }
  local_.copier->run(displacement, stream);
  begun_ = true;
}

void BoxExchange::post() {
  for (const auto& [rank, outgoing, offset, bytes] : list_of_messages_) {
    MPI_Request* request = &requests_.emplace_back();
    check_mpi(outgoing ? MPI_Isend(messages_ + offset, bytes, MPI_BYTE, rank, 0, comm_, request)
                       : MPI_Irecv(messages_ + offset, bytes, MPI_BYTE, rank, 0, comm_, request));
  }
}

void BoxExchange::finish(void* stream, const Displacement& displacement) {
  const bool begun = std::exchange(begun_, false);
  if (list_of_messages_.empty()) return;
  std::exception_ptr failure;
  try {
    if (begun) packed_->wait();
  } catch (const Error&) {
    failure = std::current_exception();
  }
  if (requests_.empty()) post();
  check_mpi(MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE));
  requests_.clear();
  if (failure) std::rethrow_exception(failure);
  if (begun) unpacking_.copier->run({0, displacement.to}, stream);
}

std::shared_ptr<Step> make_exchange(Plan& plan, const std::string& what, MPI_Comm comm,
                                    Backend backend, Domain& from, Domain& to,
                                    std::vector<Transfer> transfers,
                                    const std::vector<std::pair<int, int>>& fields) {
  BoxExchange exchange(comm, backend, std::move(transfers));
  // An empty buffer of pinned memory would still cost an allocation.
  const Memory memory =
      exchange.message_bytes() > 0 ? exchange.message_memory() : memory_of(backend);
  const Buffer& messages =
      plan.add({"messages", Lifetime::temporary, backend, memory, exchange.message_bytes()});
  Activity activity{"exchange", "of " + what};
  for (const auto& [source, destination] : fields) {
    activity.reads.push_back(from.buffer(source));
    activity.writes.push_back(to.buffer(destination));
  }
  activity.scratch = &messages;
  const auto step = std::make_shared<ExchangeStep>(std::move(exchange), from, to, messages);
  step->activities = {activity};
  return step;
}

}  // namespace onepass::detail

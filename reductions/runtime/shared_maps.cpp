#include "reductions/runtime/shared_maps.hpp"

#include <algorithm>
#include <map>

#include "onepass/collective.hpp"
#include "reductions/base/trace.hpp"
#include "reductions/runtime/directory.hpp"

namespace onepass::detail {
namespace {

/// Merges the ranks' patches into the items of the entries' owners. A rank talks only to those
/// whose entries it touches, and to those that touch its own.
class ShareStep final : public Step {
 public:
  ShareStep(CompiledPasses& compiled, std::size_t pass, PatchBuffer patches, MPI_Comm comm)
      : Step(Timing::collective),
        compiled_(compiled),
        groups_(compiled.passes.passes[pass].groups),
        sharing_(compiled.passes.sharing),
        patches_(std::move(patches)),
        comm_(comm) {
    activities = {{"merge", "of the maps by their owners", {patches_.buffer}}};
  }

  /// The memory for a round's messages, if this rank receives as much as it has.
  [[nodiscard]] std::size_t likely_bytes() const {
    Word most = 0;
    for (std::size_t number = 0; number < groups_.size(); ++number) {
      if (!groups_[number].shared_out) continue;
      const Word entries = patches_.record->parts[number].patches->entries;
      most = std::max(most, 2 * entries * words_in_a_round(groups_[number]));
    }
    return most * sizeof(Word);
  }

  void start(const Run& run) override {
    const Trace trace("onepass: share maps");
    if (routes_.empty()) find_routes();
    std::exception_ptr failure;
    try {
      device_for(compiled_.backend()).wait(run.stream);
    } catch (...) {
      failure = std::current_exception();
    }
    for (const auto& [number, route] : routes_) {
      for (const Accumulator kind : all_accumulators) {
        const Word all = groups_[number].count[kind];
        const Word most = reductions_in_a_round(groups_[number], kind);
        for (Word first = 0; first < all; first += most)
          trade(number, route, kind, {first, std::min(most, all - first)});
      }
    }
    if (failure) std::rethrow_exception(failure);
  }

 private:
  struct Piece : PatchPiece {
    Word first_item = 0;  ///< If it is this rank's, where it starts among all its patches.
  };
  struct Peer {
    std::vector<Piece> pieces;
    Word entries = 0;

    void add(const Piece& piece) {
      pieces.push_back(piece);
      entries += piece.within.count;
    }
  };
  /// The messages of one group, by the rank at their other end.
  struct Route {
    Peer own;
    std::map<int, Peer> sent;
    std::map<int, Peer> received;
  };

  [[nodiscard]] Word entries_of(const Group& group) const {
    return compiled_.graph.width(group.keys);
  }
  [[nodiscard]] Word columns_of(const Group& group) const {
    return compiled_.graph.entries(group.keys[1]).all;
  }

  /// Small pieces of several reductions travel together. This is the same on all ranks.
  [[nodiscard]] Word reductions_in_a_round(const Group& group, Accumulator kind) const {
    const Word each = entries_of(group) / sharing_.ranks * words_of(kind);
    return std::max<Word>(tuning::words_in_a_round / each, 1);
  }

  /// The most that a round has for each entry.
  [[nodiscard]] Word words_in_a_round(const Group& group) const {
    Word most = 0;
    for (const Accumulator kind : all_accumulators) {
      const Word reductions = std::min(group.count[kind], reductions_in_a_round(group, kind));
      most = std::max(most, reductions * words_of(kind));
    }
    return most;
  }

  /// Collective. Each rank tells the owners which patches it has. It is done at the first run,
  /// because plans are made without messages.
  void find_routes() {
    std::map<std::size_t, Route> routes;
    BlocksForRanks news;
    for (std::size_t number = 0; number < groups_.size(); ++number) {
      if (groups_[number].shared_out && !groups_[number].continues)
        routes[number] = route_patches(number, news);
    }
    for (const OwnedBlock& patch : deliver_blocks(comm_, std::move(news), patch_tag)) {
      const Group& group = groups_[patch.level];
      routes[patch.level].received[static_cast<int>(patch.rank)].add(
          {{patch.box, columns_of(group), sharing_.own(entries_of(group))}});
    }
    together(comm_, [&] { reserve(routes); });
    routes_ = std::move(routes);
  }

  /// Finds the owners of a group's patches. Their news has the group's number in place of a level.
  Route route_patches(std::size_t number, BlocksForRanks& news) const {
    const Word entries = entries_of(groups_[number]);
    const Word columns = columns_of(groups_[number]);
    Route route;
    Word start = 0;
    for (const Box& patch : patches_.record->parts[number].patches->boxes) {
      const Word first = patch.first[1] * columns + patch.first[0];
      const Word last = first + (patch.cells[1] - 1) * columns + patch.cells[0] - 1;
      const int end = sharing_.owner_of(last, entries) + 1;
      for (int owner = sharing_.owner_of(first, entries); owner < end; ++owner) {
        const PatchPiece piece(patch, columns, sharing_.range_of(owner, entries));
        if (piece.within.count == 0) continue;
        (owner == sharing_.rank ? route.own : route.sent[owner])
            .add({piece, start + piece.within.first});
        if (owner != sharing_.rank)
          news[owner].push_back({patch, static_cast<std::int64_t>(number), sharing_.rank});
      }
      start += patch.size();
    }
    return route;
  }

  void reserve(const std::map<std::size_t, Route>& routes) {
    for (const auto& [number, route] : routes) {
      Word entries = 0;
      for (const auto* peers : {&route.sent, &route.received}) {
        for (const auto& [rank, peer] : *peers) entries += peer.entries;
      }
      messages_.resize(
          std::max<std::size_t>(messages_.size(), entries * words_in_a_round(groups_[number])));
      requests_.reserve(route.sent.size() + route.received.size());
    }
  }

  /// One round of messages, for some of a group's reductions of one kind.
  void trade(std::size_t number, const Route& route, Accumulator kind, EntryRange reductions) {
    const Group& group = groups_[number];
    const Word words = words_of(kind);
    const Word owned = sharing_.own(entries_of(group)).count;
    const auto items_of = [&](Word reduction, const Piece& piece) {
      return reinterpret_cast<const Word*>(patches_.buffer->data) +
             patches_.record->parts[number].word_of(group, kind, reduction) +
             piece.first_item * words;
    };
    const auto totals_of = [&](Word reduction) {
      return compiled_.executor().values.owned_items() + group.first_owned_word +
             owned * word_of(group.count, kind, reduction);
    };
    const auto each_piece = [&](const Peer& peer, const auto& use) {
      for (Word reduction = reductions.first; reduction < reductions.end(); ++reduction) {
        for (const Piece& piece : peer.pieces) use(reduction, piece);
      }
    };
    const auto length_of = [&](const Peer& peer) {
      return static_cast<int>(peer.entries * reductions.count * words);
    };

    requests_.clear();
    Word* next = messages_.data();
    for (const auto& [rank, peer] : route.received) {
      check_mpi(MPI_Irecv(next, length_of(peer), MPI_INT64_T, rank, items_tag, comm_,
                          &requests_.emplace_back()));
      next += length_of(peer);
    }
    for (const auto& [rank, peer] : route.sent) {
      const Word* message = next;
      each_piece(peer, [&](Word reduction, const Piece& piece) {
        next = std::copy_n(items_of(reduction, piece), piece.within.count * words, next);
      });
      check_mpi(MPI_Isend(message, length_of(peer), MPI_INT64_T, rank, items_tag, comm_,
                          &requests_.emplace_back()));
    }
    std::fill(totals_of(reductions.first), totals_of(reductions.end()), 0);
    each_piece(route.own, [&](Word reduction, const Piece& piece) {
      piece.merge(kind, items_of(reduction, piece), totals_of(reduction));
    });
    check_mpi(
        MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE));
    next = messages_.data();
    for (const auto& [rank, peer] : route.received) {
      each_piece(peer, [&](Word reduction, const Piece& piece) {
        piece.merge(kind, next, totals_of(reduction));
        next += piece.within.count * words;
      });
    }
  }

  CompiledPasses& compiled_;
  const std::vector<Group>& groups_;
  Sharing sharing_;
  PatchBuffer patches_;
  MPI_Comm comm_;
  std::map<std::size_t, Route> routes_;  ///< By the group's number.
  std::vector<Word> messages_;
  std::vector<MPI_Request> requests_;
};

/// Evaluates what a pass looks up, and gives every rank the whole of the maps among that.
class GatherStep final : public Step {
 public:
  GatherStep(CompiledPasses& compiled, std::size_t pass, MPI_Comm comm)
      : Step(Timing::collective), compiled_(compiled), pass_(pass), gatherer_(comm) {
    activities = {{"all-gather", "of the maps that are looked up"}};
  }

  void start(const Run& run) override {
    compiled_.executor().values.prepare(pass_, run.inputs,
                                        [&](std::span<double> map) { gatherer_.to_all(map); });
  }

 private:
  CompiledPasses& compiled_;
  std::size_t pass_;
  Gatherer gatherer_;
};

}  // namespace

Gatherer::Gatherer(MPI_Comm comm) : sharing(sharing_of(comm)), comm_(comm) {}

void Gatherer::count(Word entries, Word each) {
  counts_.resize(sharing.ranks);
  starts_.resize(sharing.ranks);
  for (int rank = 0; rank < sharing.ranks; ++rank) {
    const EntryRange range = sharing.range_of(rank, entries);
    counts_[rank] = static_cast<int>(range.count * each);
    starts_[rank] = static_cast<int>(range.first * each);
  }
}

void Gatherer::to_all(std::span<double> whole, Word each) {
  count(std::ssize(whole) / each, each);
  check_mpi(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DOUBLE, whole.data(), counts_.data(),
                           starts_.data(), MPI_DOUBLE, comm_));
}

void Gatherer::to_first(std::span<const double> own, const Share& share, std::span<double> row,
                        std::size_t start) {
  if (sharing.rank == 0) count(share.entries, share.each);
  double* whole = sharing.rank == 0 ? &row[start] : nullptr;
  check_mpi(MPI_Gatherv(own.data(), static_cast<int>(own.size()), MPI_DOUBLE, whole, counts_.data(),
                        starts_.data(), MPI_DOUBLE, 0, comm_));
}

void add_sharing_steps(Plan& plan, CompiledPasses& compiled, std::size_t pass,
                       const PatchBuffer* patches, MPI_Comm comm) {
  if (patches != nullptr) {
    const auto step = std::make_shared<ShareStep>(compiled, pass, *patches, comm);
    plan.add(step);
    plan.add({"messages to the maps' owners", Lifetime::persistent, Backend::cpu, Memory::host,
              step->likely_bytes()});
  }
  const Table& table = compiled.passes.table;
  const auto is_next = [&](std::size_t formula) {
    return formula >= table.before[pass + 1] && formula < table.before[pass + 2];
  };
  if (pass + 1 < compiled.passes.passes.size() && std::ranges::any_of(table.gathered, is_next))
    plan.add<GatherStep>(compiled, pass + 1, comm);
}

}  // namespace onepass::detail

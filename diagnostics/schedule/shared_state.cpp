#include "diagnostics/schedule/shared_state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <deque>
#include <utility>

#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "reductions/base/text.hpp"
#include "reductions/runtime/compute_node.hpp"
#include "reductions/runtime/directory.hpp"
#include "reductions/runtime/shared_maps.hpp"

namespace onepass::detail {
namespace {

template <class Item>
constexpr Word numbers_in = sizeof(Item) / sizeof(double);

// Saved arrays hold the items as they lie in memory.
static_assert(numbers_in<HistoryEntry> == 7 && numbers_in<Batches> == 32);

template <class Item>
std::span<double> numbers_of(EntryList<Item>& list) {
  return {reinterpret_cast<double*>(list.data()), list.size() * numbers_in<Item>};
}

/// A list's share, counted in doubles and not in items.
template <class Item>
Share in_numbers(const EntryList<Item>& list) {
  return {list.share.entries, list.share.each * numbers_in<Item>};
}

/// Calls `use` with each list that serialise() leaves out, and with the name of its array.
void each_shared_list(auto& state, const auto& use) {
  const auto visit = [&](auto& list, const char* kind, std::uint64_t key) {
    if (list.share) use(list, fmt::format("{}_{:016x}", kind, key));
  };
  for (auto& [key, history] : state.histories) {
    if (!history.started) continue;
    visit(history.entries, "map_history", key);
    visit(history.batches, "map_batches", key);
  }
  for (auto& [name, output] : state.outputs) {
    if (!output.unwritten.clock) continue;
    for (auto& [key, values] : output.unwritten.values)
      visit(values, "map_row", hash_of(key, hash_of(name)));
  }
}

/// Collective.
template <class Item>
void make_whole(MPI_Comm comm, EntryList<Item>& list) {
  Gatherer gatherer(comm);
  EntryList<Item> whole;
  together(comm, [&] { whole.resize(list.share.entries * list.share.each); });
  std::ranges::copy(list, whole.begin() + gatherer.sharing.held(list.share).first);
  gatherer.to_all(numbers_of(whole), in_numbers(list).each);
  list = std::move(whole);
}

/// Sends the pieces of a state's arrays to the owners of their entries.
class Redistribution {
 public:
  explicit Redistribution(MPI_Comm comm) : comm_(comm), sharing_(sharing_of(comm)) {}

  /// Makes room for this rank's part of a list, and cuts up the pieces that it has of the array.
  void add(const StateArray& array, auto& items) {
    const Share list = in_numbers(items);
    items.resize(sharing_.held(items.share).count);
    for (const View& piece : array.pieces) {
      if (piece.box.size() > 0) cut(list, array.name, piece);
    }
    targets_.push_back({array.name, list, numbers_of(items)});
  }

  /// Collective.
  void run() {
    const std::vector<OwnedBlock> incoming = deliver_blocks(comm_, std::move(news_), patch_tag);
    together(comm_, [&] { check(incoming); });
    std::vector<MPI_Request> requests;
    for (const OwnedBlock& part : incoming) {
      const Target& target = targets_[part.level];
      check_mpi(MPI_Irecv(&target.numbers[part.box.first[0] - first_held(target)],
                          static_cast<int>(part.box.cells[0]), MPI_DOUBLE,
                          static_cast<int>(part.rank), items_tag, comm_, &requests.emplace_back()));
    }
    for (const auto& [owner, numbers] : outgoing_) {
      check_mpi(MPI_Isend(numbers.data(), static_cast<int>(numbers.size()), MPI_DOUBLE, owner,
                          items_tag, comm_, &requests.emplace_back()));
    }
    check_mpi(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE));
  }

 private:
  struct Target {
    std::string name;
    Share list;
    std::span<double> numbers;
  };

  [[nodiscard]] Word first_held(const Target& target) const {
    return sharing_.held(target.list).first;
  }

  /// The news of a part has the array's number in place of a level.
  void cut(const Share& list, const std::string& name, const View& piece) {
    const Word first = piece.box.first[0];
    const Word end = first + piece.box.cells[0];
    if (piece.memory != Memory::host || piece.type != Type::float64 || first < 0 ||
        end > list.entries * list.each || piece.box.size() != end - first) {
      throw InputError(fmt::format(
          "a piece of the saved array {} must be doubles in host memory, within its {} x 1 x 1",
          quote(name), list.entries * list.each));
    }
    const auto* numbers = static_cast<const double*>(piece.data);
    if (piece.strides[0] != 1) {
      std::vector<double>& dense = copies_.emplace_back(end - first);
      for (Word i = 0; i < end - first; ++i) dense[i] = numbers[i * piece.strides[0]];
      numbers = dense.data();
    }
    for (Word from = first, to = 0; from < end; from = to) {
      const int owner = sharing_.owner_of(from / list.each, list.entries);
      to = std::min({end, Sharing{owner, sharing_.ranks}.held(list).end(), from + INT_MAX});
      news_[owner].push_back(
          {{{from, 0, 0}, {to - from, 1, 1}}, std::ssize(targets_), sharing_.rank});
      outgoing_.emplace_back(owner, std::span(numbers + (from - first), to - from));
    }
  }

  void check(std::vector<OwnedBlock> parts) const {
    std::ranges::sort(
        parts, {}, [](const OwnedBlock& part) { return std::pair(part.level, part.box.first[0]); });
    auto part = parts.begin();
    for (std::int64_t number = 0; number < std::ssize(targets_); ++number) {
      const Target& target = targets_[number];
      Word next = first_held(target);
      const auto has_more = [&] { return part != parts.end() && part->level == number; };
      for (; has_more() && part->box.first[0] == next; ++part) next += part->box.cells[0];
      if (!has_more() && next == first_held(target) + std::ssize(target.numbers)) continue;
      throw InputError(
          fmt::format("the pieces of the saved array {} have a gap or an overlap, at its number {}",
                      quote(target.name), next));
    }
  }

  MPI_Comm comm_;
  Sharing sharing_;
  std::vector<Target> targets_;
  BlocksForRanks news_;
  std::vector<std::pair<int, std::span<const double>>> outgoing_;
  std::deque<std::vector<double>> copies_;
};

}  // namespace

std::vector<StateArray> lend_shared(const SamplerState& state, const Sharing& sharing) {
  std::vector<StateArray> arrays;
  each_shared_list(state, [&](const auto& list, const std::string& name) {
    const EntryRange own = sharing.held(in_numbers(list));
    const View piece = dense_view(Memory::host, reinterpret_cast<const double*>(list.data()),
                                  {{own.first, 0, 0}, {own.count, 1, 1}});
    arrays.push_back({name, {piece}, {0}});
  });
  return arrays;
}

bool is_of_a_map(const StateArray& array) { return array.name.starts_with("map_"); }

std::string gather_and_serialise(MPI_Comm comm, const ServiceState& lent) {
  SamplerState state = deserialise(lent.bytes);
  constexpr Word characters_in_a_number = 17;
  Word length = 0;
  each_shared_list(state, [&](const auto& list, const std::string& /*name*/) {
    length += characters_in_a_number * list.share.entries * in_numbers(list).each;
  });
  const std::string advice = "; lend_state() leaves the maps with their owners";
  if (length > INT_MAX) {
    throw Error(fmt::format(
        "the time functions of the maps would make a state of up to {:.3g} GiB, and save_state() "
        "gives at most 2 GiB{}",
        static_cast<double>(length) / 0x1p30, advice));
  }
  try {
    // The text is there up to three times while it is made, and the lists take half as much.
    if (length > tuning::bytes_worth_a_check)
      ComputeNode(comm).check_memory(3.5 * static_cast<double>(length));
  } catch (const InputError& error) {
    throw Error(std::string("save_state() cannot gather the maps: ") + error.what() + advice);
  }
  receive_shared(comm, state, lent.arrays);
  each_shared_list(state, [&](auto& list, const std::string& /*name*/) { make_whole(comm, list); });
  std::string bytes;
  together(comm, [&] { bytes = serialise(state); });
  return bytes;
}

void receive_shared(MPI_Comm comm, SamplerState& saved, std::span<const StateArray> arrays) {
  Redistribution redistribution(comm);
  bool has_any = false;
  each_shared_list(saved, [&](const auto&...) { has_any = true; });
  if (!has_any) return;
  together(comm, [&] {
    each_shared_list(saved, [&](auto& list, const std::string& name) {
      const auto array = std::ranges::find(arrays, name, &StateArray::name);
      if (array != arrays.end()) return redistribution.add(*array, list);
      throw InputError(fmt::format(
          "the saved state lacks its array {}; the bytes from lend_state() must be restored "
          "together with its arrays",
          quote(name)));
    });
  });
  redistribution.run();
}

template <class Item>
bool fit(MPI_Comm comm, EntryList<Item>& saved, Word items, const Share& needed) {
  if ((saved.share ? saved.share.entries * saved.share.each : std::ssize(saved)) != items) {
    saved = {};
    return false;
  }
  if (saved.share == needed) return true;
  if (saved.share) make_whole(comm, saved);
  if (!needed) return true;
  const EntryRange own = sharing_of(comm).held(needed);
  saved = {std::vector(saved.begin() + own.first, saved.begin() + own.end()), needed};
  return true;
}

template bool fit(MPI_Comm, EntryList<HistoryEntry>&, Word, const Share&);
template bool fit(MPI_Comm, EntryList<Batches>&, Word, const Share&);
template bool fit(MPI_Comm, EntryList<double>&, Word, const Share&);

}  // namespace onepass::detail

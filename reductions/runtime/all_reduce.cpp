#include "reductions/runtime/all_reduce.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace onepass::detail {
namespace {

using StampWords = std::array<Word, sizeof(Stamp) / sizeof(Word)>;

struct Envelope {
  PerKind items;
  Flags flags;
  StampWords least{};
  StampWords greatest{};

  static Envelope of(const void* message) {
    Envelope envelope;
    std::memcpy(static_cast<void*>(&envelope), message, sizeof(Envelope));
    return envelope;
  }
};

void merge_messages(void* from_messages, void* into_messages, int* count, MPI_Datatype* type) {
  int bytes = 0;
  MPI_Type_size(*type, &bytes);
  for (int i = 0; i < *count; ++i) {
    Word* into = static_cast<Word*>(into_messages) + i * (bytes / sizeof(Word));
    const Word* from = static_cast<Word*>(from_messages) + i * (bytes / sizeof(Word));
    Envelope both = Envelope::of(into);
    const Envelope other = Envelope::of(from);
    both.flags.failed |= other.flags.failed;
    both.flags.waits |= other.flags.waits;
    both.flags.reports |= other.flags.reports;
    both.flags.announces |= other.flags.announces;
    for (std::size_t word = 0; word < both.least.size(); ++word) {
      both.least[word] = std::min(both.least[word], other.least[word]);
      both.greatest[word] = std::max(both.greatest[word], other.greatest[word]);
    }
    std::memcpy(into, &both, sizeof(Envelope));
    if (both.flags.failed || both.least != both.greatest) continue;
    merge_records(both.items, into + AllReduce::envelope_words(),
                  from + AllReduce::envelope_words());
  }
}

}  // namespace

AllReduce::AllReduce(const Communicator& comm, Word padding)
    : comm_(comm), padding_(comm.size() > 1 ? padding : 0) {
  check_mpi(MPI_Op_create(merge_messages, 1, &merge_));
  reserve(0, true);
}

AllReduce::~AllReduce() {
  if (!mpi_is_live()) return;
  MPI_Op_free(&merge_);
  for (auto& [words, type] : types_) MPI_Type_free(&type);
}

Word AllReduce::envelope_words() { return sizeof(Envelope) / sizeof(Word); }

Word AllReduce::message_words(Word words, bool padded) const {
  return envelope_words() + std::max(words, padded ? padding_ : 0);
}

void AllReduce::reserve(Word words, bool padded) {
  words = message_words(words, padded);
  if (types_.contains(words)) return;
  message_.resize(std::max<std::size_t>(message_.size(), words));
  MPI_Datatype& type = types_[words];
  check_mpi(MPI_Type_contiguous(static_cast<int>(words), MPI_INT64_T, &type));
  check_mpi(MPI_Type_commit(&type));
}

std::span<Word> AllReduce::record(Word words) {
  return std::span(message_).subspan(envelope_words(), words);
}

void AllReduce::start(const PerKind& items, bool padded, const Stamp& stamp, Flags flags) {
  const auto words = std::bit_cast<StampWords>(
      Stamp{stamp.step, canonical(stamp.time + 0.0), stamp.request, stamp.inputs});
  const Envelope envelope{items, flags, words, words};
  std::memcpy(message_.data(), &envelope, sizeof(Envelope));
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, message_.data(), 1,
                           types_.at(message_words(record_words(items), padded)), merge_,
                           comm_.get(), &request_));
}

bool AllReduce::test(bool wait) {
  int complete = 0;
  do {
    check_mpi(MPI_Test(&request_, &complete, MPI_STATUS_IGNORE));
  } while (wait && complete == 0);
  return complete != 0;
}

Flags AllReduce::flags() const { return Envelope::of(message_.data()).flags; }

std::string AllReduce::disagreement() const {
  const Envelope envelope = Envelope::of(message_.data());
  if (envelope.least == envelope.greatest) return {};
  const auto a = std::bit_cast<Stamp>(envelope.least);
  const auto b = std::bit_cast<Stamp>(envelope.greatest);
  if (a.step != b.step)
    return fmt::format("the ranks gave different steps: {} and {}", a.step, b.step);
  if (bits_of(a.time) != bits_of(b.time)) {
    return fmt::format("the ranks gave different times at step {}: {} and {}", a.step, a.time,
                       b.time);
  }
  return fmt::format(a.request != b.request
                         ? fmt::runtime("the ranks made different calls, or found "
                                        "different outputs due, at step {}")
                         : fmt::runtime("the ranks gave different parameters or dt at "
                                        "step {}"),
                     a.step);
}

}  // namespace onepass::detail

#pragma once
// The all-reduce of one record. Its message starts with an envelope, which carries news of failures
// and shows whether the ranks agree on what they are doing.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "reductions/accumulators/kinds.hpp"
#include "reductions/plan/step.hpp"
#include "reductions/runtime/communicator.hpp"

namespace onepass::detail {

/// Each is set after the all-reduce if any rank set it.
struct Flags {
  bool failed = false;
  /// The rank will wait for this all-reduce before it returns to its host.
  bool waits = false;
  bool reports = false;  ///< An error that spoils no record, such as a failed output.
  bool announces = false;
};

class AllReduce {
 public:
  /// With several ranks, a padded message has room for a record of at least `padding` words.
  AllReduce(const Communicator& comm, Word padding);
  AllReduce(const AllReduce&) = delete;
  AllReduce& operator=(const AllReduce&) = delete;
  ~AllReduce();

  static Word envelope_words();
  /// Prepares for records of this size, so that sending them allocates nothing. None may be active.
  void reserve(Word words, bool padded);

  /// Where the record is written before start(), and read once test() is true.
  std::span<Word> record(Word words);
  void start(const PerKind& items, bool padded, const Stamp& stamp, Flags flags);
  bool test(bool wait);
  [[nodiscard]] bool active() const { return request_ != MPI_REQUEST_NULL; }

  [[nodiscard]] Flags flags() const;
  /// How the stamps differed, if they did. Then, or after a failure, the record means nothing.
  [[nodiscard]] std::string disagreement() const;

 private:
  [[nodiscard]] Word message_words(Word words, bool padded) const;

  const Communicator& comm_;
  Word padding_;
  MPI_Op merge_ = MPI_OP_NULL;
  /// By size. A message is one element, because MPI may hand an operator any run of elements.
  std::map<Word, MPI_Datatype> types_;
  std::vector<Word> message_;
  MPI_Request request_ = MPI_REQUEST_NULL;
};

}  // namespace onepass::detail

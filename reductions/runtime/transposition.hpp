#pragma once
// Moves a three-dimensional array from one set of boxes to another, across the ranks.

#include <span>
#include <vector>

#include "onepass/grid.hpp"
#include "reductions/runtime/communicator.hpp"

namespace onepass::detail {

/// Part of an array on one rank. Its memory is dense with axis 0 fastest, but for any room at the
/// end of each row.
struct Share {
  Box box;
  int rank = 0;
  std::int64_t row_room = 0;

  [[nodiscard]] std::int64_t size() const {
    return (box.cells[0] + row_room) * box.cells[1] * box.cells[2];
  }
};

class Transposition {
 public:
  /// Both lists are the same on every rank, and `to` has one share for each. A rank's shares lie
  /// one after another in its memory, and an element is so many doubles.
  Transposition(const Communicator& comm, std::span<const Share> from, std::span<const Share> to,
                int doubles);
  Transposition(const Transposition&) = delete;
  Transposition& operator=(const Transposition&) = delete;
  ~Transposition();

  /// Collective, on host memory.
  void run(const double* from, double* to);

 private:
  struct Message {
    int rank;
    std::int64_t start;
    MPI_Datatype type;
  };

  /// For each of this rank's shares in `own`, one with each of `others` that it meets.
  [[nodiscard]] std::vector<Message> find_messages(std::span<const Share> own,
                                                   std::span<const Share> others,
                                                   int doubles) const;

  const Communicator& comm_;
  std::vector<Message> sent_;
  std::vector<Message> received_;
  std::vector<MPI_Request> requests_;
};

}  // namespace onepass::detail

#pragma once
// Lists and orders the states in the files of an analysis. A state is the fields at one time, and
// becomes one row.

#include <mpi.h>

#include <string>
#include <vector>

#include "io/fields/datasets/times.hpp"
#include "onepass/schedule.hpp"
#include "solver/numerics/mesh.hpp"

namespace onepass::solver {

struct SavedState {
  std::size_t file = 0;        ///< The index of its file.
  std::string iteration = {};  ///< Its group, if the file is openPMD.
  std::int64_t index = 0;      ///< Its index along the fields' time dimension.
  std::optional<std::int64_t> step = {};
  std::optional<double> time = {};
  io::Units units = {};
  std::string unreadable = {};  ///< As in io::Times.

  /// Valid once put_in_order() has given the state a step and a time.
  [[nodiscard]] Clock clock() const { return {.step = *step, .time = *time, .replayed = true}; }
};

/// Collective. The states of all ranks, in the order of the ranks.
std::vector<SavedState> gather_states(MPI_Comm comm, const std::vector<SavedState>& own);

/// Converts the times to the units of the file with the earliest reference date, and sorts the
/// states by time. A state without a time or a step gets its position in the list instead, which a
/// rank that `speaks` announces. Throws InputError if times cannot be compared, or if the input has
/// time functions and only some of the states have times, or two have the same time.
void put_in_order(std::vector<SavedState>& states, const std::vector<std::string>& files,
                  bool has_time_functions, bool speaks);

}  // namespace onepass::solver

#pragma once
// The states that the files of an analysis hold. Each becomes a row.

#include <mpi.h>

#include <string>
#include <vector>

#include "io/fields/datasets/times.hpp"
#include "onepass/schedule.hpp"

namespace onepass::solver {

struct SavedState {
  std::size_t file = 0;        ///< Its position in the list.
  std::string iteration = {};  ///< Its group, if the file is openPMD.
  std::int64_t index = 0;      ///< Along the fields' time dimension.
  std::optional<std::int64_t> step = {};
  std::optional<double> time = {};
  io::Units units = {};
  std::string unreadable = {};  ///< As in io::Times.

  /// Once put_in_order() has given it a step and a time.
  [[nodiscard]] Clock clock() const { return {.step = *step, .time = *time, .replayed = true}; }
};

/// Adds one state for each of the times.
void add_states(std::size_t file, const std::string& iteration, const io::Times& times,
                std::vector<SavedState>& states);

/// Collective. The states of all ranks, in the order of the ranks.
std::vector<SavedState> gather_states(MPI_Comm comm, const std::vector<SavedState>& own);

/// Brings the times to the units of the file with the earliest reference date, and sorts the states
/// by time. A state's position stands for a time or a step that it lacks. Returns notices about
/// that. Throws InputError if times cannot be compared, or if the input has time functions and only
/// some of the states have times.
std::vector<std::string> put_in_order(std::vector<SavedState>& states,
                                      const std::vector<std::string>& files,
                                      bool has_time_functions);

}  // namespace onepass::solver

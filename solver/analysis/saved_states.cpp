#include "solver/analysis/saved_states.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iomanip>
#include <limits>
#include <sstream>
#include <tuple>

#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "reductions/base/notice.hpp"
#include "solver/input/setup.hpp"

namespace onepass::solver {
namespace {

void write_state(std::ostream& text, const SavedState& state) {
  text << std::setprecision(std::numeric_limits<double>::max_digits10) << state.file << ' '
       << state.index << ' ' << state.step.has_value() << ' ' << state.step.value_or(0) << ' '
       << state.time.has_value() << ' ' << state.time.value_or(0) << ' '
       << std::quoted(state.iteration) << std::quoted(state.units.text)
       << std::quoted(state.units.calendar) << std::quoted(state.unreadable);
}

bool read_state(std::istream& text, SavedState& state) {
  bool has_step = false;
  bool has_time = false;
  text >> state.file >> state.index >> has_step >> state.step.emplace() >> has_time >>
      state.time.emplace() >> std::quoted(state.iteration) >> std::quoted(state.units.text) >>
      std::quoted(state.units.calendar) >> std::quoted(state.unreadable);
  if (!has_step) state.step.reset();
  if (!has_time) state.time.reset();
  return !text.fail();
}

void use_common_units(std::vector<SavedState>& states, const std::vector<std::string>& files) {
  std::vector<SavedState*> timed;
  for (SavedState& state : states) {
    if (state.time) timed.push_back(&state);
  }
  const auto other = std::ranges::find_if(
      timed, [&](const SavedState* state) { return state->units != timed[0]->units; });
  if (other == timed.end()) return;

  const auto describe = [&](const SavedState& state) {
    const io::Units& units = state.units;
    return fmt::format(
        "'{}' has times {}{}", detail::printable(files[state.file]),
        units.text.empty() ? "without units" : "in " + detail::quote(units.text),
        units.calendar.empty() ? "" : " of the calendar " + detail::quote(units.calendar));
  };
  std::vector<io::TimeScale> scales;
  for (const SavedState* state : timed) {
    const std::optional<io::TimeScale> scale = io::time_scale(state->units);
    if (!scale || (!scales.empty() && scale->calendar != scales[0].calendar)) {
      throw InputError(fmt::format(
          "{}, and {}, which cannot be compared; save the files with the same units of time",
          describe(*timed[0]), describe(state == timed[0] ? **other : *state)));
    }
    scales.push_back(*scale);
  }
  const auto earliest = std::ranges::min_element(scales, {}, [](const io::TimeScale& scale) {
    return std::tuple(scale.day, scale.second, scale.seconds);
  });
  const io::Units common = timed[earliest - scales.begin()]->units;
  for (std::size_t i = 0; i < timed.size(); ++i) {
    if (timed[i]->units != common) timed[i]->time = earliest->from(scales[i], *timed[i]->time);
    timed[i]->units = common;
  }
}

/// Says which states take their position for a time or a step, where a user may not expect it.
void explain_positions(const std::vector<SavedState>& states, const std::vector<std::string>& files,
                       bool has_time_functions, bool speaks) {
  const auto name_of = [&](const SavedState& state) {
    return detail::printable(files[state.file]);
  };
  const auto has_time = [](const SavedState& state) { return state.time.has_value(); };
  const auto timed = std::ranges::find_if(states, has_time);
  const auto untimed = std::ranges::find_if_not(states, has_time);
  if (has_time_functions && timed != states.end() && untimed != states.end()) {
    throw InputError(fmt::format(
        "'{}' has a time and '{}' has none, so time functions cannot run over both; give that file "
        "a number as its attribute 'time', or leave it out",
        name_of(*timed), name_of(*untimed)));
  }
  if (!speaks) return;
  bool explained = false;
  for (const SavedState& state : states) {
    if (state.unreadable.empty() ||
        (state.unreadable == "step" ? state.step.has_value() : has_time(state)))
      continue;
    explained = true;
    detail::notice(fmt::format(
        "the attribute '{}' of '{}' is no number, so its position in the list stands for it",
        state.unreadable, name_of(state)));
  }
  if (!explained && untimed != states.end() && (has_time_functions || timed != states.end())) {
    detail::notice(fmt::format("'{}' gives no time, so its position in the list stands for one",
                               name_of(*untimed)));
  }
}

}  // namespace

std::vector<SavedState> gather_states(MPI_Comm comm, const std::vector<SavedState>& own) {
  int ranks = 0;
  MPI_Comm_size(comm, &ranks);
  std::ostringstream written;
  for (const SavedState& state : own) write_state(written, state);
  std::vector<SavedState> all;
  for (int rank = 0; rank < ranks; ++rank) {
    std::string text = rank == rank_in(comm) ? written.str() : "";
    broadcast(comm, text, rank);
    std::istringstream received(text);
    for (SavedState state; read_state(received, state);) all.push_back(state);
  }
  return all;
}

void put_in_order(std::vector<SavedState>& states, const std::vector<std::string>& files,
                  bool has_time_functions, bool speaks) {
  use_common_units(states, files);
  explain_positions(states, files, has_time_functions, speaks);
  // Sorting by step first orders the states that have no time, or equal times.
  if (std::ranges::all_of(states, [](const SavedState& state) { return state.step.has_value(); }))
    std::ranges::stable_sort(states, {}, &SavedState::step);
  for (std::size_t i = 0; i < states.size(); ++i)
    states[i].time = states[i].time.value_or(static_cast<double>(i));
  std::ranges::stable_sort(states, {}, &SavedState::time);
  for (std::int64_t i = 0; i < std::ssize(states); ++i) states[i].step = states[i].step.value_or(i);
  const auto twice = std::ranges::adjacent_find(states, {}, &SavedState::time);
  if (!has_time_functions || twice == states.end()) return;
  throw InputError(fmt::format(
      "'{}' and '{}' both have the time {}, so time functions cannot run over both; leave one of "
      "the two out",
      detail::printable(files[twice[0].file]), detail::printable(files[twice[1].file]),
      *twice->time));
}

}  // namespace onepass::solver

#include "diagnostics/schedule/resumption.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "diagnostics/schedule/shared_state.hpp"
#include "diagnostics/service/shared_rows.hpp"
#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "reductions/base/notice.hpp"
#include "reductions/runtime/communicator.hpp"

namespace onepass::detail {
namespace {

/// Collective. What rank 0 answers for each output; only its sinks may be called.
template <class Ask>
std::vector<std::string> ask_sinks(MPI_Comm comm, const DiagnosticSet& set, const Ask& ask) {
  std::vector<std::string> answers(set.outputs.size());
  together(comm, [&] {
    if (rank_in(comm) != 0) return;
    for (std::size_t o = 0; o < answers.size(); ++o) {
      if (set.outputs[o].sink != nullptr)
        answers[o] = ask(*set.outputs[o].sink, set.outputs[o].is_open);
    }
  });
  for (std::string& answer : answers) broadcast(comm, answer);
  return answers;
}

/// Collective. Makes room for an output's unwritten row, and takes over what `saved` has of it.
UnwrittenRow resume_unwritten(MPI_Comm comm, const Graph& graph, const DiagnosticSet& set,
                              const DiagnosticSet::Output& output, UnwrittenRow saved) {
  UnwrittenRow row;
  for (const std::size_t i : output.closing) {
    const Diagnostic& diagnostic = set.diagnostics[i];
    const Sharing& sharing = set.whole.sharing;
    EntryList<double>& values = row.values[key_of(diagnostic)] =
        std::move(saved.values[key_of(diagnostic)]);
    const bool is_saved = fit(comm, values, static_cast<Word>(width_of(graph, diagnostic.value)),
                              share_of(graph, diagnostic.value, sharing));
    values.reserve(width_here(graph, diagnostic.value, sharing));
    if (is_saved && !time_functions_in(graph, diagnostic.value.roots()).empty())
      row.clock = saved.clock;
  }
  return row;
}

void resume_outputs(MPI_Comm comm, const Graph& graph, DiagnosticSet& set,
                    const SamplerState& saved, SamplerState& state) {
  std::vector<Bookmark> bookmarks;
  for (const auto& [name, output] : saved.outputs) {
    if (!output.last_scheduled) continue;
    const Clock last = output.last_written.value_or(*output.last_scheduled);
    bookmarks.push_back(
        {name, output.identity, last.step, last.time, output.last_written.has_value()});
  }
  const std::vector<std::string> saved_as = ask_sinks(comm, set, [&](Sink& sink, bool is_open) {
    const Bookmark* found = is_open ? nullptr : sink.find_bookmark(bookmarks);
    return found == nullptr ? sink.name() : found->name;
  });
  for (std::size_t o = 0; o < saved_as.size(); ++o) {
    DiagnosticSet::Output& output = set.outputs[o];
    OutputState& own = state.outputs[output.name];
    const std::string& name = output.sink != nullptr ? saved_as[o] : output.name;
    if (const auto found = saved.outputs.find(name); found != saved.outputs.end())
      own = found->second;
    own.unwritten = resume_unwritten(comm, graph, set, output, std::move(own.unwritten));
    output.layout.resume_after = own.last_written ? own.last_written->step : own.last_row;
  }
}

/// The last sample, of any output or of the one that is named, that a new time function comes too
/// late for. The step of the saved clock is sampled again, but not the steps before it, even if an
/// output did not sample them.
std::optional<Instant> last_missed(const DiagnosticSet& set, const SamplerState& state,
                                   std::optional<std::size_t> only) {
  if (!state.clock) return std::nullopt;
  const Instant before = state.clock->step_before();
  std::optional<Instant> latest;
  for (std::size_t o = 0; o < set.outputs.size(); ++o) {
    if (only ? *only != o : o >= set.first_trigger) continue;
    const OutputState& output = state.outputs.at(set.outputs[o].name);
    const std::optional<Instant> own =
        output.samples(set.outputs[o].samples, before) ? before : output.last_sample;
    if (own && (!latest || own->step > latest->step)) latest = own;
  }
  return latest;
}

/// Checks a time function, other than a rate, that is new in a resumed run. `own` is the last
/// sample that it missed, unless its output is new too, and `clock` is where the run stands.
/// The history of a field does not depend on its name.
void check_late_start(const std::string& label, double from, bool lapsed, bool is_field,
                      const std::optional<Instant>& own, const Instant& clock,
                      std::set<std::string>& notices) {
  const Instant latest = own.value_or(clock);
  const bool missed = own ? own->reached(from) : from < clock.time - clock.tolerance();
  if (!missed && !lapsed) return;
  if (lapsed || std::isfinite(from)) {
    throw InputError(fmt::format(
        "{}its time function {}, and cannot make up for the rows that it missed; give it "
        "{}a from= later than {}",
        label, lapsed ? "was left out of a part of this run" : "was not kept from its start",
        lapsed && !is_field ? "a new name and " : "", latest.time));
  }
  notices.insert(fmt::format("{}its time function is new, and leaves out the rows up to step {}",
                             label, latest.step));
}

/// For a derivative, a profile's time function has a copy with ghost planes. If only one of the two
/// went on from the saved state, ddy(U) would not be the derivative of U.
void check_has_no_older_copy(const Definitions& definitions, const DiagnosticSet& set, NodeId id,
                             const std::set<std::uint64_t>& started) {
  const Graph& graph = definitions.graph();
  const auto original = [&](NodeId node) {
    while (graph.originals.contains(node)) node = graph.originals.at(node);
    return node;
  };
  for (const auto& entry : set.histories) {
    if (original(entry.first) != original(id) ||
        !started.contains(definitions.history_key(entry.first)))
      continue;
    throw InputError(
        definitions.label_of(graph[id].time_function, "a condition") +
        "a derivative or shift of its time function needs ghost planes, so that and the function "
        "itself must begin together; write the new one with a time function of its own, as in "
        "time_mean(ddy(...)), which then begins now");
  }
}

void resume_time_fields(const Definitions& definitions, const DiagnosticSet& set,
                        const SamplerState& saved, const KeptArrays& arrays, SamplerState& state,
                        std::set<std::string>& notices) {
  const TimeFields& all = definitions.time_fields();
  for (const auto& [key, history] : saved.field_histories) {
    if (history.started) state.lapsed.insert(key);
  }
  if (!all.functions.empty())
    state.refinement = KeptArrays::refinement_of(definitions.graph().mesh());
  std::optional<Instant> missed;
  for (const std::size_t output : set.users_of_time_fields) {
    const std::optional<Instant> own = last_missed(set, state, output);
    if (own && (!missed || own->step > missed->step)) missed = own;
  }
  const auto is_saved = [&](int field) {
    return arrays.has(all.arrays[field - definitions.graph().first_kept_field]);
  };
  for (const TimeFields::Function& function : all.functions) {
    const TimeFunction& spec = function.spec;
    const std::string label = definitions.label_of(spec, function.title());
    FieldHistory& history = state.field_histories[function.key];
    const auto found = saved.field_histories.find(function.key);
    if (found != saved.field_histories.end() && found->second.started) {
      if (!std::ranges::all_of(function.own_fields, is_saved)) {
        throw InputError(label +
                         "the saved state lacks the arrays of its time function; restore it from "
                         "the whole file, and not from its bytes alone");
      }
      history = found->second;
      history.has_last_sample &= std::ranges::all_of(function.shared_fields, is_saved);
    } else if (saved.clock && !spec.resets && spec.kind != TimeFunction::Kind::rate) {
      check_late_start(label, spec.from, saved.lapsed.contains(function.key), true, missed,
                       *saved.clock, notices);
    }
    state.lapsed.erase(function.key);
  }
}

}  // namespace

GridRecord record_grid(Definitions& definitions) {
  const Mesh& mesh = definitions.graph().mesh();
  GridRecord record{{"coordinates", {static_cast<double>(mesh.geometry.coordinates)}}};
  for (int axis = 0; axis < 3; ++axis) {
    const std::string along = fmt::format(" along {}", "xyz"[axis]);
    const std::int64_t cells = mesh.grid.cells[axis];
    record["cells"].push_back(static_cast<double>(cells));
    record["lower and upper" + along] = {mesh.grid.lower[axis], mesh.grid.upper[axis]};
    if (mesh.says_periodic()) record["periodic"].push_back(mesh.periodic(axis) ? 1 : 0);
    std::vector<double>& positions = record["spacing" + along];
    for (std::int64_t i = 0; i < cells && !mesh.uniform(axis); ++i) {
      positions.insert(positions.end(), {mesh.face(axis, i), mesh.centre(axis, i)});
    }
  }
  for (const auto& [name, text] :
       {std::pair{"volume", mesh.geometry.volume}, {"mask", mesh.geometry.mask}}) {
    std::vector<double>& digest = record[name];
    if (!text.empty())
      digest = {static_cast<double>(definitions.translate(text, name).signature >> 32U)};
  }
  return record;
}

void check_same_grid(const GridRecord& saved, const GridRecord& now) {
  for (const auto& [name, numbers] : saved) {
    const auto own = now.find(name);
    if (own == now.end()) continue;
    // Another machine's mathematical functions may round the faces differently.
    double tolerance = 0;
    for (const double number : numbers) tolerance = std::max(tolerance, 1e-12 * std::abs(number));
    const auto near = [&](double a, double b) { return std::abs(a - b) <= tolerance; };
    if (std::ranges::equal(numbers, own->second, near)) continue;
    const bool readable = name == "cells" || name.starts_with("lower");
    throw InputError(fmt::format(
        "the saved state is of another grid, which differs in its {}{}; time means and series "
        "cannot mix two grids, so give the same grid or start a new run, without the saved state",
        name,
        readable ? fmt::format(" ({} then, and {} now)", fmt::join(numbers, ", "),
                               fmt::join(own->second, ", "))
                 : ""));
  }
}

SamplerState resume(MPI_Comm comm, const Definitions& definitions, DiagnosticSet& set,
                    SamplerState saved, const KeptArrays& arrays, std::set<std::string>& notices) {
  SamplerState state;
  state.grid = saved.grid;
  state.clock = saved.clock;
  resume_outputs(comm, definitions.graph(), set, saved, state);
  state.lapsed = saved.lapsed;
  for (const auto& entry : saved.histories) state.lapsed.insert(entry.first);
  std::set<std::uint64_t> started;
  for (const auto& [key, history] : saved.histories) {
    if (history.started) started.insert(key);
  }
  for (const auto& [id, output] : set.histories) {
    const Node& node = definitions.graph()[id];
    const std::uint64_t key = definitions.history_key(id);
    const Word width = definitions.graph().width(id);
    const Word here = set.whole.sharing.entries_here(definitions.graph(), id);
    const Share share =
        set.whole.sharing.follows_owners(definitions.graph(), id) ? Share{width, 1} : Share{};
    const auto [own_history, is_first] = state.histories.try_emplace(key);
    if (!is_first) continue;
    History& history = own_history->second;
    const auto found = saved.histories.find(key);
    const std::optional<Instant> own = last_missed(set, state, output);
    if (found != saved.histories.end() && fit(comm, found->second.entries, width, share)) {
      fit(comm, found->second.batches, width, share);
      history = std::move(found->second);
    } else if (node.time_function.resets) {
      // Only the next row has missed samples, and it is NaN.
      if (own && own->reached(node.time_function.from)) {
        history = {true, own->time, own->time};
        history.entries.assign(here, {.extra = not_a_number(), .total = {not_a_number()}});
      }
    } else if (saved.clock && node.time_function.kind != TimeFunction::Kind::rate) {
      if (!definitions.graph().originals.empty())
        check_has_no_older_copy(definitions, set, id, started);
      const char* key_of_condition = output && set.outputs[*output].condition ? "when" : "stop";
      check_late_start(definitions.label_of(node.time_function, key_of_condition),
                       node.time_function.from, saved.lapsed.contains(key), false, own,
                       *saved.clock, notices);
    }
    state.lapsed.erase(key);
    history.entries.resize(here);
    history.entries.share = share;
    history.durations.resize(here);
    if (node.time_function.kind != TimeFunction::Kind::error) continue;
    history.batches.resize(here);
    history.batches.share = share;
  }
  resume_time_fields(definitions, set, saved, arrays, state, notices);
  for (DiagnosticSet::Output& output : set.outputs) {
    for (std::size_t i = 0; i < output.periods.size(); ++i) {
      Period& period = output.layout.periods[i];
      const History& history = state.histories.at(definitions.history_key(output.periods[i]));
      if (!period.resets) period.start = history.start_for(period.start);
    }
  }
  if (set.stop && saved.stopped_by == set.stop->signature) {
    state.stopped_by = saved.stopped_by;
  }
  return state;
}

void note_identities(MPI_Comm comm, const DiagnosticSet& set, SamplerState& state) {
  const std::vector<std::string> identities =
      ask_sinks(comm, set, [](const Sink& sink, bool /*is_open*/) { return sink.identity(); });
  for (std::size_t o = 0; o < identities.size(); ++o)
    state.outputs.at(set.outputs[o].name).identity = identities[o];
}

}  // namespace onepass::detail

#include "diagnostics/resumption.hpp"

#include <fmt/core.h>

#include <cmath>

#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "reductions/base/notice.hpp"

namespace onepass::detail {
namespace {

bool speaks_for(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank == 0;
}

/// Collective. What rank 0 answers for each output; only its sinks may be called.
template <class Ask>
std::vector<std::string> ask_sinks(MPI_Comm comm, const Agenda& agenda, const Ask& ask) {
  std::vector<std::string> answers(agenda.outputs.size());
  together(comm, [&] {
    if (!speaks_for(comm)) return;
    for (std::size_t o = 0; o < answers.size(); ++o) {
      if (agenda.outputs[o].sink != nullptr) answers[o] = ask(*agenda.outputs[o].sink);
    }
  });
  for (std::string& answer : answers) broadcast(comm, answer);
  return answers;
}

void resume_outputs(MPI_Comm comm, Agenda& agenda, const Progress& saved, Progress& progress) {
  std::vector<Bookmark> bookmarks;
  for (const auto& [name, cadence] : saved.outputs) {
    const auto identity = saved.identities.find(name);
    bookmarks.push_back({name, identity == saved.identities.end() ? "" : identity->second,
                         cadence.last_scheduled->step, cadence.last_scheduled->time});
  }
  const std::vector<std::string> saved_as = ask_sinks(comm, agenda, [&](Sink& sink) {
    const Bookmark* found = sink.find_bookmark(bookmarks);
    return found == nullptr ? sink.name() : found->name;
  });
  for (std::size_t o = 0; o < saved_as.size(); ++o) {
    Cadence& cadence = progress.outputs[name_of(agenda.outputs[o])];
    if (const auto found = saved.outputs.find(saved_as[o]); found != saved.outputs.end()) {
      cadence = found->second;
      agenda.outputs[o].layout.resume_after = cadence.last_row;
    }
  }
}

std::optional<Clock> latest_sample(const Progress& progress) {
  std::optional<Clock> latest;
  for (const auto& [name, cadence] : progress.outputs) {
    const std::optional<Clock>& sample = cadence.last_sample;
    if (sample && (!latest || sample->step > latest->step)) latest = sample;
  }
  return latest;
}

/// For a mean or integral with nothing saved. `own` is the last sample of its output, and `latest`
/// that of any.
void check_late_start(const std::string& label, double from, bool lapsed,
                      const std::optional<Clock>& own, const Clock& latest, bool speaks) {
  const bool missed = own ? own->reached(from) : !Clock{.time = from}.reached(latest.time);
  if (!missed && !lapsed) return;
  if (lapsed || std::isfinite(from)) {
    throw InputError(fmt::format(
        "{}its time mean or integral {}, and cannot make up for the rows that it missed; give it "
        "{}a from= later than {}",
        label, lapsed ? "was left out of a part of this run" : "was not kept from its start",
        lapsed ? "a new name and " : "", latest.time));
  }
  if (speaks) {
    notice(fmt::format("{}its time mean or integral is new, and leaves out the rows up to step {}",
                       label, own.value_or(latest).step));
  }
}

}  // namespace

std::string name_of(const Agenda::Output& output) {
  return output.sink == nullptr ? "" : output.sink->name();
}

Progress resume(MPI_Comm comm, const Definitions& definitions, Agenda& agenda,
                const Progress& saved) {
  Progress progress;
  resume_outputs(comm, agenda, saved, progress);
  progress.lapsed = saved.lapsed;
  for (const auto& entry : saved.histories) progress.lapsed.insert(entry.first);
  const std::optional<Clock> latest = latest_sample(saved);
  for (const auto& [id, output] : agenda.histories) {
    const Node& node = definitions.graph()[id];
    const std::uint64_t key = definitions.history_key(id);
    const std::size_t width = definitions.graph().width(id);
    History& history = progress.histories[key];
    const auto found = saved.histories.find(key);
    const std::optional<Clock> own =
        output ? progress.outputs[name_of(agenda.outputs[*output])].last_sample : latest;
    if (found != saved.histories.end() && found->second.values.size() == width) {
      history = found->second;
    } else if (resets(node)) {
      // Only the next row has missed samples, and it is NaN.
      const std::vector unknown(width, not_a_number());
      if (own && own->reached(node.value)) history = {true, own->time, own->time, unknown, unknown};
    } else if (latest && kind_of(node) != OverRows::rate) {
      const auto owner = static_cast<std::size_t>(owner_of(node));
      check_late_start(
          owner < definitions.all().size() ? definitions.all()[owner].label() : "stop: ",
          node.value, saved.lapsed.contains(key), own, *latest, speaks_for(comm));
    }
    progress.lapsed.erase(key);
    history.values.resize(width);
    history.totals.resize(width);
  }
  if (agenda.stop && saved.stopped_by == agenda.stop->signature) {
    progress.stopped_by = saved.stopped_by;
  }
  return progress;
}

void note_identities(MPI_Comm comm, const Agenda& agenda, Progress& progress) {
  const std::vector<std::string> identities =
      ask_sinks(comm, agenda, [](const Sink& sink) { return sink.identity(); });
  for (std::size_t o = 0; o < identities.size(); ++o) {
    if (!identities[o].empty()) progress.identities[name_of(agenda.outputs[o])] = identities[o];
  }
}

}  // namespace onepass::detail

#include "diagnostics/sampler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "diagnostics/resumption.hpp"
#include "diagnostics/suggestion.hpp"
#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "reductions/base/notice.hpp"
#include "reductions/base/text.hpp"

namespace onepass::detail {

Sampler::Sampler(const Communicator& comm, const Definitions& definitions, Agenda agenda,
                 Fields& fields, const Options& options, const Progress& restored)
    : comm_(comm),
      definitions_(definitions),
      agenda_(std::move(agenda)),
      fields_(fields),
      options_(options),
      working_(agenda_.outputs.size(), false),
      due_(agenda_.outputs.size(), true),
      sampled_(agenda_.diagnostics.size(), false),
      watched_(agenda_.watches.size()),
      pipeline_(comm, [this](int slot) { deliver(slots_[slot]); }) {
  std::size_t all_values = 0;
  for (const Diagnostic& diagnostic : agenda_.diagnostics) {
    all_values +=
        latest_.emplace_back(width_of(definitions.graph(), diagnostic.translation)).size();
  }
  row_.reserve(all_values);
  for (Slot& slot : slots_) {
    slot.due.resize(due_.size());
    slot.inputs.reserve(first_parameter_slot + definitions.all().size());
  }
  progress_ = resume(comm_.get(), definitions_, agenda_, restored);
  for (const Agenda::Output& output : agenda_.outputs) {
    cadences_.push_back(&progress_.outputs.at(name_of(output)));
  }
  fields_.require(agenda_.whole);
  agree_on_blocks();
  job_for_due_outputs();

  together(comm_.get(), [&] {
    if (comm_.rank() != 0) return;
    for (Agenda::Output& output : agenda_.outputs) {
      output.layout.backend = fields_.backend() == Backend::cuda ? "cuda" : "cpu";
      output.layout.ranks = comm_.size();
      if (output.sink != nullptr) output.sink->claim(output.layout);
    }
    for (std::size_t o = 0; o < working_.size(); ++o) {
      working_[o] = agenda_.outputs[o].sink != nullptr;
      if (working_[o]) agenda_.outputs[o].sink->open(agenda_.outputs[o].layout);
    }
  });
  note_identities(comm_.get(), agenda_, progress_);
  if (comm_.rank() == 0 && !agenda_.unrecorded.empty()) {
    notice("no output lists " + quote_some(agenda_.unrecorded) + ", which will not be recorded");
  }
}

void Sampler::agree_on_blocks() {
  pipeline_.drain();
  if (fields_.agree(comm_, options_.backend)) {
    jobs_by_due_.clear();
    jobs_.clear();
  }
}

Job& Sampler::job_for_due_outputs() {
  if (const auto found = jobs_by_due_.find(due_); found != jobs_by_due_.end())
    return *found->second;
  // Queued all-reduces must be out of the way of the collective calls that compile.
  pipeline_.drain();
  const std::vector<NodeId> roots = agenda_.roots(due_);
  std::unique_ptr<Job>& job = jobs_[roots];
  if (!job) {
    const Graph& graph = definitions_.graph();
    job = std::make_unique<Job>(comm_.get(), graph, make_plan(graph, roots, options_.sums),
                                fields_.backend(), fields_.types());
  }
  return *(jobs_by_due_[due_] = job.get());
}

bool Sampler::due(const Clock& now) const {
  for (std::size_t o = 0; o < cadences_.size(); ++o) {
    if (cadences_[o]->due(agenda_.outputs[o].schedule, now) != Due::no) return true;
  }
  return !agenda_.watches.empty();
}

template <class Use>
void Sampler::each_sink(const Use& use) {
  for (std::size_t o = 0; o < working_.size(); ++o) {
    try {
      if (working_[o]) use(o, *agenda_.outputs[o].sink);
    } catch (const std::exception&) {
      working_[o] = false;
      pipeline_.fail(std::current_exception());
    }
  }
}

void Sampler::sample(const Clock& now, std::span<const double> inputs, void* stream) {
  if (last_step_ && now.step < *last_step_) {
    throw InputError(fmt::format("step {} is sampled after step {}", now.step, *last_step_));
  }
  last_step_ = now.step;
  if (due(now)) submit(now, inputs, stream);
  const auto has_row = [&](const Cadence* cadence) { return cadence->last_row == now.step; };
  if (agenda_.stop && std::ranges::any_of(cadences_, has_row)) {
    pipeline_.drain();
    if (stopped() && !std::ranges::all_of(cadences_, has_row)) {
      submit({now.step, now.time, now.dt, true}, inputs, stream);
    }
  }
  pipeline_.poll();
  each_sink([](std::size_t, Sink& sink) { sink.poll(); });
}

void Sampler::submit(const Clock& now, std::span<const double> inputs, void* stream) {
  if (!fields_.agreed()) agree_on_blocks();
  try {
    fields_.check();
  } catch (const InputError&) {
    pipeline_.fail(std::current_exception());
  }
  const auto reason = [&](std::size_t o) {
    return cadences_[o]->due(agenda_.outputs[o].schedule, now);
  };
  for (std::size_t o = 0; o < due_.size(); ++o) due_[o] = reason(o) != Due::no;
  Job& job = job_for_due_outputs();
  Slot& slot = slots_[pipeline_.begin(job, fields_.blocks(), inputs, stream)];
  slot.job = &job;
  slot.clock = now;
  slot.inputs.assign(inputs.begin(), inputs.end());
  for (std::size_t o = 0; o < due_.size(); ++o) {
    slot.due[o] = reason(o);
    cadences_[o]->record(slot.due[o], now);
  }
  pipeline_.launch(job, fields_.blocks(), inputs, stream);
}

void Sampler::deliver(const Slot& slot) {
  const Graph& graph = definitions_.graph();
  Values& values = slot.job->values();
  const bool scheduled = std::ranges::find(slot.due, Due::scheduled) != slot.due.end();
  const auto over_rows = [&](NodeId node, std::span<const double> operand,
                             std::span<double> result) {
    const std::optional<std::size_t> output = agenda_.histories.at(node);
    progress_.histories.at(definitions_.history_key(node))
        .advance(graph[node], slot.clock, operand, result,
                 output ? slot.due[*output] == Due::scheduled : scheduled);
  };
  values.finish(slot.inputs, std::ref(over_rows));

  for (std::size_t i = 0; i < watched_.size(); ++i) watched_[i] = values[agenda_.watches[i]][0];
  if (agenda_.stop && scheduled && holds(values[agenda_.stop->node][0])) {
    progress_.stopped_by = agenda_.stop->signature;
  }
  for (std::size_t o = 0; o < slot.due.size(); ++o) {
    if (slot.due[o] == Due::no) continue;
    for (const std::size_t i : agenda_.outputs[o].diagnostics) {
      fill(graph.grid(), agenda_.diagnostics[i].translation, values, latest_[i]);
      sampled_[i] = true;
    }
  }
  each_sink([&](std::size_t o, Sink& sink) {
    if (slot.due[o] == Due::no) return;
    row_.clear();
    for (const std::size_t i : agenda_.outputs[o].diagnostics) {
      row_.insert(row_.end(), latest_[i].begin(), latest_[i].end());
    }
    sink.append({slot.clock.step, slot.clock.time, row_});
  });
}

std::span<const double> Sampler::latest(std::string_view name) {
  pipeline_.drain();
  const auto found = agenda_.by_name.find(name);
  if (found == agenda_.by_name.end()) {
    std::vector<std::string> names;
    for (const auto& entry : agenda_.by_name) names.push_back(entry.first);
    throw InputError("there is no enabled diagnostic " + quote(name) + suggestion(name, names));
  }
  if (!sampled_[found->second]) {
    throw InputError(quote(name) + " has no value yet: no output that records it has had a row");
  }
  return latest_[found->second];
}

double Sampler::latest_watch(std::size_t watch) {
  pipeline_.drain();
  if (watch >= watched_.size() || !last_step_) throw InputError("that watch has no value yet");
  return watched_[watch];
}

void Sampler::flush(bool durable) {
  pipeline_.drain();
  each_sink([&](std::size_t, Sink& sink) { sink.flush(durable); });
  pipeline_.settle();
}

void Sampler::close() {
  const auto close_sinks = [&] {
    each_sink([](std::size_t, Sink& sink) { sink.close(); });
    working_.assign(working_.size(), false);
  };
  const bool reported = pipeline_.broken();
  try {
    if (!reported) pipeline_.drain();
  } catch (const Error&) {
    close_sinks();
    throw;
  }
  close_sinks();
  if (!reported) pipeline_.settle();
}

void Sampler::abandon() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  while (mpi_is_live() && !pipeline_.idle() && std::chrono::steady_clock::now() < deadline) {
    pipeline_.poll();
  }
  each_sink([](std::size_t, Sink& sink) { sink.close(); });
}

}  // namespace onepass::detail

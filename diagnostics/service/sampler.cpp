#include "diagnostics/service/sampler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "diagnostics/schedule/resumption.hpp"
#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "reductions/base/notice.hpp"
#include "reductions/base/text.hpp"
#include "reductions/runtime/grid_plan.hpp"

namespace onepass::detail {
namespace {

Bits hash_of_outputs(const std::vector<bool>& outputs) {
  return std::hash<std::vector<bool>>{}(outputs) | Bits{1} << 8U;
}

}  // namespace

Sampler::Sampler(const Communicator& comm, Definitions& definitions, DiagnosticSet set,
                 Fields& fields, const Options& options, SamplerState restored,
                 const Sampler* earlier)
    : comm_(comm),
      definitions_(definitions),
      set_(std::move(set)),
      fields_(fields),
      options_(options),
      working_(set_.outputs.size(), false),
      due_(2 * set_.outputs.size() + 2, true),
      keep_(set_.outputs.size()),
      keep_of_fields_(keep_),
      watched_(set_.watches.size()),
      resumed_(restored.clock),
      runner_(comm, fields.workspace(),
              std::min<Word>(set_.whole.passes[0].words, tuning::padded_record_words),
              [this](int slot) { deliver(slots_[slot]); }) {
  for (Slot& slot : slots_) {
    slot.due.resize(set_.outputs.size());
    slot.writes.resize(set_.outputs.size());
    slot.keep = keep_;
    for (const DiagnosticSet::Output& output : set_.outputs)
      slot.starts.emplace_back(output.periods.size());
    slot.inputs.reserve(definitions.time_fields().end_of_inputs());
  }
  std::set<std::string> notices;  // The components of a vector share one.
  state_ = resume(comm_.get(), definitions_, set_, std::move(restored), fields_.kept(), notices);
  for (const DiagnosticSet::Output& output : set_.outputs)
    outputs_.push_back(&state_.outputs.at(output.name));
  fields_.want_kept(definitions_.time_fields().arrays);
  if (!set_.is_only_for_stores) fields_.use_kept();
  fields_.require(definitions_.graph(), set_.whole);
  fields_.sets().list_points(definitions_.graph());
  fields_.agree(options_.backend);
  compile(due_);

  together(comm_.get(), [&] {
    if (comm_.rank() != 0) return;
    if (earlier != nullptr) check_can_follow(*earlier);
    allocate_row();
    for (DiagnosticSet::Output& output : set_.outputs) {
      output.layout.backend = fields_.backend() == Backend::cuda ? "cuda" : "cpu";
      output.layout.ranks = comm_.size();
      if (output.sink != nullptr && !output.is_open) output.sink->claim(output.layout);
    }
    for (std::size_t o = 0; o < working_.size(); ++o) {
      working_[o] = set_.outputs[o].sink != nullptr && !set_.outputs[o].is_open;
      if (working_[o]) set_.outputs[o].sink->open(set_.outputs[o].layout);
    }
  });
  note_identities(comm_.get(), set_, state_);
  if (comm_.rank() != 0) return;
  for (const std::string& text : notices) notice(text);
  if (!set_.unrecorded.empty()) {
    notice("no output lists " + quote_some(set_.unrecorded) + ", which will not be recorded");
  }
  if (!set_.oversampled.empty()) {
    notice("only time functions such as time_mean see samples between rows, and none is in " +
           quote_some(set_.oversampled));
  }
}

Stamp Sampler::stamp(Bits request) const {
  const Clock clock = last_clock_.value_or(Instant{});
  return {clock.step, clock.time, request};
}

MPI_Comm Sampler::idle_communicator() {
  runner_.meet(stamp(first_store));
  return comm_.get();
}

void Sampler::agree_on_blocks() {
  if (!fields_.agreed()) {
    runner_.meet(stamp(new_blocks));
    newest_.settle();
    if (fields_.agree(options_.backend)) {
      jobs_.clear();
      histories_.leave_gpu();
    }
    try {
      together(comm_.get(), [&] {
        for (Job& job : jobs_) make_plan(job);
      });
    } catch (const Error&) {
      jobs_.clear();
      throw;
    }
  }
  if (jobs_.empty()) compile(std::vector(due_.size(), true));
}

void Sampler::make_plan(Job& job) {
  const Setting setting = fields_.setting();
  job.plan = {};
  Domain& cells = fields_.add_cells(job.plan, setting, job.compiled);
  add_grid_passes(job.plan, job.compiled, setting, cells, runner_);
  // Even a sample that computes nothing makes one all-reduce, which carries news of failures.
  if (!job.compiled.passes.has_results) job.plan.add(runner_.all_reduce());
  fields_.workspace().admit(job.plan);
}

Sampler::Job& Sampler::compile(const std::vector<bool>& outputs) {
  std::list<Job> made;
  together(comm_.get(), [&] {
    Graph& graph = definitions_.graph();
    const Backend backend = fields_.backend();
    using enum TimeFields::Update;
    const auto update = !outputs.back() ? none : outputs.end()[-2] ? mixed : add_to_all;
    const Work work{.results = set_.roots(outputs),
                    .stores = definitions_.time_fields().stores_for(update),
                    .sums = options_.sums,
                    .caches = true,
                    .resident_histories = backend == Backend::cuda && comm_.size() == 1 &&
                                          !set_.whole.table.needs_host,
                    .sharing = set_.whole.sharing};
    make_plan(made.emplace_back(
        outputs, graph, (backend == Backend::cuda ? plan_passes : plan_cpu_passes)(graph, work),
        backend, fields_.target()));
    histories_.send_to_gpu(made.back().compiled.passes.table);
  });
  share_kernels(made.back().compiled, comm_);
  jobs_.splice(jobs_.end(), made);
  return jobs_.back();
}

/// Unrelated schedules fall due in countless combinations. Once enough of those have been compiled,
/// the smallest job that includes the due outputs is used instead.
Sampler::Job& Sampler::job_for_due_outputs() {
  const auto exact = std::ranges::find(jobs_, due_, &Job::outputs);
  if (exact != jobs_.end()) return *exact;
  if (huge_sets_.contains(due_)) return jobs_.front();
  if (jobs_.size() + huge_sets_.size() < tuning::kept_jobs) {
    if (set_.whole.is_huge &&
        would_be_huge(definitions_.graph(), set_.roots(due_), set_.whole.sharing)) {
      huge_sets_.insert(due_);
      return jobs_.front();
    }
    runner_.meet(stamp(hash_of(compiling, hash_of_outputs(due_))));
    return compile(due_);
  }
  const auto size_if_it_serves = [&](const Job& job) {
    const bool serves = std::ranges::equal(job.outputs, due_, std::greater_equal{});
    return serves ? std::ranges::count(job.outputs, true) : PTRDIFF_MAX;
  };
  return *std::ranges::min_element(jobs_, {}, size_if_it_serves);
}

/// A service with no output serves only latest(), so it also computes a step that comes again.
/// It cannot if a time function resets, because the window that ended there is gone.
Due Sampler::reason_for(std::size_t output, const Instant& now) const {
  const DiagnosticSet::Output& own = set_.outputs[output];
  const Due reason = outputs_[output]->due(own.schedule, now);
  const bool again =
      own.sink == nullptr && output < set_.first_trigger && outputs_[output]->last_row == now.step;
  const auto resets = [&](const auto& history) {
    return definitions_.graph()[history.first].time_function.resets;
  };
  return reason == Due::no && again && std::ranges::none_of(set_.histories, resets) ? Due::closing
                                                                                    : reason;
}

bool Sampler::due(const Instant& now) const {
  for (std::size_t o = 0; o < outputs_.size(); ++o) {
    if (reason_for(o, now) != Due::no) return true;
    if (outputs_[o]->samples(set_.outputs[o].samples, now)) return true;
  }
  return !set_.watches.empty();
}

std::string Sampler::fault_in(const Instant& now) const {
  if (!std::isfinite(now.time)) return fmt::format("the time at step {} is {}", now.step, now.time);
  if (!state_.clock) return {};
  const auto backwards_from = [&](const Clock& last, const char* remark) {
    return fmt::format("time runs backwards, from {} at step {} to {} at step {}{}", last.time,
                       last.step, now.time, now.step, remark);
  };
  const Instant& furthest = *state_.clock;
  if (now.replayed) {
    if (now.time >= furthest.time || (set_.histories.empty() && set_.updates.empty())) return {};
    return backwards_from(furthest, ", and time functions need their samples in order");
  }
  if (const std::optional<Instant>& last = last_clock_) {
    if (now.step < last->step) {
      return fmt::format("step {} is sampled after step {}", now.step, last->step);
    }
    if (now.step == last->step && std::abs(now.time - last->time) > now.tolerance()) {
      return fmt::format(
          "step {} is sampled at time {} and again at {}; each time needs a new step", now.step,
          last->time, now.time);
    }
    if (now.step > last->step && now.time < last->time) return backwards_from(*last, "");
  }
  // A host may repeat the steps that a restored state has seen, but not renumber or retime them.
  if (now.step > furthest.step && now.time < furthest.time) {
    return backwards_from(furthest, ", after the state was restored");
  }
  if (now.step >= furthest.step || furthest.reached(now.time)) return {};
  return fmt::format(
      "step {} is at time {}, but the restored state had reached step {} at time {}; go on "
      "counting from that step",
      now.step, now.time, furthest.step, furthest.time);
}

void Sampler::sample(const Instant& now, std::span<const double> inputs, void* stream) {
  runner_.count_step();
  if (const std::string fault = fault_in(now); !fault.empty()) {
    runner_.refuse({now.step, now.time}, std::make_exception_ptr(InputError(fault)));
    return;
  }
  if (!state_.clock || now.step > state_.clock->step || now.replayed) state_.clock = now;
  // Ranks that start on different clocks would not even agree on when to communicate.
  if (!std::exchange(last_clock_, now) && comm_.size() > 1) runner_.meet(stamp(first_sample));
  if (field_histories_.take_back_at(now.step)) {
    fields_.kept().take_back();
    fields_.want_kept(definitions_.time_fields().arrays);
  }
  if (due(now)) submit(now, inputs, stream);
  const auto has_row = [&](const OutputState* output) { return output->last_row == now.step; };
  if (set_.stop && std::ranges::any_of(std::span(outputs_).first(set_.first_trigger), has_row)) {
    runner_.drain();
    const Instant last{{now.step, now.time, now.dt, true}, now.precision};
    bool lacks_row = false;
    for (std::size_t o = 0; o < outputs_.size(); ++o) {
      if (o < set_.first_trigger || std::ranges::count(set_.users_of_time_fields, o) > 0)
        lacks_row |= outputs_[o]->due(set_.outputs[o].schedule, last) != Due::no;
    }
    if (stopped() && lacks_row) submit(last, inputs, stream);
  }
  // Only now that the sample is queued, so that the other outputs lose no row.
  runner_.throw_news();
  runner_.poll();
  each_sink([](Sink& sink) { sink.poll(); });
}

TimeFields::Update Sampler::update_of_fields(const Instant& now) {
  using enum TimeFields::Update;
  keep_of_fields_ = keep_;
  const TimeFields::Update usual = field_histories_.update_at(now, keep_);
  if (usual != none || !now.last) return usual;
  for (std::size_t o = 0; o < keep_.size(); ++o) {
    if (reason_for(o, now) == Due::closing) keep_of_fields_[o] = Keep::sample;
  }
  const TimeFields::Update closing = field_histories_.update_at(now, keep_of_fields_);
  if (closing == none) return none;
  runner_.meet(stamp(setting_aside));
  try {
    fields_.kept().set_aside(comm_);
  } catch (const Error& error) {
    if (comm_.rank() == 0) {
      notice(
          fmt::format("the averaged fields stay as they were at their last sample, since one "
                      "for step {} needs a copy of them: {}",
                      now.step, error.what()));
    }
    keep_of_fields_ = keep_;
    return none;
  }
  field_histories_.set_aside(now.step);
  return closing;
}

void Sampler::submit(const Instant& now, std::span<const double> inputs, void* stream) {
  fields_.use_kept();
  agree_on_blocks();
  runner_.attempt([&] { fields_.check(); });
  const auto samples = [&](std::size_t o) {
    return outputs_[o]->samples(set_.outputs[o].samples, now);
  };
  const std::size_t outputs = outputs_.size();
  for (std::size_t o = 0; o < outputs; ++o) {
    const Due reason = reason_for(o, now);
    due_[o] = reason != Due::no;
    due_[outputs + o] = due_[o] || samples(o);
    keep_[o] = reason == Due::scheduled ? Keep::row : samples(o) ? Keep::sample : Keep::nothing;
  }
  const TimeFields::Update update = update_of_fields(now);
  due_.end()[-2] = update != TimeFields::Update::add_to_all;
  due_.back() = update != TimeFields::Update::none || set_.updates.empty();
  Job& job = job_for_due_outputs();
  if (job.compiled.passes.is_huge) runner_.drain();
  // The ranks must deliver shared maps in the same call, since that sends messages.
  const bool shares_out = job.compiled.passes.table.shares_out;
  Slot& slot = slots_[runner_.next_slot()];
  slot.values = &job.compiled.executor().values;
  slot.clock = now;
  slot.keep = keep_;
  inputs = field_histories_.take(now, keep_of_fields_, inputs);
  slot.inputs.assign(inputs.begin(), inputs.end());
  bool waits = shares_out;
  for (std::size_t o = 0; o < outputs; ++o) {
    slot.due[o] = reason_for(o, now);
    slot.writes[o] = due_[o] && outputs_[o]->lists(set_.outputs[o].schedule, now, resumed_);
    outputs_[o]->record(slot.due[o], now);
    if (slot.keep[o] == Keep::sample) outputs_[o]->last_sample = now;
    waits |= set_.stop && due_[o];
  }
  Run run{inputs, stream, stamp(hash_of_outputs(due_)), waits, true};
  run.stamp.inputs = job.compiled.hash_of_inputs(inputs);
  slot.number = newest_.announce(slot.due, slot.keep);
  note_starts(slot, true);
  runner_.attempt([&] {
    histories_.begin(job.compiled, now, slot.keep, stream);
    fields_.kept().enter(stream);
  });
  runner_.submit(job.plan, run);
  runner_.attempt([&] {
    histories_.end(stream);
    fields_.kept().leave(stream);
  });
  if (shares_out) runner_.drain();
}

}  // namespace onepass::detail

#include "reductions/runtime/pipeline.hpp"

#include <algorithm>

#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "reductions/base/trace.hpp"

namespace onepass::detail {
namespace {

constexpr Bits refusal = ~Bits{0};

}  // namespace

Pipeline::Pipeline(const Communicator& comm, Word padding, Deliver deliver)
    : comm_(comm), deliver_(std::move(deliver)), all_reduce_(comm, padding) {}

void Pipeline::admit(const Job& job) {
  for (const Pass& pass : job.plan.passes)
    all_reduce_.reserve(job.executor->evaluates() ? 0 : pass.words,
                        &pass == job.plan.passes.data());
}

int Pipeline::next_slot() {
  if (thrown_) throw_failure();
  std::uint64_t needed = awaited_;
  const auto must_finish = [&](std::uint64_t entry) {
    const bool old = entries_[entry % tuning::queue_depth].step + tuning::queue_depth <= steps_;
    return entry + tuning::queue_depth <= submitted_ || (old && comm_.size() > 1);
  };
  while (needed < submitted_ && must_finish(needed)) ++needed;
  if (needed > awaited_) wait_until(needed);
  return static_cast<int>(submitted_ % tuning::queue_depth);
}

Pipeline::Entry& Pipeline::push(Job* job, const Stamp& stamp, bool waits) {
  require_mpi();
  Entry& entry = entries_[next_slot()];
  ++submitted_;
  return entry = {job, stamp, waits, job == nullptr ? 0 : job->next_slot(), steps_};
}

void Pipeline::submit(Job& job, const Sample& sample) {
  Executor& executor = *job.executor;
  const std::size_t passes = job.plan.passes.size();
  const std::size_t at_once = executor.feeds() ? passes : 1;
  Entry& entry = push(&job, sample.stamp, sample.waits || at_once < passes);
  entry.stamp.inputs = job.hash_of_inputs(sample.inputs);
  for (std::size_t first = 0; first < passes; first += at_once) {
    while (entry.reduced < first) {
      if (!advance(true)) throw_failure();
    }
    attempt([&] {
      const Trace trace("onepass: launch");
      executor.begin(entry.job_slot, sample.stream);
      for (std::size_t pass = first; pass < first + at_once; ++pass) {
        const Pass* all = job.plan.passes.data();
        if (pass > 0 && all[pass - 1].argument >= 0)
          sample.spectra->transform(all[pass - 1], sample.stream);
        if (all[pass].transformed == 0) {
          executor.launch(pass, sample.blocks, sample.inputs);
        } else {
          executor.launch(pass, sample.spectra->enter(all[pass], sample.blocks, sample.stream),
                          sample.inputs);
          sample.spectra->leave(all[pass], sample.stream);
        }
      }
      executor.end();
    });
  }
}

void Pipeline::run(Job& job, const Sample& sample) {
  submit(job, sample);
  --submitted_;
}

bool Pipeline::advance(bool wait) {
  if (halted_) return false;
  const auto slot = static_cast<int>(delivered_ % tuning::queue_depth);
  Entry& entry = entries_[slot];
  const Pass* pass = entry.job == nullptr ? nullptr : &entry.job->plan.passes[entry.reduced];
  const bool sends = pass != nullptr && !entry.job->executor->evaluates();
  const std::span<Word> record = all_reduce_.record(sends ? pass->words : 0);
  if (!all_reduce_.active()) {
    bool arrived = true;
    attempt([&] {
      if (pass == nullptr) return;
      arrived = entry.job->executor->collect(entry.reduced, entry.job_slot, wait, record);
    });
    if (!arrived) return false;
    const Trace trace("onepass: start all-reduce");
    all_reduce_.start(sends ? pass->items : PerKind{}, entry.reduced == 0, entry.stamp,
                      {failure_ != nullptr, entry.waits, !reports_.empty()});
  }
  if (!all_reduce_.test(wait)) return false;
  halted_ = all_reduce_.flags().failed || !all_reduce_.disagreement().empty();
  if (halted_) return false;
  if (all_reduce_.flags().reports && !reported_in_) reported_in_ = delivered_;
  if (pass != nullptr) {
    std::ranges::copy(record, entry.job->executor->values.record(entry.reduced).begin());
    if (++entry.reduced < entry.job->plan.passes.size()) return true;
  }
  ++delivered_;
  const Trace trace("onepass: deliver");
  if (pass != nullptr) deliver_(slot);
  return true;
}

void Pipeline::poll() {
  while (delivered_ < submitted_ && advance(false)) {
  }
}

void Pipeline::linger() {
  const double deadline = MPI_Wtime() + 2;
  while (!idle() && MPI_Wtime() < deadline) poll();
}

void Pipeline::wait_until(std::uint64_t count) {
  const Trace trace("onepass: wait");
  while (delivered_ < count) {
    if (!advance(true)) throw_failure();
  }
  awaited_ = std::max(awaited_, count);
}

void Pipeline::meet(const Stamp& stamp) {
  push(nullptr, stamp, true);
  drain();
}

void Pipeline::refuse(Stamp stamp, const std::exception_ptr& error) {
  stamp.job = refusal;
  push(nullptr, stamp, false);
  // A rank that did not refuse may be waiting for this one in its host's own exchanges.
  linger();
  if (delivered_ == submitted_) std::rethrow_exception(error);
  fail(error);
  if (halted_ && all_reduce_.flags().waits) throw_failure();
}

void Pipeline::throw_failure() {
  try {
    if (thrown_) std::rethrow_exception(thrown_);
    if (const std::string how = all_reduce_.disagreement(); !how.empty()) throw InputError(how);
    together(comm_.get(), [&] {
      if (failure_) std::rethrow_exception(failure_);
    });
    throw Error("a failure was lost on its way between the ranks");
  } catch (const Error&) {
    thrown_ = std::current_exception();
    throw;
  }
}

bool Pipeline::has_news() const {
  if (thrown_) return false;
  if (comm_.size() == 1) return halted_ || !reports_.empty();
  return reported_in_ && *reported_in_ < awaited_;
}

void Pipeline::throw_news() {
  if (!has_news()) return;
  drain();
  reported_in_.reset();
  together(comm_.get(), [&] {
    if (reports_.empty()) return;
    const std::exception_ptr error = reports_.front();
    reports_.pop_front();
    std::rethrow_exception(error);
  });
}

void Pipeline::fail(std::exception_ptr error) {
  if (!failure_) failure_ = std::move(error);
}

void Pipeline::recover() {
  if (!thrown_) return;
  submitted_ = delivered_;
  halted_ = false;
  failure_ = thrown_ = nullptr;
}

}  // namespace onepass::detail

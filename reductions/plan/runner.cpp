#include "reductions/plan/runner.hpp"

#include <algorithm>

#include "onepass/error.hpp"
#include "reductions/base/trace.hpp"

namespace onepass::detail {
namespace {

bool is_deferred(const std::shared_ptr<Step>& step) {
  return step->timing == Step::Timing::deferred;
}

}  // namespace

void Runner::Entry::skip_to_deferred() {
  while (next_deferred < plan->steps.size() && !is_deferred(plan->steps[next_deferred]))
    ++next_deferred;
}

int Runner::next_slot() {
  if (thrown_) throw_failure();
  std::uint64_t needed = awaited;
  while (needed < submitted && must_finish(needed)) ++needed;
  if (needed > awaited) wait_until(needed);
  return static_cast<int>(submitted % tuning::queue_depth);
}

void Runner::submit(Plan& plan, const Run& run) {
  const int slot = next_slot();
  on_submit(slot);
  Entry& entry = entries_[slot] = {&plan, run};
  ++submitted;
  entry.run.slot = slot;
  entry.run.caller_waits |= !std::ranges::is_partitioned(plan.steps, std::not_fn(is_deferred));
  entry.skip_to_deferred();
  const auto even_after_a_failure = [&](const auto& work) {
    try {
      work();
    } catch (...) {
      fail(std::current_exception());
    }
  };
  even_after_a_failure([&] { workspace_.enter(plan, run.stream); });
  // A rank may already know of a halt that others do not. It still starts the steps that they
  // start.
  bool stopped = false;
  for (std::size_t i = 0; i < plan.steps.size() && !stopped; ++i) {
    Step& step = *plan.steps[i];
    if (step.timing == Step::Timing::deferred) continue;
    while (entry.next_deferred < i && !stopped) stopped = !advance(true);
    entry.run.failed = failure != nullptr;
    if (!stopped && (!failure || step.timing == Step::Timing::collective))
      even_after_a_failure([&] { step.start(entry.run); });
  }
  even_after_a_failure([&] { workspace_.leave(run.stream); });
  entry.started = true;
  if (stopped) throw_failure();
}

bool Runner::advance(bool wait) {
  if (halted) return false;
  const auto slot = static_cast<int>(finished % tuning::queue_depth);
  Entry& entry = entries_[slot];
  const auto& steps = entry.plan->steps;
  if (entry.next_deferred < steps.size()) {
    entry.run.failed = failure != nullptr;
    const Step::Outcome outcome = steps[entry.next_deferred]->finish(entry.run, wait);
    halted = outcome == Step::Outcome::halted;
    if (outcome != Step::Outcome::done) return false;
    ++entry.next_deferred;
    entry.skip_to_deferred();
  }
  if (entry.next_deferred < steps.size() || !entry.started) return true;
  ++finished;
  const Trace trace("onepass: deliver");
  if (entry.run.delivers) deliver_(slot);
  return true;
}

void Runner::poll() {
  while (finished < submitted && advance(false)) {
  }
}

void Runner::wait_until(std::uint64_t count) {
  const Trace trace("onepass: wait");
  while (finished < count) {
    if (!advance(true)) throw_failure();
  }
  awaited = std::max(awaited, count);
}

void Runner::run_now(Plan& plan, const Run& run) {
  recover();
  submit(plan, run);
  drain();
  if (failure) throw_failure();
}

void Runner::throw_failure() {
  try {
    if (thrown_) std::rethrow_exception(thrown_);
    throw_cause();
    throw Error("a failure was lost on its way between the ranks");
  } catch (...) {
    thrown_ = std::current_exception();
    throw;
  }
}

void Runner::fail(std::exception_ptr error) {
  if (!failure) failure = std::move(error);
}

void Runner::recover() {
  if (!thrown_) return;
  awaited = submitted = finished;
  halted = false;
  failure = thrown_ = nullptr;
}

}  // namespace onepass::detail

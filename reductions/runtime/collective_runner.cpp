#include "reductions/runtime/collective_runner.hpp"

#include <algorithm>

#include "onepass/collective.hpp"
#include "onepass/error.hpp"
#include "reductions/base/trace.hpp"

namespace onepass::detail {

class CollectiveRunner::AllReduceStep final : public Step {
 public:
  AllReduceStep(CollectiveRunner& runner, CompiledPasses* compiled, std::size_t pass)
      : Step(Timing::deferred), runner_(runner), compiled_(compiled), pass_(pass) {
    const Word words = compiled == nullptr ? 0 : compiled->passes.passes[pass].words;
    const Word bytes = (AllReduce::envelope_words() + words) * Word{sizeof(Word)};
    activities = {{"all-reduce", "of " + std::to_string(bytes) + " bytes"}};
  }

  void prepare() override {
    if (compiled_ != nullptr && runner_.comm_.size() > 1) sent_ = &compiled_->passes.passes[pass_];
    runner_.all_reduce_.reserve(sent_ == nullptr ? 0 : sent_->words, pass_ == 0);
  }

  Outcome finish(const Run& run, bool wait) override {
    AllReduce& all_reduce = runner_.all_reduce_;
    const std::span<Word> record = all_reduce.record(sent_ == nullptr ? 0 : sent_->words);
    if (!all_reduce.active()) {
      bool arrived = true;
      runner_.attempt([&] {
        if (compiled_ == nullptr) return;
        // A single rank sends no record, and needs none if its executor evaluates the results.
        Executor& executor = compiled_->executor();
        const bool keeps = sent_ == nullptr && !executor.evaluates();
        arrived =
            executor.collect(pass_, run.slot, wait, keeps ? executor.values.record(pass_) : record);
      });
      if (!arrived) return Outcome::pending;
      const Trace trace("onepass: start all-reduce");
      all_reduce.start(sent_ == nullptr ? PerKind{} : sent_->items, pass_ == 0, run.stamp,
                       {runner_.failure != nullptr, run.caller_waits, !runner_.reports_.empty(),
                        runner_.announces_});
    }
    if (!all_reduce.test(wait)) return Outcome::pending;
    if (all_reduce.flags().failed || !all_reduce.disagreement().empty()) return Outcome::halted;
    if (all_reduce.flags().reports && !runner_.reported_in_)
      runner_.reported_in_ = runner_.finished;
    if (all_reduce.flags().announces && !runner_.announced_in_)
      runner_.announced_in_ = runner_.finished;
    if (sent_ != nullptr)
      std::ranges::copy(record, compiled_->executor().values.record(pass_).begin());
    return Outcome::done;
  }

 private:
  CollectiveRunner& runner_;
  CompiledPasses* compiled_;
  std::size_t pass_;
  const Pass* sent_ = nullptr;
};

CollectiveRunner::CollectiveRunner(const Communicator& comm, Workspace& workspace, Word padding,
                                   Deliver deliver)
    : Runner(workspace, std::move(deliver)), comm_(comm), all_reduce_(comm, padding) {
  meeting_.add(all_reduce());
}

std::shared_ptr<Step> CollectiveRunner::all_reduce(CompiledPasses* passes, std::size_t pass) {
  return std::make_shared<AllReduceStep>(*this, passes, pass);
}

void CollectiveRunner::on_submit(int slot) {
  require_mpi();
  submitted_at_[slot] = host_steps_;
}

bool CollectiveRunner::must_finish(std::uint64_t number) const {
  const bool old = submitted_at_[number % tuning::queue_depth] + tuning::queue_depth <= host_steps_;
  return Runner::must_finish(number) || (old && comm_.size() > 1);
}

void CollectiveRunner::meet(const Stamp& stamp) {
  require_mpi();
  submit(meeting_, {.stamp = stamp, .caller_waits = true});
  drain();
}

void CollectiveRunner::linger() {
  const double deadline = MPI_Wtime() + 2;
  while (!idle() && MPI_Wtime() < deadline) poll();
}

void CollectiveRunner::refuse(Stamp stamp, const std::exception_ptr& error) {
  stamp.request = ~Bits{0};
  submit(meeting_, {.stamp = stamp});
  // A rank that did not refuse may be waiting for this one in its host's own exchanges.
  linger();
  if (finished == submitted) std::rethrow_exception(error);
  fail(error);
  if (halted && all_reduce_.flags().waits) throw_failure();
}

void CollectiveRunner::throw_cause() {
  if (const std::string how = all_reduce_.disagreement(); !how.empty()) throw InputError(how);
  together(comm_.get(), [&] {
    if (failure) std::rethrow_exception(failure);
  });
}

void CollectiveRunner::throw_news() {
  const bool known =
      comm_.size() == 1 ? halted || !reports_.empty() : reported_in_ && *reported_in_ < awaited;
  if (broken() || !known) return;
  drain();
  reported_in_.reset();
  together(comm_.get(), [&] {
    if (reports_.empty()) return;
    const std::exception_ptr error = reports_.front();
    reports_.pop_front();
    std::rethrow_exception(error);
  });
}

}  // namespace onepass::detail

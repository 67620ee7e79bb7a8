#include "reductions/plan/compiled_passes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "reductions/base/text.hpp"
#include "reductions/base/trace.hpp"

namespace onepass::detail {
namespace {

/// Runs one fused kernel over a domain.
class PassStep final : public Step {
 public:
  PassStep(CompiledPasses& compiled, std::size_t pass, Domain& domain)
      : compiled_(compiled), pass_(pass), domain_(domain) {
    std::map<std::string, PerKind> items;
    const std::string with_sets = describe_with_sets();
    for (const Group& group : compiled.passes.passes[pass].groups) {
      const int set = group.region.set;
      const std::string extent =
          "over " + (with_sets.empty() ? domain.describe(group.region) : with_sets);
      auto activity = std::ranges::find(activities, extent, &Activity::extent);
      if (activity == activities.end()) activity = activities.insert(activity, {"pass", extent});
      const auto note = [&](std::vector<const Buffer*>& used, int field) {
        if (std::ranges::find(used, domain.buffer(field)) == used.end())
          used.push_back(domain.buffer(field));
      };
      for (const int field : set == no_set ? group.fields : group.interpolated)
        note(activity->reads, field);
      for (const Store& store : group.stores) note(activity->writes, store.field);
      for (const Accumulator kind : all_accumulators) items[extent][kind] += group.count[kind];
    }
    for (Activity& activity : activities) activity.gathers = count_in_words(items[activity.extent]);
  }

  void prepare() override { compiled_.executor(); }

  void start(const Run& run) override {
    const Trace trace("onepass: launch");
    Executor& executor = compiled_.executor();
    const bool alone = !compiled_.stays_on_gpu();
    if (alone || pass_ == 0) executor.begin(run.slot, run.stream);
    executor.launch(pass_, domain_.blocks(), run.inputs);
    if (alone || pass_ + 1 == compiled_.passes.passes.size()) executor.end();
  }

 private:
  /// A pass that has sets is still one launch, so it gets one line, as in "the cells and ions".
  /// Without sets, this is empty.
  [[nodiscard]] std::string describe_with_sets() const {
    const std::vector<Group>& groups = compiled_.passes.passes[pass_].groups;
    if (std::ranges::all_of(groups, [](const Group& group) { return group.region.set == no_set; }))
      return "";
    std::vector<std::string> names;
    for (const Group& group : groups) {
      const int set = group.region.set;
      const std::string name =
          set == no_set ? domain_.describe({}) : compiled_.graph.sets.at(set).name;
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
    return fmt::format("{}", fmt::join(names, " and "));
  }

  /// Such as "2 sums, 1 count".
  static std::string count_in_words(const PerKind& items) {
    std::vector<std::string> words;
    for (const Accumulator kind : all_accumulators) {
      const char* noun = with_kind(kind, [](auto of) { return of.noun; });
      if (items[kind] > 0)
        words.push_back(fmt::format("{} {}{}", items[kind], noun, items[kind] > 1 ? "s" : ""));
    }
    return fmt::format("{}", fmt::join(words, ", "));
  }

  CompiledPasses& compiled_;
  std::size_t pass_;
  Domain& domain_;
};

/// Takes a pass's record as it is, where no other rank has a share in it.
class CollectStep final : public Step {
 public:
  CollectStep(CompiledPasses& compiled, std::size_t pass)
      : Step(Timing::deferred), compiled_(compiled), pass_(pass) {}

  Outcome finish(const Run& run, bool wait) override {
    if (run.failed) return Outcome::halted;
    Executor& executor = compiled_.executor();
    return executor.collect(pass_, run.slot, wait, executor.values.record(pass_))
               ? Outcome::done
               : Outcome::pending;
  }

 private:
  CompiledPasses& compiled_;
  std::size_t pass_;
};

}  // namespace

CompiledPasses::CompiledPasses(const Graph& of, PassPlan planned, Backend backend, Target target)
    : graph(of),
      passes(std::move(planned)),
      backend_(passes.passes[0].groups.empty() ? Backend::cpu : backend),
      target_(std::move(target)) {
  target_.device_resident &= !passes.table.needs_host;
  int last_field = graph.scratch_field;
  for (const Pass& pass : passes.passes) {
    for (const Group& group : pass.groups) {
      for (const int field : group.fields) last_field = std::max(last_field, field);
      for (const Store& store : group.stores) last_field = std::max(last_field, store.field);
    }
  }
  target_.types.resize(std::max<std::size_t>(target_.types.size(), last_field + 1), Type::float64);
  for (const NodeId id : passes.table.nodes) {
    if (graph[id].form == Form::input) inputs_read_.push_back(graph[id].input);
  }
}

void CompiledPasses::add_to(Plan& plan, const LeadUpTo& lead_up_to, const Gather& gather) {
  plan.add({"records and results", Lifetime::persistent, backend_, memory_of(backend_),
            persistent_bytes()});
  const std::size_t count = passes.passes.size();
  const auto add_gathering = [&](std::size_t pass) {
    plan.add(gather ? gather(pass) : std::make_shared<CollectStep>(*this, pass));
  };
  for (std::size_t pass = 0; pass < count; ++pass) {
    Domain& domain = lead_up_to(pass);
    plan.add<PassStep>(*this, pass, domain);
    if (!stays_on_gpu() && pass + 1 < count) add_gathering(pass);
  }
  lead_up_to(count);
  // Work that only stores leaves the host nothing to wait for.
  for (std::size_t pass = stays_on_gpu() ? 0 : count - 1; passes.has_results && pass < count;
       ++pass)
    add_gathering(pass);
}

Executor& CompiledPasses::executor() {
  if (!executor_) executor_ = device_for(backend_).make_executor(graph, passes, target_);
  return *executor_;
}

Bits CompiledPasses::hash_of_inputs(std::span<const double> inputs) const {
  Bits hash = 0;
  for (const int slot : inputs_read_) hash = hash_of(bits_of(canonical(inputs[slot] + 0.0)), hash);
  return hash;
}

/// The host has the records and the table of results, and an all-reduce needs two more records.
/// On a CPU, each place in the queue has the records, and each thread at most one more. A GPU has
/// its partial results, and both the records and the table for itself and for each place in the
/// queue.
std::size_t CompiledPasses::persistent_bytes() const {
  Word longest = 0;
  Word partials = 0;
  for (const Pass& pass : passes.passes) {
    longest = std::max(longest, pass.words);
    for (const Accumulator kind : all_accumulators)
      partials += with_kind(kind, [&](auto of) { return of.partial_words(pass.items[kind], 1); });
  }
  const Word on_host = passes.record_words + passes.table.size;
  const Word of_executor =
      backend_ == Backend::cuda
          ? partials + on_host + tuning::queue_depth * (on_host + passes.table.held_size)
          : cpu_threads() * longest + tuning::queue_depth * passes.record_words;
  return (on_host + 2 * longest + of_executor) * sizeof(Word);
}

}  // namespace onepass::detail

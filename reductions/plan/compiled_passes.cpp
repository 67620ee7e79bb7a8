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
  PassStep(CompiledPasses& compiled, std::size_t pass, Domain& domain, PatchBuffer patches)
      : compiled_(compiled), pass_(pass), domain_(domain), patches_(std::move(patches)) {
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
      if (group.shared_out && std::ranges::count(activity->writes, patches_.buffer) == 0)
        activity->writes.push_back(patches_.buffer);
      const Word each = group.shared_out ? compiled.graph.width(group.keys) : 1;
      for (const Accumulator kind : all_accumulators)
        items[extent][kind] += each * group.count[kind];
    }
    for (Activity& activity : activities) activity.gathers = count_in_words(items[activity.extent]);
  }

  void prepare() override { compiled_.executor(); }

  void start(const Run& run) override {
    const Trace trace("onepass: launch");
    Executor& executor = compiled_.executor();
    const bool alone = !compiled_.stays_on_gpu();
    if (alone || pass_ == 0) executor.begin(run.slot, run.stream);
    if (patches_.record) patches_.record->data = reinterpret_cast<Word*>(patches_.buffer->data);
    executor.patches = patches_.record.get();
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
  PatchBuffer patches_;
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
  const std::size_t count = passes.passes.size();
  std::vector<PatchBuffer> patches(count);
  const auto add_gathering = [&](std::size_t pass) {
    if (!gather) return plan.add<CollectStep>(*this, pass);
    gather(pass, patches[pass].record ? &patches[pass] : nullptr);
  };
  for (std::size_t pass = 0; pass < count; ++pass) {
    Domain& domain = lead_up_to(pass);
    if (passes.passes[pass].shares_out()) {
      const auto record =
          std::make_shared<PatchRecord>(graph, passes.passes[pass], domain.layout());
      patches[pass] = {record, &plan.add({"patches of maps", Lifetime::temporary, backend_,
                                          Memory::host, record->words * sizeof(Word)})};
    }
    plan.add<PassStep>(*this, pass, domain, patches[pass]);
    if (!stays_on_gpu() && pass + 1 < count) add_gathering(pass);
  }
  lead_up_to(count);
  // Work that only stores leaves the host nothing to wait for.
  for (std::size_t pass = stays_on_gpu() ? 0 : count - 1; passes.has_results && pass < count;
       ++pass)
    add_gathering(pass);
  add_persistent_buffers(plan, patches);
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
/// On a CPU, each place in the queue has the records, and each thread may have a copy of one. A GPU
/// has its partial results, and sends the host its records or, if it evaluates them, its tables.
void CompiledPasses::add_persistent_buffers(Plan& plan,
                                            const std::vector<PatchBuffer>& patches) const {
  Word longest = 0;
  Word copied = 0;
  Word partials = 0;
  for (std::size_t p = 0; p < passes.passes.size(); ++p) {
    const Pass& pass = passes.passes[p];
    Word compact = 0;
    for (std::size_t g = 0; g < pass.groups.size(); ++g) {
      const Group& group = pass.groups[g];
      const Word entries = group.shared_out ? patches[p].record->parts[g].patches->entries : 1;
      if (group.compact && !group.shared_out) compact += record_words(group.count);
      for (const Accumulator kind : all_accumulators)
        partials += group.partial_words(kind, entries * group.count[kind], 1);
    }
    longest = std::max(longest, pass.words);
    copied = std::max(copied, pass.words - compact);
  }
  const Table& table = passes.table;
  const Word records = passes.record_words;
  const bool on_gpu = backend_ == Backend::cuda;
  const bool evaluates = target_.device_resident && (!on_gpu || table.needs_epilogue);
  const Word messages = passes.sharing.ranks > 1 ? 2 * longest : 0;
  const Word merged = evaluates ? 0 : records + passes.owned_words;
  const Word of_executor = !on_gpu ? table.size + cpu_threads() * copied + passes.slots() * records
                           : evaluates ? Word{passes.slots()} * table.size
                                       : table.size + passes.slots() * records;
  const auto add = [&](const char* name, Memory memory, Word words) {
    plan.add({name, Lifetime::persistent, backend_, memory, words * sizeof(Word)});
  };
  add("records and results", Memory::host, messages + merged + of_executor);
  if (!on_gpu) return;
  add("records and results on the GPU", Memory::device,
      partials + (evaluates ? records + table.size + Word{passes.slots()} * table.held_size
                            : table.known_before(passes.passes.size() - 1)));
}

}  // namespace onepass::detail
